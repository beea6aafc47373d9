//! Setting an engine to work.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;

use super::agenda::{Agenda, Assignment};
use super::board::Board;
use super::dispatcher::{Dispatcher, Worker};
use super::job::{Job, Report, Subject};
use super::queue::Queue;
use super::schedule_log::ScheduleLog;
use super::setup::Engine;
use crate::checkpoint::{Phase, Summary};
use crate::error::{Error, Result};
use crate::log::{Inbox, LogState, is_claimed};

impl Engine {
    /// Recovers what was cut off, and then does work as it falls due, until it is drained or
    /// cancelled through its [`control`](Self::control). It outlasts database errors.
    ///
    /// Dropping the future stops every run as a crash would.
    pub async fn run(&self) -> Result<()> {
        let changes = self.checkpointer().subscribe();
        let agenda = self.agenda();
        let serving = Serving::begin(self, Board::new(agenda, changes.is_some()))?;
        serving.0.run(changes, self.settings.poll_interval).await;
        Ok(())
    }

    /// Does all that is due now, and all that falls due through that, and counts the runs.
    ///
    /// With a [`ManualClock`](crate::ManualClock), this lets a test move an engine one step at a
    /// time. It tries nothing twice, and returns the first error of the database.
    pub async fn run_until_idle(&self) -> Result<usize> {
        let board = Board::new(self.agenda().without_retries(), false);
        let serving = Serving::begin(self, board.clone())?;
        let mut stranded = self.find_stranded().await?;
        let blocked = self.list(&self.queue_graphs(), Phase::Paused).await?;
        stranded.extend(blocked.iter().map(Job::for_thread));
        serving.0.run_until_idle(stranded).await?;
        let mut agenda = board.agenda.lock();
        match agenda.storage_error.take() {
            Some(error) => Err(error),
            None => Ok(agenda.runs),
        }
    }

    fn agenda(&self) -> Agenda {
        let settings = &self.settings;
        Agenda::new(settings.concurrency).with_group_limit(settings.group_limit.clone())
    }

    async fn list(&self, graphs: &[String], phase: Phase) -> Result<Vec<Summary>> {
        let checkpointer = self.checkpointer();
        checkpointer
            .list_in_phase(graphs, phase, "", usize::MAX)
            .await
    }
}

/// The engine's one dispatcher. Callers of `accept` can reach its board until this is dropped.
struct Serving(Dispatcher<Engine>);

impl Serving {
    fn begin(engine: &Engine, board: Arc<Board>) -> Result<Self> {
        engine.check_graph_names()?;
        let mut current = engine.shared.board.lock();
        if current.is_some() {
            return Err(Error::usage("the engine is already running"));
        }
        *current = Some(board.clone());
        Ok(Self(Dispatcher {
            worker: Arc::new(engine.clone()),
            board,
            checkpointer: engine.checkpointer().clone(),
            clock: engine.settings.clock.clone(),
            control: engine.settings.control.clone(),
            graphs: engine.listed_graphs(),
        }))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        *self.0.worker.shared.board.lock() = None;
    }
}

#[async_trait]
impl Worker for Engine {
    fn listed_graphs(&self) -> Vec<(String, Subject)> {
        let mut listed = Vec::new();
        for name in self.settings.graphs.keys() {
            listed.push((name.clone(), Subject::Thread));
            listed.push((Inbox::graph_name(name), Subject::Thread));
            listed.push((Queue::graph_name(name), Subject::Thread));
            listed.push((ScheduleLog::graph_name(name), Subject::Schedule));
        }
        listed
    }

    async fn find_stranded(&self) -> Result<Vec<Job>> {
        let checkpointer = &**self.checkpointer();
        let mut stranded = HashSet::new();
        let mut under_way = HashSet::new();
        // Each other process is asked about once, however many threads it has.
        let mut is_alive = HashMap::new();
        let graphs: Vec<String> = self.settings.graphs.keys().cloned().collect();
        let running_queues = self.list(&self.queue_graphs(), Phase::Running).await?;
        let drained = self.list(&graphs, Phase::Drained).await?;
        stranded.extend(drained.iter().map(Job::for_thread));
        for thread in self.list(&graphs, Phase::Running).await? {
            let is_claimed = match is_alive.get(&thread.owner) {
                Some(&is_alive) => is_alive,
                None => is_claimed(checkpointer, &thread).await?,
            };
            if thread.owner != self.shared.me.process {
                is_alive.insert(thread.owner, is_claimed);
            }
            if is_claimed {
                under_way.insert(Job::for_thread(&thread));
            } else {
                stranded.insert(Job::for_thread(&thread));
            }
        }
        // A run that its queue has started is stranded too, unless a living run holds its thread.
        let queue_jobs = running_queues.iter().map(Job::for_thread);
        stranded.extend(queue_jobs.filter(|job| !under_way.contains(job)));
        Ok(stranded.into_iter().collect())
    }

    fn queue_graphs(&self) -> Vec<String> {
        let graphs = self.settings.graphs.keys();
        graphs.map(|graph| Queue::graph_name(graph)).collect()
    }

    fn queue_changed(&self, thread: Option<&str>) {
        self.wake_joiners(thread);
    }

    async fn work(&self, assignment: Assignment) -> Report {
        let job = &assignment.job;
        let error = match (self.get(&job.graph), job.subject) {
            (Ok(graph), Subject::Thread) => return self.take_turn(graph, &assignment, None).await,
            (Ok(graph), Subject::Schedule) => self.tick(graph, &job.id).await.err(),
            (Err(error), _) => Some(error),
        };
        Report {
            error,
            ..Report::default()
        }
    }
}
