//! Setting a server up, and stopping it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::future::select;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde_json::Value as Json;
use stepgraph::catalog::Catalog;
use stepgraph::{
    AnyGraph, Archive, Checkpointer, Clock, Control, Engine, Error, ErrorKind, Graph, Question,
    Result, SledCheckpointer, State, Store, SystemClock,
};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::app::{App, Limits, NAMESPACE};
use crate::feed::Feeds;
use crate::metrics::{CountedEvent, Metrics};
use crate::owner::Owner;
use crate::relay::Relay;
use crate::{Authenticator, api, lifetimes, runs, threads};

/// The longest time between two looks for the runs of replicas that have died.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// How long responses get to end after a drain. A client that has stopped reading is then cut off.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

/// A server that has not started.
#[must_use]
pub struct Server {
    checkpointer: Arc<dyn Checkpointer>,
    store: Store,
    graphs: Vec<AnyGraph>,
    answers: HashMap<&'static str, Json>,
    counted: Vec<CountedEvent>,
    authenticator: Option<Box<dyn Authenticator>>,
    origins: Vec<String>,
    limits: Limits,
    clock: Arc<dyn Clock>,
    #[cfg(feature = "postgres")]
    postgres: Option<stepgraph::PostgresCheckpointer>,
    #[cfg(feature = "webhooks")]
    allows_private_webhooks: bool,
}

impl Server {
    /// Keeps threads and runs in `checkpointer`, and items in `store`, which should be in the same database.
    pub fn new(checkpointer: impl Checkpointer, store: Store) -> Self {
        Self {
            checkpointer: Arc::new(checkpointer),
            store,
            graphs: Vec::new(),
            answers: HashMap::new(),
            counted: Vec::new(),
            authenticator: None,
            origins: Vec::new(),
            limits: Limits::default(),
            clock: Arc::new(SystemClock::default()),
            #[cfg(feature = "postgres")]
            postgres: None,
            #[cfg(feature = "webhooks")]
            allows_private_webhooks: false,
        }
    }

