//! Whether each thing named is affirmed, denied, given up or only asked about.

use super::{Span, Text};
use crate::medical::knowledge::Lexicon;
use crate::medical::table::{is, listed, past, pattern};
use crate::medical::{Kind, Status};

pub(super) fn judge(lexicon: &Lexicon, text: &Text, spans: &mut Vec<Span>) {
    join_lists(text, spans);
    // The "no" of "no appetite" denies nothing else.
    let mut blanked = text.plain.clone();
    for span in spans
        .iter()
        .filter(|span| span.fact.value.is_none() && span.fact.kind != Kind::Allergy)
    {
        blanked.replace_range(span.range.clone(), &"x".repeat(span.range.len()));
    }
    for span in spans.iter_mut() {
        let sentence = text.sentence(&span.list);
        let (before, after) = (
            &blanked[sentence.start..span.list.start],
            &blanked[span.list.end..sentence.end],
        );
        if span.fact.value.is_none() && span.fact.status == Status::Present {
            assess(text, span, before, after);
        }
    }
    infer_allergies(lexicon, text, spans);
    // A food counts only as an allergy.
    spans.retain(|span| span.fact.kind != Kind::Allergy || span.fact.status != Status::Suspected);
}

/// People describe a reaction in more ways than a pattern can list, and a missed allergy is the worse error.
fn infer_allergies(lexicon: &Lexicon, text: &Text, spans: &mut [Span]) {
    let stated: Vec<_> = spans
        .iter()
        .filter(|span| span.fact.kind == Kind::Allergy && span.fact.holds())
        .map(|span| span.range.start)
        .collect();
    for span in spans.iter_mut().filter(|span| {
        matches!(span.fact.kind, Kind::Medication | Kind::Allergy) && span.fact.value.is_none()
    }) {
        let (sentence, before, after) = (
            text.sentence(&span.list),
            text.before(&span.list),
            text.after(&span.list),
        );
        let said = &text.plain[sentence.clone()];
        if !is("reaction", said) {
            continue;
        }
        let is_prone = lexicon
            .lineage(&span.fact.name)
            .iter()
            .any(|&id| listed("allergy_class", &lexicon[id].name));
        let is_taken = is("taken_before", before)
            || is("taken_after", after)
            || span.fact.status == Status::Considered;
        let is_described = span.fact.kind == Kind::Medication
            && !stated.iter().any(|at| sentence.contains(at))
            && span.fact.status != Status::Denied
            && is("reaction", &pattern("other_allergy").replace_all(said, ""))
            && !is("tolerated", &text.plain[text.clause(&span.list)]);
        let is_excepted = is("excepted", before) || is("excepted", after);
        if is_prone && !is_taken && (is_described || is_excepted) {
            (span.fact.kind, span.fact.status) = (Kind::Allergy, Status::Present);
        }
    }
}

fn join_lists(text: &Text, spans: &mut [Span]) {
    let family = |span: &Span| match span.fact.kind {
        Kind::Condition => Kind::Symptom,
        Kind::Allergy => Kind::Medication,
        kind => kind,
    };
    let joined = |a: &Span, b: &Span| {
        let gap = text
            .plain
            .get(a.range.end..b.range.start)
            .unwrap_or("overlap");
        // In "no exercise, salty food", the comma does not carry the denial over.
        let is_habits = a.fact.kind == Kind::Lifestyle && gap.contains(',');
        family(a) == family(b) && a.fact.value.is_none() && !is_habits && is("list_gap", gap)
    };
    for list in spans.chunk_by_mut(joined) {
        let range = list[0].range.start..list[list.len() - 1].range.end;
        list.iter_mut().for_each(|span| span.list = range.clone());
    }
}

fn assess(text: &Text, span: &mut Span, before: &str, after: &str) {
    let kind = span.fact.kind;
    // These patterns name symptoms, so they read the text as it is.
    let allergy = pattern("allergic_before")
        .find(text.before(&span.list))
        .and_then(|cue| Some((before.get(..cue.start())?, after)));
    let allergy = || {
        allergy.or_else(|| {
            Some((
                before,
                after.get(
                    pattern("allergic_after")
                        .find(text.after(&span.list))?
                        .end()..,
                )?,
            ))
        })
    };
    span.fact.status = match (kind, allergy()) {
        (Kind::Medication | Kind::Allergy, Some((before, after))) => {
            span.fact.kind = Kind::Allergy;
            if is_denied(text, span, before, after) {
                Status::Denied
            } else {
                Status::Present
            }
        }
        (Kind::Allergy, None) => Status::Suspected,
        (Kind::Pregnancy, _) if is("planned_after", after) => Status::Considered,
        (Kind::Medication, _) if is("fine_after", after) => Status::Considered,
        _ if is("asked_before", before) || is("asked_after", after) => Status::Considered,
        (Kind::Medication | Kind::Lifestyle, _)
            if (is("stopped_before", before) || is("stopped_after", after))
                && !is("not_stopped", before)
                && !is("taken_again", after) =>
        {
            Status::Stopped
        }
        _ if is_denied(text, span, before, after) => Status::Denied,
        _ => Status::Present,
    };
}

fn is_denied(text: &Text, span: &Span, before: &str, after: &str) -> bool {
    if is("not_denied_after", after)
        || (span.fact.kind == Kind::Medication && is("effect_of", before))
    {
        return false;
    }
    let mut scope = past("not_a_denial", past("turning", before));
    if !matches!(span.fact.kind, Kind::Symptom | Kind::Condition) {
        scope = scope.rsplit(',').next().unwrap_or(scope);
    }
    // "No fever, headache for three days" reports the headache.
    let is_a_new_report = || {
        let since_cue =
            scope.contains(',') || text.plain[span.list.start..span.range.start].contains(',');
        since_cue && is("affirmed_after", text.after(&span.range))
    };
    (is("denied_before", scope) && !is_a_new_report())
        || is("denied_after", after)
        || is("answered_no", &text.plain[span.list.end..])
}
