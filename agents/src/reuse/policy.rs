//! The thresholds and weights of reuse, and the arithmetic that applies them.
//!
//! Nothing here reads the state, the clock or the source. Tier 1 calls [`Policy::score`] to turn a
//! [`Match`] into [`Scores`], and tier 2 calls [`Policy::decide`] to turn those into an action.

use std::time::Duration;

use super::decision::Scores;
use super::matching::ROUNDING_MARGIN;
use super::{Action, Match, Reason, Rules};

const HOUR: Duration = Duration::from_secs(3600);

/// How much freshness evidence has lost by the end of its lifetime.
const FRESHNESS_LOST_IN_LIFETIME: f64 = 0.5;

/// Evidence with this many items gets the full score for size.
const ENOUGH_ITEMS: f64 = 3.0;

/// Every setting of the three tiers. Start from [`Policy::default`] and change its fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// Whether any evidence is reused. The default is `true`.
    pub enabled: bool,
    /// Whether a turn may reuse evidence for some needs and search for others. The default is `true`.
    pub partial: bool,
    /// Whether there is a person to ask. If not, a doubtful need takes a search. The default is `true`.
    pub ask: bool,
    /// An exact match with at least this confidence is reused without a question. The default is 0.9.
    pub reuse_threshold: f64,
    /// A need takes a search if the confidence in its evidence is below this. The default is 0.6.
    pub ask_threshold: f64,
    /// How long to wait for the person's answer before searching. The default is 30 seconds.
    pub answer_timeout: Duration,
    /// A need takes a search if the mean likeness of its parameters is below this. The default is 0.8.
    pub min_entity: f64,
    /// A need takes a search if the evidence's relevance is below this. The default is 0.5.
    pub min_relevance: f64,
    /// A need takes a search unless the evidence's quality is above this. The default is 0.7.
    pub min_quality: f64,
    /// When the person points to "the earlier results", evidence up to this age is reused. The
    /// default is 12 hours.
    pub earlier_reused: Duration,
    /// When the person points to "the earlier results", older evidence up to this age is offered in
    /// a question. The default is 24 hours.
    pub earlier_offered: Duration,
    /// The weights of completeness, freshness, relevance and size in the quality.
    pub quality_weights: [f64; 4],
    /// The base of the confidence, followed by the weights of likeness, freshness and quality in it.
    pub confidence_weights: [f64; 4],
    /// The curve that calibrates the confidence in an inexact match, as `(raw, calibrated)` points
    /// in rising order. The curve is straight between the points, and flat beyond them.
    pub calibration: Vec<(f64, f64)>,
    /// The highest confidence that an inexact match can have. The default is 0.89.
    pub inexact_ceiling: f64,
    /// How much each of the person's answers counts in the confidence in an inexact match, beside
    /// the calibrated confidence, which counts 1. The default is 0.125, and 0 turns learning off.
    pub answer_weight: f64,
    /// How long an answer counts. The default is 7 days.
    pub answer_lifetime: Duration,
    /// When fetching ahead, shared evidence is refreshed if it is used this many times within one
    /// lifetime. The default is 3.
    pub refresh_uses: usize,
    /// The share of its lifetime at which such evidence is refreshed. The default is 0.75.
    pub refresh_age: f64,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            enabled: true,
            partial: true,
            ask: true,
            reuse_threshold: 0.9,
            ask_threshold: 0.6,
            answer_timeout: Duration::from_secs(30),
            min_entity: 0.8,
            min_relevance: 0.5,
            min_quality: 0.7,
            earlier_reused: 12 * HOUR,
            earlier_offered: 24 * HOUR,
            quality_weights: [0.3, 0.3, 0.2, 0.2],
            confidence_weights: [0.3, 0.4, 0.2, 0.1],
            calibration: vec![(0.6, 0.45), (0.7, 0.60), (0.8, 0.75), (0.9, 0.85)],
            inexact_ceiling: 0.89,
            answer_weight: 0.125,
            answer_lifetime: 7 * 24 * HOUR,
            refresh_uses: 3,
            refresh_age: 0.75,
        }
    }
}

