//! The assistant's public face.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use stepgraph::{
    AnyGraph, Checkpointer, Error, ErrorKind, Event, Graph, MemoryCheckpointer, Outcome, Result,
    State, Store, Topic,
};

use super::knowledge::Knowledge;
use super::nodes::{MAX_MESSAGE, Shared};
use super::safety::Check;
use super::state::{Consultation, GROWING_FIELDS};
use super::{Mention, Parts, Region, Reply, graph, read};
use crate::assistants::ask::{Ask, Options};
use crate::assistants::turn;
use crate::memory::{Budget, Memory, Remembering};
use crate::model::{Chat, Message};
use crate::reuse::Action;

/// How to set an [`Assistant`] up. Change the fields of the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// A folder of public tables and drug labels, which add to the built-in tables.
    pub data: Option<PathBuf>,
    /// A model that understands more words, may raise an alarm, writes the summaries and leads in to the answers.
    pub model: Option<Chat>,
    /// Where users' long-term memory is kept; by default, in this process only.
    pub store: Option<Store>,
    /// Whose emergency numbers to give. By default, a Korean reply gives Korea's and an English one both countries'.
    pub region: Option<Region>,
    #[doc(hidden)]
    pub parts: Parts,
}

/// Gives medical information, in threads that last.
pub struct Assistant {
    graph: Graph<Consultation>,
    shared: Shared,
}

impl Assistant {
    /// An assistant that keeps its threads in `checkpointer`. It reads the data folder, which blocks.
    pub fn new(settings: Settings, checkpointer: impl Checkpointer) -> Result<Self> {
        let mut memory = Memory::new(graph::NAME);
        if let Some(model) = &settings.model {
            memory = memory.summarizer(model.clone());
        }
        if !settings.parts.summaries {
            memory = memory.budget(Budget::new(150, 350, 0));
        }
        let knowledge = std::thread::scope(|scope| {
            if settings.data.is_some() {
                // The first count loads the tokenizer, which can happen while the tables are read.
                scope.spawn(|| memory.count(""));
            }
            Knowledge::load(settings.data.as_deref())
        });
        let shared = Shared {
            knowledge: Arc::new(knowledge.map_err(turn::bad_data)?),
            memory,
            model: settings.model,
            region: settings.region,
            parts: settings.parts,
        };
        let store = settings
            .store
            .unwrap_or_else(|| MemoryCheckpointer::new().store());
        let graph = graph::build(shared.clone())?
            .with_checkpointer(checkpointer)
            .with_store(store);
        Ok(Self { graph, shared })
    }

    /// Runs one turn. With a [`user`](Ask::user), it knows what they said in other threads, and those learn from it.
    pub fn ask<'a>(&'a self, thread: &'a str, message: &'a str) -> Ask<'a, Reply> {
        Ask::new(move |options| self.turn(thread, message, options))
    }

    async fn turn(&self, thread: &str, message: &str, mut options: Options<'_>) -> Result<Reply> {
        let thread = self.graph.thread(thread);
        let messages = [Message::user(message)];
        turn::checked(&messages, MAX_MESSAGE)?;
        let user = turn::user(thread.status().await?.state().user(), options.user)?;
        let input = Consultation::update().messages(messages).user(user);
        let mut events = thread
            .start(input)
            .discard_pending()
            .stream(&[Topic::Custom]);
        let mut warnings = self.shared.knowledge.lists.warnings.clone();
        while let Some(event) = events.next().await {
            match event? {
                Event::Custom { name, data, .. } => {
                    (options.on_event)(&name, &data);
                    if name == "fallback" {
                        let [stage, to, error] = ["stage", "to", "error"]
                            .map(|key| data[key].as_str().unwrap_or_default());
                        warnings.push(format!("{stage} fell back to {to}: {error}"));
                    }
                }
                Event::End(Outcome::Done(status)) => {
                    return Ok(self.reply(status.state(), warnings));
                }
                _ => {}
            }
        }
        Err(Error::new(ErrorKind::Busy, "the turn was stopped"))
    }

    /// What a text names, in its order. Nothing is stored, and no model is used.
    pub fn extract(&self, text: &str) -> Result<Vec<Mention>> {
        turn::within(text, MAX_MESSAGE)?;
        Ok(read::mentions(&self.shared.knowledge, text))
    }

    /// The graph, with its whole state. Its input is `messages`, and optionally `user`.
    /// A turn fails if it names another user than its thread has had.
    ///
    /// To serve it, use [`served_graph`](Self::served_graph).
    pub fn graph(&self) -> Graph<impl State + use<>> {
        self.graph.clone()
    }

    /// The graph for a server or an engine. It hides the fields that grow with a thread, so that a
    /// turn streams as many bytes after a year as after a day. `messages` has the latest 100.
    pub fn served_graph(&self) -> Result<AnyGraph> {
        let graph = AnyGraph::from(self.graph.clone());
        let defaults = graph.defaults()?;
        let shown = graph
            .diagram()
            .fields()
            .filter(|name| !GROWING_FIELDS.contains(name));
        let properties: Value = shown
            .map(|name| (name, json!({ "title": name, "default": defaults[name] })))
            .collect();
        graph.with_output_schema(
            json!({ "title": graph::NAME, "type": "object", "properties": properties }),
        )
    }

    fn reply(&self, state: &Consultation, mut warnings: Vec<String>) -> Reply {
        let searches = state.plan.results(&state.evidence);
        warnings.extend(searches.filter_map(|(_, held)| held.found.clone().err()));
        let patient = state.patient();
        let check = Check::new(
            &self.shared.knowledge,
            patient.profile,
            self.shared.words(state),
        );
        let mut decisions = state.plan.decisions().iter();
        Reply {
            text: state
                .messages
                .last()
                .map(|message| message.content.clone())
                .unwrap_or_default(),
            alerts: state.alerts.clone(),
            emergency: state.is_emergency(),
            urgency: state.urgency,
            not_understood: state
                .reading
                .unread
                .iter()
                .map(|part| part.text.clone())
                .collect(),
            unchecked: check.unchecked(),
            profile: state.profile.clone(),
            people: state.people.clone(),
            person: patient.person.map(String::from),
            hypotheses: state.hypotheses.clone(),
            retrieved: decisions.any(|decision| decision.action == Action::Searched),
            citations: state.citations().cloned().collect(),
            label: state.label_answer.clone().and_then(|answer| answer.label),
            context: state.context.text.clone(),
            context_tokens: state.context.tokens,
            warnings,
        }
    }
}

impl std::fmt::Debug for Assistant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assistant").finish_non_exhaustive()
    }
}
