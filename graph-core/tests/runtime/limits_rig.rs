//! Work under limits, and ways to watch it.

use std::time::SystemTime;

use parking_lot::Mutex;
use stepgraph::flow::Limit;
use stepgraph::wait::Reason;
use tokio::task::JoinHandle;

use crate::support::*;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);

/// The work under a limit: what has started, and how much of it ran at once.
#[derive(Clone, Default)]
pub(crate) struct Work(pub Arc<Mutex<Tally>>);

#[derive(Default)]
pub(crate) struct Tally {
    pub started: Vec<String>,
    pub running: usize,
    pub peak: usize,
    /// The work of these names does not end.
    pub held: Vec<String>,
}

pub(crate) struct Running(Work);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.0.lock().running -= 1;
    }
}

impl Work {
    pub(crate) fn holding(names: &[&str]) -> Self {
        let work = Self::default();
        work.0.lock().held = names.iter().map(|name| name.to_string()).collect();
        work
    }

    pub(crate) fn release(&self, name: &str) {
        self.0.lock().held.retain(|held| held != name);
    }

    pub(crate) async fn run(&self, name: &str) -> NodeResult<()> {
        let _running = self.begin(name);
        loop {
            tokio::time::sleep(Duration::from_millis(1)).await;
            if !self.0.lock().held.iter().any(|held| held == name) {
                return Ok(());
            }
        }
    }

    pub(crate) fn begin(&self, name: &str) -> Running {
        let mut tally = self.0.lock();
        tally.started.push(name.into());
        tally.running += 1;
        tally.peak = tally.peak.max(tally.running);
        Running(self.clone())
    }

    pub(crate) fn started(&self) -> Vec<String> {
        self.0.lock().started.clone()
    }

    pub(crate) fn peak(&self) -> usize {
        self.0.lock().peak
    }
}

/// One node with one step, which does the work of its thread's name under that thread's limits.
pub(crate) fn limited(
    work: &Work,
    limits: impl Fn(&str) -> Vec<Limit> + Send + Sync + 'static,
) -> impl FnOnce(&mut Builder<Log>) {
    let work = work.clone();
    move |graph| {
        let only = graph.node_fn("only", move |_, ctx| {
            let (work, limits) = (work.clone(), limits(ctx.thread()));
            async move {
                let step = ctx.step("work", |_| work.run(ctx.thread()));
                limits.into_iter().fold(step, StepCall::limit).await?;
                Ok(item("done"))
            }
        });
        graph.edge(START, only);
    }
}

pub(crate) fn gpus(count: u32) -> Limit {
    Limit::concurrency("gpu", count)
}

pub(crate) fn per_minute(count: u32) -> Limit {
    Limit::rate("api", count, MINUTE)
}

pub(crate) fn start(graph: &Graph<Log>, thread: &str) -> Run<Log> {
    graph.thread(thread).start(Log::update())
}

pub(crate) async fn settle() {
    tokio::time::sleep(Duration::from_millis(20)).await;
}

/// Lets a run get as far as it can.
pub(crate) async fn launch(run: Run<Log>) -> JoinHandle<stepgraph::Result<Outcome<Log>>> {
    let run = tokio::spawn(run.into_future());
    settle().await;
    run
}

/// Requires the run to park for the limit `name`, and returns its wake time.
pub(crate) async fn parks(run: Run<Log>, name: &str) -> Result<SystemTime> {
    let outcome = run.park_after(Duration::ZERO).await?;
    let waits = outcome.status().waits();
    assert_eq!(waits.len(), 1, "{waits:?}");
    assert_eq!(waits[0].reason, Reason::Limit(name.into()));
    assert_eq!(waits[0].until, outcome.status().wake_at());
    Ok(waits[0].until.expect("a parked task has a wake time"))
}
