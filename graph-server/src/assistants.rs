//! Assistants: named and versioned settings for a graph.
//!
//! Each graph has a system assistant of its own name, which all owners share. It is not stored and
//! cannot be changed. All others are their owner's.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::AnyGraph;
use stepgraph::store::{Transaction, Version};

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, check_size, timestamp};
use crate::owner::Owner;
use crate::records::Records;

/// How many of an assistant's versions are kept. One transaction must be able to delete them all.
const MAX_VERSIONS: u32 = 500;

/// The most bytes of an assistant, as JSON.
const MAX_SIZE: usize = 256 << 10;

const VERSIONS: &str = "versions";

/// One version of an assistant. It is stored in this form, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Assistant {
    pub assistant_id: String,
    pub graph_id: String,
    pub name: String,
    pub description: Option<String>,
    pub config: Object,
    pub context: Object,
    pub metadata: Object,
    pub version: u32,
    pub created_at: String,
    pub updated_at: String,
}

impl Assistant {
    /// Its times are fixed, so that every replica sorts it alike.
    fn system(graph: &AnyGraph) -> Self {
        Self {
            assistant_id: graph.name().into(),
            graph_id: graph.name().into(),
            name: graph.name().into(),
            description: graph.diagram().description().map(String::from),
            config: Object::new(),
            context: Object::new(),
            metadata: Object::from_iter([("created_by".into(), "system".into())]),
            version: 1,
            created_at: timestamp(SystemTime::UNIX_EPOCH),
            updated_at: timestamp(SystemTime::UNIX_EPOCH),
        }
    }

    fn check_size(&self) -> ApiResult<()> {
        check_size("an assistant", self, MAX_SIZE)
    }
}

/// An assistant as it is stored. Each of its versions is also an item of its own.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The version that runs use.
    current: Assistant,
    /// The highest version that has been made.
    newest: u32,
}

impl Record {
    fn kept_versions(&self) -> impl DoubleEndedIterator<Item = u32> + use<> {
        self.newest.saturating_sub(MAX_VERSIONS) + 1..=self.newest
    }
}

/// The graph that an assistant runs, and the assistant. A graph's name is its system assistant's id.
pub(crate) async fn resolve<'a>(
    app: &'a App,
    owner: &Owner,
    id: &str,
) -> ApiResult<(&'a AnyGraph, Assistant)> {
    let assistant = Assistants::of(app, owner)?.get(id).await?;
    Ok((app.graph(&assistant.graph_id)?, assistant))
}

/// The assistants that one owner can use.
pub(crate) struct Assistants<'a> {
    app: &'a App,
    records: Records<Record>,
}

impl<'a> Assistants<'a> {
    pub(crate) fn of(app: &'a App, owner: &Owner) -> ApiResult<Self> {
        let records = Records::new(&app.store, "assistants", owner)?;
        Ok(Self { app, records })
    }

    pub(crate) async fn get(&self, id: &str) -> ApiResult<Assistant> {
        if let Some(graph) = self.app.graphs.get(id) {
            return Ok(Assistant::system(graph));
        }
        Ok(self.record(id).await?.0.current)
    }

    /// Those that pass `test`: first the system's, and then the owner's, each in the order of their ids.
    pub(crate) async fn matching(
        &self,
        test: impl Fn(&Assistant) -> bool + Send + Sync,
    ) -> ApiResult<Vec<Assistant>> {
        let system = self.app.graphs.values().map(Assistant::system);
        let mut found: Vec<_> = system.filter(&test).collect();
        // A graph that was added later hides a stored assistant of its name.
        let is_wanted = |record: &Record| {
            !self.is_system(&record.current.assistant_id) && test(&record.current)
        };
        let stored = self.records.matching(is_wanted).await?;
        found.extend(stored.into_iter().map(|record| record.current));
        Ok(found)
    }

