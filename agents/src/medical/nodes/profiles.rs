//! The node that merges a reading into each person's profile.

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::medical::knowledge::Lexicon;
use crate::medical::people::Known;
use crate::medical::read::{Focus, Reading};
use crate::medical::slots::{self, Remembered};
use crate::medical::state::{Consultation, ConsultationUpdate};
use crate::medical::{Fact, Kind, Person, Profile, people};
use crate::memory::Remembering;

/// Enough for a lifetime's records.
const MAX_FACTS: usize = 500;

/// For how many messages that do not speak of them another person stays the patient, if the user is one too.
const DIGRESSION: u8 = 3;

/// The user's profile and everyone else's.
struct Household {
    user: Profile,
    people: Vec<Person>,
}

#[node]
pub(in crate::medical) async fn update_profile(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let shared: &Shared = ctx.get()?;
    let reading = &state.reading;
    let mut household = Household {
        user: state.profile.clone(),
        people: state.people.clone(),
    };
    let mut triage = state.triage.clone();
    let mut standing = state.standing.clone();

    let recollection = shared.memory.recollect(ctx, state.user()).await?;
    for Remembered { person, fact } in recollection.facts.iter().filter_map(slots::remembered) {
        let person =
            person.map(|name| people::known_as(name, &Known::all(&household.people), None));
        household.profile(person.as_deref()).recall(fact);
    }
    let named = reading.people.keys().chain(
        reading
            .findings
            .iter()
            .filter_map(|finding| finding.person.as_ref()),
    );
    for name in named.chain(&reading.patient) {
        if let Some(old_name) = household.rename_to(name, reading) {
            triage.rename(&old_name, name);
            for alert in standing
                .iter_mut()
                .filter(|alert| alert.person.as_ref() == Some(&old_name))
            {
                alert.person = Some(name.clone());
            }
        }
        household.profile(Some(name));
    }
    triage.take(reading, state.turn);

    let mut corrected = household
        .user
        .take(reading, state.turn, state.care.is_some());
    for person in &mut household.people {
        let facts = reading.facts_of(Some(&person.name)).to_vec();
        corrected.extend(person.profile.take(
            &Reading {
                facts,
                ..Reading::default()
            },
            state.turn,
            false,
        ));
    }

    let mut new_slots = Vec::new();
    for (person, profile) in people::profiles(&household.user, &household.people) {
        if profile.facts.len() > MAX_FACTS {
            return Err(format!("a profile holds at most {MAX_FACTS} facts").into());
        }
        let new_facts = profile.facts.iter().filter(|fact| fact.turn == state.turn);
        new_slots
            .extend(new_facts.filter_map(|fact| slots::of_fact(shared.words(state), person, fact)));
    }
    let focus = next_focus(&shared.knowledge.lexicon, state, &mut household);
    // The plan that was given for one person is not another's.
    let care = state
        .care
        .clone()
        .filter(|_| focus.patient == state.focus.patient);
    Ok(Consultation::update()
        .profile(household.user)
        .people(household.people)
        .triage(triage)
        .standing(standing)
        .focus(focus)
        .care(care)
        .corrected(corrected)
        .slots(new_slots))
}

impl Household {
    /// The person's profile, which is made if they had none.
    fn profile(&mut self, person: Option<&str>) -> &mut Profile {
        let Some(name) = person else {
            return &mut self.user;
        };
        let known = self.people.iter().position(|person| person.name == name);
        let at = known.unwrap_or_else(|| {
            self.people.push(Person {
                name: name.into(),
                profile: Profile::default(),
            });
            self.people.len() - 1
        });
        &mut self.people[at].profile
    }

    /// Gives `name` to the person who was known by a broader one, and returns that. "My baby" who is
    /// later "my son" is one person, unless the two have different ages.
    fn rename_to(&mut self, name: &str, reading: &Reading) -> Option<String> {
        // "My older son" is said to tell him from another.
        if name.contains(' ') || self.people.iter().any(|person| person.name == name) {
            return None;
        }
        let age = |facts: &[Fact]| facts.iter().find(|fact| fact.kind == Kind::Age)?.number();
        let new_age = age(reading.facts_of(Some(name)));
        let could_be_them = |person: &&mut Person| {
            let ages = age(&person.profile.facts).zip(new_age);
            let is_named_beside = reading.people.contains_key(&person.name);
            people::is_narrower(name, &person.name)
                && !is_named_beside
                && people::can_be(&person.name, new_age)
                && ages.is_none_or(|(old, new)| (old - new).abs() < 1.0)
        };
        let person = self.people.iter_mut().find(could_be_them)?;
        Some(std::mem::replace(&mut person.name, name.into()))
    }
}

/// How many more messages the user's digression about another person lasts, or `None` if it is none.
fn digression(state: &Consultation, user: &Profile) -> Option<u8> {
    let is_of_this_thread =
        |fact: &Fact| fact.kind == Kind::Symptom && fact.holds() && fact.turn > 0;
    let has_own_drugs = user.of(Kind::Medication).any(|drug| drug.turn > 0);
    if state.reading.patient.is_none()
        || !(has_own_drugs || user.facts.iter().any(is_of_this_thread))
    {
        return None;
    }
    let mut news = state
        .reading
        .facts_of(state.reading.patient.as_deref())
        .iter();
    let goes_on = state.reading.relative.is_some()
        || news.any(|fact| matches!(fact.kind, Kind::Symptom | Kind::Vital));
    match state.focus.digression {
        Some(left) if !goes_on => Some(left.saturating_sub(1)),
        _ => Some(DIGRESSION),
    }
}

fn next_focus(lexicon: &Lexicon, state: &Consultation, household: &mut Household) -> Focus {
    let reading = &state.reading;
    let digression = digression(state, &household.user);
    let is_back = digression == Some(0);
    let person = reading.patient.clone().filter(|_| !is_back);
    let patient: &Profile = household.profile(person.as_deref());
    let new_facts = |kind| patient.of(kind).filter(|fact| fact.turn == state.turn);
    // What is being discussed stays in focus while it is spoken of.
    let latest = |kind, old: &Option<String>| {
        let old = patient
            .of(kind)
            .find(|fact| Some(&fact.name) == old.as_ref());
        let old_again = old.filter(|fact| fact.turn == state.turn);
        let fact = old_again.or(new_facts(kind).next()).or(old)?;
        Some(fact.name.clone())
    };
    // "Can I take half of it?" may be asked of the drug that they are allergic to.
    let is_a_drug = |fact: &&Fact| {
        lexicon
            .find(&fact.name)
            .is_some_and(|id| lexicon[id].kind == Kind::Medication)
    };
    let allergen = new_facts(Kind::Allergy)
        .find(is_a_drug)
        .filter(|_| reading.drugs.is_empty());
    // A drug that was named as someone else's can be asked about next: "Can I take it too?"
    let named = reading
        .drugs
        .last()
        .filter(|_| new_facts(Kind::Medication).next().is_none() && !reading.people.is_empty());
    let drug = allergen.map(|fact| &fact.name).or(named).cloned();
    let previous_parts = state.focus.parts.last().cloned();
    Focus {
        patient: person,
        digression: digression.filter(|_| !is_back),
        is_ill: reading.is_ill,
        symptom: latest(Kind::Symptom, &state.focus.symptom),
        drug: drug.or_else(|| latest(Kind::Medication, &state.focus.drug)),
        relative: reading.relative.clone(),
        parts: previous_parts
            .into_iter()
            .chain([reading.parts.clone()])
            .collect(),
        asked: None,
    }
}
