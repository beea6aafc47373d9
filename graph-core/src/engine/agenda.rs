//! Which job runs next, and when to look for more. It reads no clock and does no I/O.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::groups::{GroupLimit, Groups};
use super::job::{Job, Report, is_transient};
use crate::checkpoint::Tip;
use crate::clock::Time;
use crate::error::{Error, ErrorKind};

/// A job that gets nowhere waits this long at first, and twice as long each further time.
const FIRST_DELAY: Duration = Duration::from_millis(10);
const MAX_DELAY: Duration = Duration::from_secs(5);
/// The longest delay after an error that waiting is unlikely to mend, such as a damaged thread.
const MAX_DELAY_WHEN_BROKEN: Duration = Duration::from_secs(300);

/// How many entries a listing asks for, besides those that it expects to skip.
const MIN_PAGE: usize = 8;
const MAX_PAGE: usize = 1024;

/// One entry of the index of wake times.
pub(super) struct DueEntry {
    pub job: Job,
    pub tip: Tip,
    pub wake: Time,
    /// Whether the entry may concern a run that is under way.
    pub should_poke: bool,
}

/// The jobs of one dispatcher.
///
/// It knows only jobs that are due, so its size does not depend on how many threads sleep. A job
/// never runs twice at once, and one that left things as they were is not repeated without a delay.
#[derive(Default)]
pub(super) struct Agenda {
    /// How many jobs may run at a time.
    capacity: usize,
    groups: Groups,
    running: HashMap<Job, Running>,
    /// The jobs that wait for room, in order.
    backlog: VecDeque<Job>,
    /// The jobs in `backlog` and those that `groups` holds back, with the tips listed for each.
    in_backlog: HashMap<Job, Vec<Tip>>,
    /// One page of jobs that probably have nothing to do. They get only room that no other wants.
    swept: Vec<Job>,
    setbacks: HashMap<Job, Setback>,
    /// The jobs to repeat when their threads stop.
    awaiting_stop: HashSet<Job>,
    /// When the earliest entry that is not in the backlog falls due, as far as is known.
    next_listing: Option<Time>,
    /// How many jobs must start before the next listing, so that it does not find them again.
    starts_until_listing: usize,
    /// How many new entries the next listing asks for.
    page_size: usize,
    /// How many due entries the last listing passed over.
    skipped: usize,
    next_retry: Option<Instant>,
    /// Set for a dispatcher that ends when it is idle, and so tries nothing twice.
    never_retries: bool,
    /// How many runs the finished jobs have carried out.
    pub runs: usize,
    /// The first failure of the database that a job has met.
    pub storage_error: Option<Error>,
}

/// A job that is under way.
#[derive(Default)]
struct Running {
    poke: Arc<Notify>,
    /// The tips of the entries for which it was started. It has none if no listing found it.
    tips: Vec<Tip>,
    /// A listing has passed over it, so another is needed when it ends.
    was_skipped: bool,
    /// Its thread has stopped since the job began, perhaps after the job had looked.
    has_thread_stopped: bool,
}

/// A job that failed, or that ran nothing although it was listed as due.
struct Setback {
    /// The tips that were listed for it. An entry with another tip ends the delay.
    tips: Vec<Tip>,
    delay: Duration,
    not_before: Instant,
    /// It is tried again even if no listing shows it.
    has_failed: bool,
    /// Its error is one that waiting is unlikely to mend.
    is_broken: bool,
}

impl Setback {
    /// Makes the setback of a job that has just ended. `earlier` is that of its previous try.
    fn after(earlier: Option<Self>, error: Option<&Error>, tips: Vec<Tip>, now: Instant) -> Self {
        let is_broken = error.is_some_and(|error| !is_transient(error));
        let longest = if is_broken {
            MAX_DELAY_WHEN_BROKEN
        } else {
            MAX_DELAY
        };
        let delay = earlier.map_or(FIRST_DELAY, |earlier| longest.min(earlier.delay * 2));
        Self {
            tips,
            delay,
            not_before: now + delay,
            has_failed: error.is_some(),
            is_broken,
        }
    }
}

/// A job that has been given room.
pub(super) struct Assignment {
    pub job: Job,
    /// Notified when the job's queue has changed in a way that may concern its run.
    pub poke: Arc<Notify>,
    /// Its last try met a lasting error, and nothing has changed since.
    pub is_known_broken: bool,
}

