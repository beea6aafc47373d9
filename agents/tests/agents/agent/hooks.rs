//! The chain of middleware, typed output and steering.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, ErrorKind, NodeResult, State, async_trait};
use stepgraph_agents::agent::{Agent, Approval, ApproveCall, Dialogue};
use stepgraph_agents::conversation::{AgentState, Slot};
use stepgraph_agents::middleware::{
    Middleware, ModelCall, ModelOutput, NextTool, Output, Steer, Steering, ToolRequest,
};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, Part, Reply, Request, Scripted, Tokens, ToolChoice,
};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput};

use super::rig::{Bank, paying, replying};
use super::{calling, results, said};
use crate::support::*;

type Log = Arc<Mutex<Vec<String>>>;

/// Notes each of its hooks in a step, and counts the replies in a slot.
struct Noting(&'static str, Log);

impl Noting {
    async fn note(&self, hook: &str, ctx: &Context) -> NodeResult<()> {
        let note = |_| async {
            self.1.lock().push(format!("{} {hook}", self.0));
            Ok(())
        };
        Ok(ctx.step(hook, note).await?)
    }
}

#[async_trait]
impl Middleware<Dialogue> for Noting {
    async fn before_model(
        &self,
        call: &mut ModelCall<Dialogue>,
        _: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        self.note(if call.is_first { "first" } else { "model" }, ctx)
            .await
    }

    async fn after_model(
        &self,
        output: &mut ModelOutput<Dialogue>,
        state: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        let replies = Slot::<u32>::new(self.0);
        replies.set(&mut output.update, &(replies.get(state)?.unwrap_or(0) + 1))?;
        self.note("reply", ctx).await
    }

    async fn before_tool(
        &self,
        _: &mut ToolRequest,
        _: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        self.note("tool", ctx).await
    }

    async fn after_tool(
        &self,
        _: &ToolRequest,
        _: &mut ToolOutput<Dialogue>,
        _: &Dialogue,
        ctx: &Context,
    ) -> NodeResult<()> {
        self.note("result", ctx).await
    }
}

#[tokio::test]
async fn hooks_nest_in_order_and_their_steps_are_not_repeated_after_a_pause() -> Result {
    let (bank, log) = (Bank::default(), Log::default());
    let agent = paying(&[5]).tool(bank.pay().needs_approval());
    let thread = bank.deploy(
        agent
            .with(Noting("a", log.clone()))
            .with(Noting("b", log.clone())),
    )?;
    let asked = thread
        .start(said("Pay"))
        .await?
        .status()
        .question::<ApproveCall>()?;
    let done = thread.resume(asked.answer(Approval::Approve)).await?;
    assert_eq!(
        log.lock().join(", "),
        "a first, b first, b reply, a reply, a tool, b tool, b result, a result, \
         a model, b model, b reply, a reply"
    );
    assert_eq!(json!(done.state().slots), json!({ "a": 2, "b": 2 }));
    Ok(())
}

/// Tries a tool twice, and pauses before it passes the result on.
struct Twice;

#[async_trait]
impl Middleware<Dialogue> for Twice {
    async fn around_tool(
        &self,
        request: ToolRequest,
        _: &Dialogue,
        ctx: &Context,
        next: &NextTool<'_, Dialogue>,
    ) -> NodeResult<ToolOutput<Dialogue>> {
        assert!(next.run(request.clone()).await?.is_error);
        let output = next.run(request).await?;
        ctx.signal::<Steer>("pause").await?;
        Ok(output)
    }
}

#[tokio::test]
async fn tries_of_one_call_share_an_approval_and_a_key_and_are_replayed_whole() -> Result {
    let keys = Log::default();
    let seen = keys.clone();
    let flaky = Tool::from_fn(
        "flaky",
        "Fails once",
        |(), call: ToolContext<Dialogue>| async move {
            seen.lock().push(call.idempotency_key());
            if seen.lock().len() == 1 {
                return Err("busy".into());
            }
            let mut output = ToolOutput::new("ok").with_part(Part::image("image/png", vec![7]));
            Slot::new("tried").set(&mut output.update, &true)?;
            Ok(output)
        },
    );
    let model = Chat::new(replying(calling([("flaky", json!({}))])));
    let thread =
        Bank::default().deploy(Agent::new(model).tool(flaky.needs_approval()).with(Twice))?;
    let asked = thread
        .start(said("Go"))
        .await?
        .status()
        .question::<ApproveCall>()?;
    thread.resume(asked.answer(Approval::Approve)).await?;
    thread.signal(Steer::new("go on")).await?;

    let done = thread.wake().await?;
    assert_eq!(
        done.state().messages[2].parts,
        [Part::image("image/png", vec![7])]
    );
    assert_eq!(json!(done.state().slots), json!({ "tried": true }));
    let keys = keys.lock();
    assert!(keys.len() == 2 && keys[0] == keys[1], "{keys:?}");
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Resolution {
    cents: u64,
}

#[derive(State, AgentState, Clone, Default)]
struct Case {
    #[state(upsert)]
    messages: Vec<Message>,
    resolution: Option<Resolution>,
}

fn final_result(args: serde_json::Value) -> Message {
    calling([("final_result", args)])
}

#[tokio::test]
async fn a_result_that_does_not_fit_is_asked_for_again_with_the_reason() -> Result {
    let model = Scripted::new([
        Message::assistant("About five."),
        final_result(json!({ "cents": "five" })),
        final_result(json!({ "cents": 500 })),
        final_result(json!({ "cents": 5 })),
    ]);
    let output = Output::<Case, Resolution>::new()
        .check(|result, _| {
            if result.cents < 100 {
                Ok(())
            } else {
                Err("at most 99".into())
            }
        })
        .store(|update, result| update.resolution(Some(result)))
        .attempts(4);
    let graph = Agent::over::<Case>(Chat::new(model.clone()))
        .with(output)
        .build("case")?;
    let done = graph
        .run(Case::update().messages([Message::user("How much?")]))
        .await?;

    assert_eq!(
        done.state().output::<Resolution>()?,
        Resolution { cents: 5 }
    );
    assert_eq!(done.state().resolution, Some(Resolution { cents: 5 }));
    let reasons = ["by calling `final_result`", "invalid type", "at most 99"];
    for (request, reason) in model.requests()[1..].iter().zip(reasons) {
        assert!(
            request.messages.last().unwrap().content.contains(reason),
            "{request:?}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_model_that_never_fits_fails_the_run_and_the_last_round_asks_for_the_result() -> Result {
    let model = Scripted::from_fn(|_| Ok(final_result(json!({ "result": "many" }))));
    let agent = Agent::new(Chat::new(model.clone()))
        .output::<Vec<u32>>()
        .max_rounds(3);
    let error = agent.build("agent")?.run(said("Count")).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidValue && error.to_string().contains("3 attempts"),
        "{error}"
    );
    assert_eq!(
        model.requests()[2].tool_choice,
        ToolChoice::Tool("final_result".into())
    );

    let model = Scripted::new([final_result(json!({ "result": [1, 2] }))]);
    let graph = Agent::new(Chat::new(model))
        .output::<Vec<u32>>()
        .build("agent")?;
    assert_eq!(
        graph
            .run(said("Count"))
            .await?
            .state()
            .output::<Vec<u32>>()?,
        [1, 2]
    );
    Ok(())
}

/// A model during whose first two replies the person sends a message.
struct Interrupted(Scripted, stepgraph::Thread<Dialogue>);

#[async_trait]
impl Model for Interrupted {
    async fn reply(
        &self,
        request: &Request,
        tokens: Tokens<'_>,
    ) -> std::result::Result<Reply, ModelError> {
        if let Some(text) = ["Use euros.", "And thanks."].get(self.0.requests().len()) {
            self.1
                .signal_json("Steer", json!({ "role": "user", "content": text }))
                .await
                .unwrap();
        }
        self.0.reply(request, tokens).await
    }
}

#[tokio::test]
async fn a_message_to_a_working_agent_reaches_its_next_model_call() -> Result {
    let bank = Bank::default();
    let pay = calling([("pay", json!({ "cents": 5 }))]);
    let model = Scripted::new([
        pay,
        Message::assistant("Paid."),
        Message::assistant("Welcome."),
    ]);
    let sender = bank.deploy(paying(&[]).with(Steering))?;
    let chat = Chat::new(Interrupted(model.clone(), sender));
    let done = bank
        .deploy(Agent::new(chat).tool(bank.pay()).with(Steering))?
        .start(said("Pay"))
        .await?;

    let texts: Vec<_> = done
        .state()
        .messages
        .iter()
        .map(|message| &*message.content)
        .collect();
    assert_eq!(
        texts,
        [
            "Pay",
            "",
            "paid 5",
            "Use euros.",
            "Paid.",
            "And thanks.",
            "Welcome."
        ]
    );
    assert_eq!(
        model.requests()[1].messages.last().unwrap().content,
        "Use euros."
    );
    assert_eq!(results(&model.requests()[2].messages), ["paid 5"]);
    Ok(())
}
