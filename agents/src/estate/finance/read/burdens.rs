//! How a message adds, corrects and removes liens and the other burdens on a home.
//!
//! A burden goes only on plain words. Where they leave doubt it stays, or counts as unknown.

use std::ops::Range;

use super::labels::is_denied;
use super::lexicon::{Class, Word};
use super::release::{is_released, is_remainder, release_cue};
use super::roles::{Stated, role_of};
use super::scan::Scan;
use crate::estate::finance::figures::{Burden, BurdenKind, Figures, Role, only};

pub(super) fn apply(scan: &Scan<'_>, all: &[Stated], figures: &mut Figures) {
    let mut is_named = false;
    for kind in BurdenKind::ALL {
        let role = Some(Role::Burden(kind));
        let sums: Vec<_> = all.iter().filter(|stated| stated.role == role).collect();
        is_named |= !sums.is_empty();
        apply_sums(scan, &sums, figures.burden_mut(kind));
        for (at, label) in scan.labels.iter().enumerate() {
            let has_sum = all
                .iter()
                .any(|stated| stated.label == Some(at) && (stated.role.is_some() || stated.aside));
            if has_sum || label.class == Class::Tenant || role_of(scan, label, true) != role {
                continue;
            }
            is_named = true;
            // "그건 근저당이에요" names the sum that had no role.
            let is_answer = all.is_empty()
                && !is_denied(scan, label)
                && release_cue(scan, &label.span).is_none();
            if is_answer && let [(_, Some(won))] = &figures.unplaced[..] {
                let won = *won;
                figures.unplaced.clear();
                figures.burden_mut(kind).sums.push(won);
                figures.burden_mut(kind).unknown = false;
            } else {
                apply_label(scan, label, &sums, figures.burden_mut(kind));
            }
        }
    }
    // "잔금 날 말소해 준대요" and "없대요" need no label when only one burden can be meant.
    if is_named || !all.is_empty() || scan.labels.iter().any(|label| label.class != Class::Home) {
        return;
    }
    let whole = 0..scan.text.len();
    let is_open =
        |burden: &&mut Burden| burden.unknown || burden.total() > 0 || burden.released > 0;
    let Some(burden) = only(figures.burdens.iter_mut().filter(is_open)) else {
        return;
    };
    if scan.has(Class::Release) {
        release(scan, whole, burden);
    } else if scan.has(Class::None)
        && !scan.has_any(&[Class::Unsure, Class::Keep])
        && scan.distance(whole) <= 12
    {
        burden.unknown = false;
    }
}

fn apply_sums(scan: &Scan<'_>, sums: &[&Stated], burden: &mut Burden) {
    let mut is_first = true;
    for stated in sums.iter().filter(|stated| stated.rejected) {
        if burden.sums.contains(&stated.won) {
            burden.subtract(stated.won);
            is_first = false;
        }
    }
    for stated in sums.iter().filter(|stated| !stated.rejected) {
        let label = stated
            .label
            .map_or(&stated.span, |at| &scan.labels[at].span);
        let phrase = label.start.min(stated.span.start)..label.end.max(stated.span.end);
        let is_gone = scan
            .after(&phrase, Class::None, 1)
            .is_some_and(|cue| !cue.english)
            && burden.sums.contains(&stated.won);
        let is_paid = is_gone || is_released(scan, &phrase) || is_released(scan, &stated.span);
        let is_further = is_further(scan, &phrase);

        if is_paid && !scan.is_target(&stated.span) {
            if burden.total() == 0 && burden.released == 0 {
                burden.sums.push(stated.won);
            }
            let is_partial = scan.has_any(&[Class::Half, Class::Part]);
            if is_partial && stated.won == burden.total() {
                release(scan, scan.tail(&phrase), burden);
            } else {
                burden.release(stated.won);
            }
            continue;
        }
        if is_remainder(scan, &stated.span) && burden.released > 0 {
            burden.sums = vec![stated.won];
            continue;
        }
        if scan.direction(&stated.span) == Some(-1.0) && burden.total() > 0 {
            burden.subtract(stated.won);
            continue;
        }
        let is_total = scan.within(Class::Total, scan.head(&stated.span)).is_some() && !is_further;
        let adds = is_further || scan.direction(&stated.span) == Some(1.0) || burden.unknown;
        if is_total || is_first && !adds {
            if is_first && !is_total && burden.total() != stated.won {
                burden.replaced = burden.total();
            }
            burden.sums.clear();
            burden.released = 0;
        }
        burden.sums.push(stated.won);
        burden.unknown = false;
        is_first = false;
    }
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
    has_cue
        || scan.text[phrase.end..].starts_with('도')
            && !scan.text[phrase.clone()].ends_with(|c: char| !"억천만원0123456789".contains(c))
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
    } else if let Some(clause) = release_cue(scan, &label.span) {
        if !sums.iter().any(|stated| is_released(scan, &stated.span)) {
            release(scan, clause, burden);
        }
    } else if sums.is_empty() && scan.within(Class::Definition, tail.clone()).is_none() {
        if burden.released > 0 && scan.within(Class::Keep, tail).is_some() {
            burden.sums.push(std::mem::take(&mut burden.released));
        }
        burden.unknown |= burden.total() == 0 || is_further(scan, &label.span);
    }
}

/// Applies a clause that speaks of paying off and gives no sum.
fn release(scan: &Scan<'_>, clause: Range<usize>, burden: &mut Burden) {
    let says = |class| scan.within(class, clause.clone()).is_some();
    if says(Class::Keep) || says(Class::Unsure) || says(Class::Part) {
        if burden.released > 0 {
            burden.sums.push(std::mem::take(&mut burden.released));
        }
        burden.unknown |= burden.total() == 0;
    } else if scan.has(Class::Half) {
        burden.release(burden.total() / 2);
        burden.unknown |= burden.total() == 0;
    } else {
        burden.release(burden.total());
        burden.unknown = false;
    }
}
