//! A loan's payment, its share of income and its limit.

mod limit;

use serde::{Deserialize, Serialize};

use super::figures::{Figures, Repayment};
use super::limits::Limits;
use super::payment::Schedule;
use super::products::{self, Request};
use crate::estate::amount::{grouped, money};
use crate::estate::language::Language;
use crate::estate::need::{Loan, LoanKind, Property};
use crate::estate::region::Region;

/// The term when none is stated.
const USUAL_MONTHS: u32 = 360;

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

/// What an answer on loans needs besides the person's figures.
pub(in crate::estate) struct LoanContext<'a> {
    pub kind: LoanKind,
    /// Where the home is, even if there are no deals for it.
    pub region: Option<&'a Region>,
    /// The price or deposit that the market gives. A stated one comes first.
    pub market_price: Option<u64>,
    pub property: Property,
    /// By rate. It may be empty.
    pub products: &'a [Loan],
    pub limits: &'a Result<Limits, String>,
}

/// The figures of one question, with the gaps filled that can be.
struct Case<'a> {
    figures: &'a Figures,
    context: &'a LoanContext<'a>,
    language: Language,
    /// The price or the deposit.
    base: Option<u64>,
    principal: Option<u64>,
    /// `None` if neither the person nor the data gives a rate.
    schedule: Option<Schedule>,
}

/// The answer and its figures.
pub(in crate::estate) fn advise_loan(
    figures: &Figures,
    context: &LoanContext<'_>,
    language: Language,
) -> (String, Option<LoanFigures>) {
    let products = products::suitable(context.products, context.property);
    let base = figures.base(context.kind).or(context.market_price);
    let by_share = base
        .zip(figures.share)
        .map(|(base, share)| (base as f64 * share / 100.0).round() as u64);
    let shortfall = base
        .zip(figures.cash)
        .and_then(|(base, cash)| base.checked_sub(cash));
    let rate = figures.rate.or(products.first().map(|loan| loan.rate));
    let schedule = Schedule {
        rate: rate.unwrap_or(0.0),
        months: figures.months.unwrap_or(USUAL_MONTHS),
        repayment: figures.repayment.unwrap_or(match context.kind {
            LoanKind::Jeonse => Repayment::InterestOnly,
            LoanKind::Mortgage => Repayment::Level,
        }),
    };
    let case = Case {
        figures,
        context,
        language,
        base,
        principal: by_share
            .or(figures.principal)
            .or(shortfall)
            .filter(|won| *won > 0),
        schedule: rate.map(|_| schedule),
    };

    let mut lines = vec![case.reading()];
    let mut result = LoanFigures::default();
    if let Some(principal) = case.principal {
        case.payment(principal, &mut result, &mut lines);
    }
    if context.kind == LoanKind::Mortgage {
        result.limit = case.limit(&mut lines);
    }
    match (case.principal, result.limit) {
        (Some(principal), Some(limit)) if principal > limit => {
            let excess = money(principal - limit, language);
            lines.push(say!(
                language,
                "빌리려는 금액이 한도를 {excess} 넘습니다.",
                "The sum to borrow is {excess} over the limit."
            ));
        }
        (None, Some(limit)) if limit > 0 => case.payment(limit, &mut result, &mut lines),
        (None, None) => lines.push(say!(
            language,
            "빌릴 금액을 알려 주시면 월 상환액을 계산해 드립니다.",
            "Give the sum to borrow for the monthly payment."
        )),
        _ => {}
    }
    if figures.programme {
        lines.push(say!(
            language,
            "정책 대출(디딤돌, 버팀목 등)의 자격, 금리와 한도는 자료에 없어 반영하지 않았습니다.",
            "State programmes have their own rates and limits, which are not applied here."
        ));
    }
    let request = Request {
        base,
        principal: case.principal,
        limit: result.limit,
        schedule,
    };
    lines.extend(products::listing(&products, &request, language));
    lines.push(say!(
        language,
        "실제 한도와 금리는 금융기관의 심사로 정해집니다.",
        "The lender's screening sets the real limit and rate."
    ));
    (
        lines.join("\n  "),
        (result != LoanFigures::default()).then_some(result),
    )
}

/// A percentage without the noise of floating point: 4.5, 3.85.
fn rounded(percent: f64) -> f64 {
    (percent * 1000.0).round() / 1000.0
}

