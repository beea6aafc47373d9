//! Where a thread stands.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use super::loaded::Loaded;
use crate::checkpoint::Phase;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{SubgraphView, Topology};
use crate::log::CheckpointId;
use crate::machine::Machine;
use crate::node::{Asked, PendingQuestion, Question};
use crate::record::{Due, Ledger, Name, Stop};
use crate::state::{Schema, State, Values};

/// How a run stopped, if not with an error.
#[derive(Clone)]
#[non_exhaustive]
pub enum Outcome<S: State> {
    /// Nothing is due. [`Status::unfilled_joins`] tells if a join was left waiting.
    Done(Status<S>),
    /// It waits for an answer, or at a breakpoint.
    Interrupted(Status<S>),
    /// It waits for a timer only.
    Sleeping(Status<S>),
    /// It was cancelled.
    Cancelled(Status<S>),
    /// It was drained.
    Drained(Status<S>),
}

impl<S: State> Outcome<S> {
    pub(super) fn from_status(status: Status<S>) -> Self {
        match status.phase() {
            Phase::Done => Self::Done(status),
            Phase::Cancelled => Self::Cancelled(status),
            Phase::Drained => Self::Drained(status),
            _ if status.questions().is_empty() && status.breakpoints().is_empty() => {
                Self::Sleeping(status)
            }
            _ => Self::Interrupted(status),
        }
    }

    /// The thread as the run left it.
    pub fn status(&self) -> &Status<S> {
        let (Self::Done(status)
        | Self::Interrupted(status)
        | Self::Sleeping(status)
        | Self::Cancelled(status)
        | Self::Drained(status)) = self;
        status
    }

    /// The committed state.
    pub fn state(&self) -> &S {
        self.status().state()
    }

    /// Whether nothing is due.
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done(_))
    }
}

/// A thread's state, what is due and what it waits for.
///
/// It shares the state with the runtime. If you still hold it, the thread's next run copies the state once.
#[derive(Clone)]
pub struct Status<S: State>(Arc<Standing<S>>);

struct Standing<S: State> {
    graph: Arc<Topology<S>>,
    state: Arc<S>,
    machine: Machine,
    ledger: Ledger,
    phase: Phase,
}

/// A join at which only some of its nodes have arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnfilledJoin {
    /// The node that it leads to.
    pub to: String,
    /// The nodes that have not arrived.
    pub missing: Vec<String>,
}

/// A subgraph that has begun and not ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubgraphStatus {
    /// The path of its node.
    pub node: String,
    /// Its own committed state.
    pub values: Values,
    /// The nodes of its due tasks.
    pub next: Vec<String>,
}

impl SubgraphStatus {
    /// Its state with its type.
    pub fn state<C: State>(&self) -> Result<C> {
        Schema::new().decode(&self.values.fields)
    }
}

impl<S: State> Status<S> {
    pub(super) fn new(graph: &Arc<Topology<S>>, loaded: Loaded<S>) -> Result<Self> {
        let Loaded {
            state,
            machine,
            ledger,
            position,
            ..
        } = loaded;
        Ok(Self(Arc::new(Standing {
            graph: graph.clone(),
            state,
            machine: machine?,
            ledger,
            phase: position.summary.phase,
        })))
    }

    /// The committed state.
    pub fn state(&self) -> &S {
        &self.0.state
    }

    /// Where the thread stands.
    pub fn phase(&self) -> Phase {
        self.0.phase
    }

    /// The checkpoint at the head. There is none before the first input, or with no checkpointer.
    pub fn checkpoint(&self) -> Option<CheckpointId> {
        self.0
            .ledger
            .head
            .as_ref()
            .map(|head| CheckpointId(head.id))
    }

    /// The node of each due task, finished or not, in merge order.
    pub fn next(&self) -> Vec<&str> {
        self.0
            .machine
            .due
            .iter()
            .map(|task| self.name(task.node))
            .collect()
    }

    /// The same without the tasks that have finished.
    pub fn unfinished(&self) -> Vec<&str> {
        let done = |task: u32| {
            self.0
                .ledger
                .progress
                .tasks
                .get(&[task][..])
                .is_some_and(|task| task.done.is_some())
        };
        (0..)
            .zip(self.next())
            .filter(|(task, _)| !done(*task))
            .map(|(_, node)| node)
            .collect()
    }

    /// The state with the finished tasks' updates, which is what LangGraph shows.
    pub fn preview(&self) -> Result<S> {
        let (schema, mut state) = (&self.0.graph.schema, self.state().clone());
        for done in self
            .0
            .ledger
            .progress
            .tasks_of(&[])
            .filter_map(|(_, task)| task.done.as_ref())
        {
            schema.apply(&mut state, &mut schema.decode_update(&done.writes)?, None)?;
        }
        Ok(state)
    }

