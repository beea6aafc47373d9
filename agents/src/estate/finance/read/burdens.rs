//! How a message adds, corrects and removes liens and the other burdens on a home.
//!
//! A burden goes only on plain words. Where they leave doubt it stays, or counts as unknown.

use std::ops::Range;

use super::denial::is_denied;
use super::lexicon::{Class, Word};
use super::release::{is_released, is_remainder, release_clause};
use super::roles::role_of;
use super::scan::Scan;
use super::stated::Stated;
use crate::estate::finance::figures::{Burden, BurdenKind, Figures, Role, only};

/// The most syllables in a message that only says that there is none.
const BRIEF_DENIAL: usize = 12;

pub(super) fn apply(scan: &Scan<'_>, all: &[Stated], figures: &mut Figures) {
    for kind in BurdenKind::ALL {
        apply_kind(scan, all, kind, figures);
    }
    let names_nothing =
        all.is_empty() && scan.labels.iter().all(|label| label.class == Class::Home);
    if names_nothing {
        apply_to_only_burden(scan, figures);
    }
}

/// Applies the sums of one kind of burden, and then its labels that have no sum.
fn apply_kind(scan: &Scan<'_>, all: &[Stated], kind: BurdenKind, figures: &mut Figures) {
    let role = Some(Role::Burden(kind));
    let sums: Vec<_> = all.iter().filter(|stated| stated.role == role).collect();
    apply_sums(scan, &sums, figures.burden_mut(kind));
    for (at, label) in scan.labels.iter().enumerate() {
        let has_sum = all
            .iter()
            .any(|stated| stated.label == Some(at) && stated.is_explained());
        if has_sum || label.class == Class::Tenant || role_of(scan, label, true) != role {
            continue;
        }
        // "그건 근저당이에요" names the sum that had no role.
        let is_answer = all.is_empty()
            && !is_denied(scan, label)
            && release_clause(scan, &label.span).is_none();
        if is_answer && let [(_, Some(won))] = figures.unplaced[..] {
            figures.unplaced.clear();
            figures.burden_mut(kind).add(won);
        } else {
            apply_label(scan, label, &sums, figures.burden_mut(kind));
        }
    }
}

/// "잔금 날 말소해 준대요" and "없대요" need no label when only one burden can be meant.
fn apply_to_only_burden(scan: &Scan<'_>, figures: &mut Figures) {
    let is_in_question =
        |burden: &&mut Burden| burden.unknown || burden.total() > 0 || burden.released > 0;
    let Some(burden) = only(figures.burdens.iter_mut().filter(is_in_question)) else {
        return;
    };
    let whole = 0..scan.text.len();
    let says_none = scan.has(Class::None) && !scan.has_any(&[Class::Unsure, Class::Keep]);
    if scan.has(Class::Release) {
        apply_release(scan, whole, burden);
    } else if says_none && scan.distance(whole) <= BRIEF_DENIAL {
        burden.unknown = false;
    }
}

fn apply_sums(scan: &Scan<'_>, sums: &[&Stated], burden: &mut Burden) {
    // A message's first sum replaces the earlier ones, unless the message says which it corrects.
    let mut may_replace = true;
    for stated in sums.iter().filter(|stated| stated.rejected) {
        if burden.sums.contains(&stated.won) {
            burden.subtract(stated.won);
            may_replace = false;
        }
    }
    for stated in sums.iter().filter(|stated| !stated.rejected) {
        let phrase = with_label(scan, stated);
        if is_paid_off(scan, stated, &phrase, burden) {
            pay_off(scan, stated, &phrase, burden);
        } else if is_remainder(scan, &stated.span) && burden.released > 0 {
            // "5천 남는대요"
            burden.sums = vec![stated.won];
        } else if scan.direction(&stated.span) == Some(-1.0) && burden.total() > 0 {
            // "근저당이 5천 줄어요"
            burden.subtract(stated.won);
        } else {
            add_or_replace(scan, stated, &phrase, may_replace, burden);
            may_replace = false;
        }
    }
}

/// The span of a sum and its label together.
fn with_label(scan: &Scan<'_>, stated: &Stated) -> Range<usize> {
    let Some(at) = stated.label else {
        return stated.span.clone();
    };
    let label = &scan.labels[at].span;
    label.start.min(stated.span.start)..label.end.max(stated.span.end)
}

