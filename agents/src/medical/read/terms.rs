//! Finds the symptoms, conditions, drugs and habits that a text names.

mod drugs;
mod sense;
mod spelling;
mod vocabulary;

use std::cmp::Reverse;
use std::ops::Range;

use super::{Span, Text};
use crate::medical::knowledge::{Id, Knowledge, Lexicon, Part, fold};
use crate::medical::table::{is, pattern};
use crate::medical::{Fact, Kind, Status};

/// The most bytes between a site and its complaint.
const MAX_GAP: usize = 60;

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

/// The bytes of the text that already belong to a span.
struct Taken(Vec<bool>);

impl Taken {
    fn is_free(&self, range: &Range<usize>) -> bool {
        !self.0[range.clone()].contains(&true)
    }

    fn take(&mut self, range: &Range<usize>) {
        self.0[range.clone()].fill(true);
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

    let mut candidates = whole_terms(lexicon, text, &parts);
    candidates.extend(composed_terms(lexicon, &folded, &parts));
    let idioms = sense::idioms(text);
    candidates.retain(|candidate| {
        let range = &candidate.range;
        let is_in_idiom = idioms
            .iter()
            .any(|idiom| idiom.start <= range.start && range.end <= idiom.end);
        !is_in_idiom && !is_read_as_number(lexicon, candidate, numbers)
    });
    // The longest wins. The sort is stable, so at equal length a whole term beats a composed one:
    // 심장마비 is a heart attack, and not 심장 (heart) with 마비 (weakness).
    candidates.sort_by_key(|candidate| (Reverse(candidate.range.len()), candidate.range.start));
    // A model's phrases come last, so that it can only add to what the rules found.
    candidates.extend(heard_terms(lexicon, &folded, heard));

    let mut taken = Taken(vec![false; folded.len()]);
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
    for span in &mut spans {
        include_modifiers(text, span, &taken);
    }

    for number in numbers {
        taken.take(&number.range);
    }
    spans.extend(drugs::misspelt(lexicon, text, &mut taken));
    spans.extend(drugs::unknown(text, &mut taken));
    spans
}

fn span_of(lexicon: &Lexicon, text: &Text, range: Range<usize>, id: Id) -> Span {
    let concept = &lexicon[id];
    let mut fact = Fact::new(concept.kind, &concept.name);
    fact.concept = concept.ontology_id.clone();
    fact.cui = concept.cui.clone();
    let typed = text.typed(&range);
    if concept.kind == Kind::Medication && fold(typed) != fold(&concept.name) {
        fact.product = Some(typed.into());
    }
    Span::new(range, fact)
}

/// The lexicon's words that have their medical sense here.
fn whole_terms(lexicon: &Lexicon, text: &Text, parts: &[(Range<usize>, Part)]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (range, part) in parts {
        let (id, is_meant) = match *part {
            Part::Whole(id) if lexicon[id].kind == Kind::Medication => {
                (id, drugs::is_meant(text, range))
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

/// Symptoms that are said as a site and a complaint. `parts` are in the order of their ends.
fn composed_terms(lexicon: &Lexicon, text: &str, parts: &[(Range<usize>, Part)]) -> Vec<Candidate> {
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

/// Widens a symptom or a condition to the words that grade it: "severe headache".
fn include_modifiers(text: &Text, span: &mut Span, taken: &Taken) {
    if !matches!(span.fact.kind, Kind::Symptom | Kind::Condition) {
        return;
    }
    let Some(modifiers) = pattern("modifier").find(text.before(&span.range)) else {
        return;
    };
    let start = span.range.start - modifiers.len();
    if taken.is_free(&(start..span.range.start)) {
        span.range.start = start;
        span.list.start = start;
    }
}
