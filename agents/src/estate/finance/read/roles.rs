//! Gives each sum its role: by its label, by the sum before it, or by the conversation.

use std::ops::Range;

use super::lexicon::{Class, Word};
use super::numbers::Sum;
use super::release::{is_released, is_remainder};
use super::scan::{COMMA, Scan};
use crate::estate::domain::LoanKind;
use crate::estate::finance::figures::{BurdenKind, Figures, Role, only};

/// A smaller income is a month's, and a smaller sum is no loan and no price.
const LEAST_LARGE: u64 = 10_000_000;

/// The most syllables around a sum in a message that says nothing else.
const BRIEF: usize = 14;

/// A sum and what it is.
#[derive(Clone, Debug)]
pub(super) struct Stated {
    pub role: Option<Role>,
    pub won: u64,
    pub span: Range<usize>,
    /// The index of its label.
    pub label: Option<usize>,
    /// It is the figure being corrected.
    pub rejected: bool,
    /// It is known for what it is, and no formula uses it: a fee, or a lien's unpaid balance.
    pub aside: bool,
}

impl Stated {
    /// Whether it has no role, and was not taken back.
    pub(super) fn is_unplaced(&self) -> bool {
        self.role.is_none() && !self.rejected
    }
}

/// What the message is about, and what came before it.
pub(super) struct Setting<'a> {
    pub earlier: &'a Figures,
    pub risk: bool,
    pub loan: bool,
    /// Whether the last turn had the same subject.
    pub goes_on: bool,
}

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

fn is_own_loan(scan: &Scan<'_>, label: &Word) -> bool {
    let is_asked = [Class::Limit, Class::Payment]
        .into_iter()
        .any(|class| scan.after(&label.span, class, 1).is_some());
    let is_taken = scan.beside(&label.span, Class::OwnLoan, COMMA)
        || scan
            .all(Class::OwnLoan)
            .any(|cue| cue.span.contains(&label.span.start));
    let is_held = scan.text[label.span.end..].contains("받고 있");
    is_asked || is_taken && !is_held && !scan.has(Class::Owner)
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
            stated.role = by_neighbours(scan, sum, &stated, &mut all, setting);
        }
        if sum.bare
            && stated.role.is_none()
            && sum.won < LEAST_LARGE
            && !scan.beside(&sum.span, Class::Monthly, 1)
        {
            continue;
        }
        if let Some(last) = all.last_mut().filter(|last| last.rejected) {
            // "근저당 1억 말고 선순위 2억도" corrects nothing.
            last.rejected =
                last.role.is_none() || stated.role.is_none() || last.role == stated.role;
            last.role = last.role.or(stated.role);
        }
        all.push(stated);
    }
    settle_doubles(scan, &mut all, setting);
    let unexplained = (0..all.len()).filter(|at| all[*at].is_unplaced() && !all[*at].aside);
    if let Some(at) = only(unexplained) {
        all[at].role = by_conversation(scan, &all, &all[at], setting);
    }
    for stated in &mut all {
        scale(scan, stated);
    }
    all
}

/// The role of a sum without a label, from the sum before it or from its own form.
fn by_neighbours(
    scan: &Scan<'_>,
    sum: &Sum,
    stated: &Stated,
    before: &mut [Stated],
    setting: &Setting<'_>,
) -> Option<Role> {
    if let Some(last) = before.last_mut() {
        let gap = last.span.end..sum.span.start;
        let words = scan.text[gap.clone()].trim();
        if words == "/" && sum.won < LEAST_LARGE {
            last.role = last
                .role
                .filter(|role| *role != Role::Rent)
                .or(Some(Role::Deposit));
            return Some(Role::Rent);
        }
        let is_listed = scan.distance(gap.clone()) <= COMMA
            && [",", "+", "랑", "이랑", "하고", "과", "and"].contains(&words);
        let is_further = scan.within(Class::More, gap).is_some();
        let adds_up = matches!(last.role, Some(Role::Burden(_) | Role::Income));
        let is_paid = matches!(last.role, Some(Role::Burden(_)))
            && (is_released(scan, &sum.span) || is_remainder(scan, &sum.span));
        let is_payment =
            last.role == Some(Role::OtherPayments) && scan.beside(&sum.span, Class::Monthly, 1);
        let continues = last.rejected
            || stated.rejected
            || is_paid
            || is_payment
            || scan.direction(&sum.span).is_some();
        if last.role.is_some() && (continues || adds_up && !sum.priced && (is_listed || is_further))
        {
            return last.role;
        }
    }
    if stated.rejected {
        return setting.earlier.role_of(sum.won);
    }
    if sum.won < LEAST_LARGE && setting.risk && scan.beside(&sum.span, Class::Monthly, 1) {
        return Some(Role::Rent);
    }
    if setting.risk && (is_released(scan, &sum.span) || is_remainder(scan, &sum.span)) {
        let earlier = setting.earlier;
        let owed = BurdenKind::ALL
            .into_iter()
            .filter(|kind| earlier.burden(*kind).total() > 0);
        let held = earlier
            .role_of(sum.won)
            .filter(|role| matches!(role, Role::Burden(_)));
        return held.or(only(owed).map(Role::Burden));
    }
    if !sum.priced {
        return None;
    }
    let is_let = !setting.risk
        && (scan.has(Class::Jeonse)
            || setting.goes_on && setting.earlier.kind == Some(LoanKind::Jeonse));
    Some(if is_let { Role::Deposit } else { Role::Value })
}

