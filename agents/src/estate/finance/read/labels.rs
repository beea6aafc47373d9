//! Pairs each sum with its label, which may come before it or after.
//!
//! "집 5억 전세 3억" and "5억 집 3억 전세" can only be told apart as a whole. So every possible pair
//! gets a score, and the best choice in which no label serves two sums wins.

use super::denial::is_denied;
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
/// What each step of distance takes off, for a label before its sum and for one after it.
const STEP_BEFORE: usize = 6;
const STEP_AFTER: usize = 12;
/// A weaker pair is no pair.
const LEAST: usize = 35;

/// The smallest sum without a unit that can be a deposit or an income, and a price.
const LEAST_BARE: u64 = 1_000_000;
const LEAST_BARE_PRICE: u64 = 30_000_000;

/// A label for each of the sums so far, by its index, with the total of their scores.
#[derive(Default)]
struct Pairing {
    score: usize,
    labels: Vec<Option<usize>>,
}

impl Pairing {
    /// Whether the next sum may take this label. It must come after that of the latest sum.
    fn allows(&self, label: Option<usize>) -> bool {
        label.is_none() || self.labels.last().is_none_or(|last| *last < label)
    }
}

/// For each sum, the index of its label.
pub(super) fn pair(scan: &Scan<'_>) -> Vec<Option<usize>> {
    // The best pairing so far, for each label that the latest sum may have taken.
    let mut pairings = vec![Pairing::default()];
    for index in 0..scan.numbers.sums.len() {
        let mut longer = Vec::new();
        for (label, score) in options(scan, index) {
            let allowed = pairings.iter().filter(|pairing| pairing.allows(label));
            if let Some(best) = allowed.max_by_key(|pairing| pairing.score) {
                longer.push(Pairing {
                    score: best.score + score,
                    labels: [&best.labels[..], &[label]].concat(),
                });
            }
        }
        pairings = longer;
    }
    let best = pairings.into_iter().max_by_key(|pairing| pairing.score);
    best.unwrap_or_default().labels
}

/// The labels that a sum may take, with their scores. The first option is to take none.
fn options(scan: &Scan<'_>, index: usize) -> Vec<(Option<usize>, usize)> {
    let is_priced = scan.numbers.sums[index].priced;
    let mut options = vec![(None, if is_priced { HOME - 4 } else { 0 })];
    for (label, score) in [labels_before(scan, index), labels_after(scan, index)].concat() {
        if score >= LEAST {
            options.push((Some(label), score));
        }
    }
    options
}

/// The nearest label before a sum, and any kinds of home between the two, with their scores.
fn labels_before(scan: &Scan<'_>, index: usize) -> Vec<(usize, usize)> {
    let sums = &scan.numbers.sums;
    let sum = &sums[index];
    let last_sum = sums[..index].iter().rfind(|other| !other.bare);
    let start = last_sum.map_or(0, |other| other.span.end);

    let mut found = Vec::new();
    let mut homes_length = 0;
    for (at, label) in scan.labels.iter().enumerate().rev() {
        if label.span.start < start || label.span.end > sum.span.start {
            continue;
        }
        let mut distance = scan.distance(label.span.end..sum.span.start);
        // In "전세 아파트 3억" the home only says what is let.
        if label.class == Class::Deposit && !label.english {
            distance = distance.saturating_sub(homes_length);
        }
        let base = match label.class {
            Class::Home => HOME,
            _ if label.verb && !label.english => VERB_BEFORE,
            _ => BEFORE,
        };
        if fits(scan, label, sum, distance) {
            found.push((at, base.saturating_sub(STEP_BEFORE * distance)));
        }
        if label.class != Class::Home {
            break;
        }
        homes_length += scan.distance(label.span.clone());
    }
    found
}

/// The nearest label after a sum, and any kinds of home between the two, with their scores.
fn labels_after(scan: &Scan<'_>, index: usize) -> Vec<(usize, usize)> {
    let sums = &scan.numbers.sums;
    let sum = &sums[index];
    let next_sum = sums.get(index + 1);
    let end = next_sum.map_or(scan.text.len(), |next| next.span.start);

    let mut found = Vec::new();
    for (at, label) in scan.labels.iter().enumerate() {
        if label.span.start < sum.span.end || label.span.end > end {
            continue;
        }
        if let Some(score) = score_after(scan, label, sum, end) {
            found.push((at, score));
        }
        if label.class != Class::Home {
            break;
        }
    }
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
        _ if has_article && distance <= 1 => AFTER_ARTICLE + STEP_AFTER * distance,
        Class::Home => HOME - 2,
        _ => AFTER,
    };
    Some(base.saturating_sub(STEP_AFTER * distance))
}

/// Whether a label can be that of a sum at all.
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
    let is_asked = scan.is_followed_by(&label.span, Class::Limit, 1)
        && (sum.span.end <= label.span.start || distance > 1);
    let is_home = sum.priced && scan.is_followed_by(&sum.span, Class::Home, 0);
    !is_asked && !is_home
}
