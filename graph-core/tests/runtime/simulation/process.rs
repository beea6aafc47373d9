//! One run of a program: a process with an engine, the people around it, and a second process if the
//! first one dies.

use std::collections::BTreeMap;

use stepgraph::engine::Engine;
use stepgraph::wait::Reason;
use tokio::sync::watch;

use super::database::{Death, Life, Mortal};
use super::interpret::{ANSWERED, Job, NEVER, Numbered, TASK};
use super::program::Program;
use super::world::{Ledger, World};
use crate::support::*;

pub(super) const ROOT: &str = "root";

/// What comes from outside, each at the write with this number.
#[derive(Debug)]
pub(super) struct Plan {
    pub signals_at: Vec<usize>,
    pub cancel_at: Option<usize>,
    pub death: Option<Death>,
}

impl Plan {
    pub(super) fn new(seed: u64, writes: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut signals_at: Vec<usize> = (0..rng.usize(..3)).map(|_| rng.usize(..writes)).collect();
        signals_at.sort();
        Self {
            signals_at,
            cancel_at: None,
            death: None,
        }
    }
}

/// How things stand once nothing more can happen.
#[derive(Debug)]
pub(super) struct End {
    pub ledger: Ledger,
    pub threads: BTreeMap<String, EndOfThread>,
    pub writes: usize,
    pub has_died: bool,
}

#[derive(Debug)]
pub(super) struct EndOfThread {
    pub label: Option<String>,
    pub parent: Option<String>,
    pub phase: Phase,
    pub output: Option<String>,
    pub signals_waiting: usize,
}

pub(super) fn play(program: &Program, plan: &Plan) -> End {
    let mut process = Process {
        database: Mortal {
            disk: MemoryCheckpointer::new(),
            death: plan.death,
            life: watch::Sender::default(),
        },
        world: World::default(),
        clock: ManualClock::default(),
        program,
        plan,
    };
    let mut has_died = false;
    loop {
        // Dropping the runtime ends all of the process's tasks at once.
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        if let Some(threads) = runtime.block_on(process.live()) {
            return End {
                ledger: process.world.0.lock().clone(),
                threads,
                writes: process.database.life.borrow().writes,
                has_died,
            };
        }
        has_died = true;
        process.database.death = None;
        process
            .database
            .life
            .send_modify(|life| life.is_dead = false);
    }
}

struct Process<'a> {
    database: Mortal,
    world: World,
    clock: ManualClock,
    program: &'a Program,
    plan: &'a Plan,
}

type Task = Workflow<Job, String>;

