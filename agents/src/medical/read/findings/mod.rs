//! Findings: what a message says that the triage protocol cares about, such as "drooping face".
//!
//! People have no fixed words for an emergency, so a finding is built from parts: a place on the
//! body, what is wrong with it, how sudden and how severe. `tables/triage` has the parts and the ways
//! to join them.

mod denial;
mod english;
mod korean;
mod parts;
mod setting;
mod spelling;
mod vocabulary;
mod ways;

use std::collections::BTreeSet;
use std::ops::Range;

pub(super) use denial::Denials;
pub(super) use parts::{Parts, words};
pub(super) use setting::Setting;
use ways::{Definition, MAX_PLACES, WAYS};

/// A finding at its place in a message.
pub(super) struct Found {
    pub name: &'static str,
    pub range: Range<usize>,
    pub setting: Setting,
    /// False for a circumstance, such as "heat exposure", which matters only beside a complaint.
    pub is_a_complaint: bool,
}

/// The parts that a finding of the next message can build on: "I gave birth", and then "three pads are soaked".
pub(super) fn loose_parts(parts: &Parts<'_>, denials: &Denials<'_>) -> Vec<String> {
    let is_stated = |place: &Range<usize>| {
        denials.is_stated(place) && parts.setting(place) == Setting::Happening
    };
    let names: BTreeSet<&str> = WAYS.iter().flat_map(ways::Way::loose_parts).collect();
    let stated = names
        .into_iter()
        .filter(|name| parts.of(name).iter().take(MAX_PLACES).any(is_stated));
    stated.map(String::from).collect()
}

/// Every finding that the message does not deny, in the order of the message.
/// `earlier` are the [`loose_parts`] of the messages just before it.
pub(super) fn find(parts: &Parts<'_>, denials: &Denials<'_>, earlier: &[String]) -> Vec<Found> {
    let mut all = Vec::new();
    for way in WAYS.iter() {
        for range in way.find(parts, denials, earlier) {
            all.push(Found {
                name: way.finding.name,
                setting: setting_of(parts, way.finding, &range),
                range,
                is_a_complaint: way.finding.is_a_complaint,
            });
        }
    }
    all.sort_by_key(|found| found.range.start);
    if is_meant_literally(&all) {
        for found in &mut all {
            if found.setting == Setting::Figurative {
                found.setting = Setting::Happening;
            }
        }
    }
    all
}

/// The setting of the words at `range`, as far as it applies to this finding.
fn setting_of(parts: &Parts<'_>, finding: Definition, range: &Range<usize>) -> Setting {
    let setting = match finding.name {
        "suicidal intent" | "self-harm" => parts.setting_of_suicide(range),
        _ => parts.setting(range),
    };
    match setting {
        Setting::Happening if finding.can_pass && parts.ends_well(range) => Setting::Past,
        Setting::Figurative if !finding.can_be_figurative => Setting::Happening,
        _ => setting,
    }
}

/// A figure of speech comes alone. Three complaints in different words are meant.
fn is_meant_literally(all: &[Found]) -> bool {
    let mut complaints: Vec<&Found> = all.iter().filter(|found| found.is_a_complaint).collect();
    complaints.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    complaints.len() >= 3
}

pub(in crate::medical) fn is_finding(name: &str) -> bool {
    WAYS.iter().any(|way| way.finding.name == name)
}

#[test]
fn every_way_is_made_of_known_parts() {
    let lexicon = crate::medical::knowledge::Knowledge::load(None)
        .unwrap()
        .lexicon;
    for part in WAYS.iter().flat_map(ways::Way::parts) {
        let is_known = match part.strip_prefix('$') {
            Some("drug" | "count") => true,
            Some(term) => lexicon.find(&term.replace('_', " ")).is_some(),
            None => vocabulary::has_part(part),
        };
        assert!(is_known, "`{part}` is unknown");
    }
}
