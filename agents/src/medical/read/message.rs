//! Runs the stages of reading over one message.

use std::ops::Range;

use super::findings::{self, Denials, Found, Parts, Setting};
use super::owner::Owners;
use super::unread::Coverage;
use super::{
    Finding, Focus, Reading, Span, Text, assertion, details, numbers, speakers, tense, terms,
};
use crate::assistants::text::is_hangul;
use crate::medical::knowledge::{Knowledge, Lexicon};
use crate::medical::people::{self, Known, SOMEONE};
use crate::medical::table::{group, is, pattern};
use crate::medical::{Fact, Kind, Mention, Status};

/// The patterns that tell what a message wants, and its tone.
const SIGNALS: [&str; 10] = [
    "question",
    "wants_plan",
    "wants_watch",
    "wants_change",
    "wants_cause",
    "wants_risk",
    "wants_recall",
    "technical",
    "plain",
    "formal",
];

/// The most letters that are kept of the words for a finding.
const MAX_QUOTE: usize = 80;

/// What a text names, without any conversation around it.
pub(in crate::medical) fn mentions(knowledge: &Knowledge, message: &str) -> Vec<Mention> {
    let text = Text::new(message);
    let focus = Focus::default();
    let mut spans = spans(knowledge, &text, &[]);
    let parts = Parts::find(&knowledge.lexicon, &text, &spans);
    let mut owners = Owners::new(&text, speakers::find(&parts, &spans, &focus, &[]), &focus);
    assign_owners(&mut owners, &mut spans, &[]);

    let mention = |Span { range, fact, .. }| {
        let relative = fact.relative.as_deref().and_then(relation);
        let is_family_history = relative.is_some() && fact.kind == Kind::Condition;
        Mention {
            text: text.typed(&range).trim().into(),
            kind: if is_family_history {
                Kind::Family
            } else {
                fact.kind
            },
            negated: fact.status == Status::Denied,
            name: fact.name,
            concept: fact.concept,
            cui: fact.cui,
            relative,
        }
    };
    spans.into_iter().map(mention).collect()
}

/// `known` are the people who have a profile. `heard` are further phrases of the message, each with its English name.
pub(in crate::medical) fn read(
    knowledge: &Knowledge,
    message: &str,
    focus: &Focus,
    known: &[Known],
    heard: &[(String, String)],
) -> Reading {
    let text = Text::new(message);
    let mut spans = spans(knowledge, &text, heard);
    let parts = Parts::find(&knowledge.lexicon, &text, &spans);
    let denials = Denials::find(&parts);
    let found = findings::find(&parts, &denials, &focus.parts.concat());
    let cues = speakers::find(&parts, &spans, focus, known);

    let mut reading = tone(&text);
    reading.parts = findings::loose_parts(&parts, &denials);
    let places = spans.iter().map(|span| span.range.clone());
    let telling = found.iter().filter(|found| found.is_a_complaint);
    let coverage = Coverage::new(
        &parts,
        places.chain(telling.map(|found| found.range.clone())),
    );
    let people: Vec<Range<usize>> = cues.iter().map(|cue| cue.range.clone()).collect();
    reading.unread = coverage.unread(&people);
    reading.is_fully_read = coverage.is_complete();

    spans.retain(|span| is_real(&parts, span));
    mark_supposed_symptoms(&mut spans, &found);
    let mut owners = Owners::new(&text, cues, focus);
    let finding_owners = assign_owners(&mut owners, &mut spans, &found);
    for (found, person) in found.iter().zip(finding_owners) {
        add_finding(&mut reading, &text, found, person);
    }
    let referred = details::attach(&text, &mut spans, focus);
    add_facts(&mut reading, &knowledge.lexicon, spans);
    // A pregnancy that "we" plan is the partner's as much as the user's.
    if let Some(plan) = reading.facts.iter().find(|fact| fact.is_planned()).cloned() {
        let mut names = known.iter().map(Known::name);
        let partner = names.find(|name| matches!(name.as_str(), "wife" | "partner"));
        if partner.is_some() {
            reading.add(partner.cloned(), plan);
        }
    }
    for fact in referred {
        // "Can I take it?" is about the user, whoever the patient is.
        let is_users = fact.kind != Kind::Symptom && owners.names_the_user();
        let person = focus.patient.clone().filter(|_| !is_users);
        if fact.kind == Kind::Medication && fact.status == Status::Considered {
            reading.drugs.push(fact.name.clone());
            owners.patient.clone_from(&person);
        }
        reading.add(person, fact);
    }
    reading.relative = owners.last_named();
    reading.patient = owners.patient;
    reading.is_ill = owners.is_ill;
    reading
}

/// The terms and readings of a text, in order, each with its status.
fn spans(knowledge: &Knowledge, text: &Text, heard: &[(String, String)]) -> Vec<Span> {
    let numbers = numbers::find(text);
    let mut spans = terms::find(knowledge, text, heard, &numbers);
    spans.extend(numbers);
    spans.sort_by_key(|span| span.range.start);
    assertion::judge(&knowledge.lexicon, text, &mut spans);
    tense::judge(text, &mut spans);
    spans
}