impl Process<'_> {
    /// Returns `None` if the process dies.
    async fn live(&self) -> Option<BTreeMap<String, EndOfThread>> {
        let work = tokio::time::timeout(NEVER, self.work());
        tokio::select! {
            biased;
            () = self.until(|life| life.is_dead) => None,
            threads = work => match threads {
                Ok(Ok(threads)) => Some(threads),
                failed => panic!("{failed:?}\n{:?}\n{:?}\n{:#?}", self.program, self.plan, self.world.0.lock()),
            },
        }
    }

    async fn until(&self, condition: impl FnMut(&Life) -> bool) {
        self.database
            .life
            .subscribe()
            .wait_for(condition)
            .await
            .unwrap();
    }

    async fn work(&self) -> Result<BTreeMap<String, EndOfThread>> {
        let task = TASK.clone().with_checkpointer(self.database.clone());
        let task = task
            .with_clock(self.clock.clone())
            .with_context(self.world.clone());
        let engine = Engine::new(self.database.clone()).clock(self.clock.clone());
        let engine = engine.graph(task.clone()).on_outcome(|_, _| ());

        self.resend_signals(&task).await?;
        let is_over = watch::Sender::new(false);
        let serve = async {
            self.start(&task).await;
            self.serve(&engine, &task).await?;
            is_over.send_replace(true);
            Ok(())
        };
        tokio::try_join!(
            serve,
            self.send_signals(&task, &is_over),
            self.cancel(&task, &is_over)
        )?;
        // What came from outside at the last moment may have left more to do.
        self.serve(&engine, &task).await?;
        self.ends(&task).await
    }

    async fn start(&self, task: &Task) {
        let job = Job {
            label: ROOT.into(),
            program: self.program.clone(),
        };
        // It is refused if an earlier process has started it, and fails if the program does.
        task.start(ROOT, job).if_unchanged(None).await.ok();
    }

    /// Lets the engine work, and gives the threads what they wait for, until none waits for anything.
    async fn serve(&self, engine: &Engine, task: &Task) -> Result<()> {
        loop {
            let writes = self.database.life.borrow().writes;
            engine.run_until_idle().await?;
            let has_helped = self.help_one_thread(task).await?;
            if !has_helped && self.database.life.borrow().writes == writes {
                return Ok(());
            }
        }
    }

    async fn help_one_thread(&self, task: &Task) -> Result<bool> {
        let archive = Archive::new(self.database.disk.clone());
        let mut has_timer = false;
        for summary in archive.list(&Query::new().phase(Phase::Paused)).await? {
            let view = archive.show(summary.id()).await?;
            let mut questions = view.questions.iter();
            if let Some(question) = questions.find(|question| question.payload() == ANSWERED) {
                let answer = question.typed::<Ask>()?.answer("answered".into());
                // A cancel may come first, and the program may fail.
                task.thread(summary.id()).resume(answer).await.ok();
                return Ok(true);
            }
            let wants_signal = view
                .waits
                .iter()
                .any(|wait| wait.reason == Reason::Signal("Numbered".into()));
            if wants_signal && view.signals.is_empty() {
                self.send_signal(task, summary.id()).await?;
                return Ok(true);
            }
            has_timer |= summary
                .wake_at()
                .is_some_and(|time| time <= self.clock.now() + SECOND);
        }
        if has_timer {
            self.clock.advance(SECOND);
        }
        Ok(has_timer)
    }

    /// Returns false if the program is over before that write.
    async fn reach_write(&self, write: usize, is_over: &watch::Sender<bool>) -> bool {
        let mut is_over = is_over.subscribe();
        tokio::select! {
            biased;
            () = self.until(|life| life.writes >= write) => true,
            _ = is_over.wait_for(|is_over| *is_over) => false,
        }
    }

    async fn send_signals(&self, task: &Task, is_over: &watch::Sender<bool>) -> Result<()> {
        let writes_before = self.database.life.borrow().writes;
        for &write in self
            .plan
            .signals_at
            .iter()
            .filter(|write| **write >= writes_before)
        {
            if self.reach_write(write, is_over).await {
                self.send_signal(task, ROOT).await?;
            }
        }
        Ok(())
    }

    async fn send_signal(&self, task: &Task, thread: &str) -> Result<()> {
        let number = {
            let sent = &mut self.world.0.lock().sent;
            sent.push((thread.into(), false));
            sent.len() - 1
        };
        self.deliver(task, thread, number).await
    }

    /// A sender that got no acknowledgement tries again, with the same id.
    async fn resend_signals(&self, task: &Task) -> Result<()> {
        let sent = self.world.0.lock().sent.clone();
        for (number, (thread, is_acknowledged)) in sent.into_iter().enumerate() {
            if !is_acknowledged {
                self.deliver(task, &thread, number).await?;
            }
        }
        Ok(())
    }

    async fn deliver(&self, task: &Task, thread: &str, number: usize) -> Result<()> {
        task.thread(thread)
            .signal(Numbered(number as u32))
            .id(number.to_string())
            .await?;
        self.world.0.lock().sent[number].1 = true;
        Ok(())
    }

    /// Cancels the root thread, with its graph or without, unless that has been acknowledged.
    async fn cancel(&self, task: &Task, is_over: &watch::Sender<bool>) -> Result<()> {
        let Some(write) = self.plan.cancel_at else {
            return Ok(());
        };
        if self.world.0.lock().is_cancelled {
            return Ok(());
        }
        self.reach_write(write, is_over).await;
        while self.database.disk.summary(ROOT).await?.is_none() {
            tokio::task::yield_now().await;
        }
        if write.is_multiple_of(2) {
            task.thread(ROOT).cancel().await?;
        } else {
            let archive = Archive::new(self.database.clone()).with_clock(self.clock.clone());
            archive.cancel(ROOT).await?;
        }
        self.world.0.lock().is_cancelled = true;
        Ok(())
    }

    async fn ends(&self, task: &Task) -> Result<BTreeMap<String, EndOfThread>> {
        let archive = Archive::new(self.database.disk.clone());
        let mut threads = BTreeMap::new();
        for summary in archive.list(&Query::new()).await? {
            let id = summary.id();
            archive.verify(id).await?;
            let status = task.thread(id).status().await?;
            let end = EndOfThread {
                label: status.state().input().map(|job| job.label),
                parent: summary.parent().map(String::from),
                phase: summary.phase(),
                output: status.state().output(),
                signals_waiting: archive.show(id).await?.signals.values().sum(),
            };
            threads.insert(id.into(), end);
        }
        Ok(threads)
    }
}
