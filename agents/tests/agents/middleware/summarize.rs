//! `Summarize`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::support::*;

/// Writes `summary 1`, `summary 2` and so on.
fn writer() -> Scripted {
    let written = AtomicUsize::new(0);
    Scripted::from_fn(move |_| {
        let number = written.fetch_add(1, Ordering::SeqCst) + 1;
        Ok(Message::assistant(format!("summary {number}")))
    })
}

fn summarizing(model: &Scripted, writer: &Scripted) -> Agent {
    let summarize = Summarize::over_messages(4).model(chat(writer));
    agent(model).instructions("Be brief.").with(summarize)
}

/// Has three turns, the last of which is summarised.
async fn three_turns(stored: &Stored, agent: &Agent) -> Result<Outcome<Dialogue>> {
    stored.say(agent, "one").await?;
    stored.say(agent, "two").await?;
    stored.say(agent, "three").await
}

fn read_by(writer: &Scripted) -> String {
    last_request(writer).messages[1].content.clone()
}

#[tokio::test]
async fn a_summary_is_made_once_reused_after_a_restart_and_then_extended() -> Result {
    let (stored, model, writer) = (Stored::default(), saying("ok"), writer());
    let agent = summarizing(&model, &writer);
    three_turns(&stored, &agent).await?;
    let (tokens, outcome) = streamed(stored.under(&agent).start(said("four"))).await?;

    assert_eq!(tokens, "ok");
    assert_eq!(outcome.state().messages.len(), 8);
    assert_eq!(writer.requests().len(), 1);
    let sent = last_request(&model).messages;
    assert_eq!(sent[0].content, "Be brief.");
    assert!(sent[1].content.ends_with("summary 1"));
    assert_eq!(texts(&sent[2..]), ["three", "ok", "four"]);

    stored.say(&agent, "five").await?;
    let read = read_by(&writer);
    assert!(
        read.contains("summary 1") && read.contains("four") && !read.contains("two"),
        "{read}"
    );
    assert_eq!(texts(&last_request(&model).messages[2..]), ["five"]);
    Ok(())
}

#[tokio::test]
async fn a_pause_does_not_pay_for_the_summary_again() -> Result {
    let (stored, model, writer) = (Stored::default(), saying("ok"), writer());
    let summarize = Summarize::over_messages(1).model(chat(&writer));
    let agent = agent(&model).with(PauseAfterReply).with(summarize);
    let input = Dialogue::update().messages(["one", "two"].map(Message::user));
    stored.under(&agent).start(input).await?;
    let done = stored.answer::<GoOn>(&agent, true).await?;
    assert_eq!((writer.requests().len(), model.requests().len()), (1, 1));
    assert_eq!(done.state().slots["summary"]["text"], "summary 1");
    Ok(())
}

