//! The rules of a line: how tickets join it, are served, park and leave. Nothing here does I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use super::line::{Line, LineChange, Sleeper, Stage, Ticket, TicketId};
use crate::clock::Time;

/// How long a permit is kept for a parked task that is due.
const PERMIT_KEPT_FOR: Duration = Duration::from_secs(60);

/// How long a ticket that is passed over keeps its number.
const NUMBER_KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A task's request for a permit.
#[derive(Clone, Copy)]
pub(super) struct Join {
    pub id: TicketId,
    /// The id that the task's ticket has while it is parked.
    pub parked_id: TicketId,
    pub count: u32,
}

/// How a task is done with its ticket.
#[derive(Clone)]
pub(super) enum Exit {
    /// It gives up its place, or a permit that comes back at once.
    Plain,
    /// It has asked to park, and goes without doing so.
    NotParked,
    /// It started under a rate at this time.
    Started(Time),
    /// It parks until this time for another limit, and keeps its permit.
    Parked(Sleeper, Time),
}

/// Whom [`Draft::serve`] has found room for.
#[derive(Default)]
pub(super) struct Served {
    /// Parked tickets, which now hold a permit. Their threads have to be told.
    pub sleepers: Vec<(TicketId, Sleeper)>,
    /// Tickets that another desk has to serve, with their owners. Room is left for them.
    pub others: Vec<(TicketId, u64)>,
    /// Whether any ticket is left for which there is no room.
    pub is_full: bool,
}

/// One write to a line, while it is being worked out.
///
/// It lays its edits over the stored line, so its cost follows them and not the line's length. A
/// ticket gets a permit only in [`serve`](Self::serve), and only if all who are ahead have room.
pub(super) struct Draft<'a> {
    line: &'a Line,
    /// `None` for a limit on concurrency.
    period: Option<Duration>,
    /// The [`owner`](crate::Checkpointer::owner) that new tickets get.
    owner: u64,
    now: Time,
    /// `None` stands for a ticket that is removed.
    edits: BTreeMap<TicketId, Option<Ticket>>,
    /// When each permit that this draft has spent comes back.
    spent: Vec<Time>,
    next_number: u64,
}

impl<'a> Draft<'a> {
    pub(super) fn new(line: &'a Line, period: Option<Duration>, owner: u64, now: Time) -> Self {
        Self {
            line,
            period,
            owner,
            now,
            edits: BTreeMap::new(),
            spent: Vec::new(),
            next_number: line.next_number(),
        }
    }

    /// Adds a ticket, unless it is there. It takes over the place or permit of its parked self.
    pub(super) fn join(&mut self, join: Join) {
        if self.get(join.id).is_some() {
            return;
        }
        let mut ticket = Ticket {
            count: join.count,
            owner: self.owner,
            ..Ticket::default()
        };
        if let Some(parked) = self.take(join.parked_id) {
            ticket.number = parked.number;
            if parked.stage == Stage::Holding {
                ticket.stage = Stage::Holding;
            }
        } else {
            ticket.number = self.next_number;
            self.next_number += 1;
        }
        self.put(join.id, ticket);
    }

    /// Repeating it changes nothing, so a write whose fate is unknown can be made again.
    pub(super) fn leave(&mut self, join: Join, exit: &Exit) {
        match (self.take(join.id), exit) {
            (_, Exit::NotParked) => {
                self.take(join.parked_id);
            }
            (Some(_), Exit::Started(time)) => self.spend(*time),
            (Some(mut ticket), Exit::Parked(sleeper, wake)) => {
                ticket.sleeper = Some(sleeper.clone());
                ticket.lapses = Some(wake.after(PERMIT_KEPT_FOR));
                self.put(join.parked_id, ticket);
            }
            _ => {}
        }
    }

    /// Removes the ticket of a task that is gone.
    pub(super) fn evict(&mut self, id: TicketId) {
        let Some(ticket) = self.take(id) else {
            return;
        };
        // It may have started before it could say so.
        if ticket.stage == Stage::Holding && ticket.sleeper.is_none() {
            self.spend(self.now);
        }
    }

    /// Parks a waiting ticket and returns its wake time, unless its turn under a rate comes within
    /// `longest`.
    pub(super) fn park(
        &mut self,
        join: Join,
        sleeper: &Sleeper,
        longest: Duration,
    ) -> Option<Time> {
        let ticket = self.get(join.id)?;
        let wake = self.line.wake_time(ticket, self.period, self.now);
        let is_soon = self.period.is_some() && wake <= self.now.after(longest);
        if is_soon || ticket.stage != Stage::Waiting {
            return None;
        }
        let mut ticket = self.take(join.id)?;
        ticket.sleeper = Some(sleeper.clone());
        self.put(join.parked_id, ticket);
        Some(wake)
    }

    /// Passes over the parked tickets that have not come for their permits, and in the end drops them.
    pub(super) fn lapse(&mut self) {
        let (line, now) = (self.line, self.now);
        for (_, id) in line.lapsing().take_while(|(time, _)| *time <= now) {
            if !self.is_edited(id)
                && let Some(mut ticket) = self.take(id)
                && ticket.stage == Stage::Holding
            {
                ticket.stage = Stage::PassedOver;
                ticket.lapses = Some(now.after(NUMBER_KEPT_FOR));
                self.put(id, ticket);
            }
        }
    }

