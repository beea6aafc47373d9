//! Counts of what reuse has saved.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Counts over all the turns of a thread. Use [`Iterator::sum`] to add up several threads.
///
/// Each rate is from 0 to 1, and is 0 if there was nothing to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metrics {
    /// All turns, including those that had no needs.
    pub turns: u64,
    /// The turns that reused evidence for every need.
    pub full_reuse: u64,
    /// The turns that reused evidence for some needs and searched for others.
    pub partial_reuse: u64,
    /// The turns that searched for every need.
    pub no_reuse: u64,
    /// The questions that were put to the person.
    pub asked: u64,
    /// The questions that were answered with `use_previous`.
    pub accepted: u64,
    /// The searches that were made.
    pub source_calls: u64,
    /// The searches that reuse made unnecessary.
    pub source_calls_avoided: u64,
    /// The model calls that were made.
    pub model_calls: u64,
    /// The model calls that the cache answered, or that an exact match made unnecessary.
    pub model_calls_avoided: u64,
    /// How long the original searches for the reused evidence took, counted once for each reuse.
    pub time_saved: Duration,
    /// The needs that were served from the shared store.
    pub shared: u64,
    /// Those of them whose evidence was fetched ahead. Such a search was only moved, so it counts in
    /// `source_calls` and not as avoided.
    pub fetched_ahead: u64,
}

impl Metrics {
    /// Returns the share of the turns with needs that reused any evidence.
    pub fn reuse_rate(&self) -> f64 {
        let reusing = self.full_reuse + self.partial_reuse;
        rate(reusing, reusing + self.no_reuse)
    }

    /// Returns the share of the questions that the person answered with `use_previous`.
    pub fn acceptance_rate(&self) -> f64 {
        rate(self.accepted, self.asked.max(self.accepted))
    }

    /// Returns the share of the needs that took no search.
    pub fn source_saving_rate(&self) -> f64 {
        let needs = self.source_calls_avoided + self.source_calls;
        rate(self.source_calls_avoided, needs)
    }

    /// Returns the share of the model calls that were avoided.
    pub fn model_saving_rate(&self) -> f64 {
        let calls = self.model_calls_avoided + self.model_calls;
        rate(self.model_calls_avoided, calls)
    }
}

fn rate(part: u64, total: u64) -> f64 {
    if total == 0 {
        return 0.0;
    }
    part as f64 / total as f64
}

impl std::iter::Sum for Metrics {
    fn sum<I: Iterator<Item = Self>>(threads: I) -> Self {
        let mut total = Self::default();
        for thread in threads {
            // A struct literal stops compiling if a new field is left out of the sum.
            total = Self {
                turns: total.turns + thread.turns,
                full_reuse: total.full_reuse + thread.full_reuse,
                partial_reuse: total.partial_reuse + thread.partial_reuse,
                no_reuse: total.no_reuse + thread.no_reuse,
                asked: total.asked + thread.asked,
                accepted: total.accepted + thread.accepted,
                source_calls: total.source_calls + thread.source_calls,
                source_calls_avoided: total.source_calls_avoided + thread.source_calls_avoided,
                model_calls: total.model_calls + thread.model_calls,
                model_calls_avoided: total.model_calls_avoided + thread.model_calls_avoided,
                time_saved: total.time_saved + thread.time_saved,
                shared: total.shared + thread.shared,
                fetched_ahead: total.fetched_ahead + thread.fetched_ahead,
            };
        }
        total
    }
}
