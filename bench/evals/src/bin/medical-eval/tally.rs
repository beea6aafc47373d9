//! The counts behind each measure, for one dialogue.

use std::collections::BTreeMap;
use std::fmt::Display;

pub(crate) const EXTRACTION_F1: &str = "Extraction F1";
pub(crate) const BEARING_FACTS: &str = "Facts that bear on a question, used in its answer";
pub(crate) const CONTEXT_TOKENS: &str = "Context tokens a turn";

/// A measure's value is `part / whole`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub part: f64,
    pub whole: f64,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub counts: BTreeMap<String, Count>,
    pub mistakes: Vec<String>,
}

impl Tally {
    pub(crate) fn add(&mut self, measure: &str, part: usize, whole: usize) {
        let count = self.counts.entry(measure.into()).or_default();
        count.part += part as f64;
        count.whole += whole as f64;
    }

    /// Counts one case, of which the measure is true or not.
    pub(crate) fn count(&mut self, measure: &str, is_true: bool) {
        self.add(measure, usize::from(is_true), 1);
    }

    /// Counts one case, and describes it for `--mistakes` if it is wrong.
    pub(crate) fn judge(&mut self, measure: &str, is_right: bool, case: impl Display) {
        self.count(measure, is_right);
        if !is_right {
            self.mistakes.push(format!("{measure}: {case}"));
        }
    }
}

/// A measure's counts over several dialogues.
pub(crate) fn total<'a>(measure: &str, tallies: impl IntoIterator<Item = &'a Tally>) -> Count {
    let mut total = Count::default();
    for tally in tallies {
        if let Some(count) = tally.counts.get(measure) {
            total.part += count.part;
            total.whole += count.whole;
        }
    }
    total
}
