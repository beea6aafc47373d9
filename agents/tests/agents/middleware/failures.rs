//! `Fallback` and `RetryTools`.

use std::time::Duration;

use stepgraph::{ManualClock, MemoryCheckpointer};

use super::support::*;

#[tokio::test]
async fn models_are_tried_in_order_and_a_rerun_takes_the_same_way() -> Result {
    let models = [
        failing(ModelErrorKind::Rate),
        failing(ModelErrorKind::Refusal),
        saying("third"),
        saying("fourth"),
    ];
    let fallback = Fallback::to(chat(&models[1]))
        .then(chat(&models[2]))
        .then(chat(&models[3]));
    let fallback = fallback.on([ModelErrorKind::Rate, ModelErrorKind::Refusal]);
    let agent = agent(&models[0]).with(PauseAfterReply).with(fallback);
    let stored = Stored::default();
    stored.say(&agent, "go").await?;
    assert_eq!(
        last_text(&stored.answer::<GoOn>(&agent, true).await?),
        "third"
    );
    assert_eq!(texts(&last_request(&models[2]).messages), ["go"]);
    assert_eq!(models.map(|model| model.requests().len()), [1, 1, 1, 0]);
    Ok(())
}

#[tokio::test]
async fn another_kind_of_error_and_the_last_models_error_fail_the_run() -> Result {
    use ModelErrorKind::{Auth, Quota, Rate};
    for (first, expected, spare_calls) in [(Auth, Auth, 0), (Rate, Quota, 1)] {
        let spare = failing(Quota);
        let agent = agent(&failing(first)).with(Fallback::to(chat(&spare)).on([Rate]));
        let error = Stored::default().say(&agent, "go").await.unwrap_err();
        assert_eq!(ModelErrorKind::of(&*error), Some(expected));
        assert_eq!(spare.requests().len(), spare_calls);
    }
    Ok(())
}

fn retry() -> RetryTools {
    RetryTools::attempts(3).backoff(Duration::ZERO, 1.0)
}

#[tokio::test]
async fn only_the_chosen_tools_and_errors_are_retried() -> Result {
    for (retry, result, attempts) in [
        (retry(), Err("busy".into()), 3),
        (retry(), Ok("fine"), 1),
        (retry().only(["other"]), Err("busy".into()), 1),
        (
            retry().when(|error| error.contains("busy")),
            Err("gone".into()),
            1,
        ),
    ] {
        let (ran, model) = (Ran::default(), calling_once([("work", json!({}))]));
        let agent = agent(&model).tool(ran.tool("work", result)).with(retry);
        Stored::default().say(&agent, "go").await?;
        assert_eq!(ran.names().len(), attempts);
        assert_eq!(results(&last_request(&model).messages).len(), 1);
    }
    Ok(())
}

#[tokio::test]
async fn retries_share_one_approval_and_one_key_and_a_rejection_is_final() -> Result {
    for (approval, attempts) in [(Approval::Approve, 3), (Approval::Reject("no".into()), 0)] {
        let (stored, ran) = (Stored::default(), Ran::default());
        let pay = ran.tool("pay", Err("busy".into())).needs_approval();
        let agent = agent(&calling_once([("pay", json!({}))]))
            .tool(pay)
            .with(retry());
        stored.say(&agent, "go").await?;
        assert!(
            stored
                .answer::<ApproveCall>(&agent, approval)
                .await?
                .is_done()
        );
        let keys = ran.idempotency_keys();
        assert_eq!(keys.len(), attempts);
        assert!(keys.iter().all(|key| *key == keys[0]));
    }
    Ok(())
}

#[tokio::test]
async fn the_count_of_attempts_survives_restarts_between_them() -> Result {
    const HOUR: Duration = Duration::from_secs(3600);
    let (ran, clock, checkpointer) = (
        Ran::default(),
        ManualClock::default(),
        MemoryCheckpointer::new(),
    );
    let agent =
        agent(&calling_once([("work", json!({}))])).tool(ran.tool("work", Err("busy".into())));
    let agent = agent.with(RetryTools::attempts(3).backoff(HOUR, 1.0));
    let restarted = || {
        let graph = agent
            .clone()
            .build("agent")
            .unwrap()
            .with_clock(clock.clone());
        graph.with_checkpointer(checkpointer.clone()).thread("t")
    };
    let mut outcome = restarted()
        .start(said("go"))
        .park_after(Duration::ZERO)
        .await?;
    for attempts in [1, 2] {
        assert!(matches!(outcome, Outcome::Sleeping(_)));
        assert_eq!(ran.names().len(), attempts);
        clock.advance(HOUR);
        outcome = restarted().wake().park_after(Duration::ZERO).await?;
    }
    assert_eq!((last_text(&outcome), ran.names().len()), ("done", 3));
    Ok(())
}
