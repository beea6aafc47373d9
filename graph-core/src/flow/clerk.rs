//! The tokio task that carries out a desk's requests, and watches its line while anyone waits.

use std::collections::{HashMap, HashSet};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::desk::{Desk, Leave, LeaveGuard, Park, Verdict};
use super::draft::{Draft, Join, Served};
use super::line::{Line, Sleeper, TicketId};
use super::live_ticket::LiveTicket;
use crate::checkpoint::{Checkpointer, ThreadChange, ThreadChanges};
use crate::clock::{Clock, Time};
use crate::error::{Error, ErrorKind, Result};
use crate::log::LogState;

/// All lines are listed under this name, since a budget belongs to no graph.
const GRAPH: &str = "all";

/// How often a clerk with waiters looks for tickets whose tasks are gone. This is real time, which a
/// test's clock cannot stop.
const INSPECTION_INTERVAL: Duration = Duration::from_secs(1);

/// Takes the place of [`INSPECTION_INTERVAL`] while all tickets are the desk's own.
const QUIET_INSPECTION_INTERVAL: Duration = Duration::from_secs(10);

/// The one writer of a desk's requests.
///
/// It works in rounds, each of which stores all requests so far with one write. So waiters neither
/// race nor poll, however many there are. It ends when nobody waits and all is stored.
pub(super) struct Clerk {
    desk: Arc<Desk>,
    clock: Arc<dyn Clock>,
    /// The tickets that the next round evicts.
    to_evict: Vec<TicketId>,
    last_inspection: Option<Instant>,
    /// Whether the line had tickets of other desks, or parked ones, in the last round.
    has_other_tickets: bool,
    /// When the passing of time next changes the line.
    next_change: Option<Time>,
    /// A subscription to other processes' writes. It begins once `has_other_tickets` has been true.
    changes: Option<ThreadChanges>,
    /// The leaves that the next round stores. They stay here if its write fails and may be tried again.
    unstored_leaves: Vec<Leave>,
    /// Whether it has ended because nothing was left to do, and was not cut off.
    has_closed: bool,
}

/// What a round has learnt from the line.
struct Round {
    /// The tickets that have got a permit.
    admitted: Vec<TicketId>,
    served: Served,
    /// In an inspection, the holders that keep others waiting: those in a process with their owners,
    /// and the parked ones.
    holders: Vec<(TicketId, u64)>,
    parked_holders: Vec<(TicketId, Sleeper)>,
    ticket_count: usize,
    next_change: Option<Time>,
}

impl Clerk {
    /// Has the desk's requests carried out, by a new clerk if none is at work.
    pub(super) fn wake_or_spawn(desk: &Arc<Desk>) {
        let mut requests = desk.requests.lock();
        if requests.has_clerk {
            return desk.has_work.notify_one();
        }
        // With no runtime, a ticket stays until an inspection finds that its task is gone.
        let runtime = tokio::runtime::Handle::try_current();
        let (Ok(runtime), Some(clock)) = (runtime, requests.clock.clone()) else {
            return;
        };
        requests.has_clerk = true;
        drop(requests);
        let clerk = Self {
            desk: desk.clone(),
            clock,
            to_evict: Vec::new(),
            last_inspection: None,
            has_other_tickets: false,
            next_change: None,
            changes: None,
            unstored_leaves: Vec::new(),
            has_closed: false,
        };
        runtime.spawn(clerk.work());
    }

    async fn work(mut self) {
        loop {
            let mut guards = Vec::new();
            if let Err(error) = self.catch_up(&mut guards).await {
                self.fail(&error);
            }
            if self.close_if_idle() {
                // Once the last run has ended, nothing may keep its database open.
                drop(self);
                return;
            }
            drop(guards);
            self.wait().await;
        }
    }

    /// Stores the requests so far. `guards` gets those of the tickets that have left.
    async fn catch_up(&mut self, guards: &mut Vec<LeaveGuard>) -> Result<()> {
        let inspects = self.next_inspection() <= Instant::now();
        loop {
            let round = self.round(inspects, guards).await?;
            self.announce_turns(&round).await?;
            if inspects {
                self.inspect(&round).await?;
                self.last_inspection = Some(Instant::now());
            }
            if self.desk.is_in_memory && round.ticket_count == 0 && round.next_change.is_none() {
                self.desk.logs.delete::<Line>(&self.desk.budget).await?;
            }
            // Nobody should park behind a ticket that is about to be evicted.
            if self.to_evict.is_empty() {
                return self.park().await;
            }
        }
    }

