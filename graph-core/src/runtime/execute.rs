//! A run from its claim to its stop.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::Status;
use super::begin::Admitted;
use super::driver::Driver;
use super::loaded::Loaded;
use super::request::{Entry, Request};
use crate::checkpoint::Phase;
use crate::control::{Control, Request as Stopping};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Journal, LiveRun};
use crate::machine::Finished;
use crate::node::{Goto, Host, Jump, Next, NodeId, Pause, START, Scope};
use crate::record::{Cause, Record, Stop};
use crate::state::State;

pub(super) async fn execute<S: State>(request: Request<S>) -> Result<Status<S>> {
    let thread = request.thread.clone();
    let span = tracing::info_span!(
        "run",
        graph = request.graph.name(),
        thread = thread.as_deref()
    );
    let result = request.carry_out().instrument(span).await;
    result.map_err(|error| match &thread {
        Some(thread) => error.in_thread(thread),
        None => error,
    })
}

/// A run whose claim is written or, if it has nothing to do, the thread as it is.
enum Begun<S: State> {
    Claimed(Box<Driver<S>>),
    Idle(Status<S>),
}

impl<S: State> Request<S> {
    async fn carry_out(mut self) -> Result<Status<S>> {
        let control = Control::new();
        let stored = self.thread.is_some() && self.graph.services.checkpointer.is_some();
        let _live = stored.then(|| LiveRun::new(self.options.writer, control.clone()));
        let mut tries = 0;
        let mut driver = loop {
            tries += 1;
            match self.claim(stored, control.clone()).await? {
                Ok(Begun::Claimed(driver)) => break driver,
                Ok(Begun::Idle(status)) => return Ok(status),
                // The last write of a dropped run can land after we have read the thread.
                Err(lost) if tries < 4 && lost.kind() == ErrorKind::Busy => {}
                Err(error) => return Err(error),
            }
        };
        let host = driver.host().clone();
        let stop = match self.entry {
            Entry::Edit { .. } | Entry::Fork | Entry::Cancel => None,
            _ => Some(tokio::select! {
                biased;
                stop = drive_to_stop(&mut driver) => stop,
                () = host.until(Stopping::Cancel) => Ok(Stop::Cancelled),
            }),
        };
        if let Some(stop) = stop {
            driver.abandon_task();
            host.spawned.close();
            host.spawned.wait().await;
            let failure = stop
                .as_ref()
                .err()
                .map(|error| Stop::Failed(error.to_string()));
            let written = host.journal.book().push(Record::Stop(
                failure.or(stop.clone().ok()).unwrap_or(Stop::Done),
            ));
            let written = written.and(host.journal.flush().await);
            if written.is_ok() {
                tokio::select! {
                    biased;
                    () = driver.announce() => {}
                    () = host.until(Stopping::Cancel) => {}
                }
            }
            // A failed write comes first: without it, the node's failure was not recorded either.
            written.and(stop)?;
        }
        self.finish(*driver)
    }

    /// The outer error is a refusal. The inner one is the failure of the first write.
    async fn claim(&mut self, stored: bool, control: Control) -> Result<Result<Begun<S>>> {
        let Admitted {
            loaded,
            claim,
            answers,
        } = self.admit().await?;
        let idle = loaded.position.summary.phase == Phase::Done && self.options.at.is_none();
        let brings_nothing = self.options.thread_metadata.is_empty()
            && self.options.go_to.is_empty()
            && self.edit.is_none();
        if idle && matches!(self.entry, Entry::Proceed) && brings_nothing {
            return Status::new(&self.graph.topology, loaded).map(|status| Ok(Begun::Idle(status)));
        }
        let Loaded {
            position,
            ledger,
            state,
            machine,
            unsaved,
        } = loaded;
        let (services, topology) = (&self.graph.services, &self.graph.topology);
        let (ousted, branch, step) = (position.summary.tip.writer, ledger.branch, ledger.step);
        let checkpointer = services.checkpointer.clone().filter(|_| stored);
        let journal = Journal::new(
            checkpointer,
            position,
            ledger,
            self.options.writer,
            claim.settings.durability,
        );
        let host = Arc::new(Host {
            thread: self.thread.clone().unwrap_or_default(),
            branch,
            journal: Arc::new(journal),
            permits: claim
                .settings
                .concurrency
                .map(|limit| Semaphore::new(limit.max(1) as usize)),
            settings: claim.settings.clone(),
            clock: services.clock.clone(),
            store: self.options.store.clone(),
            extensions: self.options.extensions.clone(),
            watcher: self.options.watcher.clone(),
            controls: [
                control.clone(),
                self.options.control.clone().unwrap_or(control),
            ],
            spawned: TaskTracker::new(),
            grace: services.grace,
            rerun_parked: matches!(self.entry, Entry::Proceed | Entry::Recover),
            woken: claim.woken,
        });
        let scope = Scope::root(host.clone(), topology.names.clone());
        let steps = claim.settings.step_limit.saturating_sub(claim.used);
        let mut driver = Box::new(Driver::new(
            topology.clone(),
            scope,
            state,
            machine?,
            step,
            steps,
        ));
        if stored {
            if unsaved {
                driver.snapshot(&mut host.journal.book())?;
            }
            let mut book = host.journal.book();
            std::iter::once(Record::Claim(claim))
                .chain(answers)
                .try_for_each(|record| book.push(record))?;
        }
        self.enter(&mut driver, stored)?;
        let written = host.journal.flush().await;
        if written.is_ok() && self.options.take_over {
            LiveRun::cancel(ousted);
        }
        Ok(written.map(|()| Begun::Claimed(driver)))
    }

