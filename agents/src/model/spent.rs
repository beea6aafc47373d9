//! A thread's totals of model calls, tokens and cost.

use stepgraph::{Context, Result, State, Status, Step};

use super::usage::Usage;

// The names of the thread's totals. They are stored, so they cannot change.
const CALLS: &str = "model.calls";
const INPUT: &str = "model.input_tokens";
const OUTPUT: &str = "model.output_tokens";
const CACHED: &str = "model.cached_tokens";
const CACHE_WRITTEN: &str = "model.cache_written_tokens";
const REASONING: &str = "model.reasoning_tokens";
const COST: &str = "model.cost_billionths";

const MILLION: f64 = 1e6;
const BILLION: f64 = 1e9;

/// What a million tokens cost, in a currency of your choice. The default is free.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prices {
    input: f64,
    output: f64,
    cached: f64,
    cache_written: f64,
}

impl Prices {
    /// The prices of a million tokens read and written. Cached tokens cost as much as other input.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self {
            input,
            output,
            cached: input,
            cache_written: input,
        }
    }

    /// The price of a million tokens read from the provider's cache.
    #[must_use]
    pub fn cached(self, cached: f64) -> Self {
        Self { cached, ..self }
    }

    /// The price of a million tokens written to the provider's cache.
    #[must_use]
    pub fn cache_written(self, cache_written: f64) -> Self {
        Self {
            cache_written,
            ..self
        }
    }

    /// What these tokens cost.
    pub fn cost(&self, usage: Usage) -> f64 {
        let through_cache = usage.cached.saturating_add(usage.cache_written);
        let plain = usage.input.saturating_sub(through_cache);
        let millionths = plain as f64 * self.input
            + usage.cached as f64 * self.cached
            + usage.cache_written as f64 * self.cache_written
            + usage.output as f64 * self.output;
        millionths / MILLION
    }
}

/// What a thread has spent through every [`Chat`](super::Chat), in its subgraphs and called graphs too.
///
/// An attempt that was paid for counts even if it then failed. An answer from the cache does not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spent {
    /// The calls that a model has answered, wholly or in part.
    pub calls: u64,
    /// Their tokens.
    pub usage: Usage,
    /// Their cost, by the [prices](super::Chat::prices) that each call had.
    pub cost: f64,
}

impl Spent {
    /// The totals so far. They differ when the node runs again, unless read in a step.
    pub fn of(ctx: &Context) -> Self {
        Self::read(|name| ctx.usage(name))
    }

    /// The totals of a stored thread.
    pub fn from_status<S: State>(status: &Status<S>) -> Self {
        Self::read(|name| status.usage().get(name).copied().unwrap_or(0))
    }

    fn read(total: impl Fn(&str) -> u64) -> Self {
        let usage = Usage {
            input: total(INPUT),
            output: total(OUTPUT),
            cached: total(CACHED),
            cache_written: total(CACHE_WRITTEN),
            reasoning: total(REASONING),
        };
        Self {
            calls: total(CALLS),
            usage,
            cost: total(COST) as f64 / BILLION,
        }
    }
}

/// Adds one call to the thread's totals.
pub(super) fn record(step: &Step, usage: Usage, prices: &Prices) -> Result<()> {
    let amounts = [
        (CALLS, 1),
        (INPUT, usage.input),
        (OUTPUT, usage.output),
        (CACHED, usage.cached),
        (CACHE_WRITTEN, usage.cache_written),
        (REASONING, usage.reasoning),
        (COST, (prices.cost(usage) * BILLION).round() as u64),
    ];
    for (name, amount) in amounts {
        if amount > 0 {
            step.add_usage(name, amount)?;
        }
    }
    Ok(())
}