/// "근저당 1억은 말소한대요", or of a sum that is known, "근저당 1억은 없대요".
fn is_paid_off(scan: &Scan<'_>, stated: &Stated, phrase: &Range<usize>, burden: &Burden) -> bool {
    let denial = scan.after(phrase, Class::None, 1);
    let is_gone = denial.is_some_and(|cue| !cue.english) && burden.sums.contains(&stated.won);
    let is_paid = is_gone || is_released(scan, phrase) || is_released(scan, &stated.span);
    // In "근저당을 1억으로 줄이고 나머지는 말소한대요" the sum is what stays.
    is_paid && !scan.is_target(&stated.span)
}

fn pay_off(scan: &Scan<'_>, stated: &Stated, phrase: &Range<usize>, burden: &mut Burden) {
    // A burden that is first heard of here is recorded, so that it can come back.
    if burden.total() == 0 && burden.released == 0 {
        burden.sums.push(stated.won);
    }
    // In "근저당 2억 절반은 갚는대요" the sum is the whole, and not what is paid.
    let is_partial = scan.has_any(&[Class::Half, Class::Part]);
    if is_partial && stated.won == burden.total() {
        apply_release(scan, scan.tail(phrase), burden);
    } else {
        burden.release(stated.won);
    }
}

/// "근저당 1억 더 있대요" adds to the earlier sums. "근저당 총 2억" and a plain "근저당 2억" replace them.
fn add_or_replace(
    scan: &Scan<'_>,
    stated: &Stated,
    phrase: &Range<usize>,
    may_replace: bool,
    burden: &mut Burden,
) {
    let is_further = is_further(scan, phrase);
    let is_total = scan.has_within(Class::Total, scan.head(&stated.span)) && !is_further;
    let adds = is_further || scan.direction(&stated.span) == Some(1.0) || burden.unknown;
    if is_total || (may_replace && !adds) {
        // Without 총 the person may have meant to add, so the answer says what was replaced.
        if !is_total && burden.total() != stated.won {
            burden.replaced = burden.total();
        }
        burden.sums.clear();
        burden.released = 0;
    }
    burden.add(stated.won);
}

/// Whether a phrase is about one more burden, and not about the one that is known.
fn is_further(scan: &Scan<'_>, phrase: &Range<usize>) -> bool {
    let around = scan.head(phrase).start..scan.tail(phrase).end;
    // The 다른 of "다른 세입자" is part of the name.
    let is_name = |cue: &Word| {
        scan.all(Class::Prior)
            .any(|label| label.span.start == cue.span.start)
    };
    let has_cue = scan
        .all(Class::More)
        .any(|cue| around.contains(&cue.span.start) && !is_name(cue));
    // "근저당 5천도 있대요"
    let ends_in_other_word =
        scan.text[phrase.clone()].ends_with(|c: char| !"억천만원0123456789".contains(c));
    let says_also = scan.text[phrase.end..].starts_with('도') && !ends_in_other_word;
    has_cue || says_also
}

/// Applies a label that has no sum. `sums` are the message's other sums of its kind.
fn apply_label(scan: &Scan<'_>, label: &Word, sums: &[&Stated], burden: &mut Burden) {
    let tail = scan.tail(&label.span);
    if is_denied(scan, label) {
        // "다른 근저당은 없어요" leaves the known one.
        if sums.is_empty() && !is_further(scan, &label.span) {
            *burden = Burden::default();
        }
        burden.unknown = false;
    } else if let Some(clause) = release_clause(scan, &label.span) {
        // "근저당은 말소한대요". If a sum says how much, it has been applied already.
        if !sums.iter().any(|stated| is_released(scan, &stated.span)) {
            apply_release(scan, clause, burden);
        }
    } else if sums.is_empty() && !scan.has_within(Class::Definition, tail.clone()) {
        // "근저당은 그대로래요"
        if scan.has_within(Class::Keep, tail) {
            burden.undo_release();
        }
        // "근저당이 있대요"
        burden.unknown |= burden.total() == 0 || is_further(scan, &label.span);
    }
}

/// Applies a clause that speaks of paying off and gives no sum.
fn apply_release(scan: &Scan<'_>, clause: Range<usize>, burden: &mut Burden) {
    let says = |class| scan.has_within(class, clause.clone());
    if says(Class::Keep) || says(Class::Unsure) || says(Class::Part) {
        // "말소 못 한대요", "말소될지 모르겠어요", "근저당은 일부만 말소한대요"
        burden.undo_release();
        burden.unknown |= burden.total() == 0;
    } else if scan.has(Class::Half) {
        burden.release(burden.total() / 2);
        burden.unknown |= burden.total() == 0;
    } else {
        burden.release(burden.total());
        burden.unknown = false;
    }
}
