//! What a node is given besides the state. Its steps, waits and calls have files of their own.

use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use super::attempt::{Attempt, GraphScope, TaskPosition};
use super::events::{RawEvent, TaskInfo, Topic};
use super::key::Key;
use super::provided::Provided;
use super::run_env::RunEnv;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::store::Store;

/// Stands between the key of a scope and the keys inside it.
const SCOPE_SEPARATOR: &str = " > ";

/// What a running node can do besides reading the state: record steps, wait, call graphs and report.
///
/// Clones belong to the same attempt, and can record nothing once it is over.
#[derive(Clone)]
pub struct Context {
    pub(crate) attempt: Arc<Attempt>,
    /// The keys of the [scopes](Self::scope) around it, joined by the separator.
    scope: Option<Arc<str>>,
    pub(crate) provided: Provided,
}

impl Context {
    /// The thread's id. It is empty in a run without a thread.
    pub fn thread(&self) -> &str {
        &self.env().thread
    }

    /// The node's name, after those of the subgraphs around it: `research/fetch`.
    pub fn node(&self) -> String {
        self.attempt.node_path()
    }

    /// The number of this superstep in the node's own graph. An input counts as one.
    pub fn superstep(&self) -> u64 {
        self.attempt.position.superstep
    }

    /// The number of this attempt, from 1. Only failures count, not pauses.
    pub fn attempt(&self) -> u32 {
        self.attempt.position.attempt
    }

    /// The time by the graph's clock. It differs when the node runs again, unless read in a step.
    pub fn now(&self) -> SystemTime {
        self.env().clock.now()
    }

    /// The graph's clock, for a timeout of your own inside a step. A wait on it is not recorded.
    pub fn clock(&self) -> &dyn Clock {
        &*self.env().clock
    }