impl Policy {
    /// Scores evidence that has passed the gates and has this `age`.
    pub(super) fn score(&self, fit: &Match, age: Duration, rules: Rules) -> Scores {
        let freshness = 1.0 - FRESHNESS_LOST_IN_LIFETIME * age.div_duration_f64(rules.lifetime);
        let completeness = f64::from(fit.complete && fit.items > 0);
        let size = (fit.items as f64 / ENOUGH_ITEMS).min(1.0);
        let quality = weighted_sum(
            self.quality_weights,
            [completeness, freshness, fit.relevance, size],
        );

        let likeness = fit.mean_likeness();
        let raw_confidence =
            weighted_sum(self.confidence_weights, [1.0, likeness, freshness, quality]);
        let exact = fit.is_exact();
        let confidence = if exact {
            raw_confidence
        } else {
            self.calibrate(raw_confidence, rules)
        };

        let is_alike = likeness + ROUNDING_MARGIN >= self.min_entity;
        let is_relevant = fit.relevance >= self.min_relevance;
        Scores {
            age,
            exact,
            must_ask: fit.must_ask,
            close: is_alike && is_relevant,
            quality,
            raw_confidence,
            confidence,
            held_for: None,
            just_borrowed: false,
        }
    }

    /// Turns the raw confidence in an inexact match into the one that the thresholds apply to.
    pub(super) fn calibrate(&self, raw_confidence: f64, rules: Rules) -> f64 {
        let calibrated = interpolate(&self.calibration, raw_confidence);
        round(calibrated * rules.trust).min(self.inexact_ceiling)
    }

    /// Chooses the action for a need whose best evidence has these scores.
    pub(super) fn decide(&self, scores: &Scores, refers_back: bool) -> (Action, Reason) {
        let (action, reason) = if refers_back {
            self.decide_by_age(scores)
        } else {
            self.decide_by_scores(scores)
        };
        if action == Action::Asked && !self.ask {
            return (Action::Searched, Reason::NobodyToAsk);
        }
        (action, reason)
    }

    fn decide_by_age(&self, scores: &Scores) -> (Action, Reason) {
        // Shared evidence may be days old when the person first sees it.
        let age = scores.held_for.unwrap_or(scores.age);
        if age <= self.earlier_reused && !scores.must_ask {
            (Action::Reused, Reason::EarlierResults)
        } else if age <= self.earlier_offered {
            (Action::Asked, Reason::EarlierResults)
        } else {
            (Action::Searched, Reason::EarlierResultsGone)
        }
    }

    fn decide_by_scores(&self, scores: &Scores) -> (Action, Reason) {
        if !scores.close || scores.confidence < self.ask_threshold {
            (Action::Searched, Reason::LowConfidence)
        } else if scores.quality <= self.min_quality {
            (Action::Searched, Reason::LowQuality)
        } else if !scores.exact {
            // However high the confidence is, only the person can accept figures that differ from
            // those of a new search.
            (Action::Asked, Reason::Similar)
        } else if scores.confidence >= self.reuse_threshold {
            let reason = if scores.just_borrowed {
                Reason::Shared
            } else {
                Reason::Covered
            };
            (Action::Reused, reason)
        } else {
            (Action::Asked, Reason::Ageing)
        }
    }
}

fn weighted_sum(weights: [f64; 4], scores: [f64; 4]) -> f64 {
    let mut sum = 0.0;
    for (weight, score) in weights.into_iter().zip(scores) {
        sum += weight * score;
    }
    round(sum)
}

/// Rounds to nine decimal places, so that a sum that should be 0.7 does not pass a threshold of 0.7
/// by a rounding error.
fn round(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

/// Returns the height at `x` of the line through `points`, or `x` itself if there are no points.
fn interpolate(points: &[(f64, f64)], x: f64) -> f64 {
    let split = points.partition_point(|(point_x, _)| *point_x <= x);
    let (left, right) = points.split_at(split);
    match (left.last(), right.first()) {
        (Some((x0, y0)), Some((x1, y1))) => y0 + (y1 - y0) * (x - x0) / (x1 - x0),
        (Some((_, y)), None) | (None, Some((_, y))) => *y,
        (None, None) => x,
    }
}