    /// Goes along the queue while there is room, and gives permits to the tickets that are parked or
    /// `is_own`. Any other ticket is left to its own desk, which alone knows whether it still waits.
    pub(super) fn serve(&mut self, is_own: impl Fn(TicketId) -> bool) -> Served {
        let (front, is_full) = self.front_with_room();
        let mut served = Served {
            is_full,
            ..Served::default()
        };
        for (id, mut ticket) in front {
            if let Some(sleeper) = &ticket.sleeper {
                served.sleepers.push((id, sleeper.clone()));
                ticket.lapses = Some(self.now.after(PERMIT_KEPT_FOR));
            } else if !is_own(id) {
                served.others.push((id, ticket.owner));
                continue;
            }
            ticket.stage = Stage::Holding;
            self.put(id, ticket);
        }
        served
    }

    /// The tickets that this draft has written, and that hold a permit.
    pub(super) fn new_holders(&self) -> impl Iterator<Item = TicketId> {
        self.edited(Stage::Holding).map(|(_, id)| id)
    }

    /// The tickets that hold a permit, and that this draft has not touched.
    pub(super) fn old_holders(&self) -> impl Iterator<Item = (TicketId, &Ticket)> {
        let untouched = self.line.holders().filter(|id| !self.is_edited(*id));
        untouched.filter_map(|id| Some((id, self.line.get(id)?)))
    }

    pub(super) fn ticket_count(&self) -> usize {
        let replaced = self.edits.keys().filter_map(|id| self.line.get(*id));
        self.line.ticket_count() - replaced.count() + self.edits.values().flatten().count()
    }

    /// When the passing of time next changes the line.
    pub(super) fn next_change(&self) -> Option<Time> {
        let refill = self.line.spent_at(self.now).next();
        let lapse = self.line.lapsing().find(|(_, id)| !self.is_edited(*id));
        let new_lapses = self.edits.values().flatten().filter_map(|new| new.lapses);
        let stored = refill.into_iter().chain(lapse.map(|(time, _)| time));
        let new = new_lapses.chain(self.spent.iter().copied());
        stored.chain(new).min()
    }

    pub(super) fn into_changes(self) -> Vec<LineChange> {
        let mut changes = Vec::new();
        if self.line.refilled_by(self.now) > 0 {
            changes.push(LineChange::Refill(self.now));
        }
        changes.extend(self.spent.into_iter().map(LineChange::Spend));
        changes.extend(self.edits.into_iter().map(|(id, edit)| match edit {
            Some(ticket) => LineChange::Put(id, ticket),
            None => LineChange::Remove(id),
        }));
        changes
    }

    /// The waiting tickets for which there is room, and whether any waits behind them.
    fn front_with_room(&self) -> (Vec<(TicketId, Ticket)>, bool) {
        let mut edited: Vec<_> = self.edited(Stage::Waiting).collect();
        edited.sort_unstable();
        let mut edited = edited.into_iter().peekable();
        let stored = self.line.queue().filter(|(_, id)| !self.is_edited(*id));
        let mut stored = stored.peekable();

        let in_use = self.permits_in_use();
        let mut front = Vec::new();
        loop {
            // The edited and the stored tickets are each in order, and are merged here.
            let is_ahead = |entry: &_| stored.peek().is_none_or(|other| entry < other);
            let next = edited.next_if(is_ahead).or_else(|| stored.next());
            let Some((id, ticket)) = next.and_then(|(_, id)| Some((id, self.get(id)?))) else {
                return (front, false);
            };
            if in_use + front.len() >= ticket.count as usize {
                return (front, true);
            }
            front.push((id, ticket.clone()));
        }
    }

    fn permits_in_use(&self) -> usize {
        let replaced = self.edits.keys().filter_map(|id| self.line.get(*id));
        let replaced = replaced.filter(|ticket| ticket.stage == Stage::Holding);
        let held = self.line.holders().len() - replaced.count() + self.new_holders().count();
        held + self.line.spent_at(self.now).len() + self.spent.len()
    }

    /// The numbers and ids of the tickets that this draft has written at `stage`.
    fn edited(&self, stage: Stage) -> impl Iterator<Item = (u64, TicketId)> {
        self.edits.iter().filter_map(move |(id, edit)| {
            let ticket = edit.as_ref().filter(|ticket| ticket.stage == stage)?;
            Some((ticket.number, *id))
        })
    }

    /// Under a rate, spends a permit for one period from `start`.
    fn spend(&mut self, start: Time) {
        let Some(period) = self.period else {
            return;
        };
        let until = start.after(period);
        if until > self.now {
            self.spent.push(until);
        }
    }

    fn is_edited(&self, id: TicketId) -> bool {
        self.edits.contains_key(&id)
    }

    fn get(&self, id: TicketId) -> Option<&Ticket> {
        match self.edits.get(&id) {
            Some(edit) => edit.as_ref(),
            None => self.line.get(id),
        }
    }

    fn put(&mut self, id: TicketId, ticket: Ticket) {
        self.edits.insert(id, Some(ticket));
    }

    fn take(&mut self, id: TicketId) -> Option<Ticket> {
        let ticket = self.get(id)?.clone();
        self.edits.insert(id, None);
        Some(ticket)
    }
}
