//! Putting things into a thread's inbox, and settling it.

use sha2::{Digest, Sha256};

use super::inbox::{Inbox, InboxChange};
use super::internal::InternalLogs;
use crate::checkpoint::{Records, Summary, Write};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{self, Id, MAX_RECORD, Record, StoredSignal};
use crate::value::Value;

/// The most that one signal may take.
const MAX_SIGNAL: usize = 1 << 20;

const MAX_SIGNAL_NAME: usize = 255;

impl InternalLogs {
    /// Adds a signal to the inbox of a thread of `graph`, which need not exist yet. Returns false if
    /// a signal with the same `id` has been sent before.
    pub(crate) async fn send_signal(
        &self,
        thread: &str,
        graph: &str,
        signal: StoredSignal,
        id: Option<&str>,
    ) -> Result<bool> {
        check_signal(&signal)?;
        let summary = self.reader(thread).summary().await?;
        let none_taken = Default::default();
        let taken = match &summary {
            Some(summary) => {
                summary.check_graph(graph)?;
                &summary.header.signals_taken
            }
            None => &none_taken,
        };
        // A write whose acknowledgement was lost can look like one that was refused, and is then made
        // again. So every signal has an id.
        let has_own_id = id.is_some();
        let id = id.map_or_else(Id::random, hash_id);
        let is_new = self
            .update(thread, graph, signal.time, |inbox: &Inbox| {
                let changes = inbox.add_signal(signal.clone(), id, taken)?;
                let is_new = !changes.is_empty();
                Ok((changes, is_new))
            })
            .await?;
        Ok(is_new || !has_own_id)
    }

    /// Tells the parent of a thread that has ended, unless that has been done.
    ///
    /// The thread keeps a wake time until then, so after a crash an engine does it.
    pub(crate) async fn report_end(&self, child: &Summary, now: Time) -> Result<()> {
        if !child.phase.has_ended() || child.wake.is_none() {
            return Ok(());
        }
        self.tell_parent(child, now).await?;

        let mut summary = child.clone();
        let number = summary.tip.next;
        summary.tip.next += 1;
        summary.tip.writer = crate::random::token();
        summary.wake = None;
        let mut records = Records::new();
        records.push_with(number, |out| {
            record::seal(&Record::Reported, number, MAX_RECORD, out)
        })?;
        let write = Write {
            expected_tip: Some(child.tip),
            records: &records,
            summary: &summary,
        };
        match self.checkpointer().append(write).await {
            // Someone else has reported it, or a later run will when it ends.
            Err(error) if error.kind() == ErrorKind::Busy => Ok(()),
            written => written,
        }
    }

    /// Notes in the inbox of the thread's parent, if it has one, that the thread has ended.
    pub(crate) async fn tell_parent(&self, child: &Summary, now: Time) -> Result<()> {
        let Some(parent) = &child.header.parent else {
            return Ok(());
        };
        let summary = self.reader(&parent.thread).summary().await?;
        if summary.is_none_or(|summary| summary.graph() != parent.graph) {
            return Ok(());
        }
        let changes = [
            InboxChange::ChildEnded(child.id().into()),
            InboxChange::Due(now),
        ];
        self.update(&parent.thread, &parent.graph, now, |_: &Inbox| {
            Ok((changes.to_vec(), ()))
        })
        .await
    }

    /// Notes in a thread's inbox that a limit has room for the task that `wait` parks.
    pub(crate) async fn tell_turn(
        &self,
        thread: &str,
        graph: &str,
        wait: Id,
        now: Time,
    ) -> Result<()> {
        let changes = [InboxChange::Turn(wait), InboxChange::Due(now)];
        self.update(thread, graph, now, |_: &Inbox| Ok((changes.to_vec(), ())))
            .await
    }

    /// Takes the inbox's wake time away, unless more has come since it had `arrivals`. `summary` is
    /// the thread's own, if it exists.
    pub(crate) async fn settle_inbox(
        &self,
        thread: &str,
        graph: &str,
        summary: Option<&Summary>,
        arrivals: u64,
        now: Time,
    ) -> Result<()> {
        let none_taken = Default::default();
        let taken = summary.map_or(&none_taken, |summary| &summary.header.signals_taken);
        self.update(thread, graph, now, |inbox: &Inbox| {
            Ok((inbox.settle(arrivals, taken), ()))
        })
        .await
    }

    /// Drops the signals that a thread has taken from its inbox, which is to outlast the thread.
    pub(crate) async fn drop_taken_signals(&self, thread: &Summary, now: Time) -> Result<()> {
        self.update(thread.id(), thread.graph(), now, |inbox: &Inbox| {
            Ok((inbox.drop_taken(&thread.header.signals_taken), ()))
        })
        .await
    }
}

fn check_signal(signal: &StoredSignal) -> Result<()> {
    let name = &signal.name;
    if name.is_empty() || name.len() > MAX_SIGNAL_NAME {
        let message = format!("a signal's name has 1 to {MAX_SIGNAL_NAME} bytes");
        return Err(Error::usage(message));
    }
    let size = signal.value.bytes().len();
    if size > MAX_SIGNAL {
        let limit = MAX_SIGNAL >> 20;
        let message = format!("the signal `{name}` takes {size} bytes; the limit is {limit} MiB");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    // `take_signals` records it as an item of a list, one level deeper.
    let in_list = Value::list(std::slice::from_ref(&signal.value));
    if Value::from_bytes(in_list.bytes()).is_none() {
        let message = format!("the signal `{name}` is nested too deeply");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

/// A sender's id is stored as a hash, since it may have any length and may be private.
fn hash_id(id: &str) -> Id {
    let mut hash = Id::default();
    hash.0.copy_from_slice(&Sha256::digest(id)[..16]);
    hash
}
