//! A run as plain data, and how that data is put on a typed [`Run`].

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::event::AnyEvent;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::CheckpointId;
use crate::node::{Answer, Extensions, Topic};
use crate::record::Durability;
use crate::runtime::Run;
use crate::state::State;
use crate::store::Store;

/// All that an [`AnyRun`](super::AnyRun) has been told.
pub(crate) struct Request {
    /// `None` for a run without a thread.
    pub thread: Option<Arc<str>>,
    pub action: Action,
    pub options: Options,
    pub local: LocalOptions,
    /// Why a typed run could not be turned into this one. It is reported when the run is used.
    pub invalid: Option<Error>,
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
    pub park_after: Option<Duration>,
}

/// The options that hold only here and now.
#[derive(Default)]
pub(crate) struct LocalOptions {
    pub context: Vec<InsertContext>,
    pub store: Option<Store>,
    pub control: Option<Control>,
    pub if_unchanged: Option<Option<Tip>>,
    pub take_over: bool,
    pub once: Option<(String, u64)>,
    pub observer: Option<Observer>,
    pub span: Option<tracing::Span>,
}

/// Adds one value to a run's context. Only the closure knows the value's type.
pub(crate) type InsertContext = Box<dyn FnOnce(&mut Extensions) + Send>;

pub(crate) struct Observer {
    pub topics: Vec<Topic>,
    pub on_event: Box<dyn FnMut(Result<AnyEvent>) + Send>,
}

impl Options {
    /// Applies all but the edit, which has to be checked and decoded.
    pub(super) fn apply<S: State>(self, mut run: Run<S>) -> Run<S> {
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
        if let Some(longest) = self.park_after {
            run = run.park_after(longest);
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
        run
    }
}

impl LocalOptions {
    /// The name of the method that has set one of them, if any has.
    pub(crate) fn first_in_use(&self) -> Option<&'static str> {
        let options = [
            ("context", !self.context.is_empty()),
            ("store", self.store.is_some()),
            ("control", self.control.is_some()),
            ("if_unchanged", self.if_unchanged.is_some()),
            ("take_over", self.take_over),
            ("once", self.once.is_some()),
            ("on_event", self.observer.is_some()),
            ("in_span", self.span.is_some()),
        ];
        let in_use = options.into_iter().find(|(_, is_in_use)| *is_in_use);
        in_use.map(|(name, _)| name)
    }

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
        if let Some((source, number)) = self.once {
            run = run.once(source, number);
        }
        if self.take_over {
            run = run.take_over();
        }
        run
    }
}
