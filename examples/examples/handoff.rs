//! A triage agent hands the customer over to billing. Billing has a clerk as a sub-agent, whose refund
//! waits for a person. Put `Provider::new("…")?` in place of the scripted models.

use serde_json::json;
use stepgraph::{Graph, MemoryCheckpointer, NodeResult, Route, START, State};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::model::{Chat, Message, Scripted, ToolCall};
use stepgraph_agents::tool::{handoff, sub_agent, tool};

#[derive(State, AgentState, Clone, Default)]
struct Support {
    #[state(upsert)]
    messages: Vec<Message>,
    customer: String,
}

#[derive(Route)]
enum Desk {
    Triage,
    Billing,
}

/// Pays money back.
#[tool]
async fn refund(order: u64, cents: u64) -> NodeResult<String> {
    Ok(format!("Paid {cents} cents back for order {order}."))
}

fn support(triage: Chat, billing: Chat, clerk: Chat) -> stepgraph::Result<Graph<Support>> {
    let triage = Agent::over::<Support>(triage)
        .instructions("Find out what the customer needs.")
        .tool(handoff(Desk::Billing).description("For payments and refunds."))
        .build("triage")?;
    let clerk = Agent::new(clerk)
        .tool(refund().needs_approval())
        .build("clerk")?;
    let billing = Agent::over::<Support>(billing)
        .prompt(|support, _| Ok(format!("You help {} with payments.", support.customer)))
        .tool(sub_agent("clerk", "Makes refunds.", clerk))
        .tool(handoff(Desk::Triage).description("For all else."))
        .build("billing")?;

    let mut graph = Graph::builder("support");
    let triage = graph.node(triage);
    let billing = graph.node(billing);
    let agent_of = |desk| match desk {
        Desk::Triage => triage.into(),
        Desk::Billing => billing.into(),
    };
    // New input goes to the agent that the customer was last handed to.
    let present_desk = |support: &Support| support.last_handoff().unwrap_or(Desk::Triage);
    graph.conditional(START, present_desk, agent_of);
    graph.exits(triage, agent_of).exits(billing, agent_of);
    graph.build()
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let scripted = |tool, args, answers: &[&str]| {
        let call = Message::assistant("").calling(ToolCall::new(tool, args));
        let answers = answers.iter().copied().map(Message::assistant);
        Chat::new(Scripted::new([call].into_iter().chain(answers)))
    };
    let task = json!({ "task": "Refund 1200 cents for order 17." });
    let graph = support(
        scripted("transfer_to_billing", json!({}), &[]),
        scripted(
            "clerk",
            task,
            &["Your money is on its way.", "You are welcome."],
        ),
        scripted(
            "refund",
            json!({ "order": 17, "cents": 1200 }),
            &["It is paid."],
        ),
    )?;
    let thread = graph
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("ada");
    let said = |text| Support::update().messages([Message::user(text)]);

    let paused = thread
        .start(said("I was charged twice.").customer("Ada"))
        .await?;
    let call = paused.status().question::<ApproveCall>()?;
    println!(
        "{} asks: {} {}",
        call.pending().node(),
        call.tool,
        call.args
    );
    thread.resume(call.answer(Approval::Approve)).await?;

    let done = thread.start(said("Thank you.")).await?;
    for message in done.state().messages() {
        println!("{:?}: {}", message.role, message.content);
    }
    Ok(())
}
