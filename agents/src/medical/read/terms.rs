//! Finds the symptoms, conditions, drugs and habits that a text names.

mod claim;
mod drugs;
mod sense;
mod spelling;
mod vocabulary;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::{Span, Text};
use crate::medical::knowledge::{Id, Knowledge, Lexicon, Part, fold};
use crate::medical::table::{is, pattern};
use crate::medical::{Kind, Status};
use claim::{Taken, span_of};

/// The most bytes between a site and its complaint.
const MAX_GAP: usize = 60;

/// The most words of one message that are checked for a misspelt symptom.
const MAX_LONG_WORDS: usize = 200;

/// A place in the text that may name a concept. Of those that overlap, one is chosen.
struct Candidate {
    range: Range<usize>,
    id: Id,
    /// Whether it is denied from within, as in 배는 안 아파요.
    is_denied: bool,
}

impl Candidate {
    fn new(range: Range<usize>, id: Id) -> Self {
        Self {
            range,
            id,
            is_denied: false,
        }
    }
}

/// `heard` are the phrases that a model found, each with its English name. `numbers` are the spans
/// of `numbers::find`.
pub(super) fn find(
    knowledge: &Knowledge,
    text: &Text,
    heard: &[(String, String)],
    numbers: &[Span],
) -> Vec<Span> {
    let lexicon = &knowledge.lexicon;
    let folded = text.plain.replace('-', " ");
    let parts: Vec<_> = knowledge.matcher.find(&folded).collect();

    let mut candidates = composed_terms(lexicon, &folded, &parts, compose_with_earlier_site);
    candidates.extend(whole_terms(lexicon, text, &parts));
    let mut composed = composed_terms(lexicon, &folded, &parts, compose);
    composed.retain(|candidate| !sense::is_before_thing(text.after(&candidate.range)));
    candidates.extend(composed);
    let idioms = sense::idioms(text);
    candidates.retain(|candidate| {
        let range = &candidate.range;
        let is_in_idiom = idioms
            .iter()
            .any(|idiom| idiom.start <= range.start && range.end <= idiom.end);
        !is_in_idiom && !is_read_as_number(lexicon, candidate, numbers)
    });
    prefer_built_in(lexicon, text, &mut candidates);
    // The longest wins. The sort is stable, so at equal length the order above decides:
    // 심장마비 is a heart attack, and not 심장 (heart) with 마비 (weakness).
    candidates.sort_by_key(|candidate| (Reverse(candidate.range.len()), candidate.range.start));
    // A model's phrases come last, so that it can only add to what the rules found.
    candidates.extend(heard_terms(lexicon, &folded, heard));

    let mut taken = Taken::new(text);
    let mut spans = Vec::new();
    for candidate in candidates {
        if !taken.is_free(&candidate.range) {
            continue;
        }
        taken.take(&candidate.range);
        let mut span = span_of(lexicon, text, candidate.range, candidate.id);
        if candidate.is_denied {
            span.fact.status = Status::Denied;
        }
        spans.push(span);
    }
    absorb_bare_pain(lexicon, text, &mut spans);
    for span in &mut spans {
        include_modifiers(text, span, &taken);
    }

    for number in numbers {
        taken.take(&number.range);
    }
    spans.extend(drugs::misspelt(lexicon, text, &mut taken));
    spans.extend(misspelt_complaints(lexicon, text, &mut taken));
    spans.extend(drugs::unknown(text, &mut taken));
    spans
}

/// The lexicon's words that have their medical sense here.
fn whole_terms(lexicon: &Lexicon, text: &Text, parts: &[(Range<usize>, Part)]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (range, part) in parts {
        let (id, is_meant) = match *part {
            Part::Whole(id) if lexicon[id].kind == Kind::Medication => {
                match drugs::as_habit(lexicon, text, range) {
                    Some(habit) => (habit, true),
                    None => (id, drugs::is_meant(text, range)),
                }
            }
            Part::Whole(id) => (id, sense::is_medical(lexicon, text, range, id)),
            Part::Derived(id) => (id, sense::describes_person(lexicon, text, range)),
            Part::Site { .. } | Part::Complaint(_) => continue,
        };
        if is_meant {
            candidates.push(Candidate::new(range.clone(), id));
        }
    }
    candidates
}

/// "Potassium 5.1" names no drug, and "trying to get pregnant" no present pregnancy.
fn is_read_as_number(lexicon: &Lexicon, candidate: &Candidate, numbers: &[Span]) -> bool {
    let rival = match lexicon[candidate.id].kind {
        Kind::Medication => Kind::Lab,
        Kind::Pregnancy => Kind::Pregnancy,
        _ => return false,
    };
    numbers
        .iter()
        .any(|number| number.fact.kind == rival && number.overlaps(&candidate.range))
}

/// Makes a candidate of the text's site and complaint at these ranges, if they belong together.
type Composer = fn(&str, &Range<usize>, &Range<usize>, Id) -> Option<Candidate>;

