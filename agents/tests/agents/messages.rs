//! Messages in JSON and in storage.

use serde_json::Value as Json;
use stepgraph::{Archive, Checkpointer, Graph, MemoryCheckpointer, SledCheckpointer, Update};
use stepgraph_agents::agent::{Agent, Dialogue, DialogueUpdate};
use stepgraph_agents::model::{
    Chat, Message, Part, Reasoning, Role, Scripted, StopReason, ToolCall, Usage,
};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput};

use crate::support::*;

fn read(json: Json) -> Message {
    serde_json::from_value(json).unwrap()
}

fn user(block: Json) -> serde_json::Result<Message> {
    serde_json::from_value(json!({ "role": "user", "content": ["See", block] }))
}

fn answering() -> Result<Graph<Dialogue>> {
    let model = Scripted::from_fn(|_| Ok(Message::assistant("ok")));
    let graph = Agent::new(Chat::new(model)).build("agent")?;
    Ok(graph.with_checkpointer(MemoryCheckpointer::new()))
}

#[test]
fn a_plain_message_has_the_json_of_release_1() -> Result {
    let call = ToolCall::new("pay", json!({ "cents": 9 })).with_id("c");
    let messages = [
        Message::assistant("Hi").calling(call.clone()).with_id("1"),
        Message::tool(&call, "paid").with_id("2"),
    ];
    assert_eq!(
        serde_json::to_string(&(messages, Usage::new(1, 2)))?,
        concat!(
            r#"[[{"id":"1","type":"ai","content":"Hi","tool_calls":[{"id":"c","name":"pay","args":{"cents":9}}]},"#,
            r#"{"id":"2","type":"tool","content":"paid","tool_call_id":"c"}],{"input":1,"output":2}]"#,
        )
    );
    Ok(())
}

#[tokio::test]
async fn every_field_reads_back_from_storage_and_from_the_json_shown_without_types() -> Result {
    let mut thought = Reasoning::new("Hm");
    thought.id = Some("rs_1".into());
    thought.signature = Some("signed".into());
    thought.encrypted = Some("sealed".into());
    thought.provider = Some("openai".into());
    thought.model = Some("gpt".into());
    thought.extra_content = Some(json!({ "format": 1 }));
    (thought.text_before, thought.calls_before) = (1, 1);
    let mut call = ToolCall::from_text("c", "pay", "{\"cents\": ");
    call.signatures = vec!["signed".into()];
    call.extra_content = Some(json!({ "google": {} }));
    let mut usage = Usage::new(9, 8);
    (usage.cached, usage.cache_written, usage.reasoning) = (3, 2, 1);
    let mut reply = Message::assistant("Hi")
        .with_part(Part::Reasoning(thought))
        .calling(call.clone())
        .with_name("desk")
        .with_stop_reason(StopReason::ToolCalls);
    reply.usage = Some(usage);
    let mut result = Message::tool_error(&call, "No")
        .with_part(Part::image("image/png", [0xFF, 0]))
        .with_part(Part::image_url("https://example.com/a.png"))
        .with_part(Part::file("a.pdf", "application/pdf", *b"PDF"));
    result.metadata.insert("tool_calls".into(), json!("mine"));
    let messages = [reply, result];

    let memory = MemoryCheckpointer::new();
    let graph = answering()?.with_checkpointer(memory.clone());
    graph
        .thread("t")
        .start(Dialogue::update().messages(messages.clone()))
        .await?;
    let stored = answering()?
        .with_checkpointer(memory.clone())
        .thread("t")
        .status()
        .await?;
    assert_eq!(stored.state().messages[..2], messages);
    let shown = Archive::new(memory)
        .show("t")
        .await?
        .head
        .unwrap()
        .values()
        .to_json();
    let shown = &shown["messages"];
    assert_eq!(
        shown[1]["content"][3],
        json!({ "type": "file", "mime_type": "application/pdf", "base64": "UERG", "extras": { "filename": "a.pdf" } })
    );
    assert_eq!(shown[0], serde_json::to_value(&messages[0])?);
    assert_eq!([0, 1].map(|at| read(shown[at].clone())), messages);
    Ok(())
}

