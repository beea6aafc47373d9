//! Turns a typed run into one in JSON, which an engine can store.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::erased::GraphHandle;
use super::request::{Action, LocalOptions, Options};
use super::run::AnyRun;
use crate::error::{Error, Result};
use crate::runtime::{Run, RunKind, RunOptions};
use crate::state::{Schema, State};
use crate::value::Value;

/// The same run with the same options, and its input as JSON.
///
/// JSON has one `null` for every empty value and for a float that is not finite. Input that sets a
/// `skip` field is refused when the run is used.
impl<S: State> From<Run<S>> for AnyRun {
    fn from(run: Run<S>) -> Self {
        let typed = run.into_request();
        let handle = GraphHandle {
            graph: Arc::new(typed.graph),
            schemas: Arc::default(),
        };
        let mut run = Self::new(handle, typed.thread, Action::Proceed);
        match convert(typed.kind, typed.edit, typed.options) {
            Ok((action, options, local)) => {
                run.request.action = action;
                run.request.options = options;
                run.request.local = local;
            }
            Err(error) => run.request.invalid = Some(error),
        }
        run
    }
}

fn convert<S: State>(
    kind: RunKind<S>,
    edit: Option<S::Update>,
    typed: RunOptions,
) -> Result<(Action, Options, LocalOptions)> {
    if let Some(error) = typed.invalid {
        return Err(error);
    }
    let schema = Schema::<S>::new();
    let action = match kind {
        RunKind::Start(input) => Action::Start(schema.whole_update_to_json(&input)?),
        RunKind::Resume(answers) => Action::Resume(answers),
        RunKind::Proceed => Action::Proceed,
        RunKind::Recover => Action::Recover,
        RunKind::Wake => Action::Wake,
        RunKind::Edit { .. } | RunKind::Fork => {
            return Err(Error::usage("an edit or a fork is not a run"));
        }
    };
    let edit = edit.map(|update| schema.whole_update_to_json(&update));
    let settings = typed.settings;
    let options = Options {
        step_limit: Some(settings.step_limit),
        subgraph_step_limit: typed.subgraph_step_limit,
        concurrency: settings.concurrency.map(|nodes| nodes as usize),
        durability: Some(settings.durability),
        edit: edit.transpose()?,
        go_to: typed.go_to,
        pause_before: settings.pause_before,
        pause_after: settings.pause_after,
        metadata: metadata_to_json(settings.metadata),
        thread_metadata: metadata_to_json(typed.thread_metadata),
        at: typed.at,
        discard_pending: typed.discard_pending,
        pass_breakpoints: typed.pass_breakpoints,
        park_after: settings.park_after,
    };
    let mut local = LocalOptions {
        control: typed.control,
        if_unchanged: typed.if_unchanged,
        take_over: typed.take_over,
        once: typed.once,
        ..LocalOptions::default()
    };
    // The graph's own store and context come with the graph, so they are no options of the run.
    if typed.has_own_store {
        local.store = typed.store;
    }
    if typed.has_own_context {
        let context = typed.extensions;
        local.context.push(Box::new(|all| *all = context));
    }
    Ok((action, options, local))
}

fn metadata_to_json(metadata: BTreeMap<String, Value>) -> BTreeMap<String, Json> {
    let entries = metadata.into_iter();
    entries.map(|(key, value)| (key, value.to_json())).collect()
}
