//! The words of a message that say who is being spoken of: "I", "my mother", "she".

use std::ops::Range;

use super::findings::Parts;
use super::{Focus, Span};
use crate::medical::people::{self, ROLES, SOMEONE};
use crate::medical::table::{group, is, pattern};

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
pub(super) fn find(parts: &Parts<'_>, spans: &[Span], focus: &Focus, known: &[String]) -> Vec<Cue> {
    let mut cues = nouns(parts, focus, known);
    let user = user_cues(parts, spans, &cues);
    let pronouns = pronouns(parts, &cues, focus);
    cues.extend(user);
    cues.extend(pronouns);
    cues.sort_by_key(|cue| cue.range.start);
    cues
}

fn nouns(parts: &Parts<'_>, focus: &Focus, known: &[String]) -> Vec<Cue> {
    let text = parts.text;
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
            let before = text.before(&range);
            let after = text.after(&range);
            let is_a_lender = after.starts_with("'s") && is("borrowed_from", before);
            if is_a_lender || is("not_the_subject", after) {
                continue;
            }
            let is_aside = is("someone_elses", before)
                || is(
                    "not_a_patient_before",
                    before.strip_suffix("my ").unwrap_or(before),
                );
            let which = pattern("which_child").captures(before);
            let name = match which.and_then(|which| group(pattern("which_child"), &which)) {
                Some((which, _)) => format!("{which} {name}"),
                None => name.to_owned(),
            };
            let kind = if is_aside {
                CueKind::Aside
            } else {
                CueKind::Noun
            };
            cues.push(Cue {
                range,
                person: Some(name),
                kind,
            });
        }
    }
    cues.sort_by_key(|cue| cue.range.start);

    let mut known = known.to_vec();
    for person in cues.iter().filter_map(|cue| cue.person.as_ref()) {
        // "My 4-year-old son" names one person twice. The closer name stands.
        let is_closer = known
            .iter()
            .all(|other| !people::is_narrower(other, person));
        if is_closer && !known.contains(person) {
            known.retain(|other| !people::is_narrower(person, other));
            known.push(person.clone());
        }
    }
    for cue in &mut cues {
        cue.person = cue
            .person
            .take()
            .map(|name| people::known_as(name, &known, focus.patient.as_deref()));
    }
    cues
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

fn pronouns(parts: &Parts<'_>, nouns: &[Cue], focus: &Focus) -> Vec<Cue> {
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
            .filter(|noun| !is("someone_elses", text.before(&noun.range)));
        let mut candidates = named
            .filter_map(|noun| noun.person.as_ref())
            .chain(&focus.relative)
            .chain(&focus.patient);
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
