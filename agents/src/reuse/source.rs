//! What a domain supplies.

use std::time::Duration;

use async_trait::async_trait;
use stepgraph::state::{Change, Edit};
use stepgraph::{Context, Data, NodeResult, State};

use super::{Evidence, Plan};

/// Data that can be searched. For several sources, make `Need` and `Found` enums.
///
/// Implement it with `#[stepgraph::async_trait]`.
#[async_trait]
pub trait Source: Send + Sync + 'static {
    /// The parameters of a search. A result replaces the evidence for an equal need.
    type Need: Data + PartialEq;
    /// What a search finds. It is copied with the state, so put anything large in an `Arc`.
    type Found: Data;

    /// How evidence for this need ages.
    fn rules(&self, need: &Self::Need) -> Rules;

    /// The need in a few words, for a person or a model.
    fn describe(&self, need: &Self::Need) -> String;

    /// Applies the gates. `None` means that `found`, the result for `earlier`, cannot serve `need`.
    fn compare(
        &self,
        need: &Self::Need,
        earlier: &Self::Need,
        found: &Self::Found,
    ) -> Option<Match>;

    /// Searches. An error is kept as this need's result, and leaves the other needs alone.
    async fn search(&self, need: &Self::Need, ctx: &Context) -> NodeResult<Self::Found>;

    /// Names the present state of the data. Evidence from another version is never reused.
    async fn version(&self, _need: &Self::Need) -> NodeResult<String> {
        Ok(String::new())
    }
}

/// A state with a [`Plan`], and with evidence in a `#[state(upsert)]` list.
pub trait Reusing<D: Source>: State {
    /// The two fields.
    fn fields(&self) -> Fields<'_, D::Need, D::Found>;

    /// The same two in an update.
    fn changes(update: &mut Self::Update) -> Changes<'_, D::Need, D::Found>;
}

/// A [`Reusing`] state's plan and evidence.
pub type Fields<'a, N, F> = (&'a Plan<N>, &'a [Evidence<N, F>]);

/// The changes to a [`Reusing`] state's plan and evidence.
pub type Changes<'a, N, F> = (
    &'a mut Change<Plan<N>>,
    &'a mut Change<Vec<Evidence<N, F>>, Edit<Evidence<N, F>>>,
);

/// How one kind of evidence ages, and how far an inexact match of it is trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Rules {
    /// Older evidence is dropped. With zero, it is never reused.
    pub lifetime: Duration,
    /// Multiplies an inexact match's calibrated confidence.
    pub trust: f64,
}

impl Rules {
    /// Evidence that lasts this long.
    pub fn lasting(lifetime: Duration) -> Self {
        Self {
            lifetime,
            trust: 1.0,
        }
    }

    /// Trusts inexact matches more (above 1) or less.
    pub fn trust(self, trust: f64) -> Self {
        Self { trust, ..self }
    }
}

/// How well evidence that has passed the gates fits a need.
///
/// It begins as exact, whole and relevant. Any likeness below 1 makes it inexact, and an inexact
/// match is never reused on its scores alone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Match {
    /// Weights and scores.
    likenesses: Vec<(f64, f64)>,
    pub(super) items: usize,
    pub(super) whole: bool,
    pub(super) relevance: f64,
    pub(super) must_ask: bool,
}

impl Match {
    /// Evidence with this many items.
    pub fn new(items: usize) -> Self {
        Self {
            likenesses: Vec::new(),
            items,
            whole: true,
            relevance: 1.0,
            must_ask: false,
        }
    }

    /// Adds how alike one parameter is, from 0 to 1, and its weight among the others.
    pub fn likeness(mut self, weight: f64, score: f64) -> Self {
        self.likenesses.push((weight, score.clamp(0.0, 1.0)));
        self
    }

    /// Adds the likeness of two amounts, or fails the gate if they differ by more than `tolerance`
    /// as a share of the earlier one. At the edge the score is 0.7.
    pub fn amount(self, weight: f64, now: f64, earlier: f64, tolerance: f64) -> Option<Self> {
        let difference = if now == earlier {
            0.0
        } else {
            ((now - earlier) / earlier).abs() / tolerance
        };
        (difference <= 1.0 + 1e-9).then(|| self.likeness(weight, 1.0 - 0.3 * difference))
    }

    /// The share of the need's keywords that text evidence has.
    pub fn relevance(self, relevance: f64) -> Self {
        Self { relevance, ..self }
    }

    /// The result was cut short.
    pub fn partial(self) -> Self {
        Self {
            whole: false,
            ..self
        }
    }

    /// Reuse it only after asking, even if the person points to the earlier results.
    pub fn must_ask(self) -> Self {
        Self {
            must_ask: true,
            ..self
        }
    }

    pub(super) fn is_exact(&self) -> bool {
        !self.must_ask && self.likenesses.iter().all(|(_, score)| *score >= 1.0)
    }

    pub(super) fn entity(&self) -> f64 {
        let weights: f64 = self.likenesses.iter().map(|(weight, _)| weight).sum();
        if weights > 0.0 {
            self.likenesses
                .iter()
                .map(|(weight, score)| weight * score)
                .sum::<f64>()
                / weights
        } else {
            1.0
        }
    }
}
