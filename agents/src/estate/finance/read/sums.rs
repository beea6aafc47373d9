//! Storing a message's sums in the figures, and remembering those that have no role.

use super::lexicon::Class;
use super::roles::{self, Setting, Stated};
use super::scan::Scan;
use crate::estate::finance::figures::{Figures, Role};

/// How many figures without a role are remembered.
const MAX_UNPLACED: usize = 10;

/// Stores all sums but the burdens. One that cannot be applied loses its role.
pub(super) fn apply(
    scan: &Scan<'_>,
    all: &mut [Stated],
    setting: &Setting<'_>,
    figures: &mut Figures,
) {
    let mut roles = Vec::new();
    for stated in all.iter_mut().filter(|stated| !stated.rejected) {
        let Some(role) = stated.role else { continue };
        let is_repeated = roles.contains(&role);
        roles.push(role);
        let Some(slot) = figures.slot(role, setting.risk) else {
            if !setting.risk {
                stated.role = None;
            }
            continue;
        };
        let head = scan.head(&stated.span);
        let is_total = scan.within(Class::Total, head.clone()).is_some();
        let is_further = is_repeated || scan.within(Class::More, head).is_some() && slot.is_some();
        let adds_up = matches!(role, Role::Income | Role::OtherPayments) && is_further && !is_total;
        let sign = if adds_up {
            Some(1.0)
        } else {
            scan.direction(&stated.span)
        };
        let won = match (sign, *slot) {
            (Some(sign), Some(old)) if sign > 0.0 => old.checked_add(stated.won),
            (Some(_), Some(old)) => old.checked_sub(stated.won).filter(|won| *won > 0),
            (Some(_), None) => None,
            (None, _) => Some(stated.won),
        };
        match won {
            Some(won) => *slot = Some(won),
            None => stated.role = None,
        }
    }
    if roles.contains(&Role::Principal) {
        figures.share = None;
    }
    let usual: &[Role] = if setting.risk {
        &[Role::Deposit]
    } else {
        &[Role::Principal, Role::Value, Role::Deposit]
    };
    let usual = usual.iter().copied().find(|role| roles.contains(role));
    figures.varied = usual
        .or(roles.last().copied())
        .or(figures.varied.filter(|_| setting.goes_on));
}

/// A figure without a role is held against "low" until the person explains it or takes it back.
pub(super) fn remember_unplaced(
    scan: &Scan<'_>,
    stated: &[Stated],
    new: Vec<(String, Option<u64>)>,
    figures: &mut Figures,
) {
    let is_explained = |won: u64| {
        stated
            .iter()
            .any(|stated| stated.won == won && (stated.role.is_some() || stated.aside))
    };
    let has_sums = stated.iter().any(|stated| stated.role.is_some());
    figures
        .unplaced
        .retain(|(_, won)| won.map_or(!has_sums, |won| !is_explained(won)));
    if scan.has(Class::Ignore) {
        figures.unplaced.clear();
        return;
    }
    // "그게 집값이에요"
    if stated.is_empty()
        && let [(_, Some(won))] = &figures.unplaced[..]
        && let [label] = &scan.labels[..]
    {
        let won = *won;
        let role = roles::role_of(scan, label, true)
            .filter(|_| label.class != Class::Home && !scan.text.contains('?'));
        if let Some(slot) = role
            .and_then(|role| figures.slot(role, true))
            .filter(|slot| slot.is_none())
        {
            *slot = Some(won);
            figures.unplaced.clear();
        } else if label.class == Class::Other {
            figures.unplaced.clear();
        }
    }
    for entry in new {
        if !figures.unplaced.contains(&entry) && figures.unplaced.len() < MAX_UNPLACED {
            figures.unplaced.push(entry);
        }
    }
}