impl Agenda {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            page_size: MIN_PAGE,
            ..Self::default()
        }
    }

    /// Makes this the agenda of a dispatcher that ends when it is idle.
    pub(super) fn without_retries(self) -> Self {
        Self {
            never_retries: true,
            ..self
        }
    }

    pub(super) fn with_group_limit(self, rule: Option<GroupLimit>) -> Self {
        Self {
            groups: Groups::new(rule),
            ..self
        }
    }

    /// How many due entries the last listing passed over.
    pub(super) fn skipped(&self) -> usize {
        self.skipped
    }

    pub(super) fn is_running_nothing(&self) -> bool {
        self.running.is_empty()
    }

    /// Adds a job, unless it is under way or waits to be tried again.
    pub(super) fn offer(&mut self, job: Job) {
        let has_failed = self
            .setbacks
            .get(&job)
            .is_some_and(|setback| setback.has_failed);
        if !has_failed && !self.running.contains_key(&job) {
            self.push(job, None);
        }
    }

    pub(super) fn set_swept(&mut self, jobs: Vec<Job>) {
        self.swept = jobs;
    }

    pub(super) fn has_swept(&self) -> bool {
        !self.swept.is_empty()
    }

    /// Offers one swept job if there is room that no other job waits for, and returns whether it did.
    pub(super) fn offer_swept(&mut self) -> bool {
        if !self.has_room() || !self.backlog.is_empty() {
            return false;
        }
        let Some(job) = self.swept.pop() else {
            return false;
        };
        self.offer(job);
        true
    }

    /// Starts the first job of the backlog, if there is room.
    pub(super) fn start_next(&mut self) -> Option<Assignment> {
        while self.has_room() {
            let job = self.backlog.pop_front()?;
            self.starts_until_listing = self.starts_until_listing.saturating_sub(1);
            match self.groups.enter(&job) {
                Ok(()) => {
                    let tips = self.in_backlog.remove(&job).unwrap_or_default();
                    return Some(self.start(job, tips));
                }
                Err(full_group) => self.groups.hold(full_group, job),
            }
        }
        None
    }

    /// Starts `job` at once, unless it is under way or would overtake another.
    pub(super) fn start_now(&mut self, job: &Job) -> Option<Assignment> {
        let is_known = self.running.contains_key(job) || self.in_backlog.contains_key(job);
        if is_known || !self.has_room() || !self.backlog.is_empty() {
            return None;
        }
        self.groups.enter(job).ok()?;
        Some(self.start(job.clone(), Vec::new()))
    }

    /// Frees the room of a job that has ended, and decides whether and when it is repeated.
    pub(super) fn finish(&mut self, job: &Job, report: Report, now: Instant) {
        let running = self.running.remove(job).unwrap_or_default();
        let earlier = self.setbacks.remove(job);
        self.runs += report.runs;
        self.backlog.extend(self.groups.leave(job));
        if running.was_skipped || !running.tips.is_empty() {
            self.list_now();
        }
        if report.awaits_stop {
            self.awaiting_stop.insert(job.clone());
        } else {
            self.awaiting_stop.remove(job);
        }

        let error = report.error.as_ref();
        let was_fruitless = report.runs == 0 && !running.tips.is_empty();
        if error.is_some() || was_fruitless {
            let setback = Setback::after(earlier, error, running.tips, now);
            if setback.has_failed {
                self.retry_by(setback.not_before);
            }
            self.setbacks.insert(job.clone(), setback);
        }

        // The job may have looked at its thread just before that stopped.
        if running.has_thread_stopped && (report.runs == 0 || report.awaits_stop) {
            self.thread_stopped(job);
        }
        if self.storage_error.is_none() {
            self.storage_error = report
                .error
                .filter(|error| error.kind() == ErrorKind::Storage);
        }
    }

    /// Repeats a job that was held up by its thread.
    pub(super) fn thread_stopped(&mut self, job: &Job) {
        if let Some(running) = self.running.get_mut(job) {
            running.has_thread_stopped = true;
        } else if self.setbacks.remove(job).is_some() || self.awaiting_stop.contains(job) {
            self.push(job.clone(), None);
            self.list_now();
        }
    }

    /// Tells a job, if it is under way, to look at its queue.
    pub(super) fn poke(&self, job: &Job) {
        if let Some(running) = self.running.get(job) {
            running.poke.notify_one();
        }
    }

    /// Takes note that something falls due at `time`.
    pub(super) fn list_by(&mut self, time: Time) {
        self.next_listing = Some(self.next_listing.map_or(time, |next| next.min(time)));
    }

    pub(super) fn list_now(&mut self) {
        self.list_by(Time(0));
    }

    /// When to list next. `None` if nothing is known to fall due, or nothing could be started.
    pub(super) fn next_listing(&self) -> Option<Time> {
        self.next_listing
            .filter(|_| self.starts_until_listing == 0 && self.has_room())
    }

    /// Returns how many entries to ask for, if it is time to list.
    pub(super) fn begin_listing(&mut self, now: Time) -> Option<usize> {
        if self.next_listing()? > now {
            return None;
        }
        self.next_listing = None;
        Some(self.skipped + self.page_size)
    }

    /// Takes in a listing, which is in the order of time. `is_full` says that more may follow it.
    pub(super) fn end_listing(
        &mut self,
        mut entries: Vec<DueEntry>,
        is_full: bool,
        now: Time,
        instant: Instant,
    ) {
        let due_count = entries.partition_point(|entry| entry.wake <= now);
        match entries.get(due_count) {
            Some(first_later) => self.list_by(first_later.wake),
            None if is_full => self.list_now(),
            None => {}
        }
        entries.truncate(due_count);
        // Several engines list the same entries. In one order, they would all race for each.
        fastrand::shuffle(&mut entries);

        let listed: HashSet<&Job> = entries.iter().map(|entry| &entry.job).collect();
        let running = &self.running;
        self.setbacks.retain(|job, setback| {
            setback.has_failed || listed.contains(job) || running.contains_key(job)
        });

        self.skipped = 0;
        for entry in entries {
            if !self.take_in(entry, instant) {
                self.skipped += 1;
            }
        }
        self.page_size = (2 * due_count).clamp(MIN_PAGE, MAX_PAGE);
        self.starts_until_listing = self.backlog.len();
    }

    /// Has [`retry`](Self::retry) called at `instant` or earlier.
    pub(super) fn retry_by(&mut self, instant: Instant) {
        if !self.never_retries {
            self.next_retry = Some(self.next_retry.map_or(instant, |next| next.min(instant)));
        }
    }

    pub(super) fn next_retry(&self) -> Option<Instant> {
        self.next_retry
    }

    /// Brings back the jobs whose delays have passed.
    pub(super) fn retry(&mut self, now: Instant) {
        self.next_retry = None;
        self.list_now();
        let mut failed = Vec::new();
        for (job, setback) in &self.setbacks {
            if setback.has_failed {
                failed.push((job.clone(), setback.not_before));
            }
        }
        for (job, not_before) in failed {
            if not_before > now {
                self.retry_by(not_before);
            } else if !self.running.contains_key(&job) {
                self.push(job, None);
            }
        }
    }

    /// Puts a due entry in the backlog, or returns `false` if it has to be passed over.
    fn take_in(&mut self, entry: DueEntry, now: Instant) -> bool {
        if let Some(running) = self.running.get_mut(&entry.job) {
            running.was_skipped = true;
            if entry.should_poke {
                running.poke.notify_one();
            }
            return false;
        }
        if let Some(setback) = self.setbacks.get(&entry.job) {
            let not_before = setback.not_before;
            if !setback.tips.contains(&entry.tip) {
                self.setbacks.remove(&entry.job);
            } else if self.never_retries || not_before > now {
                self.retry_by(not_before);
                return false;
            }
        }
        let is_new = !self.in_backlog.contains_key(&entry.job);
        self.push(entry.job, Some(entry.tip));
        is_new
    }

    fn push(&mut self, job: Job, tip: Option<Tip>) {
        if !self.in_backlog.contains_key(&job) {
            self.backlog.push_back(job.clone());
        }
        let tips = self.in_backlog.entry(job).or_default();
        if let Some(tip) = tip
            && !tips.contains(&tip)
        {
            tips.push(tip);
        }
    }

    fn start(&mut self, job: Job, mut tips: Vec<Tip>) -> Assignment {
        let setback = self.setbacks.get(&job);
        // What was listed for the last try must not look new to the next listing.
        for tip in setback.iter().flat_map(|setback| &setback.tips) {
            if !tips.contains(tip) {
                tips.push(*tip);
            }
        }
        let running = Running {
            tips,
            ..Running::default()
        };
        let assignment = Assignment {
            job: job.clone(),
            poke: running.poke.clone(),
            is_known_broken: setback.is_some_and(|setback| setback.is_broken),
        };
        self.running.insert(job, running);
        assignment
    }

    fn has_room(&self) -> bool {
        self.running.len() < self.capacity
    }
}
