//! Decides whether each thing that is named is affirmed, denied, given up or only asked about.
//!
//! The triage's findings have their own rules of denial, in `read/findings/denial.rs`. Those are
//! stricter on purpose, since a wrong denial there hides an emergency.

mod allergy;
mod around;
mod heading;

use super::{Span, Text};
use crate::assistants::text::is_hangul;
use crate::medical::knowledge::Lexicon;
use crate::medical::table::{after_last, is};
use crate::medical::{Kind, Status};
use around::Around;

/// `spans` are in the order of the text.
pub(super) fn judge(lexicon: &Lexicon, text: &Text, spans: &mut Vec<Span>) {
    join_lists(text, spans);
    let masked = mask_terms(text, spans);
    for span in spans.iter_mut() {
        if span.fact.value.is_some() || span.fact.status != Status::Present {
            continue;
        }
        let sentence = text.sentence(&span.list);
        let around = Around {
            before: &masked[sentence.start..span.list.start],
            after: &masked[span.list.end..sentence.end],
        };
        assess(text, span, around);
    }
    allergy::infer_from_reactions(lexicon, text, spans);

    let is_pregnant = spans
        .iter()
        .any(|span| span.fact.kind == Kind::Pregnancy && span.fact.holds());
    spans.retain(|span| match span.fact.kind {
        // A food counts only as an allergy.
        Kind::Allergy => span.fact.status != Status::Suspected,
        // "Not trying for a baby" does not deny a pregnancy, and "pregnant by IVF" is no plan.
        Kind::Pregnancy if span.fact.is_planned() => {
            span.fact.status != Status::Denied && !is_pregnant
        }
        _ => true,
    });
}

fn mask_terms(text: &Text, spans: &[Span]) -> String {
    let mut masked = text.plain.clone();
    for span in spans {
        if span.fact.value.is_none() && span.fact.kind != Kind::Allergy {
            masked.replace_range(span.range.clone(), &"x".repeat(span.range.len()));
        }
    }
    masked
}

/// Sets `Span::list`, so that the words around a list apply to all its members.
fn join_lists(text: &Text, spans: &mut [Span]) {
    for members in spans.chunk_by_mut(|first, second| are_listed_together(text, first, second)) {
        let list = members[0].range.start..members[members.len() - 1].range.end;
        for span in members {
            span.list = list.clone();
        }
    }
}

fn are_listed_together(text: &Text, first: &Span, second: &Span) -> bool {
    let sort = |span: &Span| match span.fact.kind {
        Kind::Condition => Kind::Symptom,
        Kind::Allergy => Kind::Medication,
        kind => kind,
    };
    let Some(gap) = text.plain.get(first.range.end..second.range.start) else {
        return false;
    };
    // In "no exercise, salty food", the comma does not carry the denial over.
    if first.fact.kind == Kind::Lifestyle && gap.contains(',') {
        return false;
    }
    // Korean lists habits with only a space between them: 술 담배.
    let is_bare_korean_list = first.fact.kind == Kind::Lifestyle
        && gap == " "
        && text.plain[..first.range.end].ends_with(is_hangul);
    let is_list_gap = is_bare_korean_list || is("list_gap", gap);
    sort(first) == sort(second) && first.fact.value.is_none() && is_list_gap
}

fn assess(text: &Text, span: &mut Span, around: Around<'_>) {
    let kind = span.fact.kind;
    if matches!(kind, Kind::Medication | Kind::Allergy)
        && let Some(around_cue) = allergy::stated(text, span, around)
    {
        span.fact.kind = Kind::Allergy;
        if is_denied(text, span, around_cue) {
            span.fact.status = Status::Denied;
        }
        return;
    }
    let is_plan = span.fact.is_planned() && !is_denied(text, span, around);
    span.fact.status = if kind == Kind::Allergy {
        // A food that nothing calls an allergy. It is dropped unless a reaction is found.
        Status::Suspected
    } else if is_plan || is_asked_about(kind, around) {
        Status::Considered
    } else if is_given_up(kind, around) {
        Status::Stopped
    } else if is_denied(text, span, around) {
        Status::Denied
    } else {
        Status::Present
    };
}

fn is_asked_about(kind: Kind, around: Around<'_>) -> bool {
    let is_drug_question = kind == Kind::Medication
        && (is("drug_asked_before", around.before) || is("drug_asked_after", around.after));
    is_drug_question || is("asked_before", around.before) || is("asked_after", around.after)
}

fn is_given_up(kind: Kind, around: Around<'_>) -> bool {
    matches!(kind, Kind::Medication | Kind::Lifestyle)
        && (is("stopped_before", around.before) || is("stopped_after", around.after))
        && !is("not_stopped", around.before)
        && !is("taken_again", around.after)
}

fn is_denied(text: &Text, span: &Span, around: Around<'_>) -> bool {
    let kind = span.fact.kind;
    let rest_of_message = &text.plain[span.list.end..];
    if is("not_denied_after", around.after) || is("answered_yes", rest_of_message) {
        return false;
    }
    if kind == Kind::Medication && is("effect_of", around.before) {
        return false;
    }
    // Who cannot exercise does not exercise. Of a symptom, inability denies nothing.
    if kind == Kind::Lifestyle
        && (is("unable_before", around.before) || is("unable_after", around.after))
    {
        return true;
    }
    is_denied_before(text, span, around.before)
        || is("denied_after", around.after)
        || is("answered_no", rest_of_message)
        || heading::above(text, span).is_some_and(|heading| is("denying_heading", heading))
}

fn is_denied_before(text: &Text, span: &Span, before: &str) -> bool {
    // A denial reaches no further than a word such as "but".
    let mut scope = after_last("not_a_denial", after_last("turning", before));
    if !matches!(span.fact.kind, Kind::Symptom | Kind::Condition) {
        scope = scope.rsplit(',').next().unwrap_or(scope);
    }
    if !is("denied_before", scope) {
        return false;
    }
    // "No fever, headache for three days" reports the headache.
    let earlier_in_list = &text.plain[span.list.start..span.range.start];
    let follows_comma = scope.contains(',') || earlier_in_list.contains(',');
    !(follows_comma && is("affirmed_after", text.after(&span.range)))
}
