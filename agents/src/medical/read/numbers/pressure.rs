//! Finds readings of blood pressure.

use regex::Captures;

use super::{Span, Text};
use crate::medical::table::pattern;
use crate::medical::{Fact, Kind};

/// Whole readings come first, then those of the systolic pressure alone, which may overlap them.
pub(super) fn find(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for name in ["pressure", "systolic"] {
        for found in pattern(name).captures_iter(&text.plain) {
            let range = found.get_match().range();
            let is_in_longer_number = text.plain[..range.start]
                .ends_with(|letter: char| letter.is_ascii_digit() || letter == '/');
            // With a unit it is a dose, as in "250/50 mcg".
            if is_in_longer_number || found.name("unit").is_some() {
                continue;
            }
            if let Some(value) = plausible_value(&found) {
                let fact = Fact::with_value(Kind::Vital, "blood pressure", value);
                spans.push(Span::new(range, fact));
            }
        }
    }
    spans
}

fn plausible_value(found: &Captures<'_>) -> Option<String> {
    let systolic = found.name("high").or(found.name("high2"))?;
    let systolic: u32 = systolic.as_str().parse().ok()?;
    if !(50..=320).contains(&systolic) {
        return None;
    }
    let Some(diastolic) = found.name("low").or(found.name("low2")) else {
        return Some(systolic.to_string());
    };
    let diastolic: u32 = diastolic.as_str().parse().ok()?;
    let is_plausible = (25..=220).contains(&diastolic) && diastolic < systolic;
    is_plausible.then(|| format!("{systolic}/{diastolic}"))
}
