//! Loans by rate, with what each would lend and cost.

use std::collections::HashSet;

use super::words::{describe, money};
use super::{Language, Turn};
use crate::estate::need::{Loan, LoanKind, Need, Property};

const SHOWN: usize = 5;

/// The disclosures give no term, so payments assume this one.
const MONTHS: i32 = 30 * 12;

/// `loans` come by rate. `price` is that of the home, or the deposit.
pub(super) fn report(turn: &Turn<'_>, need: &Need, price: Option<u64>, loans: &[Loan]) -> String {
    let (language, mut seen) = (turn.language(), HashSet::new());
    let fitting = loans.iter().filter(|loan| {
        loan.for_apartments
            .is_none_or(|yes| yes == (turn.focus.property == Property::Apartment))
    });
    // An interest-only mortgage would look far cheaper than it is beside the others.
    let comparable = fitting.filter(|loan| loan.kind == LoanKind::Jeonse || loan.amortising);
    let products: Vec<_> = comparable
        .filter(|loan| seen.insert((&loan.lender, &loan.product)))
        .collect();
    let (subject, count) = (describe(need, language), products.len());
    let Some(month) = products.iter().map(|loan| loan.month.as_str()).max() else {
        return say!(
            language,
            "{subject}: 자료가 없습니다.",
            "{subject}: there is no data for it."
        );
    };
    let month = month
        .split_at_checked(4)
        .map_or(month.into(), |(year, month)| format!("{year}-{month}"));
    let mut lines = vec![say!(
        language,
        "{subject}: 상품 {count}개 중 금리가 낮은 순 ({month} 공시)",
        "{subject}: the lowest rates of {count} products (disclosed {month})"
    )];
    lines.extend(
        products
            .iter()
            .take(SHOWN)
            .map(|loan| line(loan, price, turn.focus.income, language)),
    );
    lines.push(match (price.map(|won| money(won, language)), products[0].kind) {
        (None, _) => say!(language, "집값이나 보증금을 알려 주시면 한도와 월 상환액을 계산해 드립니다.", "Give the price or deposit for limits and monthly payments."),
        (Some(price), LoanKind::Mortgage) => say!(
            language,
            "집값 {price}, 최저 금리, 30년 분할상환 기준입니다. 규제와 심사로 한도가 줄 수 있습니다.",
            "For a price of {price}, at the lowest rate, repaid over 30 years. Regulation and screening may lower the limit."
        ),
        (Some(price), LoanKind::Jeonse) => say!(
            language,
            "보증금 {price}, 최저 금리, 이자만 내는 경우 기준입니다. 규제와 보증 심사로 한도가 줄 수 있습니다.",
            "For a deposit of {price}, at the lowest rate, paying interest only. Regulation and the guarantor may lower the limit."
        ),
    });
    lines.join("\n  ")
}

fn line(loan: &Loan, price: Option<u64>, income: Option<u64>, language: Language) -> String {
    let Loan {
        lender,
        product,
        rate,
        limit,
        ..
    } = loan;
    let head = say!(
        language,
        "{lender} {product}: 연 {rate:.2}%부터, 한도 「{limit}」",
        "{lender} {product}: from {rate:.2}%, limit \"{limit}\""
    );
    let Some(price) = price.filter(|_| loan.share.is_some() || loan.cap.is_some()) else {
        return head;
    };
    let most = (price as f64 * loan.share.unwrap_or(100.0) / 100.0)
        .round()
        .min(loan.cap.unwrap_or(u64::MAX) as f64);
    let monthly_rate = rate / 1200.0;
    let payment = match loan.kind {
        LoanKind::Mortgage if *rate == 0.0 => most / f64::from(MONTHS),
        LoanKind::Mortgage => most * monthly_rate / (1.0 - (1.0 + monthly_rate).powi(-MONTHS)),
        LoanKind::Jeonse => most * monthly_rate,
    };
    let service = income
        .map(|income| format!(", DSR {:.1}%", 1200.0 * payment / income as f64))
        .unwrap_or_default();
    let [most, payment] = [most, payment].map(|won| money(won.round() as u64, language));
    say!(
        language,
        "{head} → 최대 {most}, 월 {payment}{service}",
        "{head} → up to {most}, {payment} a month{service}"
    )
}
