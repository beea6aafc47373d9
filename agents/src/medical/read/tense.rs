//! Decides whether each thing is happening now, is long past, or is spoken of in general.
//!
//! A missed danger is the worse error, so anything doubtful counts as happening now.

use super::{Span, Text};
use crate::assistants::text::is_hangul;
use crate::medical::table::{after_last, is, pattern};
use crate::medical::{Kind, Status};

/// Marks what is spoken of in general as `Considered`, and what is long past as `Stopped`.
pub(super) fn judge(text: &Text, spans: &mut [Span]) {
    let is_general = is("in_general", &text.plain) && !is("own_case", &text.plain);
    for span in spans {
        if span.fact.status != Status::Present && !span.fact.is_planned() {
            continue;
        }
        let kind = span.fact.kind;
        let is_finding = matches!(
            kind,
            Kind::Symptom | Kind::Condition | Kind::Vital | Kind::Lab
        );
        // "Is it dangerous above 180/120?" gives no reading.
        let is_threshold =
            span.fact.value.is_some() && is("threshold_after", text.after(&span.range));
        if is_threshold || (is_general && is_finding) {
            span.fact.status = Status::Considered;
        } else if can_pass(kind) && is_long_past(text, span) {
            span.fact.status = Status::Stopped;
        }
    }
}

/// A disease or an allergy still counts after years, so it is not among these.
fn can_pass(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Symptom | Kind::Vital | Kind::Lab | Kind::Medication | Kind::Pregnancy
    )
}

/// Whether the span has a distant time and a past tense, and nothing says that it goes on.
fn is_long_past(text: &Text, span: &Span) -> bool {
    // A word such as "but" or "now" shifts the time, so only the words up to one are read.
    let before = after_last("shift", text.before(&span.list));
    let mut after = text.after(&span.list);
    if let Some(shift) = pattern("shift").find(after) {
        after = &after[..shift.end()];
    }

    let term = &text.plain[span.list.clone()];
    let is_korean = term.starts_with(is_hangul) || !after.is_ascii();
    let happened_long_ago = if is_korean {
        is("long_ago", before) && is("had_after", after)
    } else {
        // English may put the time after the term, which Korean never does.
        let is_distant = is("long_ago", before) || is("long_ago", after);
        is_distant && (is("had_itself", term) || is("had_before", before))
    };

    let rest_of_clause = after.split(',').next().unwrap_or(after);
    let goes_on = is("goes_on", before) || is("goes_on", rest_of_clause);
    let rest_of_message = after_last("not_back", &text.plain[span.list.end..]);
    let may_be_back = span.fact.value.is_none() && is("is_back", rest_of_message);
    happened_long_ago && !goes_on && !may_be_back
}
