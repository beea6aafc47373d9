//! Where a thread stands.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use super::loaded::LoadedThread;
use crate::checkpoint::Phase;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::{SubgraphView, Topology};
use crate::log::CheckpointId;
use crate::machine::Machine;
use crate::node::{Asked, PendingQuestion, Question, StandingFailure, UnreadWork, Waiting};
use crate::record::{Execution, Name, Progress};
use crate::state::{Schema, State, Values};

/// A thread's state, what is due and what it waits for.
///
/// It shares the state with the runtime. If you still hold it, the thread's next run copies the state once.
#[derive(Clone)]
pub struct Status<S: State>(Arc<StatusData<S>>);

struct StatusData<S: State> {
    graph: Arc<Topology<S>>,
    state: Arc<S>,
    machine: Machine,
    execution: Execution,
    phase: Phase,
    unread: Vec<UnreadWork>,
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
    fn new(view: SubgraphView) -> Self {
        Self {
            node: view.node,
            values: view.values.into(),
            next: view.next.iter().map(Name::to_string).collect(),
        }
    }

    /// Decodes its state.
    pub fn state<C: State>(&self) -> Result<C> {
        Schema::new().decode(&self.values.clone().into_fields())
    }
}

impl<S: State> Status<S> {
    pub(super) fn new(graph: &Arc<Topology<S>>, thread: LoadedThread<S>) -> Result<Self> {
        Self::after_run(graph, thread, Vec::new())
    }

