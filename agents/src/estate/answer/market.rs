//! Prices and their comparison, and what an area's prices say of risk and yield.

use super::statistics::{mean_price, median, median_price, per_pyeong};
use super::turn::{Findings, Turn};
use super::{series, words};
use crate::estate::domain::{
    Conditions, Deal, DealKind, Field, Items, MarketNeed, Need, Target, View, month_name,
};
use crate::estate::text::{Language, grouped, money};
use crate::estate::{Intent, MarketFigures};

/// How many of the cheapest deals, and of the dearest, are listed.
const LISTED: usize = 3;

/// One market need, with the deals that were found for it.
pub(super) struct Market<'a> {
    /// If a neighbour's results were accepted, this is the neighbour.
    pub target: Target,
    need: &'a MarketNeed,
    /// Those in the target, of any kind and before any condition. Cheapest first.
    deals: Vec<&'a Deal>,
    conditions: Conditions,
}

impl<'a> Market<'a> {
    /// One for each market need that has a result.
    pub(super) fn all(turn: &Turn<'a>) -> Vec<Self> {
        let mut markets = Vec::new();
        for found in turn.found() {
            let (Need::Market(need), Need::Market(held), Items::Deals(deals)) = found else {
                continue;
            };
            let is_neighbour = !held.region.contains(&need.region);
            let target = if is_neighbour {
                held.target()
            } else {
                need.target()
            };
            let is_in = |deal: &&Deal| {
                let is_excluded = turn.focus.excluded.iter().any(|place| place.has(deal));
                !is_excluded && (target.complex.is_none() || target.has(deal))
            };
            markets.push(Self {
                deals: deals.iter().filter(is_in).collect(),
                conditions: turn.focus.conditions(),
                target,
                need,
            });
        }
        markets
    }

