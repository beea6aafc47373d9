//! What is stored of one budget: who holds its permits, and who waits for them.
//!
//! A rate has permits too. One that is used is *spent*, and comes back a period later. So no span of
//! that length sees more starts than there are permits, however late a waiter wakes.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use crate::clock::Time;
use crate::log::LogState;
use crate::record::Id;

/// About what the record of a ticket takes, and that of a spent permit.
const TICKET_SIZE: usize = 128;
const SPENT_SIZE: usize = 24;

/// Under a limit on concurrency, a parked task is told when its turn comes. In case whoever should
/// tell it dies, it also wakes by itself: after this long, and as long again for each *lap* ahead of
/// it. A lap is as many tickets as the limit has permits.
const RECHECK_INTERVAL: Duration = Duration::from_secs(60);

/// Random while the ticket's task is in a process. That of a parked ticket is derived from its task,
/// which finds it again that way.
pub(crate) type TicketId = u128;

/// One attempt's place in a line, or its permit.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Ticket {
    /// Lower numbers are served first.
    pub number: u64,
    /// It is served when fewer permits than this are in use.
    pub count: u32,
    pub stage: Stage,
    /// The [`owner`](crate::Checkpointer::owner) of the process that wrote it.
    pub owner: u64,
    /// `None` unless its task is parked.
    pub sleeper: Option<Sleeper>,
    /// When a parked ticket loses its permit or, if it is passed over, its number.
    pub lapses: Option<Time>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stage {
    #[default]
    Waiting,
    Holding,
    /// Its task did not come for its permit. It holds up nobody, and has its number when it comes.
    PassedOver,
}

/// Where a parked task can be reached.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Sleeper {
    pub thread: String,
    pub graph: String,
    /// The wait that parks it.
    pub wait: Id,
}

#[derive(Clone)]
pub(super) enum LineChange {
    Put(TicketId, Ticket),
    Remove(TicketId),
    /// A permit is spent until this time.
    Spend(Time),
    /// The permits that were spent until this time have come back.
    Refill(Time),
}

by_tag! { Ticket {
    1 => number,
    2 => count,
    3 => stage,
    4 => owner,
    5 => sleeper,
    6 => lapses,
} }

by_tag! { Sleeper {
    1 => thread,
    2 => graph,
    3 => wait,
} }

variants! { Stage {
    0 => Waiting,
    1 => Holding,
    2 => PassedOver,
} }

variants! { LineChange {
    0 => Put(id, ticket),
    1 => Remove(id),
    2 => Spend(until),
    3 => Refill(time),
} }

/// The state of a budget's internal log. Only a [`Draft`](super::draft::Draft) decides its changes.
///
/// `queue`, `holders` and `lapsing` are indexes of `tickets`, and always agree with it.
#[derive(Clone, Default)]
pub(super) struct Line {
    tickets: HashMap<TicketId, Ticket>,
    /// The waiting tickets, sorted by number.
    queue: VecDeque<(u64, TicketId)>,
    holders: BTreeSet<TicketId>,
    lapsing: BTreeSet<(Time, TicketId)>,
    /// When each spent permit comes back, earliest first.
    spent: VecDeque<Time>,
    /// Higher than the number of any ticket.
    next_number: u64,
}

impl Line {
    pub(super) fn get(&self, id: TicketId) -> Option<&Ticket> {
        self.tickets.get(&id)
    }

    pub(super) fn ticket_count(&self) -> usize {
        self.tickets.len()
    }

    pub(super) fn next_number(&self) -> u64 {
        self.next_number
    }

    pub(super) fn holders(&self) -> impl ExactSizeIterator<Item = TicketId> {
        self.holders.iter().copied()
    }

    /// The numbers and ids of the waiting tickets, in order.
    pub(super) fn queue(&self) -> impl Iterator<Item = (u64, TicketId)> {
        self.queue.iter().copied()
    }

    /// The tickets that lapse, earliest first.
    pub(super) fn lapsing(&self) -> impl Iterator<Item = (Time, TicketId)> {
        self.lapsing.iter().copied()
    }

