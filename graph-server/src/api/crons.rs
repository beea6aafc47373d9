//! The routes of crons, which give a cron's record and the engine's schedule the same contents.

use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use stepgraph::store::Version;

use super::cron_schedule::{CronRun, add_schedule, parse_time, sync_schedule};
use super::detached::detached;
use super::input::{Body, BodyWithNulls, Caller, Shared};
use super::listing::{ListRequest, Listing};
use super::openapi::Api;
use crate::app::App;
use crate::crons::{CronRecord, Crons, OnRunCompleted};
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, check_metadata, contains, new_id, timestamp};
use crate::owner::Owner;

/// How many schedules a search reads at once.
const READS_AT_ONCE: usize = 16;

pub(super) fn routes(api: &mut Api) {
    api.post(
        "/runs/crons",
        "Create a cron whose ticks get new threads",
        create,
    );
    api.post(
        "/threads/{thread_id}/runs/crons",
        "Create a cron on this thread",
        create,
    );
    api.post("/runs/crons/search", "Find crons", search);
    api.post("/runs/crons/count", "Count crons", count);
    api.get("/runs/crons/{cron_id}", "One cron", get);
    api.patch("/runs/crons/{cron_id}", "Change it", update);
    api.delete("/runs/crons/{cron_id}", "Delete it", delete);
}

#[derive(Serialize, JsonSchema)]
struct Cron {
    #[serde(flatten)]
    record: CronRecord,
    user_id: Option<String>,
    /// Null if it is disabled or has reached its end.
    next_run_date: Option<String>,
    /// Why the run of the latest tick was refused, if it was.
    error: Option<String>,
    /// The server's time.
    now: String,
}

async fn show(app: &App, owner: &Owner, record: CronRecord) -> ApiResult<Cron> {
    let id = Crons::of(app, owner)?.schedule_id(&record.cron_id);
    let schedule = app.engine.find_schedule(&id).await?;
    let error = match &schedule {
        Some(schedule) => schedule.error(),
        None => Some("its schedule has not been stored; update the cron to store it"),
    };
    Ok(Cron {
        record,
        user_id: owner.0.clone(),
        error: error.map(String::from),
        next_run_date: schedule
            .and_then(|schedule| schedule.next_tick())
            .map(timestamp),
        now: timestamp(SystemTime::now()),
    })
}

async fn find(crons: &Crons<'_>, caller: &Caller) -> ApiResult<(CronRecord, Version)> {
    let id = caller.cron_id();
    let found = crons.get(id).await?;
    found.ok_or_else(|| ApiError::missing(format_args!("cron `{id}`")))
}

#[derive(Deserialize, JsonSchema)]
struct CronCreate {
    assistant_id: String,
    /// Five fields, or six with the seconds first.
    schedule: String,
    /// An IANA name; UTC by default.
    timezone: Option<String>,
    end_time: Option<String>,
    enabled: Option<bool>,
    /// For a cron without a thread; `delete` by default.
    on_run_completed: Option<OnRunCompleted>,
    #[serde(default)]
    metadata: Object,
    #[serde(flatten)]
    run: CronRun,
}

async fn create(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<CronCreate>,
) -> ApiResult<Json<Cron>> {
    let thread = caller.thread_if_any()?;
    let default_ending = thread.is_none().then_some(OnRunCompleted::Delete);
    let now = timestamp(SystemTime::now());
    let mut record = CronRecord {
        cron_id: new_id(),
        assistant_id: body.assistant_id.clone(),
        thread_id: thread.as_ref().map(|thread| thread.id.clone()),
        schedule: body.schedule,
        timezone: body.timezone,
        end_time: normalize_time(body.end_time.as_deref())?,
        enabled: body.enabled.unwrap_or(true),
        on_run_completed: body.on_run_completed.or(default_ending),
        payload: Object::from_iter([("assistant_id".into(), body.assistant_id.into())]),
        metadata: body.metadata,
        created_at: now.clone(),
        updated_at: now,
    };
    body.run.add_to(&mut record)?;
    let owner = caller.owner;
    // A client that leaves must not stop this between the record and the schedule.
    detached(async move {
        let crons = Crons::of(&app, &owner)?;
        crons.insert(&record).await?;
        if let Err(error) = schedule_new(&app, &owner, &record).await {
            crons.delete(&record.cron_id).await?;
            return Err(error);
        }
        show(&app, &owner, record).await.map(Json)
    })
    .await
}

/// The record is stored by now, so whoever deletes its thread or assistant after these checks finds it.
async fn schedule_new(app: &App, owner: &Owner, record: &CronRecord) -> ApiResult<()> {
    if let Some(id) = &record.thread_id {
        crate::threads::require(app, &owner.thread(id)?).await?;
    }
    sync_schedule(app, owner, &record.cron_id).await
}

fn normalize_time(text: Option<&str>) -> ApiResult<Option<String>> {
    Ok(text.map(parse_time).transpose()?.map(timestamp))
}

