//! Loan products by rate, with what each would lend and cost.

use std::collections::HashSet;

use super::payment::Schedule;
use crate::estate::domain::{Loan, LoanKind, Property};
use crate::estate::finance::figures::percent_of;
use crate::estate::text::{Language, money};

const SHOWN: usize = 5;

/// What the products are priced for.
pub(super) struct Request {
    /// The price or the deposit.
    pub base: Option<u64>,
    pub principal: Option<u64>,
    /// The most that regulation allows.
    pub limit: Option<u64>,
    /// Each product's own rate takes the place of this one's.
    pub schedule: Schedule,
}

/// The cheapest option of each product that suits the home. `loans` come by rate.
pub(super) fn suitable(loans: &[Loan], property: Property) -> Vec<&Loan> {
    let mut seen = HashSet::new();
    loans
        .iter()
        .filter(|loan| {
            loan.for_apartments
                .is_none_or(|yes| yes == (property == Property::Apartment))
        })
        // An interest-only mortgage would look far cheaper than it is beside the others.
        .filter(|loan| loan.kind == LoanKind::Jeonse || loan.amortising)
        .filter(|loan| seen.insert((&loan.lender, &loan.product)))
        .collect()
}

pub(super) fn listing(products: &[&Loan], request: &Request, language: Language) -> Vec<String> {
    let Some(month) = products.iter().map(|loan| loan.month.as_str()).max() else {
        return vec![say!(
            language,
            "대출 상품 자료가 없습니다.",
            "There is no data on loan products."
        )];
    };
    let month = month
        .split_at_checked(4)
        .map_or(month.into(), |(year, month)| format!("{year}-{month}"));
    let count = products.len();
    let mut lines = vec![say!(
        language,
        "상품 {count}개 중 금리가 싼 순 ({month} 공시, 상품별 최저 금리 기준):",
        "The cheapest of {count} products (disclosed {month}, each at its best rate):"
    )];
    lines.extend(
        products
            .iter()
            .take(SHOWN)
            .map(|loan| line(loan, request, language)),
    );
    lines
}

fn line(loan: &Loan, request: &Request, language: Language) -> String {
    let Loan {
        lender,
        product,
        rate,
        limit,
        ..
    } = loan;
    let head = say!(
        language,
        "- {lender} {product}: 연 {rate:.2}%부터, 한도 「{limit}」",
        "- {lender} {product}: from {rate:.2}%, limit \"{limit}\""
    );
    let by_share = request
        .base
        .zip(loan.share)
        .map(|(base, share)| percent_of(base, share));
    let own_limit = [by_share, loan.cap].into_iter().flatten().min();
    let bounds = [own_limit, request.limit, request.base];
    let most = bounds.into_iter().flatten().min();
    let limits_the_price = request.base.is_some() && own_limit.is_some();
    let schedule = Schedule {
        rate: *rate,
        ..request.schedule
    };
    match (request.principal, most) {
        (Some(principal), _) if most.is_none_or(|most| principal <= most) => {
            let payment = money(schedule.monthly(principal), language);
            say!(
                language,
                "{head} → 월 {payment}",
                "{head} → {payment} a month"
            )
        }
        (principal, Some(most)) if principal.is_some() || limits_the_price => {
            let payment = money(schedule.monthly(most), language);
            let most = money(most, language);
            say!(
                language,
                "{head} → 최대 {most}, 월 {payment}",
                "{head} → up to {most}, {payment} a month"
            )
        }
        _ => head,
    }
}
