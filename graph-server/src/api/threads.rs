//! Threads: creating, finding and deleting them.

use std::collections::{BTreeMap, HashSet};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stepgraph::{Phase, Query, Summary};

use super::input::{Body, Caller, Page, Shared, check_metadata};
use super::known::Known;
use super::openapi::Api;
use super::states;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, Thread, ThreadStatus, contains, timestamp};
use crate::owner::{Owner, ThreadId};
use crate::runs;

pub(super) fn routes(api: &mut Api) {
    api.post("/threads", "Create a thread", create);
    api.post("/threads/search", "Find threads", search);
    api.get("/threads/{thread_id}", "One thread", one);
    api.delete(
        "/threads/{thread_id}",
        "Cancel its runs and delete it",
        delete,
    );
}

impl Known {
    /// Without its values and interrupts.
    fn outline(&self, is_busy: bool) -> Thread {
        let (made, summary) = (
            self.created.as_ref().map(|created| created.time),
            self.summary.as_ref(),
        );
        let created = made
            .or(summary.map(Summary::created_at))
            .unwrap_or_else(std::time::SystemTime::now);
        Thread {
            thread_id: self.id.id.clone(),
            created_at: timestamp(created),
            updated_at: timestamp(summary.map_or(created, Summary::updated_at)),
            metadata: self.metadata(),
            status: match summary.map(Summary::phase) {
                _ if is_busy => ThreadStatus::Busy,
                Some(Phase::Running | Phase::Drained) => ThreadStatus::Busy,
                Some(Phase::Paused) => ThreadStatus::Interrupted,
                Some(Phase::Failed) => ThreadStatus::Error,
                _ => ThreadStatus::Idle,
            },
            values: Value::Null,
            interrupts: BTreeMap::new(),
        }
    }

    async fn fill(&self, app: &App, outline: Thread) -> ApiResult<Thread> {
        let state = states::standing(app, self, false).await?;
        let asking = state
            .tasks
            .into_iter()
            .filter(|task| !task.interrupts.is_empty());
        Ok(Thread {
            values: state.values,
            interrupts: asking.map(|task| (task.id, task.interrupts)).collect(),
            ..outline
        })
    }

