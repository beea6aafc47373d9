//! The graphs whose threads `threads.jsonl` holds. `write.rs` ran them, and the tests go on with them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{
    Context, Graph, ManualClock, MemoryCheckpointer, NodeResult, Result, Route, START, Thread,
    async_trait,
};
use stepgraph_agents::agent::{Agent, Dialogue, DialogueUpdate};
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::estate::{Assistant, Settings};
use stepgraph_agents::memory::Memory;
use stepgraph_agents::middleware::{
    Budget, Files, Remember, RetryTools, ReuseTool, SearchTools, SelectTools, Steering, Summarize,
    Todos, ToolLimit,
};
use stepgraph_agents::model::{
    Chat, Message, Part, Prices, Reasoning, Request, Role, Scripted, ToolCall,
};
use stepgraph_agents::reuse::{Match, Reuse, Rules, Source};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput, handoff, sub_agent};

/// 2026-09-01, which is when every thread was written.
const NOW: Duration = Duration::from_secs(1_788_220_800);

/// The database, and a list of all that has been done outside it.
#[derive(Clone, Default)]
pub(crate) struct Program {
    pub database: MemoryCheckpointer,
    effects: Arc<Mutex<Vec<String>>>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Pay {
    cents: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Rating {
    pub stars: u8,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Parcel {
    kilos: f64,
}

#[derive(Route, Debug, PartialEq)]
pub(crate) enum Desk {
    Triage,
    Billing,
}

/// A message whose text tells the model which calls to make.
pub(crate) fn asking(calls: &[(&str, Json)]) -> Message {
    Message::user(json!(calls).to_string())
}

pub(crate) fn input(message: Message) -> DialogueUpdate {
    Dialogue::update().messages([message])
}

/// Thinks, and makes the calls that the last message lists. To any other message it says "Done."
fn obey(request: &Request) -> Message {
    let last = request
        .messages
        .last()
        .filter(|last| last.role == Role::User);
    let listed = last.and_then(|last| serde_json::from_str(&last.content).ok());
    let Some::<Vec<(String, Json)>>(calls) = listed else {
        return Message::assistant("Done.");
    };
    let mut thought = Reasoning::new("This takes tools.");
    thought.signature = Some("signed".into());
    let mut reply = Message::assistant("").with_part(Part::Reasoning(thought));
    for (name, arguments) in calls {
        reply = reply.calling(ToolCall::new(name, arguments));
    }
    reply
}

impl Program {
    /// What has been done since this was last asked.
    pub(crate) fn take_effects(&self) -> Vec<String> {
        std::mem::take(&mut self.effects.lock().unwrap())
    }

    fn note(&self, effect: impl Into<String>) {
        self.effects.lock().unwrap().push(effect.into());
    }

    fn chat(&self) -> Chat {
        let program = self.clone();
        let model = Scripted::from_fn(move |request| {
            program.note("model");
            Ok(obey(request))
        });
        Chat::new(model).prices(Prices::per_million(1.0, 2.0))
    }

    /// A model that always gives `reply`, which is noted as `effect`.
    fn parrot(&self, effect: &'static str, reply: Message) -> Chat {
        let program = self.clone();
        Chat::new(Scripted::from_fn(move |_| {
            program.note(effect);
            Ok(reply.clone())
        }))
    }

    /// A payment of nothing fails. Any other gives a receipt.
    fn pay(&self, name: &str) -> Tool {
        let program = self.clone();
        let pay = |Pay { cents }, _: ToolContext| async move {
            program.note(format!("pay {cents}"));
            if cents == 0 {
                return Err("there is nothing to pay".into());
            }
            let receipt = Part::image("image/png", b"receipt".to_vec());
            Ok(ToolOutput::new(format!("paid {cents}")).with_part(receipt))
        };
        Tool::from_fn(name, "Pays money", pay)
    }

    fn thread(&self, id: &str, graph: Graph<Dialogue>) -> Thread<Dialogue> {
        graph
            .with_checkpointer(self.database.clone())
            .with_store(self.database.store())
            .with_clock(ManualClock::new(UNIX_EPOCH + NOW))
            .thread(id)
    }

    /// Its turns end with a [`Rating`].
    pub(crate) fn typed(&self) -> Result<Thread<Dialogue>> {
        let agent = Agent::new(self.chat())
            .tool(self.pay("pay"))
            .output::<Rating>();
        Ok(self.thread("typed", agent.build("typed")?))
    }

    /// Has the middleware that keeps state or records steps. Its tool `wire` needs approval.
    pub(crate) fn deep(&self, id: &str) -> Result<Thread<Dialogue>> {
        let summary = self.parrot("summary", Message::assistant("They made a plan."));
        let choice = self.parrot("choice", Message::assistant(r#"{"tools": ["pay"]}"#));
        let files = Files::in_state().mount("/shared", Files::in_store(&["files"]))?;
        let agent = Agent::new(self.chat())
            .tool(self.pay("pay"))
            .tool(self.pay("wire").needs_approval())
            .with(Budget::tokens(1_000_000))
            .with(ToolLimit::total(100).per_turn().ends_turn())
            .with(Steering)
            .with(Summarize::over_messages(8).model(summary))
            .with(Todos)
            .with(files)
            .with(SearchTools::among([self.pay("refund")]))
            .with(SelectTools::at_most(1).model(choice))
            .with(RetryTools::attempts(2).backoff(Duration::ZERO, 1.0));
        Ok(self.thread(id, agent.build("deep")?))
    }

    /// Asks before its second model call.
    pub(crate) fn budgeted(&self) -> Result<Thread<Dialogue>> {
        let agent = Agent::new(self.chat())
            .tool(self.pay("pay"))
            .with(Budget::calls(1).asks());
        Ok(self.thread("budgeted", agent.build("budgeted")?))
    }

    pub(crate) fn remembering(&self, id: &str, model: Chat) -> Result<Thread<Dialogue>> {
        let remember = Remember::new(Memory::new("helper")).user(|_, _| Some("ada".into()));
        Ok(self.thread(id, Agent::new(model).with(remember).build("remembering")?))
    }

    /// Its tool `quote` offers the results for a similar weight.
    pub(crate) fn reusing(&self) -> Result<Thread<Dialogue>> {
        let quote = ReuseTool::new("quote", "Quotes freight", Reuse::new(self.clone()));
        Ok(self.thread(
            "reusing",
            Agent::new(self.chat()).with(quote).build("reusing")?,
        ))
    }

    /// An agent with no tools.
    pub(crate) fn plain(&self, id: &str, model: Chat) -> Result<Thread<Dialogue>> {
        Ok(self.thread(id, Agent::new(model).build("plain")?))
    }

    /// Triage hands over to billing, whose sub-agent makes a payment that needs approval.
    pub(crate) fn desks(&self) -> Result<Thread<Dialogue>> {
        let transfer = ToolCall::new("transfer_to_billing", json!({}));
        let triage = self.parrot("triage", Message::assistant("").calling(transfer));
        let triage = Agent::new(triage)
            .tool(handoff(Desk::Billing))
            .build("triage")?;
        let clerk = Agent::new(self.chat()).tool(self.pay("pay").needs_approval());
        let clerk = sub_agent("clerk", "Makes payments", clerk.build("clerk")?);
        let delegating = Scripted::from_fn(|request| {
            let last = &request.messages[request.messages.len() - 1];
            if last.name.as_deref() != Some("transfer_to_billing") {
                return Ok(Message::assistant("Billing is done."));
            }
            let task = asking(&[("pay", json!({ "cents": 12 }))]).content;
            Ok(Message::assistant("").calling(ToolCall::new("clerk", json!({ "task": task }))))
        });
        let billing = Agent::new(Chat::new(delegating))
            .tool(clerk)
            .tool(handoff(Desk::Triage));

        let mut graph = Graph::builder("desks");
        let triage = graph.node(triage);
        let billing = graph.node(billing.build("billing")?);
        let agent_of = |desk| match desk {
            Desk::Triage => triage.into(),
            Desk::Billing => billing.into(),
        };
        let desk = |state: &Dialogue| state.last_handoff().unwrap_or(Desk::Triage);
        graph.conditional(START, desk, agent_of);
        graph.exits(triage, agent_of).exits(billing, agent_of);
        Ok(self.thread("desks", graph.build()?))
    }

    /// The real-estate assistant on its sample, which shares evidence and fetches ahead.
    pub(crate) fn estate(&self) -> Result<Assistant> {
        let mut settings = Settings::default();
        settings.store = Some(self.database.store());
        settings.clock = Some(Arc::new(ManualClock::new(UNIX_EPOCH + NOW)));
        settings.fetch_ahead = true;
        Assistant::new(settings, self.database.clone())
    }
}

#[async_trait]
impl Source for Program {
    type Need = Parcel;
    type Found = f64;

    fn rules(&self, _: &Parcel) -> Rules {
        Rules::lasting(Duration::from_secs(3600))
    }

    fn describe(&self, parcel: &Parcel) -> String {
        format!("{} kg", parcel.kilos)
    }

    fn compare(&self, need: &Parcel, earlier: &Parcel, _: &f64) -> Option<Match> {
        Match::new(3).amount(1.0, need.kilos, earlier.kilos, 0.2)
    }

    async fn search(&self, parcel: &Parcel, _: &Context) -> NodeResult<f64> {
        self.note(format!("quote {}", parcel.kilos));
        Ok(4.0 * parcel.kilos)
    }
}
