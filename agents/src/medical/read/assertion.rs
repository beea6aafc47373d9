//! Whether each thing named is affirmed, denied, given up or only asked about, and whose it is.

use std::ops::Range;

use super::{Span, Text};
use crate::medical::knowledge::Lexicon;
use crate::medical::table::{group, listed, pattern};
use crate::medical::{Kind, Status};

fn is(name: &str, text: &str) -> bool {
    pattern(name).is_match(text)
}

/// What follows the last match.
fn past<'t>(name: &str, text: &'t str) -> &'t str {
    &text[pattern(name).find_iter(text).last().map_or(0, |found| found.end())..]
}

pub(super) fn judge(lexicon: &Lexicon, text: &Text, spans: &mut Vec<Span>) {
    join_lists(text, spans);
    // The "no" of "no appetite" denies nothing else.
    let mut blanked = text.plain.clone();
    for span in spans.iter().filter(|span| span.fact.value.is_none() && span.fact.kind != Kind::Allergy) {
        blanked.replace_range(span.range.clone(), &"x".repeat(span.range.len()));
    }
    let regex = pattern("relative");
    let mut relatives: Vec<_> =
        regex.captures_iter(&text.plain).filter_map(|found| group(regex, &found)).collect();
    relatives.retain(|(_, cue)| !is("not_the_subject", &text.plain[cue.end()..]));
    for span in spans.iter_mut() {
        let sentence = text.sentence(&span.list);
        let (before, after) =
            (&blanked[sentence.start..span.list.start], &blanked[span.list.end..sentence.end]);
        let cue = relatives[..relatives.partition_point(|(_, cue)| cue.end() <= span.range.start)].last();
        span.fact.relative = relative(text, span, cue.map(|(name, cue)| (*name, cue.range())), after);
        if span.fact.value.is_none() && span.fact.status == Status::Present {
            assess(text, span, before, after);
        }
        if span.fact.relative.is_some() && span.fact.kind == Kind::Condition {
            span.fact.kind = Kind::Family;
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
        let (sentence, before, after) =
            (text.sentence(&span.list), text.before(&span.list), text.after(&span.list));
        if !is("reaction", &pattern("other_allergy").replace_all(&text.plain[sentence.clone()], "")) {
            continue;
        }
        let is_prone =
            lexicon.lineage(&span.fact.name).iter().any(|&id| listed("allergy_class", &lexicon[id].name));
        let is_taken =
            is("taken_before", before) || is("taken_after", after) || span.fact.status == Status::Considered;
        let is_described = span.fact.kind == Kind::Medication
            && !stated.iter().any(|at| sentence.contains(at))
            && span.fact.status != Status::Denied;
        if is_prone && !is_taken && (is_described || is("excepted", before) || is("excepted", after)) {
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
        let gap = text.plain.get(a.range.end..b.range.start).unwrap_or("overlap");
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
            Some((before, after.get(pattern("allergic_after").find(text.after(&span.list))?.end()..)?))
        })
    };
    span.fact.status = match (kind, allergy()) {
        (Kind::Medication | Kind::Allergy, Some((before, after))) => {
            span.fact.kind = Kind::Allergy;
            if is_denied(text, span, before, after) { Status::Denied } else { Status::Present }
        }
        (Kind::Allergy, None) => Status::Suspected,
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
    if is("not_denied_after", after) {
        return false;
    }
    let mut scope = past("not_a_denial", past("turning", before));
    if !matches!(span.fact.kind, Kind::Symptom | Kind::Condition) {
        scope = scope.rsplit(',').next().unwrap_or(scope);
    }
    // "No fever, headache for three days" reports the headache.
    let is_a_new_report = || {
        let since_cue = scope.contains(',') || text.plain[span.list.start..span.range.start].contains(',');
        since_cue && is("affirmed_after", text.after(&span.range))
    };
    (is("denied_before", scope) && !is_a_new_report())
        || is("denied_after", after)
        || is("answered_no", &text.plain[span.list.end..])
}

/// `cue` is the last relative that the message has named.
fn relative(text: &Text, span: &Span, cue: Option<(&str, Range<usize>)>, after: &str) -> Option<String> {
    if let Some(owner) = pattern("relative_after").find(after) {
        let named =
            pattern("relative").captures(owner.as_str()).and_then(|found| group(pattern("relative"), &found));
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
