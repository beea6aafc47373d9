//! Decides whether a drug or a food is named as an allergy.

use super::around::Around;
use super::{Span, Text, heading};
use crate::medical::knowledge::Lexicon;
use crate::medical::table::{is, listed, pattern};
use crate::medical::{Kind, Status};

/// If a cue such as "allergic to" marks the span, returns the words around the span and its cue.
/// Those words may still deny the allergy.
pub(super) fn stated<'t>(text: &Text, span: &Span, around: Around<'t>) -> Option<Around<'t>> {
    // The cues name symptoms ("gives me hives"), so they are sought in the text without its masks.
    if let Some(cue) = pattern("allergic_before").find(text.before(&span.list)) {
        let before = around.before.get(..cue.start())?;
        return Some(Around { before, ..around });
    }
    if let Some(cue) = pattern("allergic_after").find(text.after(&span.list)) {
        let after = around.after.get(cue.end()..)?;
        return Some(Around { after, ..around });
    }
    let heading = heading::above(text, span)?;
    is("allergy_heading", heading).then_some(around)
}

/// Takes a drug in a sentence about a reaction for the allergen, if people often react to its class.
///
/// People describe a reaction in more ways than a pattern can list, and a missed allergy is the
/// worse error.
pub(super) fn infer_from_reactions(lexicon: &Lexicon, text: &Text, spans: &mut [Span]) {
    let stated_at: Vec<usize> = spans
        .iter()
        .filter(|span| span.fact.kind == Kind::Allergy && span.fact.holds())
        .map(|span| span.range.start)
        .collect();
    for span in spans {
        let is_substance = matches!(span.fact.kind, Kind::Medication | Kind::Allergy);
        if !is_substance || span.fact.value.is_some() {
            continue;
        }
        let sentence = text.sentence(&span.list);
        if !is("reaction", &text.plain[sentence.clone()]) {
            continue;
        }
        if !is_common_allergen(lexicon, &span.fact.name) || is_being_taken(text, span) {
            continue;
        }
        let has_other_allergen = stated_at.iter().any(|at| sentence.contains(at));
        // "No allergies except penicillin".
        let is_exception =
            is("excepted", text.before(&span.list)) || is("excepted", text.after(&span.list));
        if is_exception || (!has_other_allergen && is_blamed(text, span)) {
            span.fact.kind = Kind::Allergy;
            span.fact.status = Status::Present;
        }
    }
}

fn is_common_allergen(lexicon: &Lexicon, name: &str) -> bool {
    let lineage = lexicon.lineage(name);
    lineage
        .iter()
        .any(|&id| listed("allergy_class", &lexicon[id].name))
}

fn is_being_taken(text: &Text, span: &Span) -> bool {
    span.fact.status == Status::Considered
        || is("taken_before", text.before(&span.list))
        || is("taken_after", text.after(&span.list))
}

/// Whether the sentence tells of a reaction that can be to this drug.
fn is_blamed(text: &Text, span: &Span) -> bool {
    if span.fact.kind != Kind::Medication || span.fact.status == Status::Denied {
        return false;
    }
    let sentence = &text.plain[text.sentence(&span.list)];
    let without_others = pattern("other_allergy").replace_all(sentence, "");
    is("reaction", &without_others) && !is("tolerated", &text.plain[text.clause(&span.list)])
}
