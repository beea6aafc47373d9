//! What replicas say to each other, and on which channels.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use stepgraph::checkpoint::Channels;

use crate::feed::{Frame, FrameId};

/// The channel to which every replica listens. Each also listens to one that has its own name.
pub(super) const EVERYONE: &str = "stepgraph-server";

/// The most attempts of one thread that a [`Progress`] remembers.
const MAX_ATTEMPTS: usize = 1000;

#[derive(Serialize, Deserialize)]
pub(super) struct Envelope {
    pub sender: String,
    pub message: Message,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    /// The sender is new or has missed messages, so all requests must be made again.
    Hello,
    /// Makes or renews requests.
    Ask(Vec<Request>),
    /// Withdraws the request with this number.
    Withdraw(u64),
    /// The thread with this key was deleted.
    Forget(String),
    Frames {
        thread: Arc<str>,
        request: u64,
        frames: Vec<SentFrame>,
    },
}

/// Asks for the frames of one thread.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    /// No other request of the same replica has this number.
    pub number: u64,
    pub thread: Arc<str>,
    pub received: Progress,
}

/// By attempt, the number of the last frame that a replica has received.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress(BTreeMap<u64, u64>);

impl Progress {
    pub(super) fn includes(&self, id: FrameId) -> bool {
        self.0.get(&id.attempt) >= Some(&id.number)
    }

    pub(super) fn add(&mut self, id: FrameId) {
        self.0.insert(id.attempt, id.number);
        if self.0.len() > MAX_ATTEMPTS {
            self.0.pop_first();
        }
    }
}

/// A frame on its way. It has an age in place of a time, since the replicas' clocks may differ.
#[derive(Serialize, Deserialize)]
pub(super) struct SentFrame {
    run: Arc<str>,
    pub id: FrameId,
    event: String,
    data: String,
    age: Duration,
}

impl From<&Frame> for SentFrame {
    fn from(frame: &Frame) -> Self {
        Self {
            run: frame.run.clone(),
            id: frame.id,
            event: frame.event.clone(),
            data: frame.data.clone(),
            age: frame.made.elapsed(),
        }
    }
}

impl From<SentFrame> for Frame {
    fn from(sent: SentFrame) -> Self {
        let now = Instant::now();
        Self {
            run: sent.run,
            id: sent.id,
            event: sent.event,
            data: sent.data,
            made: now.checked_sub(sent.age).unwrap_or(now),
            is_relayed: true,
        }
    }
}

/// Sends messages in the name of one replica.
#[derive(Clone)]
pub(super) struct Sender {
    pub channels: Channels,
    pub name: String,
}

impl Sender {
    /// A message that cannot be sent is logged. If it held frames, their readers see a gap.
    pub(super) fn send(&self, channel: &str, message: Message) {
        let sender = self.name.clone();
        let publish = || -> Result<(), Box<dyn std::error::Error>> {
            let bytes = serde_json::to_vec(&Envelope { sender, message })?;
            Ok(self.channels.publish(channel, &bytes)?)
        };
        if let Err(error) = publish() {
            tracing::warn!(%error, "cannot send a message to other replicas");
        }
    }
}