/// Settles two sums that claim one role, and a label that names the wrong thing.
fn settle_doubles(scan: &Scan<'_>, all: &mut [Stated], setting: &Setting<'_>) {
    let class = |stated: &Stated| stated.label.map(|at| scan.labels[at].class);
    let count = |all: &[Stated], role| {
        let has_role = |stated: &&Stated| stated.role == Some(role) && is_level(scan, stated);
        all.iter().filter(has_role).count()
    };
    let has_own = all
        .iter()
        .any(|stated| class(stated) == Some(Class::OwnDeposit));
    for at in 0..all.len() {
        let stated = &all[at];
        match (stated.role, class(stated)) {
            (Some(Role::Value), Some(Class::Home) | None) if count(all, Role::Value) > 1 => {
                all[at].role = None
            }
            (Some(Role::Deposit), Some(Class::Deposit))
                if has_own && count(all, Role::Deposit) > 1 =>
            {
                all[at].role = Some(Role::Burden(BurdenKind::EarlierDeposits));
            }
            // The register's maximum counts, and not what is still owed on it.
            (Some(role @ Role::Burden(kind)), Some(Class::Balance))
                if count(all, role) > 1 || setting.earlier.burden(kind).total() > 0 =>
            {
                all[at].role = None;
                all[at].aside = true;
            }
            // "아파트 10억 대출 가능해?" gives the price, unless payments are asked for.
            (Some(Role::Principal), Some(Class::Loan))
                if count(all, Role::Value) == 0 && !scan.has(Class::Payment) =>
            {
                let follows_home = scan.before(&stated.span, Class::Home, 1).is_some();
                if follows_home && scan.numbers.percents.is_empty() {
                    all[at].role = Some(Role::Value);
                }
            }
            // "전세 2억 대출받으면" borrows the 2억.
            (Some(Role::Deposit), _) if !setting.risk && count(all, Role::Principal) == 0 => {
                let loan = scan.after(&stated.span, Class::Loan, 1);
                let is_priced = scan.has(Class::Payment)
                    && !scan.has(Class::Limit)
                    && scan.numbers.percents.len() < 2;
                if loan.is_some() && is_priced {
                    all[at].role = Some(Role::Principal);
                }
            }
            _ => {}
        }
    }
    // Of two deposits or two prices, only the first is used, and the other is quoted back.
    for role in [Role::Deposit, Role::Value, Role::Principal] {
        let mut first = None;
        for stated in all.iter_mut() {
            if stated.role == Some(role)
                && is_level(scan, stated)
                && *first.get_or_insert(stated.won) != stated.won
            {
                stated.role = None;
            }
        }
    }
}

/// Whether a sum is the figure itself, and not a change to it or the figure that is corrected.
fn is_level(scan: &Scan<'_>, stated: &Stated) -> bool {
    !stated.rejected && scan.direction(&stated.span).is_none()
}

