//! Corrects the roles that labels gave, where the message as a whole speaks against them.

use super::lexicon::Class;
use super::scan::Scan;
use super::stated::{Setting, Stated};
use crate::estate::finance::figures::{BurdenKind, Role};

/// Settles two sums that claim one role, and a label that names the wrong thing.
pub(super) fn settle(scan: &Scan<'_>, all: &mut [Stated], setting: &Setting<'_>) {
    for at in 0..all.len() {
        correct_role(scan, all, at, setting);
    }
    for role in [Role::Deposit, Role::Value, Role::Principal] {
        keep_first(scan, all, role);
    }
}

fn correct_role(scan: &Scan<'_>, all: &mut [Stated], at: usize, setting: &Setting<'_>) {
    let count = |role| all.iter().filter(|other| states(scan, other, role)).count();
    let is_own_deposit = |other: &Stated| other.label_class(scan) == Some(Class::OwnDeposit);
    let stated = &all[at];
    match (stated.role, stated.label_class(scan)) {
        // "빌라 2억, 시세 3억": a kind of home gives way to a word for the price.
        (Some(Role::Value), Some(Class::Home) | None) if count(Role::Value) > 1 => {
            all[at].role = None;
        }
        // "보증금 3억, 제 보증금 1억": the first is other tenants'.
        (Some(Role::Deposit), Some(Class::Deposit))
            if all.iter().any(is_own_deposit) && count(Role::Deposit) > 1 =>
        {
            all[at].role = Some(Role::Burden(BurdenKind::EarlierDeposits));
        }
        // "근저당 1억, 잔액 6천": the register's maximum counts, and not what is still owed on it.
        (Some(role @ Role::Burden(kind)), Some(Class::Balance))
            if count(role) > 1 || setting.earlier.burden(kind).total() > 0 =>
        {
            all[at].role = None;
            all[at].aside = true;
        }
        (Some(Role::Principal), Some(Class::Loan))
            if count(Role::Value) == 0 && is_price_of_home(scan, stated) =>
        {
            all[at].role = Some(Role::Value);
        }
        (Some(Role::Deposit), _)
            if !setting.risk && count(Role::Principal) == 0 && is_borrowed(scan, stated) =>
        {
            all[at].role = Some(Role::Principal);
        }
        _ => {}
    }
}

/// "아파트 10억 대출 가능해?" gives the price, unless the message is about payments.
fn is_price_of_home(scan: &Scan<'_>, stated: &Stated) -> bool {
    scan.is_preceded_by(&stated.span, Class::Home, 1)
        && !scan.has(Class::Payment)
        && scan.numbers.percents.is_empty()
}

/// "전세 2억 대출받으면 이자는?" borrows the 2억.
fn is_borrowed(scan: &Scan<'_>, stated: &Stated) -> bool {
    // A second percentage would be the share of the deposit that is borrowed.
    let asks_only_payment =
        scan.has(Class::Payment) && !scan.has(Class::Limit) && scan.numbers.percents.len() < 2;
    asks_only_payment && scan.is_followed_by(&stated.span, Class::Loan, 1)
}

/// Of two deposits or two prices, only the first is used, and the other is quoted back.
fn keep_first(scan: &Scan<'_>, all: &mut [Stated], role: Role) {
    let Some(first) = all.iter().find(|stated| states(scan, stated, role)) else {
        return;
    };
    let won = first.won;
    for stated in all {
        if states(scan, stated, role) && stated.won != won {
            stated.role = None;
        }
    }
}

/// Whether a sum is the role's figure itself, and not a change to it or the figure that is corrected.
fn states(scan: &Scan<'_>, stated: &Stated, role: Role) -> bool {
    stated.role == Some(role) && !stated.rejected && scan.direction(&stated.span).is_none()
}
