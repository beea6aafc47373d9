//! The triage protocol of `signs.tsv`, and which of its signs a person shows.

use std::sync::LazyLock;

use super::knowledge::Lexicon;
use super::read::{Finding, is_finding};
use super::rule::Evidence;
use super::table::rows;
use super::{Fact, Kind, Profile, Urgency};

/// For how many turns a symptom, a reading or a finding combines with later ones.
pub(super) const RECENT_TURNS: u32 = 10;

/// The findings that hold for the whole conversation.
pub(super) const LASTING: [&str; 6] = [
    "possible pregnancy",
    "recent birth",
    "low immunity",
    "diabetes",
    "baby",
    "newborn",
];

/// The finding that a clinician has seen the person. What was said before it no longer counts.
pub(super) const SEEN: &str = "seen by a clinician";

pub(super) struct Sign {
    pub name: &'static str,
    pub urgency: Urgency,
    /// The phrase that says what to do.
    pub action: &'static str,
    pub english: &'static str,
    pub korean: &'static str,
    pub source: &'static str,
    pub rules: Vec<String>,
}

/// The gravest first.
pub(super) static SIGNS: LazyLock<Vec<Sign>> = LazyLock::new(|| {
    let mut signs: Vec<Sign> = Vec::new();
    let mut groups = Vec::new();
    for [name, second, action, english, korean, source] in
        rows(include_str!("tables/triage/signs.tsv"))
    {
        match signs.last_mut() {
            _ if name.starts_with('{') => groups.push((name, second)),
            Some(sign) if name.is_empty() => {
                let mut rule = second.to_owned();
                for (group, alternatives) in &groups {
                    rule = rule.replace(group, alternatives);
                }
                sign.rules.push(rule);
            }
            _ => {
                let urgency =
                    serde_json::from_value(second.into()).expect("a test reads every sign");
                signs.push(Sign {
                    name,
                    urgency,
                    action,
                    english,
                    korean,
                    source,
                    rules: Vec::new(),
                });
            }
        }
    }
    signs
});

pub(super) fn sign(name: &str) -> Option<&'static Sign> {
    SIGNS.iter().find(|sign| sign.name == name)
}

/// A sign that a person shows.
pub(super) struct Shown {
    pub sign: &'static Sign,
    /// The facts and findings that make it.
    pub about: Vec<Fact>,
    /// Whether this turn spoke of one of them.
    pub is_new: bool,
}

/// The signs that one person's profile and findings show in `turn`, the gravest first.
pub(super) fn signs_shown(
    lexicon: &Lexicon,
    profile: &Profile,
    findings: &[&Finding],
    turn: u32,
) -> Vec<Shown> {
    let seen_in = findings
        .iter()
        .find(|finding| finding.name == SEEN)
        .map_or(0, |seen| seen.turn);
    let first_turn = seen_in.max(turn.saturating_sub(RECENT_TURNS));

    let counts =
        |finding: &&&Finding| finding.turn >= first_turn || LASTING.contains(&&*finding.name);
    let as_fact = |finding: &&Finding| Fact {
        turn: finding.turn,
        ..Fact::new(Kind::Symptom, &finding.name)
    };
    let found: Vec<Fact> = findings.iter().filter(counts).map(as_fact).collect();
    let stated = profile.facts.iter().filter(|fact| match fact.kind {
        // A finding of the same name was read with more care for denial and setting, so it alone counts.
        Kind::Symptom => fact.turn >= first_turn && !is_read_as_a_finding(lexicon, fact),
        Kind::Vital | Kind::Lab => fact.turn >= first_turn,
        _ => true,
    });
    let evidence = Evidence::new(lexicon, stated.chain(&found));

    let mut shown = Vec::new();
    for sign in SIGNS.iter() {
        let ways: Vec<Vec<&Fact>> = sign
            .rules
            .iter()
            .flat_map(|rule| evidence.matches(rule))
            .collect();
        let new = ways
            .iter()
            .find(|way| way.iter().any(|fact| fact.turn == turn));
        if let Some(way) = new.or(ways.first()) {
            let about = way.iter().map(|&fact| fact.clone()).collect();
            shown.push(Shown {
                sign,
                about,
                is_new: new.is_some(),
            });
        }
    }
    shown
}

fn is_read_as_a_finding(lexicon: &Lexicon, fact: &Fact) -> bool {
    is_finding(&fact.name)
        || lexicon
            .lineage(&fact.name)
            .iter()
            .any(|&id| is_finding(&lexicon[id].name))
}