    /// The value of this type that was given to [`with_value`](Self::with_value) or else to
    /// [`Run::context`](crate::Run::context) or [`Graph::with_context`](crate::Graph::with_context).
    /// Such values are never stored.
    pub fn get<T: 'static>(&self) -> Result<&T> {
        self.find().ok_or_else(|| {
            let name = std::any::type_name::<T>();
            Error::usage(format!("the run has no context of type `{name}`"))
        })
    }

    /// As [`get`](Self::get), for a value that may well be missing.
    pub fn find<T: 'static>(&self) -> Option<&T> {
        self.provided.get().or_else(|| self.env().extensions.get())
    }

    /// Leaves `value` for a later node of this graph, and returns the `T` that an earlier one left, or
    /// else the default. It is for buffers: the value is not stored, and goes when the graph stops.
    #[doc(hidden)]
    pub fn swap_scratch<T: Default + Send + 'static>(&self, value: T) -> T {
        let earlier = self.attempt.scope.scratch.lock().replace(Box::new(value));
        let earlier = earlier.and_then(|earlier| earlier.downcast().ok());
        earlier.map_or_else(T::default, |earlier| *earlier)
    }

    /// A context in which [`get`](Self::get) finds `value`, in place of any other of its type.
    ///
    /// Its scopes and the graphs that it [calls](Self::call) inherit the value, at any depth. A child
    /// thread does not. The value is not stored, so a node that runs again has to give it again.
    ///
    /// ```
    /// # use stepgraph::{Context, NodeResult};
    /// struct Tenant(&'static str);
    /// # async fn node(ctx: &Context) -> NodeResult<()> {
    /// let inner = ctx.with_value(Tenant("acme"));
    /// assert_eq!(inner.get::<Tenant>()?.0, "acme");
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn with_value<T: Send + Sync + 'static>(&self, value: T) -> Self {
        Self {
            provided: self.provided.with(value),
            ..self.clone()
        }
    }

    /// The graph's store.
    pub fn store(&self) -> Result<&Store> {
        let store = self.env().store.as_ref();
        store.ok_or_else(|| Error::usage("the graph has no store; see `with_store`"))
    }

    /// The total that the thread's steps have added under `name` with
    /// [`Step::add_usage`](crate::Step::add_usage), those of called graphs included. It differs when
    /// the node runs again, unless read in a step.
    pub fn usage(&self, name: &str) -> u64 {
        self.env().journal.usage(name)
    }

    /// A context with its own space of keys, for a part of the node such as one call of a tool.
    ///
    /// Code that is given it can step, wait and call without knowing which keys the rest of the node
    /// uses. The key `charge` in the scope `refund` is recorded as `refund > charge`.
    #[must_use]
    pub fn scope(&self, key: impl Into<Key>) -> Self {
        Self {
            attempt: self.attempt.clone(),
            scope: Some(self.scoped(key).0.into()),
            provided: self.provided.clone(),
        }
    }

    /// The [idempotency key](crate::Step::idempotency_key) of the step under `key`, for an effect that
    /// is tried in several steps and must happen once.
    pub fn idempotency_key(&self, key: impl Into<Key>) -> String {
        self.attempt.stable_id(Some(&self.scoped(key).0))
    }

    /// The keys, in this scope, of the questions that the task has asked before and has not come to
    /// again in this attempt, answered or not.
    ///
    /// With it, a node whose settings have changed during a pause can still heed a person's decision.
    pub fn unread_questions(&self) -> Vec<String> {
        let prefix = self.scoped("").0;
        let keys = self.attempt.unread_questions();
        let own = keys.iter().filter_map(|key| key.strip_prefix(&prefix));
        own.map(String::from).collect()
    }

    /// Sends a custom event to the run's stream. It waits if the reader is far behind.
    pub async fn emit<T: Serialize + ?Sized>(&self, name: &str, data: &T) -> Result<()> {
        let Some(events) = self.env().events_for(Topic::Custom) else {
            return Ok(());
        };
        let data = serde_json::to_value(data).map_err(|cause| {
            Error::new(ErrorKind::InvalidValue, format!("event `{name}`")).caused_by(cause)
        })?;
        let event = RawEvent::Custom {
            task: self.info(),
            name: name.into(),
            data,
        };
        events.send(event).await;
        Ok(())
    }

    /// Sends the next piece of the text whose id is `message`, as a model writes it.
    pub async fn token(&self, message: &str, text: &str) {
        if let Some(events) = self.env().events_for(Topic::Tokens) {
            let event = RawEvent::Token {
                task: self.info(),
                message: message.into(),
                text: text.into(),
            };
            events.send(event).await;
        }
    }

    /// Sends a piece of the message whose id is `message` that is not text, such as a part of a tool
    /// call. `data` is called only if someone watches [`Topic::Tokens`].
    pub async fn chunk(&self, message: &str, data: impl FnOnce() -> serde_json::Value) {
        if let Some(events) = self.env().events_for(Topic::Tokens) {
            let event = RawEvent::Chunk {
                task: self.info(),
                message: message.into(),
                data: data(),
            };
            events.send(event).await;
        }
    }

    pub(crate) fn new(scope: Arc<GraphScope>, position: TaskPosition) -> Self {
        let provided = scope.provided.clone();
        let attempt = Arc::new(Attempt::new(scope, position));
        Self {
            attempt,
            scope: None,
            provided,
        }
    }

    /// The key under which the task records what this context calls `key`.
    pub(crate) fn scoped(&self, key: impl Into<Key>) -> Key {
        let key = key.into();
        match &self.scope {
            Some(scope) => Key(format!("{scope}{SCOPE_SEPARATOR}{key}")),
            None => key,
        }
    }

    fn info(&self) -> TaskInfo {
        TaskInfo {
            scope: self.scope.as_deref().map(String::from),
            ..self.attempt.info()
        }
    }

    /// Becomes the context of a new attempt. The allocation is reused unless a node has kept a clone.
    #[inline(always)]
    pub(crate) fn begin_attempt(&mut self, position: TaskPosition) {
        match Arc::get_mut(&mut self.attempt) {
            Some(attempt) => attempt.reset(position),
            None => self.replace_attempt(position),
        }
    }

    #[cold]
    fn replace_attempt(&mut self, position: TaskPosition) {
        *self = Self::new(self.attempt.scope.clone(), position);
    }

    #[inline]
    pub(crate) fn env(&self) -> &RunEnv {
        self.attempt.env()
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("thread", &self.thread())
            .field("node", &self.node())
            .finish_non_exhaustive()
    }
}
