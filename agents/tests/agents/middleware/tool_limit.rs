//! `ToolLimit`.

use super::support::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn parallel_sub_agents_share_an_exact_limit_on_one_tool() -> Result {
    let ran = Ran::default();
    let mut calls = vec![("search", json!({})); 4];
    calls.push(("read", json!({})));
    let tools = [
        ran.tool("search", Ok("found")),
        ran.tool("read", Ok("text")),
    ];
    let inner = agent(&calling_once(calls)).tools(tools).build("inner")?;
    let model = calling_once(vec![("inner", json!({ "task": "go" })); 3]);
    let agent = agent(&model).tool(sub_agent("inner", "Works", inner));
    let done = Stored::default()
        .say(&agent.with(ToolLimit::of("search", 5)), "go")
        .await?;

    let count = |tool| ran.names().iter().filter(|name| *name == tool).count();
    assert_eq!((count("search"), count("read")), (5, 3));
    assert_eq!(last_text(&done), "done");
    Ok(())
}

#[tokio::test]
async fn a_limit_for_a_turn_begins_anew_and_one_for_the_thread_does_not() -> Result {
    let (stored, ran) = (Stored::default(), Ran::default());
    let model = calling_once(vec![("work", json!({})); 3]);
    let agent = agent(&model).tool(ran.tool("work", Ok("ok")));
    let agent = agent
        .with(ToolLimit::total(5))
        .with(ToolLimit::total(2).per_turn());
    for calls in [2, 4, 5, 5] {
        stored.say(&agent, "go").await?;
        assert_eq!(ran.names().len(), calls);
    }
    let refusal = last_request(&model).messages.pop().unwrap();
    assert!(refusal.is_error && refusal.content.contains("in this conversation, which is 5"));
    Ok(())
}

#[tokio::test]
async fn a_rejected_call_does_not_count_and_nobody_is_asked_past_the_limit() -> Result {
    let (stored, ran) = (Stored::default(), Ran::default());
    let agent = agent(&looping("pay")).tool(ran.tool("pay", Ok("paid")).needs_approval());
    let agent = agent.with(ToolLimit::of("pay", 1).ends_turn());
    stored.say(&agent, "go").await?;
    stored
        .answer::<ApproveCall>(&agent, Approval::Reject("no".into()))
        .await?;
    let done = stored
        .answer::<ApproveCall>(&agent, Approval::Approve)
        .await?;
    assert_eq!(ran.names(), ["pay"]);
    assert!(last_text(&done).starts_with("I have stopped, because the limit for calls of `pay`"));
    Ok(())
}

#[tokio::test]
async fn retries_count_once_and_a_refusal_can_fail_the_run() -> Result {
    let (ran, model) = (Ran::default(), looping("work"));
    let retry = RetryTools::attempts(3).backoff(std::time::Duration::ZERO, 1.0);
    let agent = agent(&model).tool(ran.tool("work", Err("down".into())));
    let agent = agent.with(retry).with(ToolLimit::total(2).fails());
    let error = Stored::default()
        .under(&agent)
        .start(said("go"))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StepLimit);
    assert_eq!((ran.names().len(), model.requests().len()), (6, 3));
    Ok(())
}
