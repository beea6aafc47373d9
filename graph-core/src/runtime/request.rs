//! What a caller wants of a thread, as plain data.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::graph::Graph;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::CheckpointId;
use crate::node::{Answer, EventSender, Extensions};
use crate::record::{Parent, RunSettings};
use crate::state::State;
use crate::store::Store;
use crate::value::Value;

const DEFAULT_STEP_LIMIT: u64 = 10_000;

/// The longest wait for a retry or a limit that a workflow makes in place.
const WORKFLOWS_PARK_AFTER: Duration = Duration::from_secs(5);

/// A run that has not begun. The public builders fill it in, and `execute` carries it out.
pub(crate) struct RunRequest<S: State> {
    pub graph: Graph<S>,
    /// `None` for a run without a thread, which stores nothing.
    pub thread: Option<Arc<str>>,
    pub kind: RunKind<S>,
    pub options: RunOptions,
    /// An edit of the state, to be written together with the claim.
    pub edit: Option<S::Update>,
}

/// Each kind is made by the method of [`Thread`](crate::Thread) that has the same name.
#[derive(Clone)]
pub(crate) enum RunKind<S: State> {
    Start(S::Update),
    Proceed,
    Resume(Vec<Answer>),
    Recover,
    Wake,
    Edit {
        update: S::Update,
        as_node: Option<String>,
    },
    Fork,
}

impl<S: State> RunKind<S> {
    /// Whether it goes on with the tasks that are due.
    pub(super) fn continues(&self) -> bool {
        matches!(
            self,
            Self::Proceed | Self::Resume(_) | Self::Recover | Self::Wake
        )
    }
}

/// Most of these are set by the method of [`Run`](crate::Run) that has the same name.
pub(crate) struct RunOptions {
    /// The random id by which the run's writes are known. It is 0 for a run without a thread.
    pub writer: u64,
    /// The checkpoint at which to begin a new branch.
    pub at: Option<CheckpointId>,
    pub settings: RunSettings,
    /// Unless it is set, subgraphs have the same step limit as the root graph.
    pub subgraph_step_limit: Option<u64>,
    pub thread_metadata: BTreeMap<String, Value>,
    /// The nodes that replace the due tasks.
    pub go_to: Vec<String>,
    /// The tip that the thread must have. `Some(None)` means that it must not exist.
    pub if_unchanged: Option<Option<Tip>>,
    pub store: Option<Store>,
    pub extensions: Extensions,
    /// Whether `store` is the run's own, and not the graph's.
    pub has_own_store: bool,
    /// Whether `extensions` has more than the graph's.
    pub has_own_context: bool,
    pub control: Option<Control>,
    pub events: Option<EventSender>,
    pub discard_pending: bool,
    pub pass_breakpoints: bool,
    pub take_over: bool,
    /// The source and number of an input that is to be given once.
    pub once: Option<(String, u64)>,
    /// Set when the request creates a child, which is left for an engine to run.
    pub parent: Option<Parent>,
    /// Why an option could not be taken. It is reported when the run is awaited.
    pub invalid: Option<Error>,
}

impl<S: State> RunRequest<S> {
    pub(super) fn new(graph: &Graph<S>, thread: Option<Arc<str>>, kind: RunKind<S>) -> Self {
        let mut settings = RunSettings {
            step_limit: DEFAULT_STEP_LIMIT,
            subgraph_step_limit: DEFAULT_STEP_LIMIT,
            ..RunSettings::default()
        };
        if graph.topology.is_workflow {
            settings.step_limit = u64::MAX;
            settings.park_after = Some(WORKFLOWS_PARK_AFTER);
        }
        let options = RunOptions {
            writer: thread.as_ref().map_or(0, |_| crate::random::token()),
            at: None,
            settings,
            subgraph_step_limit: None,
            thread_metadata: BTreeMap::new(),
            go_to: Vec::new(),
            if_unchanged: None,
            store: graph.services.store.clone(),
            extensions: graph.services.extensions.clone(),
            has_own_store: false,
            has_own_context: false,
            control: None,
            events: None,
            discard_pending: false,
            pass_breakpoints: false,
            take_over: false,
            once: None,
            parent: None,
            invalid: None,
        };
        Self {
            graph: graph.clone(),
            thread,
            kind,
            options,
            edit: None,
        }
    }

    /// Whether the run writes to a checkpointer.
    pub(super) fn is_stored(&self) -> bool {
        self.thread.is_some() && self.graph.services.logs.is_some()
    }

    /// False for an edit, a fork and the creation of a child. They only write to the thread, and stop
    /// in the same write as they claim it.
    pub(super) fn runs_nodes(&self) -> bool {
        let only_writes = matches!(self.kind, RunKind::Edit { .. } | RunKind::Fork);
        !only_writes && self.options.parent.is_none()
    }

    /// Whether the run decodes values before it writes them. A debug build does so with any
    /// checkpointer, so that tests find what would fail in production.
    pub(super) fn reads_back(&self) -> bool {
        let logs = self.graph.services.logs.as_ref();
        let is_durable = logs.is_some_and(|logs| logs.checkpointer().is_durable());
        self.is_stored() && (is_durable || cfg!(debug_assertions))
    }

    /// Whether [`Run::edit`](crate::Run::edit) or [`Run::go_to`](crate::Run::go_to) was used.
    pub(super) fn edits_or_jumps(&self) -> bool {
        self.edit.is_some() || !self.options.go_to.is_empty()
    }

    /// Checks that the options make sense together, and returns those that are stored.
    pub(super) fn checked_settings(&self) -> Result<RunSettings> {
        let options = &self.options;
        if let Some(error) = &options.invalid {
            return Err(error.clone());
        }
        let may_edit_or_jump = match self.kind {
            RunKind::Proceed => true,
            RunKind::Resume(_) => options.go_to.is_empty(),
            _ => false,
        };
        if self.edits_or_jumps() && !may_edit_or_jump {
            return Err(Error::usage(
                "`edit` goes with `proceed` or `resume`, and `go_to` with `proceed`",
            ));
        }
        let mut settings = options.settings.clone();
        for path in settings.pause_before.iter().chain(&settings.pause_after) {
            let node = path.strip_suffix("/*").unwrap_or(path);
            if path != "*" && !self.graph.diagram().has(node) {
                let message = format!("there is no node `{path}` to pause at");
                return Err(Error::usage(message));
            }
        }
        // That a workflow has no limit does not free the graphs that it calls of theirs.
        let default = match settings.step_limit {
            u64::MAX if self.graph.topology.is_workflow => DEFAULT_STEP_LIMIT,
            limit => limit,
        };
        settings.subgraph_step_limit = options.subgraph_step_limit.unwrap_or(default);
        Ok(settings)
    }
}
