//! Checks that the built-in tables agree with each other.
//!
//! The tables refer to each other by name, so a misspelt name would make a rule that never applies.

use super::knowledge::{Knowledge, Lexicon};
use super::read::{MEASURES, is_finding};
use super::table::each;
use super::{AlertKind, answer, causes, protocol, rule, safety};

/// Whether `name` is something that a profile can hold, spelt as the profile spells it.
fn is_known(lexicon: &Lexicon, name: &str) -> bool {
    ["age", "male", "female", "systolic", "diastolic"].contains(&name)
        || is_finding(name)
        || MEASURES.iter().any(|measure| measure.name == name)
        || lexicon
            .find(name)
            .is_some_and(|id| lexicon[id].name == name)
}

#[test]
fn every_rule_names_known_things() {
    let lexicon = Knowledge::load(None).unwrap().lexicon;
    let mut rules = Vec::new();
    for cause in causes::all() {
        rules.extend(cause.complaint.split(", "));
        rules.extend(cause.signs().map(|(sign, _)| sign));
    }
    rules.extend(safety::rules().map(|[_, rule, ..]| rule));
    rules.extend(
        protocol::SIGNS
            .iter()
            .flat_map(|sign| &sign.rules)
            .map(String::as_str),
    );

    for text in rules {
        for term in text.split(" + ").flat_map(each) {
            let name = rule::subject(term);
            assert!(is_known(&lexicon, name), "`{name}` in `{text}` is unknown");
        }
    }
}

#[test]
fn every_cause_has_a_plan() {
    for cause in causes::all() {
        let has_plan = answer::plans().any(|plan| plan.name == cause.plan);
        assert!(has_plan, "{} has no plan", cause.name);
    }
}

#[test]
fn every_danger_has_a_kind_of_alert() {
    for [kind, ..] in safety::rules() {
        serde_json::from_value::<AlertKind>(kind.into()).unwrap();
    }
}