    /// Every pending question, those in subgraphs included, in the order of their tasks.
    pub fn questions(&self) -> Vec<PendingQuestion> {
        self.0
            .ledger
            .progress
            .pending()
            .filter_map(|(_, key, wait)| PendingQuestion::new(key, wait))
            .collect()
    }

    /// The pending questions of one type.
    pub fn questions_of<Q: Question>(&self) -> Result<Vec<Asked<Q>>> {
        self.questions()
            .iter()
            .filter(|question| question.name() == Q::NAME)
            .map(PendingQuestion::typed)
            .collect()
    }

    /// The one pending question of this type. None, or several, is an error.
    pub fn question<Q: Question>(&self) -> Result<Asked<Q>> {
        let mut found = self.questions_of::<Q>()?;
        match (found.pop(), found.len()) {
            (Some(only), 0) => Ok(only),
            (None, _) => Err(Error::new(
                ErrorKind::NotAsked,
                format!("no `{}` is pending", Q::NAME),
            )),
            (_, more) => Err(Error::usage(format!(
                "{} of `{}` are pending; see `questions_of`",
                more + 1,
                Q::NAME
            ))),
        }
    }

    /// When the next timer or deadline is due.
    pub fn wake_at(&self) -> Option<SystemTime> {
        self.0.ledger.progress.wake_at().map(Into::into)
    }

    /// The paths of the nodes before or after which the thread stands at a breakpoint.
    pub fn breakpoints(&self) -> Vec<String> {
        let progress = &self.0.ledger.progress;
        let waiting = progress
            .gates
            .iter()
            .filter(|(scope, _)| progress.tasks_of(scope).next().is_none());
        waiting
            .flat_map(|(scope, gate)| {
                let prefix = self.prefix(scope);
                gate.after
                    .iter()
                    .chain(&gate.before)
                    .map(move |node| format!("{prefix}{node}"))
            })
            .collect()
    }

    /// The joins that still wait for some of their nodes.
    pub fn unfilled_joins(&self) -> Vec<UnfilledJoin> {
        let joins = self.0.machine.arrivals.iter().map(|(&index, arrived)| {
            let join = &self.0.graph.joins[index as usize];
            let missing = join
                .from
                .difference(arrived)
                .map(|&node| self.name(node).into())
                .collect();
            UnfilledJoin {
                to: self.name(join.to).into(),
                missing,
            }
        });
        joins.filter(|join| !join.missing.is_empty()).collect()
    }

    /// The subgraphs that are under way, each followed by those inside it.
    pub fn subgraphs(&self) -> Result<Vec<SubgraphStatus>> {
        let (
            Standing {
                graph,
                state,
                machine,
                ledger,
                ..
            },
            mut found,
        ) = (&*self.0, Vec::new());
        machine.inspect(graph, state, (&[], ""), &ledger.progress, &mut found)?;
        let status = |SubgraphView { node, values, next }| SubgraphStatus {
            node,
            values: values.into(),
            next: next.iter().map(Name::to_string).collect(),
        };
        Ok(found.into_iter().map(status).collect())
    }

    /// The message of the error that ended the last run.
    pub fn error(&self) -> Option<&str> {
        if let Some(Stop::Failed(message)) = &self.0.ledger.stop {
            Some(message)
        } else {
            None
        }
    }

    fn name(&self, node: u32) -> &str {
        &self.0.graph.node(node).name
    }

    /// The names of the subgraph nodes along `scope`, each with a slash.
    fn prefix(&self, scope: &[u32]) -> String {
        let node = |depth: usize| match (depth, scope[depth] as usize) {
            (0, task) => self
                .0
                .machine
                .due
                .get(task)
                .map(|task| self.name(task.node)),
            (_, task) => {
                let due = &self
                    .0
                    .ledger
                    .progress
                    .subgraph(&scope[..depth])?
                    .frontier
                    .due;
                due.get(task).map(|Due { node, .. }| &**node)
            }
        };
        (0..scope.len())
            .filter_map(node)
            .flat_map(|name| [name, "/"])
            .collect()
    }
}

// By hand, so that the state need not be `Debug`.
impl<S: State> fmt::Debug for Outcome<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Done(_) => "Done",
            Self::Interrupted(_) => "Interrupted",
            Self::Sleeping(_) => "Sleeping",
            Self::Cancelled(_) => "Cancelled",
            Self::Drained(_) => "Drained",
        };
        f.debug_tuple(name).field(self.status()).finish()
    }
}

impl<S: State> fmt::Debug for Status<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Status")
            .field("phase", &self.phase())
            .field(
                "state",
                &format_args!("{}", self.state().to_json().unwrap_or_default()),
            )
            .field("next", &self.next())
            .field("questions", &self.questions())
            .finish_non_exhaustive()
    }
}
