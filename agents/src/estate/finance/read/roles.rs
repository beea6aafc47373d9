//! Gives each sum its role: by its label, by the sum before it, or by the conversation.

use super::lexicon::{Class, Word};
use super::scan::{COMMA, Scan};
use super::stated::{LEAST_LARGE, Setting, Stated};
use super::{conflicts, unlabelled};
use crate::estate::finance::figures::{BurdenKind, Role, only};

/// What a label names. In a question on risk, a loan is the landlord's unless it is the person's.
pub(super) fn role_of(scan: &Scan<'_>, label: &Word, risk: bool) -> Option<Role> {
    let lien = Role::Burden(BurdenKind::Lien);
    Some(match label.class {
        Class::Deposit | Class::OwnDeposit => Role::Deposit,
        Class::Value | Class::Home => Role::Value,
        Class::Loan if risk && !is_own_loan(scan, label) => lien,
        Class::Lien | Class::Balance | Class::OtherDebt if risk => lien,
        Class::Lien | Class::OtherDebt => Role::OtherPayments,
        Class::Loan | Class::JeonseLoan | Class::Balance => Role::Principal,
        Class::Prior | Class::Tenant => Role::Burden(BurdenKind::EarlierDeposits),
        Class::Seizure => Role::Burden(BurdenKind::Seizure),
        Class::Claim => Role::Burden(BurdenKind::OtherClaim),
        Class::YearlyIncome | Class::MonthlyIncome | Class::Income => Role::Income,
        Class::Cash => Role::Cash,
        Class::Rent => Role::Rent,
        _ => return None,
    })
}

/// Whether a loan is the person's: one that they ask about ("대출 한도") or take ("대출 받아서").
fn is_own_loan(scan: &Scan<'_>, label: &Word) -> bool {
    let is_asked = scan.is_followed_by(&label.span, Class::Limit, 1)
        || scan.is_followed_by(&label.span, Class::Payment, 1);
    // In "my loan" the cue contains the label.
    let is_within_cue = scan
        .all(Class::OwnLoan)
        .any(|cue| cue.span.contains(&label.span.start));
    let is_taken = is_within_cue || scan.beside(&label.span, Class::OwnLoan, COMMA);
    // "대출을 받고 있대요" and "집주인이 대출 받아서" tell of the landlord's.
    let is_landlords = scan.text[label.span.end..].contains("받고 있") || scan.has(Class::Owner);
    is_asked || (is_taken && !is_landlords)
}

/// `labels` has the label of each sum. Numbers that turn out to be no sums are left out.
pub(super) fn assign(
    scan: &Scan<'_>,
    labels: &[Option<usize>],
    setting: &Setting<'_>,
) -> Vec<Stated> {
    let sums = &scan.numbers.sums;
    let mut all: Vec<Stated> = Vec::new();
    for (index, (sum, label)) in sums.iter().zip(labels).enumerate() {
        let word = label.map(|at| &scan.labels[at]);
        let next = sums.get(index + 1).map(|next| &next.span);
        let mut stated = Stated {
            role: word.and_then(|word| role_of(scan, word, setting.risk)),
            won: sum.won,
            span: sum.span.clone(),
            label: *label,
            rejected: scan.is_rejected(&sum.span, next),
            aside: word.is_some_and(|word| word.class == Class::Other),
        };
        if word.is_none() {
            stated.role = unlabelled::by_neighbours(scan, sum, &stated, all.last_mut(), setting);
        }
        let is_stray_number = sum.bare
            && stated.role.is_none()
            && sum.won < LEAST_LARGE
            && !scan.is_monthly(&sum.span);
        if is_stray_number {
            continue;
        }
        if let Some(last) = all.last_mut()
            && last.rejected
        {
            // "근저당 1억 말고 선순위 2억도" corrects nothing.
            last.rejected =
                last.role.is_none() || stated.role.is_none() || last.role == stated.role;
            last.role = last.role.or(stated.role);
        }
        all.push(stated);
    }
    conflicts::settle(scan, &mut all, setting);
    let unexplained = (0..all.len()).filter(|at| all[*at].is_unplaced() && !all[*at].aside);
    if let Some(at) = only(unexplained) {
        all[at].role = unlabelled::by_conversation(scan, &all, &all[at], setting);
    }
    for stated in &mut all {
        scale(scan, stated);
    }
    all
}

/// Turns a month's income into a year's, and one tenant's deposit into all of theirs. A sum that
/// is not of the size or period that its role needs loses the role.
fn scale(scan: &Scan<'_>, stated: &mut Stated) {
    let class = stated.label_class(scan);
    let is_monthly = scan.is_monthly(&stated.span);
    let is_small = stated.won < LEAST_LARGE;
    let is_for_a_month = class == Some(Class::MonthlyIncome) || is_monthly || is_small;
    match stated.role {
        // "월급 400"
        Some(Role::Income) if class != Some(Class::YearlyIncome) && is_for_a_month => {
            stated.won = stated.won.saturating_mul(12);
        }
        // "신용대출 3천만원": a debt's size does not tell what it costs a month.
        Some(Role::OtherPayments) if !is_monthly => stated.role = None,
        // "대출 월 100만원" is a payment, and not the loan.
        Some(Role::Principal | Role::Value) if is_monthly && is_small => stated.role = None,
        Some(Role::Rent) if !is_small => stated.role = None,
        // "세입자 3명 5천씩"
        Some(Role::Burden(_)) if scan.beside(&stated.span, Class::Each, 1) => {
            match only(scan.numbers.counts.iter()) {
                Some(count) => stated.won = stated.won.saturating_mul(count.value as u64),
                None => stated.role = None,
            }
        }
        _ => {}
    }
}