    /// Makes one write to the line, with all the leaves, evictions and joins so far.
    async fn round(&mut self, inspects: bool, guards: &mut Vec<LeaveGuard>) -> Result<Round> {
        let joins = self.take_requests(inspects, guards);
        let is_own = |id| self.desk.requests.lock().waiters.contains_key(&id);
        let round = self.update(|draft| {
            for leave in &self.unstored_leaves {
                draft.leave(leave.join, &leave.exit);
            }
            for &id in &self.to_evict {
                draft.evict(id);
            }
            for &join in &joins {
                draft.join(join);
            }
            draft.lapse();
            let served = draft.serve(is_own);
            Round::new(draft, served, inspects)
        });
        let round = round.await?;
        self.unstored_leaves.clear();
        self.to_evict.clear();
        Ok(round)
    }

    /// Moves the leaves to `unstored_leaves`, and returns the joins.
    fn take_requests(&mut self, inspects: bool, guards: &mut Vec<LeaveGuard>) -> Vec<Join> {
        let requests = &mut *self.desk.requests.lock();
        if let Some(clock) = &requests.clock {
            self.clock = clock.clone();
        }
        for mut leave in requests.leaves.drain(..) {
            guards.extend(leave.guard.take());
            self.unstored_leaves.push(leave);
        }
        let mut joins = std::mem::take(&mut requests.joins);
        joins.retain(|join| requests.waiters.contains_key(&join.id));
        if inspects {
            // Another process evicts this one's tickets if its connection is down for a while.
            joins.extend(requests.waiters.values().map(|waiter| waiter.join));
        }
        joins
    }

    /// Tells all whose turn has come.
    async fn announce_turns(&mut self, round: &Round) -> Result<()> {
        self.next_change = round.next_change;
        self.has_other_tickets = round.ticket_count > self.desk.requests.lock().passes;
        for id in &round.admitted {
            self.desk.tell(*id, Verdict::Admitted);
        }
        for (id, owner) in &round.served.others {
            LiveTicket::wake_clerk(*id);
            if *owner == self.checkpointer().owner() && !LiveTicket::exists(*id) {
                self.to_evict.push(*id);
            }
        }
        for (id, sleeper) in &round.served.sleepers {
            if !self.is_wakeable(sleeper).await? {
                self.to_evict.push(*id);
                continue;
            }
            let Sleeper { thread, graph, .. } = sleeper;
            let logs = &self.desk.logs;
            logs.tell_turn(thread, graph, sleeper.wait, self.now())
                .await?;
        }
        Ok(())
    }

    /// Finds the tickets that keep others waiting though their tasks are gone.
    async fn inspect(&mut self, round: &Round) -> Result<()> {
        let mut owners = HashMap::new();
        for &(id, owner) in round.holders.iter().chain(&round.served.others) {
            let is_alive = if owner == self.checkpointer().owner() {
                LiveTicket::exists(id)
            } else if let Some(is_alive) = owners.get(&owner) {
                *is_alive
            } else {
                let is_alive = self.checkpointer().is_alive(owner).await?;
                owners.insert(owner, is_alive);
                is_alive
            };
            if !is_alive {
                self.to_evict.push(id);
            }
        }
        for (id, sleeper) in &round.parked_holders {
            if !self.is_wakeable(sleeper).await? {
                self.to_evict.push(*id);
            }
        }
        Ok(())
    }

    /// Whether a parked task's thread still exists and has not ended.
    async fn is_wakeable(&self, sleeper: &Sleeper) -> Result<bool> {
        let Some(summary) = self.checkpointer().summary(&sleeper.thread).await? else {
            return Ok(false);
        };
        Ok(summary.graph() == sleeper.graph && !summary.phase.has_ended())
    }

    /// Parks the tickets whose tasks have asked for it, and tells those tasks.
    async fn park(&self) -> Result<()> {
        let parks = self.take_parks();
        if parks.is_empty() {
            return Ok(());
        }
        let parked = self.update(|draft| {
            let mut parked = Vec::new();
            for park in &parks {
                if let Some(wake) = draft.park(park.join, &park.sleeper, park.longest) {
                    parked.push((park.join.id, wake));
                }
            }
            parked
        });
        for (id, wake) in parked.await? {
            self.desk.tell(id, Verdict::Parked(wake));
        }
        Ok(())
    }

    /// Takes the requests to park of the tasks that still wait and have a ticket.
    fn take_parks(&self) -> Vec<Park> {
        let requests = &mut *self.desk.requests.lock();
        let waiters = &requests.waiters;
        requests
            .parks
            .retain(|park| waiters.contains_key(&park.join.id));
        // A task that has just come has no ticket to park yet.
        let new: HashSet<_> = requests.joins.iter().map(|join| join.id).collect();
        let (later, parks): (Vec<_>, Vec<_>) = std::mem::take(&mut requests.parks)
            .into_iter()
            .partition(|park| new.contains(&park.join.id));
        requests.parks = later;
        parks
    }

