//! The tool-calling agent and the supervisor.

mod awkward;
mod decisions;
mod hooks;
mod rig;
mod several;
mod tools;

use stepgraph::{AnyNode, Event, Graph, MemoryCheckpointer, State, Topic};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue, DialogueUpdate};
use stepgraph_agents::model::{Chat, Message, Role, Scripted, ToolCall, ToolChoice};
use stepgraph_agents::supervisor::Supervisor;
use stepgraph_agents::tool::Tool;

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Halve {
    /// An even number.
    n: u32,
}

pub(crate) fn halve() -> Tool {
    Tool::new("halve", "Halves a number", |Halve { n }, _| async move {
        assert!(n > 0);
        if n % 2 == 0 {
            Ok(n / 2)
        } else {
            Err("odd".into())
        }
    })
}

pub(crate) fn calling(
    calls: impl IntoIterator<Item = (&'static str, serde_json::Value)>,
) -> Message {
    calls
        .into_iter()
        .map(|(name, args)| ToolCall::new(name, args))
        .fold(Message::assistant(""), Message::calling)
}

pub(crate) fn said(text: &str) -> DialogueUpdate {
    Dialogue::update().messages([Message::user(text)])
}

pub(crate) fn results(messages: &[Message]) -> Vec<&str> {
    messages
        .iter()
        .filter(|message| message.role == Role::Tool)
        .map(|message| &*message.content)
        .collect()
}

#[tokio::test]
async fn results_and_every_kind_of_tool_error_go_back_to_the_model() -> Result {
    let arguments = [
        json!({ "n": 8 }),
        json!({ "n": 3 }),
        json!({ "n": 0 }),
        json!({ "m": 1 }),
    ];
    let calls = arguments
        .map(|args| ("halve", args))
        .into_iter()
        .chain([("typo", json!({}))]);
    let model = Scripted::new([calling(calls), Message::assistant("It is 4.")]);
    let graph = Agent::new(Chat::new(model.clone()))
        .tools([halve()])
        .build("agent")?;
    let (mut events, mut tokens) = (
        graph.run(said("Halve 8")).stream(&[Topic::Tokens]),
        Vec::new(),
    );
    while let Some(event) = events.next().await {
        match event? {
            Event::Token { message, text, .. } => tokens.push((message, text)),
            Event::End(outcome) => {
                let last = outcome.state().messages.last().unwrap();
                assert_eq!(
                    tokens,
                    ["It ", "is ", "4."].map(|text| (last.id.clone(), text.to_owned()))
                );
                assert_eq!(outcome.state().usage.output, 3);
            }
            _ => {}
        }
    }
    let requests = model.requests();
    assert_eq!(
        requests[0].tools[0].parameters["properties"]["n"]["description"],
        "An even number."
    );
    let seen = results(&requests[1].messages);
    let expected = [
        "4",
        "odd",
        "the tool crashed",
        "missing field `n`",
        "there is no tool `typo`",
    ];
    assert!(
        seen.len() == 5
            && seen
                .iter()
                .zip(expected)
                .all(|(seen, expected)| seen.contains(expected)),
        "{seen:?}"
    );
    Ok(())
}

#[tokio::test]
async fn a_person_approves_edits_and_rejects_and_no_model_call_is_repeated() -> Result {
    let calls = || calling([2, 4, 6].map(|n| ("halve", json!({ "n": n }))));
    let (model, memory) = (
        Scripted::new([calls(), calls(), Message::assistant("Fine.")]),
        MemoryCheckpointer::new(),
    );
    let graph = Agent::new(Chat::new(model.clone()))
        .tools([halve().needs_approval()])
        .build("agent")?;
    let thread = || graph.clone().with_checkpointer(memory.clone()).thread("t");
    let asked = thread()
        .start(said("Go"))
        .await?
        .status()
        .questions_of::<ApproveCall>()?;
    let decisions = [
        Approval::Approve,
        Approval::Edit(json!({ "n": 40 })),
        Approval::Reject("too large".into()),
    ];
    let outcome = thread()
        .resume_all(
            asked
                .iter()
                .zip(decisions)
                .map(|(asked, decision)| asked.answer(decision)),
        )
        .await?;
    let seen = results(&outcome.state().messages);
    assert!(
        seen[0] == "1" && seen[1].ends_with("\n20") && seen[2].ends_with("too large"),
        "{seen:?}"
    );

    thread().start(said("Never mind")).discard_pending().await?;
    let requests = model.requests();
    assert_eq!(
        (requests.len(), results(&requests[2].messages).len()),
        (3, 6),
        "dropped calls get a result too"
    );
    Ok(())
}

#[tokio::test]
async fn an_edit_that_does_not_fit_the_tool_is_asked_again_with_the_reason() -> Result {
    let model = Scripted::new([
        calling([("halve", json!({ "n": 2 }))]),
        Message::assistant("Fine."),
    ]);
    let graph = Agent::new(Chat::new(model))
        .tools([halve().needs_approval()])
        .build("agent")?;
    let thread = graph
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    let mut asked = thread
        .start(said("Go"))
        .await?
        .status()
        .question::<ApproveCall>()?;
    for (slip, reason) in [
        (json!({ "m": 40 }), "missing field `n`"),
        (json!({ "n": "40" }), "invalid type"),
    ] {
        asked = thread
            .resume(asked.answer(Approval::Edit(slip)))
            .await?
            .status()
            .question()?;
        assert!(
            asked
                .problem
                .as_ref()
                .is_some_and(|problem| problem.contains(reason)),
            "{:?}",
            asked.problem
        );
    }
    let outcome = thread
        .resume(asked.answer(Approval::Edit(json!({ "n": 40 }))))
        .await?;
    assert!(outcome.is_done() && results(&outcome.state().messages)[0].ends_with("\n20"));
    Ok(())
}

#[tokio::test]
async fn a_model_that_keeps_calling_is_stopped() -> Result {
    let model = Scripted::from_fn(|_| Ok(calling([("halve", json!({ "n": 2 }))])));
    let graph = Agent::new(Chat::new(model.clone()))
        .tools([halve()])
        .max_rounds(3)
        .build("agent")?;
    assert!(graph.run(said("Go")).await?.is_done());
    let requests = model.requests();
    let choices: Vec<_> = requests
        .iter()
        .map(|request| &request.tool_choice)
        .collect();
    assert_eq!(
        choices,
        [&ToolChoice::Auto, &ToolChoice::Auto, &ToolChoice::None]
    );
    assert!(requests.iter().all(|request| request.tools.len() == 1));
    Ok(())
}

#[derive(State, Clone, Default)]
struct Job {
    #[state(append)]
    done: Vec<String>,
}

#[tokio::test]
async fn teams_run_after_those_they_follow_even_past_an_unwanted_one() -> Result {
    let team = || {
        AnyNode::<Job>::from_fn("", |job, (), ctx| async move {
            Ok(Job::update().done([format!("{}{}", ctx.node(), job.done.len())]))
        })
    };
    let supervisor = Supervisor::new()
        .team("a", team(), &["skipped"], |_| true)
        .team("skipped", team(), &["y", "z"], |_| false);
    let graph: Graph<Job> = supervisor
        .team("y", team(), &[], |_| true)
        .team("z", team(), &[], |_| true)
        .build("teams")?;
    assert_eq!(
        graph.run(Job::update()).await?.state().done,
        ["y0", "z0", "a2"]
    );
    let circle =
        Supervisor::new()
            .team("a", team(), &["b"], |_| true)
            .team("b", team(), &["a"], |_| true);
    assert!(
        circle
            .build("teams")
            .unwrap_err()
            .to_string()
            .contains("team `a`")
    );
    Ok(())
}
