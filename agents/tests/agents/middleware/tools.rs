//! `RequireApproval`, `Todos`, `SelectTools` and `SearchTools`.

use super::support::*;

fn offered(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| &*tool.name).collect()
}

#[tokio::test]
async fn only_the_chosen_calls_wait_for_approval() -> Result {
    for approve in [
        RequireApproval::tools(["pay"]),
        RequireApproval::all_but(["look"]),
        RequireApproval::when(|call, state: &Dialogue| {
            call.args["cents"] == 900 && state.rounds == 1
        }),
    ] {
        let (stored, ran) = (Stored::default(), Ran::default());
        let model = calling_once([("look", json!({})), ("pay", json!({ "cents": 900 }))]);
        let agent =
            agent(&model).tools([ran.tool("look", Ok("seen")), ran.tool("pay", Ok("paid"))]);
        let agent = agent.with(approve);
        stored.say(&agent, "go").await?;
        assert_eq!(ran.names(), ["look"]);
        stored
            .answer::<ApproveCall>(&agent, Approval::Approve)
            .await?;
        assert_eq!(ran.names(), ["look", "pay"]);
    }
    Ok(())
}

#[tokio::test]
async fn approve_does_not_waive_what_a_tool_needs() -> Result {
    let pay = Ran::default().tool("pay", Ok("paid")).needs_approval();
    let agent = agent(&looping("pay"))
        .tool(pay)
        .with(RequireApproval::all_but(["pay"]));
    let paused = Stored::default().say(&agent, "go").await?;
    assert_eq!(paused.status().question::<ApproveCall>()?.tool, "pay");
    Ok(())
}

#[tokio::test]
async fn the_list_is_stored_and_shown_again_once_its_call_is_trimmed() -> Result {
    let write = |status| {
        calling([(
            "write_todos",
            json!({ "todos": [{ "content": "pack", "status": status }] }),
        )])
    };
    let ok = || Message::assistant("ok");
    let (stored, model) = (
        Stored::default(),
        Scripted::new([write("in_progress"), write("bogus"), ok(), ok()]),
    );
    let agent = agent(&model).with(Trim::messages(5)).with(Todos);
    let done = stored.say(&agent, "plan").await?;
    assert_eq!(Todos::of(done.state())?[0].status, TodoStatus::InProgress);
    assert_eq!(done.state().slots["todos"][0]["content"], "pack");
    assert!(done.state().messages[4].is_error);
    assert_eq!(model.requests()[1].messages.len(), 4);

    stored.say(&agent, "next").await?;
    let sent = last_request(&model).messages;
    assert!(sent[0].content.contains("write_todos") && sent[1].content.contains("pack"));
    assert_eq!(texts(&sent[2..]), ["next"]);
    Ok(())
}

fn with_four_tools(model: &Scripted) -> Agent {
    agent(model).tools(["a", "b", "c", "d"].map(|name| Ran::default().tool(name, Ok("ok"))))
}

#[tokio::test]
async fn tools_are_selected_once_a_turn_also_across_a_pause() -> Result {
    let choices = [
        r#"{"tools":["made_up","c","c","b","a"]}"#,
        r#"{"tools":["a"]}"#,
    ];
    let chooser = Scripted::new(choices.map(Message::assistant));
    let (stored, model) = (Stored::default(), calling_once([("c", json!({}))]));
    let select = SelectTools::at_most(2).always(["d"]).model(chat(&chooser));
    let agent = with_four_tools(&model)
        .with(select)
        .with(RequireApproval::tools(["c"]));
    stored.say(&agent, "first").await?;
    stored
        .answer::<ApproveCall>(&agent, Approval::Approve)
        .await?;
    stored.say(&agent, "second").await?;

    let requests = model.requests();
    let offers: Vec<_> = requests
        .iter()
        .map(|request| offered(request).concat())
        .collect();
    assert_eq!(offers, ["bcd", "bcd", "ad"]);
    let question = last_request(&chooser).messages;
    assert!(question[0].content.ends_with("- a: a\n- b: b\n- c: c\n"));
    assert!(question[1].content.ends_with("Person: second"));
    Ok(())
}

#[tokio::test]
async fn all_tools_are_offered_if_they_are_few_or_the_choice_cannot_be_read() -> Result {
    for (most, questions) in [(4, 0), (1, 1)] {
        let (model, chooser) = (saying("ok"), saying("not json"));
        let agent = with_four_tools(&model).with(SelectTools::at_most(most).model(chat(&chooser)));
        Stored::default().say(&agent, "go").await?;
        assert_eq!(offered(&last_request(&model)).len(), 4);
        assert_eq!(chooser.requests().len(), questions);
    }
    Ok(())
}

#[tokio::test]
async fn selection_never_hides_the_tool_that_gives_a_typed_result() -> Result {
    let model = calling_once([("final_result", json!({ "result": 7 }))]);
    let select = SelectTools::at_most(1).model(chat(&saying(r#"{"tools":["a"]}"#)));
    Stored::default()
        .say(&with_four_tools(&model).with(select).output::<u32>(), "go")
        .await?;
    assert_eq!(offered(&last_request(&model)), ["a", "final_result"]);
    Ok(())
}

#[tokio::test]
async fn a_tool_is_offered_from_when_it_is_found() -> Result {
    let (stored, ran) = (Stored::default(), Ran::default());
    let search = |query| calling([("search_tools", json!({ "query": query }))]);
    let ok = || Message::assistant("ok");
    let model = Scripted::new([
        search("zebra"),
        search("booking flights"),
        calling([("book_flight", json!({}))]),
        ok(),
        ok(),
    ]);
    let tools = ["book_flight", "read_mail"].map(|name| ran.tool(name, Ok("ok")));
    let agent = agent(&model).with(SearchTools::among(tools));
    stored.say(&agent, "go").await?;
    stored.say(&agent, "later").await?;

    assert_eq!(offered(&model.requests()[1]), ["search_tools"]);
    assert_eq!(
        offered(&last_request(&model)),
        ["search_tools", "book_flight"]
    );
    assert_eq!(ran.names(), ["book_flight"]);
    Ok(())
}
