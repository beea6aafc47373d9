//! The last stage of reading: the spans become facts, each filed under its person.

use super::{Reading, Span, numbers};
use crate::medical::knowledge::{Id, Lexicon};
use crate::medical::people::{self, Known, SOMEONE};
use crate::medical::{Fact, Kind, Status};

/// `spans` are in the order of the message, and each has its owner in its fact's `relative`.
pub(super) fn add(reading: &mut Reading, lexicon: &Lexicon, mut spans: Vec<Span>) {
    for span in &spans {
        if span.fact.kind == Kind::Medication {
            reading.drugs.push(span.fact.name.clone());
        }
        if span.is_guess {
            let typed = span.fact.product.clone().unwrap_or_default();
            reading.guesses.push((typed, span.fact.name.clone()));
        }
    }
    // Of two readings in one message the later stands, so the most abnormal goes last.
    spans.sort_by(|a, b| numbers::abnormality(&a.fact).total_cmp(&numbers::abnormality(&b.fact)));
    let held: Vec<Fact> = spans
        .iter()
        .map(|span| span.fact.clone())
        .filter(Fact::holds)
        .collect();
    for Span { fact, .. } in spans {
        if !is_class_of_another(lexicon, &fact, &held) {
            add_fact(reading, lexicon, fact);
        }
    }
}

fn add_fact(reading: &mut Reading, lexicon: &Lexicon, mut fact: Fact) {
    let person = fact.relative.take();
    if fact.status == Status::Considered && fact.kind != Kind::Medication && !fact.is_planned() {
        reading.topics.push(fact.name);
        return;
    }
    // An old symptom or reading is left out, so that it cannot replace today's.
    let is_kept_when_stopped = matches!(fact.kind, Kind::Medication | Kind::Lifestyle);
    if fact.status == Status::Stopped && !is_kept_when_stopped {
        return;
    }
    // A relative's disease is also the user's family history.
    if fact.kind == Kind::Condition
        && let Some(relative) = person.as_deref().and_then(relation)
    {
        reading.facts.push(Fact {
            kind: Kind::Family,
            relative: Some(relative),
            ..fact.clone()
        });
    }
    // "No family history" is the user's, and the family as a whole has no profile.
    if fact.kind == Kind::Family {
        reading.facts.push(fact);
    } else if person.as_deref() != Some("family") {
        for fact in ingredients(lexicon, fact) {
            reading.add(person.clone(), fact);
        }
    }
}

/// A pregnancy that "we" plan is the partner's as much as the user's.
pub(super) fn share_planned_pregnancy(reading: &mut Reading, known: &[Known]) {
    let Some(plan) = reading.facts.iter().find(|fact| fact.is_planned()).cloned() else {
        return;
    };
    let mut names = known.iter().map(Known::name);
    if let Some(partner) = names.find(|name| matches!(name.as_str(), "wife" | "partner")) {
        reading.add(Some(partner.clone()), plan);
    }
}

/// What family history calls the person. A stranger is in nobody's.
pub(super) fn relation(person: &str) -> Option<String> {
    let role = people::role(person).filter(|role| role.name != SOMEONE)?;
    Some(role.relation.into())
}

/// "My blood pressure pill, amlodipine" is one drug.
fn is_class_of_another(lexicon: &Lexicon, fact: &Fact, held: &[Fact]) -> bool {
    let is_a_member = |other: &Fact| {
        other.kind == Kind::Medication
            && other.relative == fact.relative
            && other.name != fact.name
            && lexicon.is_a(&other.name, &fact.name)
    };
    fact.kind == Kind::Medication && fact.holds() && held.iter().any(is_a_member)
}

/// A product of several drugs gives a fact for each. Its dose is none of theirs.
fn ingredients(lexicon: &Lexicon, fact: Fact) -> Vec<Fact> {
    let Some(product) = lexicon
        .find(&fact.name)
        .filter(|&id| !lexicon[id].ingredients.is_empty())
    else {
        return vec![fact];
    };
    let ingredient = |&id: &Id| Fact {
        name: lexicon[id].name.clone(),
        dose: None,
        ..fact.clone()
    };
    lexicon[product]
        .ingredients
        .iter()
        .map(ingredient)
        .collect()
}