    async fn show(&self, app: &App) -> ApiResult<Json<Thread>> {
        let is_busy = !runs::open_runs(app, &self.id).await?.is_empty();
        self.fill(app, self.outline(is_busy)).await.map(Json)
    }
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    #[default]
    Raise,
    DoNothing,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ThreadCreate")]
pub(super) struct Create {
    thread_id: Option<String>,
    metadata: Object,
    if_exists: IfExists,
}

pub(super) async fn create(
    State(app): Shared,
    caller: Caller,
    Body(create): Body<Create>,
) -> ApiResult<Json<Thread>> {
    let id = caller.owner.thread(
        &create
            .thread_id
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
    )?;
    check_metadata(&create.metadata)?;
    let turn = app.admissions.lock(&id.key()).await;
    match Known::find(&app, id.clone()).await? {
        None => app.ledger.create_thread(&id, &create.metadata).await?,
        Some(_) if create.if_exists == IfExists::DoNothing => {}
        Some(_) => {
            return Err(ApiError::conflict(format_args!(
                "thread `{}` already exists",
                id.id
            )));
        }
    }
    drop(turn);
    Known::get(&app, id).await?.show(&app).await
}

pub(super) async fn one(State(app): Shared, caller: Caller) -> ApiResult<Json<Thread>> {
    Known::get(&app, caller.thread()?).await?.show(&app).await
}

pub(super) async fn delete(State(app): Shared, caller: Caller) -> ApiResult<StatusCode> {
    let id = Known::get(&app, caller.thread()?).await?.id;
    runs::cancel_all(&app, &id).await?;
    app.archive.delete(&id.key()).await?;
    runs::forget_all(&app, &id).await?;
    app.ledger.delete_thread(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    ThreadId,
    Status,
    #[default]
    CreatedAt,
    #[serde(alias = "state_updated_at")]
    UpdatedAt,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SortOrder {
    Asc,
    #[default]
    Desc,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ThreadSearch")]
pub(super) struct Search {
    metadata: Object,
    values: Object,
    ids: Option<Vec<String>>,
    status: Option<ThreadStatus>,
    sort_by: SortBy,
    sort_order: SortOrder,
    #[serde(flatten)]
    page: Page,
}

async fn owned_by(app: &App, owner: &Owner) -> ApiResult<Vec<Known>> {
    const BATCH: usize = 1000;
    let (prefix, mut all) = (owner.prefix(), BTreeMap::new());
    let known = |key: &str| Known {
        id: ThreadId {
            owner: owner.clone(),
            id: key[prefix.len()..].into(),
        },
        summary: None,
        created: None,
    };
    for created in app.ledger.created_by(owner).await? {
        let blank = known(&created.key);
        all.insert(
            created.key.clone(),
            Known {
                created: Some(created),
                ..blank
            },
        );
    }
    let mut after = Some(prefix.clone());
    while let Some(last) = after {
        let mut batch = app
            .checkpointer
            .list(&Query::new().after(last).limit(BATCH))
            .await?;
        batch.retain(|summary| summary.id().starts_with(&prefix));
        after = batch.get(BATCH - 1).map(|summary| summary.id().into());
        for summary in batch
            .into_iter()
            .filter(|summary| app.graphs.contains_key(summary.graph()))
        {
            let entry = all
                .entry(summary.id().into())
                .or_insert_with(|| known(summary.id()));
            entry.summary = Some(summary);
        }
    }
    Ok(all.into_values().collect())
}

pub(super) async fn search(
    State(app): Shared,
    caller: Caller,
    Body(search): Body<Search>,
) -> ApiResult<Json<Vec<Thread>>> {
    let (offset, limit) = search.page.bounds()?;
    let open = app.engine.open_runs(&caller.owner.prefix()).await?;
    let busy: HashSet<_> = open.iter().map(|run| run.thread().to_owned()).collect();
    let all = owned_by(&app, &caller.owner).await?.into_iter();
    let mut found: Vec<_> = all
        .map(|known| (known.outline(busy.contains(&known.id.key())), known))
        .collect();
    found.retain(|(thread, _)| {
        contains(&thread.metadata, &search.metadata)
            && search.status.is_none_or(|status| status == thread.status)
            && search
                .ids
                .as_ref()
                .is_none_or(|ids| ids.contains(&thread.thread_id))
    });
    found.sort_by(|(a, _), (b, _)| match search.sort_by {
        SortBy::ThreadId => a.thread_id.cmp(&b.thread_id),
        SortBy::Status => a.status.cmp(&b.status),
        SortBy::CreatedAt => a.created_at.cmp(&b.created_at),
        SortBy::UpdatedAt => a.updated_at.cmp(&b.updated_at),
    });
    if search.sort_order == SortOrder::Desc {
        found.reverse();
    }
    // Only a search by values has to read the threads before the page.
    let unread = if search.values.is_empty() { offset } else { 0 };
    let (mut to_skip, mut page) = (offset - unread, Vec::new());
    for (outline, known) in found.into_iter().skip(unread) {
        if page.len() == limit {
            break;
        }
        // A thread that cannot be read is listed all the same, so that it can be found and deleted.
        let thread = known.fill(&app, outline).await.unwrap_or_else(|_| Thread {
            status: ThreadStatus::Error,
            ..known.outline(false)
        });
        if search.values.is_empty()
            || thread
                .values
                .as_object()
                .is_some_and(|values| contains(values, &search.values))
        {
            page.extend((to_skip == 0).then_some(thread));
            to_skip = to_skip.saturating_sub(1);
        }
    }
    Ok(Json(page))
}
