//! This replica's requests for the frames of others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::message::{EVERYONE, Message, Progress, Request, Sender, SentFrame};
use crate::feed::Feeds;

/// The most requests in one message.
const MAX_BATCH: usize = 256;

/// Has one request for each thread in which some client has an [`Interest`].
///
/// Messages are sent under the lock, so that others hear of a request before its withdrawal.
pub(super) struct Incoming {
    sender: Sender,
    feeds: Feeds,
    requests: Mutex<Requests>,
}

#[derive(Default)]
struct Requests {
    by_thread: HashMap<Arc<str>, OpenRequest>,
    last_number: u64,
}

struct OpenRequest {
    request: Request,
    interests: usize,
}

/// Keeps a thread's frames coming from other replicas until it is dropped.
pub(crate) struct Interest {
    incoming: Arc<Incoming>,
    thread: Arc<str>,
}

impl Incoming {
    pub(super) fn new(sender: Sender, feeds: Feeds) -> Self {
        Self {
            sender,
            feeds,
            requests: Mutex::default(),
        }
    }

    pub(super) fn ask_for(self: &Arc<Self>, thread: &str) -> Interest {
        let thread: Arc<str> = thread.into();
        let requests = &mut *self.requests.lock();
        let open = requests.by_thread.entry(thread.clone()).or_insert_with(|| {
            requests.last_number += 1;
            let request = Request {
                number: requests.last_number,
                thread: thread.clone(),
                received: self.received_earlier(&thread),
            };
            self.sender
                .send(EVERYONE, Message::Ask(vec![request.clone()]));
            OpenRequest {
                request,
                interests: 0,
            }
        });
        open.interests += 1;
        Interest {
            incoming: self.clone(),
            thread,
        }
    }

    fn received_earlier(&self, thread: &str) -> Progress {
        let mut received = Progress::default();
        for frame in self.feeds.read(thread).take() {
            if frame.is_relayed {
                received.add(frame.id);
            }
        }
        received
    }

    /// Gives frames to this replica's readers, unless they answer a request that is no longer open.
    pub(super) fn receive(&self, thread: &Arc<str>, number: u64, frames: Vec<SentFrame>) {
        let mut requests = self.requests.lock();
        let request = requests
            .by_thread
            .get_mut(thread)
            .map(|open| &mut open.request);
        let Some(request) = request.filter(|request| request.number == number) else {
            return;
        };
        for frame in frames {
            if !request.received.includes(frame.id) {
                request.received.add(frame.id);
                self.feeds.deliver(thread, Arc::new(frame.into()));
            }
        }
    }

    /// Sends all requests again, and returns whether there are any.
    pub(super) fn renew(&self) -> bool {
        let requests = self.requests.lock();
        let all: Vec<&Request> = requests
            .by_thread
            .values()
            .map(|open| &open.request)
            .collect();
        for batch in all.chunks(MAX_BATCH) {
            let batch = batch.iter().copied().cloned().collect();
            self.sender.send(EVERYONE, Message::Ask(batch));
        }
        !all.is_empty()
    }

    /// Replaces every request after frames may have been lost. What is still on its way is thereby
    /// ignored, and is sent again after the lost frames.
    pub(super) fn start_over(&self) {
        {
            let requests = &mut *self.requests.lock();
            for open in requests.by_thread.values_mut() {
                let old = Message::Withdraw(open.request.number);
                self.sender.send(EVERYONE, old);
                requests.last_number += 1;
                open.request.number = requests.last_number;
            }
        }
        self.renew();
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        let Incoming {
            sender,
            feeds,
            requests,
        } = &*self.incoming;
        let mut requests = requests.lock();
        let Some(open) = requests.by_thread.get_mut(&self.thread) else {
            return;
        };
        open.interests -= 1;
        if open.interests == 0 {
            sender.send(EVERYONE, Message::Withdraw(open.request.number));
            requests.by_thread.remove(&self.thread);
            // The end of a run that is under way will not arrive, and its frames must expire all the same.
            feeds.retire(&self.thread);
        }
    }
}