    fn of_kind(&self, kind: DealKind) -> Vec<&'a Deal> {
        self.deals
            .iter()
            .copied()
            .filter(|deal| deal.kind == kind)
            .collect()
    }

    pub(super) fn matching(&self, kind: DealKind) -> Vec<&'a Deal> {
        let mut deals = self.of_kind(kind);
        deals.retain(|deal| self.conditions.hold(deal));
        deals
    }

    pub(super) fn shown(&self, turn: &Turn<'_>) -> DealKind {
        let asked = turn
            .focus
            .deal
            .filter(|_| turn.understanding.market || turn.understanding.risk);
        self.need.deal.or(asked).unwrap_or(DealKind::Sale)
    }

    /// The median sale of the complex and size, with the name of what it is the median of.
    pub(super) fn home_value(&self, language: Language) -> Option<(u64, String)> {
        let complex = self.target.complex.as_ref()?;
        let mut size = self.conditions.clone();
        size.retain(|field| field == Field::Area);
        let mut sales = self.of_kind(DealKind::Sale);
        sales.retain(|deal| size.hold(deal));
        // Across sizes, the median is the value of no home, and a small one would look safe.
        let areas = || sales.iter().map(|deal| deal.area);
        if size.is_empty() && areas().max()? > areas().min()? + areas().min()? / 10 {
            return None;
        }
        Some((
            median_price(&sales)?,
            format!("{complex}{}", words::conditions(&size, language)),
        ))
    }

    /// Adds one paragraph and one set of figures, and a paragraph for each other kind of deal asked for.
    pub(super) fn report(&self, turn: &Turn<'_>, findings: &mut Findings) {
        let language = turn.language();
        let shown = self.shown(turn);
        let deals = self.matching(shown);
        let mut lines = self.lines(turn, shown, &deals);
        if turn.focus.view == View::Trend && !deals.is_empty() {
            lines.extend(series::trend(&self.target, &deals, language, findings));
        }
        if turn.understanding.risk {
            lines.push(self.jeonse_ratio(language));
        }
        if turn.understanding.invest {
            lines.extend(self.rent_yield(language));
        }
        findings.paragraphs.push(lines.join("\n  "));
        findings.market.push(MarketFigures {
            region: self.target.name().into(),
            count: deals.len(),
            mean: mean_price(&deals),
            median: median_price(&deals).unwrap_or(0),
        });
        for &kind in &turn.understanding.other_deals {
            let lines = self.lines(turn, kind, &self.matching(kind));
            findings.paragraphs.push(lines.join("\n  "));
        }
    }

    fn lines(&self, turn: &Turn<'_>, kind: DealKind, deals: &[&Deal]) -> Vec<String> {
        let language = turn.language();
        let subject = words::subject(&self.target, self.need.property, Some(kind), language);
        let subject = subject + &words::conditions(&self.conditions, language);
        let held = self.of_kind(kind);
        let count = grouped(deals.len() as u64);
        let wider = grouped(held.len() as u64);
        let count =
            if turn.understanding.intent == Intent::DataFiltering && deals.len() < held.len() {
                say!(language, "{wider}건 → {count}건", "{wider} → {count} deals")
            } else {
                say!(language, "{count}건", "{count} deals")
            };
        let mut lines = match period(deals) {
            Some(period) => vec![format!("{subject}: {count} ({period})")],
            None if self.conditions.is_empty() => {
                vec![say!(
                    language,
                    "{subject}: 자료가 없습니다.",
                    "{subject}: there is no data for it."
                )]
            }
            None => vec![say!(
                language,
                "{subject}: 조건에 맞는 거래가 없습니다 ({count}).",
                "{subject}: nothing matches ({count})."
            )],
        };
        if !deals.is_empty() && turn.focus.view == View::Figures {
            lines.extend(prices(deals, language));
        }
        if deals.is_empty() && self.conditions.on(Field::Month).is_some() {
            // Reused evidence may be wider than the search, which must not change the period.
            let mut searched = held.clone();
            searched.retain(|deal| self.need.bounds.hold(deal));
            lines.extend(period(&searched).map(|period| {
                say!(
                    language,
                    "거래가 있는 기간: {period}",
                    "There are deals for {period}."
                )
            }));
        }
        lines.extend(self.gaps(&held, language));
        lines
    }

    /// Says how many deals a condition left out only because their file does not give its field.
    fn gaps(&self, held: &[&Deal], language: Language) -> Vec<String> {
        let mut fields: Vec<_> = self
            .conditions
            .iter()
            .map(|condition| condition.field)
            .collect();
        fields.dedup();
        let mut lines = Vec::new();
        for field in fields {
            let is_silent = |deal: &&&Deal| {
                let mut others = self.conditions.iter().filter(|other| other.field != field);
                field.of(deal).is_none() && others.all(|other| other.holds(deal))
            };
            let count = held.iter().filter(is_silent).count();
            let name = words::field(field, language);
            if count > 0 {
                lines.push(say!(
                    language,
                    "{name} 정보가 없는 {count}건은 뺐습니다.",
                    "{count} deals do not give the {name}, and are left out."
                ));
            }
        }
        lines
    }

    /// It is context only, and so names no level of risk.
    fn jeonse_ratio(&self, language: Language) -> String {
        let unit_price =
            |kind| per_pyeong(&self.matching(kind), |deal| deal.price).filter(|won| *won > 0);
        let Some((sale, jeonse)) = unit_price(DealKind::Sale).zip(unit_price(DealKind::Jeonse))
        else {
            return say!(
                language,
                "매매와 전세 자료가 모두 있어야 전세가율을 낼 수 있습니다.",
                "The jeonse-to-price ratio needs both sales and jeonse deals."
            );
        };
        let ratio = 100.0 * jeonse as f64 / sale as f64;
        say!(
            language,
            "참고로 이곳의 전세가율은 {ratio:.1}%입니다 (평당 중앙값 기준). 한 집의 위험은 그 집의 값과 빚으로 따집니다.",
            "For context, jeonse here is {ratio:.1}% of the sale price (medians per pyeong). One home's risk depends on its own value and debts."
        )
    }

    fn rent_yield(&self, language: Language) -> Option<String> {
        let leases = self.matching(DealKind::Monthly);
        let price = per_pyeong(&self.matching(DealKind::Sale), |deal| deal.price)?;
        let deposit = per_pyeong(&leases, |deal| deal.price)?;
        let invested = price
            .checked_sub(deposit)
            .filter(|invested| *invested > 0)?;
        let rate = 1200.0 * per_pyeong(&leases, |deal| deal.rent)? as f64 / invested as f64;
        Some(say!(
            language,
            "임대 수익률 연 {rate:.2}% (연 월세 ÷ (매매가 − 보증금), 평당 중앙값 기준, 세금과 비용 제외)",
            "Rent yield {rate:.2}% a year (rent ÷ (price − deposit), medians per pyeong, before tax and costs)"
        ))
    }
}

