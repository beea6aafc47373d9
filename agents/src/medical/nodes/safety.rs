//! The node that raises dangers and sets the urgency.

use std::collections::HashSet;

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::medical::knowledge::Lexicon;
use crate::medical::safety::{self, Check};
use crate::medical::state::{Consultation, ConsultationUpdate};
use crate::medical::triage::{Assessment, Case};
use crate::medical::wording::Words;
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

    let lexicon = &shared.knowledge.lexicon;
    let assessments: Vec<_> = state.cases().map(|case| case.assess(lexicon)).collect();

    let mut raised = Vec::new();
    let mut standing = Vec::new();
    for assessment in &assessments {
        let case = &assessment.case;
        let emergencies = assessment.new_emergencies(words);
        standing.extend(lasting_emergencies(state, case, &emergencies));
        standing.extend(emergencies.iter().cloned());
        raised.extend(emergencies);

        for mut alert in Check::new(&shared.knowledge, case.profile, words).alerts() {
            alert.person = case.person.map(String::from);
            if !earlier.contains(&alert.key()) || is_asked_again(case, &alert) {
                raised.push(alert.clone());
            }
            standing.push(alert);
        }
    }
    if !raised.iter().any(Alert::is_emergency)
        && let Some(alert) = model_alarm(state, words)
    {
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
        .urgency(urgency(lexicon, state, &assessments, &raised, &standing))
        .profile(profile)
        .people(people)
        .standing(standing)
        .alerts(raised)
        .slots(new_slots))
}

/// The person's earlier emergencies that this turn neither lifts nor raises again as one of `new`.
fn lasting_emergencies(state: &Consultation, case: &Case<'_>, new: &[Alert]) -> Vec<Alert> {
    let mut lasting = Vec::new();
    for old in &state.standing {
        if !old.is_emergency() || old.person.as_deref() != case.person {
            continue;
        }
        let is_renewed = new.iter().any(|alert| alert.key() == old.key());
        if !is_renewed && !case.lifts(old, &state.corrected) {
            lasting.push(old.clone());
        }
    }
    lasting
}

/// The emergency that a model saw in this turn, if it saw one.
fn model_alarm(state: &Consultation, words: Words<'_>) -> Option<Alert> {
    let quote = state.model_alarm.clone()?;
    Some(Alert {
        kind: AlertKind::RedFlag,
        about: vec![quote],
        source: "model".into(),
        text: words.say("model_alarm", &[]),
        person: state.focus.patient.clone(),
        sign: Some("model".into()),
    })
}

/// To name a drug again is to ask about its dangers again.
fn is_asked_again(case: &Case<'_>, alert: &Alert) -> bool {
    let mut facts = case.reading.facts_of(case.person).iter();
    facts.any(|fact| {
        fact.holds() && fact.kind == Kind::Medication && alert.about.contains(&fact.name)
    })
}

fn urgency(
    lexicon: &Lexicon,
    state: &Consultation,
    assessments: &[Assessment<'_>],
    raised: &[Alert],
    standing: &[Alert],
) -> Option<Urgency> {
    if standing.iter().any(Alert::is_emergency) {
        return Some(Urgency::Emergency);
    }
    let patient = state.patient().person;
    let about_patient = standing
        .iter()
        .filter(|alert| alert.person.as_deref() == patient);
    let has_alert = raised
        .iter()
        .chain(about_patient)
        .any(|alert| alert.kind != AlertKind::FamilyRisk);
    let is_anyone_due = assessments
        .iter()
        .any(|assessment| assessment.new_lesser_sign().is_some());
    let assessment = assessments
        .iter()
        .find(|assessment| assessment.case.person == patient)
        .expect("the patient is one of the cases");
    assessment.urgency(lexicon, has_alert || is_anyone_due)
}
