//! Finds the facts that a pattern states, where `terms` finds those that a word names: ages, sex,
//! readings, weeks of pregnancy, visits, and answers such as "no allergies".

pub(super) mod age;
pub(super) mod count;
mod measures;
mod pregnancy;
mod pressure;

use super::{Span, Text};
use crate::medical::table::{first_groups, is, pattern};
use crate::medical::{Fact, Kind, Status};
pub(in crate::medical) use measures::MEASURES;

pub(super) fn find(text: &Text) -> Vec<Span> {
    let mut spans = pregnancy::find(text);
    // Of two facts that claim the same number, the earlier in this order stands.
    let mut others = age::find(text);
    others.extend(readings(text));
    for span in others {
        span.add_unless_overlapping(&mut spans);
    }
    if let Some(found) = pattern("overdose").find(&text.plain) {
        // The empty value keeps the later stages from denying it or listing it with its drug.
        let fact = Fact::with_value(Kind::Symptom, "overdose", "");
        spans.push(Span::new(found.range(), fact));
    }
    spans.extend(sexes(text));
    spans.extend(none_of_any(text));
    spans.extend(visits(text));
    spans
}

/// How far a reading is from the usual. It is 0 for any other fact.
pub(super) fn abnormality(fact: &Fact) -> f64 {
    if let Some((systolic, _)) = fact.pressure() {
        // A pressure that is 30 too low is about as urgent as one that is 60 too high.
        return f64::max(systolic - 120.0, 2.0 * (120.0 - systolic));
    }
    let measure = MEASURES.iter().find(|measure| measure.name == fact.name);
    let usual = measure.and_then(|measure| measure.usual.as_ref());
    let (Some(usual), Some(value)) = (usual, fact.number()) else {
        return 0.0;
    };
    let above = value / usual.end() - 1.0;
    // Too little warmth, sugar or oxygen is the more urgent.
    let below = 2.0 * (usual.start() / value - 1.0);
    above.max(below).max(0.0)
}

/// Vital signs and laboratory results, without those that are taken back ("not 190/125").
fn readings(text: &Text) -> Vec<Span> {
    let mut spans = pressure::find(text);
    for measure in MEASURES.iter() {
        spans.extend(measure.find(text));
    }
    spans.retain(|span| {
        !is("not_this", text.before(&span.range)) && !is("not_this_after", text.after(&span.range))
    });
    spans
}

fn sexes(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for (sex, found) in first_groups("sex", &text.plain) {
        if !is("not_my_sex", text.before(&found.range())) {
            let fact = Fact::with_value(Kind::Sex, "sex", sex);
            spans.push(Span::new(found.range(), fact));
        }
    }
    spans
}

/// Answers that deny a whole kind of fact, such as "I take no medicines".
fn none_of_any(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for (pattern_name, kind, name) in [
        ("none_medications", Kind::Medication, "medications"),
        ("none_allergies", Kind::Allergy, "allergies"),
        ("none_conditions", Kind::Condition, "conditions"),
        ("none_family", Kind::Family, "family history"),
    ] {
        if let Some(found) = pattern(pattern_name).find(&text.plain) {
            let mut fact = Fact::with_value(kind, name, "none");
            fact.status = Status::Denied;
            spans.push(Span::new(found.range(), fact));
        }
    }
    spans
}

fn visits(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for (pattern_name, name) in [("last_visit", "last visit"), ("next_visit", "next visit")] {
        if let Some((_, when)) = first_groups(pattern_name, &text.plain).next() {
            let fact = Fact::with_value(Kind::Visit, name, when.as_str());
            spans.push(Span::new(when.range(), fact));
        }
    }
    spans
}
