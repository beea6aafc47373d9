//! A source's account of how well earlier evidence fits a new need.

/// A margin for rounding errors, so that a value exactly at a limit counts as within it.
pub(super) const ROUNDING_MARGIN: f64 = 1e-9;

/// How much likeness two amounts lose when they differ by the whole tolerance.
const LOSS_AT_TOLERANCE: f64 = 0.3;

/// How well evidence that has passed the gates fits a need.
///
/// [`Source::compare`](super::Source::compare) builds it, and the [`Policy`](super::Policy) turns it
/// into scores. A new match is exact, complete and fully relevant. Any likeness below 1 makes it
/// inexact, and an inexact match is never reused on its scores alone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Match {
    likenesses: Vec<Likeness>,
    /// How many items the evidence has.
    pub(super) items: usize,
    /// Whether the evidence has all that its search matched.
    pub(super) complete: bool,
    pub(super) relevance: f64,
    pub(super) must_ask: bool,
}

/// How alike one parameter of the two needs is.
#[derive(Clone, Debug)]
struct Likeness {
    weight: f64,
    score: f64,
}

impl Match {
    /// Returns an exact match with evidence that has this many items.
    pub fn new(items: usize) -> Self {
        Self {
            likenesses: Vec::new(),
            items,
            complete: true,
            relevance: 1.0,
            must_ask: false,
        }
    }

    /// Adds a `score` from 0 to 1 for how alike one parameter is, and its `weight` among the other
    /// parameters.
    pub fn likeness(mut self, weight: f64, score: f64) -> Self {
        let score = score.clamp(0.0, 1.0);
        self.likenesses.push(Likeness { weight, score });
        self
    }

    /// Adds the likeness of two amounts, which falls from 1 when they are equal to 0.7 when they
    /// differ by `tolerance`. The tolerance is a share of the earlier amount.
    ///
    /// Returns `None`, which fails the gate, if they differ by more than that.
    pub fn amount(self, weight: f64, now: f64, earlier: f64, tolerance: f64) -> Option<Self> {
        if now == earlier {
            return Some(self.likeness(weight, 1.0));
        }
        let relative_change = ((now - earlier) / earlier).abs();
        let share_of_tolerance = relative_change / tolerance;
        if share_of_tolerance <= 1.0 + ROUNDING_MARGIN {
            Some(self.likeness(weight, 1.0 - LOSS_AT_TOLERANCE * share_of_tolerance))
        } else {
            None
        }
    }

    /// Sets the share of the need's keywords that the evidence has. Use it for evidence that is text.
    pub fn relevance(self, relevance: f64) -> Self {
        Self { relevance, ..self }
    }

    /// Says that the earlier search was cut short, which lowers the quality of its evidence.
    pub fn partial(self) -> Self {
        Self {
            complete: false,
            ..self
        }
    }

    /// Allows reuse only after a question, even if the person pointed to the earlier results.
    pub fn must_ask(self) -> Self {
        Self {
            must_ask: true,
            ..self
        }
    }

    pub(super) fn is_exact(&self) -> bool {
        !self.must_ask && self.likenesses.iter().all(|likeness| likeness.score >= 1.0)
    }

    /// Returns the weighted mean of the parameters' scores, or 1 if no parameter has any weight.
    pub(super) fn mean_likeness(&self) -> f64 {
        let mut total_weight = 0.0;
        let mut weighted_sum = 0.0;
        for likeness in &self.likenesses {
            total_weight += likeness.weight;
            weighted_sum += likeness.weight * likeness.score;
        }
        if total_weight > 0.0 {
            weighted_sum / total_weight
        } else {
            1.0
        }
    }
}