impl Case<'_> {
    fn money(&self, won: u64) -> String {
        money(won, self.language)
    }

    fn term(&self, months: u32) -> String {
        match (months / 12, months % 12) {
            (years, 0) => say!(self.language, "{years}년", "{years} years"),
            _ => say!(self.language, "{months}개월", "{months} months"),
        }
    }

    /// How the question was read.
    fn reading(&self) -> String {
        let Self {
            figures, language, ..
        } = *self;
        let (title, mut base) = match self.context.kind {
            LoanKind::Jeonse => (
                say!(language, "전세자금대출", "Jeonse loan"),
                say!(language, "보증금", "deposit"),
            ),
            LoanKind::Mortgage => (
                say!(language, "주택담보대출", "Mortgage"),
                say!(language, "집값", "price"),
            ),
        };
        if figures.base(self.context.kind).is_none() {
            base = say!(language, "실거래 기준 {base}", "market {base}");
        }
        let sums = [
            (say!(language, "대출금", "borrowing"), self.principal),
            (base, self.base),
            (say!(language, "자기 자금", "cash"), figures.cash),
            (say!(language, "연소득", "yearly income"), figures.income),
            (
                say!(language, "다른 대출의 월 상환액", "other monthly payments"),
                figures.other_payments,
            ),
        ];
        let stated =
            |(name, won): (String, Option<u64>)| Some(format!("{name} {}", self.money(won?)));
        let mut parts: Vec<_> = sums.into_iter().filter_map(stated).collect();
        parts.extend(
            figures
                .share
                .map(|share| say!(language, "대출 비율 {share}%", "{share}% borrowed")),
        );
        parts.extend(
            figures
                .rate
                .map(rounded)
                .map(|rate| say!(language, "금리 {rate}%", "rate {rate}%")),
        );
        parts.extend(figures.months.map(|months| self.term(months)));
        if parts.is_empty() {
            title
        } else {
            format!("{title}: {}", parts.join(", "))
        }
    }

    /// The rate, term and way of repaying, with those marked that the person did not state.
    fn terms(&self, schedule: Schedule) -> String {
        let language = self.language;
        let rate = rounded(schedule.rate);
        let rate = match self.figures.rate {
            Some(_) => say!(language, "연 {rate}%", "{rate}%"),
            None => say!(
                language,
                "공시 최저 금리 연 {rate}% 가정",
                "assuming the best disclosed rate, {rate}%"
            ),
        };
        let mut term = self.term(schedule.months);
        if self.figures.months.is_none() {
            term = say!(language, "{term} 가정", "assuming {term}");
        }
        match schedule.repayment {
            Repayment::Level => say!(
                language,
                "{rate}, {term}, 원리금균등",
                "{rate}, {term}, level payments"
            ),
            Repayment::EqualPrincipal => say!(
                language,
                "{rate}, {term}, 원금균등의 첫 달",
                "{rate}, {term}, the first month of equal principal"
            ),
            Repayment::InterestOnly => {
                say!(language, "{rate}, 이자만 납부", "{rate}, interest only")
            }
        }
    }

    fn payment(&self, principal: u64, result: &mut LoanFigures, lines: &mut Vec<String>) {
        let language = self.language;
        let Some(schedule) = self.schedule else {
            lines.push(say!(
                language,
                "금리를 알려 주시면 월 상환액을 계산해 드립니다.",
                "Give the rate for the monthly payment."
            ));
            return;
        };
        let monthly = schedule.monthly(principal);
        result.monthly = Some(monthly);
        let (sum, monthly, terms) = (
            self.money(principal),
            grouped(monthly),
            self.terms(schedule),
        );
        lines.push(say!(
            language,
            "{sum}을 빌리면 월 {monthly}원 ({terms})",
            "{sum} costs {monthly} won a month ({terms})"
        ));

        let Some(income) = self.figures.income.filter(|won| *won > 0) else {
            return;
        };
        let others = 12.0 * self.figures.other_payments.unwrap_or(0) as f64;
        let dsr =
            (10_000.0 * (schedule.yearly(principal) + others) / income as f64).round() / 100.0;
        result.dsr = Some(dsr);
        lines.push(say!(
            language,
            "DSR {dsr:.1}% (1년 상환액 ÷ 연소득. 말씀하지 않은 대출과 스트레스 금리는 제외)",
            "DSR {dsr:.1}% (a year's payments ÷ income, without unstated debts or the stress rate)"
        ));
    }
}
