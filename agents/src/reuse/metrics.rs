//! What reuse has saved.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Counts over a thread's turns. Sum them for several threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metrics {
    /// All turns, also those with no needs.
    pub turns: u64,
    /// Turns that searched for nothing.
    pub full_reuse: u64,
    /// Turns that searched for some needs.
    pub partial_reuse: u64,
    /// Turns that searched for all.
    pub no_reuse: u64,
    /// Questions put to the person.
    pub asked: u64,
    /// Those answered with `use_previous`.
    pub accepted: u64,
    /// Searches made.
    pub source_calls: u64,
    /// Searches that reuse spared.
    pub source_calls_avoided: u64,
    /// Model calls made.
    pub model_calls: u64,
    /// Model calls that the cache answered, and judgements that an exact match spared.
    pub model_calls_avoided: u64,
    /// How long the spared searches took when they were made.
    pub time_saved: Duration,
}

impl Metrics {
    /// Of the turns that had needs, the share that reused anything.
    pub fn reuse_rate(&self) -> f64 {
        share(self.full_reuse + self.partial_reuse, self.no_reuse)
    }

    /// Of the questions, the share that the person accepted.
    pub fn acceptance_rate(&self) -> f64 {
        share(self.accepted, self.asked.saturating_sub(self.accepted))
    }

    /// Of the needs, the share that took no search.
    pub fn source_saving_rate(&self) -> f64 {
        share(self.source_calls_avoided, self.source_calls)
    }

    /// Of the model calls called for, the share that was not made.
    pub fn model_saving_rate(&self) -> f64 {
        share(self.model_calls_avoided, self.model_calls)
    }
}

fn share(part: u64, rest: u64) -> f64 {
    part as f64 / (part + rest).max(1) as f64
}

impl std::iter::Sum for Metrics {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            turns: a.turns + b.turns,
            full_reuse: a.full_reuse + b.full_reuse,
            partial_reuse: a.partial_reuse + b.partial_reuse,
            no_reuse: a.no_reuse + b.no_reuse,
            asked: a.asked + b.asked,
            accepted: a.accepted + b.accepted,
            source_calls: a.source_calls + b.source_calls,
            source_calls_avoided: a.source_calls_avoided + b.source_calls_avoided,
            model_calls: a.model_calls + b.model_calls,
            model_calls_avoided: a.model_calls_avoided + b.model_calls_avoided,
            time_saved: a.time_saved + b.time_saved,
        })
    }
}
