//! Ends a superstep: merges its results, and records and reports what happened.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Event;
use super::driver::Driver;
use super::event::Inner;
use crate::error::{Error, Result};
use crate::log::{Book, CheckpointId};
use crate::machine::{Finished, Trace};
use crate::node::{Signal, Topic};
use crate::record::{Cause, Commit, Gate, Name, Record};
use crate::state::{OpLog, State, Update};

impl<S: State> Driver<S> {
    /// Commits an update that no task returned: input or an edit.
    pub(super) fn commit_lone(&mut self, cause: Cause, node: u32, update: S::Update) -> Result<()> {
        self.finished.push(Finished::lone(node, update));
        self.commit(cause)
    }

    #[inline(always)]
    pub(super) fn commit(&mut self, cause: Cause) -> Result<()> {
        let ran = self
            .finished
            .iter()
            .map(|result| result.node)
            .filter(|_| matches!(cause, Cause::Step));
        let pause_after = self.breakpoints.after(&self.graph, ran);
        let (advances, step) = (!matches!(cause, Cause::Edit), self.step + 1);
        self.machine.blame = self.finished.first().map_or(0, |result| result.node);
        // Reducers and routers are users' code.
        let committed = catch_unwind(AssertUnwindSafe(|| {
            if self.records() || self.host().watcher.is_some() {
                return self.commit_in_full(cause, &pause_after);
            }
            self.host().journal.forget_progress();
            self.merge(&cause, None)
        }));
        self.finished.clear();
        if let Err(error) = committed.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            return Err(error.in_node(self.scope.node(self.machine.blame), step));
        }
        if advances {
            (self.step, self.fresh) = (step, true);
            self.gate = (!pause_after.is_empty()).then(|| Gate {
                after: pause_after,
                ..Gate::default()
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn merge(&mut self, cause: &Cause, mut trace: Option<&mut Trace>) -> Result<()> {
        let state = Arc::make_mut(&mut self.state);
        match (cause, &mut self.finished[..]) {
            (Cause::Edit, [edit]) => return self.machine.merge(&self.graph, state, edit, trace),
            (Cause::Input, _) if self.scope.parent.is_none() => {
                self.graph
                    .schema
                    .reset_per_run(state, trace.as_mut().and_then(|trace| trace.ops.as_mut()))?;
            }
            _ => {}
        }
        self.machine
            .commit(&self.graph, state, &mut self.finished, trace)
    }

    fn commit_in_full(&mut self, cause: Cause, pause_after: &[Name]) -> Result<()> {
        let mut events = self.update_events()?;
        if let Some(collected) = &mut self.collected {
            self.finished
                .iter()
                .for_each(|result| self.graph.schema.combine(collected, result.update.clone()));
        }
        let checkpoint = if self.records() {
            self.record(cause, pause_after)?
        } else {
            self.host().journal.forget_progress();
            self.merge(&cause, None).map(|()| None)?
        };
        if self.host().watcher.is_some() {
            events.extend(self.state_event()?);
            let checkpoint =
                checkpoint.filter(|_| self.host().watching(Topic::Checkpoints).is_some());
            events.extend(checkpoint.map(|id| committed(Event::<S>::Checkpoint { id })));
            self.events.extend(events);
        }
        Ok(())
    }

    fn record(&mut self, cause: Cause, pause_after: &[Name]) -> Result<Option<CheckpointId>> {
        let is_root = self.scope.parent.is_none();
        let mut commit = self
            .spare
            .take()
            .unwrap_or_else(|| Box::new(Commit::blank(self.scope.path.clone())));
        match &self.finished[..] {
            [lone] => self
                .graph
                .schema
                .encode_update_over(&lone.update, commit.writes.get_or_insert_default())?,
            _ => commit.writes = None,
        }
        let ops = is_root.then(|| OpLog::over(std::mem::take(&mut commit.ops)));
        let mut trace = Trace {
            ops,
            marks: Vec::new(),
        };
        self.merge(&cause, Some(&mut trace))?;
        if let Some(log) = &mut trace.ops {
            self.graph
                .schema
                .finish(&self.state, log, &mut commit.ops)?;
        }
        commit.due.clear();
        if cause != Cause::Edit {
            self.machine.store_due(&self.graph, &mut commit.due)?;
        }
        (commit.time, commit.cause, commit.marks) = (self.host().now(), cause, trace.marks);
        pause_after.clone_into(&mut commit.pause_after);
        if !is_root {
            return self.scope.push(Record::Commit(*commit)).map(|()| None);
        }
        let mut book = self.scope.host.journal.book();
        let id = CheckpointId(book.position.summary.tip.next);
        commit.base = book.position.summary.base;
        book.push_commit(&commit)?;
        self.spare = Some(commit);
        if self.step == 0 {
            // A thread's first input is all of its state, so a snapshot would only repeat it.
            book.count_as_snapshot();
        } else if book.wants_snapshot()
            && let Err(error) = self.snapshot_if_shorter(&mut book)
        {
            // The log is whole without it, only slower to read. Wait as long again before the next try.
            tracing::warn!(%error, "the snapshot was left out");
            book.count_as_snapshot();
        }
        Ok(Some(id))
    }

    fn snapshot_if_shorter(&self, book: &mut Book) -> Result<()> {
        let values = self.graph.schema.encode(&self.state)?;
        if book.gains_from_snapshot(values.values().map(|value| value.bytes().len()).sum()) {
            book.push_snapshot(values, self.machine.store(&self.graph)?)?;
        }
        Ok(())
    }

    pub(super) fn snapshot(&self, book: &mut Book) -> Result<()> {
        book.push_snapshot(
            self.graph.schema.encode(&self.state)?,
            self.machine.store(&self.graph)?,
        )
    }

    fn watches(&self, topic: Topic) -> bool {
        let watching = |topic| self.host().watching(topic).is_some();
        watching(topic) && (self.scope.parent.is_none() || watching(Topic::Subgraphs))
    }

    #[inline]
    fn update_events(&self) -> Result<Vec<Signal>> {
        if !self.watches(Topic::Updates) {
            return Ok(Vec::new());
        }
        let event = |result: &Finished<S>| {
            let node = self.scope.node(result.node);
            Ok(match self.scope.parent {
                None => committed(Event::<S>::Update {
                    node,
                    update: result.update.clone(),
                }),
                Some(_) => committed(Inner::Update {
                    node,
                    update: result.update.to_json()?,
                }),
            })
        };
        self.finished
            .iter()
            .filter(|result| result.node != 0)
            .map(event)
            .collect()
    }

    fn state_event(&self) -> Result<Option<Signal>> {
        Ok(match &self.scope.parent {
            _ if !self.watches(Topic::States) => None,
            None => Some(committed(Event::State {
                state: self.state.clone(),
            })),
            Some(task) => {
                let values = self.graph.schema.encode(&self.state)?.into();
                Some(committed(Inner::State {
                    node: task.node(),
                    values,
                }))
            }
        })
    }
}

fn committed(event: impl Send + 'static) -> Signal {
    Signal::Committed(Box::new(event))
}
