//! What all requests and workers of one server share.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::Value as Json;
use stepgraph::{AnyGraph, Archive, Checkpointer, Control, PendingQuestion, Store};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Authenticator;
use crate::error::{ApiError, ApiResult};
use crate::feed::Feeds;
use crate::ledger::Ledger;
use crate::metrics::Metrics;
use crate::objects::Interrupt;

/// What a server accepts. Change the fields of the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of a request's body; 8 MiB.
    pub body: usize,
    /// The supersteps that a run gets, and the most that a client may ask for; 10,000.
    pub steps: u64,
    /// The runs that one thread may have pending or running; 100.
    pub runs_per_thread: usize,
    /// The same for all threads together; 10,000.
    pub open_runs: usize,
    /// The runs that this process works on at once; 2,000.
    pub concurrency: usize,
    /// How long a shutdown waits for running nodes; 30 s.
    pub drain: Duration,
    /// How long a replica may be silent before others take its runs; 30 s.
    pub silence: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let (drain, silence) = (Duration::from_secs(30), Duration::from_secs(30));
        Self {
            body: 8 << 20,
            steps: 10_000,
            runs_per_thread: 100,
            open_runs: 10_000,
            concurrency: 2000,
            drain,
            silence,
        }
    }
}

/// Hands runs to whichever replica is free.
#[stepgraph::async_trait]
pub(crate) trait Queue: Send + Sync {
    /// Does nothing if the run is already queued or being worked on.
    async fn add(&self, thread: &str, run: &str) -> stepgraph::Result<()>;
}

/// A run that this process works on.
#[derive(Default)]
pub(crate) struct Live {
    pub control: Control,
    /// Something has changed since its worker last looked.
    pub look_again: bool,
}

pub(crate) struct App {
    pub graphs: BTreeMap<String, AnyGraph>,
    /// The JSON Schema of each question's answer, by the question's name.
    pub answers: HashMap<&'static str, Json>,
    pub checkpointer: Arc<dyn Checkpointer>,
    pub archive: Archive,
    pub store: Store,
    pub ledger: Ledger,
    pub limits: Limits,
    pub authenticator: Option<Box<dyn Authenticator>>,
    pub origins: Vec<String>,
    pub metrics: Metrics,
    pub feeds: Feeds,
    /// Set if other replicas share the database.
    pub queue: std::sync::OnceLock<Box<dyn Queue>>,
    pub live: Mutex<HashMap<String, Live>>,
    pub slots: Semaphore,
    pub admissions: Admissions,
    pub tasks: TaskTracker,
    /// No more runs begin.
    pub draining: CancellationToken,
    /// The runs have stopped, so streams end.
    pub stopped: CancellationToken,
    pub started: SystemTime,
}

/// Lets one request at a time decide on a thread's queue.
pub(crate) struct Admissions(RandomState, Vec<tokio::sync::Mutex<()>>);

impl Admissions {
    pub(crate) fn new() -> Self {
        Self(
            RandomState::new(),
            (0..4096).map(|_| tokio::sync::Mutex::new(())).collect(),
        )
    }

    pub(crate) async fn lock(&self, thread: &str) -> tokio::sync::MutexGuard<'_, ()> {
        self.1[self.0.hash_one(thread) as usize % self.1.len()]
            .lock()
            .await
    }
}

impl App {
    pub(crate) fn graph(&self, name: &str) -> ApiResult<&AnyGraph> {
        self.graphs
            .get(name)
            .ok_or_else(|| ApiError::missing(format_args!("assistant `{name}`")))
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.queue.get().is_some()
    }

    pub(crate) fn interrupts<'a>(
        &self,
        questions: impl IntoIterator<Item = &'a PendingQuestion>,
    ) -> Vec<Interrupt> {
        let interrupt = |question: &PendingQuestion| Interrupt {
            id: question.id().to_string(),
            value: question.payload(),
            response_schema: self.answers.get(question.name()).cloned(),
        };
        questions.into_iter().map(interrupt).collect()
    }
}
