//! The [`Engine`], its settings, and what its parts share.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::accepted::RunInfo;
use super::board::Board;
use super::dispatcher::DEFAULT_POLL_INTERVAL;
use super::groups::GroupLimit;
use super::run_state::Holder;
use super::suspects::Suspects;
use crate::any::{AnyGraph, AnyRun, AnyStatus};
use crate::checkpoint::Checkpointer;
use crate::clock::{Clock, SystemClock, Time};
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::log::InternalLogs;
use crate::runtime::{Callable, Thread};
use crate::store::Store;

/// Runs the threads of several graphs: runs that were accepted for now or later, recovery, timers,
/// signals, children and schedules. It sleeps until something is due.
///
/// All that it knows is in the database, so any number of engines may share one PostgreSQL. Set an
/// engine up first, and then clone it for whoever gives it work.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
/// # #[tokio::main] async fn main() -> Result<()> {
/// # let mut graph = Graph::<Tally>::builder("tally");
/// # let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
/// # graph.edge(START, count);
/// # let tally = graph.build()?;
/// let shutdown = Control::new();
/// let engine = Engine::new(MemoryCheckpointer::new()).graph(tally.clone()).control(&shutdown);
/// let thread = engine.thread(&tally, "ada")?;
///
/// let client = async {
///     let run = engine.accept(thread.start(Tally::update().total(10))).await?;
///     engine.join("ada", run.id()).await?;
///     shutdown.drain();
///     Ok(())
/// };
/// tokio::try_join!(engine.run(), client)?;
/// assert_eq!(thread.status().await?.state().total, 11);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Engine {
    pub(super) settings: Arc<Settings>,
    pub(super) shared: Arc<Shared>,
}

/// What the builder methods set.
#[derive(Clone)]
pub(super) struct Settings {
    pub graphs: BTreeMap<String, AnyGraph>,
    /// A name that two graphs were given under. Every later call reports it.
    pub duplicate_name: Option<String>,
    pub store: Option<Store>,
    pub clock: Arc<dyn Clock>,
    pub control: Control,
    pub concurrency: usize,
    pub group_limit: Option<GroupLimit>,
    pub run_lifetime: Duration,
    pub poll_interval: Duration,
    pub prepare: Arc<Prepare>,
    pub on_outcome: Arc<OnOutcome>,
}

type Prepare = dyn Fn(AnyRun, &RunInfo) -> AnyRun + Send + Sync;
type OnOutcome = dyn Fn(&RunInfo, Result<AnyStatus>) + Send + Sync;

/// What all clones of an engine share. The builder methods leave it alone.
pub(super) struct Shared {
    /// The checkpointer, with the cache of its queues, schedules and inboxes.
    pub logs: InternalLogs,
    /// How the queues name this engine when it holds one of their runs.
    pub me: Holder,
    /// Set while `run` or `run_until_idle` is under way.
    pub board: Mutex<Option<Arc<Board>>>,
    /// By thread, the callers of `join`.
    pub joiners: Mutex<HashMap<String, watch::Sender<()>>>,
    /// The runs that crashes keep cutting off. Only one of them is tried at a time.
    pub suspects: Mutex<Suspects>,
}

impl Engine {
    /// An engine with no graphs, which keeps all its threads, runs and schedules in `database`.
    pub fn new(database: impl Checkpointer) -> Self {
        let settings = Settings {
            graphs: BTreeMap::new(),
            duplicate_name: None,
            store: None,
            clock: Arc::new(SystemClock),
            control: Control::new(),
            concurrency: 256,
            group_limit: None,
            run_lifetime: Duration::from_secs(7 * 24 * 3600),
            poll_interval: DEFAULT_POLL_INTERVAL,
            prepare: Arc::new(|run, _| run),
            on_outcome: Arc::new(|_, outcome| {
                if let Err(error) = outcome
                    && error.kind() != ErrorKind::Cancelled
                {
                    tracing::warn!(%error, "a run failed");
                }
            }),
        };
        let shared = Shared {
            me: Holder {
                process: database.owner(),
                engine: crate::random::token(),
            },
            logs: InternalLogs::new(Arc::new(database)),
            board: Mutex::default(),
            joiners: Mutex::default(),
            suspects: Mutex::default(),
        };
        Self {
            settings: Arc::new(settings),
            shared: Arc::new(shared),
        }
    }

    /// Adds a graph. It gets the engine's checkpointer and clock in place of its own, and
    /// [`get`](Self::get) gives it back so.
    ///
    /// If two graphs have one name, every later call that can fail does.
    pub fn graph(mut self, graph: impl Into<AnyGraph>) -> Self {
        let mut graph = graph.into().with_checkpointer(self.checkpointer().clone());
        let settings = Arc::make_mut(&mut self.settings);
        graph = graph.with_clock(settings.clock.clone());
        if let Some(store) = &settings.store {
            graph = graph.with_store(store.clone());
        }
        if let Some(earlier) = settings.graphs.insert(graph.name().into(), graph) {
            settings.duplicate_name = Some(earlier.name().into());
        }
        self
    }

    /// Gives every graph this store in place of its own.
    pub fn store(mut self, store: Store) -> Self {
        let settings = Arc::make_mut(&mut self.settings);
        for graph in settings.graphs.values_mut() {
            *graph = graph.clone().with_store(store.clone());
        }
        settings.store = Some(store);
        self
    }

