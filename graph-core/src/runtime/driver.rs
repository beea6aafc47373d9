//! The one loop: it runs a graph's supersteps, at the root and in every subgraph.

use std::sync::Arc;
use std::time::Instant;

use super::parallel::{Superstep, TIME_SLICE};
use super::task::{conclude, finished, is_bare, poll_until, run_task};
use crate::control::Request;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::machine::{Breakpoints, Finished, Machine, Verdict};
use crate::node::{Context, Host, Pause, Place, Scope, Signal};
use crate::record::{Cause, Commit, Gate, Record};
use crate::state::State;

pub(super) struct Driver<S: State> {
    pub graph: Arc<Topology<S>>,
    pub scope: Arc<Scope>,
    pub state: Arc<S>,
    pub machine: Machine,
    /// The supersteps committed so far.
    pub step: u64,
    /// In a subgraph that shares its parent's state: all its updates, as one.
    pub collected: Option<S::Update>,
    pub breakpoints: Breakpoints,
    pub gate: Option<Gate>,
    /// The results of the superstep under way.
    pub finished: Vec<Finished<S>>,
    /// The superstep under way began just now, so none of its tasks has progress.
    pub fresh: bool,
    /// Events that wait for their superstep to be written.
    pub events: Vec<Signal>,
    /// The last commit, which the next one overwrites so that it allocates nothing.
    pub spare: Option<Box<Commit>>,
    steps_left: u64,
    /// Serves one lone task after another.
    ctx: Context,
}

impl<S: State> Driver<S> {
    pub(super) fn new(
        graph: Arc<Topology<S>>,
        scope: Scope,
        state: Arc<S>,
        machine: Machine,
        step: u64,
        steps_left: u64,
    ) -> Self {
        let breakpoints = Breakpoints::new(&graph, &scope.prefix, &scope.host.settings);
        let scope = Arc::new(scope);
        let ctx = Context::new(scope.clone(), Place::default());
        let (collected, gate, finished, fresh, events, spare) = Default::default();
        Self {
            graph,
            scope,
            state,
            machine,
            step,
            collected,
            breakpoints,
            gate,
            finished,
            fresh,
            events,
            spare,
            steps_left,
            ctx,
        }
    }

    #[inline]
    pub(super) fn host(&self) -> &Arc<Host> {
        &self.scope.host
    }

    /// A subgraph records even with no checkpointer, since a retry of its task goes on from there.
    #[inline]
    pub(super) fn records(&self) -> bool {
        self.scope.parent.is_some() || self.host().journal.is_stored()
    }

    /// Runs until nothing is due, or says why it stopped before. The last commit is not yet written.
    pub(super) async fn drive(&mut self) -> Result<Option<Pause>> {
        if !self.fresh && self.recall_gate() {
            return Ok(Some(Pause::Waiting));
        }
        let mut slice = Instant::now();
        loop {
            match self.machine.verdict(
                &self.graph,
                &self.breakpoints,
                self.gate.as_ref(),
                self.steps_left > 0,
            ) {
                Verdict::Go if self.host().asked_to(Request::Drain) => {
                    return Ok(Some(Pause::Drained));
                }
                Verdict::Go => {}
                Verdict::Done => return Ok(None),
                Verdict::OutOfSteps => return Err(self.out_of_steps()),
                Verdict::Hold(before) => {
                    self.fresh = false;
                    self.scope.push(Record::Breakpoint {
                        scope: self.scope.path.clone(),
                        before,
                    })?;
                    return Ok(Some(Pause::Waiting));
                }
            }
            if self.host().journal.is_stored() {
                self.host().journal.settle().await?;
            }
            if !self.events.is_empty() {
                self.announce().await;
            }
            let fresh = std::mem::take(&mut self.fresh);
            let graph = &*self.graph;
            let quick = match &self.machine.due[..] {
                [lone] if fresh && is_bare(graph.node(lone.node), &self.scope.host) => {
                    graph.node(lone.node).body().zip(Some(lone))
                }
                _ => None,
            };
            // Written out here, since each further layer of futures would copy the update once more.
            let paused = if let Some((body, lone)) = quick {
                self.ctx.renew(self.place(0));
                let ctx = &self.ctx;
                let mut call = body.call(&self.state, lone.input.as_ref(), ctx);
                match poll_until(&mut call, ctx, || ctx.paused().is_some()).await {
                    Some(Ok(output)) if ctx.paused().is_none() => {
                        ctx.end();
                        self.finished.push(finished(ctx, output));
                        None
                    }
                    other => Box::pin(conclude(call, other, ctx))
                        .await
                        .keep(&mut self.finished)?,
                }
            } else {
                Box::pin(self.run_rest(fresh)).await?
            };
            if paused.is_some() {
                return Ok(paused);
            }
            self.commit(Cause::Step)?;
            self.steps_left -= 1;
            // Reading the clock costs as much as a bare superstep.
            if self.step.is_multiple_of(8) && slice.elapsed() > TIME_SLICE {
                tokio::task::yield_now().await;
                slice = Instant::now();
            }
        }
    }

    pub(super) async fn announce(&mut self) {
        let Some(watcher) = &self.scope.host.watcher else {
            return;
        };
        for event in self.events.drain(..) {
            watcher.send(event).await;
        }
    }

