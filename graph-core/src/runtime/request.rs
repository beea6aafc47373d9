//! What a caller wants of a thread, as plain data.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Graph;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::CheckpointId;
use crate::node::{Answer, Extensions, Watcher};
use crate::record::{Durability, Settings};
use crate::state::State;
use crate::store::Store;
use crate::value::Value;

const DEFAULT_STEP_LIMIT: u64 = 10_000;

pub(super) struct Request<S: State> {
    pub graph: Graph<S>,
    /// `None` for a run that is not stored.
    pub thread: Option<Arc<str>>,
    pub entry: Entry<S>,
    pub options: Options,
    /// An edit to write with the claim.
    pub edit: Option<S::Update>,
}

#[derive(Clone)]
pub(super) enum Entry<S: State> {
    Start(S::Update),
    Proceed,
    Resume(Vec<Answer>),
    Recover,
    Wake,
    // These three write, but run no node.
    Edit {
        update: S::Update,
        as_node: Option<String>,
    },
    Fork,
    Cancel,
}

pub(super) struct Options {
    /// Names the run in its writes.
    pub writer: u64,
    pub at: Option<CheckpointId>,
    pub settings: Settings,
    /// Unless it is set, subgraphs follow the step limit.
    pub subgraph_step_limit: Option<u64>,
    pub thread_metadata: BTreeMap<String, Value>,
    /// The nodes that replace the due tasks.
    pub go_to: Vec<String>,
    /// The tip that the thread must have, if it matters.
    pub unchanged: Option<Option<Tip>>,
    pub store: Option<Store>,
    pub extensions: Extensions,
    pub control: Option<Control>,
    pub watcher: Option<Watcher>,
    pub discard_pending: bool,
    pub pass_breakpoints: bool,
    pub take_over: bool,
    /// An option that could not be taken, to report when the run is awaited.
    pub invalid: Option<Error>,
}

impl<S: State> Request<S> {
    pub(super) fn new(graph: &Graph<S>, thread: Option<Arc<str>>, entry: Entry<S>) -> Self {
        let settings = Settings {
            step_limit: DEFAULT_STEP_LIMIT,
            subgraph_step_limit: DEFAULT_STEP_LIMIT,
            concurrency: None,
            durability: Durability::default(),
            before: Vec::new(),
            after: Vec::new(),
            metadata: BTreeMap::new(),
        };
        let options = Options {
            writer: crate::random::token(),
            at: None,
            settings,
            subgraph_step_limit: None,
            thread_metadata: BTreeMap::new(),
            go_to: Vec::new(),
            unchanged: None,
            store: graph.services.store.clone(),
            extensions: graph.services.extensions.clone(),
            control: None,
            watcher: None,
            discard_pending: false,
            pass_breakpoints: false,
            take_over: false,
            invalid: None,
        };
        Self {
            graph: graph.clone(),
            thread,
            entry,
            options,
            edit: None,
        }
    }

    /// The settings as given, once they are found to make sense.
    pub(super) fn settings(&self) -> Result<Settings> {
        let Options {
            settings,
            subgraph_step_limit,
            invalid,
            ..
        } = &self.options;
        invalid.clone().map_or(Ok(()), Err)?;
        let may_edit = matches!(self.entry, Entry::Proceed)
            || self.options.go_to.is_empty() && matches!(self.entry, Entry::Resume(_));
        if (self.edit.is_some() || !self.options.go_to.is_empty()) && !may_edit {
            return Err(Error::usage(
                "`edit` goes with `proceed` or `resume`, and `go_to` with `proceed`",
            ));
        }
        let known = |path: &&String| match path.strip_suffix("/*") {
            Some(subgraph) => self.graph.diagram().has(subgraph),
            None => *path == "*" || self.graph.diagram().has(path),
        };
        if let Some(path) = settings
            .before
            .iter()
            .chain(&settings.after)
            .find(|path| !known(path))
        {
            return Err(Error::usage(format!(
                "there is no node `{path}` to pause at"
            )));
        }
        Ok(Settings {
            subgraph_step_limit: subgraph_step_limit.unwrap_or(settings.step_limit),
            ..settings.clone()
        })
    }
}