/// A reading with only the message's language, tone and wishes.
fn tone(text: &Text) -> Reading {
    let first_group = |name| {
        let found = pattern(name).captures(&text.plain)?;
        group(pattern(name), &found).map(|(group, _)| group.replace('_', " "))
    };
    let has_hangul = text.plain.contains(is_hangul);
    let mut latin_words = text
        .plain
        .split(|letter: char| !letter.is_ascii_alphabetic());
    let has_english = latin_words.any(|word| word.len() > 3);
    let signals = SIGNALS.into_iter().filter(|name| is(name, &text.plain));
    Reading {
        signals: signals.map(String::from).collect(),
        emotion: first_group("emotion"),
        aspect: first_group("aspect"),
        korean: (has_hangul || has_english).then_some(has_hangul),
        ..Reading::default()
    }
}

/// A film's symptoms and a supposed reading belong in nobody's profile.
fn is_real(parts: &Parts<'_>, span: &Span) -> bool {
    match span.fact.kind {
        Kind::Symptom => parts.setting(&span.range) != Setting::Story,
        Kind::Vital | Kind::Lab => !matches!(
            parts.setting(&(span.range.end..span.range.end)),
            Setting::Story | Setting::Supposed
        ),
        _ => true,
    }
}

/// A symptom within a supposed finding is only asked about.
fn mark_supposed_symptoms(spans: &mut [Span], found: &[Found]) {
    let supposed: Vec<&Found> = found
        .iter()
        .filter(|found| found.setting == Setting::Supposed && found.is_a_complaint)
        .collect();
    for span in spans
        .iter_mut()
        .filter(|span| span.fact.kind == Kind::Symptom && span.fact.holds())
    {
        if supposed.iter().any(|found| span.overlaps(&found.range)) {
            span.fact.status = Status::Considered;
        }
    }
}

/// Puts each span's owner in its fact's `relative`, and returns the owners of the findings.
fn assign_owners(
    owners: &mut Owners<'_>,
    spans: &mut [Span],
    found: &[Found],
) -> Vec<Option<String>> {
    let mut spans = spans.iter_mut().peekable();
    let mut finding_owners = Vec::new();
    for found in found {
        while let Some(span) = spans.next_if(|span| span.range.start <= found.range.start) {
            span.fact.relative = owners.of(&span.range, span.fact.kind);
        }
        finding_owners.push(
            if found.is_a_complaint && found.setting == Setting::Happening {
                owners.of(&found.range, Kind::Symptom)
            } else {
                owners.find(&found.range, Kind::Symptom)
            },
        );
    }
    for span in spans {
        span.fact.relative = owners.of(&span.range, span.fact.kind);
    }
    finding_owners
}

fn add_finding(reading: &mut Reading, text: &Text, found: &Found, person: Option<String>) {
    let all = match found.setting {
        Setting::Happening => &mut reading.findings,
        _ => &mut reading.unreal_findings,
    };
    if all
        .iter()
        .any(|known| known.name == found.name && known.person == person)
    {
        return;
    }
    // A Korean entry is a stem, so the quote goes on to the end of its word.
    let rest = &text.plain[found.range.end..];
    let ending = rest.find(|letter| !is_hangul(letter)).unwrap_or(rest.len());
    let said = text.typed(&(found.range.start..found.range.end + ending));
    all.push(Finding {
        name: found.name.into(),
        person,
        said: said.chars().take(MAX_QUOTE).collect(),
        is_a_complaint: found.is_a_complaint,
        turn: 0,
    });
}

fn add_facts(reading: &mut Reading, lexicon: &Lexicon, mut spans: Vec<Span>) {
    let drugs = spans
        .iter()
        .filter(|span| span.fact.kind == Kind::Medication);
    reading.drugs = drugs.map(|span| span.fact.name.clone()).collect();
    for span in spans.iter().filter(|span| span.is_guess) {
        let typed = span.fact.product.clone().unwrap_or_default();
        reading.guesses.push((typed, span.fact.name.clone()));
    }
    // Of two readings in one message the later stands, so the most abnormal goes last.
    spans.sort_by(|a, b| numbers::abnormality(&a.fact).total_cmp(&numbers::abnormality(&b.fact)));
    let held: Vec<Fact> = spans
        .iter()
        .map(|span| span.fact.clone())
        .filter(Fact::holds)
        .collect();

    for Span { mut fact, .. } in spans {
        if is_class_of_another(lexicon, &fact, &held) {
            continue;
        }
        let person = fact.relative.take();
        let is_kept_when_stopped = matches!(fact.kind, Kind::Medication | Kind::Lifestyle);
        if fact.status == Status::Considered && fact.kind != Kind::Medication && !fact.is_planned()
        {
            reading.topics.push(fact.name);
            continue;
        }
        // An old symptom or reading is left out, so that it cannot replace today's.
        if fact.status == Status::Stopped && !is_kept_when_stopped {
            continue;
        }
        if let Some(relative) = person
            .as_deref()
            .and_then(relation)
            .filter(|_| fact.kind == Kind::Condition)
        {
            reading.facts.push(Fact {
                kind: Kind::Family,
                relative: Some(relative),
                ..fact.clone()
            });
        }
        match person.as_deref() {
            // "No family history" is the user's, and the family as a whole has no profile.
            _ if fact.kind == Kind::Family => reading.facts.push(fact),
            Some("family") => {}
            _ => {
                for fact in ingredients(lexicon, fact) {
                    reading.add(person.clone(), fact);
                }
            }
        }
    }
}

/// What family history calls the person. A stranger is in nobody's.
fn relation(person: &str) -> Option<String> {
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
    let ingredient = |&id: &usize| Fact {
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
