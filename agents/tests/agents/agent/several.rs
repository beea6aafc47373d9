//! Sub-agents and handoffs.

use stepgraph::{Answer, ErrorKind, Graph, Route, START};
use stepgraph_agents::agent::{Agent, ApproveCall, Dialogue};
use stepgraph_agents::conversation::{AgentState, Slot};
use stepgraph_agents::model::{Chat, Message, Role, Scripted};
use stepgraph_agents::tool::{
    Tool, ToolContext, ToolOutput, handoff, sub_agent, sub_agent_sharing,
};

use super::rig::{Bank, replying};
use super::{calling, results, said};
use crate::support::*;

fn delegating(tasks: &[&str]) -> Agent {
    let calls = tasks.iter().map(|task| ("clerk", json!({ "task": task })));
    Agent::new(Chat::new(replying(calling(calls))))
}

#[tokio::test]
async fn parallel_sub_agents_ask_the_person_and_go_on_where_they_were() -> Result {
    let bank = Bank::default();
    let model = Scripted::from_fn(|request| {
        let last = request.messages.last().unwrap();
        Ok(match last.role {
            Role::Tool => Message::assistant(format!("I {}", last.content)),
            _ => calling([(
                "pay",
                json!({ "cents": last.content.parse::<u64>().unwrap() }),
            )]),
        })
    });
    let deploy = || {
        let clerk = Agent::new(Chat::new(model.clone())).tool(bank.pay().needs_approval());
        bank.deploy(delegating(&["1", "2"]).tool(sub_agent("clerk", "Pays", clerk.build("clerk")?)))
    };
    let asked = deploy()?
        .start(said("Pay"))
        .await?
        .status()
        .questions_of::<ApproveCall>()?;
    assert_eq!(asked.len(), 2);

    let approve = |call: usize| Answer::json(asked[call].pending().id(), json!("approve"));
    deploy()?.resume(approve(1)).await?;
    assert_eq!(bank.payments(), [2]);
    let done = deploy()?.resume(approve(0)).await?;
    assert_eq!(results(&done.state().messages), ["I paid 1", "I paid 2"]);
    assert_eq!((bank.payments(), model.requests().len()), (vec![2, 1], 4));
    Ok(())
}

#[tokio::test]
async fn a_sub_agent_shares_the_named_slots_and_no_others() -> Result {
    const FILES: Slot<String> = Slot::new("files");
    let copy = Tool::from_fn("copy", "Copies", async |(), call: ToolContext<Dialogue>| {
        let text = json!(call.state().slots).to_string();
        let mut output = ToolOutput::new("copied");
        FILES.at("copy").set(&mut output.update, &text)?;
        Slot::new("todos").set(&mut output.update, &"mine")?;
        Ok(output)
    });
    let model = Chat::new(replying(calling([("copy", json!({}))])));
    let clerk = Agent::new(model).tool(copy).build("clerk")?;
    let agent = delegating(&["Copy"]).tool(sub_agent_sharing("clerk", "Copies", clerk, &["files"]));

    let mut input = said("Go");
    FILES.at("a").set(&mut input, &"A".into())?;
    Slot::new("todos").set(&mut input, &"theirs")?;
    let done = agent.build("agent")?.run(input).await?;
    assert_eq!(
        json!(done.state().slots),
        json!({ "files/a": "A", "files/copy": r#"{"files/a":"A"}"#, "todos": "theirs" })
    );
    Ok(())
}

#[derive(Route)]
enum Desk {
    Triage,
    Billing,
}

#[tokio::test]
async fn a_handoff_passes_the_conversation_on_and_it_stays_there() -> Result {
    let triage = Scripted::new([calling([("transfer_to_billing", json!({}))])]);
    let billing =
        Scripted::from_fn(|request| Ok(Message::assistant(request.messages.len().to_string())));
    let mut graph = Graph::builder("support");
    let triage = graph.node(
        Agent::new(Chat::new(triage))
            .tool(handoff(Desk::Billing))
            .build("triage")?,
    );
    let billing = graph.node(Agent::new(Chat::new(billing)).build("billing")?);
    let agent_of = |desk| match desk {
        Desk::Triage => triage.into(),
        Desk::Billing => billing.into(),
    };
    let present_desk = |dialogue: &Dialogue| dialogue.last_handoff().unwrap_or(Desk::Triage);
    graph
        .conditional(START, present_desk, agent_of)
        .exits(triage, agent_of);
    let thread = graph
        .build()?
        .with_checkpointer(Bank::default().database)
        .thread("t");

    for messages_seen in ["3", "5"] {
        let done = thread.start(said("My bill")).await?;
        assert_eq!(done.state().answer().unwrap().content, messages_seen);
    }
    Ok(())
}

#[tokio::test]
async fn a_handoff_that_was_not_declared_fails_the_run() -> Result {
    let leave = Tool::from_fn("leave", "Leaves", async |(), _: ToolContext| {
        Ok(ToolOutput::new("").hand_over(Desk::Billing))
    });
    let model = Chat::new(replying(calling([("leave", json!({}))])));
    let error = Agent::new(model)
        .tool(leave)
        .build("agent")?
        .run(said("Go"))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
    Ok(())
}
