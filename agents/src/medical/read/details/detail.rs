//! The details that a symptom or a drug can have, and where a message gives them.

use std::ops::Range;

use regex::Captures;

use super::{Span, Text, count};
use crate::medical::table::{first_groups, group, is, pattern};
use crate::medical::{Fact, Kind};

/// The most details of each sort that are read from one message.
const MAX_DETAILS: usize = 200;

const DAYS_IN: [(&str, f64); 6] = [
    ("minutes", 0.0),
    ("hours", 1.0 / 24.0),
    ("days", 1.0),
    ("weeks", 7.0),
    ("months", 30.0),
    ("years", 365.0),
];

pub(super) enum Detail {
    Days(u32),
    Intensity(u8),
    Pattern(String),
    Dose(String),
    PerDay(u8),
}

impl Detail {
    /// The kind of fact that has such a detail.
    pub(super) fn describes(&self) -> Kind {
        match self {
            Self::Dose(_) | Self::PerDay(_) => Kind::Medication,
            _ => Kind::Symptom,
        }
    }

    pub(super) fn fits(&self, fact: &Fact) -> bool {
        if !fact.holds() {
            return false;
        }
        if fact.kind == Kind::Condition {
            // Any condition can come for the first time, and a migraine is described like a symptom.
            let is_first = matches!(self, Self::Pattern(name) if name == "first");
            return is_first || (fact.name == "migraine" && self.describes() == Kind::Symptom);
        }
        fact.kind == self.describes()
    }

    pub(super) fn apply(&self, fact: &mut Fact) {
        match self {
            Self::Days(days) => fact.days = Some(*days),
            Self::Intensity(score) => fact.intensity = Some(*score),
            Self::Pattern(name) => fact.patterns.push(name.clone()),
            Self::Dose(dose) => fact.dose = Some(dose.clone()),
            Self::PerDay(times) => fact.per_day = Some(*times),
        }
    }
}

/// Each detail in the message, with its place.
pub(super) fn find(text: &Text, spans: &[Span]) -> Vec<(Range<usize>, Detail)> {
    let plain = &text.plain;
    let mut details = Vec::new();
    for found in pattern("duration").captures_iter(plain).take(MAX_DETAILS) {
        let range = found.get_match().range();
        if is_duration(text, spans, &range)
            && let Some(days) = days(&found)
        {
            details.push((range, Detail::Days(days)));
        }
    }
    for (_, found) in first_groups("intensity", plain).take(MAX_DETAILS) {
        if let Some(score) = count::parse(found.as_str()) {
            details.push((found.range(), Detail::Intensity(score as u8)));
        }
    }
    for (name, found) in first_groups("pattern", plain).take(MAX_DETAILS) {
        // A group's name can have neither a hyphen nor a space.
        let name = name.replace("one_", "one-").replace('_', " ");
        details.push((found.range(), Detail::Pattern(name)));
    }
    for found in pattern("dose").captures_iter(plain).take(MAX_DETAILS) {
        details.push((found.get_match().range(), Detail::Dose(dose(&found))));
    }
    for (name, found) in first_groups("per_day", plain).take(MAX_DETAILS) {
        // The group `n2` means twice. Any other group holds the number.
        let times = name.strip_prefix('n').unwrap_or(found.as_str());
        if let Ok(times) = times.parse() {
            details.push((found.range(), Detail::PerDay(times)));
        }
    }
    details
}

/// A length of time may also be an age, the stage of a pregnancy, or a frequency.
fn is_duration(text: &Text, spans: &[Span], range: &Range<usize>) -> bool {
    let is_age_or_stage = spans
        .iter()
        .any(|span| matches!(span.fact.kind, Kind::Age | Kind::Pregnancy) && span.overlaps(range));
    !is_age_or_stage
        && !is("not_a_duration", text.before(range))
        && !is("not_a_duration_after", text.after(range))
}

fn days(found: &Captures<'_>) -> Option<u32> {
    let Some(number) = found.name("n") else {
        // A word such as "yesterday" is in a group whose name gives its days: `d1`.
        let (name, _) = group(pattern("duration"), found)?;
        return name.strip_prefix('d')?.parse().ok();
    };
    let number = count::parse(number.as_str())?;
    let (_, days) = DAYS_IN
        .iter()
        .find(|(unit, _)| found.name(unit).is_some())?;
    Some((number * days) as u32)
}

fn dose(found: &Captures<'_>) -> String {
    let number = found["n"].replace(',', "");
    let unit = match &found["unit"] {
        "밀리그램" | "밀리" | "미리" => "mg",
        unit => unit,
    };
    format!("{number} {unit}")
}
