//! Finding the parts of which a message says "not that".

use super::lexicon::pattern;
use super::scan::{Meaning, Part, Scan};
use crate::estate::domain::Field;

/// Word classes that name one of several alternatives.
const CHOICES: [&str; 7] = [
    "apartment",
    "rowhouse",
    "officetel",
    "house",
    "sale",
    "jeonse",
    "monthly",
];

fn can_be_rejected(part: &Part) -> bool {
    match part.meaning {
        Meaning::Word(class) => CHOICES.contains(&class),
        Meaning::Harmless | Meaning::Length(_) | Meaning::Unknown => false,
        _ => true,
    }
}

/// Whether `second` can take the place of `first`, or stand in one list with it.
fn are_alike(first: &Meaning, second: &Meaning) -> bool {
    match (first, second) {
        (Meaning::Condition(first), Meaning::Condition(second)) => first.field == second.field,
        _ => std::mem::discriminant(first) == std::mem::discriminant(second),
    }
}

/// Marks the rejected parts. A condition is inverted, or dropped if another takes its place.
pub(super) fn read(scan: &mut Scan) {
    scan.parts
        .sort_by_key(|part| (part.span.start, part.span.end));
    let candidates = (0..scan.parts.len()).filter(|at| can_be_rejected(&scan.parts[*at]));
    let candidates: Vec<_> = candidates.collect();
    let mut replaced = Vec::new();
    for &at in &candidates {
        let span = scan.parts[at].span.clone();
        let after = pattern("rejected_after").captures(&scan.text[span.end..]);
        let before = pattern("rejected_before").captures(&scan.text[..span.start]);
        let word = match (
            after.and_then(|found| found.get(1)),
            before.and_then(|found| found.get(1)),
        ) {
            (Some(word), _) => span.end + word.start()..span.end + word.end(),
            (None, Some(word)) => word.range(),
            (None, None) => continue,
        };
        // In "5억 넘는 아파트는 빼고" the word belongs to the sum, which came first.
        if scan.is_unread(&word) {
            if pattern("replaced").is_match(&scan.text[word.clone()]) {
                replaced.push(at);
            }
            scan.parts[at].rejected = true;
            scan.cover(word.clone());
            spread(scan, &candidates, at, word.start < span.start);
        }
    }
    for at in candidates {
        let Part {
            meaning, rejected, ..
        } = scan.parts[at].clone();
        if rejected && let Meaning::Condition(condition) = &meaning {
            let takes_its_place =
                |other: &Part| !other.rejected && are_alike(&meaning, &other.meaning);
            let is_replaced = replaced.contains(&at) && scan.parts.iter().any(takes_its_place);
            scan.parts[at].meaning = if is_replaced {
                Meaning::Harmless
            } else {
                Meaning::Condition(condition.inverted())
            };
        }
    }
}

/// One word rejects a whole list: Korean puts it after the list, and English before.
fn spread(scan: &mut Scan, candidates: &[usize], from: usize, forwards: bool) {
    let mut others: Vec<_> = candidates
        .iter()
        .copied()
        .filter(|at| (*at > from) == forwards)
        .collect();
    if !forwards {
        others.reverse();
    }
    let mut last = from;
    for at in others.into_iter().filter(|at| *at != from) {
        let first = &scan.parts[at.min(last)];
        let second = &scan.parts[at.max(last)];
        let Some(gap) = scan.text.get(first.span.end..second.span.start) else {
            return;
        };
        let is_listed = match (&first.meaning, &second.meaning) {
            (Meaning::Place(wider), Meaning::Place(narrower)) => {
                let is_within = wider
                    .iter()
                    .any(|wide| narrower.iter().any(|place| wide.contains(place)));
                !is_within && (gap.trim().is_empty() || pattern("list_gap").is_match(gap))
            }
            // A deposit and a rent, as in "1000/60".
            (Meaning::Condition(first), Meaning::Condition(second))
                if gap.is_empty() && second.field == Field::Rent =>
            {
                first.field == Field::Price
            }
            // A comma also parts a condition that is wanted from one that is not.
            (first, second) if gap.contains(',') => {
                matches!(first, Meaning::Condition(kept) if !kept.field.is_money())
                    && are_alike(first, second)
            }
            (first, second) => are_alike(first, second) && pattern("list_gap").is_match(gap),
        };
        if !is_listed {
            return;
        }
        scan.parts[at].rejected = true;
        last = at;
    }
}