#[tokio::test]
async fn an_edit_or_a_removal_of_a_covered_message_has_the_summary_written_anew() -> Result {
    for removes in [false, true] {
        let (stored, model, writer) = (Stored::default(), saying("ok"), writer());
        let agent = summarizing(&model, &writer);
        let first = three_turns(&stored, &agent).await?.state().messages[0].clone();
        let edit = match removes {
            true => Dialogue::update().remove_messages([first.id]),
            false => Dialogue::update().messages([Message::user("uno").with_id(first.id)]),
        };
        stored.under(&agent).edit(edit).await?;
        stored.say(&agent, "four").await?;

        let read = read_by(&writer);
        assert!(
            !read.contains("summary 1") && !read.contains("one"),
            "{read}"
        );
        assert!(
            read.contains("two") && read.contains("uno") != removes,
            "{read}"
        );
        assert!(
            last_request(&model).messages[1]
                .content
                .ends_with("summary 2")
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_fork_from_before_the_summary_does_not_see_it() -> Result {
    let (stored, model, writer) = (Stored::default(), saying("ok"), writer());
    let agent = summarizing(&model, &writer);
    let early = stored
        .say(&agent, "zero")
        .await?
        .status()
        .checkpoint()
        .unwrap();
    three_turns(&stored, &agent).await?;
    stored.under(&agent).fork(early).await?;
    stored.say(&agent, "other").await?;
    assert_eq!(
        texts(&last_request(&model).messages),
        ["Be brief.", "zero", "ok", "other"]
    );
    Ok(())
}

#[tokio::test]
async fn a_long_loop_keeps_calls_with_their_results_and_counts_no_more_each_round() -> Result {
    let model = Scripted::from_fn(|_| Ok(calling([("work", json!({})), ("work", json!({}))])));
    let counted = Arc::new(AtomicUsize::new(0));
    let counter = counted.clone();
    let summarize = Summarize::over(100)
        .keep_tokens(50)
        .model(chat(&writer()))
        .counter(move |_| {
            counter.fetch_add(1, Ordering::SeqCst);
            10
        });
    let agent = agent(&model)
        .tool(Ran::default().tool("work", Ok("result")))
        .with(summarize);
    let run = Stored::default()
        .under(&agent.max_rounds(100))
        .start(said("go"));
    run.step_limit(1_000).await?;

    for request in &model.requests()[1..] {
        let rounds = &request.messages[1..];
        assert!(rounds.len() <= 10);
        for round in rounds.chunks(3) {
            assert_eq!(round[0].tool_calls.len(), 2);
            assert_eq!(results(round), ["result", "result"]);
        }
    }
    // The thread has 300 messages. A round counts at most those that reach the two sizes.
    assert!(counted.load(Ordering::SeqCst) <= 100 * (12 + 7));
    Ok(())
}

#[tokio::test]
async fn a_request_that_is_too_long_is_summarised_in_pieces_that_fit() -> Result {
    let small = || {
        Scripted::from_fn(|request| match texts(&request.messages).concat().len() {
            ..10_000 => Ok(Message::assistant("short")),
            _ => Err(ModelError::new(ModelErrorKind::ContextLength, "too long")),
        })
    };
    let (model, writer) = (small(), small());
    let agent = agent(&model).with(Summarize::over(1_000_000).model(chat(&writer)));
    let long = "한".repeat(10_000);
    let input = Dialogue::update().messages([&*long, "and now?"].map(Message::user));
    let done = Stored::default().under(&agent).start(input).await?;

    assert_eq!(last_text(&done), "short");
    assert_eq!(texts(&last_request(&model).messages[1..]), ["and now?"]);
    let pieces = writer
        .requests()
        .into_iter()
        .map(|request| texts(&request.messages).concat());
    let read = pieces.filter(|piece| piece.len() < 10_000);
    assert_eq!(
        read.map(|piece| piece.matches('한').count()).sum::<usize>(),
        10_000
    );

    // With nothing to summarise, the one message is cut to fit.
    assert_eq!(
        last_text(&Stored::default().say(&agent, &long).await?),
        "short"
    );
    Ok(())
}

#[tokio::test]
async fn a_huge_message_is_summarised_from_its_ends_and_no_piece_is_cut() -> Result {
    let (model, writer) = (saying("ok"), writer());
    let summarize = Summarize::over(1_000_000).model(chat(&writer).context_window(50_000));
    let huge = format!("start{}end", "~".repeat(2_000_000));
    let input = Dialogue::update().messages([&*huge, "and now?"].map(Message::user));
    Stored::default()
        .under(&agent(&model).with(summarize))
        .start(input)
        .await?;

    let pieces = writer.requests().into_iter();
    let read: String = pieces
        .map(|request| texts(&request.messages).concat())
        .collect();
    assert!(read.contains("start~") && read.contains("~end"));
    assert_eq!(read.matches('~').count(), 400_000 - "startend".len());
    assert_eq!(model.requests().len(), 1);
    Ok(())
}