    /// Keeps everything in a [`SledCheckpointer`] in `folder`, which is created if it is missing.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let database = SledCheckpointer::open(folder)?;
        let store = database.store();
        Ok(Self::new(database, store))
    }

    /// Serves a graph as the assistant of its name, on the server's checkpointer and store.
    ///
    /// Clients can answer the questions that are plain JSON, and those that the graph declares with
    /// [`asks`](stepgraph::Builder::asks).
    /// For a workflow, or a graph with schemas, use [`any_graph`](Self::any_graph).
    pub fn graph<S: State>(self, graph: Graph<S>) -> Self {
        self.any_graph(graph)
    }

    /// Serves a [`Workflow`](stepgraph::Workflow), or an [`AnyGraph`] whose schemas say which fields
    /// clients may write and read.
    ///
    /// ```
    /// # use stepgraph::{AnyGraph, Graph, Result, State};
    /// # use stepgraph_server::Server;
    /// # fn add<S: State>(server: Server, quotes: Graph<S>) -> Result<Server> {
    /// let quotes = AnyGraph::from(quotes)
    ///     .with_input_schema(serde_json::json!({ "properties": { "amount": {} } }))?
    ///     .with_output_schema(serde_json::json!({ "properties": { "price": {} } }))?;
    /// Ok(server.any_graph(quotes))
    /// # }
    /// ```
    pub fn any_graph(mut self, graph: impl Into<AnyGraph>) -> Self {
        self.graphs.push(graph.into());
        self
    }

    /// Lets webhooks go to loopback and private addresses. Any client can then have the server post to
    /// whatever it can reach.
    #[cfg(feature = "webhooks")]
    pub fn allow_private_webhooks(mut self) -> Self {
        self.allows_private_webhooks = true;
        self
    }

    /// Publishes the JSON Schema of a question's answer, from which the inspector makes a form.
    pub fn question<Q: Question<Answer: JsonSchema>>(mut self) -> Self {
        let mut settings = schemars::generate::SchemaSettings::default();
        settings.inline_subschemas = true;
        let schema = settings
            .into_generator()
            .into_root_schema_for::<Q::Answer>();
        self.answers.insert(Q::NAME, schema.into());
        self
    }

    /// Counts the events that nodes emit under `name`, as the metric `stepgraph_<name>_total`.
    /// These text fields of their data become its labels, so they must have few values.
    pub fn count(mut self, name: &str, fields: &[&str]) -> Self {
        self.counted.push(CountedEvent {
            name: name.into(),
            fields: fields.iter().map(|&field| field.into()).collect(),
        });
        self
    }

    /// Lets in only the requests that have an owner. Each owner has threads, runs and a store of their own.
    pub fn authenticator(self, authenticator: impl Authenticator) -> Self {
        Self {
            authenticator: Some(Box::new(authenticator)),
            ..self
        }
    }

    /// Lets the pages of an origin, such as `https://chat.example.com`, call the server.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins
            .push(origin.into().trim_end_matches('/').into());
        self
    }

    /// Uses other limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Has the served graphs, delayed runs and crons take their time from `clock`.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Shares the work with the other replicas on this database, all of which must serve the same graphs.
    #[cfg(feature = "postgres")]
    pub fn replicated(mut self, database: &stepgraph::PostgresCheckpointer) -> Self {
        self.postgres = Some(database.clone());
        self
    }

    /// Begins to work on runs, those that were cut off first.
    pub async fn start(self) -> Result<Service> {
        #[cfg(feature = "postgres")]
        if let Some(postgres) = &self.postgres {
            postgres.set_silence(self.limits.silence);
        }
        let control = Control::new();
        let app = self.into_app(&control)?;
        let router = api::router(app.clone())?;
        threads::upgrade(&app).await?;
        runs::upgrade(&app).await?;

        let engines = start_engines(&app).await;
        if let Some(relay) = app.relay.clone() {
            // Runs that finish during a drain still have readers elsewhere.
            tokio::spawn(select(Box::pin(relay.run()), Box::pin(until_drained(&app))));
        }
        app.spawn(runs::keep_house(app.clone()));
        app.spawn(lifetimes::sweep_until_drained(app.clone()));
        Ok(Service {
            app,
            router,
            control,
            engines: Mutex::new(engines),
        })
    }

    /// An engine on the server's database, with no graphs yet.
    fn new_engine(&self, control: &Control) -> Engine {
        let poll_interval = (self.limits.silence / 6).min(MAX_POLL_INTERVAL);
        Engine::new(self.checkpointer.clone())
            .control(control)
            .clock(self.clock.clone())
            .poll_interval(poll_interval)
    }

    fn engine_for_runs(&self, control: &Control) -> Result<Engine> {
        let limits = &self.limits;
        let mut engine = self
            .new_engine(control)
            .concurrency(limits.concurrency)
            .run_lifetime(limits.run_lifetime);
        if self.authenticator.is_some() {
            let share = limits
                .concurrency_per_owner
                .unwrap_or(limits.concurrency.div_ceil(2));
            let owner_of = |thread: &str| Owner::named_in(thread).prefix();
            engine = engine.concurrency_per_group(share, owner_of);
        }
        for graph in &self.graphs {
            if engine.get(graph.name()).is_ok() {
                let message = format!("two graphs are named `{}`", graph.name());
                return Err(Error::new(ErrorKind::Usage, message));
            }
            engine = engine.graph(graph.clone());
        }
        Ok(engine)
    }

    fn into_app(self, control: &Control) -> Result<Arc<App>> {
        let engine = self.engine_for_runs(control)?;
        #[cfg(feature = "webhooks")]
        let webhooks = self.new_engine(control);
        // Only what users put in the store may go to its embedder.
        let own_store = self.store.clone().without_embedder();
        let archive = Archive::new(self.checkpointer.clone());
        let run_store = own_store.within(&[NAMESPACE])?;
        let feeds = Feeds::default();
        let channels = self.checkpointer.channels();
        let channels = channels.filter(|_| self.checkpointer.is_shared());
        let relay = channels.map(|channels| Relay::new(channels, feeds.clone()));
        Ok(Arc::new_cyclic(|app| App {
            graphs: engine
                .graphs()
                .map(|graph| (graph.name().into(), graph.clone()))
                .collect(),
            engine: runs::attach(engine, app),
            answers: self.answers,
            catalog: Catalog::new(archive.clone()),
            archive,
            checkpointer: self.checkpointer,
            lifetime_given: Default::default(),
            store: self.store,
            limits: self.limits,
            authenticator: self.authenticator,
            origins: self.origins,
            metrics: Metrics::new(self.counted),
            feeds,
            relay,
            run_store,
            open_runs: Default::default(),
            adopted_runs: Default::default(),
            #[cfg(feature = "webhooks")]
            webhooks: runs::webhook_engine(webhooks, app),
            #[cfg(feature = "webhooks")]
            allows_private_webhooks: self.allows_private_webhooks,
            tasks: Default::default(),
            draining: Default::default(),
            stopped: Default::default(),
        }))
    }

    /// Binds `address`, such as `127.0.0.1:2024`, prints the server's URL to standard error, and
    /// [serves](Self::serve). Port 0 takes a free port.
    pub async fn listen(self, address: &str) -> Result<()> {
        let failed = |cause| {
            Error::new(ErrorKind::Usage, format!("cannot listen on {address}")).caused_by(cause)
        };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let bound = listener.local_addr().map_err(failed)?;
        self.check_address(bound)?;
        eprintln!("Serving on http://{bound}");
        self.serve(listener).await
    }

    fn check_address(&self, address: SocketAddr) -> Result<()> {
        if !address.ip().is_loopback() && self.authenticator.is_none() {
            let message = format!("serving on {address} needs API keys");
            return Err(Error::new(ErrorKind::Usage, message));
        }
        Ok(())
    }

    /// Serves until SIGTERM or Ctrl-C, then drains. Any address but loopback needs an authenticator.
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        let failed = |cause| Error::new(ErrorKind::Usage, "cannot serve").caused_by(cause);
        self.check_address(listener.local_addr().map_err(failed)?)?;
        let signal = termination().map_err(failed)?;
        let service = self.start().await?;
        let read_timeout = service.app.limits.read_timeout;
        let stopped = service.app.stopped.clone();
        let http = crate::listener::serve(listener, service.router(), read_timeout, stopped);
        let stop = async {
            signal.await;
            service.drain().await;
            tokio::time::sleep(TIME_TO_CLOSE).await;
        };
        tokio::select! {
            () = http => Ok(()),
            () = stop => Ok(()),
        }
    }
}

