//! A graph that a node calls as it would a function.

use std::pin::Pin;
use std::sync::Arc;

use super::callable::Callable;
use super::driver::{Driver, Halt};
use super::nested;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Topology;
use crate::node::{Attempt, Context, GraphScope, Key, Pause, Provided, START};
use crate::record::{Call, CommitCause, Record, StoredError, SubgraphProgress, TaskRecord};
use crate::state::State;

/// The deepest nesting of calls. It stops a graph that calls itself without end.
const MAX_CALL_DEPTH: usize = 64;

impl Context {
    /// Runs a graph or a workflow inside this task, and returns its result.
    ///
    /// It logs in this thread, so it may step, wait and call in turn, up to 64 calls deep. Its
    /// questions reach the thread's status, and its events carry its [visit](crate::TaskInfo::visit).
    /// It uses this run's checkpointer, store, clock and context, not its own.
    ///
    /// When this node runs again, a call that has ended returns its result at once, and one that has
    /// begun goes on with its first input. A failure is treated as a [step](Self::step)'s is.
    ///
    /// ```
    /// # use stepgraph::{Context, Graph, NodeResult, State};
    /// # #[derive(State, Clone, Default)] struct Risk { amount: u64, is_high: bool }
    /// # async fn node(ctx: &Context, risk_graph: &Graph<Risk>) -> NodeResult<bool> {
    /// let risk = ctx.call("risk", risk_graph, Risk::update().amount(250)).await?;
    /// # Ok(risk.is_high) }
    /// ```
    pub fn call<'a, C: Callable>(
        &'a self,
        key: impl Into<Key>,
        callee: &C,
        input: C::Input,
    ) -> Pin<Box<dyn Future<Output = Result<C::Output>> + Send + 'a>> {
        let call = Caller {
            attempt: &self.attempt,
            key: self.scoped(key),
            provided: &self.provided,
            graph: callee.graph().topology.clone(),
        };
        let input = C::to_update(input);
        let to_output: fn(C::State) -> Result<C::Output> = C::to_output;
        Box::pin(async move { to_output(call.run(input).await?) })
    }
}

/// Makes one call, in one attempt at the calling task.
struct Caller<'a, C: State> {
    attempt: &'a Arc<Attempt>,
    key: Key,
    provided: &'a Provided,
    graph: Arc<Topology<C>>,
}