    /// Stores the changes that `edit` makes to a draft. It is called again if another writer came first.
    async fn update<R>(&self, edit: impl Fn(&mut Draft<'_>) -> R) -> Result<R> {
        let desk = &self.desk;
        let owner = self.checkpointer().owner();
        let decide = |line: &Line| {
            let mut draft = Draft::new(line, desk.period, owner, self.now());
            let result = edit(&mut draft);
            Ok((draft.into_changes(), result))
        };
        desk.logs
            .update(&desk.budget, GRAPH, self.now(), decide)
            .await
    }

    fn fail(&mut self, error: &Error) {
        tracing::warn!(%error, "a limit cannot be kept");
        self.to_evict.clear();
        self.next_change = None;
        self.last_inspection = Some(Instant::now());
        // Other processes evict a ticket only if its process is dead, so on a shared database a leave
        // has to be tried again.
        if error.kind() != ErrorKind::Storage || !self.checkpointer().is_shared() {
            self.unstored_leaves.clear();
        }
        self.dismiss_waiters(|| Err(error.clone()));
    }

    fn dismiss_waiters(&self, verdict: impl Fn() -> Result<Verdict>) {
        let requests = &mut *self.desk.requests.lock();
        requests.joins.clear();
        requests.parks.clear();
        for (_, waiter) in requests.waiters.drain() {
            let _ = waiter.verdict.send(verdict());
        }
    }

    fn close_if_idle(&mut self) -> bool {
        // A line in memory is looked after until it is empty, so that it can be deleted.
        let must_stay = self.desk.is_in_memory && self.next_change.is_some();
        let requests = &mut *self.desk.requests.lock();
        let is_idle = requests.waiters.is_empty() && requests.leaves.is_empty();
        self.has_closed = is_idle && self.unstored_leaves.is_empty() && !must_stay;
        requests.has_clerk = !self.has_closed;
        self.has_closed
    }

    /// Returns when there may be something to do.
    async fn wait(&mut self) {
        if self.has_other_tickets && self.changes.is_none() && self.checkpointer().is_shared() {
            self.changes = self.checkpointer().subscribe();
            if self.changes.is_some() {
                // The line may have changed before the subscription began.
                return;
            }
        }
        let next_inspection = self.next_inspection();
        let time_passes = async {
            match self.next_change {
                Some(time) => self.clock.sleep_until(time.into()).await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = self.desk.has_work.notified() => {}
            () = time_passes => {}
            () = until_written(&mut self.changes, Line::log_id(&self.desk.budget)) => {}
            () = tokio::time::sleep_until(next_inspection) => {}
        }
    }

    fn next_inspection(&self) -> Instant {
        match self.last_inspection {
            None => Instant::now(),
            Some(last) if self.has_other_tickets || !self.unstored_leaves.is_empty() => {
                last + INSPECTION_INTERVAL
            }
            Some(last) => last + QUIET_INSPECTION_INTERVAL,
        }
    }

    fn checkpointer(&self) -> &dyn Checkpointer {
        &**self.desk.logs.checkpointer()
    }

    fn now(&self) -> Time {
        self.clock.now().into()
    }
}

impl Drop for Clerk {
    /// A clerk that is cut off leaves nobody waiting for it.
    fn drop(&mut self) {
        if self.has_closed {
            return;
        }
        {
            let requests = &mut *self.desk.requests.lock();
            requests.has_clerk = false;
            // Their runs may end. An inspection finds the tickets.
            requests.leaves.clear();
        }
        if std::thread::panicking() {
            let error = Error::new(ErrorKind::Storage, "the checkpointer or the clock panicked");
            self.dismiss_waiters(|| Err(error.clone()));
        } else {
            self.dismiss_waiters(|| Ok(Verdict::Unattended));
        }
    }
}

impl Round {
    fn new(draft: &Draft<'_>, served: Served, inspects: bool) -> Self {
        let mut holders = Vec::new();
        let mut parked_holders = Vec::new();
        if inspects && served.is_full {
            for (id, ticket) in draft.old_holders() {
                match &ticket.sleeper {
                    Some(sleeper) => parked_holders.push((id, sleeper.clone())),
                    None => holders.push((id, ticket.owner)),
                }
            }
        }
        Self {
            admitted: draft.new_holders().collect(),
            served,
            holders,
            parked_holders,
            ticket_count: draft.ticket_count(),
            next_change: draft.next_change(),
        }
    }
}

/// Returns when the log `id` may have been written. With no subscription, it never does.
async fn until_written(changes: &mut Option<ThreadChanges>, id: String) {
    let Some(changes) = changes else {
        return pending().await;
    };
    loop {
        match changes.next().await {
            ThreadChange::Written { thread, .. } | ThreadChange::Deleted { thread }
                if thread != id => {}
            _ => return,
        }
    }
}
