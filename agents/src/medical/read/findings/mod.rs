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
use ways::{MAX_PLACES, WAYS};

/// The findings whose words are also used for laughter, shock, boredom or grief.
const FIGURATIVE: [&str; 28] = [
    "blue skin",
    "penetrating wound",
    "unresponsive",
    "major accident",
    "weak on one side",
    "not breathing",
    "cannot breathe",
    "breathless",
    "new breathlessness",
    "choking",
    "drowning",
    "heart attack named",
    "chest pressure",
    "chest discomfort",
    "racing heart",
    "stroke named",
    "collapse",
    "about to faint",
    "seizure",
    "heavy bleeding",
    "vomiting blood",
    "overdose",
    "worst headache",
    "loss of sight",
    "very ill",
    "suicidal intent",
    "urge to harm others",
    "serious burn",
];

/// The findings that cannot be so of someone who is well. A poison, a stroke or a blow to the head can.
const PASSING: [&str; 19] = [
    "not breathing",
    "cannot breathe",
    "breathless",
    "new breathlessness",
    "choking",
    "blue skin",
    "unresponsive",
    "floppy",
    "heavy bleeding",
    "penetrating wound",
    "severed limb",
    "serious burn",
    "loss of sight",
    "swollen airway",
    "anaphylaxis named",
    "heart attack named",
    "stroke named",
    "very ill",
    "object in the eye",
];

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
            let mut setting = match way.finding {
                "suicidal intent" | "self-harm" => parts.setting_of_suicide(&range),
                _ => parts.setting(&range),
            };
            if setting == Setting::Happening
                && PASSING.contains(&way.finding)
                && parts.ends_well(&range)
            {
                setting = Setting::Past;
            }
            all.push(Found {
                name: way.finding,
                range,
                setting,
                is_a_complaint: way.is_a_complaint,
            });
        }
    }
    all.sort_by_key(|found| found.range.start);
    // A figure of speech comes alone. Three complaints in different words are meant.
    let mut complaints: Vec<&Found> = all.iter().filter(|found| found.is_a_complaint).collect();
    complaints.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    let is_meant = complaints.len() >= 3;
    for found in all
        .iter_mut()
        .filter(|found| found.setting == Setting::Figurative)
    {
        if is_meant || !FIGURATIVE.contains(&found.name) {
            found.setting = Setting::Happening;
        }
    }
    all
}

pub(in crate::medical) fn is_finding(name: &str) -> bool {
    WAYS.iter().any(|way| way.finding == name)
}

#[test]
fn the_listed_findings_exist() {
    assert!(FIGURATIVE.into_iter().chain(PASSING).all(is_finding));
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
