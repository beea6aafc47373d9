//! A tool agent whose refunds wait for a person. Put `Provider::new("…")?` in place of the scripted
//! model, with the feature `providers`.

use serde_json::json;
use stepgraph::{MemoryCheckpointer, NodeResult};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue};
use stepgraph_agents::model::{Chat, Message, Scripted, ToolCall};
use stepgraph_agents::tool::tool;

/// Pays money back. The model reads this comment.
#[tool]
async fn refund(cents: u64) -> NodeResult<String> {
    Ok(format!("paid {cents}"))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let call = |cents: u64| ToolCall::new("refund", json!({ "cents": cents }));
    let calls = Message::assistant("")
        .calling(call(500))
        .calling(call(9000))
        .calling(call(99_000));
    let model = Scripted::new([calls, Message::assistant("Two of the three are paid.")]);
    let graph = Agent::new(Chat::new(model))
        .tool(refund().needs_approval())
        .build("support")?;
    let thread = graph
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("ada");

    let paused = thread
        .start(Dialogue::update().messages([Message::user("Refund my three orders.")]))
        .await?;
    let decide = |call: &ApproveCall| match call.args["cents"].as_u64() {
        Some(..=1000) => Approval::Approve,
        Some(..=10_000) => Approval::Edit(json!({ "cents": 1000 })),
        _ => Approval::Reject("too much".into()),
    };
    let asked = paused.status().questions_of::<ApproveCall>()?;
    let done = thread
        .resume_all(asked.iter().map(|call| call.answer(decide(call))))
        .await?;
    done.state()
        .messages
        .iter()
        .for_each(|message| println!("{:?}: {}", message.role, message.content));
    Ok(())
}
