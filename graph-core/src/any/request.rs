//! A run as plain data, and how that data is put on a typed [`Run`].

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::event::AnyEvent;
use super::schemas::Schemas;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::{Answer, Extensions, Topic};
use crate::record::Durability;
use crate::runtime::Run;
use crate::state::{State, Update};
use crate::store::Store;

/// All that an [`AnyRun`](super::AnyRun) has been told.
pub(crate) struct Request {
    /// `None` for a run without a thread.
    pub thread: Option<Arc<str>>,
    pub action: Action,
    pub options: Options,
    pub local: LocalOptions,
}

/// Each is made by the method of [`AnyThread`](super::AnyThread) that has the same name.
pub(crate) enum Action {
    Start(Json),
    Resume(Vec<Answer>),
    Answer(Json),
    Proceed,
    Recover,
    Wake,
}

/// The options that mean the same in any process and at any later time.
///
/// The engine stores them by name with the runs that it accepts. Fields may be added, with defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    pub step_limit: Option<u64>,
    pub subgraph_step_limit: Option<u64>,
    pub concurrency: Option<usize>,
    pub durability: Option<Durability>,
    pub edit: Option<Json>,
    pub go_to: Vec<String>,
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    pub metadata: BTreeMap<String, Json>,
    pub thread_metadata: BTreeMap<String, Json>,
    pub at: Option<CheckpointId>,
    pub discard_pending: bool,
    pub pass_breakpoints: bool,
}

/// The options that hold only here and now.
#[derive(Default)]
pub(crate) struct LocalOptions {
    pub context: Vec<InsertContext>,
    pub store: Option<Store>,
    pub control: Option<Control>,
    pub if_unchanged: Option<Option<Tip>>,
    pub take_over: bool,
    pub observer: Option<Observer>,
}

/// Adds one value to a run's context. Only the closure knows the value's type.
pub(crate) type InsertContext = Box<dyn FnOnce(&mut Extensions) + Send>;

pub(crate) struct Observer {
    pub topics: Vec<Topic>,
    pub on_event: Box<dyn FnMut(Result<AnyEvent>) + Send>,
}

impl Options {
    pub(super) fn apply<S: State>(self, mut run: Run<S>, schemas: &Schemas) -> Result<Run<S>> {
        if let Some(supersteps) = self.step_limit {
            run = run.step_limit(supersteps);
        }
        if let Some(supersteps) = self.subgraph_step_limit {
            run = run.subgraph_step_limit(supersteps);
        }
        if let Some(nodes) = self.concurrency {
            run = run.concurrency(nodes);
        }
        if let Some(durability) = self.durability {
            run = run.durability(durability);
        }
        if let Some(update) = self.edit {
            schemas.check_update(&update)?;
            run = run.edit(S::Update::from_json(update)?);
        }
        for node in self.go_to {
            run = run.go_to(node);
        }
        for node in self.pause_before {
            run = run.pause_before(node);
        }
        for node in self.pause_after {
            run = run.pause_after(node);
        }
        for (key, value) in &self.metadata {
            run = run.metadata(key, value);
        }
        for (key, value) in &self.thread_metadata {
            run = run.thread_metadata(key, value);
        }
        if let Some(checkpoint) = self.at {
            run = run.at(checkpoint);
        }
        if self.discard_pending {
            run = run.discard_pending();
        }
        if self.pass_breakpoints {
            run = run.pass_breakpoints();
        }
        Ok(run)
    }
}

impl LocalOptions {
    /// Applies all but the observer, which needs someone to feed it while the run goes on.
    pub(super) fn apply<S: State>(self, mut run: Run<S>) -> Run<S> {
        for insert in self.context {
            insert(run.extensions_mut());
        }
        if let Some(store) = self.store {
            run = run.store(store);
        }
        if let Some(control) = &self.control {
            run = run.control(control);
        }
        if let Some(tip) = self.if_unchanged {
            run = run.if_unchanged(tip);
        }
        if self.take_over {
            run = run.take_over();
        }
        run
    }
}