    /// Ends the attempt of a lone task whose future was dropped.
    pub(super) fn abandon_task(&self) {
        self.ctx.end();
    }

    /// Returns true if a timer woke the run and this graph is waiting at a breakpoint instead.
    fn recall_gate(&mut self) -> bool {
        let book = self.scope.host.journal.book();
        let progress = &book.ledger.progress;
        // A superstep that has begun is past its breakpoints, also those that this run adds.
        let begun = progress.tasks_of(&self.scope.path).next().map(|_| Gate {
            open: true,
            ..Gate::default()
        });
        self.gate = begun.or_else(|| progress.gates.get(&self.scope.path).cloned());
        let reported = self
            .gate
            .as_ref()
            .is_some_and(|gate| !gate.before.is_empty() || !gate.after.is_empty());
        self.scope.host.woken && reported
    }

    fn out_of_steps(&self) -> Error {
        let settings = &self.host().settings;
        let limit = if self.scope.parent.is_some() {
            settings.subgraph_step_limit
        } else {
            settings.step_limit
        };
        let next = self.machine.due.first().map_or(0, |task| task.node);
        let error = Error::new(
            ErrorKind::StepLimit,
            format!("still due after the limit of {limit} supersteps"),
        );
        error.in_node(self.scope.node(next), self.step + 1)
    }

    fn place(&self, task: u32) -> Place {
        Place {
            node: self.machine.due[task as usize].node,
            task,
            step: self.step + 1,
            attempt: 1,
        }
    }

    /// Runs the only task right here. Its result is written with the commit.
    #[inline]
    async fn run_lone(&mut self, fresh: bool) -> Result<Option<Pause>> {
        self.ctx.renew(self.place(0));
        let input = self.machine.due[0].input.as_ref();
        run_task(&self.graph, &self.state, input, &mut self.ctx, fresh, None)
            .await
            .keep(&mut self.finished)
    }

    /// Runs the tasks that have no result yet.
    async fn run_rest(&mut self, fresh: bool) -> Result<Option<Pause>> {
        let mut todo = vec![true; self.machine.due.len()];
        self.finished
            .iter()
            .for_each(|result| todo[result.task as usize] = false);
        let mut paused = if fresh {
            None
        } else {
            self.recall_tasks(&mut todo)?
        };
        paused = paused.max(match todo[..] {
            [true] => self.run_lone(fresh).await?,
            _ => {
                self.run_parallel(
                    (0..)
                        .zip(todo)
                        .filter(|(_, todo)| *todo)
                        .map(|(task, _)| task),
                    fresh,
                )
                .await?
            }
        });
        self.finished.sort_unstable_by_key(|result| result.task);
        Ok(paused)
    }

    /// Takes up recorded results, and leaves out tasks that would only ask the same again.
    fn recall_tasks(&mut self, todo: &mut [bool]) -> Result<Option<Pause>> {
        let (host, mut paused) = (&self.scope.host, None);
        for (task, progress) in host
            .journal
            .book()
            .ledger
            .progress
            .tasks_of(&self.scope.path)
        {
            let Some(todo) = todo.get_mut(task as usize).filter(|todo| **todo) else {
                continue;
            };
            if let Some(done) = &progress.done {
                self.finished.push(Finished::load(
                    &self.graph,
                    task,
                    self.machine.due[task as usize].node,
                    done,
                )?);
                *todo = false;
            } else if progress.parked && !host.rerun_parked {
                (paused, *todo) = (Some(Pause::Waiting), false);
            }
        }
        Ok(paused)
    }

    /// Lets every task that has started come to its end, so that no finished work is lost.
    async fn run_parallel(
        &mut self,
        tasks: impl Iterator<Item = u32>,
        fresh: bool,
    ) -> Result<Option<Pause>> {
        let tasks: Vec<_> = tasks
            .map(|task| {
                (
                    self.place(task),
                    self.machine.due[task as usize].input.clone(),
                )
            })
            .collect();
        let (mut left, mut paused, mut failure) = (tasks.len(), None, None::<(u32, Error)>);
        self.finished.reserve(left);
        let (graph, state, scope) = (self.graph.clone(), self.state.clone(), self.scope.clone());
        let (_workers, mut results) = Superstep {
            graph,
            state,
            scope,
            tasks,
            fresh,
            records: self.records(),
        }
        .spawn();
        while let Some(first) = results.recv().await {
            for (task, ran) in std::iter::once(first)
                .chain(std::iter::from_fn(|| results.try_recv().ok()))
                .flatten()
            {
                left -= 1;
                match ran.keep(&mut self.finished) {
                    Ok(why) => paused = paused.max(why),
                    // The first in merge order, so that the error does not depend on timing.
                    Err(error) if failure.as_ref().is_none_or(|(first, _)| task < *first) => {
                        failure = Some((task, error))
                    }
                    Err(_) => {}
                }
            }
            // The last results are written with the commit or the stop.
            if left > 0 {
                self.host().journal.settle().await?;
            }
        }
        match failure {
            Some((_, error)) => Err(error),
            None if left > 0 => {
                Err(Error::new(ErrorKind::Node, "a task was lost").at_step(self.step + 1))
            }
            None => Ok(paused),
        }
    }
}