/// Symptoms that are said as a site and a complaint. `parts` are in the order of their ends.
fn composed_terms(
    lexicon: &Lexicon,
    text: &str,
    parts: &[(Range<usize>, Part)],
    compose: Composer,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (site, part) in parts {
        let Part::Site { name, is_body } = *part else {
            continue;
        };
        let first = parts.partition_point(|(range, _)| range.end + MAX_GAP < site.start);
        let nearby = parts[first..]
            .iter()
            .take_while(|(range, _)| range.end < site.end + 2 * MAX_GAP);
        for (range, part) in nearby {
            if let Part::Complaint(complaint) = *part
                && let Some(id) = lexicon.symptom_of(name, is_body, complaint)
            {
                candidates.extend(compose(text, site, range, id));
            }
        }
    }
    candidates
}

/// Joins a site and a complaint, if the words between them tie them together.
fn compose(text: &str, site: &Range<usize>, complaint: &Range<usize>, id: Id) -> Option<Candidate> {
    if let Some(gap) = text.get(site.end..complaint.start) {
        if !is("between", gap) {
            return None;
        }
        return Some(Candidate {
            range: site.start..complaint.end,
            id,
            is_denied: is("denied_between", gap),
        });
    }
    // Only English puts the complaint first: "pain in my chest".
    let gap = text.get(complaint.end..site.start)?;
    let is_tied = text[complaint.clone()].is_ascii() && is("between_reversed", gap);
    is_tied.then(|| Candidate::new(complaint.start..site.end, id))
}

/// A site's second complaint, as in "my ankle is red and swollen". The site is in the first one's span.
fn compose_with_earlier_site(
    text: &str,
    site: &Range<usize>,
    complaint: &Range<usize>,
    id: Id,
) -> Option<Candidate> {
    let gap = text.get(site.end..complaint.start)?;
    is("between_second", gap).then(|| Candidate::new(complaint.clone(), id))
}

/// A model's phrases count only if they are in the text and name something in the lexicon.
fn heard_terms(lexicon: &Lexicon, text: &str, heard: &[(String, String)]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (phrase, name) in heard {
        let phrase = fold(phrase);
        if !phrase.is_empty()
            && let Some(start) = text.find(&phrase)
            && let Some(id) = lexicon.find(name)
        {
            candidates.push(Candidate::new(start..start + phrase.len(), id));
        }
    }
    candidates
}

/// Drops an ontology's term if a built-in one says the same, alone or with words that grade it.
/// The rules know "chest tightness" as chest pain, and "severe headache" as a headache.
fn prefer_built_in(lexicon: &Lexicon, text: &Text, candidates: &mut Vec<Candidate>) {
    let mut built_in = HashSet::new();
    for candidate in candidates.iter() {
        if lexicon[candidate.id].is_built_in() {
            let range = &candidate.range;
            built_in.insert(range.clone());
            built_in.insert(start_of_modifiers(text, range)..range.end);
        }
    }
    candidates.retain(|candidate| {
        let concept = &lexicon[candidate.id];
        concept.is_built_in()
            || concept.kind != Kind::Symptom
            || !built_in.contains(&candidate.range)
    });
}

/// In "crushing chest pain", the last word belongs to the chest pain and is no second symptom.
fn absorb_bare_pain(lexicon: &Lexicon, text: &Text, spans: &mut Vec<Span>) {
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|next, previous| {
        let is_absorbed = next.fact.name == "pain"
            && &text.plain[previous.range.end..next.range.start] == " "
            && lexicon.is_a(&previous.fact.name, "pain");
        if is_absorbed {
            previous.range.end = next.range.end;
            previous.list.end = next.range.end;
        }
        is_absorbed
    });
}

/// Rare English words that are one edit from a built-in symptom or condition.
fn misspelt_complaints(lexicon: &Lexicon, text: &Text, taken: &mut Taken) -> Vec<Span> {
    let mut spans = Vec::new();
    for word in pattern("long_word")
        .find_iter(&text.plain)
        .take(MAX_LONG_WORDS)
    {
        if taken.is_free(&word.range())
            && lexicon.find(word.as_str()).is_none()
            && !vocabulary::is_common(word.as_str())
            && let Some(id) = spelling::nearest_complaint(lexicon, word.as_str())
        {
            taken.take(&word.range());
            spans.push(span_of(lexicon, text, word.range(), id));
        }
    }
    spans
}

/// Where the words that grade a term begin. Without any, that is where the term begins.
fn start_of_modifiers(text: &Text, term: &Range<usize>) -> usize {
    let modifiers = pattern("modifier").find(text.before(term));
    term.start - modifiers.map_or(0, |modifiers| modifiers.len())
}

/// Widens a symptom or a condition to the words that grade it: "severe headache".
fn include_modifiers(text: &Text, span: &mut Span, taken: &Taken) {
    if !matches!(span.fact.kind, Kind::Symptom | Kind::Condition) {
        return;
    }
    let start = start_of_modifiers(text, &span.range);
    if taken.is_free(&(start..span.range.start)) {
        span.range.start = start;
        span.list.start = start;
    }
}
