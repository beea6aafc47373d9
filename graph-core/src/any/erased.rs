//! The one place where a graph's state type is known: it turns JSON into typed calls, and back.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryFutureExt};
use serde_json::Value as Json;
use tokio::sync::mpsc;

use super::event::{AnyEvent, AnyEvents};
use super::request::{Action, Observer, Request};
use super::schemas::Schemas;
use super::status::AnyStatus;
use crate::checkpoint::Checkpointer;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Diagram;
use crate::log::{CheckpointId, History};
use crate::node::{Answer, EventSender, PendingQuestion, RawEvent, Topic};
use crate::runtime::{Event, Graph, Run};
use crate::state::{State, Update};
use crate::store::Store;

/// A typed graph with its schemas. Every handle in this module holds one.
#[derive(Clone)]
pub(super) struct Handle {
    pub graph: Arc<dyn ErasedGraph>,
    pub schemas: Arc<Schemas>,
}

/// A change to one of the things that a graph's runs have around them.
pub(super) enum Service {
    Checkpointer(Arc<dyn Checkpointer>),
    Store(Store),
    Clock(Arc<dyn Clock>),
}

/// What an [`AnyEdit`](super::AnyEdit) has been told.
pub(super) struct EditRequest {
    pub thread: Arc<str>,
    pub update: Json,
    pub as_node: Option<String>,
    pub at: Option<CheckpointId>,
}

/// The methods of [`Graph`] and its threads, in a form that does not name the state.
#[async_trait]
pub(super) trait ErasedGraph: Any + Send + Sync {
    fn diagram(&self) -> &Diagram;
    fn has_field(&self, name: &str) -> bool;
    fn defaults(&self) -> Result<Json>;
    fn check_update(&self, update: Json) -> Result<()>;
    fn with(&self, service: Service) -> Arc<dyn ErasedGraph>;
    fn history(&self, thread: &str) -> History;
    fn stream(&self, request: Request, topics: &[Topic], schemas: &Arc<Schemas>) -> AnyEvents;
    async fn execute(&self, request: Request, schemas: &Arc<Schemas>) -> Result<AnyStatus>;
    async fn status(&self, thread: &str, schemas: &Arc<Schemas>) -> Result<AnyStatus>;
    async fn edit(&self, edit: EditRequest, schemas: &Arc<Schemas>) -> Result<AnyStatus>;
    async fn fork(
        &self,
        thread: &str,
        at: CheckpointId,
        schemas: &Arc<Schemas>,
    ) -> Result<AnyStatus>;
    async fn cancel(&self, thread: &str) -> Result<bool>;
}

#[async_trait]
impl<S: State> ErasedGraph for Graph<S> {
    fn diagram(&self) -> &Diagram {
        self.diagram()
    }

    fn has_field(&self, name: &str) -> bool {
        self.has_field(name)
    }

    fn defaults(&self) -> Result<Json> {
        S::default().to_json()
    }

    fn check_update(&self, update: Json) -> Result<()> {
        S::Update::from_json(update).map(drop)
    }

    fn with(&self, service: Service) -> Arc<dyn ErasedGraph> {
        let graph = self.clone();
        Arc::new(match service {
            Service::Checkpointer(checkpointer) => graph.with_checkpointer(checkpointer),
            Service::Store(store) => graph.with_store(store),
            Service::Clock(clock) => graph.with_clock(clock),
        })
    }

    fn history(&self, thread: &str) -> History {
        self.thread(thread).history()
    }

    fn stream(&self, request: Request, topics: &[Topic], schemas: &Arc<Schemas>) -> AnyEvents {
        let graph = self.clone();
        let topics = topics.to_vec();
        let schemas = schemas.clone();
        // Binding an answer reads the thread, so the run begins only when the stream is polled.
        let events = async move {
            if request.local.observer.is_some() {
                return Err(Error::usage("a run takes `on_event` or `stream`, not both"));
            }
            let request = bind_answer(&graph, request).await?;
            let events = typed_run(&graph, request, &schemas)?.stream(&topics);
            Ok(events.map(move |event| AnyEvent::new(event?, &schemas)))
        };
        AnyEvents(events.try_flatten_stream().boxed())
    }

