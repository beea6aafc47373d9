//! Tells a ticket whose task is in this process from one whose task is gone.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use tokio::sync::Notify;

use super::line::TicketId;

/// The tickets whose tasks are in this process, each with what wakes its desk's clerk. It is global,
/// because two graphs on one database have a desk each.
static LIVE_TICKETS: LazyLock<DashMap<TicketId, Arc<Notify>>> = LazyLock::new(DashMap::new);

/// Marks a ticket as alive until this is dropped.
pub(super) struct LiveTicket {
    id: TicketId,
}

impl LiveTicket {
    pub(super) fn register(id: TicketId, has_work: Arc<Notify>) -> Self {
        LIVE_TICKETS.insert(id, has_work);
        Self { id }
    }

    pub(super) fn exists(id: TicketId) -> bool {
        LIVE_TICKETS.contains_key(&id)
    }

    /// Wakes the clerk of a ticket's desk, if that is in this process.
    pub(super) fn wake_clerk(id: TicketId) {
        if let Some(has_work) = LIVE_TICKETS.get(&id) {
            has_work.notify_one();
        }
    }
}

impl Drop for LiveTicket {
    fn drop(&mut self) {
        LIVE_TICKETS.remove(&self.id);
    }
}
