//! A thread's states as clients see them: the head with its tasks, and the entries of its history.

use std::collections::HashMap;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use stepgraph::{AnyGraph, CheckpointId, Origin, PendingQuestion, SubgraphStatus};

use super::lookup::FoundThread;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Checkpoint, Object, State, Task, timestamp};
use crate::stream::plain_update;

/// Reads the checkpoint that a request names in either of its two ways. `None` means the latest.
pub(crate) fn checkpoint_id(
    checkpoint: Option<Checkpoint>,
    id: Option<String>,
) -> ApiResult<Option<CheckpointId>> {
    let checkpoint = checkpoint.unwrap_or_default();
    if checkpoint
        .checkpoint_ns
        .is_some_and(|namespace| !namespace.is_empty())
    {
        return Err(ApiError::invalid(
            "a subgraph has no checkpoints of its own; only its present state can be read",
        ));
    }
    let Some(id) = checkpoint.checkpoint_id.or(id).filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    match id.parse() {
        Ok(id) => Ok(Some(id)),
        Err(_) => Err(ApiError::missing(format_args!("checkpoint `{id}`"))),
    }
}

/// Reads the thread as it stands, with its tasks. [`with_history_entry`] adds what only the history has.
pub(crate) async fn read_head(
    app: &App,
    thread: &FoundThread,
    with_subgraphs: bool,
) -> ApiResult<State> {
    let id = &thread.id.id;
    if thread.info.summary().is_none() {
        return Ok(new_state(Checkpoint::new(id, None), json!({}), Vec::new()));
    }
    let status = thread.graph(app)?.thread(thread.info.id()).status().await?;
    // The updates of finished tasks may not fit together, and the thread must still be readable.
    let values = status.preview().or_else(|_| status.values())?;
    let next = status.unfinished().into_iter().map(String::from).collect();
    let mut state = new_state(Checkpoint::new(id, status.checkpoint()), values, next);
    let work = PendingWork {
        app,
        questions: status.questions(),
        subgraphs: status.subgraphs()?,
        error: status.error(),
        failed_node: status.failed_node(),
        with_subgraphs,
    };
    work.add_to(&mut state, "");
    if !work.questions.is_empty() {
        let questions = work.questions.iter().map(describe_question).collect();
        state.metadata.insert("questions".into(), questions);
    }
    Ok(state)
}

pub(crate) fn with_history_entry(head: State, entry: State) -> State {
    State {
        parent_checkpoint: entry.parent_checkpoint,
        created_at: entry.created_at,
        metadata: entry.metadata.into_iter().chain(head.metadata).collect(),
        ..head
    }
}

/// An entry of the thread's history.
pub(crate) fn past_state(thread: &str, checkpoint: &stepgraph::Checkpoint) -> State {
    let source = match checkpoint.origin() {
        Origin::Input => "input",
        Origin::Step => "loop",
        _ => "update",
    };
    let next = checkpoint.next().into_iter().map(String::from).collect();
    let id = Checkpoint::new(thread, Some(checkpoint.id()));
    let mut state = new_state(id, checkpoint.values().to_json(), next);
    let parent = checkpoint.parent().unwrap_or(CheckpointId::EMPTY);
    state.parent_checkpoint = Some(Checkpoint::new(thread, Some(parent)));
    state.created_at = Some(timestamp(checkpoint.time()));
    state.metadata.extend(checkpoint.metadata().clone());
    let step = checkpoint.superstep() as i64 - 1;
    state
        .metadata
        .extend(step_metadata(source, step, writes_of(checkpoint)));
    state
}

/// The entry with which the history begins, at step -1. A run from it replaces the first input.
pub(crate) fn empty_state(thread: &FoundThread, graph: &AnyGraph) -> ApiResult<State> {
    let id = Checkpoint::new(&thread.id.id, Some(CheckpointId::EMPTY));
    let mut state = new_state(id, graph.defaults()?, vec!["__start__".into()]);
    state.created_at = Some(timestamp(thread.info.created_at()));
    state
        .metadata
        .extend(step_metadata("input", -1, Object::new()));
    Ok(state)
}

fn step_metadata(source: &str, step: i64, writes: Object) -> [(String, Json); 4] {
    [
        ("source".into(), source.into()),
        ("step".into(), step.into()),
        ("parents".into(), json!({})),
        ("writes".into(), writes.into()),
    ]
}