/// The role of the message's one sum that nothing in the message explains.
fn by_conversation(
    scan: &Scan<'_>,
    all: &[Stated],
    stated: &Stated,
    setting: &Setting<'_>,
) -> Option<Role> {
    let earlier = setting.earlier;
    let is_free = |role: &Role| {
        all.iter()
            .all(|other| other.role != Some(*role) || other.rejected)
    };
    if let Some(role) = all
        .iter()
        .find(|other| other.rejected)
        .and_then(|other| other.role)
    {
        return Some(role);
    }
    if stated.won < LEAST_LARGE {
        return None;
    }
    if !setting.risk {
        let is_plain =
            all.len() == 1 || scan.has(Class::Limit) || !scan.numbers.percents.is_empty();
        let role = role_in_loan(scan, setting);
        return (is_plain && is_free(&role)).then_some(role);
    }

    if is_released(scan, &stated.span) {
        return None;
    }
    if earlier.deposit.is_none() && scan.has_any(&[Class::Deposit, Class::OwnDeposit]) {
        return Some(Role::Deposit).filter(is_free);
    }
    let text_end = scan
        .text
        .trim_end_matches(['.', '?', '!', ' '])
        .len()
        .max(stated.span.end);
    let around = scan.distance(0..stated.span.start) + scan.distance(stated.span.end..text_end);
    if !setting.goes_on || all.len() > 1 || around > BRIEF {
        return None;
    }
    if scan.has(Class::Suppose) || scan.is_target(&stated.span) {
        if scan.has(Class::More) {
            return None;
        }
        let is_haggled = scan.has_any(&[Class::Up, Class::Down]);
        return match earlier.varied {
            Some(varied) if !is_haggled => Some(varied),
            _ => Some(Role::Deposit),
        };
    }
    // A bare sum answers the question that was asked, if only one was.
    let unknown = BurdenKind::ALL
        .into_iter()
        .filter(|kind| earlier.burden(*kind).unknown);
    let missing = [
        (Role::Deposit, earlier.deposit),
        (Role::Value, earlier.value),
    ];
    let missing = missing
        .into_iter()
        .filter(|(_, sum)| sum.is_none())
        .map(|(role, _)| role);
    let is_aside = scan.has_any(&[Class::More, Class::Owner]);
    only(unknown.map(Role::Burden).chain(missing))
        .filter(|role| !is_aside || matches!(role, Role::Burden(_)))
}

/// What a sum with no label most likely is in a question on a loan.
fn role_in_loan(scan: &Scan<'_>, setting: &Setting<'_>) -> Role {
    let earlier = setting.earlier;
    let has_label = scan.has_any(&[Class::Loan, Class::JeonseLoan]);
    let lacks_all = setting.goes_on && earlier.loan_amount().is_none() && earlier.rate.is_none();
    let is_answer = lacks_all && !scan.has(Class::Suppose);
    if let Some(varied) = earlier.varied
        && !matches!(varied, Role::Burden(_))
        && setting.goes_on
        && !has_label
        && !is_answer
    {
        return varied;
    }
    let asks_limit = scan.has(Class::Limit) && !scan.has(Class::Payment);
    let gives_price = asks_limit || lacks_all && !has_label;
    let is_jeonse = scan.has(Class::Jeonse)
        || !scan.has(Class::Mortgage) && earlier.kind == Some(LoanKind::Jeonse);
    if !gives_price {
        Role::Principal
    } else if is_jeonse {
        Role::Deposit
    } else {
        Role::Value
    }
}

/// Turns a month's income into a year's, and one tenant's deposit into all of theirs.
fn scale(scan: &Scan<'_>, stated: &mut Stated) {
    let class = stated.label.map(|at| scan.labels[at].class);
    let is_monthly = scan.beside(&stated.span, Class::Monthly, 1);
    let is_for_a_month =
        class == Some(Class::MonthlyIncome) || is_monthly || stated.won < LEAST_LARGE;
    match stated.role {
        Some(Role::Income) if class != Some(Class::YearlyIncome) && is_for_a_month => {
            stated.won = stated.won.saturating_mul(12);
        }
        // A debt's size does not tell what it costs a month.
        Some(Role::OtherPayments) if !is_monthly => stated.role = None,
        Some(Role::Principal | Role::Value) if is_monthly && stated.won < LEAST_LARGE => {
            stated.role = None
        }
        Some(Role::Rent) if stated.won >= LEAST_LARGE => stated.role = None,
        Some(Role::Burden(_)) if scan.beside(&stated.span, Class::Each, 1) => {
            match only(scan.numbers.counts.iter()) {
                Some(count) => stated.won = stated.won.saturating_mul(count.value as u64),
                None => stated.role = None,
            }
        }
        _ => {}
    }
}
