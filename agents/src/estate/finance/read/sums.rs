//! Storing a message's sums in the figures, and remembering those that have no role.

use super::lexicon::Class;
use super::roles::role_of;
use super::scan::Scan;
use super::stated::{Setting, Stated};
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
        match new_value(scan, stated, *slot, is_repeated) {
            Some(won) => *slot = Some(won),
            None => stated.role = None,
        }
    }
    if roles.contains(&Role::Principal) {
        figures.share = None;
    }
    figures.varied = varied_role(&roles, setting, figures.varied);
}

/// What a sum makes of the `old` figure. `None` for a change to no figure, or one that leaves nothing.
///
/// `is_repeated` says that an earlier sum of the message has the same role.
fn new_value(scan: &Scan<'_>, stated: &Stated, old: Option<u64>, is_repeated: bool) -> Option<u64> {
    let head = scan.head(&stated.span);
    // "배우자 연봉 4천" adds to the income, and "합산 연봉 9천" replaces it.
    let is_total = scan.has_within(Class::Total, head.clone());
    let is_further = is_repeated || (scan.has_within(Class::More, head) && old.is_some());
    let can_add_up = matches!(stated.role, Some(Role::Income | Role::OtherPayments));
    if can_add_up && is_further && !is_total {
        return old?.checked_add(stated.won);
    }
    match scan.direction(&stated.span) {
        Some(sign) if sign > 0.0 => old?.checked_add(stated.won),
        Some(_) => old?.checked_sub(stated.won).filter(|won| *won > 0),
        None => Some(stated.won),
    }
}

/// What a follow-up such as "2억이면요?" will vary, after a message whose sums have these roles.
fn varied_role(roles: &[Role], setting: &Setting<'_>, earlier: Option<Role>) -> Option<Role> {
    let preferred: &[Role] = if setting.risk {
        &[Role::Deposit]
    } else {
        &[Role::Principal, Role::Value, Role::Deposit]
    };
    let stated = preferred.iter().find(|role| roles.contains(role));
    match stated.or(roles.last()) {
        Some(role) => Some(*role),
        None if setting.goes_on => earlier,
        None => None,
    }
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
            .any(|stated| stated.won == won && stated.is_explained())
    };
    let has_sums = stated.iter().any(|stated| stated.role.is_some());
    figures.unplaced.retain(|(_, won)| match won {
        Some(won) => !is_explained(*won),
        // A percentage or a foreign sum is taken to be restated by any sum that has a role.
        None => !has_sums,
    });
    if scan.has(Class::Ignore) {
        figures.unplaced.clear();
        return;
    }
    if stated.is_empty() {
        place_by_lone_label(scan, figures);
    }
    for entry in new {
        if !figures.unplaced.contains(&entry) && figures.unplaced.len() < MAX_UNPLACED {
            figures.unplaced.push(entry);
        }
    }
}

/// "그게 집값이에요" and "그건 계약금이에요" explain the one sum that had no role.
fn place_by_lone_label(scan: &Scan<'_>, figures: &mut Figures) {
    let [(_, Some(won))] = figures.unplaced[..] else {
        return;
    };
    let [label] = &scan.labels[..] else {
        return;
    };
    let is_answer = label.class != Class::Home && !scan.text.contains('?');
    if is_answer
        && let Some(role) = role_of(scan, label, true)
        && let Some(slot) = figures.slot(role, true)
        && slot.is_none()
    {
        *slot = Some(won);
        figures.unplaced.clear();
    } else if label.class == Class::Other {
        figures.unplaced.clear();
    }
}