fn period(deals: &[&Deal]) -> Option<String> {
    let months = || deals.iter().filter_map(|deal| Field::Month.of(deal));
    let first = month_name(months().min()?);
    let last = month_name(months().max()?);
    Some(if first == last {
        first
    } else {
        format!("{first} ~ {last}")
    })
}

/// `deals` come cheapest first, and are not empty.
fn prices(deals: &[&Deal], language: Language) -> Vec<String> {
    let money = |won: Option<u64>| money(won.unwrap_or(0), language);
    let middle = money(median_price(deals));
    let mean = money(Some(mean_price(deals)));
    let unit = money(per_pyeong(deals, |deal| deal.price));
    let mut lines = vec![say!(
        language,
        "중앙값 {middle}, 평균 {mean}, 전용 평당 {unit}",
        "Median {middle}, mean {mean}, {unit} per pyeong"
    )];
    let rent = median(deals.iter().map(|deal| deal.rent));
    if rent > Some(0) {
        let rent = money(rent);
        lines.push(say!(
            language,
            "위 금액은 보증금이고, 월세 중앙값은 {rent}입니다.",
            "Those are deposits; the median rent is {rent} a month."
        ));
    }
    let cheapest = listed(deals.iter(), language);
    lines.push(say!(
        language,
        "가장 싼 거래: {cheapest}",
        "Cheapest: {cheapest}"
    ));
    if deals.len() > LISTED {
        let dearest = listed(deals[LISTED..].iter().rev(), language);
        lines.push(say!(
            language,
            "가장 비싼 거래: {dearest}",
            "Dearest: {dearest}"
        ));
    }
    lines
}

fn listed<'a>(deals: impl Iterator<Item = &'a &'a Deal>, language: Language) -> String {
    let describe = |deal: &&Deal| {
        let area = words::area(deal.area);
        let price = money(deal.price, language);
        let mut text = format!("{} {area} {price}", deal.name);
        if deal.rent > 0 {
            text += &format!("/{}", money(deal.rent, language));
        }
        text.trim().to_owned()
    };
    deals
        .take(LISTED)
        .map(describe)
        .collect::<Vec<_>>()
        .join("; ")
}

pub(super) fn comparison(language: Language, all: &[MarketFigures]) -> Option<String> {
    let mut ranked: Vec<_> = all.iter().filter(|figures| figures.median > 0).collect();
    ranked.sort_by_key(|figures| std::cmp::Reverse(figures.median));
    let (top, rest) = ranked.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let relative = |other: &&MarketFigures| {
        format!(
            "{} {:.0}",
            other.region,
            100.0 * other.median as f64 / top.median as f64
        )
    };
    let rest = rest.iter().map(relative).collect::<Vec<_>>().join(", ");
    let top = &top.region;
    Some(say!(
        language,
        "중앙값 비교: {top} 100, {rest}",
        "Medians compared: {top} 100, {rest}"
    ))
}
