//! What can be known of a thread without reading its records.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, MAX_RECORD, Stop};
use crate::value::Value;

/// Short ids keep sled's index pages below the size at which it stops syncing them.
const MAX_THREAD_ID: usize = 255;

/// The summary is written with every step, so it has to stay small.
const MAX_METADATA: usize = 16 << 10;

/// A thread's graph, phase, times and metadata. It is never encrypted.
#[derive(Debug, PartialEq, Encode, Decode)]
pub struct Summary {
    pub(crate) about: Arc<About>,
    pub(crate) tip: Tip,
    /// The opening of the database that made the latest claim.
    pub(crate) owner: u64,
    /// Where the latest snapshot begins.
    pub(crate) base: u64,
    pub(crate) phase: Phase,
    pub(crate) updated: Time,
    pub(crate) wake: Option<Time>,
}

/// The part of a summary that steps do not change.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct About {
    pub id: String,
    pub graph: String,
    pub created: Time,
    pub metadata: BTreeMap<String, Value>,
}

/// The end of a thread's log and who wrote it. A write succeeds only after the tip that it expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, Deserialize)]
pub struct Tip {
    pub(crate) next: u64,
    pub(crate) writer: u64,
}

impl Tip {
    /// The number that the next record will have.
    pub fn next(self) -> u64 {
        self.next
    }

    /// A random number below 2⁶³ that stands for the run which wrote last.
    pub fn writer(self) -> u64 {
        self.writer
    }
}

/// Where a thread stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Nothing is due.
    Done,
    /// A run has begun and not stopped. It is under way, or a crash cut it off.
    Running,
    /// It waits for an answer, a timer, or to be told to go on.
    Paused,
    /// The last run ended in an error.
    Failed,
    /// The last run was cancelled.
    Cancelled,
    /// The last run stepped aside for a shutdown, and recovery will finish it.
    Drained,
}

impl Phase {
    const ALL: [Self; 6] = [
        Self::Done,
        Self::Running,
        Self::Paused,
        Self::Failed,
        Self::Cancelled,
        Self::Drained,
    ];

    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Drained => "drained",
        }
    }

    /// Whether the last run has yet to be finished.
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Drained)
    }

    pub(crate) fn after(stop: Option<&Stop>) -> Self {
        match stop {
            None => Self::Running,
            Some(Stop::Done) => Self::Done,
            Some(Stop::Paused | Stop::Edited) => Self::Paused,
            Some(Stop::Failed(_)) => Self::Failed,
            Some(Stop::Cancelled) => Self::Cancelled,
            Some(Stop::Drained) => Self::Drained,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Phase {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || {
            Error::usage(format!(
                "expected one of {}",
                Self::ALL.map(Self::as_str).join(", ")
            ))
        };
        Self::ALL
            .into_iter()
            .find(|phase| phase.as_str() == name)
            .ok_or_else(unknown)
    }
}

impl Summary {
    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.about.id
    }

    /// The name of the graph that the thread belongs to.
    pub fn graph(&self) -> &str {
        &self.about.graph
    }

    /// Where the thread stands.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// When it was first written.
    pub fn created_at(&self) -> SystemTime {
        self.about.created.into()
    }

    /// When it last started a run or committed a superstep.
    pub fn updated_at(&self) -> SystemTime {
        self.updated.into()
    }

    /// When its next timer or deadline is due.
    pub fn wake_at(&self) -> Option<SystemTime> {
        self.wake.map(Into::into)
    }

    /// What was attached with [`Run::thread_metadata`](crate::Run::thread_metadata).
    pub fn metadata(&self) -> BTreeMap<String, Json> {
        self.about
            .metadata
            .iter()
            .map(|(key, value)| (key.clone(), value.to_json()))
            .collect()
    }

    /// The end of its log.
    pub fn tip(&self) -> Tip {
        self.tip
    }

    /// The form in which a checkpointer stores the summary.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(128);
        record::seal(self, 0, MAX_RECORD, &mut bytes).map(|()| bytes)
    }

    /// Reads the summary of `thread`.
    pub fn from_bytes(thread: &str, bytes: &[u8]) -> Result<Self> {
        record::unseal(bytes, 0).map_err(|error| error.about("the summary").in_thread(thread))
    }

    pub(crate) fn new(id: &str, graph: &str, now: Time) -> Self {
        let about = About {
            id: id.into(),
            graph: graph.into(),
            created: now,
            metadata: BTreeMap::new(),
        };
        let tip = Tip { next: 0, writer: 0 };
        Self {
            about: Arc::new(about),
            tip,
            owner: 0,
            base: 0,
            phase: Phase::Done,
            updated: now,
            wake: None,
        }
    }

    /// Stands in a listing for a summary that cannot be read, so that the other threads still show.
    pub(crate) fn or_placeholder(thread: &str, read: Result<Self>) -> Self {
        read.unwrap_or_else(|_| Self {
            phase: Phase::Failed,
            ..Self::new(thread, "", Time::default())
        })
    }
}

// By hand for `clone_from`, which runs for every step and mostly has nothing to count.
impl Clone for Summary {
    fn clone(&self) -> Self {
        Self {
            about: self.about.clone(),
            ..*self
        }
    }

    fn clone_from(&mut self, other: &Self) {
        let Self {
            ref about,
            tip,
            owner,
            base,
            phase,
            updated,
            wake,
        } = *other;
        if !Arc::ptr_eq(&self.about, about) {
            self.about = about.clone();
        }
        (
            self.tip,
            self.owner,
            self.base,
            self.phase,
            self.updated,
            self.wake,
        ) = (tip, owner, base, phase, updated, wake);
    }
}

impl About {
    pub(crate) fn check(&self) -> Result<()> {
        check_thread_id(&self.id)?;
        let size: usize = self
            .metadata
            .iter()
            .map(|(key, value)| key.len() + value.bytes().len())
            .sum();
        if size > MAX_METADATA {
            let message = format!("the metadata takes {size} bytes; the limit is {MAX_METADATA}");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(())
    }
}

pub(crate) fn check_thread_id(id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_THREAD_ID || id.contains(char::is_control) {
        return Err(Error::usage(format!(
            "a thread id has 1 to {MAX_THREAD_ID} bytes and no control characters"
        )));
    }
    Ok(())
}
