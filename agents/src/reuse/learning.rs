//! What a thread has learnt from the person's answers to offers of inexact matches.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Policy;

/// How many answers a thread keeps.
const MAX_ANSWERS: usize = 32;

/// The latest answers, the oldest first. They are stored in the plan, so a node that runs again
/// cannot count one twice, and one person's answers never affect another's questions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Answers(Vec<Answer>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Answer {
    /// The source's name for the kind of the need.
    kind: String,
    accepted: bool,
    time: SystemTime,
}

impl Answers {
    pub(super) fn record(&mut self, kind: &str, accepted: bool, time: SystemTime) {
        if self.0.len() >= MAX_ANSWERS {
            self.0.remove(0);
        }
        self.0.push(Answer {
            kind: kind.into(),
            accepted,
            time,
        });
    }

    /// Moves a calibrated confidence towards the share of offers of this kind that were accepted.
    pub(super) fn adjust(
        &self,
        confidence: f64,
        kind: &str,
        now: SystemTime,
        policy: &Policy,
    ) -> f64 {
        let mut sum = confidence;
        let mut weight = 1.0;
        for answer in &self.0 {
            let age = now.duration_since(answer.time).unwrap_or_default();
            if answer.kind == kind && age < policy.answer_lifetime {
                sum += policy.answer_weight * f64::from(answer.accepted);
                weight += policy.answer_weight;
            }
        }
        (sum / weight).min(policy.inexact_ceiling)
    }
}