#[test]
fn every_spelling_of_a_message_is_read() {
    let serialized = json!({
        "lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", "AIMessage"],
        "kwargs": { "content": "Hi", "id": "mine", "invalid_tool_calls": [] },
    });
    assert_eq!(read(serialized.clone()).id, "mine");
    let spellings = [
        (json!("Hi"), Role::User),
        (json!(["assistant", "Hi"]), Role::Assistant),
        (
            json!({ "role": "developer", "content": "Hi" }),
            Role::System,
        ),
        (
            json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": "Hi" }] }),
            Role::User,
        ),
        (
            json!({ "type": "human", "content": "Hi", "id": null, "name": null, "additional_kwargs": {}, "response_metadata": {} }),
            Role::User,
        ),
        (serialized, Role::Assistant),
    ];
    for (json, role) in spellings {
        let message = read(json);
        assert_eq!((message.role, &*message.content), (role, "Hi"));
        assert!(message.metadata.is_empty() && !message.id.is_empty());
    }

    let openai = json!([{ "id": "c", "type": "function", "function": { "name": "pay", "arguments": "{\"cents\": 9}" } }]);
    let calls = [
        json!({ "role": "assistant", "content": null, "tool_calls": openai }),
        json!({ "type": "ai", "content": "", "additional_kwargs": { "tool_calls": openai } }),
        json!({ "type": "ai", "content": [{ "type": "tool_use", "id": "c", "name": "pay", "input": { "cents": 9 } }] }),
    ];
    for json in calls {
        assert_eq!(
            read(json).tool_calls,
            [ToolCall::new("pay", json!({ "cents": 9 })).with_id("c")]
        );
    }
    let result = read(
        json!({ "role": "tool", "content": "No", "tool_call_id": "c", "status": "error", "artifact": 7 }),
    );
    assert!(result.is_error && result.metadata["artifact"] == 7);
}

#[test]
fn every_spelling_of_an_attachment_is_read_and_langchains_are_shown_as_they_came() -> Result {
    let langchain = [
        json!({ "type": "image", "base64": "UE5H", "mime_type": "image/png" }),
        json!({ "type": "image", "data": "UE5H", "mimeType": "image/png", "metadata": { "name": "a" } }),
        json!({ "type": "file", "source_type": "base64", "data": "UE5H", "mime_type": "image/png", "metadata": { "filename": "a" } }),
    ];
    let others = [
        json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,UE5H", "detail": "low" } }),
        json!({ "type": "image_url", "image_url": "data:image/png;base64,UE5H" }),
        json!({ "type": "file", "file": { "filename": "a", "file_data": "data:image/png;base64,UE5H" } }),
        json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": "UE5H" } }),
    ];
    for block in langchain.iter().chain(&others) {
        let message = user(block.clone())?;
        let media = message.parts[0].media().unwrap();
        assert_eq!(
            (media.bytes(), media.mime()),
            (Some(&b"PNG"[..]), Some("image/png"))
        );
        assert_eq!(
            matches!(message.parts[0], Part::File(_)),
            block["type"] == "file"
        );
        let shown = serde_json::to_value(&message)?;
        assert_eq!(shown["content"][1] == *block, langchain.contains(block));
        assert_eq!(read(shown), message);
    }
    Ok(())
}

