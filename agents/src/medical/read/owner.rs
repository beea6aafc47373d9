//! Whose each thing is: the patient's, or a relative's.

use std::ops::Range;

use super::{Span, Text};
use crate::medical::Kind;
use crate::medical::table::{group, is, pattern};

/// `earlier` is the relative that the last message named. Returns the one that this message names.
pub(super) fn assign(text: &Text, spans: &mut [Span], earlier: Option<&str>) -> Option<String> {
    let regex = pattern("relative");
    let mut relatives: Vec<_> = regex
        .captures_iter(&text.plain)
        .filter_map(|found| group(regex, &found))
        .collect();
    relatives.retain(|(_, cue)| !is("not_the_subject", &text.plain[cue.end()..]));
    for span in spans {
        let cue =
            relatives[..relatives.partition_point(|(_, cue)| cue.end() <= span.range.start)].last();
        span.fact.relative = relative(text, span, cue.map(|(name, cue)| (*name, cue.range())))
            .or_else(|| {
                earlier
                    .filter(|_| cue.is_none() && is_still_theirs(text, span))
                    .map(String::from)
            });
        if span.fact.relative.is_some() && span.fact.kind == Kind::Condition {
            span.fact.kind = Kind::Family;
        }
    }
    relatives.last().map(|&(name, _)| name.into())
}

/// "She has diabetes", but not "she gave me aspirin".
fn is_still_theirs(text: &Text, span: &Span) -> bool {
    !is("myself", &text.plain[text.sentence(&span.list)])
        && (is("still_them_before", text.before(&span.list))
            || is("still_them_after", text.after(&span.list)))
}

/// `cue` is the last relative that the message has named.
fn relative(text: &Text, span: &Span, cue: Option<(&str, Range<usize>)>) -> Option<String> {
    let after = text.after(&span.list);
    if let Some(owner) = pattern("relative_after").find(after) {
        let named = pattern("relative")
            .captures(owner.as_str())
            .and_then(|found| group(pattern("relative"), &found));
        return Some(named.map_or("family", |(name, _)| name).into());
    }
    let ((name, cue), before) = (cue?, text.before(&span.list));
    let between = text.plain.get(cue.end..span.list.start).unwrap_or_default();
    if between.len() > 600 || is("myself", between) || is("borrowed", before) {
        return None;
    }
    let in_sentence = between.len() <= before.len();
    // Korean leaves the subject out, but speaks of elders in the honorific.
    let goes_on = (matches!(span.fact.kind, Kind::Condition | Kind::Medication)
        || (span.fact.kind == Kind::Symptom && !between.is_ascii()))
        && !is("honorific", between);
    let is_theirs = (in_sentence && (goes_on || !is("clause_end_ko", between)))
        || is("they", before)
        || is("honorific", after);
    is_theirs.then(|| name.into())
}
