//! Pairs each sum with its label, which may come before it or after.
//!
//! "집 5억 전세 3억" and "5억 집 3억 전세" can only be told apart as a whole. So every possible pair
//! gets a score, and the best choice in which no label serves two sums wins.

use super::lexicon::{Class, Word};
use super::numbers::Sum;
use super::scan::{COMMA, Scan};

/// Scores of a label that touches its sum. Each step of distance takes some off.
const BEFORE: usize = 100;
const AFTER: usize = 90;
/// A kind of home names the price less surely than 집값 does. So does 짜리 with no label.
const HOME: usize = 85;
/// In "a 500m home", the article ties the sum to the noun that follows.
const AFTER_ARTICLE: usize = 110;
/// In "사는데 3억", the verb has ended another clause.
const VERB_BEFORE: usize = 55;
/// A weaker pair is no pair.
const LEAST: usize = 35;

/// The smallest sum without a unit that can be a deposit or an income, and a price.
const LEAST_BARE: u64 = 1_000_000;
const LEAST_BARE_PRICE: u64 = 30_000_000;

/// For each sum, the index of its label.
pub(super) fn pair(scan: &Scan<'_>) -> Vec<Option<usize>> {
    // The best choice so far, for each label that the latest sum may have taken.
    let mut paths: Vec<(usize, Vec<Option<usize>>)> = vec![(0, Vec::new())];
    for (index, sum) in scan.numbers.sums.iter().enumerate() {
        let mut options = vec![(None, if sum.priced { HOME - 4 } else { 0 })];
        options.extend(
            candidates(scan, index)
                .into_iter()
                .map(|(label, score)| (Some(label), score)),
        );
        let extend = |(label, score): (Option<usize>, usize)| {
            let free = paths.iter().filter(|(_, taken)| {
                label.is_none() || taken.last().is_none_or(|last| *last < label)
            });
            let (total, taken) = free.max_by_key(|(total, _)| *total)?;
            Some((total + score, [&taken[..], &[label]].concat()))
        };
        paths = options.into_iter().filter_map(extend).collect();
    }
    let best = paths.into_iter().max_by_key(|(total, _)| *total);
    best.map(|(_, taken)| taken).unwrap_or_default()
}

fn candidates(scan: &Scan<'_>, index: usize) -> Vec<(usize, usize)> {
    let sums = &scan.numbers.sums;
    let sum = &sums[index];
    let start = sums[..index]
        .iter()
        .rfind(|other| !other.bare)
        .map_or(0, |other| other.span.end);
    let end = sums
        .get(index + 1)
        .map_or(scan.text.len(), |next| next.span.start);
    let labels = || scan.labels.iter().enumerate();

    let mut found = Vec::new();
    let mut skipped = 0;
    for (at, label) in labels()
        .rev()
        .filter(|(_, label)| start <= label.span.start && label.span.end <= sum.span.start)
    {
        let mut distance = scan.distance(label.span.end..sum.span.start);
        // In "전세 아파트 3억" the home only says what is let.
        if label.class == Class::Deposit && !label.english {
            distance = distance.saturating_sub(skipped);
        }
        let base = match label.class {
            Class::Home => HOME,
            _ if label.verb && !label.english => VERB_BEFORE,
            _ => BEFORE,
        };
        if fits(scan, label, sum, distance) {
            found.push((at, base.saturating_sub(6 * distance)));
        }
        if label.class != Class::Home {
            break;
        }
        skipped += scan.distance(label.span.clone());
    }
    for (at, label) in
        labels().filter(|(_, label)| sum.span.end <= label.span.start && label.span.end <= end)
    {
        found.extend(score_after(scan, label, sum, end).map(|score| (at, score)));
        if label.class != Class::Home {
            break;
        }
    }
    found.retain(|(_, score)| *score >= LEAST);
    found
}

/// `next_sum` is where the following sum starts, or the text ends.
fn score_after(scan: &Scan<'_>, label: &Word, sum: &Sum, next_sum: usize) -> Option<usize> {
    let gap = sum.span.end..label.span.start;
    let distance = scan.distance(gap.clone());
    if distance >= COMMA || !fits(scan, label, sum, distance) {
        return None;
    }
    // In "5억에 전세 3억" and "500m and the deposit is 300m", the label opens a new phrase.
    let words = scan.text[gap].trim();
    let has_own_sum = next_sum < scan.text.len() && scan.distance(label.span.end..next_sum) <= 2;
    let is_joined = ["", "의", "in", "of", "as"].contains(&words);
    if has_own_sum && !is_joined {
        return None;
    }
    let before = &scan.text[..sum.span.start];
    let has_article = before
        .split_whitespace()
        .next_back()
        .is_some_and(|word| ["a", "an", "the", "my"].contains(&word));
    let base = match label.class {
        _ if has_article && distance <= 1 => AFTER_ARTICLE + 12 * distance,
        Class::Home => HOME - 2,
        _ => AFTER,
    };
    Some(base.saturating_sub(12 * distance))
}

fn fits(scan: &Scan<'_>, label: &Word, sum: &Sum, distance: usize) -> bool {
    if is_denied(scan, label) {
        return false;
    }
    if sum.bare {
        let least = match label.class {
            Class::Rent | Class::OtherDebt => 0,
            Class::Value | Class::Home => LEAST_BARE_PRICE,
            _ => LEAST_BARE,
        };
        if distance > 2 || sum.won < least {
            return false;
        }
    }
    if !matches!(label.class, Class::Loan | Class::JeonseLoan) {
        return true;
    }
    // "10억 대출 얼마까지" asks for the loan and does not state it, and "10억짜리 집" is a home.
    let is_asked = scan.after(&label.span, Class::Limit, 1).is_some()
        && (sum.span.end <= label.span.start || distance > 1);
    let is_home = sum.priced && scan.after(&sum.span, Class::Home, 0).is_some();
    !is_asked && !is_home
}

/// Whether the message says that there is no such thing: "근저당은 없대요", "no liens".
pub(super) fn is_denied(scan: &Scan<'_>, label: &Word) -> bool {
    let tail = scan.tail(&label.span);
    let is_retracted = |cue: &Word| {
        let from_cue = cue.span.start..tail.end;
        let goes_on =
            tail.end < scan.text.len() && scan.text[from_cue.clone()].contains(['데', '니']);
        let doubted = scan.within(Class::Unsure, tail.clone()).is_some();
        let negated = scan.within(Class::Keep, cue.span.clone()).is_some();
        doubted || negated || goes_on && scan.within(Class::Mistaken, from_cue).is_some()
    };
    let after = scan
        .after(&label.span, Class::None, 4)
        .filter(|cue| tail.contains(&cue.span.start));
    // An English "no" belongs to the noun after it.
    let after = after.filter(|cue| {
        !cue.english || ["none", "zero", "free"].contains(&&scan.text[cue.span.clone()])
    });
    let before = scan.before(&label.span, Class::None, 2).filter(|cue| {
        let gap = cue.span.end..label.span.start;
        let is_idiom = scan.within(Class::Unsure, cue.span.clone()).is_some();
        let is_answer = &scan.text[cue.span.clone()] == "no"
            && scan.text[gap]
                .split_whitespace()
                .any(|word| ["the", "wait", "my", "it's", "sorry"].contains(&word));
        cue.english && !is_idiom && !is_answer
    });
    let is_free = scan.text[..label.span.start].ends_with('무');
    is_free || before.is_some() || after.is_some_and(|cue| !is_retracted(cue))
}
