//! A graph that is ready to run.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::thread_cache::ThreadCache;
use crate::checkpoint::Checkpointer;
use crate::clock::{Clock, SystemClock};
use crate::error::{Error, Result};
use crate::graph::{Builder, Diagram, Topology};
use crate::log::InternalLogs;
use crate::node::Extensions;
use crate::state::State;
use crate::store::Store;

/// A checked graph, with what its runs need around them. Clones are cheap and share everything.
///
/// As a subgraph it uses its parent's checkpointer, store, clock and context, not its own.
pub struct Graph<S: State> {
    pub(super) topology: Arc<Topology<S>>,
    pub(super) services: Arc<Services>,
    pub(super) cache: Arc<ThreadCache<S>>,
}

/// What the `with_…` methods of a graph set.
#[derive(Clone)]
pub(super) struct Services {
    /// The checkpointer, with the cache of its internal logs.
    pub logs: Option<InternalLogs>,
    pub store: Option<Store>,
    pub clock: Arc<dyn Clock>,
    pub extensions: Extensions,
    pub grace_period: Duration,
    /// Notified when a run stops with a timer or deadline, so that `Background` looks again.
    pub timer_set: Arc<Notify>,
}

impl<S: State> Builder<S> {
    /// Checks the graph. The error lists every problem.
    pub fn build(self) -> Result<Graph<S>> {
        let services = Services {
            logs: None,
            store: None,
            clock: Arc::new(SystemClock),
            extensions: Extensions::default(),
            grace_period: Duration::from_secs(30),
            timer_set: Arc::default(),
        };
        Ok(Graph {
            topology: Arc::new(self.compile()?),
            services: Arc::new(services),
            cache: Arc::default(),
        })
    }
}

impl<S: State> Graph<S> {
    /// Begins a graph. Its threads are stored under `name`, so keep that for good.
    pub fn builder(name: &str) -> Builder<S> {
        Builder::new(name)
    }

    /// Keeps threads in `checkpointer`, so that they can pause, resume and survive a crash.
    #[must_use]
    pub fn with_checkpointer(mut self, checkpointer: impl Checkpointer) -> Self {
        self.cache = Arc::default();
        self.change_services(|services| {
            services.logs = Some(InternalLogs::new(Arc::new(checkpointer)))
        })
    }

    /// Gives nodes a store, through [`Context::store`](crate::Context::store).
    #[must_use]
    pub fn with_store(self, store: Store) -> Self {
        self.change_services(|services| {
            services.store = Some(store.with_shared_clock(services.clock.clone()))
        })
    }

    /// Takes all time from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        self.change_services(|services| {
            services.clock = Arc::new(clock);
            services.store = services
                .store
                .take()
                .map(|store| store.with_shared_clock(services.clock.clone()));
        })
    }

    /// Gives every run a value for [`Context::get`](crate::Context::get).
    #[must_use]
    pub fn with_context<T: Send + Sync + 'static>(self, value: T) -> Self {
        self.change_services(|services| services.extensions.insert(value))
    }

    /// How long steps in flight may go on once their task has paused; 30 s by default.
    #[must_use]
    pub fn with_grace_period(self, grace: Duration) -> Self {
        self.change_services(|services| services.grace_period = grace)
    }

    /// The graph's name.
    pub fn name(&self) -> &str {
        &self.diagram().name
    }

    /// The graph's nodes and edges, for drawing it.
    pub fn diagram(&self) -> &Diagram {
        &self.topology.outline.diagram
    }

    pub(crate) fn declarations(&self) -> &crate::graph::Declarations {
        &self.topology.outline.declarations
    }

    /// Whether the state has a field of this name or alias.
    pub fn has_field(&self, name: &str) -> bool {
        self.topology.schema.has(name)
    }

    /// The store that was given to [`with_store`](Self::with_store).
    pub fn store(&self) -> Option<&Store> {
        self.services.store.as_ref()
    }

    pub(crate) fn clock(&self) -> &Arc<dyn Clock> {
        &self.services.clock
    }

    /// Resolves when one of this graph's runs next stops with a wake time.
    pub(crate) fn timer_set(&self) -> impl Future<Output = ()> {
        self.services.timer_set.notified()
    }

    pub(crate) fn checkpointer(&self) -> Result<&Arc<dyn Checkpointer>> {
        self.logs().map(InternalLogs::checkpointer)
    }

    pub(crate) fn logs(&self) -> Result<&InternalLogs> {
        let missing = || Error::usage("the graph has no checkpointer; see `with_checkpointer`");
        self.services.logs.as_ref().ok_or_else(missing)
    }

    /// This graph on the checkpointer and the clock of another.
    pub(crate) fn with_logs_and_clock(
        mut self,
        logs: &InternalLogs,
        clock: &Arc<dyn Clock>,
    ) -> Self {
        self.cache = Arc::default();
        self.change_services(|services| {
            services.logs = Some(logs.clone());
            services.clock = clock.clone();
        })
    }

    /// The graph that `builder` makes, with this one's checkpointer, store, clock and context.
    pub(crate) fn rebuilt(self, builder: Builder<S>) -> Result<Self> {
        Ok(Self {
            services: self.services,
            ..builder.build()?
        })
    }

    fn change_services(mut self, change: impl FnOnce(&mut Services)) -> Self {
        change(Arc::make_mut(&mut self.services));
        self
    }
}

impl<S: State> Clone for Graph<S> {
    fn clone(&self) -> Self {
        Self {
            topology: self.topology.clone(),
            services: self.services.clone(),
            cache: self.cache.clone(),
        }
    }
}

impl<S: State> std::fmt::Debug for Graph<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Graph").field(&self.name()).finish()
    }
}