    pub(super) fn after_run(
        graph: &Arc<Topology<S>>,
        thread: LoadedThread<S>,
        unread: Vec<UnreadWork>,
    ) -> Result<Self> {
        Ok(Self(Arc::new(StatusData {
            graph: graph.clone(),
            state: thread.state,
            machine: thread.machine?,
            execution: thread.execution,
            phase: thread.position.summary.phase,
            unread,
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
            .execution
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

    /// The node of each due task that has not finished, in merge order.
    pub fn unfinished(&self) -> Vec<&str> {
        let mut nodes = Vec::new();
        for (position, task) in (0..).zip(&self.0.machine.due) {
            let recorded = self.progress().tasks.get(&[position][..]);
            if recorded.is_none_or(|recorded| recorded.result.is_none()) {
                nodes.push(self.name(task.node));
            }
        }
        nodes
    }

    /// The state with the updates of the due tasks that have finished. LangGraph shows this state.
    ///
    /// A field whose reducer fails or panics on those updates has its committed value. Edit that
    /// field, and the thread can proceed.
    pub fn preview(&self) -> Result<S> {
        let schema = &self.0.graph.schema;
        let mut updates = Vec::new();
        for (_, task) in self.progress().tasks_of(&[]) {
            if let Some(result) = &task.result {
                updates.push(schema.decode_update(&result.writes)?);
            }
        }
        Ok(schema.apply_where_possible(self.state(), &mut updates))
    }

    /// Every pending question, those in subgraphs included, in the order of their tasks.
    pub fn questions(&self) -> Vec<PendingQuestion> {
        self.progress()
            .pending()
            .filter_map(PendingQuestion::new)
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

    /// The one pending question of this type. It is an error if there is none, or more than one.
    pub fn question<Q: Question>(&self) -> Result<Asked<Q>> {
        let mut found = self.questions_of::<Q>()?;
        match found.len() {
            0 => {
                let message = format!("no `{}` is pending", Q::NAME);
                Err(Error::new(ErrorKind::NotAsked, message))
            }
            1 => Ok(found.remove(0)),
            count => Err(Error::usage(format!(
                "{count} of `{}` are pending; see `questions_of`",
                Q::NAME
            ))),
        }
    }

    /// All that the tasks wait for, at any depth, in the order of the tasks.
    pub fn waits(&self) -> Vec<Waiting> {
        Waiting::all(self.progress())
    }

    /// The failures of steps and calls that their nodes have gone on from, and get again in a rerun.
    pub fn failures(&self) -> Vec<StandingFailure> {
        StandingFailure::all(self.progress())
    }

    /// Why the unfinished tasks have set signals aside. Only a signal that was sent without its type,
    /// as the command line does, can turn out to be of the wrong one.
    pub fn refused_signals(&self) -> Vec<String> {
        self.progress().refused_signals()
    }

    /// What tasks left unread in the run that returned this status. It is not stored.
    pub fn unread(&self) -> &[UnreadWork] {
        &self.0.unread
    }

    /// The totals that the thread's steps have added with [`Step::add_usage`](crate::Step::add_usage).
    pub fn usage(&self) -> &BTreeMap<String, u64> {
        &self.0.execution.usage
    }

    /// When the next timer or deadline is due.
    pub fn wake_at(&self) -> Option<SystemTime> {
        self.progress().wake_at().map(Into::into)
    }

    /// The paths of the nodes before or after which the thread stands at a breakpoint.
    pub fn breakpoints(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for (scope, hit) in &self.progress().breakpoints {
            if self.progress().has_begun(scope) {
                continue;
            }
            let prefix = self.prefix_of(scope);
            for node in hit.after.iter().chain(&hit.before) {
                paths.push(format!("{prefix}{node}"));
            }
        }
        paths
    }

    /// The joins that still wait for some of their nodes.
    pub fn unfilled_joins(&self) -> Vec<UnfilledJoin> {
        let mut unfilled = Vec::new();
        for (&index, arrived) in &self.0.machine.arrivals {
            let join = &self.0.graph.joins[index as usize];
            let missing = join.from.difference(arrived);
            let missing: Vec<_> = missing.map(|&node| self.name(node).into()).collect();
            if !missing.is_empty() {
                let to = self.name(join.to).into();
                unfilled.push(UnfilledJoin { to, missing });
            }
        }
        unfilled
    }

    /// The subgraphs that are under way, each followed by those inside it.
    pub fn subgraphs(&self) -> Result<Vec<SubgraphStatus>> {
        let StatusData {
            graph,
            state,
            machine,
            ..
        } = &*self.0;
        let mut views = Vec::new();
        machine.inspect_subgraphs(graph, state, &[], "", self.progress(), &mut views)?;
        Ok(views.into_iter().map(SubgraphStatus::new).collect())
    }

    /// The message of the error that ended the last run.
    pub fn error(&self) -> Option<&str> {
        self.0.execution.error()
    }

    /// The path of the node whose [error](Self::error) ended the last run. There is none if the error
    /// was the run's own, such as its step limit.
    pub fn failed_node(&self) -> Option<&str> {
        self.0.execution.failure()?.node.as_deref()
    }

    fn progress(&self) -> &Progress {
        &self.0.execution.progress
    }

    fn name(&self, node: u32) -> &str {
        &self.0.graph.node(node).name
    }

    /// The names of the nodes, and the keys of the calls, that lead to `scope`, each followed by a slash.
    fn prefix_of(&self, scope: &[u32]) -> String {
        let mut prefix = String::new();
        for (depth, &task) in scope.iter().enumerate() {
            if let Some(node) = self.due_node(&scope[..depth], task as usize) {
                prefix.push_str(node);
                prefix.push('/');
            }
        }
        prefix
    }

    /// The name of the node of one due task of the graph at `scope`. If `scope` is instead the path of
    /// a task that calls graphs, it is the key of one call.
    fn due_node(&self, scope: &[u32], task: usize) -> Option<&str> {
        if scope.is_empty() {
            return Some(self.name(self.0.machine.due.get(task)?.node));
        }
        let Some(subgraph) = self.progress().subgraph(scope) else {
            let mut calls = self.progress().tasks.get(scope)?.calls.iter();
            let (key, _) = calls.find(|(_, call)| call.position as usize == task)?;
            return Some(key);
        };
        Some(&subgraph.frontier.due.get(task)?.node)
    }
}

// Written by hand, so that the state need not be `Debug`.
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