#[test]
fn a_block_that_cannot_be_honoured_is_refused_by_name() {
    let refused = [
        (
            json!({ "type": "server_tool_call", "data": {} }),
            "`server_tool_call` is not supported",
        ),
        (
            json!({ "type": "file", "file_id": "file-1" }),
            "`file_id` is not supported",
        ),
        (
            json!({ "type": "image", "base64": "UE5H" }),
            "`image` needs a `mime_type`",
        ),
        (
            json!({ "type": "image", "base64": "?", "mime_type": "image/png" }),
            "not base64",
        ),
    ];
    for (block, reason) in refused {
        let error = user(block).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    let error =
        DialogueUpdate::from_json(json!({ "messages": [{ "type": "remove" }] })).unwrap_err();
    assert!(error.to_string().contains("needs an `id`"), "{error}");
}

#[tokio::test]
async fn an_input_may_be_one_message_or_remove_others() -> Result {
    let thread = answering()?.thread("t");
    let remove = |id| json!({ "type": "remove", "id": id, "content": "" });
    let said = |id| json!({ "role": "user", "content": id, "id": id });
    let serialized =
        json!({ "lc": 1, "type": "constructor", "id": ["RemoveMessage"], "kwargs": { "id": "c" } });
    let inputs = [
        (json!("a"), "a ok"),
        (said("b"), "a ok b ok"),
        (json!([said("c"), remove("b"), said("d")]), "a ok ok c d ok"),
        (
            json!([serialized, remove("d"), ["user", "e"]]),
            "a ok ok ok e ok",
        ),
        (
            json!([said("f"), remove("__remove_all__"), said("g")]),
            "g ok",
        ),
        (remove("g"), "ok ok"),
    ];
    for (messages, expected) in inputs {
        let input = DialogueUpdate::from_json(json!({ "messages": messages }))?;
        let outcome = thread.start(input).await?;
        let messages = outcome.state().messages.iter();
        let texts: Vec<_> = messages.map(|message| &*message.content).collect();
        assert_eq!(texts.join(" "), expected);
    }
    Ok(())
}

#[tokio::test]
async fn a_large_file_is_stored_once_however_many_turns_forks_and_results_hold_it() -> Result {
    const SIZE: usize = 5_000_000;
    let mut bytes = vec![0; SIZE];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let file = Part::file("scan.pdf", "application/pdf", bytes);
    let returned = file.clone();
    let fetch = Tool::from_fn("fetch", "Fetches it", move |_: Json, _: ToolContext| {
        let output = ToolOutput::new("Here").with_part(returned.clone());
        async move { Ok(output) }
    });
    let model = Scripted::from_fn(|request| {
        Ok(match &*request.messages.last().unwrap().content {
            "fetch" => Message::assistant("").calling(ToolCall::new("fetch", json!({}))),
            _ => Message::assistant("ok"),
        })
    });
    let agent = Agent::new(Chat::new(model)).tools([fetch]).build("agent")?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("db");
    let database = SledCheckpointer::open(&path)?;
    let thread = agent
        .clone()
        .with_checkpointer(database.clone())
        .thread("t");
    let say = |message| Dialogue::update().messages([message]);

    let first = thread
        .start(say(Message::user("See").with_part(file.clone())))
        .await?;
    for text in ["Hi"; 30].into_iter().chain(["fetch", "fetch"]) {
        thread.start(say(Message::user(text))).await?;
    }
    for _ in 0..3 {
        let fork = thread.start(say(Message::user("fetch")));
        fork.at(first.status().checkpoint().unwrap()).await?;
    }

    let records = database.read("t", 0..u64::MAX).await?;
    let in_records: usize = records.iter().map(|(_, record)| record.len()).sum();
    let stored = database.backup(folder.path().join("backup")).await? as usize;
    let on_disk = std::fs::metadata(path.join("data/sled/db"))?.len() as usize;
    println!("{in_records} bytes of records, {stored} stored, {on_disk} in sled's file");
    assert!(in_records > 10 * SIZE && stored < SIZE * 3 / 2 && on_disk < 6 * SIZE);

    let reopened = agent
        .with_checkpointer(database)
        .thread("t")
        .status()
        .await?;
    let parts = reopened
        .state()
        .messages
        .iter()
        .flat_map(|message| &message.parts);
    assert_eq!(parts.collect::<Vec<_>>(), [&file, &file]);
    Ok(())
}
