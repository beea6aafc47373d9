//! The one place where a graph's state type is known: it turns JSON into typed calls, and back.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryFutureExt};
use serde_json::Value as Json;
use tokio::sync::oneshot;

use super::event::{AnyEvent, AnyEvents};
use super::observe::{connect, observe};
use super::request::{Action, Request};
use super::schemas::Schemas;
use super::status::AnyStatus;
use crate::checkpoint::{Checkpointer, Summary};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{Declarations, Diagram};
use crate::log::{CheckpointId, History};
use crate::node::{Answer, Key, PendingQuestion, Topic};
use crate::record::Id;
use crate::runtime::{Attended, Graph, Run, SendSignal};
use crate::state::{State, Update};
use crate::store::Store;
use crate::value::Value;

/// A typed graph with its schemas. Every handle in this module holds one.
#[derive(Clone)]
pub(super) struct GraphHandle {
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

/// Gives the options for a run that an engine has found the thread to need.
pub(super) type Prepare<'a> = Box<dyn FnOnce(&Summary) -> Request + Send + 'a>;

/// The methods of [`Graph`] and its threads, in a form that does not name the state.
#[async_trait]
pub(super) trait ErasedGraph: Any + Send + Sync {
    fn diagram(&self) -> &Diagram;
    fn declarations(&self) -> &Declarations;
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
    async fn request_cancel(&self, thread: &str) -> Result<()>;
    fn check(&self, request: Request, schemas: &Schemas) -> Result<()>;
    fn signal(&self, thread: &str, name: &str, signal: Json) -> SendSignal;
    async fn clear_failure(&self, thread: &str, key: Key) -> Result<()>;
    async fn address_answer(&self, thread: &str, answer: Json) -> Result<Answer>;
    async fn encode_answers(&self, thread: &str, answers: Vec<Answer>) -> Result<Vec<(Id, Value)>>;
    async fn attend(
        &self,
        thread: &str,
        prepare: Prepare<'_>,
        schemas: &Arc<Schemas>,
    ) -> Result<Option<Result<AnyStatus>>>;
}

#[async_trait]
impl<S: State> ErasedGraph for Graph<S> {
    fn diagram(&self) -> &Diagram {
        self.diagram()
    }

    fn declarations(&self) -> &Declarations {
        self.declarations()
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
        let (feed_sender, feed) = oneshot::channel();
        let run = connect(run, observer, feed_sender).into_future();
        let outcome = observe::<S, _>(run, feed, schemas).await?;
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

    async fn request_cancel(&self, thread: &str) -> Result<()> {
        self.thread(thread).request_cancel().await.map(drop)
    }

    fn check(&self, request: Request, schemas: &Schemas) -> Result<()> {
        typed_run(self, request, schemas)?.check()
    }

    fn signal(&self, thread: &str, name: &str, signal: Json) -> SendSignal {
        self.thread(thread).signal_json(name, signal)
    }

    async fn clear_failure(&self, thread: &str, key: Key) -> Result<()> {
        self.thread(thread).clear_failure(key).await
    }

    async fn address_answer(&self, thread: &str, answer: Json) -> Result<Answer> {
        let pending = self.thread(thread).status().await?.questions();
        let question = only_question(&pending).map_err(|error| error.in_thread(thread))?;
        Ok(Answer::json(question.id(), answer))
    }

    async fn encode_answers(&self, thread: &str, answers: Vec<Answer>) -> Result<Vec<(Id, Value)>> {
        self.thread(thread).encode_answers(answers).await
    }

    async fn attend(
        &self,
        thread: &str,
        prepare: Prepare<'_>,
        schemas: &Arc<Schemas>,
    ) -> Result<Option<Result<AnyStatus>>> {
        let (feed_sender, feed) = oneshot::channel();
        let prepare = |mut run: Run<S>, summary: &Summary| {
            let mut request = prepare(summary);
            if request.options.edit.is_some() {
                // The run refuses any edit, so there is no need to decode this one.
                run = run.edit(S::Update::default());
            }
            run = connect(run, request.local.observer.take(), feed_sender);
            request.local.apply(request.options.apply(run))
        };
        let thread = self.thread(thread);
        let attended = observe::<S, _>(thread.attend(true, prepare), feed, schemas).await?;
        Ok(match attended {
            Attended::Ran(outcome) => {
                Some(outcome.map(|outcome| AnyStatus::new(outcome.status().clone(), schemas)))
            }
            Attended::Idle | Attended::Busy => None,
        })
    }
}

/// Addresses an answer that names no question to the one question that is pending now.
async fn bind_answer<S: State>(graph: &Graph<S>, mut request: Request) -> Result<Request> {
    if let (Action::Answer(answer), Some(thread)) = (&mut request.action, &request.thread) {
        let answer = ErasedGraph::address_answer(graph, thread, answer.take()).await?;
        request.action = Action::Resume(vec![answer]);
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

fn typed_run<S: State>(
    graph: &Graph<S>,
    mut request: Request,
    schemas: &Schemas,
) -> Result<Run<S>> {
    if let Some(error) = request.invalid {
        return Err(error);
    }
    let thread = request.thread.map(|id| graph.thread(id));
    let mut run = match (request.action, thread) {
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
    if let Some(update) = request.options.edit.take() {
        schemas.check_update(&update)?;
        run = run.edit(S::Update::from_json(update)?);
    }
    Ok(request.local.apply(request.options.apply(run)))
}
