//! Makes the engine's schedule for a cron's record.

use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::engine::{Overlap, Schedule};

use crate::app::App;
use crate::crons::{CronRecord, Crons, OnRunCompleted};
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, Strategy, check_size};
use crate::owner::Owner;
use crate::runs::{self, RunBody};

/// The most bytes of a cron's record, with its run, as JSON.
const MAX_SIZE: usize = 256 << 10;

/// The options of a run that make no sense for one that is repeated, or that a cron has its own for.
const NOT_FOR_CRONS: [&str; 9] = [
    "after_seconds",
    "assistant_id",
    "checkpoint",
    "checkpoint_id",
    "command",
    "if_not_exists",
    "on_completion",
    "on_disconnect",
    "strict_resume",
];

/// The fields of a request that belong to the cron's run. They are kept as they came, for `payload`.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct CronRun(Object);

impl JsonSchema for CronRun {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "CronRun".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut schema = RunBody::json_schema(generator);
        if let Some(fields) = schema
            .get_mut("properties")
            .and_then(|fields| fields.as_object_mut())
        {
            fields.retain(|name, _| name != "metadata" && !NOT_FOR_CRONS.contains(&name.as_str()));
        }
        schema
    }
}

impl CronRun {
    /// Puts these fields, and the cron's metadata, into its payload.
    pub(super) fn add_to(&self, cron: &mut CronRecord) -> ApiResult<()> {
        for (name, value) in self.0.iter().filter(|(_, value)| !value.is_null()) {
            if NOT_FOR_CRONS.contains(&name.as_str()) {
                return Err(ApiError::invalid(format_args!(
                    "`{name}` is not supported here"
                )));
            }
            cron.payload.insert(name.clone(), value.clone());
        }
        cron.payload
            .insert("metadata".into(), cron.metadata.clone().into());
        check_size("a cron", &*cron, MAX_SIZE)
    }
}

/// Reads a time in ISO 8601. One without an offset is in UTC.
pub(super) fn parse_time(text: &str) -> ApiResult<SystemTime> {
    let in_utc = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    let time = text.parse::<jiff::Timestamp>().or_else(in_utc).ok();
    match time.and_then(|time| u64::try_from(time.as_microsecond()).ok()) {
        Some(micros) => Ok(SystemTime::UNIX_EPOCH + Duration::from_micros(micros)),
        None => Err(ApiError::invalid(
            "`end_time` is a time since 1970, such as 2030-01-31T09:00:00Z",
        )),
    }
}

/// What a tick does if the run of the tick before it has not ended.
fn overlap_for(strategy: Strategy, has_thread: bool) -> ApiResult<Overlap> {
    match strategy {
        Strategy::Reject => Ok(Overlap::Skip),
        Strategy::Interrupt => Ok(Overlap::Interrupt),
        Strategy::Enqueue if has_thread => Ok(Overlap::Enqueue),
        Strategy::Enqueue => Ok(Overlap::Allow),
        Strategy::Rollback => Err(ApiError::invalid(
            "a cron's `multitask_strategy` cannot be `rollback`",
        )),
    }
}

/// Stores the schedule that a record describes, with its assistant's present settings.
pub(super) async fn add_schedule(app: &App, owner: &Owner, cron: &CronRecord) -> ApiResult<()> {
    let thread = cron
        .thread_id
        .as_ref()
        .map(|id| owner.thread(id))
        .transpose()?;
    if thread.is_some() && cron.on_run_completed.is_some() {
        return Err(ApiError::invalid(
            "`on_run_completed` is only for a cron without a thread",
        ));
    }
    let mut body: RunBody = super::input::from_json(cron.payload.clone().into())?;
    body.metadata
        .insert("cron_id".into(), cron.cron_id.clone().into());
    let overlap = overlap_for(body.multitask_strategy, thread.is_some())?;
    let mut prepared = runs::prepare(app, owner, thread.as_ref(), body).await?;
    prepared.data.temporary = matches!(cron.on_run_completed, Some(OnRunCompleted::Delete));

    let id = Crons::of(app, owner)?.schedule_id(&cron.cron_id);
    let mut schedule = Schedule::new(id, &cron.schedule, prepared.run)
        .data(prepared.data.to_json())
        .overlap(overlap)
        .enabled(cron.enabled);
    if let Some(zone) = &cron.timezone {
        schedule = schedule.time_zone(zone);
    }
    if let Some(end) = &cron.end_time {
        schedule = schedule.until(parse_time(end)?);
    }
    app.engine.add_schedule(schedule).await?;
    Ok(())
}

/// Makes a cron's schedule agree with its record and its assistant, whatever other requests do meanwhile.
///
/// Each request that writes a schedule reads both afterwards, so the last to write leaves it right.
pub(super) async fn sync_schedule(app: &App, owner: &Owner, id: &str) -> ApiResult<()> {
    let crons = Crons::of(app, owner)?;
    let assistants = crate::assistants::Assistants::of(app, owner)?;
    let mut written = None;
    while let Some((cron, version)) = crons.get(id).await? {
        let assistant = assistants.get(&cron.assistant_id).await?;
        let wanted = Some((version, assistant.version));
        if written == wanted {
            return Ok(());
        }
        add_schedule(app, owner, &cron).await?;
        written = wanted;
    }
    app.engine.remove_schedule(&crons.schedule_id(id)).await?;
    Ok(())
}

/// Gives an assistant's crons its new settings. One whose run no longer fits keeps the old ones.
pub(super) async fn sync_schedules_of(app: &App, owner: &Owner, assistant: &str) -> ApiResult<()> {
    let crons = Crons::of(app, owner)?;
    for cron in crons
        .matching(|cron| cron.assistant_id == assistant)
        .await?
    {
        match sync_schedule(app, owner, &cron.cron_id).await {
            Err(error) if error.status.is_client_error() => {
                tracing::warn!(
                    cron = cron.cron_id,
                    error = error.message,
                    "a cron keeps its assistant's old settings"
                );
            }
            synced => synced?,
        }
    }
    Ok(())
}