    /// Records what the request itself brings, to be written with the claim.
    fn enter(&mut self, driver: &mut Driver<S>, may_repeat: bool) -> Result<()> {
        let take = |update: &mut S::Update| {
            if may_repeat {
                update.clone()
            } else {
                std::mem::take(update)
            }
        };
        let topology = &self.graph.topology;
        let named = |name: &str| {
            topology
                .find(name)
                .map_err(|_| Error::usage(format!("the graph has no node `{name}`")))
        };
        match &mut self.entry {
            Entry::Start(input) => return driver.commit_lone(Cause::Input, 0, take(input)),
            Entry::Edit {
                update,
                as_node: None,
            } => driver.commit_lone(Cause::Edit, 0, take(update))?,
            Entry::Edit {
                update,
                as_node: Some(name),
            } => {
                let node = if name == "START" { 0 } else { named(name)? };
                driver.commit_lone(
                    Cause::EditAs(topology.node(node).name.clone()),
                    node,
                    take(update),
                )?;
            }
            Entry::Fork | Entry::Cancel => {}
            Entry::Proceed if !self.options.go_to.is_empty() => {
                let jump = |name: &String| {
                    Ok(Jump::Node(NodeId {
                        index: named(name)?,
                        ..START
                    }))
                };
                let next = Next::Settled(Goto(
                    self.options.go_to.iter().map(jump).collect::<Result<_>>()?,
                ));
                let update = self.edit.clone().unwrap_or_default();
                driver.finished.push(Finished {
                    next,
                    handled: true,
                    ..Finished::lone(0, update)
                });
                return driver.commit(Cause::EditAs(topology.node(0).name.clone()));
            }
            Entry::Proceed | Entry::Resume(_) | Entry::Recover | Entry::Wake => {
                return self
                    .edit
                    .clone()
                    .map_or(Ok(()), |update| driver.commit_lone(Cause::Edit, 0, update));
            }
        }
        let stop = match self.entry {
            Entry::Cancel => Stop::Cancelled,
            _ if driver.machine.due.is_empty() => Stop::Done,
            _ => Stop::Edited,
        };
        driver.host().journal.book().push(Record::Stop(stop))
    }

    fn finish(&self, driver: Driver<S>) -> Result<Status<S>> {
        let host = driver.host().clone();
        let mut book = host.journal.book();
        book.close(|| Error::usage("the context is used after its run has ended"));
        let ledger = crate::record::Ledger {
            step: driver.step,
            ..std::mem::take(&mut book.ledger)
        };
        let (position, machine) = (book.position.clone(), Ok(driver.machine));
        drop(book);
        let loaded = Loaded {
            position,
            ledger,
            state: driver.state,
            machine,
            unsaved: false,
        };
        if host.journal.is_stored() {
            self.graph.cache.put(&host.thread, loaded.clone());
            if loaded.position.summary.wake.is_some() {
                self.graph.services.alarm.notify_waiters();
            }
        }
        Status::new(&self.graph.topology, loaded)
    }
}

async fn drive_to_stop<S: State>(driver: &mut Driver<S>) -> Result<Stop> {
    let host = driver.host().clone();
    let stepped_aside = || {
        if host.asked_to(Stopping::Cancel) {
            Stop::Cancelled
        } else {
            Stop::Drained
        }
    };
    loop {
        match driver.drive().await? {
            None => return Ok(Stop::Done),
            Some(Pause::Drained) => return Ok(stepped_aside()),
            Some(Pause::Waiting) => {}
        }
        // With no checkpointer nobody could wake the run, so it waits for its timers itself.
        let timer = Some(())
            .filter(|()| !host.journal.is_stored())
            .and_then(|()| {
                let progress = &host.journal.book().ledger.progress;
                progress.wake_at().filter(|_| {
                    progress
                        .pending()
                        .all(|(_, _, wait)| wait.question.is_none())
                })
            });
        if let Some(time) = timer
            && !host.wait_until(time).await
        {
            return Ok(stepped_aside());
        }
        // A wait can end while other tasks are still at work.
        let mut book = host.journal.book();
        let ended = book
            .ledger
            .progress
            .expiries(host.now().max(timer.unwrap_or_default()));
        if ended.is_empty() {
            return Ok(Stop::Paused);
        }
        ended.into_iter().try_for_each(|record| book.push(record))?;
    }
}
