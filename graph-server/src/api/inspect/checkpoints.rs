//! A thread's checkpoints, without their states.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use stepgraph::{Checkpoint, CheckpointId, HistoryStream, Origin, Phase};

use crate::api::input::{Caller, Params, Shared};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{step_number, timestamp};
use crate::threads::FoundThread;

const PAGE: usize = 50;

/// All checkpoints, newest first, each with whether it leads to the thread's head.
struct Walk {
    history: HistoryStream,
    /// The next checkpoint on the way back from the head.
    wanted: Option<CheckpointId>,
}

impl Walk {
    async fn begin(app: &App, caller: &Caller) -> ApiResult<Self> {
        let found = FoundThread::get(app, caller.thread()?).await?;
        let thread = found.graph(app)?.thread(found.info.id());
        let history = thread.history().limit(usize::MAX);
        let status = thread.status().await?;
        let wanted = status.checkpoint();
        // What a run adds after the head was read would look like another branch.
        let history = match wanted {
            Some(head) if status.phase() == Phase::Running => history.up_to(head),
            _ => history,
        };
        let history = history.stream();
        Ok(Self { history, wanted })
    }

    async fn next(&mut self) -> ApiResult<Option<(Checkpoint, bool)>> {
        let Some(checkpoint) = self.history.next().await.transpose()? else {
            return Ok(None);
        };
        let is_current = self.wanted == Some(checkpoint.id());
        if is_current {
            self.wanted = checkpoint.parent();
        }
        Ok(Some((checkpoint, is_current)))
    }
}

#[derive(Deserialize)]
pub(super) struct PageQuery {
    /// The page begins below this checkpoint.
    before: Option<CheckpointId>,
    /// The page begins at this step of the current branch.
    step: Option<u64>,
}

#[derive(Serialize)]
pub(super) struct Page {
    entries: Vec<Row>,
    has_older: bool,
}

#[derive(Serialize)]
struct Row {
    id: CheckpointId,
    parent: CheckpointId,
    /// As in the protocol, the first input is step 0.
    step: u64,
    time: String,
    origin: Origin,
    /// How many tasks each node had.
    nodes: BTreeMap<String, usize>,
    /// The fields that were written.
    fields: BTreeSet<String>,
    is_current: bool,
}

impl Row {
    fn new(checkpoint: &Checkpoint, is_current: bool) -> Self {
        let mut nodes = BTreeMap::new();
        let mut fields = BTreeSet::new();
        for (node, update) in checkpoint.changes() {
            *nodes.entry(node.to_owned()).or_default() += 1;
            if let Some(update) = update.as_object() {
                fields.extend(update.keys().cloned());
            }
        }
        Self {
            id: checkpoint.id(),
            parent: parent_of(checkpoint),
            step: step_number(checkpoint.superstep()),
            time: timestamp(checkpoint.time()),
            origin: checkpoint.origin(),
            nodes,
            fields,
            is_current,
        }
    }
}

fn parent_of(checkpoint: &Checkpoint) -> CheckpointId {
    checkpoint.parent().unwrap_or(CheckpointId::EMPTY)
}

/// Its cost follows the distance from the head, since only the way there tells the branches apart.
pub(super) async fn page(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<PageQuery>,
) -> ApiResult<Json<Page>> {
    let mut walk = Walk::begin(&app, &caller).await?;
    let mut entries = Vec::new();
    while let Some((checkpoint, is_current)) = walk.next().await? {
        if entries.len() == PAGE {
            let has_older = true;
            return Ok(Json(Page { entries, has_older }));
        }
        let has_begun = match (query.before, query.step) {
            (Some(before), _) => checkpoint.id() < before,
            (None, Some(step)) => is_current && step_number(checkpoint.superstep()) <= step,
            (None, None) => true,
        };
        if has_begun || !entries.is_empty() {
            entries.push(Row::new(&checkpoint, is_current));
        }
    }
    let has_older = false;
    Ok(Json(Page { entries, has_older }))
}

#[derive(Deserialize)]
pub(super) struct InputQuery {
    message: String,
}

/// Where a message came in. A run from `checkpoint` answers it anew, and one from `parent` replaces it.
#[derive(Serialize)]
pub(super) struct InputPlace {
    checkpoint: CheckpointId,
    parent: CheckpointId,
}

pub(super) async fn input_of(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<InputQuery>,
) -> ApiResult<Json<InputPlace>> {
    let quoted_id = serde_json::Value::from(query.message).to_string();
    let mut walk = Walk::begin(&app, &caller).await?;
    while let Some((checkpoint, is_current)) = walk.next().await? {
        let mut changes = checkpoint.changes();
        if is_current
            && checkpoint.origin() == Origin::Input
            && changes.any(|(_, update)| update["messages"].to_string().contains(&quoted_id))
        {
            return Ok(Json(InputPlace {
                checkpoint: checkpoint.id(),
                parent: parent_of(&checkpoint),
            }));
        }
    }
    Err(ApiError::missing(
        "input with this message in the thread's history",
    ))
}