    async fn execute(&self, request: Request, schemas: &Arc<Schemas>) -> Result<AnyStatus> {
        let mut request = bind_answer(self, request).await?;
        let observer = request.local.observer.take();
        let run = typed_run(self, request, schemas)?;
        let outcome = match observer {
            Some(observer) => {
                let (sender, receiver) = EventSender::channel(&observer.topics);
                let run = run.send_events_to(sender).into_future();
                observe::<S, _>(run, receiver, observer, schemas).await?
            }
            None => run.await?,
        };
        Ok(AnyStatus::new(outcome.status().clone(), schemas))
    }

    async fn status(&self, thread: &str, schemas: &Arc<Schemas>) -> Result<AnyStatus> {
        let status = self.thread(thread).status().await?;
        Ok(AnyStatus::new(status, schemas))
    }

    async fn edit(&self, request: EditRequest, schemas: &Arc<Schemas>) -> Result<AnyStatus> {
        schemas.check_update(&request.update)?;
        let update = S::Update::from_json(request.update)?;
        let mut edit = self.thread(request.thread).edit(update);
        if let Some(node) = request.as_node {
            edit = edit.as_node(node);
        }
        if let Some(checkpoint) = request.at {
            edit = edit.at(checkpoint);
        }
        Ok(AnyStatus::new(edit.await?, schemas))
    }

    async fn fork(
        &self,
        thread: &str,
        at: CheckpointId,
        schemas: &Arc<Schemas>,
    ) -> Result<AnyStatus> {
        let status = self.thread(thread).fork(at).await?;
        Ok(AnyStatus::new(status, schemas))
    }

    async fn cancel(&self, thread: &str) -> Result<bool> {
        self.thread(thread).cancel().await
    }
}

/// Addresses an answer that names no question to the one question that is pending now.
async fn bind_answer<S: State>(graph: &Graph<S>, mut request: Request) -> Result<Request> {
    if let (Action::Answer(answer), Some(thread)) = (&mut request.action, &request.thread) {
        let pending = graph.thread(thread).status().await?.questions();
        let question = only_question(&pending).map_err(|error| error.in_thread(thread))?;
        request.action = Action::Resume(vec![Answer::json(question.id(), answer.take())]);
    }
    Ok(request)
}

fn only_question(pending: &[PendingQuestion]) -> Result<&PendingQuestion> {
    match pending {
        [only] => Ok(only),
        [] => Err(Error::new(ErrorKind::NotAsked, "no question is pending")),
        several => Err(Error::usage(format!(
            "{} questions are pending, so give each answer with its question's id",
            several.len()
        ))),
    }
}

fn typed_run<S: State>(graph: &Graph<S>, request: Request, schemas: &Schemas) -> Result<Run<S>> {
    let thread = request.thread.map(|id| graph.thread(id));
    let run = match (request.action, thread) {
        (Action::Start(input), thread) => {
            schemas.check_input(&input)?;
            let input = S::Update::from_json(input)?;
            match thread {
                Some(thread) => thread.start(input),
                None => graph.run(input),
            }
        }
        (Action::Resume(answers), Some(thread)) => thread.resume_all(answers),
        (Action::Proceed, Some(thread)) => thread.proceed(),
        (Action::Recover, Some(thread)) => thread.recover(),
        (Action::Wake, Some(thread)) => thread.wake(),
        (Action::Answer(_), _) | (_, None) => {
            return Err(Error::usage("a run without a thread takes only new input"));
        }
    };
    let run = request.options.apply(run, schemas)?;
    Ok(request.local.apply(run))
}

/// Awaits `run`, and gives the observer each event that it sends meanwhile.
async fn observe<S: State, F: Future>(
    run: F,
    mut receiver: mpsc::Receiver<RawEvent>,
    mut observer: Observer,
    schemas: &Arc<Schemas>,
) -> F::Output {
    let mut deliver = |raw| {
        let Some(event) = Event::<S>::from_raw(raw) else {
            return;
        };
        let call = || (observer.on_event)(AnyEvent::new(event, schemas));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(call)) {
            tracing::warn!(error = %Error::from_panic(panic), "`on_event` failed");
        }
    };
    let mut run = std::pin::pin!(run);
    let output = loop {
        tokio::select! {
            output = &mut run => break output,
            Some(raw) = receiver.recv() => deliver(raw),
        }
    };
    while let Ok(raw) = receiver.try_recv() {
        deliver(raw);
    }
    output
}
