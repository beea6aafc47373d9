//! Findings: what a message says that the triage protocol cares about, such as "drooping face".
//!
//! People have no fixed words for an emergency, so a finding is built from parts: a place on the
//! body, what is wrong with it, how sudden and how severe. `tables/triage` has the parts and the ways
//! to join them.

mod denial;
mod korean;
mod parts;
mod setting;
mod vocabulary;
mod ways;

use std::ops::Range;

use denial::Denials;
pub(super) use parts::{Parts, words};
pub(super) use setting::Setting;
use ways::WAYS;

/// A finding at its place in a message.
pub(super) struct Found {
    pub name: &'static str,
    pub range: Range<usize>,
    pub setting: Setting,
    /// False for a circumstance, such as "heat exposure", which matters only beside a complaint.
    pub is_a_complaint: bool,
}

/// Every finding that the message does not deny, in the order of the message.
pub(super) fn find(parts: &Parts<'_>) -> Vec<Found> {
    let denials = Denials::find(parts);
    let mut all = Vec::new();
    for way in WAYS.iter() {
        for range in way.find(parts, &denials) {
            let setting = parts.setting(&range);
            all.push(Found {
                name: way.finding,
                range,
                setting,
                is_a_complaint: way.is_a_complaint,
            });
        }
    }
    all.sort_by_key(|found| found.range.start);
    all
}

pub(in crate::medical) fn is_finding(name: &str) -> bool {
    WAYS.iter().any(|way| way.finding == name)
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
