//! The role of a sum that has no label: from the sum before it, its form, or the conversation.

use super::lexicon::Class;
use super::numbers::Sum;
use super::release::{is_released, is_remainder};
use super::scan::{COMMA, Scan};
use super::stated::{LEAST_LARGE, Setting, Stated};
use crate::estate::domain::LoanKind;
use crate::estate::finance::figures::{BurdenKind, Figures, Role, only};

/// The most syllables around a sum in a message that says nothing else.
const BRIEF: usize = 14;

/// What stands between the sums of a list.
const LIST_JOINTS: [&str; 7] = [",", "+", "랑", "이랑", "하고", "과", "and"];

/// The role that the sum before gives, or else the words around this one.
pub(super) fn by_neighbours(
    scan: &Scan<'_>,
    sum: &Sum,
    stated: &Stated,
    last: Option<&mut Stated>,
    setting: &Setting<'_>,
) -> Option<Role> {
    if let Some(last) = last {
        // Listings write a deposit and a rent as "5000/50".
        let between = scan.text[last.span.end..sum.span.start].trim();
        if between == "/" && sum.won < LEAST_LARGE {
            if matches!(last.role, None | Some(Role::Rent)) {
                last.role = Some(Role::Deposit);
            }
            return Some(Role::Rent);
        }
        // "전세 3억이 아니라 2억"
        let is_correction = last.rejected || stated.rejected;
        if last.role.is_some()
            && (is_correction || tells_more_of(scan, last, sum) || adds_to(scan, last, sum))
        {
            return last.role;
        }
    }
    if stated.rejected {
        return setting.earlier.role_of(sum.won);
    }
    by_form(scan, sum, setting)
}

/// Whether a sum says what becomes of the last one.
fn tells_more_of(scan: &Scan<'_>, last: &Stated, sum: &Sum) -> bool {
    // "근저당 2억 중 1억은 갚는대요"
    let is_paid = matches!(last.role, Some(Role::Burden(_))) && is_paid_or_left(scan, sum);
    // "신용대출 3천만원에 월 50만원"
    let is_payment = last.role == Some(Role::OtherPayments) && scan.is_monthly(&sum.span);
    // "전세 3억인데 2천 올리면"
    let is_change = scan.direction(&sum.span).is_some();
    is_paid || is_payment || is_change
}

/// Whether a sum is one more burden or income: "근저당 1억이랑 5천", "연봉 5천, 배우자 4천".
fn adds_to(scan: &Scan<'_>, last: &Stated, sum: &Sum) -> bool {
    if sum.priced || !matches!(last.role, Some(Role::Burden(_) | Role::Income)) {
        return false;
    }
    let gap = last.span.end..sum.span.start;
    let is_listed =
        scan.distance(gap.clone()) <= COMMA && LIST_JOINTS.contains(&scan.text[gap.clone()].trim());
    is_listed || scan.has_within(Class::More, gap)
}

fn is_paid_or_left(scan: &Scan<'_>, sum: &Sum) -> bool {
    is_released(scan, &sum.span) || is_remainder(scan, &sum.span)
}

fn by_form(scan: &Scan<'_>, sum: &Sum, setting: &Setting<'_>) -> Option<Role> {
    let earlier = setting.earlier;
    // "월 50만원"
    if setting.risk && sum.won < LEAST_LARGE && scan.is_monthly(&sum.span) {
        return Some(Role::Rent);
    }
    // "1억은 갚는대요"
    if setting.risk && is_paid_or_left(scan, sum) {
        return burden_being_paid(earlier, sum.won);
    }
    // "5억짜리" is a price, or the deposit if the loan is for a jeonse.
    if !sum.priced {
        return None;
    }
    let was_jeonse = setting.goes_on && earlier.kind == Some(LoanKind::Jeonse);
    if !setting.risk && (scan.has(Class::Jeonse) || was_jeonse) {
        Some(Role::Deposit)
    } else {
        Some(Role::Value)
    }
}

/// The burden of this very size, or else the only one that there is.
fn burden_being_paid(earlier: &Figures, won: u64) -> Option<Role> {
    if let Some(role @ Role::Burden(_)) = earlier.role_of(won) {
        return Some(role);
    }
    let owed = BurdenKind::ALL
        .into_iter()
        .filter(|kind| earlier.burden(*kind).total() > 0);
    only(owed).map(Role::Burden)
}

