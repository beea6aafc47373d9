//! Whether the words around a burden say that it is paid off.

use std::ops::Range;

use super::lexicon::{Class, Word};
use super::scan::Scan;

/// Whether the words around a sum or a label say that it is paid off.
pub(super) fn is_released(scan: &Scan<'_>, span: &Range<usize>) -> bool {
    // "말소 안 해 준대요" and "말소될지 모르겠어요" release nothing.
    release_clause(scan, span).is_some_and(|clause| {
        !scan.has_within(Class::Keep, clause.clone()) && !scan.has_within(Class::Unsure, clause)
    })
}

/// The clause around `span`, if it speaks of paying off.
pub(super) fn release_clause(scan: &Scan<'_>, span: &Range<usize>) -> Option<Range<usize>> {
    let head = scan.head(span);
    let tail = scan.tail(span);
    let before = scan
        .before(span, Class::Release, 2)
        .filter(|cue| cue.english && head.contains(&cue.span.start));
    let after = scan.within(Class::Release, tail.clone());
    // In "근저당 2억 있는데 갚을 돈은 1억", and "a 200m lien, he pays off 100m", the next sum is what is paid.
    let leads_on = |cue: &&Word| {
        scan.numbers.sums.iter().any(|sum| {
            sum.span.start == tail.end
                && scan.distance(cue.span.end..tail.end) <= 3
                && !is_remainder(scan, &sum.span)
        })
    };
    let cue = before.or(after.filter(|cue| !leads_on(cue)))?;
    Some(if cue.english {
        head.start..tail.end
    } else {
        tail
    })
}

/// Whether a sum is what is left after paying: "1억 남는대요".
pub(super) fn is_remainder(scan: &Scan<'_>, span: &Range<usize>) -> bool {
    scan.is_followed_by(span, Class::Remains, 1)
}
