//! Prices, their comparison, and what they say of risk and yield.

use super::words::{self, describe, money};
use super::{Findings, Language, Turn};
use crate::estate::amount::grouped;
use crate::estate::need::{AREA_UNIT, Deal, DealKind, MarketNeed, Need, PYEONG};
use crate::estate::{Intent, MarketFigures};

fn median(values: impl Iterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    Some(
        values
            .get(values.len() / 2)?
            .midpoint(values[(values.len() - 1) / 2]),
    )
}

fn mean(deals: &[&Deal]) -> u64 {
    let count = deals.len().max(1) as u128;
    ((deals
        .iter()
        .map(|deal| u128::from(deal.price))
        .sum::<u128>()
        + count / 2)
        / count) as u64
}

/// The median for one 평 of exclusive area, so that homes of different sizes compare.
fn per_pyeong<'a>(deals: impl Iterator<Item = &'a Deal>, sum: fn(&Deal) -> u64) -> Option<u64> {
    median(
        deals.map(|deal| {
            (sum(deal) as f64 / (deal.area as f64 / AREA_UNIT / PYEONG)).round() as u64
        }),
    )
}

/// Adds one paragraph and one set of figures. `held` is what `all` was found for, and may be wider.
pub(super) fn report(
    turn: &Turn<'_>,
    need: &MarketNeed,
    held: &MarketNeed,
    shown: DealKind,
    all: &[Deal],
    findings: &mut Findings,
) {
    let language = turn.language();
    let deals: Vec<_> = all
        .iter()
        .filter(|deal| deal.kind == shown && need.bounds.hold(deal))
        .collect();
    // If a neighbour's results were accepted, the figures go by the neighbour's name.
    let subject = describe(
        &Need::Market(MarketNeed {
            region: held.region.clone(),
            deal: Some(shown),
            ..need.clone()
        }),
        language,
    );
    let figures = MarketFigures {
        region: held.region.name().into(),
        count: deals.len(),
        mean: mean(&deals),
        median: median(deals.iter().map(|deal| deal.price)).unwrap_or(0),
    };
    let (count, wider) = (
        grouped(figures.count as u64),
        all.iter().filter(|deal| deal.kind == shown).count(),
    );
    let count = match (
        turn.understanding.intent == Intent::DataFiltering && held.bounds != need.bounds,
        grouped(wider as u64),
    ) {
        (true, wider) => say!(language, "{wider}건 → {count}건", "{wider} → {count} deals"),
        (false, _) => say!(language, "{count}건", "{count} deals"),
    };
    let mut lines = match period(&deals) {
        Some(period) => [
            vec![format!("{subject}: {count} ({period})")],
            prices(&deals, &figures, language),
        ]
        .concat(),
        None if need.bounds.is_open() => {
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
    if turn.understanding.risk {
        lines.extend(risk(
            all,
            turn.focus
                .amount
                .filter(|_| turn.understanding.intent == Intent::RiskAnalysis),
            language,
        ));
    } else if need.deal.is_none() && !deals.is_empty() {
        lines.push(say!(
            language,
            "거래 유형을 정하지 않아 매매를 보여 드립니다.",
            "No deal type was named, so these are sales."
        ));
    }
    lines.extend(rent_yield(all, language).filter(|_| turn.understanding.invest));
    findings.paragraphs.push(lines.join("\n  "));
    findings.market.push(figures);
}

fn period(deals: &[&Deal]) -> Option<String> {
    let months = || deals.iter().map(|deal| deal.month);
    let mut ends = vec![months().min()?, months().max()?];
    ends.dedup();
    Some(
        ends.iter()
            .map(|month| format!("{}-{:02}", month / 100, month % 100))
            .collect::<Vec<_>>()
            .join(" ~ "),
    )
}

/// `deals` come cheapest first, and are not empty.
fn prices(deals: &[&Deal], figures: &MarketFigures, language: Language) -> Vec<String> {
    let unit = per_pyeong(deals.iter().copied(), |deal| deal.price).unwrap_or(0);
    let [median_price, mean, unit] =
        [figures.median, figures.mean, unit].map(|won| money(won, language));
    let mut lines = vec![say!(
        language,
        "중앙값 {median_price}, 평균 {mean}, 전용 평당 {unit}",
        "Median {median_price}, mean {mean}, {unit} per pyeong"
    )];
    if let Some(rent) = median(deals.iter().map(|deal| deal.rent))
        .filter(|rent| *rent > 0)
        .map(|won| money(won, language))
    {
        lines.push(say!(
            language,
            "위 금액은 보증금이고, 월세 중앙값은 {rent}입니다.",
            "Those are deposits; the median rent is {rent} a month."
        ));
    }
    let cheap = |deal: &&Deal| {
        let rent = Some(deal.rent)
            .filter(|rent| *rent > 0)
            .map(|rent| format!("/{}", money(rent, language)))
            .unwrap_or_default();
        format!(
            "{} {} {}{rent}",
            deal.name,
            words::area(deal.area),
            money(deal.price, language)
        )
        .trim()
        .to_owned()
    };
    let cheapest = deals
        .iter()
        .take(3)
        .map(cheap)
        .collect::<Vec<_>>()
        .join("; ");
    lines.push(say!(
        language,
        "가장 싼 거래: {cheapest}",
        "Cheapest: {cheapest}"
    ));
    lines
}

fn of_kind(deals: &[Deal], kind: DealKind) -> impl Iterator<Item = &Deal> {
    deals.iter().filter(move |deal| deal.kind == kind)
}

fn risk(deals: &[Deal], deposit: Option<u64>, language: Language) -> Vec<String> {
    let [sale, jeonse] = [DealKind::Sale, DealKind::Jeonse]
        .map(|kind| per_pyeong(of_kind(deals, kind), |deal| deal.price));
    let Some((sale, jeonse)) = sale.filter(|sale| *sale > 0).zip(jeonse) else {
        return vec![say!(
            language,
            "매매와 전세 자료가 모두 있어야 전세가율을 낼 수 있습니다.",
            "The jeonse-to-price ratio needs both sales and jeonse deals."
        )];
    };
    let ratio = 100.0 * jeonse as f64 / sale as f64;
    let level = match ratio {
        80.0.. => say!(language, "높음", "high"),
        70.0.. => say!(language, "주의", "elevated"),
        _ => say!(language, "낮음", "low"),
    };
    let mut lines = vec![say!(
        language,
        "전세가율 {ratio:.1}% (평당 중앙값 기준): 지역의 보증금 위험 {level}. 70%부터 주의, 80%부터 높음으로 보며, 집마다 등기부와 선순위 채권을 따로 확인해야 합니다.",
        "Jeonse-to-price ratio {ratio:.1}% (medians per pyeong): the area's deposit risk is {level}. 70% counts as elevated and 80% as high; check each home's register and prior claims."
    )];
    if let Some((deposit, price)) = deposit.zip(median(
        of_kind(deals, DealKind::Sale).map(|deal| deal.price),
    )) {
        let (share, deposit) = (
            100.0 * deposit as f64 / price as f64,
            money(deposit, language),
        );
        lines.push(say!(
            language,
            "보증금 {deposit}은 매매 중앙값의 {share:.1}%입니다.",
            "A deposit of {deposit} is {share:.1}% of the median sale price."
        ));
    }
    lines
}

fn rent_yield(deals: &[Deal], language: Language) -> Option<String> {
    let lease = |sum| per_pyeong(of_kind(deals, DealKind::Monthly), sum);
    let price = per_pyeong(of_kind(deals, DealKind::Sale), |deal| deal.price)?;
    let invested = price
        .checked_sub(lease(|deal| deal.price)?)
        .filter(|invested| *invested > 0)?;
    let rate = 1200.0 * lease(|deal| deal.rent)? as f64 / invested as f64;
    Some(say!(
        language,
        "임대 수익률 연 {rate:.2}% (연 월세 ÷ (매매가 − 보증금), 평당 중앙값 기준, 세금과 비용 제외)",
        "Rent yield {rate:.2}% a year (rent ÷ (price − deposit), medians per pyeong, before tax and costs)"
    ))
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
    let (top, rest) = (
        &top.region,
        rest.iter().map(relative).collect::<Vec<_>>().join(", "),
    );
    Some(say!(
        language,
        "중앙값 비교: {top} 100, {rest}",
        "Medians compared: {top} 100, {rest}"
    ))
}
