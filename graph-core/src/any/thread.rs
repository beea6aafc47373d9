//! One thread of a graph without its state's type.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::erased::{EditRequest, GraphHandle};
use super::request::Action;
use super::run::AnyRun;
use super::status::AnyStatus;
use crate::checkpoint::Summary;
use crate::error::Result;
use crate::log::{CheckpointId, History};
use crate::node::{Answer, Key};
use crate::record::Id;
use crate::runtime::SendSignal;
use crate::value::Value;

/// A [`Thread`](crate::Thread) that takes and gives JSON. It holds nothing but the id.
#[derive(Clone)]
pub struct AnyThread {
    handle: GraphHandle,
    id: Arc<str>,
}

impl AnyThread {
    pub(super) fn new(handle: GraphHandle, id: Arc<str>) -> Self {
        Self { handle, id }
    }

    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Merges `input` into the state and runs from `START`. See [`Thread::start`](crate::Thread::start).
    pub fn start(&self, input: Json) -> AnyRun {
        self.run(Action::Start(input))
    }

    /// Answers a question and goes on. [`Answer::json`] makes the answer.
    pub fn resume(&self, answer: Answer) -> AnyRun {
        self.resume_all([answer])
    }

    /// Answers several questions, all or none, and goes on.
    pub fn resume_all(&self, answers: impl IntoIterator<Item = Answer>) -> AnyRun {
        self.run(Action::Resume(answers.into_iter().collect()))
    }

    /// Answers the one pending question and goes on. It is an error if there is none, or several.
    ///
    /// Prefer [`resume`](Self::resume) if you have the question's id: an answer that names no
    /// question and is sent twice may answer the next one.
    pub fn answer(&self, answer: Json) -> AnyRun {
        self.run(Action::Answer(answer))
    }

    /// Goes on with no input: after a breakpoint, a failure, an edit, a crash or a deadline.
    pub fn proceed(&self) -> AnyRun {
        self.run(Action::Proceed)
    }

    /// Runs again from an earlier checkpoint, with no results or answers, on a new branch.
    pub fn replay(&self, checkpoint: CheckpointId) -> AnyRun {
        self.proceed().at(checkpoint)
    }

    /// Finishes a run that was cut off. See [`Thread::recover`](crate::Thread::recover).
    pub fn recover(&self) -> AnyRun {
        self.run(Action::Recover)
    }

    /// Goes on because something is due. See [`Thread::wake`](crate::Thread::wake).
    pub fn wake(&self) -> AnyRun {
        self.run(Action::Wake)
    }

    /// Changes the state and runs nothing.
    pub fn edit(&self, update: Json) -> AnyEdit {
        AnyEdit {
            handle: self.handle.clone(),
            request: EditRequest {
                thread: self.id.clone(),
                update,
                as_node: None,
                at: None,
            },
        }
    }

    /// Makes an earlier checkpoint the head of a new branch, and runs nothing.
    pub async fn fork(&self, checkpoint: CheckpointId) -> Result<AnyStatus> {
        let GraphHandle { graph, schemas } = &self.handle;
        graph.fork(&self.id, checkpoint, schemas).await
    }

    /// Sends a signal that the graph has declared. See [`Thread::signal_json`](crate::Thread::signal_json).
    pub fn signal_json(&self, name: &str, signal: Json) -> SendSignal {
        self.handle.graph.signal(&self.id, name, signal)
    }

    /// Lets a failed step be tried afresh. See [`Thread::clear_failure`](crate::Thread::clear_failure).
    pub async fn clear_failure(&self, key: impl Into<Key>) -> Result<()> {
        self.handle.graph.clear_failure(&self.id, key.into()).await
    }

    /// Stops the thread. See [`Thread::cancel`](crate::Thread::cancel).
    pub async fn cancel(&self) -> Result<bool> {
        self.handle.graph.cancel(&self.id).await
    }

    /// Where the thread stands. One that does not exist yet has the default state and no checkpoint.
    pub async fn status(&self) -> Result<AnyStatus> {
        let GraphHandle { graph, schemas } = &self.handle;
        graph.status(&self.id, schemas).await
    }

    /// Its checkpoints, newest first. Their states and changes have the fields of the output schema.
    pub fn history(&self) -> History {
        let history = self.handle.graph.history(&self.id);
        match &self.handle.schemas.output {
            Some(schema) => history.only_fields(schema.properties.clone()),
            None => history,
        }
    }

    /// Cancels the thread, but leaves any clean-up to the next run.
    pub(crate) async fn request_cancel(&self) -> Result<()> {
        self.handle.graph.request_cancel(&self.id).await
    }

    /// Addresses an answer to the one question that is pending now.
    pub(crate) async fn address_answer(&self, answer: Json) -> Result<Answer> {
        self.handle.graph.address_answer(&self.id, answer).await
    }

    /// Checks each answer against its question, which must be pending now, and encodes it.
    pub(crate) async fn encode_answers(&self, answers: Vec<Answer>) -> Result<Vec<(Id, Value)>> {
        self.handle.graph.encode_answers(&self.id, answers).await
    }

    /// Recovers, starts or wakes the thread if it needs that, and returns the outcome if there was a
    /// run. Of what `prepare` returns, only the options are used.
    pub(crate) async fn attend(
        &self,
        prepare: impl FnOnce(AnyRun, &Summary) -> AnyRun + Send,
    ) -> Result<Option<Result<AnyStatus>>> {
        let GraphHandle { graph, schemas } = &self.handle;
        let prepare = |summary: &Summary| prepare(self.wake(), summary).request;
        graph.attend(&self.id, Box::new(prepare), schemas).await
    }

    fn run(&self, action: Action) -> AnyRun {
        AnyRun::new(self.handle.clone(), Some(self.id.clone()), action)
    }
}

impl std::fmt::Debug for AnyThread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyThread").field(&self.id).finish()
    }
}

/// A [`StateEdit`](crate::StateEdit) in JSON, made when it is awaited. It adds a checkpoint.
#[must_use = "an edit does nothing until it is awaited"]
pub struct AnyEdit {
    handle: GraphHandle,
    request: EditRequest,
}

debug_by_name!(AnyEdit);

impl AnyEdit {
    /// Acts as if this node had just returned the update, so that its edges decide what is due.
    pub fn as_node(mut self, name: impl Into<String>) -> Self {
        self.request.as_node = Some(name.into());
        self
    }

    /// Edits an earlier checkpoint, on a new branch of the history.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.request.at = Some(checkpoint);
        self
    }
}

impl IntoFuture for AnyEdit {
    type Output = Result<AnyStatus>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let GraphHandle { graph, schemas } = self.handle;
        Box::pin(async move { graph.edit(self.request, &schemas).await })
    }
}