impl<C: State> Caller<'_, C> {
    async fn run(self, input: C::Update) -> Result<C> {
        let attempt = self.attempt;
        attempt.use_key(&self.key)?;
        if attempt.scope.call_depth == MAX_CALL_DEPTH {
            let message = format!(
                "`{}`: calls are nested more than {MAX_CALL_DEPTH} deep",
                self.key
            );
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        if let Some(stored) = attempt.standing_failure(&self.key).await {
            return Err(stored.to_error(None));
        }
        let in_flight = attempt.begin_call();
        let driven = self.replay_or_drive(input).await;
        let pause = match driven {
            Ok(Ok(state)) => return Ok(state),
            Ok(Err(pause)) => pause,
            // The called graph keeps its progress, for a mended program to go on from.
            Err(error) if error.leaves_work_in_place() || attempt.is_unwinding() => {
                drop(in_flight);
                return attempt.abort(error).await;
            }
            Err(error) => {
                attempt
                    .deliver_failure(&self.key, StoredError::new(&error))
                    .await;
                return Err(error);
            }
        };
        drop(in_flight);
        attempt.pause(pause).await
    }

    /// Returns the graph's last state, or the reason for which the caller has to pause.
    async fn replay_or_drive(&self, input: C::Update) -> Result<Result<C, Pause>> {
        let attempt = self.attempt;
        let (scope, recorded) = match self.upgraded_progress()? {
            Some(begun) => begun,
            None if attempt.is_unwinding() => return Ok(Err(Pause::Waiting)),
            None => match attempt.pause_for_new_work() {
                Some(pause) => return Ok(Err(pause)),
                None => self.begin().await?,
            },
        };
        let (state, _) = nested::restore(&self.graph, &recorded, || Ok(Arc::default()))?;
        let has_ended = recorded.step > 0 && recorded.frontier.due.is_empty();
        if has_ended && !recorded.frontier.is_cleaning_up {
            return Ok(Ok(Arc::unwrap_or_clone(state)));
        }

        let mut driver = Box::new(Driver::nested(&self.graph, scope, state, &recorded)?);
        if recorded.step == 0 && !attempt.is_unwinding() {
            driver.commit_update(CommitCause::Input, START.index, input)?;
        }
        // Its own task also keeps the graph going if the node leaves this future unpolled.
        let drive = Box::pin(drive_call(driver, attempt.is_unwinding()));
        nested::in_own_task(attempt.env(), drive).await
    }

    async fn begin(&self) -> Result<(GraphScope, SubgraphProgress)> {
        self.attempt.before_new_work(&self.key).await?;
        self.attempt.record(TaskRecord::Call {
            key: self.key.0.clone(),
            graph: self.graph_name().into(),
        })?;
        let lost = || Error::damaged("a call that was just recorded is missing");
        let scope = self.scope(&self.recorded_call().ok_or_else(lost)?);
        nested::record_entry(&self.graph, &scope, Some(&C::default()))?;
        let journal = &self.attempt.env().journal;
        let recorded = journal.with_progress(|progress| progress.subgraph(&scope.path).cloned());
        Ok((scope, recorded.ok_or_else(lost)?))
    }

    /// The scope and progress of a call that has begun, fitted to today's graph. That could not be done
    /// when the thread was loaded, since only the node knows which graph it calls.
    fn upgraded_progress(&self) -> Result<Option<(GraphScope, SubgraphProgress)>> {
        let Some(call) = self.recorded_call() else {
            return Ok(None);
        };
        let called = &call.graph;
        if called != self.graph_name() {
            return Err(Error::incompatible(format!(
                "`{}` has called the graph `{called}`, and now calls `{}`",
                self.key,
                self.graph_name()
            )));
        }
        let scope = self.scope(&call);
        let path = &scope.path;
        let journal = &self.attempt.env().journal;
        let stored = journal.with_progress(|progress| progress.copy_at(path));
        let mut progress = stored.clone();
        nested::upgrade(&self.graph, path, &mut progress).map_err(|error| {
            let error = error.with_subject(format_args!("in the call `{}`", self.key));
            error.with_kind(ErrorKind::Incompatible)
        })?;
        let recorded = progress.subgraph(path).cloned();
        if progress != stored {
            let path = path.clone();
            self.attempt.append(Record::Migrated { path, progress })?;
        }
        Ok(recorded.map(|recorded| (scope, recorded)))
    }

    fn recorded_call(&self) -> Option<Call> {
        self.attempt
            .recorded(|progress| progress.calls.get(&self.key.0).cloned())
    }

    fn scope(&self, call: &Call) -> GraphScope {
        let provided = self.provided.clone();
        let names = self.graph.names.clone();
        GraphScope::called(self.attempt, &self.key.0, call, provided, names)
    }

    fn graph_name(&self) -> &str {
        &self.graph.outline.diagram.name
    }
}

async fn drive_call<C: State>(
    mut driver: Box<Driver<C>>,
    is_unwinding: bool,
) -> Result<Result<C, Pause>> {
    let halt = if is_unwinding {
        driver.unwind().await
    } else {
        drive_or_unwind(&mut driver).await
    };
    // The caller is about to act on the result, so it has to be as durable as a step's.
    if matches!(halt, Ok(Halt::Done)) || !driver.unsent_events.is_empty() {
        driver.publish().await?;
    }
    match halt? {
        Halt::Paused(pause) => Ok(Err(pause)),
        // A graph that was unwound has no result, so the caller's record ends here.
        Halt::Done if is_unwinding => Ok(Err(Pause::Waiting)),
        Halt::Done => Ok(Ok(Arc::unwrap_or_clone(driver.state))),
    }
}

/// The caller may catch a failure and go on, which drops the graph's progress. So the tasks that
/// were left paused beside the failed one are undone first.
async fn drive_or_unwind<C: State>(driver: &mut Driver<C>) -> Result<Halt> {
    match driver.drive().await {
        Err(error) if !error.leaves_work_in_place() => match driver.unwind_tasks().await? {
            Some(pause) => Ok(Halt::Paused(pause)),
            None => Err(error),
        },
        halt => halt,
    }
}
