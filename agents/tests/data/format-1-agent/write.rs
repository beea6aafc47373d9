//! The program that wrote `threads.jsonl`, built as an example of release 1's `stepgraph-examples`.

use std::time::Duration;

use serde_json::json;
use stepgraph::{Archive, MemoryCheckpointer};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue};
use stepgraph_agents::model::{Chat, Message, Scripted, ToolCall};
use stepgraph_agents::tool::Tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pay {
    cents: u64,
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let memory = MemoryCheckpointer::new();
    let pay = Tool::new("pay", "Pays", async |Pay { cents }, _| match cents {
        0 => std::future::pending().await,
        _ => Ok(format!("paid {cents} in release 1")),
    });
    let thread = |id: &str, pay: Tool, amounts: &[u64]| {
        let calls = amounts
            .iter()
            .map(|cents| ToolCall::new("pay", json!({ "cents": cents })));
        let reply = calls.fold(Message::assistant(""), Message::calling);
        let model = Scripted::new([reply, Message::assistant("Done.")]);
        let graph = Agent::new(Chat::new(model))
            .tools([pay])
            .build("agent")
            .unwrap();
        graph.with_checkpointer(memory.clone()).thread(id)
    };
    let input = || Dialogue::update().messages([Message::user("Pay")]);

    thread("done", pay.clone(), &[5]).start(input()).await?;
    thread("before", pay.clone(), &[5])
        .start(input())
        .pause_before("tool")
        .await?;
    thread("asked", pay.clone().needs_approval(), &[5])
        .start(input())
        .await?;

    let edited = thread("edited", pay.clone().needs_approval(), &[5]);
    let asked = edited
        .start(input())
        .await?
        .status()
        .question::<ApproveCall>()?;
    edited
        .resume(asked.answer(Approval::Edit(json!({}))))
        .await?;

    let cut = thread("cut", pay, &[5, 0]);
    let running = tokio::spawn(cut.start(input()).into_future());
    tokio::time::sleep(Duration::from_secs(1)).await;

    let ids = ["done", "before", "asked", "edited", "cut"].map(String::from);
    Archive::new(memory)
        .export(&ids, std::io::stdout(), |_| {})
        .await?;
    running.abort();
    Ok(())
}
