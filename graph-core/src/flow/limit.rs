//! What a limit allows, and which budget it draws on.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

const MAX_NAME: usize = 255;
const MAX_COUNT: u32 = 1_000_000;
const MIN_PERIOD: Duration = Duration::from_millis(1);
const MAX_PERIOD: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// A limit on concurrency or rate, for steps and nodes.
///
/// It is only a description, so make it wherever it is needed. Limits with the same name, key and
/// period draw on one budget, which all runs on one database share. Runs with no checkpointer share
/// one within their process. If their counts differ, each waiter is held to its own.
///
/// A name has 1 to 255 bytes, a count is from 1 to 1,000,000, and a period is from 1 ms to 366 days.
/// Work that is given any other limit fails as [`Usage`](crate::ErrorKind::Usage) and does not run.
///
/// ```
/// # use std::time::Duration;
/// # use stepgraph::{Context, NodeResult};
/// use stepgraph::flow::Limit;
///
/// # async fn complete() -> NodeResult<String> { Ok(String::new()) }
/// # async fn node(ctx: &Context, tenant: &str) -> NodeResult<()> {
/// let text = ctx
///     .step("complete", |_| complete())
///     .limit(Limit::rate("openai", 500, Duration::from_secs(60)))
///     .limit(Limit::concurrency("completions", 4).key(tenant))
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Limit {
    name: Arc<str>,
    keys: Vec<String>,
    pub(super) count: u32,
    /// `None` for a limit on concurrency.
    pub(super) period: Option<Duration>,
}

impl Limit {
    /// Lets at most `count` attempts run at a time.
    pub fn concurrency(name: &str, count: u32) -> Self {
        Self {
            name: name.into(),
            keys: Vec::new(),
            count,
            period: None,
        }
    }

    /// Lets at most `count` attempts start within any span of `period`. They may all start at once.
    pub fn rate(name: &str, count: u32, period: Duration) -> Self {
        Self {
            period: Some(period),
            ..Self::concurrency(name, count)
        }
    }

    /// Gives each value of `key` a budget of its own. A second key divides the first one further.
    pub fn key(mut self, key: impl Display) -> Self {
        self.keys.push(key.to_string());
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_rate(&self) -> bool {
        self.period.is_some()
    }

    /// Names the budget, and is stored. It is a hash, since a key may be long or private.
    pub(crate) fn budget(&self) -> String {
        let mut hasher = Sha256::new();
        hasher.update(self.period.unwrap_or_default().as_nanos().to_be_bytes());
        hasher.update(self.name.as_bytes());
        for key in &self.keys {
            // No text holds this byte, so one part cannot run on into the next.
            hasher.update([0xFF]);
            hasher.update(key);
        }
        hex::encode(&hasher.finalize()[..16])
    }

    fn check(&self) -> Result<()> {
        let Self { name, count, .. } = self;
        let is_bad_period = |period| !(MIN_PERIOD..=MAX_PERIOD).contains(&period);
        let message = if !(1..=MAX_NAME).contains(&name.len()) {
            format!("a limit's name has 1 to {MAX_NAME} bytes")
        } else if !(1..=MAX_COUNT).contains(count) {
            format!("the limit `{name}` has a count of {count}; it must be from 1 to {MAX_COUNT}")
        } else if self.period.is_some_and(is_bad_period) {
            format!("the period of the limit `{name}` must be from 1 ms to 366 days")
        } else {
            return Ok(());
        };
        Err(Error::usage(message))
    }
}

/// Checks the limits of one step or node, and keeps the strictest of those that share a budget.
///
/// All tasks take limits in this one order, so none waits for another in a circle. Limits with keys
/// come first, so that those who wait for one key hold nothing that other keys need.
pub(crate) fn in_taking_order(limits: &[Limit]) -> Result<Vec<&Limit>> {
    limits.iter().try_for_each(Limit::check)?;
    let mut limits: Vec<&Limit> = limits.iter().collect();
    limits.sort_by_key(|&limit| {
        let kind = (limit.keys.is_empty(), !limit.is_rate());
        (kind, &limit.name, limit.period, &limit.keys, limit.count)
    });
    limits.dedup_by_key(|limit| limit.budget());
    Ok(limits)
}
