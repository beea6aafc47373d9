//! Setting a server up, and stopping it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use axum::Router;
use axum::serve::ListenerExt;
use schemars::JsonSchema;
use serde_json::Value as Json;
use stepgraph::{
    AnyGraph, Archive, Checkpointer, Error, ErrorKind, Graph, Question, Result, State, Store,
};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::app::{Admissions, App, Limits};
use crate::ledger::Ledger;
use crate::metrics::Metrics;
use crate::{Authenticator, api, upkeep};

/// A server that has not started.
#[must_use]
pub struct Server {
    checkpointer: Arc<dyn Checkpointer>,
    store: Store,
    graphs: Vec<(String, AnyGraph)>,
    answers: HashMap<&'static str, Json>,
    counted: Vec<(String, Vec<String>)>,
    authenticator: Option<Box<dyn Authenticator>>,
    origins: Vec<String>,
    limits: Limits,
    #[cfg(feature = "postgres")]
    shared: Option<stepgraph::PostgresCheckpointer>,
}

impl Server {
    /// Keeps threads in `checkpointer`, and its record of runs in `store`, which should be in the same database.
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
            #[cfg(feature = "postgres")]
            shared: None,
        }
    }

    /// Serves a graph as the assistant of its name, on the server's checkpointer and store.
    ///
    /// Clients can answer the questions that the graph declares with [`asks`](stepgraph::Builder::asks).
    pub fn graph<S: State>(mut self, graph: Graph<S>) -> Self {
        self.graphs.push((
            graph.name().into(),
            graph.with_checkpointer(self.checkpointer.clone()).into(),
        ));
        self
    }

    /// Publishes the JSON Schema of a question's answer, from which the inspector makes a form.
    pub fn question<Q: Question<Answer: JsonSchema>>(mut self) -> Self {
        let settings = schemars::generate::SchemaSettings::default()
            .with(|settings| settings.inline_subschemas = true);
        self.answers.insert(
            Q::NAME,
            settings
                .into_generator()
                .into_root_schema_for::<Q::Answer>()
                .into(),
        );
        self
    }

    /// Counts the events that nodes emit under `name`, as the metric `stepgraph_<name>_total`.
    /// These text fields of their data become its labels, so they must have few values.
    pub fn count(mut self, name: &str, fields: &[&str]) -> Self {
        self.counted.push((
            name.into(),
            fields.iter().map(|&field| field.into()).collect(),
        ));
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

    /// Shares the work with the other replicas on this database, all of which must serve the same graphs.
    #[cfg(feature = "postgres")]
    pub fn replicated(self, database: &stepgraph::PostgresCheckpointer) -> Self {
        Self {
            shared: Some(database.clone()),
            ..self
        }
    }

    /// Begins to work on runs, those that were cut off first.
    pub async fn start(self) -> Result<Service> {
        let mut graphs = BTreeMap::new();
        for (name, graph) in self.graphs {
            if graphs.insert(name.clone(), graph).is_some() {
                return Err(Error::new(
                    ErrorKind::Usage,
                    format!("two graphs are named `{name}`"),
                ));
            }
        }
        let app = Arc::new(App {
            graphs,
            answers: self.answers,
            archive: Archive::new(self.checkpointer.clone()),
            checkpointer: self.checkpointer,
            ledger: Ledger::new(&self.store)?,
            store: self.store,
            slots: Semaphore::new(self.limits.concurrency.clamp(1, Semaphore::MAX_PERMITS)),
            limits: self.limits,
            authenticator: self.authenticator,
            origins: self.origins,
            metrics: Metrics::new(self.counted),
            feeds: Default::default(),
            queue: Default::default(),
            live: Default::default(),
            admissions: Admissions::new(),
            tasks: Default::default(),
            draining: Default::default(),
            stopped: Default::default(),
            started: SystemTime::now(),
        });
        let service = Service {
            router: api::router(app.clone())?,
            app: app.clone(),
        };
        #[cfg(feature = "postgres")]
        if let Some(database) = &self.shared {
            crate::cluster::join(&app, database).await?;
        }
        upkeep::recover(&app).await?;
        app.tasks.spawn(upkeep::keep_up(app.clone()));
        Ok(service)
    }

    /// Serves until SIGTERM or Ctrl-C, then drains. Any address but loopback needs an authenticator.
    pub async fn serve(self, listener: TcpListener) -> Result<()> {
        let failed = |cause| Error::new(ErrorKind::Usage, "cannot serve").caused_by(cause);
        let address = listener.local_addr().map_err(failed)?;
        if !address.ip().is_loopback() && self.authenticator.is_none() {
            return Err(Error::new(
                ErrorKind::Usage,
                format!("serving on {address} needs API keys"),
            ));
        }
        let (signal, service) = (termination().map_err(failed)?, self.start().await?);
        // Events are small writes that must not wait for each other.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let http = axum::serve(listener, service.router())
            .with_graceful_shutdown(service.app.stopped.clone().cancelled_owned());
        let stop = async {
            signal.await;
            service.drain().await;
            // For a client that has stopped reading.
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        };
        tokio::select! {
            served = http => served.map_err(failed),
            () = stop => Ok(()),
        }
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
        self.app.stopped.cancel();
    }

    fn begin_drain(&self) {
        self.app.draining.cancel();
        self.app
            .live
            .lock()
            .values()
            .for_each(|live| live.control.drain());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.begin_drain();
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
