//! Whether each thing is of now, or long past, or spoken of in general.
//!
//! A missed danger is the worse error, so anything doubtful is of now.

use super::{Span, Text};
use crate::medical::table::{is, past, pattern};
use crate::medical::{Kind, Status};

pub(super) fn judge(text: &Text, spans: &mut [Span]) {
    let is_general = is("in_general", &text.plain) && !is("own_case", &text.plain);
    // A disease or an allergy still counts after years.
    let can_pass = |kind| {
        matches!(
            kind,
            Kind::Symptom | Kind::Vital | Kind::Lab | Kind::Medication | Kind::Pregnancy
        )
    };
    for span in spans
        .iter_mut()
        .filter(|span| span.fact.status == Status::Present)
    {
        let kind = span.fact.kind;
        let is_threshold =
            span.fact.value.is_some() && is("threshold_after", text.after(&span.range));
        if is_threshold
            || (is_general
                && matches!(
                    kind,
                    Kind::Symptom | Kind::Condition | Kind::Vital | Kind::Lab
                ))
        {
            span.fact.status = Status::Considered;
        } else if can_pass(kind) && is_long_past(text, span) {
            span.fact.status = Status::Stopped;
        }
    }
}

fn is_long_past(text: &Text, span: &Span) -> bool {
    let (before, after) = (
        past("shift", text.before(&span.list)),
        text.after(&span.list),
    );
    let near = &after[..pattern("shift")
        .find(after)
        .map_or(after.len(), |shift| shift.end())];
    // English may put the time last, and Korean never does.
    let was = if text.plain[span.list.start..].starts_with(crate::assistants::text::is_hangul)
        || !near.is_ascii()
    {
        is("long_ago", before) && is("had_after", near)
    } else {
        let is_verb = is("had_itself", &text.plain[span.list.clone()]);
        (is("long_ago", before) || is("long_ago", near)) && (is_verb || is("had_before", before))
    };
    let may_be_back =
        span.fact.value.is_none() && is("is_back", past("not_back", &text.plain[span.list.end..]));
    was && !is("goes_on", before)
        && !is("goes_on", near.split(',').next().unwrap_or(near))
        && !may_be_back
}
