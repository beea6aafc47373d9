//! What all requests and runs of one server share.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value as Json;
use stepgraph::catalog::Catalog;
use stepgraph::{AnyGraph, Archive, Checkpointer, Engine, PendingQuestion, Store};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Authenticator;
use crate::approvals::list_all_calls;
use crate::error::{ApiError, ApiResult};
use crate::feed::Feeds;
use crate::metrics::Metrics;
use crate::objects::{Interrupt, Run};
use crate::quota::OpenRuns;
use crate::relay::Relay;
use crate::run_data::RunData;

/// The namespace of the store that the server keeps for itself, and no client can reach.
pub(crate) const NAMESPACE: &str = "stepgraph-server";

/// What a server accepts. Change the fields of the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of a request's body; 8 MiB.
    pub body: usize,
    /// How long a new connection may take to send a request's headers, and then how long its body may
    /// take, with a second more for each 16 KiB that has come; 10 s.
    pub read_timeout: Duration,
    /// The assistants that one owner may create; 1,000.
    pub assistants_per_owner: usize,
    /// The crons that one owner may have; 1,000.
    pub crons_per_owner: usize,
    /// The supersteps that a run gets, and the most that a client may ask for; 10,000.
    pub steps: u64,
    /// The runs that one thread may have pending or running; 100.
    pub runs_per_thread: usize,
    /// The same for all threads together, of the runs that this process has accepted; 10,000.
    pub open_runs: usize,
    /// One owner's share of those, on a server with keys; half by default.
    pub open_runs_per_owner: Option<usize>,
    /// The runs that this process works on at once; 2,000.
    pub concurrency: usize,
    /// One owner's share of those, on a server with keys; half by default.
    pub concurrency_per_owner: Option<usize>,
    /// How long a run can be read after it has ended; 30 days.
    pub run_lifetime: Duration,
    /// How long a thread without a `ttl` is kept after its last update; for ever by default.
    pub thread_lifetime: Option<Duration>,
    /// How long a shutdown waits for running nodes; 30 s.
    pub drain: Duration,
    /// How long a replica may be silent before others take its runs; 30 s.
    pub silence: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body: 8 << 20,
            read_timeout: Duration::from_secs(10),
            assistants_per_owner: 1000,
            crons_per_owner: 1000,
            steps: 10_000,
            runs_per_thread: 100,
            open_runs: 10_000,
            open_runs_per_owner: None,
            concurrency: 2000,
            concurrency_per_owner: None,
            run_lifetime: Duration::from_secs(30 * 24 * 3600),
            thread_lifetime: None,
            drain: Duration::from_secs(30),
            silence: Duration::from_secs(30),
        }
    }
}

/// One server. Its [`Service`](crate::Service) and its router own it, and the engine calls back into it.
pub(crate) struct App {
    /// Schedules, stores and carries out all runs.
    pub engine: Engine,
    /// The engine's graphs, by name.
    pub graphs: BTreeMap<String, AnyGraph>,
    /// The JSON Schema of each question's answer, by the question's name.
    pub answers: HashMap<&'static str, Json>,
    pub checkpointer: Arc<dyn Checkpointer>,
    pub archive: Archive,
    /// The whole store, of which [`Owner::store`](crate::owner::Owner::store) gives each owner's part.
    pub store: Store,
    pub catalog: Catalog,
    /// Tells the sweeper that a thread may expire sooner than it thought.
    pub lifetime_given: Notify,
    pub limits: Limits,
    /// `None` on a server without keys, which answers only as localhost.
    pub authenticator: Option<Box<dyn Authenticator>>,
    /// The origins whose pages may call the server.
    pub origins: Vec<String>,
    pub metrics: Metrics,
    pub feeds: Feeds,
    /// `None` unless the database is shared and can carry messages.
    pub relay: Option<Relay>,
    /// The server's own namespace, for the records of runs that the engine does not keep.
    pub run_store: Store,
    pub open_runs: OpenRuns,
    /// The runs that release 1 had begun and that have yet to end, by id.
    pub adopted_runs: Mutex<HashMap<String, (Run, RunData)>>,
    /// Carries out the workflows that deliver webhooks.
    #[cfg(feature = "webhooks")]
    pub webhooks: Engine,
    #[cfg(feature = "webhooks")]
    pub allows_private_webhooks: bool,
    /// The engines and the work given to `spawn`. A drain waits for them.
    pub tasks: TaskTracker,
    /// No more runs begin.
    pub draining: CancellationToken,
    /// The runs have stopped, so streams end.
    pub stopped: CancellationToken,
}

impl App {
    pub(crate) fn graph(&self, name: &str) -> ApiResult<&AnyGraph> {
        self.graphs
            .get(name)
            .ok_or_else(|| ApiError::missing(format_args!("graph `{name}`")))
    }

    /// Does `work` in the background, and logs its failure. A drain waits for it.
    pub(crate) fn spawn(&self, work: impl Future<Output = stepgraph::Result<()>> + Send + 'static) {
        self.tasks.spawn(async move {
            if let Err(error) = work.await {
                tracing::warn!(%error, "work in the background failed");
            }
        });
    }

    pub(crate) fn update_open_runs_gauge(&self) {
        self.metrics.open.set(self.open_runs.count() as i64);
    }

    /// Pending questions in the form that clients know.
    pub(crate) fn interrupts<'a>(
        &self,
        questions: impl IntoIterator<Item = &'a PendingQuestion>,
    ) -> Vec<Interrupt> {
        let interrupt = |question: &PendingQuestion| Interrupt {
            id: question.id().to_string(),
            value: question.payload(),
            response_schema: self.answers.get(question.name()).cloned(),
        };
        let mut interrupts: Vec<_> = questions.into_iter().map(interrupt).collect();
        list_all_calls(&mut interrupts);
        interrupts
    }
}
