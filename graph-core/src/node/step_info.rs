//! What a step's body is given.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::attempt::Attempt;
use super::key::Key;
use crate::error::Result;
use crate::record::{Record, Usage};

/// What a step's body is told.
pub struct Step {
    attempt: AssertUnwindSafe<Arc<Attempt>>,
    key: Key,
    /// Which try at the step this is, from 1.
    number: u32,
}

impl Step {
    pub(super) fn new(attempt: &Arc<Attempt>, key: &Key, number: u32) -> Self {
        Self {
            attempt: AssertUnwindSafe(attempt.clone()),
            key: key.clone(),
            number,
        }
    }

    /// 32 hexadecimal digits for the service that you call, so that it can ignore a repeat.
    ///
    /// A crash between the effect and its record makes the step run again, with the same key. The
    /// key differs after a replay or a rewind, and in a copy of the thread.
    pub fn idempotency_key(&self) -> String {
        self.attempt.stable_id(Some(&self.key.0))
    }

    /// The number of this attempt at the step, from 1.
    pub fn attempt(&self) -> u32 {
        self.number
    }

    /// Adds to the thread's total under `name`, such as the tokens that a model has been paid for.
    ///
    /// The amount counts even if the step then fails, or the graph that it is part of is cancelled.
    /// Read the totals with [`Context::usage`](crate::Context::usage) or
    /// [`Status::usage`](crate::Status::usage).
    pub fn add_usage(&self, name: &str, amount: u64) -> Result<()> {
        self.attempt.append(Record::Usage {
            path: self.attempt.path(),
            key: self.key.0.clone(),
            amounts: Usage::from([(name.into(), amount)]),
        })
    }
}

impl Clone for Step {
    fn clone(&self) -> Self {
        Self::new(&self.attempt, &self.key, self.number)
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("idempotency_key", &self.idempotency_key())
            .field("attempt", &self.number)
            .finish()
    }
}
