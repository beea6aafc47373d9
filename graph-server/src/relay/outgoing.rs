//! The answers to other replicas' requests for frames.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::message::{Message, Request, Sender, SentFrame};
use crate::feed::Feeds;

/// A message is sent once its frames have this many bytes.
const BATCH_BYTES: usize = 1 << 20;

/// Has one task for each open request, which reads the thread's frames as a client would.
pub(super) struct Outgoing {
    sender: Sender,
    feeds: Feeds,
    /// By the name of the replica that asks, and the number of its request.
    answers: HashMap<(String, u64), Answer>,
}

struct Answer {
    renewed: Instant,
    _task: AbortOnDropHandle<()>,
}

impl Outgoing {
    pub(super) fn new(sender: Sender, feeds: Feeds) -> Self {
        Self {
            sender,
            feeds,
            answers: HashMap::new(),
        }
    }

    /// Begins to answer a request, or notes that it has been renewed.
    pub(super) fn answer(&mut self, replica: &str, request: Request) {
        let entry = self.answers.entry((replica.into(), request.number));
        let answer = entry.or_insert_with(|| {
            let work = forward(
                self.sender.clone(),
                self.feeds.clone(),
                replica.into(),
                request,
            );
            Answer {
                renewed: Instant::now(),
                _task: AbortOnDropHandle::new(tokio::spawn(work)),
            }
        });
        answer.renewed = Instant::now();
    }

    pub(super) fn stop(&mut self, replica: String, number: u64) {
        self.answers.remove(&(replica, number));
    }

    /// Stops answering the requests that have not been renewed, as those of a dead replica are not.
    pub(super) fn expire(&mut self, lifetime: Duration) {
        self.answers
            .retain(|_, answer| answer.renewed.elapsed() < lifetime);
    }
}

async fn forward(sender: Sender, feeds: Feeds, replica: String, request: Request) {
    let send = |frames| {
        let message = Message::Frames {
            thread: request.thread.clone(),
            request: request.number,
            frames,
        };
        sender.send(&replica, message);
    };
    let mut reader = feeds.read(&request.thread);
    loop {
        let mut batch = Vec::new();
        let mut bytes = 0;
        for frame in reader.take() {
            if frame.is_relayed || request.received.includes(frame.id) {
                continue;
            }
            batch.push(SentFrame::from(&*frame));
            bytes += frame.size();
            if bytes >= BATCH_BYTES {
                send(std::mem::take(&mut batch));
                bytes = 0;
            }
        }
        if !batch.is_empty() {
            send(batch);
        }
        reader.changed().await;
    }
}