async fn get(State(app): Shared, caller: Caller) -> ApiResult<Json<Cron>> {
    let (record, _) = find(&Crons::of(&app, &caller.owner)?, &caller).await?;
    show(&app, &caller.owner, record).await.map(Json)
}

/// `metadata` is merged into the cron's, and each other field replaces its own.
#[derive(Deserialize, JsonSchema)]
struct CronPatch {
    schedule: Option<String>,
    timezone: Option<String>,
    /// Null takes the end away.
    #[serde(default, deserialize_with = "present")]
    end_time: Option<Option<String>>,
    enabled: Option<bool>,
    on_run_completed: Option<OnRunCompleted>,
    metadata: Option<Object>,
    #[serde(flatten)]
    run: CronRun,
}

/// Tells a field that is null from one that is missing.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl CronPatch {
    fn apply(&self, cron: &mut CronRecord) -> ApiResult<()> {
        if let Some(schedule) = &self.schedule {
            cron.schedule.clone_from(schedule);
        }
        if let Some(end_time) = &self.end_time {
            cron.end_time = normalize_time(end_time.as_deref())?;
        }
        cron.timezone = self.timezone.clone().or(cron.timezone.take());
        cron.enabled = self.enabled.unwrap_or(cron.enabled);
        cron.on_run_completed = self.on_run_completed.or(cron.on_run_completed);
        cron.metadata
            .extend(self.metadata.clone().unwrap_or_default());
        cron.updated_at = timestamp(SystemTime::now());
        self.run.add_to(cron)
    }
}

async fn update(
    State(app): Shared,
    caller: Caller,
    BodyWithNulls(patch): BodyWithNulls<CronPatch>,
) -> ApiResult<Json<Cron>> {
    detached(async move {
        let id = caller.cron_id();
        let updated = store_patch(&app, &caller, &patch).await;
        // Whether or not that worked, the schedule may now differ from the record.
        let synced = sync_schedule(&app, &caller.owner, id).await;
        let record = updated?;
        synced?;
        show(&app, &caller.owner, record).await.map(Json)
    })
    .await
}

async fn store_patch(app: &App, caller: &Caller, patch: &CronPatch) -> ApiResult<CronRecord> {
    let crons = Crons::of(app, &caller.owner)?;
    loop {
        let (mut record, version) = find(&crons, caller).await?;
        patch.apply(&mut record)?;
        // This comes first because the engine checks the line, the zone and the run.
        add_schedule(app, &caller.owner, &record).await?;
        if crons.replace(&record, version).await? {
            return Ok(record);
        }
    }
}

async fn delete(State(app): Shared, caller: Caller) -> ApiResult<NoContent> {
    detached(async move {
        let crons = Crons::of(&app, &caller.owner)?;
        let (record, _) = find(&crons, &caller).await?;
        crons.delete(&record.cron_id).await?;
        Ok(NoContent)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CronFilter {
    assistant_id: Option<String>,
    thread_id: Option<String>,
    enabled: Option<bool>,
    #[serde(default)]
    metadata: Object,
}

impl CronFilter {
    async fn find(&self, app: &App, owner: &Owner) -> ApiResult<Vec<CronRecord>> {
        check_metadata(&self.metadata)?;
        let matches = |cron: &CronRecord| {
            self.assistant_id
                .as_ref()
                .is_none_or(|id| *id == cron.assistant_id)
                && (self.thread_id.is_none() || self.thread_id == cron.thread_id)
                && self.enabled.is_none_or(|enabled| enabled == cron.enabled)
                && contains(&cron.metadata, &self.metadata)
        };
        Crons::of(app, owner)?.matching(matches).await
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum SortBy {
    CronId,
    AssistantId,
    ThreadId,
    #[default]
    CreatedAt,
    UpdatedAt,
    NextRunDate,
    EndTime,
}

impl SortBy {
    fn key(self, cron: &Cron) -> Option<&String> {
        let record = &cron.record;
        match self {
            Self::CronId => Some(&record.cron_id),
            Self::AssistantId => Some(&record.assistant_id),
            Self::ThreadId => record.thread_id.as_ref(),
            Self::CreatedAt => Some(&record.created_at),
            Self::UpdatedAt => Some(&record.updated_at),
            Self::NextRunDate => cron.next_run_date.as_ref(),
            Self::EndTime => record.end_time.as_ref(),
        }
    }
}

async fn search(
    State(app): Shared,
    caller: Caller,
    Body(search): Body<ListRequest<CronFilter, SortBy>>,
) -> ApiResult<Listing<Cron>> {
    let records = search.filter.find(&app, &caller.owner).await?;
    let reads = stream::iter(records).map(|record| show(&app, &caller.owner, record));
    let found = reads.buffered(READS_AT_ONCE).try_collect().await?;
    search.page_of(found, SortBy::key)
}

async fn count(
    State(app): Shared,
    caller: Caller,
    Body(filter): Body<CronFilter>,
) -> ApiResult<Json<usize>> {
    Ok(Json(filter.find(&app, &caller.owner).await?.len()))
}
