//! Runs the stages of reading over one message.

use std::ops::Range;

use super::findings::{self, Denials, Found, Parts, Setting};
use super::owner::Owners;
use super::speakers::Cue;
use super::unread::Coverage;
use super::{
    Finding, Focus, Reading, Span, Text, assertion, details, facts, numbers, speakers, tense,
    terms, tone,
};
use crate::assistants::text::is_hangul;
use crate::medical::knowledge::Knowledge;
use crate::medical::people::Known;
use crate::medical::{Fact, Kind, Mention, Status};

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
        let relative = fact.relative.as_deref().and_then(facts::relation);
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

    let mut reading = tone::read(&text);
    reading.parts = findings::loose_parts(&parts, &denials);
    note_unread(&mut reading, &parts, &spans, &found, &cues);

    spans.retain(|span| is_real(&parts, span));
    mark_supposed_symptoms(&mut spans, &found);
    let mut owners = Owners::new(&text, cues, focus);
    let finding_owners = assign_owners(&mut owners, &mut spans, &found);
    for (found, person) in found.iter().zip(finding_owners) {
        add_finding(&mut reading, &text, found, person);
    }
    let referred = details::attach(&text, &mut spans, focus);
    facts::add(&mut reading, &knowledge.lexicon, spans);
    facts::share_planned_pregnancy(&mut reading, known);
    add_referred(&mut reading, &mut owners, focus, referred);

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

/// Records what of the message no term, reading or complaint accounts for.
fn note_unread(
    reading: &mut Reading,
    parts: &Parts<'_>,
    spans: &[Span],
    found: &[Found],
    cues: &[Cue],
) {
    let terms = spans.iter().map(|span| span.range.clone());
    let complaints = found
        .iter()
        .filter(|found| found.is_a_complaint)
        .map(|found| found.range.clone());
    let coverage = Coverage::new(parts, terms.chain(complaints));
    let people: Vec<Range<usize>> = cues.iter().map(|cue| cue.range.clone()).collect();
    reading.unread = coverage.unread(&people);
    reading.is_fully_read = coverage.is_complete();
}

/// Adds the facts of earlier turns that the message speaks of without naming them.
fn add_referred(
    reading: &mut Reading,
    owners: &mut Owners<'_>,
    focus: &Focus,
    referred: Vec<Fact>,
) {
    for fact in referred {
        // "Can I take it?" is about the user, whoever the patient is.
        let is_users = fact.kind != Kind::Symptom && owners.names_the_user();
        let person = if is_users {
            None
        } else {
            focus.patient.clone()
        };
        if fact.kind == Kind::Medication && fact.status == Status::Considered {
            reading.drugs.push(fact.name.clone());
            owners.patient.clone_from(&person);
        }
        reading.add(person, fact);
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
            span.fact.relative = owners.assign(&span.range, span.fact.kind);
        }
        let owner = if found.is_a_complaint && found.setting == Setting::Happening {
            owners.assign(&found.range, Kind::Symptom)
        } else {
            owners.owner_of(&found.range, Kind::Symptom)
        };
        finding_owners.push(owner);
    }
    for span in spans {
        span.fact.relative = owners.assign(&span.range, span.fact.kind);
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
