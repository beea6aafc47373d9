//! What can be known of a thread without reading its records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::phase::Phase;
use super::terms;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, ChildLink, Execution, MAX_RECORD, Parent, Stop, V1};
use crate::value::Value;

/// The most bytes in a thread's id. The id is part of sled's keys, and long keys would make sled's
/// index pages so large that it stops syncing them.
const MAX_THREAD_ID: usize = 255;

/// The most bytes in a thread's metadata. The summary is stored with every write, so it has to stay
/// small.
const MAX_METADATA: usize = 16 << 10;

/// A thread's graph, phase, times and metadata, and the end of its log.
///
/// Every write replaces the summary in the same atomic step that stores its records, so the two
/// always agree. Listings read summaries only. A summary is never encrypted.
#[derive(Debug, PartialEq)]
pub struct Summary {
    /// The part that steps do not change. Copies of the summary share it.
    pub(crate) header: Arc<ThreadHeader>,
    pub(crate) tip: Tip,
    /// The [`owner`](crate::Checkpointer::owner) of the checkpointer whose run last claimed the
    /// thread.
    pub(crate) owner: u64,
    /// The number of the record at which the latest snapshot begins. Loading starts there.
    pub(crate) base: u64,
    pub(crate) phase: Phase,
    /// When the thread last started a run or committed a superstep.
    pub(crate) updated: Time,
    /// When the thread next needs an engine.
    pub(crate) wake: Option<Time>,
}

/// The part of a summary that steps do not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ThreadHeader {
    pub id: String,
    pub graph: String,
    pub created: Time,
    pub metadata: BTreeMap<String, Value>,
    pub parent: Option<Parent>,
    /// By name, the number of the last signal that the thread has taken. It is kept here and not in
    /// a snapshot, so that no fork or replay takes a signal a second time.
    pub signals_taken: BTreeMap<String, u64>,
    /// By source, the number of the last input that was given with `Run::once`.
    pub inputs_given: BTreeMap<String, u64>,
    /// In the log of a thread's details, the terms of their metadata. An export leaves them out,
    /// since they may depend on the database's key.
    #[serde(skip)]
    pub terms: Vec<u64>,
}

/// The end of a thread's log, and the run that wrote it.
///
/// The tip serves as the thread's version: a write succeeds only if the stored tip is the one that
/// it expects. Since the tip names the writer, it tells apart two runs that reach the same length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tip {
    pub(crate) next: u64,
    pub(crate) writer: u64,
}

in_order! { Summary { header, tip, owner, base, phase, updated, wake } }
in_order! { Tip { next, writer } }
read_in_order! { V1, ThreadHeader { id, graph, created, metadata, ..Self::default() } }

by_tag! { ThreadHeader {
    1 => id,
    2 => graph,
    3 => created,
    4 => metadata,
    5 => parent,
    6 => signals_taken,
    7 => inputs_given,
    8 => terms,
} }

shared_variants! { Phase {
    0 => Done,
    1 => Running,
    2 => Paused,
    3 => Failed,
    4 => Cancelled,
    5 => Drained,
    6 => Queued,
} }

impl Tip {
    /// Returns the number that the next record will have.
    pub fn next(self) -> u64 {
        self.next
    }

    /// Returns a random number below 2⁶³ that identifies the run which wrote last.
    pub fn writer(self) -> u64 {
        self.writer
    }
}

impl Summary {
    /// Returns the thread's id.
    pub fn id(&self) -> &str {
        &self.header.id
    }

    /// Returns the name of the graph that the thread belongs to.
    pub fn graph(&self) -> &str {
        &self.header.graph
    }

    /// Returns whether the thread is running and, if it is not, why its last run stopped.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Returns when the thread was first written.
    pub fn created_at(&self) -> SystemTime {
        self.header.created.into()
    }

    /// Returns when the thread last started a run or committed a superstep.
    pub fn updated_at(&self) -> SystemTime {
        self.updated.into()
    }

    /// Returns when the thread next needs an engine, if it does: for a timer or a deadline, because it
    /// is [queued](Phase::Queued), or because it has ended and its parent has yet to be told. In the
    /// last two cases the time lies a minute back, to allow for engines whose clocks are behind.
    pub fn wake_at(&self) -> Option<SystemTime> {
        self.wake.map(SystemTime::from)
    }

    /// Returns what was attached with [`Run::thread_metadata`](crate::Run::thread_metadata).
    pub fn metadata(&self) -> BTreeMap<String, Json> {
        self.header
            .metadata
            .iter()
            .map(|(key, value)| (key.clone(), value.to_json()))
            .collect()
    }

    /// Returns the metadata without its [reserved](terms::is_reserved) keys.
    pub(crate) fn searchable_metadata(&self) -> BTreeMap<String, Json> {
        let entries = self.header.metadata.iter();
        entries
            .filter(|(key, _)| !terms::is_reserved(key))
            .map(|(key, value)| (key.clone(), value.to_json()))
            .collect()
    }

