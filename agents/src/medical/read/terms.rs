//! Finds the symptoms, conditions, drugs and habits that a text names.

use std::ops::Range;

use super::{Span, Text};
use crate::medical::knowledge::{Id, Knowledge, Lexicon, Part, fold};
use crate::medical::table::{group, is, listed, pattern};
use crate::medical::{Fact, Kind, Status};

/// The most bytes between a site and its complaint.
const GAP: usize = 60;

/// A place in the text, what it names, and whether it is denied from within, as in 배는 안 아파요.
type Candidate = (Range<usize>, Id, bool);

pub(super) fn find(
    knowledge: &Knowledge,
    text: &Text,
    heard: &[(String, String)],
    numbers: &[Span],
) -> Vec<Span> {
    let (lexicon, folded) = (&knowledge.lexicon, text.plain.replace('-', " "));
    let found: Vec<_> = knowledge.matcher.find(&folded).collect();
    let (composed, mut candidates) = (composed(lexicon, &folded, &found), Vec::new());
    for (range, part) in found {
        let Part::Whole(id) = part else { continue };
        let is_reading = || {
            numbers
                .iter()
                .any(|number| number.fact.kind == Kind::Lab && number.overlaps(&range))
        };
        if lexicon[id].kind != Kind::Medication || (is_drug_here(text, &range) && !is_reading()) {
            candidates.push((range, id, false));
        }
    }
    // Of two that are as long, the whole word stands: 심장마비 is no weakness of the heart.
    candidates.extend(composed);
    candidates.sort_by_key(|(range, ..)| (std::cmp::Reverse(range.len()), range.start));
    // What the rules found comes first, so that a model can only add to it.
    for (phrase, name) in heard {
        let phrase = fold(phrase);
        let place = folded
            .find(&phrase)
            .filter(|_| !phrase.is_empty())
            .map(|start| start..start + phrase.len());
        candidates.extend(
            place
                .zip(lexicon.find(name))
                .map(|(range, id)| (range, id, false)),
        );
    }
    let (mut spans, mut taken) = (Vec::new(), vec![false; folded.len()]);
    for (range, id, denied) in candidates {
        if !taken[range.clone()].contains(&true) {
            taken[range.clone()].fill(true);
            let mut span = span(lexicon, text, range, id);
            span.fact.status = if denied {
                Status::Denied
            } else {
                Status::Present
            };
            spans.push(span);
        }
    }
    for span in spans
        .iter_mut()
        .filter(|span| matches!(span.fact.kind, Kind::Symptom | Kind::Condition))
    {
        let length = pattern("modifier")
            .find(text.before(&span.range))
            .map_or(0, |words| words.len());
        if !taken[span.range.start - length..span.range.start].contains(&true) {
            *span = Span::new(span.range.start - length..span.range.end, span.fact.clone());
        }
    }
    spans.extend(unlisted_drugs(lexicon, text, &mut taken, numbers));
    spans
}

fn span(lexicon: &Lexicon, text: &Text, range: Range<usize>, id: Id) -> Span {
    let (concept, typed) = (&lexicon[id], text.typed(&range));
    let is_other_name = concept.kind == Kind::Medication && fold(typed) != fold(&concept.name);
    let fact = Fact {
        product: is_other_name.then(|| typed.into()),
        concept: concept.ontology_id.clone(),
        cui: concept.cui.clone(),
        ..Fact::new(concept.kind, &concept.name)
    };
    Span::new(range, fact)
}

/// Short names and everyday words, such as the brands Aim and Crest, need a sentence about taking something.
fn is_drug_here(text: &Text, range: &Range<usize>) -> bool {
    let (word, sentence) = (
        &text.plain[range.clone()],
        &text.plain[text.sentence(range)],
    );
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_doubtful = (word.is_ascii() && singular.len() <= 4)
        || listed("everyday", word)
        || listed("everyday", singular);
    !is_doubtful || sentence.trim_matches([' ', '.']) == word || is("taking", sentence)
}

fn composed(lexicon: &Lexicon, text: &str, found: &[(Range<usize>, Part)]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (site, part) in found {
        let Part::Site { name, is_body } = *part else {
            continue;
        };
        let first = found.partition_point(|(range, _)| range.end + GAP < site.start);
        for (range, part) in found[first..]
            .iter()
            .take_while(|(range, _)| range.end < site.end + 2 * GAP)
        {
            let Part::Complaint(complaint) = *part else {
                continue;
            };
            let anywhere = lexicon.composed.get(&("*", complaint)).filter(|_| is_body);
            let Some(&id) = lexicon.composed.get(&(name, complaint)).or(anywhere) else {
                continue;
            };
            if let Some(gap) = text
                .get(site.end..range.start)
                .filter(|gap| is("between", gap))
            {
                candidates.push((site.start..range.end, id, is("denied_between", gap)));
            } else if text
                .get(range.end..site.start)
                .is_some_and(|gap| is("between_reversed", gap))
                && text[range.clone()].is_ascii()
            {
                candidates.push((range.start..site.end, id, false));
            }
        }
    }
    candidates
}

/// Words that are used as drugs and that the lexicon lacks: misspelt ones, and ones to call unchecked.
fn unlisted_drugs(
    lexicon: &Lexicon,
    text: &Text,
    taken: &mut [bool],
    numbers: &[Span],
) -> Vec<Span> {
    let (regex, mut spans) = (pattern("unknown_drug"), Vec::new());
    for (name, word) in regex
        .captures_iter(&text.plain)
        .filter_map(|found| group(regex, &found))
        .take(50)
    {
        let (range, word) = (word.range(), word.as_str());
        let is_known = taken[range.clone()].contains(&true)
            || numbers.iter().any(|number| number.overlaps(&range));
        if is_known || listed("not_drugs", word) || is("not_a_name", word) {
            continue;
        }
        taken[range.clone()].fill(true);
        let is_near = |(known, id): &(&str, Id)| {
            // Korean names of different drugs are often one syllable apart.
            let alike = word.is_ascii()
                && word.len() >= 6
                && known.len().abs_diff(word.len()) <= 1
                && lexicon[*id].kind == Kind::Medication;
            alike && strsim::osa_distance(known, word) == 1
        };
        let mut near: Vec<_> = lexicon.words().filter(is_near).map(|(_, id)| id).collect();
        near.dedup();
        match near[..] {
            [id] => spans.push(span(lexicon, text, range, id)),
            _ if name == "maybe" => {}
            _ => spans.push(Span::new(range, Fact::new(Kind::Medication, word))),
        }
    }
    spans
}
