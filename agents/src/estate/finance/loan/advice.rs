//! The answer to a question on a loan.

use serde::{Deserialize, Serialize};

use super::case::{Case, LoanContext, schedule_at};
use super::products::{self, Request};
use crate::estate::domain::LoanKind;
use crate::estate::finance::figures::Figures;
use crate::estate::text::{Language, money};

/// A loan's figures, in won. Each is `None` if something that it needs was not stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoanFigures {
    /// The monthly payment on the sum to borrow, or else on the limit.
    pub monthly: Option<u64>,
    /// The largest mortgage that the table of limits allows.
    pub limit: Option<u64>,
    /// A year's payments as a percentage of income.
    pub dsr: Option<f64>,
}

/// The answer and its figures.
pub(in crate::estate) fn advise_loan(
    figures: &Figures,
    context: &LoanContext<'_>,
    language: Language,
) -> (String, Option<LoanFigures>) {
    let products = products::suitable(context.products, context.property);
    let best_rate = products.first().map(|loan| loan.rate);
    let case = Case::new(figures, context, best_rate, language);

    let mut lines = vec![case.reading()];
    let result = work_out(&case, &mut lines);
    if figures.programme {
        lines.push(say!(
            language,
            "정책 대출(디딤돌, 버팀목 등)의 자격, 금리와 한도는 자료에 없어 반영하지 않았습니다.",
            "State programmes have their own rates and limits, which are not applied here."
        ));
    }
    let request = Request {
        base: case.base,
        principal: case.principal,
        limit: result.limit,
        schedule: schedule_at(0.0, figures, context.kind),
    };
    lines.extend(products::listing(&products, &request, language));
    lines.push(say!(
        language,
        "실제 한도와 금리는 금융기관의 심사로 정해집니다.",
        "The lender's screening sets the real limit and rate."
    ));
    let has_figures = result != LoanFigures::default();
    (lines.join("\n  "), has_figures.then_some(result))
}

/// Adds the lines on the payment and the limit. With no sum to borrow, the payment is on the limit.
fn work_out(case: &Case<'_>, lines: &mut Vec<String>) -> LoanFigures {
    let language = case.language;
    let mut cost = None;
    if let Some(principal) = case.principal {
        cost = case.cost(principal, lines);
    }
    let limit = match case.context.kind {
        LoanKind::Mortgage => case.limit(lines),
        LoanKind::Jeonse => None,
    };
    match (case.principal, limit) {
        (Some(principal), Some(limit)) if principal > limit => {
            let excess = money(principal - limit, language);
            lines.push(say!(
                language,
                "빌리려는 금액이 한도를 {excess} 넘습니다.",
                "The sum to borrow is {excess} over the limit."
            ));
        }
        (None, Some(limit)) if limit > 0 => cost = case.cost(limit, lines),
        (None, None) => lines.push(say!(
            language,
            "빌릴 금액을 알려 주시면 월 상환액을 계산해 드립니다.",
            "Give the sum to borrow for the monthly payment."
        )),
        _ => {}
    }
    LoanFigures {
        monthly: cost.as_ref().map(|cost| cost.monthly),
        limit,
        dsr: cost.and_then(|cost| cost.dsr),
    }
}
