//! Where a thread stands, as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value as Json;

use super::schemas::Schemas;
use crate::checkpoint::Phase;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::{PendingQuestion, StandingFailure, UnreadWork, Waiting};
use crate::runtime::{Status, SubgraphStatus, UnfilledJoin};
use crate::state::State;

/// A [`Status`] without its state's type. The state is converted to JSON only when it is asked for.
#[derive(Clone)]
pub struct AnyStatus {
    status: Arc<dyn ErasedStatus>,
    schemas: Arc<Schemas>,
}

impl AnyStatus {
    pub(super) fn new<S: State>(status: Status<S>, schemas: &Arc<Schemas>) -> Self {
        Self {
            status: Arc::new(status),
            schemas: schemas.clone(),
        }
    }

    /// The committed state, with the fields of the output schema.
    pub fn values(&self) -> Result<Json> {
        self.status.values(&self.schemas)
    }

    /// The same, with the updates of the due tasks that have finished. LangGraph shows this state.
    pub fn preview(&self) -> Result<Json> {
        self.status.preview(&self.schemas)
    }

    /// Where the thread stands. After a run, this says why the run stopped.
    pub fn phase(&self) -> Phase {
        self.status.phase()
    }

    /// The checkpoint at the head. There is none before the first input, or with no checkpointer.
    pub fn checkpoint(&self) -> Option<CheckpointId> {
        self.status.checkpoint()
    }

    /// The node of each due task, finished or not, in merge order.
    pub fn next(&self) -> Vec<&str> {
        self.status.next()
    }

    /// The node of each due task that has not finished, in merge order.
    pub fn unfinished(&self) -> Vec<&str> {
        self.status.unfinished()
    }

    /// Every pending question, those in subgraphs included, in the order of their tasks.
    pub fn questions(&self) -> Vec<PendingQuestion> {
        self.status.questions()
    }

    /// All that the tasks wait for, at any depth, in the order of the tasks.
    pub fn waits(&self) -> Vec<Waiting> {
        self.status.waits()
    }

    /// The failures of steps and calls that their nodes have gone on from, and get again in a rerun.
    pub fn failures(&self) -> Vec<StandingFailure> {
        self.status.failures()
    }

    /// Why the unfinished tasks have set signals aside.
    pub fn refused_signals(&self) -> Vec<String> {
        self.status.refused_signals()
    }

    /// What tasks left unread in the run that returned this status. It is not stored.
    pub fn unread(&self) -> &[UnreadWork] {
        self.status.unread()
    }

    /// The totals that the thread's steps have added with [`Step::add_usage`](crate::Step::add_usage).
    pub fn usage(&self) -> &BTreeMap<String, u64> {
        self.status.usage()
    }

    /// When the next timer or deadline is due.
    pub fn wake_at(&self) -> Option<SystemTime> {
        self.status.wake_at()
    }

    /// The paths of the nodes before or after which the thread stands at a breakpoint.
    pub fn breakpoints(&self) -> Vec<String> {
        self.status.breakpoints()
    }

    /// The joins that still wait for some of their nodes.
    pub fn unfilled_joins(&self) -> Vec<UnfilledJoin> {
        self.status.unfilled_joins()
    }

    /// The subgraphs that are under way, without the fields that the output schema hides.
    pub fn subgraphs(&self) -> Result<Vec<SubgraphStatus>> {
        let mut subgraphs = self.status.subgraphs()?;
        for subgraph in &mut subgraphs {
            self.schemas.hide_in_subgraph(&mut subgraph.values);
        }
        Ok(subgraphs)
    }

    /// The message of the error that ended the last run.
    pub fn error(&self) -> Option<&str> {
        self.status.error()
    }

    /// The path of the node whose [error](Self::error) ended the last run. There is none if the error
    /// was the run's own, such as its step limit.
    pub fn failed_node(&self) -> Option<&str> {
        self.status.failed_node()
    }
}

impl fmt::Debug for AnyStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.values().unwrap_or_default();
        f.debug_struct("AnyStatus")
            .field("phase", &self.phase())
            .field("values", &format_args!("{values}"))
            .field("next", &self.next())
            .field("questions", &self.questions())
            .finish_non_exhaustive()
    }
}

/// The methods of [`Status`], in a form that does not name the state.
trait ErasedStatus: Send + Sync {
    fn values(&self, schemas: &Schemas) -> Result<Json>;
    fn preview(&self, schemas: &Schemas) -> Result<Json>;
    fn phase(&self) -> Phase;
    fn checkpoint(&self) -> Option<CheckpointId>;
    fn next(&self) -> Vec<&str>;
    fn unfinished(&self) -> Vec<&str>;
    fn questions(&self) -> Vec<PendingQuestion>;
    fn waits(&self) -> Vec<Waiting>;
    fn failures(&self) -> Vec<StandingFailure>;
    fn refused_signals(&self) -> Vec<String>;
    fn unread(&self) -> &[UnreadWork];
    fn usage(&self) -> &BTreeMap<String, u64>;
    fn wake_at(&self) -> Option<SystemTime>;
    fn breakpoints(&self) -> Vec<String>;
    fn unfilled_joins(&self) -> Vec<UnfilledJoin>;
    fn subgraphs(&self) -> Result<Vec<SubgraphStatus>>;
    fn error(&self) -> Option<&str>;
    fn failed_node(&self) -> Option<&str>;
}

impl<S: State> ErasedStatus for Status<S> {
    fn values(&self, schemas: &Schemas) -> Result<Json> {
        schemas.shown_state(self.state())
    }

    fn preview(&self, schemas: &Schemas) -> Result<Json> {
        // A preview copies the state, which is of no use unless some task has finished.
        if self.unfinished().len() == self.next().len() {
            return schemas.shown_state(self.state());
        }
        schemas.shown_state(&self.preview()?)
    }

    fn phase(&self) -> Phase {
        self.phase()
    }

    fn checkpoint(&self) -> Option<CheckpointId> {
        self.checkpoint()
    }

    fn next(&self) -> Vec<&str> {
        self.next()
    }

    fn unfinished(&self) -> Vec<&str> {
        self.unfinished()
    }

    fn questions(&self) -> Vec<PendingQuestion> {
        self.questions()
    }

    fn waits(&self) -> Vec<Waiting> {
        self.waits()
    }

    fn failures(&self) -> Vec<StandingFailure> {
        self.failures()
    }

    fn refused_signals(&self) -> Vec<String> {
        self.refused_signals()
    }

    fn unread(&self) -> &[UnreadWork] {
        self.unread()
    }

    fn usage(&self) -> &BTreeMap<String, u64> {
        self.usage()
    }

    fn wake_at(&self) -> Option<SystemTime> {
        self.wake_at()
    }

    fn breakpoints(&self) -> Vec<String> {
        self.breakpoints()
    }

    fn unfilled_joins(&self) -> Vec<UnfilledJoin> {
        self.unfilled_joins()
    }

    fn subgraphs(&self) -> Result<Vec<SubgraphStatus>> {
        self.subgraphs()
    }

    fn error(&self) -> Option<&str> {
        self.error()
    }

    fn failed_node(&self) -> Option<&str> {
        self.failed_node()
    }
}
