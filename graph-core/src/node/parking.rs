//! Waits that the runtime imposes on a task: before a retry, and for a limit.
//!
//! A short one is waited out in place. A long one *parks* the task, as a sleep does, so that it holds
//! no memory and no process, and shows in the thread's status.

use std::time::Duration;

use super::attempt::Attempt;
use super::pause::Pause;
use crate::clock::Time;
use crate::error::Result;
use crate::record::{Awaited, Deadline, Id, TaskRecord, Wait};
use crate::value::Value;

impl Attempt {
    /// Waits until `time` on behalf of a step or, with no `step`, of the node itself. It returns a
    /// reason if the task has to pause instead.
    pub(crate) async fn wait_or_park(
        &self,
        step: Option<&str>,
        time: Time,
        awaited: Awaited,
    ) -> Result<Option<Pause>> {
        if self.is_parked(step) {
            return Ok(Some(Pause::Waiting));
        }
        let env = self.env();
        let now = env.now();
        let park_after = self.longest_wait_in_place();
        if park_after.is_none_or(|longest| time <= now.after(longest)) {
            let has_slept = env.sleep_unless_drained(time).await;
            return Ok((!has_slept).then_some(Pause::Drained));
        }
        self.park(step, Id::random(), time, awaited)?;
        Ok(Some(Pause::Waiting))
    }

    /// `None` if the task never parks.
    pub(super) fn longest_wait_in_place(&self) -> Option<Duration> {
        let env = self.env();
        let longest = env.settings.park_after?;
        env.journal.is_stored().then_some(longest)
    }

    /// Records the wait `id`, which ends at `time` at the latest. The task has to pause afterwards.
    pub(super) fn park(
        &self,
        step: Option<&str>,
        id: Id,
        time: Time,
        awaited: Awaited,
    ) -> Result<()> {
        let key = parking_key(step);
        let default = Value::unit();
        let wait = Box::new(Wait {
            id,
            node: self.node_path(),
            deadline: Some(Deadline { time, default }),
            awaited: Some(awaited),
            since: self.env().now(),
            ..Wait::default()
        });
        self.record_for(step, TaskRecord::Wait { key, wait })
    }

    /// Ends the wait that parks `step`, if there is one.
    pub(super) fn unpark(&self, step: &str) -> Result<()> {
        if !self.is_parked(Some(step)) {
            return Ok(());
        }
        let key = parking_key(Some(step));
        self.record(TaskRecord::Answer { key, value: None })
    }

    /// Appends a record on behalf of a step or, with no `step`, of the driver between two attempts.
    pub(super) fn record_for(&self, step: Option<&str>, entry: TaskRecord) -> Result<()> {
        match step {
            Some(_) => self.record(entry),
            None => self.record_after_end(entry),
        }
    }

    pub(super) fn is_parked(&self, step: Option<&str>) -> bool {
        let key = parking_key(step);
        let is_pending = self.recorded(|progress| Some(progress.waits.get(&key)?.answer.is_none()));
        is_pending == Some(true)
    }
}

fn parking_key(step: Option<&str>) -> String {
    format!("{}#parked", step.unwrap_or_default())
}
