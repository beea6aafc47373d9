//! A thread's details: an internal log of one record, which is replaced whenever they change.
//!
//! They are kept apart from the thread's own log, so that they can exist before its first run and
//! change while a run holds the thread. Being a record, they are encrypted with the rest.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::checkpoint::internal_ids::details_id;
use crate::checkpoint::{Checkpointer, Records, Summary, Tip, Write, terms};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, MAX_RECORD};
use crate::value::Value;

/// The most bytes of the metadata, as JSON.
const MAX_METADATA: usize = 16 << 10;

/// What is said about a thread apart from its runs. Change the fields of the default.
// They are stored by name, so a field may be added if it has a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// Up to 16 kB, by which the thread can be found.
    pub metadata: Map<String, Json>,
    /// The graph under which the thread is listed until a run has given it one.
    pub graph: Option<String>,
    /// How long the thread is kept after its last update.
    pub lifetime: Option<Duration>,
    /// Whether the end of its lifetime drops only the thread's history, and keeps its latest state.
    pub keeps_latest: bool,
}

/// Details as they are written.
pub(crate) struct StoredDetails {
    pub details: Details,
    pub created: Time,
    pub updated: Time,
    /// When to see whether the lifetime has ended.
    pub wake: Option<Time>,
}

impl Details {
    pub(crate) async fn read(
        checkpointer: &dyn Checkpointer,
        thread: &str,
    ) -> Result<Option<Self>> {
        let records = checkpointer.read(&details_id(thread), 0..1).await?;
        Self::decode(&records).map_err(|error| error.with_subject("its details").in_thread(thread))
    }

    pub(crate) fn decode(records: &Records) -> Result<Option<Self>> {
        let Some((number, bytes)) = records.iter().next() else {
            return Ok(None);
        };
        let value: Value = record::unseal_v2(bytes, number)?;
        value.decode().map(Some)
    }

    fn encode(&self) -> Result<Records> {
        let size = serde_json::to_vec(&self.metadata).map_or(0, |text| text.len());
        if size > MAX_METADATA {
            let message = format!("the metadata takes {size} bytes; the limit is {MAX_METADATA}");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let value = Value::encode(self)?;
        let mut records = Records::new();
        records.push_with(0, |out| record::seal(&value, 0, MAX_RECORD, out))?;
        Ok(records)
    }
}

impl StoredDetails {
    /// Details that are written, for the first time or again, at `now`.
    pub(crate) fn new(details: Details, now: Time) -> Self {
        Self {
            created: now,
            updated: now,
            wake: details.lifetime.map(|lifetime| now.after(lifetime)),
            details,
        }
    }

    /// Fails as `Busy` unless the stored details have `expected_tip`.
    pub(crate) async fn write(
        &self,
        checkpointer: &dyn Checkpointer,
        thread: &str,
        expected_tip: Option<Tip>,
    ) -> Result<()> {
        let graph = details_id(self.details.graph.as_deref().unwrap_or_default());
        let mut summary = Summary::new(&details_id(thread), &graph, self.created);
        Arc::make_mut(&mut summary.header).terms = terms::of_metadata(&self.details.metadata);
        summary.updated = self.updated;
        summary.wake = self.wake;
        summary.tip = Tip {
            next: 1,
            writer: crate::random::token(),
        };
        let write = Write {
            expected_tip,
            records: &self.details.encode()?,
            summary: &summary,
        };
        match expected_tip {
            Some(_) => checkpointer.rewrite(write).await,
            None => checkpointer.append(write).await,
        }
    }
}
