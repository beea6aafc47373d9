//! The records of crons, and their removal.
//!
//! A cron is a record, which clients see and the quota counts, and a schedule of the engine, which
//! ticks. The record is written first and removed last, so a crash between the two leaves a cron
//! that can be found and deleted, and never a schedule that ticks unseen.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::store::Version;

use crate::app::App;
use crate::error::ApiResult;
use crate::objects::Object;
use crate::owner::{Owner, ThreadId};
use crate::records::Records;

/// The namespace below which each thread lists its crons, so that deleting a thread reads no others.
const BY_THREAD: &str = "by-thread";

/// A cron as it is stored, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CronRecord {
    pub cron_id: String,
    pub assistant_id: String,
    /// Null if each tick gets a new thread.
    pub thread_id: Option<String>,
    pub schedule: String,
    pub timezone: Option<String>,
    pub end_time: Option<String>,
    pub enabled: bool,
    pub on_run_completed: Option<OnRunCompleted>,
    /// The body of each run.
    pub payload: Object,
    pub metadata: Object,
    pub created_at: String,
    pub updated_at: String,
}

/// What becomes of the thread that a tick has made, once its run has ended.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnRunCompleted {
    Delete,
    Keep,
}

/// One owner's crons.
pub(crate) struct Crons<'a> {
    app: &'a App,
    owner: &'a Owner,
    records: Records<CronRecord>,
}

impl<'a> Crons<'a> {
    pub(crate) fn of(app: &'a App, owner: &'a Owner) -> ApiResult<Self> {
        let records = Records::new(&app.store, "crons", owner)?;
        Ok(Self {
            app,
            owner,
            records,
        })
    }

    /// The engine names a tick's new thread after the schedule, which thus makes it the owner's.
    pub(crate) fn schedule_id(&self, id: &str) -> String {
        self.owner.prefix() + id
    }

    pub(crate) async fn get(&self, id: &str) -> ApiResult<Option<(CronRecord, Version)>> {
        self.records.get(id).await
    }

    pub(crate) async fn matching(
        &self,
        test: impl Fn(&CronRecord) -> bool + Send + Sync,
    ) -> ApiResult<Vec<CronRecord>> {
        self.records.matching(test).await
    }

    /// Stores the record of a cron with a new id.
    pub(crate) async fn insert(&self, cron: &CronRecord) -> ApiResult<()> {
        let id = &cron.cron_id;
        let quota = self.app.limits.crons_per_owner;
        let inserted = self
            .records
            .insert(id, cron, quota, |transaction| match &cron.thread_id {
                Some(thread) => transaction.put(&[BY_THREAD, thread], id, &()),
                None => transaction,
            });
        inserted.await.map(drop)
    }

    /// Replaces a record if it still has this version. Returns whether it did.
    pub(crate) async fn replace(&self, cron: &CronRecord, version: Version) -> ApiResult<bool> {
        self.records
            .replace(&cron.cron_id, version, cron, |transaction| transaction)
            .await
    }

    /// Deletes a cron's schedule and record, if they exist.
    pub(crate) async fn delete(&self, id: &str) -> ApiResult<()> {
        let schedule = self.schedule_id(id);
        self.app.engine.remove_schedule(&schedule).await?;
        let removed = self
            .records
            .remove(id, |transaction, cron| match &cron.thread_id {
                Some(thread) => transaction.delete(&[BY_THREAD, thread], id),
                None => transaction,
            });
        removed.await?;
        // An update may have put the schedule back while the record was still there.
        self.app.engine.remove_schedule(&schedule).await?;
        Ok(())
    }

    pub(crate) async fn delete_of_assistant(&self, assistant: &str) -> ApiResult<()> {
        for cron in self.matching(|cron| cron.assistant_id == assistant).await? {
            self.delete(&cron.cron_id).await?;
        }
        Ok(())
    }
}

/// Deletes the crons that run on a thread.
pub(crate) async fn delete_of_thread(app: &App, thread: &ThreadId) -> ApiResult<()> {
    let crons = Crons::of(app, &thread.owner)?;
    for listed in crons.records.store.search(&[BY_THREAD, &thread.id]).await? {
        crons.delete(listed.key()).await?;
    }
    Ok(())
}
