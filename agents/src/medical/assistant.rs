//! The assistant's public face.

use std::path::PathBuf;
use std::sync::Arc;

use stepgraph::{
    Checkpointer, Error, ErrorKind, Event, Graph, MemoryCheckpointer, Outcome, Result, State,
    Store, Topic,
};

use super::graph::{self, MAX_MESSAGE};
use super::knowledge::Knowledge;
use super::safety::Check;
use super::state::Consultation;
use super::{Mention, Parts, Reply, read};
use crate::assistants::ask::{Ask, Options};
use crate::memory::Memory;
use crate::memory::Remembering;
use crate::model::{Chat, Message};
use crate::reuse::Action;

/// How to set an [`Assistant`] up. Change the fields of the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// A folder of public tables, which add to the built-in ones.
    pub data: Option<PathBuf>,
    /// A model that understands more words, writes the summaries and leads in to the answers.
    pub model: Option<Chat>,
    /// Where users' long-term memory is kept; by default, in this process only.
    pub store: Option<Store>,
    #[doc(hidden)]
    pub parts: Parts,
}

/// Gives medical information, in threads that last.
pub struct Assistant {
    graph: Graph<Consultation>,
    knowledge: Arc<Knowledge>,
}

impl Assistant {
    /// An assistant that keeps its threads in `checkpointer`. It reads the data folder, which blocks.
    pub fn new(settings: Settings, checkpointer: impl Checkpointer) -> Result<Self> {
        let Settings {
            data,
            model,
            store,
            parts,
        } = settings;
        let knowledge = std::thread::scope(|scope| {
            if data.is_some() {
                // The first count loads the tokenizer, which can happen while the tables are read.
                scope.spawn(|| Memory::new(graph::NAME).count(""));
            }
            Knowledge::load(data.as_deref())
        });
        let knowledge = Arc::new(knowledge.map_err(crate::assistants::turn::bad_data)?);
        let graph = graph::build(knowledge.clone(), model, parts)?.with_checkpointer(checkpointer);
        Ok(Self {
            graph: graph.with_store(store.unwrap_or_else(|| MemoryCheckpointer::new().store())),
            knowledge,
        })
    }

    /// Runs one turn. With a [`user`](Ask::user), it knows what they said in other threads, and those learn from it.
    pub fn ask<'a>(&'a self, thread: &'a str, message: &'a str) -> Ask<'a, Reply> {
        Ask::new(move |options| self.turn(thread, message, options))
    }

    async fn turn(
        &self,
        thread: &str,
        message: &str,
        Options { user, mut on_event }: Options<'_>,
    ) -> Result<Reply> {
        let (thread, messages) = (self.graph.thread(thread), [Message::user(message)]);
        crate::assistants::turn::checked(&messages, MAX_MESSAGE)?;
        let user = crate::assistants::turn::user(thread.status().await?.state().user(), user)?;
        let run = thread
            .start(Consultation::update().messages(messages).user(user))
            .discard_pending();
        let (mut events, mut warnings) = (
            run.stream(&[Topic::Custom]),
            self.knowledge.lists.warnings.clone(),
        );
        while let Some(event) = events.next().await {
            let event = event?;
            if let Event::Custom { name, data, .. } = &event {
                on_event(name, data);
            }
            match event {
                Event::Custom { name, data, .. } if name == "fallback" => {
                    let [stage, to, error] =
                        ["stage", "to", "error"].map(|key| data[key].as_str().unwrap_or_default());
                    warnings.push(format!("{stage} fell back to {to}: {error}"));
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
        crate::assistants::turn::within(text, MAX_MESSAGE)?;
        Ok(read::mentions(&self.knowledge, text))
    }

    /// The graph, to serve it. Its input is `messages`, and optionally `user`.
    /// A turn fails if it names another user than its thread has had.
    pub fn graph(&self) -> Graph<impl State + use<>> {
        self.graph.clone()
    }

    fn reply(&self, state: &Consultation, mut warnings: Vec<String>) -> Reply {
        warnings.extend(
            state
                .plan
                .results(&state.evidence)
                .filter_map(|(_, held)| held.found.clone().err()),
        );
        Reply {
            text: state
                .messages
                .last()
                .map(|message| message.content.clone())
                .unwrap_or_default(),
            alerts: state.alerts.clone(),
            emergency: state.is_emergency(),
            unchecked: Check::new(
                &self.knowledge,
                &state.profile,
                state.words(&self.knowledge),
            )
            .unchecked(),
            profile: state.profile.clone(),
            hypotheses: state.hypotheses.clone(),
            retrieved: state
                .plan
                .decisions()
                .iter()
                .any(|decision| decision.action == Action::Searched),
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
