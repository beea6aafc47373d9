//! Refuses the records that a later process could not decode.
//!
//! A run calls these just before it appends a record, if its `RunEnv::reads_back` is set.

use crate::error::Result;
use crate::graph::Topology;
use crate::record::{Commit, DueTask, StoredResult};
use crate::state::{State, unreadable};

/// Checks a commit's update, its reducers' results and the inputs that it sends.
pub(super) fn check_commit<S: State>(graph: &Topology<S>, commit: &Commit) -> Result<()> {
    if let Some(writes) = &commit.writes {
        graph.schema.check_writes(writes)?;
    }
    graph.schema.check_ops(&commit.ops)?;
    check_inputs(graph, &commit.due)
}

/// Checks a parallel task's update and the inputs that it sends.
pub(super) fn check_result<S: State>(graph: &Topology<S>, result: &StoredResult) -> Result<()> {
    graph.schema.check_writes(&result.writes)?;
    check_inputs(graph, &result.goto)
}

fn check_inputs<S: State>(graph: &Topology<S>, tasks: &[DueTask]) -> Result<()> {
    for task in tasks {
        if let Some(input) = &task.input
            && let Some(definition) = &graph.node(graph.find(&task.node)?).definition
            && let Err(error) = (definition.decode_input)(input)
        {
            let error = error.with_subject(format_args!("input of `{}`", task.node));
            return Err(unreadable(error));
        }
    }
    Ok(())
}
