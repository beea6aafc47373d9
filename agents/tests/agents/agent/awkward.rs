//! Panics, cancels and deploys at awkward moments.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use stepgraph::{Context, ErrorKind, NodeResult, Question, async_trait};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::middleware::{Middleware, ModelOutput, Output, Steer, Steering, ToolRequest};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, Reply, Request, Scripted, Tokens, ToolCall,
};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput};
use tokio::sync::Notify;

use super::rig::{Bank, paying, replying};
use super::{calling, results, said};
use crate::support::*;

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct MayShow;

/// Asks whether the model may see a tool's result.
struct Censor;

#[async_trait]
impl Middleware<Dialogue> for Censor {
    async fn after_tool(
        &self,
        _: &ToolRequest,
        output: &mut ToolOutput<Dialogue>,
        _: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        if !ctx.interrupt("show", MayShow).await? {
            output.content = "withheld".into();
        }
        Ok(())
    }
}

fn agent_with(tool: Tool) -> Agent {
    let reply = Message::assistant("").calling(ToolCall::new(&tool.spec().name, json!({})));
    Agent::new(Chat::new(replying(reply))).tool(tool)
}

fn crash() -> NodeResult<String> {
    panic!("on purpose")
}

#[tokio::test]
async fn a_panic_of_a_tool_stands_across_a_pause() -> Result {
    let runs = Arc::new(AtomicU32::new(0));
    let counter = runs.clone();
    let tool = Tool::from_fn("pay", "Pays", |(), _: ToolContext| async move {
        counter.fetch_add(1, Ordering::Relaxed);
        crash()
    });
    let thread = Bank::default().deploy(agent_with(tool).with(Censor))?;
    let paused = thread.start(said("Pay")).await?;
    let asked = paused.status().question::<MayShow>()?;

    let done = thread.resume(asked.answer(true)).await?;
    assert!(results(&done.state().messages)[0].ends_with("the tool crashed"));
    assert_eq!(runs.load(Ordering::Relaxed), 1);
    Ok(())
}

#[tokio::test]
async fn a_tool_that_panics_is_undone() -> Result {
    let undos = Arc::new(AtomicU32::new(0));
    let counter = undos.clone();
    let tool = Tool::from_fn("book", "Books", |(), call: ToolContext| async move {
        let hold = call.context().step("hold", |_| async { Ok(()) });
        let release = move |(), _| {
            counter.fetch_add(1, Ordering::Relaxed);
            async { Ok(()) }
        };
        hold.undo(release).await?;
        crash()
    });
    let thread = Bank::default().deploy(agent_with(tool))?;
    let outcome = thread.start(said("Book")).await;
    assert_eq!(undos.load(Ordering::Relaxed), 1);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Node);
    Ok(())
}

#[tokio::test]
async fn a_result_is_not_stored_past_the_question_of_middleware_that_was_removed() -> Result {
    let bank = Bank::default();
    let censored = bank.deploy(paying(&[5]).tool(bank.pay()).with(Censor))?;
    let paused = censored.start(said("Pay")).await?;
    let asked = paused.status().question::<MayShow>()?;

    let uncensored = bank.deploy(paying(&[]).tool(bank.pay()))?;
    let error = uncensored.resume(asked.answer(false)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Diverged, "{error}");

    let done = censored.proceed().await?;
    assert_eq!(results(&done.state().messages), ["withheld"]);
    assert_eq!(bank.payments(), [5]);
    Ok(())
}

/// Answers a reply's first call itself.
struct Objection;

#[async_trait]
impl Middleware<Dialogue> for Objection {
    async fn after_model(
        &self,
        output: &mut ModelOutput<Dialogue>,
        _: &Dialogue,
        _: &Context,
    ) -> NodeResult<()> {
        if let Some(call) = output.reply.message.tool_calls.first() {
            output.ask_again(Message::tool_error(call, "Too much."));
        }
        Ok(())
    }
}

#[tokio::test]
async fn no_call_is_made_of_a_reply_that_is_asked_for_again() -> Result {
    let bank = Bank::default();
    let thread = bank.deploy(paying(&[900, 800]).tool(bank.pay()).with(Objection))?;
    let done = thread.start(said("Pay")).await?;
    assert_eq!(bank.payments(), [0; 0]);
    assert_eq!(
        results(&done.state().messages),
        ["This call was not made.", "Too much."]
    );
    Ok(())
}

#[tokio::test]
async fn an_accepted_result_is_not_a_failed_attempt() -> Result {
    let reply = || calling([("final_result", json!({ "result": 7 }))]);
    let agent = Agent::new(Chat::new(Scripted::new([reply(), reply()])));
    let thread = Bank::default().deploy(agent.with(Output::<_, u32>::new().attempts(1)))?;
    thread.start(said("Count")).await?;
    // As when a graph comes back to the agent, no person has spoken in between.
    let done = thread.start(Dialogue::update()).await?;
    assert_eq!(results(&done.state().messages), ["7", "7"]);
    Ok(())
}

/// Says that it has been called, and never replies.
struct Silent(Arc<Notify>);

#[async_trait]
impl Model for Silent {
    async fn reply(&self, _: &Request, _: Tokens<'_>) -> std::result::Result<Reply, ModelError> {
        self.0.notify_one();
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_steering_message_outlasts_a_cancel_and_is_sent_once() -> Result {
    for has_new_input in [true, false] {
        let bank = Bank::default();
        let called = Arc::new(Notify::new());
        let silent = bank.deploy(Agent::new(Chat::new(Silent(called.clone()))).with(Steering))?;
        silent.signal(Steer::new("Use euros.")).await?;
        let running = tokio::spawn(silent.start(said("Pay")).into_future());
        called.notified().await;
        silent.cancel().await?;
        running.await??;

        let model = Scripted::new([Message::assistant("Done.")]);
        let thread = bank.deploy(Agent::new(Chat::new(model.clone())).with(Steering))?;
        if has_new_input {
            thread.start(said("Go on")).await?;
        } else {
            thread.proceed().await?;
        }
        let sent = model.requests().remove(0).messages;
        let steers = sent.iter().filter(|sent| sent.content == "Use euros.");
        assert_eq!(steers.count(), 1, "{sent:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_steering_message_outlasts_a_failure_of_the_model_and_new_input() -> Result {
    let bank = Bank::default();
    let failing = bank.deploy(Agent::new(Chat::new(Scripted::new([]))).with(Steering))?;
    failing.signal(Steer::new("Use euros.")).await?;
    failing.start(said("Pay")).await.unwrap_err();

    let model = Scripted::new([Message::assistant("Done.")]);
    let thread = bank.deploy(Agent::new(Chat::new(model)).with(Steering))?;
    let done = thread.start(said("Go on")).await?;
    let messages = done.state().messages.iter();
    let texts: Vec<_> = messages.map(|message| &*message.content).collect();
    assert_eq!(texts, ["Pay", "Use euros.", "Go on", "Done."]);
    Ok(())
}

#[tokio::test]
async fn a_steering_message_that_comes_with_a_typed_result_gets_another() -> Result {
    let result = |number| calling([("final_result", json!({ "result": number }))]);
    let agent = Agent::new(Chat::new(Scripted::new([result(1), result(2)])));
    let thread = Bank::default().deploy(agent.with(Steering).output::<u32>())?;
    thread.start(said("Count")).pause_before("tool").await?;
    thread.signal(Steer::new("Count again.")).await?;
    assert_eq!(thread.proceed().await?.state().output::<u32>()?, 2);
    Ok(())
}
