//! The words of a message that say who is being spoken of: "I", "my mother", "she".

use std::ops::Range;

use super::findings::Parts;
use super::{Focus, Span, Text};
use crate::medical::people::{self, Known, ROLES, SOMEONE};
use crate::medical::table::{group, is, pattern};

/// The most bytes between two words for one person.
const MAX_GAP: usize = 24;

/// How many of the people named before it a pronoun can mean.
const MAX_ANTECEDENTS: usize = 8;

/// A word for a person, at its place in the message.
pub(super) struct Cue {
    pub range: Range<usize>,
    /// `None` for the user.
    pub person: Option<String>,
    pub kind: CueKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CueKind {
    User,
    Noun,
    Pronoun,
    /// Named in passing, as in "her mother says" or "I was with my son". Only a disease can be theirs.
    Aside,
}

/// The cues, in order. `known` are the people who already have a profile.
pub(super) fn find(parts: &Parts<'_>, spans: &[Span], focus: &Focus, known: &[Known]) -> Vec<Cue> {
    let mut cues = nouns(parts.text, focus, known);
    let user = user_cues(parts, spans, &cues);
    let pronouns = pronouns(parts, &cues, focus, known);
    cues.extend(user);
    cues.extend(pronouns);
    cues.sort_by_key(|cue| cue.range.start);
    cues
}

fn nouns(text: &Text, focus: &Focus, known: &[Known]) -> Vec<Cue> {
    let by_role = ROLES.iter().map(|role| (role.name, &role.pattern));
    let mut is_taken = vec![false; text.plain.len()];
    let mut cues = Vec::new();
    // Of two that overlap, the earlier row stands: a grandmother is no mother.
    for (name, regex) in by_role.chain([("child", pattern("child_by_age"))]) {
        for found in regex.find_iter(&text.plain) {
            let range = found.range();
            if is_taken[range.clone()].contains(&true) {
                continue;
            }
            is_taken[range.clone()].fill(true);
            cues.extend(noun(text, range, name));
        }
    }
    cues.sort_by_key(|cue| cue.range.start);
    join_ages_to_nouns(text, &mut cues);
    for cue in &mut cues {
        if let Some(name) = cue.person.take() {
            cue.person = Some(people::known_as(name, known, focus.patient.as_deref()));
        }
    }
    cues
}

/// The cue for a word for someone in this role. `None` if nothing can be said of them here.
fn noun(text: &Text, range: Range<usize>, role: &str) -> Option<Cue> {
    let before = text.before(&range);
    let after = text.after(&range);
    let is_a_lender = after.starts_with("'s") && is("borrowed_from", before);
    if is_a_lender || is("not_the_subject", after) {
        return None;
    }
    let before_my = before.strip_suffix("my ").unwrap_or(before);
    let kind = if is("someone_elses", before) || is("not_a_patient_before", before_my) {
        CueKind::Aside
    } else {
        CueKind::Noun
    };
    let which = pattern("which_child").captures(before);
    let name = match which.and_then(|which| group(pattern("which_child"), &which)) {
        Some((which, _)) => format!("{which} {role}"),
        None => role.to_owned(),
    };
    Some(Cue {
        range,
        person: Some(name),
        kind,
    })
}

/// "My 4-year-old son" names one person twice. The second name is the more exact, so both get it.
fn join_ages_to_nouns(text: &Text, cues: &mut [Cue]) {
    for at in 1..cues.len() {
        let gap = &text.plain[cues[at - 1].range.end..cues[at].range.start];
        if gap.len() > MAX_GAP {
            continue;
        }
        let without_digits = gap.replace(|letter: char| letter.is_ascii_digit(), "");
        if is("age_of", &without_digits) {
            cues[at - 1].person = cues[at].person.clone();
        }
    }
}

/// The words for the user, without those that only show them looking after someone.
fn user_cues(parts: &Parts<'_>, spans: &[Span], nouns: &[Cue]) -> Vec<Cue> {
    let text = parts.text;
    let mut cues = Vec::new();
    for found in pattern("i_myself").find_iter(&text.plain) {
        let range = found.range();
        let next = range.end..range.end + 14;
        let counts = match found.as_str() {
            "my" => {
                let is_of_a_person = nouns
                    .iter()
                    .any(|noun| noun.range.start < next.end && range.start < noun.range.end);
                let is_of_health = parts.has("body", next.clone())
                    || spans.iter().any(|span| next.contains(&span.range.start));
                !is_of_a_person && is_of_health && !is("taken_from_me", text.before(&range))
            }
            "mine" if text.before(&range).ends_with(" of ") => false,
            "me" => is("given_before", text.before(&range)) || parts.covers("assault", &range),
            _ => !is("carer_after", text.after(&range)),
        };
        if counts {
            cues.push(Cue {
                range,
                person: None,
                kind: CueKind::User,
            });
        }
    }
    cues
}

fn pronouns(parts: &Parts<'_>, nouns: &[Cue], focus: &Focus, known: &[Known]) -> Vec<Cue> {
    let text = parts.text;
    let regex = pattern("pronoun");
    let mut cues = Vec::new();
    for found in regex.captures_iter(&text.plain) {
        let Some((pronoun, word)) = group(regex, &found) else {
            continue;
        };
        // "He gave me one of his pills"
        if matches!(word.as_str(), "his" | "her") && is("lent_to_me", text.before(&word.range())) {
            continue;
        }
        let earlier = &nouns[..nouns.partition_point(|noun| noun.range.start < word.start())];
        let named = earlier
            .iter()
            .rev()
            .take(MAX_ANTECEDENTS)
            .filter(|noun| !is("someone_elses", text.before(&noun.range)));
        // "They" could be anyone or anything, so it reaches back only to the last message.
        let earlier_people = known
            .iter()
            .rev()
            .map(Known::name)
            .filter(|_| pronoun != "they");
        let mut candidates = named
            .filter_map(|noun| noun.person.as_ref())
            .chain(&focus.relative)
            .chain(&focus.patient)
            .chain(earlier_people);
        let fits = |person: &&String| {
            people::role(person).is_some_and(|role| {
                role.pronoun.is_empty() || role.pronoun == pronoun || pronoun == "it"
            })
        };
        let person = match candidates.find(fits) {
            _ if pronoun == "they" && is("speaks_after", text.after(&word.range())) => continue,
            Some(person) => person.clone(),
            // "They" is mostly things or clinicians, and so is a "he" who prescribes.
            None if pronoun == "they" || is("speaks_after", text.after(&word.range())) => continue,
            None => SOMEONE.to_owned(),
        };
        cues.push(Cue {
            range: word.range(),
            person: Some(person),
            kind: CueKind::Pronoun,
        });
    }
    cues
}
