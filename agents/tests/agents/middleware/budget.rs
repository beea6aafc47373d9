//! `Budget`.

use stepgraph_agents::model::{Prices, Spent};

use super::support::*;

fn worker(model: &Scripted) -> Agent {
    agent(model).tool(Ran::default().tool("work", Ok("a result")))
}

fn delegate(name: &str, agent: Agent) -> Tool {
    sub_agent(name, "Works", agent.build(name).unwrap())
}

fn task(tool: &'static str) -> (&'static str, Json) {
    (tool, json!({ "task": "go" }))
}

#[tokio::test]
async fn a_spent_budget_ends_the_turn_with_a_notice_until_it_is_raised() -> Result {
    let (stored, model) = (Stored::default(), looping("work"));
    let agent = worker(&model).with(Budget::calls(3));
    let (tokens, done) = streamed(stored.under(&agent).start(said("go"))).await?;
    let notice = "I have stopped, because the budget of 3 model calls has run out (3 made).";
    assert_eq!((last_text(&done), &*tokens), (notice, notice));
    assert_eq!(done.state().messages[7].metadata["stopped_by"], "budget");

    assert_eq!(last_text(&stored.say(&agent, "more").await?), notice);
    assert_eq!(model.requests().len(), 3);
    stored
        .say(&worker(&model).with(Budget::calls(5)), "more")
        .await?;
    assert_eq!(model.requests().len(), 5);
    Ok(())
}

#[tokio::test]
async fn tokens_and_cost_stop_at_the_first_round_that_reaches_them() -> Result {
    // The model counts words, so its rounds take 1, 3, 5 and 7 tokens.
    for budget in [Budget::tokens(9), Budget::cost(0.0085)] {
        let model = looping("work");
        let priced = chat(&model).prices(Prices::per_million(1_000.0, 0.0));
        let agent = Agent::new(priced).tool(Ran::default().tool("work", Ok("a result")));
        let done = Stored::default().say(&agent.with(budget), "go").await?;
        assert_eq!(model.requests().len(), 3);
        assert_eq!(Spent::from_status(done.status()).usage.total(), 9);
    }
    Ok(())
}

#[tokio::test]
async fn each_turn_gets_a_budget_per_turn_anew() -> Result {
    let (stored, model) = (Stored::default(), looping("work"));
    let agent = worker(&model).with(Budget::calls(2).per_turn());
    for calls in [2, 4, 6] {
        stored.say(&agent, "go").await?;
        assert_eq!(model.requests().len(), calls);
    }
    Ok(())
}

#[tokio::test]
async fn a_person_extends_a_budget_but_not_the_hard_one_beside_it() -> Result {
    let (stored, model) = (Stored::default(), looping("work"));
    let agent = worker(&model)
        .with(Budget::calls(5))
        .with(Budget::calls(2).asks());
    let paused = stored.say(&agent, "go").await?;
    let question = paused.status().question::<BudgetSpent>()?;
    assert_eq!((question.measure, question.spent), (Measure::Calls, 2.0));

    stored.answer::<BudgetSpent>(&agent, true).await?;
    assert_eq!(model.requests().len(), 4);
    let done = stored.answer::<BudgetSpent>(&agent, true).await?;
    assert!(last_text(&done).contains("budget of 5 model calls"));
    assert_eq!(model.requests().len(), 5);
    Ok(())
}