fn writes_of(checkpoint: &stepgraph::Checkpoint) -> Object {
    let mut writes = Object::new();
    for (node, update) in checkpoint.changes() {
        let node = if node == "START" { "__start__" } else { node };
        // The tasks of a fan-out have one name.
        let name = if writes.contains_key(node) {
            format!("{node} #{}", writes.len() + 1)
        } else {
            node.into()
        };
        writes.insert(name, plain_update(update));
    }
    writes
}

/// A state with one task for each node in `next`.
fn new_state(checkpoint: Checkpoint, values: Json, next: Vec<String>) -> State {
    let new_task = |(position, name): (usize, &String)| Task {
        id: hex::encode(&Sha256::digest(json!([checkpoint, position, name]).to_string())[..16]),
        name: name.clone(),
        error: None,
        interrupts: Vec::new(),
        checkpoint: None,
        state: None,
        result: Json::Null,
    };
    State {
        values,
        tasks: next.iter().enumerate().map(new_task).collect(),
        next,
        interrupts: Vec::new(),
        checkpoint,
        parent_checkpoint: None,
        created_at: None,
        metadata: Object::new(),
    }
}

fn describe_question(question: &PendingQuestion) -> (String, Json) {
    let deadline = question.deadline().map(timestamp);
    let about = json!({
        "name": question.name(),
        "node": question.node(),
        "deadline": deadline,
        "default": question.default_answer(),
    });
    (question.id().to_string(), about)
}

/// What the unfinished tasks of a thread have come to, at any depth of subgraphs.
struct PendingWork<'a> {
    app: &'a App,
    questions: Vec<PendingQuestion>,
    subgraphs: Vec<SubgraphStatus>,
    error: Option<&'a str>,
    failed_node: Option<&'a str>,
    with_subgraphs: bool,
}

impl PendingWork<'_> {
    /// Fills in the tasks of the graph whose nodes' paths begin with `scope`.
    fn add_to(&self, state: &mut State, scope: &str) {
        let in_scope = |question: &&PendingQuestion| question.node().starts_with(scope);
        let mut questions: Vec<_> = self.questions.iter().filter(in_scope).collect();
        let mut subgraphs: Vec<_> = self.subgraphs.iter().collect();
        state.interrupts = self.app.interrupts(questions.iter().copied());
        let interrupts = state.interrupts.iter();
        let by_id: HashMap<_, _> = interrupts.map(|each| (&*each.id, each)).collect();
        for (position, task) in state.tasks.iter_mut().enumerate() {
            let path = format!("{scope}{}", task.name);
            // Of several tasks of one node, each gets one question and the last gets the rest.
            let has_later_twin = state.next[position + 1..].contains(&task.name);
            let share = if has_later_twin { 1 } else { usize::MAX };
            let asked = questions.extract_if(.., |question| is_within(question.node(), &path));
            // They are taken from the state's list, in which each approval names the calls of all tasks.
            let ids = asked.take(share).map(|question| question.id().to_string());
            let listed = ids.filter_map(|id| by_id.get(&*id));
            task.interrupts = listed.map(|&interrupt| interrupt.clone()).collect();
            // An error that is no node's is shown on every task.
            if self.failed_node.is_none_or(|node| is_within(node, &path)) {
                task.error = self.error.map(String::from);
            }

            let Some(subgraph) = subgraphs.extract_if(.., |inner| inner.node == path).next() else {
                continue;
            };
            let checkpoint = checkpoint_of_task(&state.checkpoint, task);
            if self.with_subgraphs {
                let values = subgraph.values.to_json();
                let mut inner = new_state(checkpoint.clone(), values, subgraph.next.clone());
                self.add_to(&mut inner, &format!("{path}/"));
                task.state = Some(Box::new(inner));
            }
            task.checkpoint = Some(checkpoint);
        }
    }
}

fn is_within(path: &str, node: &str) -> bool {
    let rest = path.strip_prefix(node);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Names the subgraph that `task` runs. Its namespace has each level's task, joined by bars.
fn checkpoint_of_task(outer: &Checkpoint, task: &Task) -> Checkpoint {
    let namespace = match outer.checkpoint_ns.as_deref() {
        None | Some("") => format!("{}:{}", task.name, task.id),
        Some(outer) => format!("{outer}|{}:{}", task.name, task.id),
    };
    Checkpoint {
        checkpoint_ns: Some(namespace),
        ..outer.clone()
    }
}