    /// Has the engine and its graphs take all time from `clock`.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        let settings = Arc::make_mut(&mut self.settings);
        settings.clock = Arc::new(clock);
        for graph in settings.graphs.values_mut() {
            *graph = graph.clone().with_clock(settings.clock.clone());
        }
        self
    }

    /// Lets `control` drain or cancel the runs, which also ends [`run`](Self::run).
    pub fn control(mut self, control: &Control) -> Self {
        Arc::make_mut(&mut self.settings).control = control.clone();
        self
    }

    /// Works on at most this many threads at a time; 256 by default.
    pub fn concurrency(mut self, threads: usize) -> Self {
        Arc::make_mut(&mut self.settings).concurrency = threads.max(1);
        self
    }

    /// Works on at most this many threads of one group at a time, so that no tenant takes all the
    /// room. `group_of` names the group from a thread's id. It must be quick, and not call the engine.
    pub fn concurrency_per_group(
        mut self,
        threads: usize,
        group_of: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.settings).group_limit = Some(GroupLimit {
            limit: threads.max(1),
            group_of: Arc::new(group_of),
        });
        self
    }

    /// How long the runs that this engine accepts are remembered after they end; a week by default,
    /// and at least a second.
    pub fn run_lifetime(mut self, lifetime: Duration) -> Self {
        Arc::make_mut(&mut self.settings).run_lifetime = lifetime.max(Duration::from_secs(1));
        self
    }

    /// How often to look for the work of processes that have died, if the database
    /// [is shared](Checkpointer::is_shared); 5 s by default, and at least 10 ms.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        Arc::make_mut(&mut self.settings).poll_interval = interval.max(Duration::from_millis(10));
        self
    }

    /// Gives each run what was not stored, just before it begins or is recovered: its
    /// [context](AnyRun::context), its [store](AnyRun::store) or an [observer](AnyRun::on_event).
    ///
    /// The engine sets the run's control itself. A panic here fails an accepted run.
    pub fn prepare(
        mut self,
        prepare: impl Fn(AnyRun, &RunInfo) -> AnyRun + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.settings).prepare = Arc::new(prepare);
        self
    }

    /// Is told how each run ended, after that has been stored. By default, errors go to `tracing`.
    ///
    /// For an accepted run, it is called at most once, by the engine that ends the run. A run that
    /// was cancelled before it began, or rolled back, gives [`ErrorKind::Cancelled`].
    pub fn on_outcome(
        mut self,
        on_outcome: impl Fn(&RunInfo, Result<AnyStatus>) + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.settings).on_outcome = Arc::new(on_outcome);
        self
    }

    /// The graph of this name, on the engine's checkpointer. [`AnyGraph::typed`] gives its type back.
    pub fn get(&self, name: &str) -> Result<&AnyGraph> {
        self.check_graph_names()?;
        let missing = || {
            Error::new(
                ErrorKind::NotFound,
                format!("the engine has no graph `{name}`"),
            )
        };
        self.settings.graphs.get(name).ok_or_else(missing)
    }

    /// The typed thread with this id, on the engine's checkpointer, clock and store.
    ///
    /// `graph` is a graph or a workflow that the engine has been given. Only its name and its type
    /// are used. Give the thread's runs to [`accept`](Self::accept): a run that is awaited directly
    /// passes the engine by.
    pub fn thread<C: Callable>(&self, graph: &C, id: impl AsRef<str>) -> Result<Thread<C::State>> {
        let name = graph.graph().name();
        match self.get(name)?.typed() {
            Some(graph) => Ok(graph.thread(id)),
            None => Err(Error::usage(format!(
                "the engine's graph `{name}` has another type of state"
            ))),
        }
    }

    /// The engine's graphs, in the order of their names.
    pub fn graphs(&self) -> impl Iterator<Item = &AnyGraph> {
        self.settings.graphs.values()
    }

    /// Whether [`run`](Self::run) or [`run_until_idle`](Self::run_until_idle) is under way.
    pub fn is_running(&self) -> bool {
        self.board().is_some()
    }

    /// Fails if the engine was given two graphs of one name.
    pub(super) fn check_graph_names(&self) -> Result<()> {
        match &self.settings.duplicate_name {
            Some(name) => Err(Error::usage(format!(
                "the engine has two graphs called `{name}`"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn checkpointer(&self) -> &Arc<dyn Checkpointer> {
        self.shared.logs.checkpointer()
    }

    pub(super) fn now(&self) -> Time {
        self.settings.clock.now().into()
    }

    pub(super) fn board(&self) -> Option<Arc<Board>> {
        self.shared.board.lock().clone()
    }

    /// Whether the process behind a checkpointer's [`owner`](Checkpointer::owner) may still be running.
    pub(super) async fn is_alive(&self, process: u64) -> Result<bool> {
        Ok(process == self.shared.me.process || self.checkpointer().is_alive(process).await?)
    }

    /// Gives a run's outcome to the user's `on_outcome`, and logs a panic in that.
    pub(super) fn call_on_outcome(&self, info: &RunInfo, outcome: Result<AnyStatus>) {
        let call = || (self.settings.on_outcome)(info, outcome);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(call)) {
            tracing::warn!(error = %Error::from_panic(panic), "`on_outcome` failed");
        }
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.settings.graphs.keys().collect();
        f.debug_tuple("Engine").field(&names).finish()
    }
}