    /// Returns the id of the thread that started this one as its child.
    pub fn parent(&self) -> Option<&str> {
        Some(&self.header.parent.as_ref()?.thread)
    }

    /// Returns the number of the last input that `source` gave with [`Run::once`](crate::Run::once).
    pub fn last_input(&self, source: &str) -> Option<u64> {
        self.header.inputs_given.get(source).copied()
    }

    /// Returns the end of the thread's log.
    pub fn tip(&self) -> Tip {
        self.tip
    }

    /// Encodes the summary for a checkpointer to store.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(128);
        record::seal(self, 0, MAX_RECORD, &mut bytes)?;
        Ok(bytes)
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) returned. If the bytes are damaged, the error
    /// names `thread`.
    pub fn from_bytes(thread: &str, bytes: &[u8]) -> Result<Self> {
        record::unseal(bytes, 0)
            .map_err(|error| error.with_subject("the summary").in_thread(thread))
    }

    /// Creates the summary of a thread that has no records yet.
    pub(crate) fn new(id: &str, graph: &str, now: Time) -> Self {
        let header = ThreadHeader {
            id: id.into(),
            graph: graph.into(),
            created: now,
            ..ThreadHeader::default()
        };
        Self {
            header: Arc::new(header),
            tip: Tip { next: 0, writer: 0 },
            owner: 0,
            base: 0,
            phase: Phase::Done,
            updated: now,
            wake: None,
        }
    }

    /// Creates what a listing shows for a thread whose summary cannot be read: a failed thread of
    /// no graph. One damaged thread must not keep the others from being listed.
    pub(crate) fn placeholder(thread: &str) -> Self {
        Self {
            phase: Phase::Failed,
            ..Self::new(thread, "", Time::default())
        }
    }

    /// Fails if the thread belongs to another graph than `name`.
    pub(crate) fn check_graph(&self, name: &str) -> Result<()> {
        if self.graph() == name {
            return Ok(());
        }
        let message = format!("belongs to the graph `{}`", self.graph());
        Err(Error::incompatible(message))
    }

    /// Sets the phase and the wake time of a thread whose latest run has stopped, or was cut off.
    pub(crate) fn set_phase(&mut self, execution: &Execution) {
        self.phase = Phase::from_stop(execution.stop.as_ref());
        let must_report = self.phase.has_ended() && self.header.parent.is_some();
        self.wake = match execution.stop {
            Some(Stop::Paused | Stop::Edited) => execution.progress.wake_at(),
            Some(Stop::Queued) => Some(self.updated.at_once()),
            _ => must_report.then_some(self.updated.at_once()),
        };
    }

    /// Returns whether the thread has a timer or deadline at `time` or earlier.
    pub(super) fn is_due_by(&self, time: Time) -> bool {
        self.wake.is_some_and(|wake| wake <= time)
    }

    /// Returns whether the thread's metadata has `value` under `key`.
    pub(super) fn has_metadata(&self, key: &str, value: &Json) -> bool {
        match self.header.metadata.get(key) {
            Some(stored) => stored.to_json() == *value,
            None => false,
        }
    }
}

impl Clone for Summary {
    fn clone(&self) -> Self {
        Self {
            header: Arc::clone(&self.header),
            ..*self
        }
    }

    // This runs for every step, and the two summaries nearly always share `header` already. It is
    // written by hand to skip the two atomic operations on the reference count in that case.
    fn clone_from(&mut self, source: &Self) {
        // The pattern names every field, so that the compiler rejects one that is not copied.
        let Self {
            ref header,
            tip,
            owner,
            base,
            phase,
            updated,
            wake,
        } = *source;
        if !Arc::ptr_eq(&self.header, header) {
            self.header = Arc::clone(header);
        }
        self.tip = tip;
        self.owner = owner;
        self.base = base;
        self.phase = phase;
        self.updated = updated;
        self.wake = wake;
    }
}

impl ThreadHeader {
    /// This thread, as one of its children knows it.
    pub(crate) fn as_parent_of(&self, child: &ChildLink) -> Parent {
        Parent {
            thread: self.id.clone(),
            graph: self.graph.clone(),
            token: child.token.clone(),
        }
    }

    /// Fails if the thread's id is not valid or its metadata is too large.
    pub(crate) fn check(&self) -> Result<()> {
        check_thread_id(&self.id)?;
        let mut size = 0;
        for (key, value) in &self.metadata {
            size += key.len() + value.bytes().len();
        }
        for source in self.inputs_given.keys() {
            size += source.len() + size_of::<u64>();
        }
        if size > MAX_METADATA {
            let message = format!("the metadata takes {size} bytes; the limit is {MAX_METADATA}");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(())
    }
}

/// Fails unless every back end can store `id`. Control characters are refused because sled's keys
/// end an id with a zero byte, and PostgreSQL's text cannot hold one.
pub(crate) fn check_thread_id(id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_THREAD_ID || id.contains(char::is_control) {
        return Err(Error::usage(format!(
            "a thread id has 1 to {MAX_THREAD_ID} bytes and no control characters"
        )));
    }
    Ok(())
}
