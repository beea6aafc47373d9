//! Trends by month and rankings of places, each with a small chart in text.

use super::statistics::{MIN_RANKED_DEALS, by_month, median_price, ranked};
use super::turn::Findings;
use crate::estate::domain::{Deal, Ranking, Target, month_name};
use crate::estate::text::{Language, grouped, money};
use crate::estate::{MonthFigures, RankedFigures};

const BAR_WIDTH: u64 = 20;

/// A bar from zero, padded to the width of the largest.
fn bar(value: u64, largest: u64) -> String {
    let filled = (value as f64 / largest.max(1) as f64 * BAR_WIDTH as f64).round() as usize;
    "█".repeat(filled) + &"·".repeat((BAR_WIDTH as usize).saturating_sub(filled))
}

fn figures(median: u64, count: usize, language: Language) -> String {
    let median = money(median, language);
    let count = grouped(count as u64);
    say!(language, "{median} ({count}건)", "{median} ({count} deals)")
}

/// The lines of a trend. `deals` is not empty.
pub(super) fn trend(
    target: &Target,
    deals: &[&Deal],
    language: Language,
    findings: &mut Findings,
) -> Vec<String> {
    let row = |(month, deals): (i64, Vec<&Deal>)| MonthFigures {
        region: target.name().into(),
        month: month_name(month),
        count: deals.len(),
        median: median_price(&deals).unwrap_or(0),
    };
    let rows: Vec<_> = by_month(deals).into_iter().map(row).collect();
    let largest = rows.iter().map(|row| row.median).max().unwrap_or(0);
    let mut lines = Vec::new();
    for row in &rows {
        let figures = figures(row.median, row.count, language);
        lines.push(format!(
            "{} {} {figures}",
            row.month,
            bar(row.median, largest)
        ));
    }
    lines.push(match &rows[..] {
        [first, .., last] => {
            let change = 100.0 * (last.median as f64 / first.median.max(1) as f64 - 1.0);
let from = &first.month;
let to = &last.month;
            say!(
                language,
                "중앙값은 {from}에서 {to}까지 {change:+.1}%입니다. 달마다 거래된 집이 달라, 건수가 적은 달은 크게 흔들립니다.",
                "The median moved {change:+.1}% from {from} to {to}. Other homes are dealt each month, so a month with few deals swings widely."
            )
        }
        _ => say!(language, "한 달치 자료뿐이어서 추이를 알 수 없습니다.", "One month of data shows no trend."),
    });
    findings.series.extend(rows);
    lines
}

/// Adds the paragraph and the rows of a ranking.
pub(super) fn ranking(
    deals: &[&Deal],
    ranking: Ranking,
    language: Language,
    findings: &mut Findings,
) {
    let mut rows = ranked(deals, ranking);
    let all = rows.len();
    rows.truncate(ranking.length);
    let largest = rows
        .iter()
        .map(|row| row.measure(ranking))
        .max()
        .unwrap_or(0);
    let mut lines = vec![match all {
        0 => say!(
            language,
            "거래가 {MIN_RANKED_DEALS}건 이상인 곳이 없어 순위를 낼 수 없습니다.",
            "No place has {MIN_RANKED_DEALS} deals or more, so there is no ranking."
        ),
        _ => say!(
            language,
            "거래가 {MIN_RANKED_DEALS}건 이상인 {all}곳 중:",
            "Of the {all} with {MIN_RANKED_DEALS} deals or more:"
        ),
    }];
    for (position, row) in rows.into_iter().enumerate() {
        let bar = bar(row.measure(ranking), largest);
        let figures = figures(row.median, row.count, language);
        lines.push(format!("{}. {bar} {}: {figures}", position + 1, row.target));
        findings.ranking.push(RankedFigures {
            region: row.target.name().into(),
            count: row.count,
            median: row.median,
        });
    }
    findings.paragraphs.push(lines.join("\n  "));
}
