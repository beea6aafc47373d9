//! One question on a loan, with its gaps filled, and the wording of its figures.

use super::payment::Schedule;
use super::table::Limits;
use crate::estate::domain::{Loan, LoanKind, Property, Region};
use crate::estate::finance::figures::{Figures, Repayment, percent_of};
use crate::estate::text::{Language, grouped, money};

/// The term when none is stated.
const USUAL_MONTHS: u32 = 360;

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
pub(super) struct Case<'a> {
    pub figures: &'a Figures,
    pub context: &'a LoanContext<'a>,
    pub language: Language,
    /// The price or the deposit.
    pub base: Option<u64>,
    pub principal: Option<u64>,
    /// `None` if neither the person nor the data gives a rate.
    pub schedule: Option<Schedule>,
}

/// What a loan costs.
pub(super) struct Cost {
    pub monthly: u64,
    /// `None` without an income.
    pub dsr: Option<f64>,
}

/// The stated term and way of repaying, or else the usual ones, at this rate.
pub(super) fn schedule_at(rate: f64, figures: &Figures, kind: LoanKind) -> Schedule {
    let usual = match kind {
        LoanKind::Jeonse => Repayment::InterestOnly,
        LoanKind::Mortgage => Repayment::Level,
    };
    Schedule {
        rate,
        months: figures.months.unwrap_or(USUAL_MONTHS),
        repayment: figures.repayment.unwrap_or(usual),
    }
}

/// A percentage without the noise of floating point: 4.5, 3.85.
pub(super) fn rounded(percent: f64) -> f64 {
    (percent * 1000.0).round() / 1000.0
}

impl<'a> Case<'a> {
    /// `best_rate` is that of the cheapest product. A stated rate comes before it.
    pub(super) fn new(
        figures: &'a Figures,
        context: &'a LoanContext<'a>,
        best_rate: Option<f64>,
        language: Language,
    ) -> Self {
        let base = figures.base(context.kind).or(context.market_price);
        let by_share = base
            .zip(figures.share)
            .map(|(base, share)| percent_of(base, share));
        let shortfall = base
            .zip(figures.cash)
            .and_then(|(base, cash)| base.checked_sub(cash));
        let principal = by_share.or(figures.principal).or(shortfall);
        let rate = figures.rate.or(best_rate);
        Self {
            figures,
            context,
            language,
            base,
            principal: principal.filter(|won| *won > 0),
            schedule: rate.map(|rate| schedule_at(rate, figures, context.kind)),
        }
    }

    pub(super) fn money(&self, won: u64) -> String {
        money(won, self.language)
    }

    pub(super) fn term(&self, months: u32) -> String {
        match (months / 12, months % 12) {
            (years, 0) => say!(self.language, "{years}년", "{years} years"),
            _ => say!(self.language, "{months}개월", "{months} months"),
        }
    }

    /// How the question was read.
    pub(super) fn reading(&self) -> String {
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
        if let Some(share) = figures.share {
            parts.push(say!(language, "대출 비율 {share}%", "{share}% borrowed"));
        }
        if let Some(rate) = figures.rate.map(rounded) {
            parts.push(say!(language, "금리 {rate}%", "rate {rate}%"));
        }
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

    /// Adds the lines on what `principal` costs. Returns `None` if there is no rate.
    pub(super) fn cost(&self, principal: u64, lines: &mut Vec<String>) -> Option<Cost> {
        let language = self.language;
        let Some(schedule) = self.schedule else {
            lines.push(say!(
                language,
                "금리를 알려 주시면 월 상환액을 계산해 드립니다.",
                "Give the rate for the monthly payment."
            ));
            return None;
        };
        let monthly = schedule.monthly(principal);
        let sum = self.money(principal);
        let payment = grouped(monthly);
        let terms = self.terms(schedule);
        lines.push(say!(
            language,
            "{sum}을 빌리면 월 {payment}원 ({terms})",
            "{sum} costs {payment} won a month ({terms})"
        ));

        let Some(income) = self.figures.income.filter(|won| *won > 0) else {
            return Some(Cost { monthly, dsr: None });
        };
        let others = 12.0 * self.figures.other_payments.unwrap_or(0) as f64;
        let dsr =
            (10_000.0 * (schedule.yearly(principal) + others) / income as f64).round() / 100.0;
        lines.push(say!(
            language,
            "DSR {dsr:.1}% (1년 상환액 ÷ 연소득. 말씀하지 않은 대출과 스트레스 금리는 제외)",
            "DSR {dsr:.1}% (a year's payments ÷ income, without unstated debts or the stress rate)"
        ));
        Some(Cost {
            monthly,
            dsr: Some(dsr),
        })
    }
}