/// The role of the message's one sum that nothing in the message explains.
pub(super) fn by_conversation(
    scan: &Scan<'_>,
    all: &[Stated],
    stated: &Stated,
    setting: &Setting<'_>,
) -> Option<Role> {
    if let Some(corrected) = all.iter().find(|other| other.rejected)
        && corrected.role.is_some()
    {
        return corrected.role;
    }
    if stated.won < LEAST_LARGE {
        return None;
    }
    if setting.risk {
        return role_in_risk(scan, all, stated, setting);
    }
    let is_plain = all.len() == 1 || scan.has(Class::Limit) || !scan.numbers.percents.is_empty();
    let role = role_in_loan(scan, setting);
    (is_plain && is_free(role, all)).then_some(role)
}

/// Whether no other sum of the message has the role.
fn is_free(role: Role, all: &[Stated]) -> bool {
    all.iter()
        .all(|other| other.role != Some(role) || other.rejected)
}

/// A wrong guess could hide a lien, so a question on risk gives a role only on firm grounds.
fn role_in_risk(
    scan: &Scan<'_>,
    all: &[Stated],
    stated: &Stated,
    setting: &Setting<'_>,
) -> Option<Role> {
    let earlier = setting.earlier;
    if is_released(scan, &stated.span) {
        return None;
    }
    // "전세로 들어가려는데 괜찮을까요? 3억이에요": the label is too far away to be paired.
    if earlier.deposit.is_none() && scan.has_any(&[Class::Deposit, Class::OwnDeposit]) {
        return is_free(Role::Deposit, all).then_some(Role::Deposit);
    }
    if !setting.goes_on || all.len() > 1 || syllables_around(scan, stated) > BRIEF {
        return None;
    }
    if scan.has(Class::Suppose) || scan.is_target(&stated.span) {
        return supposed_role(scan, earlier);
    }
    role_asked_for(scan, earlier)
}

/// The length of the message without the sum and the closing punctuation.
fn syllables_around(scan: &Scan<'_>, stated: &Stated) -> usize {
    let trimmed = scan.text.trim_end_matches(['.', '?', '!', ' ']);
    let end = trimmed.len().max(stated.span.end);
    scan.distance(0..stated.span.start) + scan.distance(stated.span.end..end)
}

/// "2억이면요?" varies what the last turn did, and "2억으로 깎으면?" the deposit.
fn supposed_role(scan: &Scan<'_>, earlier: &Figures) -> Option<Role> {
    if scan.has(Class::More) {
        return None;
    }
    let is_haggled = scan.has_any(&[Class::Up, Class::Down]);
    match earlier.varied {
        Some(varied) if !is_haggled => Some(varied),
        _ => Some(Role::Deposit),
    }
}

/// "5억이에요" answers the question that was asked, if only one was.
fn role_asked_for(scan: &Scan<'_>, earlier: &Figures) -> Option<Role> {
    let mut asked = Vec::new();
    for kind in BurdenKind::ALL {
        if earlier.burden(kind).unknown {
            asked.push(Role::Burden(kind));
        }
    }
    if earlier.deposit.is_none() {
        asked.push(Role::Deposit);
    }
    if earlier.value.is_none() {
        asked.push(Role::Value);
    }
    // "1억 잡혀 있대요" is no deposit or price, whatever was asked.
    let tells_of_burden = scan.has_any(&[Class::More, Class::Owner]);
    match asked[..] {
        [role @ Role::Burden(_)] => Some(role),
        [role] if !tells_of_burden => Some(role),
        _ => None,
    }
}

/// What a sum with no label most likely is in a question on a loan.
fn role_in_loan(scan: &Scan<'_>, setting: &Setting<'_>) -> Role {
    let earlier = setting.earlier;
    let names_loan = scan.has_any(&[Class::Loan, Class::JeonseLoan]);
    // With neither a sum nor a rate, the last answer asked for figures.
    let was_asked = setting.goes_on && earlier.loan_amount().is_none() && earlier.rate.is_none();
    let is_answer = was_asked && !scan.has(Class::Suppose);
    // "그럼 3억이면?"
    if let Some(varied) = earlier.varied
        && !matches!(varied, Role::Burden(_))
        && setting.goes_on
        && !names_loan
        && !is_answer
    {
        return varied;
    }
    // "10억이면 한도가 얼마예요?"
    let asks_limit = scan.has(Class::Limit) && !scan.has(Class::Payment);
    let gives_price = asks_limit || (was_asked && !names_loan);
    let is_jeonse = scan.has(Class::Jeonse)
        || (!scan.has(Class::Mortgage) && earlier.kind == Some(LoanKind::Jeonse));
    if !gives_price {
        Role::Principal
    } else if is_jeonse {
        Role::Deposit
    } else {
        Role::Value
    }
}