#[tokio::test]
async fn a_refusal_to_extend_holds_though_the_limit_was_raised_meanwhile() -> Result {
    let (stored, model) = (Stored::default(), looping("work"));
    stored
        .say(&worker(&model).with(Budget::calls(1).asks()), "go")
        .await?;
    let raised = worker(&model).with(Budget::calls(9).asks());
    assert!(
        stored
            .answer::<BudgetSpent>(&raised, false)
            .await?
            .is_done()
    );
    assert_eq!(model.requests().len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_failed_thread_proceeds_under_a_higher_limit() -> Result {
    let (stored, model) = (Stored::default(), calling_once([("work", json!({}))]));
    let thread = stored.under(&worker(&model).with(Budget::calls(1).fails()));
    let error = thread.start(said("go")).await.unwrap_err();
    assert_eq!(error.downcast_ref::<BudgetSpent>().unwrap().limit, 1.0);

    let thread = stored.under(&worker(&model).with(Budget::calls(2).fails()));
    assert_eq!(last_text(&thread.proceed().await?), "done");
    Ok(())
}

#[tokio::test]
async fn a_rerun_keeps_the_reply_that_used_up_the_budget() -> Result {
    let (stored, model) = (Stored::default(), saying("paid for"));
    let agent = agent(&model).with(PauseAfterReply).with(Budget::calls(1));
    stored.say(&agent, "go").await?;
    assert_eq!(
        last_text(&stored.answer::<GoOn>(&agent, true).await?),
        "paid for"
    );
    Ok(())
}

#[tokio::test]
async fn a_budget_stops_parallel_sub_agents_that_loop_two_levels_down() -> Result {
    let (top, middle, bottom) = (
        calling_once([task("middle")]),
        calling_once(vec![task("bottom"); 3]),
        looping("work"),
    );
    let middle_agent = agent(&middle).tool(delegate("bottom", worker(&bottom)));
    let agent = agent(&top)
        .tool(delegate("middle", middle_agent))
        .with(Budget::calls(10));
    let done = Stored::default().say(&agent, "go").await?;

    assert_eq!((top.requests().len(), middle.requests().len()), (1, 1));
    // When one sub-agent makes the last call that is allowed, the other two may have begun theirs.
    assert!((8..=10).contains(&bottom.requests().len()));
    let result = results(&done.state().messages)[0];
    assert!(result.contains("budget of 10 model calls"), "{result}");
    assert!(last_text(&done).starts_with("I have stopped"));
    Ok(())
}

#[tokio::test]
async fn a_sub_agent_is_still_limited_after_its_approval_and_a_restart() -> Result {
    let (stored, ran, inner) = (Stored::default(), Ran::default(), looping("pay"));
    let payer = agent(&inner).tool(ran.tool("pay", Ok("paid")).needs_approval());
    let agent = agent(&calling_once([task("payer")])).tool(delegate("payer", payer));
    let agent = agent.with(Budget::calls(3).per_turn());
    stored.say(&agent, "go").await?;
    stored
        .answer::<ApproveCall>(&agent, Approval::Approve)
        .await?;
    let done = stored
        .answer::<ApproveCall>(&agent, Approval::Approve)
        .await?;
    assert!(last_text(&done).starts_with("I have stopped"));
    assert_eq!((inner.requests().len(), ran.names().len()), (2, 2));
    Ok(())
}

#[tokio::test]
async fn a_cost_budget_refuses_every_model_that_has_no_prices() -> Result {
    let unpriced = saying("free?");
    let priced = |model: &Scripted| {
        Agent::new(chat(model).prices(Prices::per_million(0.0, 0.0))).with(Budget::cost(1.0))
    };
    for agent in [
        agent(&unpriced).with(Budget::cost(1.0)),
        priced(&failing(ModelErrorKind::Rate)).with(Fallback::to(chat(&unpriced))),
        priced(&calling_once([task("inner")])).tool(delegate("inner", agent(&unpriced))),
    ] {
        let error = Stored::default()
            .under(&agent)
            .start(said("go"))
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert!(error.to_string().contains("no prices"), "{error}");
    }
    let not_a_number = priced(&unpriced).with(Budget::cost(f64::NAN));
    let error = Stored::default()
        .say(&not_a_number, "go")
        .await
        .unwrap_err();
    assert!(error.to_string().contains("not a number"), "{error}");
    assert!(unpriced.requests().is_empty());
    Ok(())
}