/// Returns each engine's task, once all of them run or one has failed.
async fn start_engines(app: &App) -> Vec<AbortOnDropHandle<Result<()>>> {
    let engines = [
        app.engine.clone(),
        #[cfg(feature = "webhooks")]
        app.webhooks.clone(),
    ];
    let start =
        |engine: Engine| AbortOnDropHandle::new(app.tasks.spawn(async move { engine.run().await }));
    let tasks: Vec<_> = engines.iter().cloned().map(start).collect();
    // Until then, `/ready` would say that the server cannot take runs.
    while !engines.iter().all(Engine::is_running)
        && !tasks.iter().any(AbortOnDropHandle::is_finished)
    {
        tokio::task::yield_now().await;
    }
    tasks
}

/// Also returns if the service was dropped, in which case nothing marks the end of its drain.
fn until_drained(app: &App) -> impl Future<Output = ()> + use<> {
    let draining = app.draining.clone();
    let stopped = app.stopped.clone();
    let limit = app.limits.drain;
    async move {
        draining.cancelled().await;
        stopped.run_until_cancelled(tokio::time::sleep(limit)).await;
    }
}

fn termination() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    })
}

/// A server at work. Keep it for as long as its router is served: dropping it begins to drain.
#[must_use]
pub struct Service {
    app: Arc<App>,
    router: Router,
    control: Control,
    engines: Mutex<Vec<AbortOnDropHandle<Result<()>>>>,
}

impl Service {
    /// The routes, to serve as they are or to nest in your own.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Refuses new runs, lets running nodes finish, and ends the streams. What is left of each run is
    /// taken up by another replica, or at the next start.
    pub async fn drain(&self) {
        self.begin_drain();
        self.app.tasks.close();
        if tokio::time::timeout(self.app.limits.drain, self.app.tasks.wait())
            .await
            .is_err()
        {
            tracing::warn!("some nodes did not finish in time, and will run again");
        }
        self.engines.lock().clear();
        self.app.stopped.cancel();
    }

    fn begin_drain(&self) {
        self.app.draining.cancel();
        self.control.drain();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.begin_drain();
        // Running nodes are left to finish.
        for engine in self.engines.get_mut().drain(..) {
            drop(engine.detach());
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}