    /// Stores a new assistant, unless its id is taken. Returns whether it did.
    pub(crate) async fn create(&self, assistant: &Assistant) -> ApiResult<bool> {
        assistant.check_size()?;
        let id = &assistant.assistant_id;
        if self.is_system(id) {
            return Ok(false);
        }
        let record = Record {
            current: assistant.clone(),
            newest: assistant.version,
        };
        let quota = self.app.limits.assistants_per_owner;
        self.records
            .insert(id, &record, quota, |transaction| {
                put_version(transaction, assistant)
            })
            .await
    }

    /// Makes a new version from the current one, and makes it current.
    pub(crate) async fn update(
        &self,
        id: &str,
        change: impl Fn(&mut Assistant) -> ApiResult<()>,
    ) -> ApiResult<Assistant> {
        loop {
            let (mut record, read) = self.record(id).await?;
            change(&mut record.current)?;
            record.newest += 1;
            record.current.version = record.newest;
            record.current.updated_at = timestamp(SystemTime::now());
            record.current.check_size()?;
            let replaced = self.records.replace(id, read, &record, |transaction| {
                let transaction = put_version(transaction, &record.current);
                match record.newest.checked_sub(MAX_VERSIONS) {
                    Some(oldest) => transaction.delete(&[VERSIONS, id], &oldest.to_string()),
                    None => transaction,
                }
            });
            if replaced.await? {
                return Ok(record.current);
            }
        }
    }

    /// Makes an earlier or later version the current one.
    pub(crate) async fn set_current(&self, id: &str, version: u32) -> ApiResult<Assistant> {
        loop {
            let (mut record, read) = self.record(id).await?;
            let wanted = self.version(id, version).await?;
            record.current = wanted.ok_or_else(|| {
                ApiError::missing(format_args!("version {version} of assistant `{id}`"))
            })?;
            record.current.updated_at = timestamp(SystemTime::now());
            if self
                .records
                .replace(id, read, &record, |transaction| transaction)
                .await?
            {
                return Ok(record.current);
            }
        }
    }

    /// The numbers of an assistant's versions, newest first.
    pub(crate) async fn version_numbers(&self, id: &str) -> ApiResult<Vec<u32>> {
        if self.is_system(id) {
            return Ok(vec![1]);
        }
        Ok(self.record(id).await?.0.kept_versions().rev().collect())
    }

    pub(crate) async fn version(&self, id: &str, version: u32) -> ApiResult<Option<Assistant>> {
        if let Some(graph) = self.app.graphs.get(id) {
            return Ok((version == 1).then(|| Assistant::system(graph)));
        }
        Ok(self
            .records
            .store
            .get(&[VERSIONS, id], &version.to_string())
            .await?)
    }

    /// Fails unless the assistant exists and is the owner's own.
    pub(crate) async fn check_changeable(&self, id: &str) -> ApiResult<()> {
        self.record(id).await.map(drop)
    }

    /// Deletes an assistant with its versions, if it exists.
    pub(crate) async fn delete(&self, id: &str) -> ApiResult<()> {
        let removed = self.records.remove(id, |mut transaction, record| {
            for version in record.kept_versions() {
                transaction = transaction.delete(&[VERSIONS, id], &version.to_string());
            }
            transaction
        });
        removed.await.map(drop)
    }

    fn is_system(&self, id: &str) -> bool {
        self.app.graphs.contains_key(id)
    }

    async fn record(&self, id: &str) -> ApiResult<(Record, Version)> {
        if self.is_system(id) {
            return Err(ApiError::conflict(format_args!(
                "the system assistant `{id}` cannot be changed; create an assistant of your own"
            )));
        }
        let found = self.records.get(id).await?;
        found.ok_or_else(|| ApiError::missing(format_args!("assistant `{id}`")))
    }
}

fn put_version<'a>(transaction: Transaction<'a>, assistant: &Assistant) -> Transaction<'a> {
    let namespace = [VERSIONS, &assistant.assistant_id];
    transaction.put(&namespace, &assistant.version.to_string(), assistant)
}
