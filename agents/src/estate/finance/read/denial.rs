//! Whether the words around a label say that there is no such thing.

use std::ops::Range;

use super::lexicon::{Class, Word};
use super::scan::Scan;

/// Whether the message says that there is no such thing: "근저당은 없대요", "무융자", "no liens".
pub(super) fn is_denied(scan: &Scan<'_>, label: &Word) -> bool {
    scan.text[..label.span.start].ends_with('무')
        || is_denied_before(scan, label)
        || is_denied_after(scan, label)
}

/// Only English denies ahead of the noun.
fn is_denied_before(scan: &Scan<'_>, label: &Word) -> bool {
    let Some(cue) = scan.before(&label.span, Class::None, 2) else {
        return false;
    };
    // "no idea about liens"
    let is_idiom = scan.has_within(Class::Unsure, cue.span.clone());
    // "no wait the lien is 100m"
    let mut between = scan.text[cue.span.end..label.span.start].split_whitespace();
    let is_answer = &scan.text[cue.span.clone()] == "no"
        && between.any(|word| ["the", "wait", "my", "it's", "sorry"].contains(&word));
    cue.english && !is_idiom && !is_answer
}

fn is_denied_after(scan: &Scan<'_>, label: &Word) -> bool {
    let Some(cue) = scan.after(&label.span, Class::None, 4) else {
        return false;
    };
    let tail = scan.tail(&label.span);
    // An English "no" belongs to the noun after it.
    let looks_back =
        !cue.english || ["none", "zero", "free"].contains(&&scan.text[cue.span.clone()]);
    tail.contains(&cue.span.start) && looks_back && !is_retracted(scan, cue, tail)
}

/// Whether the rest of the label's clause, `tail`, takes a denial back.
fn is_retracted(scan: &Scan<'_>, denial: &Word, tail: Range<usize>) -> bool {
    // "근저당이 없는지 모르겠어요"
    let is_doubted = scan.has_within(Class::Unsure, tail.clone());
    // "근저당이 없지 않아요"
    let is_negated = scan.has_within(Class::Keep, denial.span.clone());
    // "근저당 없는 줄 알았는데 1억 있대요"
    let rest = denial.span.start..tail.end;
    let goes_on = tail.end < scan.text.len() && scan.text[rest.clone()].contains(['데', '니']);
    let was_mistaken = goes_on && scan.has_within(Class::Mistaken, rest);
    is_doubted || is_negated || was_mistaken
}
