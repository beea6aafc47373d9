//! The numbers of the decision, and the decision itself.

use std::time::Duration;

use super::grounds::Scores;
use super::{Action, Match, Reason, Rules};

const HOUR: Duration = Duration::from_secs(3600);

/// Every setting of the three tiers. Change the fields of the default.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// Whether anything is reused.
    pub enabled: bool,
    /// Whether a turn may reuse for some needs and search for others.
    pub partial: bool,
    /// Whether there is a person to ask. If not, doubt means a search.
    pub ask: bool,
    /// Reuse from this confidence up; 0.9.
    pub reuse_threshold: f64,
    /// Ask from this confidence up; 0.6.
    pub ask_threshold: f64,
    /// Search if no answer comes within this time; 30 s.
    pub answer_timeout: Duration,
    /// Search if the parameters are less alike than this; 0.8.
    pub min_entity: f64,
    /// Search if the relevance is below this; 0.5.
    pub min_relevance: f64,
    /// Search unless the quality is above this; 0.7.
    pub min_quality: f64,
    /// "The earlier results" are reused up to this age; 12 hours.
    pub earlier_reused: Duration,
    /// They are offered up to this age; 24 hours.
    pub earlier_offered: Duration,
    /// The weights of completeness, freshness, relevance and size in the quality.
    pub quality_weights: [f64; 4],
    /// The base of the confidence, and the weights of likeness, freshness and quality in it.
    pub confidence_weights: [f64; 4],
    /// The points through which an inexact match's confidence is mapped, in rising order.
    pub calibration: Vec<(f64, f64)>,
    /// The most that an inexact match can reach; 0.89.
    pub inexact_ceiling: f64,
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
        }
    }
}

/// Rounded, so that a sum which should be 0.7 is not taken for more.
fn weighted(weights: [f64; 4], scores: [f64; 4]) -> f64 {
    (weights
        .iter()
        .zip(scores)
        .map(|(weight, score)| weight * score)
        .sum::<f64>()
        * 1e9)
        .round()
        / 1e9
}

impl Policy {
    pub(super) fn score(&self, found: &Match, age: Duration, rules: Rules) -> Scores {
        let freshness = 1.0 - 0.5 * age.div_duration_f64(rules.lifetime);
        let completeness = f64::from(found.whole && found.items > 0);
        let size = (found.items as f64 / 3.0).min(1.0);
        let quality = weighted(
            self.quality_weights,
            [completeness, freshness, found.relevance, size],
        );
        let raw = weighted(
            self.confidence_weights,
            [1.0, found.entity(), freshness, quality],
        );
        let (exact, close) = (
            found.is_exact(),
            found.entity() + 1e-9 >= self.min_entity && found.relevance >= self.min_relevance,
        );
        let confidence = if exact {
            raw
        } else {
            self.calibrate(raw, rules)
        };
        Scores {
            age,
            exact,
            must_ask: found.must_ask,
            close,
            quality,
            raw,
            confidence,
        }
    }

    pub(super) fn calibrate(&self, raw: f64, rules: Rules) -> f64 {
        let above = self.calibration.partition_point(|(x, _)| *x <= raw);
        let mapped = match (
            self.calibration[..above].last(),
            self.calibration.get(above),
        ) {
            (Some((x0, y0)), Some((x1, y1))) => y0 + (y1 - y0) * (raw - x0) / (x1 - x0),
            (Some((_, y)), None) | (None, Some((_, y))) => *y,
            (None, None) => raw,
        };
        ((mapped * rules.trust * 1e9).round() / 1e9).min(self.inexact_ceiling)
    }

    /// Tiers 2 and 3, short of the person's answer.
    pub(super) fn decide(&self, scores: &Scores, refers_back: bool) -> (Action, Reason) {
        let (action, reason) = if refers_back {
            match scores.age {
                age if age <= self.earlier_reused && !scores.must_ask => {
                    (Action::Reused, Reason::EarlierResults)
                }
                age if age <= self.earlier_offered => (Action::Asked, Reason::EarlierResults),
                _ => (Action::Searched, Reason::EarlierResultsGone),
            }
        } else if !scores.close || scores.confidence < self.ask_threshold {
            (Action::Searched, Reason::LowConfidence)
        } else if scores.quality <= self.min_quality {
            (Action::Searched, Reason::LowQuality)
        } else if !scores.exact {
            // Whatever the thresholds: only a person can accept other figures than a search would give.
            (Action::Asked, Reason::Similar)
        } else if scores.confidence >= self.reuse_threshold {
            (Action::Reused, Reason::Covered)
        } else {
            (Action::Asked, Reason::Ageing)
        };
        if action == Action::Asked && !self.ask {
            (Action::Searched, Reason::NobodyToAsk)
        } else {
            (action, reason)
        }
    }
}
