//! Spreads a superstep's tasks over the runtime's threads.
//!
//! Spawning costs more than a quick node does. So in a wide superstep a few workers take the tasks in
//! turn, and a task is spawned only once it has to wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::task::{Ran, run_task};
use crate::graph::Topology;
use crate::node::{Context, Payload, Place, Scope};
use crate::record::{Entry, Record};
use crate::state::State;

/// How long work that never waits may keep its thread from other runs.
pub(super) const TIME_SLICE: Duration = Duration::from_micros(500);

/// Up to this many tasks, each has a worker, so that one which blocks holds back no other's result.
const NARROW: usize = 64;

/// Results, with the positions of their tasks.
type Batch<S> = Vec<(u32, Ran<S>)>;

pub(super) struct Superstep<S: State> {
    pub graph: Arc<Topology<S>>,
    pub state: Arc<S>,
    pub scope: Arc<Scope>,
    pub tasks: Vec<(Place, Option<Payload>)>,
    pub fresh: bool,
    pub records: bool,
}

struct Queue<S: State> {
    superstep: Superstep<S>,
    next: AtomicUsize,
    give_up: AtomicBool,
}

impl<S: State> Superstep<S> {
    /// Dropping the set stops every task. The channel closes once none holds the state any more.
    pub(super) fn spawn(self) -> (JoinSet<()>, UnboundedReceiver<Batch<S>>) {
        let (workers, share) = match self.tasks.len() {
            count @ ..=NARROW => (count, 1),
            count => (
                tokio::runtime::Handle::current().metrics().num_workers(),
                count,
            ),
        };
        let queue = Arc::new(Queue {
            superstep: self,
            next: AtomicUsize::new(0),
            give_up: AtomicBool::new(false),
        });
        let ((sender, results), mut set) = (unbounded_channel(), JoinSet::new());
        for _ in 0..workers {
            set.spawn(queue.owned(queue.clone().work(share, sender.clone())));
        }
        (set, results)
    }
}

impl<S: State> Queue<S> {
    /// Makes the run wait for a future that is to be spawned.
    fn owned<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<S, F> {
        self.superstep
            .scope
            .host
            .spawned
            .track_future(future.in_current_span())
    }

    /// Takes up to `share` tasks.
    async fn work(self: Arc<Self>, share: usize, results: UnboundedSender<Batch<S>>) {
        let (mut waiting, mut batch, mut slice) = (JoinSet::new(), Vec::new(), Instant::now());
        let taken =
            std::iter::repeat_with(|| self.next.fetch_add(1, Ordering::Relaxed)).take(share);
        // A send fails only when the driver has gone, and we are about to be dropped.
        for index in taken.take_while(|index| *index < self.superstep.tasks.len()) {
            let mut task = Box::pin(self.clone().run(index));
            if let Poll::Ready(result) = futures_util::poll!(&mut task) {
                batch.push(result);
            } else {
                let results = results.clone();
                waiting.spawn(self.owned(async move { _ = results.send(vec![task.await]) }));
            }
            if share > 1 && slice.elapsed() > TIME_SLICE {
                _ = results.send(std::mem::take(&mut batch));
                tokio::task::yield_now().await;
                slice = Instant::now();
            }
        }
        drop(self);
        if !batch.is_empty() {
            _ = results.send(batch);
        }
        drop(results);
        while waiting.join_next().await.is_some() {}
    }

    async fn run(self: Arc<Self>, index: usize) -> (u32, Ran<S>) {
        let Superstep {
            graph,
            state,
            scope,
            tasks,
            fresh,
            records,
        } = &self.superstep;
        let (place, input) = &tasks[index];
        let mut ctx = Context::new(scope.clone(), *place);
        let mut ran = run_task(
            graph,
            state,
            input.as_ref(),
            &mut ctx,
            *fresh,
            Some(&self.give_up),
        )
        .await;
        if let (Ran::Finished(result), true) = (&ran, records) {
            let record = |done| {
                scope.push(Record::Task {
                    path: ctx.path(),
                    entry: Entry::Done(done),
                })
            };
            if let Err(error) = result.store(graph).and_then(record) {
                self.give_up.store(true, Ordering::Relaxed);
                ran = Ran::Failed(error.in_node(ctx.node(), ctx.superstep()));
            }
        }
        (place.task, ran)
    }
}