    /// When each permit that is spent at `now` comes back, earliest first.
    pub(super) fn spent_at(&self, now: Time) -> impl ExactSizeIterator<Item = Time> {
        self.spent.range(self.refilled_by(now)..).copied()
    }

    /// How many spent permits have come back by `time`.
    pub(super) fn refilled_by(&self, time: Time) -> usize {
        self.spent.partition_point(|until| *until <= time)
    }

    /// When a waiting ticket should look again. For a rate, that is its turn if all who are ahead of
    /// it start as soon as they may.
    pub(super) fn wake_time(&self, ticket: &Ticket, period: Option<Duration>, now: Time) -> Time {
        let ahead = self.queue.partition_point(|(n, _)| *n < ticket.number);
        let count = ticket.count.max(1) as usize;
        let laps = u32::try_from(ahead / count).unwrap_or(u32::MAX);
        let Some(period) = period else {
            return now
                .after(RECHECK_INTERVAL)
                .after(RECHECK_INTERVAL.saturating_mul(laps));
        };
        // In each lap the free permits go first, then the spent ones, and then those that are held.
        let in_use = self.spent.len() + self.holders.len();
        let in_first_lap = match (ahead % count + in_use).checked_sub(count) {
            None => now,
            Some(index) => self.spent.get(index).copied().unwrap_or(now.after(period)),
        };
        in_first_lap.max(now).after(period.saturating_mul(laps))
    }

    fn insert(&mut self, id: TicketId, ticket: Ticket) {
        match ticket.stage {
            Stage::Waiting => {
                let entry = (ticket.number, id);
                let place = self.queue.partition_point(|other| *other < entry);
                self.queue.insert(place, entry);
            }
            Stage::Holding => {
                self.holders.insert(id);
            }
            Stage::PassedOver => {}
        }
        self.lapsing.extend(ticket.lapses.map(|time| (time, id)));
        self.next_number = self.next_number.max(ticket.number.saturating_add(1));
        self.tickets.insert(id, ticket);
    }

    fn remove(&mut self, id: TicketId) {
        let Some(ticket) = self.tickets.remove(&id) else {
            return;
        };
        if let Ok(place) = self.queue.binary_search(&(ticket.number, id)) {
            self.queue.remove(place);
        }
        self.holders.remove(&id);
        if let Some(time) = ticket.lapses {
            self.lapsing.remove(&(time, id));
        }
    }
}

/// Whether the internal log with this id is the line of a limit.
pub(crate) fn is_log_of_limit(id: &str) -> bool {
    id.starts_with(&Line::log_id(""))
}

impl LogState for Line {
    const KIND: &str = "limit";

    type Change = LineChange;

    fn apply(&mut self, change: LineChange) {
        match change {
            LineChange::Put(id, ticket) => {
                self.remove(id);
                self.insert(id, ticket);
            }
            LineChange::Remove(id) => self.remove(id),
            LineChange::Spend(until) => self.spent.insert(self.refilled_by(until), until),
            LineChange::Refill(time) => {
                self.spent.drain(..self.refilled_by(time));
            }
        }
    }

    fn to_changes(&self) -> Vec<LineChange> {
        let mut tickets: Vec<_> = self.tickets.iter().collect();
        // In this order, each is added at the end of the queue.
        tickets.sort_by_key(|(_, ticket)| ticket.number);
        let puts = tickets
            .into_iter()
            .map(|(id, ticket)| LineChange::Put(*id, ticket.clone()));
        let spends = self.spent.iter().copied().map(LineChange::Spend);
        puts.chain(spends).collect()
    }

    fn size(&self) -> usize {
        TICKET_SIZE * self.tickets.len() + SPENT_SIZE * self.spent.len()
    }

    fn wake_at(&self) -> Option<Time> {
        None
    }

    fn wake_after(&self, _: &[LineChange]) -> Option<Time> {
        None
    }
}
