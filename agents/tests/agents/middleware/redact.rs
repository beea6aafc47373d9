//! Where `Redact` looks, and what it lets through.

use stepgraph_agents::model::{Part, Reasoning};

use super::support::*;

const ADDRESS: &str = "ada@example.com";
const SENTENCE: &str = "write to ada@example.com now";
const REDACTED: &str = "write to [redacted email] now";

fn emails() -> Redact {
    Redact::new().replace(Detector::email())
}

fn has_seen_address(model: &Scripted) -> bool {
    format!("{:?}", model.requests()).contains(ADDRESS)
}

#[tokio::test]
async fn each_of_input_results_and_replies_can_be_left_unchecked() -> Result {
    for (redact, expected) in [
        (emails(), [REDACTED, REDACTED, REDACTED]),
        (emails().input(false), [SENTENCE, REDACTED, REDACTED]),
        (emails().results(false), [REDACTED, SENTENCE, REDACTED]),
        (emails().replies(false), [REDACTED, REDACTED, SENTENCE]),
    ] {
        let model = Scripted::new([calling([("look", json!({}))]), Message::assistant(SENTENCE)]);
        let agent = agent(&model)
            .tool(Ran::default().tool("look", Ok(SENTENCE)))
            .with(redact);
        let (tokens, done) =
            streamed(Stored::default().under(&agent).start(said(SENTENCE))).await?;
        let [input, result, reply] = expected;
        assert_eq!(texts(&done.state().messages), [input, "", result, reply]);
        assert_eq!(texts(&last_request(&model).messages), [input, "", result]);
        assert_eq!(tokens, reply);
    }
    Ok(())
}

#[tokio::test]
async fn no_token_leaks_from_reasoning_arguments_a_spare_model_or_a_sub_agent() -> Result {
    let first = calling([("inner", json!({ "task": SENTENCE }))]);
    let first = first.with_part(Part::Reasoning(Reasoning::new(SENTENCE)));
    let spare = Scripted::new([first, Message::assistant(SENTENCE)]);
    let inner = saying(SENTENCE);
    let agent = agent(&failing(ModelErrorKind::Rate))
        .tool(sub_agent("inner", "Works", agent(&inner).build("inner")?))
        .with(emails())
        .with(Redact::new().mask(Detector::card()))
        .with(Fallback::to(chat(&spare)));
    let (tokens, done) = streamed(Stored::default().under(&agent).start(said("go"))).await?;
    assert_eq!(tokens, REDACTED);
    assert!(!format!("{:?}", done.state()).contains(ADDRESS));
    assert_eq!(texts(&last_request(&inner).messages), [REDACTED]);
    Ok(())
}

#[tokio::test]
async fn old_messages_steering_and_a_sub_agents_results_reach_no_model() -> Result {
    let stored = Stored::default();
    stored.say(&agent(&saying("ok")), SENTENCE).await?;

    let (model, inner) = (
        calling_once([("inner", json!({ "task": "go" }))]),
        calling_once([("look", json!({}))]),
    );
    let looker = agent(&inner).tool(Ran::default().tool("look", Ok(SENTENCE)));
    let agent = agent(&model).tool(sub_agent("inner", "Works", looker.build("inner")?));
    let agent = agent.with(emails()).with(Steering);
    stored.under(&agent).signal(Steer::new(SENTENCE)).await?;
    let done = stored.say(&agent, "again").await?;

    assert_eq!(
        texts(&model.requests()[0].messages),
        [REDACTED, "ok", "again", REDACTED]
    );
    assert_eq!(results(&last_request(&inner).messages), [REDACTED]);
    assert!(!has_seen_address(&model));
    assert_eq!(done.state().messages[3].content, REDACTED);
    Ok(())
}

#[tokio::test]
async fn blocked_input_is_not_answered_and_the_thread_goes_on() -> Result {
    let (stored, model) = (Stored::default(), saying("ok"));
    let agent = agent(&model).with(Redact::new().block(Detector::email()));
    let blocked = stored.say(&agent, SENTENCE).await?;
    assert!(last_text(&blocked).contains("blocked text (email)"));
    assert!(model.requests().is_empty());

    assert_eq!(last_text(&stored.say(&agent, "hello").await?), "ok");
    assert!(!has_seen_address(&model));
    Ok(())
}

#[tokio::test]
async fn a_blocked_result_and_a_blocked_reply_are_withheld_also_in_a_rerun() -> Result {
    let (stored, ran) = (Stored::default(), Ran::default());
    let model = Scripted::new([
        calling([("look", json!({}))]),
        calling([("send", json!({ "to": [ADDRESS] }))]),
    ]);
    let agent = agent(&model).tools([ran.tool("look", Ok(SENTENCE)), ran.tool("send", Ok("sent"))]);
    let agent = agent
        .with(PauseAfterReply)
        .with(Redact::new().block(Detector::email()));
    stored.say(&agent, "go").await?;
    stored.answer::<GoOn>(&agent, true).await?;
    let done = stored.answer::<GoOn>(&agent, true).await?;

    let result = &done.state().messages[2];
    assert!(result.is_error && result.content.starts_with("The result is withheld"));
    assert!(last_text(&done).starts_with("My reply is withheld"));
    assert_eq!(ran.names(), ["look"]);
    Ok(())
}
