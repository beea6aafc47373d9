//! A thread as clients see it.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde_json::Value as Json;
use stepgraph::catalog::Activity;

use super::lookup::FoundThread;
use super::state::read_head;
use crate::app::App;
use crate::error::ApiResult;
use crate::objects::{Thread, ThreadStatus, timestamp};

pub(crate) fn status_of(activity: Activity) -> ThreadStatus {
    match activity {
        Activity::Busy => ThreadStatus::Busy,
        Activity::Failed => ThreadStatus::Error,
        Activity::Paused => ThreadStatus::Interrupted,
        _ => ThreadStatus::Idle,
    }
}

pub(crate) fn activity_of(status: ThreadStatus) -> Activity {
    match status {
        ThreadStatus::Busy => Activity::Busy,
        ThreadStatus::Error => Activity::Failed,
        ThreadStatus::Interrupted => Activity::Paused,
        ThreadStatus::Idle => Activity::Idle,
    }
}

/// The thread without its values and interrupts, which would take a read of its records.
pub(crate) fn outline(thread: &FoundThread) -> Thread {
    let info = &thread.info;
    let mut metadata = info.metadata();
    if let Some(graph) = info.graph() {
        metadata.insert("graph_id".into(), graph.into());
        metadata.entry("assistant_id").or_insert(graph.into());
    }
    Thread {
        thread_id: thread.id.id.clone(),
        created_at: timestamp(info.created_at()),
        updated_at: timestamp(info.updated_at()),
        metadata,
        status: status_of(info.activity()),
        values: Json::Null,
        interrupts: BTreeMap::new(),
    }
}

/// A thread that cannot be loaded is shown with the status `error` and no values, so that it can be
/// found and deleted. Its state says what is wrong.
pub(crate) async fn show(app: &App, thread: &FoundThread) -> ApiResult<Thread> {
    let mut shown = outline(thread);
    match read_head(app, thread, false).await {
        Ok(state) => {
            shown.values = state.values;
            for task in state.tasks {
                if !task.interrupts.is_empty() {
                    shown.interrupts.insert(task.id, task.interrupts);
                }
            }
        }
        Err(error) if error.status == StatusCode::SERVICE_UNAVAILABLE => return Err(error),
        Err(_) => shown.status = ThreadStatus::Error,
    }
    Ok(shown)
}
