//! The node that raises dangers and sets the urgency.

use std::collections::HashSet;

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::medical::safety::{self, Check};
use crate::medical::state::{Consultation, ConsultationUpdate};
use crate::medical::triage::Case;
use crate::medical::{Alert, AlertKind, Kind, Urgency, slots};
use crate::memory::Slot;

/// The most alerts of one turn that the memory pins.
const MAX_PINNED: usize = 20;

#[node]
pub(in crate::medical) async fn check_safety(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let shared: &Shared = ctx.get()?;
    let words = shared.words(state);
    let earlier: HashSet<String> = state.standing.iter().map(Alert::key).collect();

    let mut raised = Vec::new();
    let mut standing = Vec::new();
    for case in state.cases() {
        let is_theirs =
            |alert: &&Alert| alert.is_emergency() && alert.person.as_deref() == case.person;
        let new = case.new_emergencies(words);
        let is_renewed = |old: &Alert| new.iter().any(|alert| alert.key() == old.key());
        let old = state.standing.iter().filter(is_theirs);
        standing.extend(
            old.filter(|old| !is_renewed(old) && !case.lifts(old, &state.corrected))
                .cloned(),
        );
        standing.extend(new.iter().cloned());
        raised.extend(new);

        for mut alert in Check::new(&shared.knowledge, case.profile, words).alerts() {
            alert.person = case.person.map(String::from);
            if !earlier.contains(&alert.key()) || is_asked_again(&case, &alert) {
                raised.push(alert.clone());
            }
            standing.push(alert);
        }
    }
    if let Some(quote) = state
        .model_alarm
        .clone()
        .filter(|_| !raised.iter().any(Alert::is_emergency))
    {
        let alert = Alert {
            kind: AlertKind::RedFlag,
            about: vec![quote],
            source: "model".into(),
            text: words.say("model_alarm", &[]),
            person: state.focus.patient.clone(),
            sign: Some("model".into()),
        };
        standing.retain(|old| old.key() != alert.key());
        standing.push(alert.clone());
        raised.push(alert);
    }
    raised.sort_by_key(|alert| alert.kind);

    let now: HashSet<String> = standing.iter().map(Alert::key).collect();
    let mut new_slots: Vec<Slot> = raised
        .iter()
        .take(MAX_PINNED)
        .map(|alert| slots::of_alert(words, alert))
        .collect();
    new_slots.extend(earlier.difference(&now).map(Slot::withdraw));

    let mut profile = state.profile.clone();
    profile.urgency = safety::concern(&profile, None, &standing);
    let mut people = state.people.clone();
    for person in &mut people {
        person.profile.urgency = safety::concern(&person.profile, Some(&person.name), &standing);
    }
    Ok(Consultation::update()
        .urgency(urgency(shared, state, &raised, &standing))
        .profile(profile)
        .people(people)
        .standing(standing)
        .alerts(raised)
        .slots(new_slots))
}

/// To name a drug again is to ask about its dangers again.
fn is_asked_again(case: &Case<'_>, alert: &Alert) -> bool {
    let mut facts = case.reading.facts_of(case.person).iter();
    facts.any(|fact| {
        fact.holds() && fact.kind == Kind::Medication && alert.about.contains(&fact.name)
    })
}

fn urgency(
    shared: &Shared,
    state: &Consultation,
    raised: &[Alert],
    standing: &[Alert],
) -> Option<Urgency> {
    if standing.iter().any(Alert::is_emergency) {
        return Some(Urgency::Emergency);
    }
    let patient = state.patient();
    let patients = standing
        .iter()
        .filter(|alert| alert.person.as_deref() == patient.person);
    let has_alert = raised
        .iter()
        .chain(patients)
        .any(|alert| alert.kind != AlertKind::FamilyRisk);
    let lexicon = &shared.knowledge.lexicon;
    let is_anyone_due = state
        .cases()
        .any(|case| case.new_lesser_sign(lexicon).is_some());
    patient.urgency(lexicon, has_alert || is_anyone_due)
}
