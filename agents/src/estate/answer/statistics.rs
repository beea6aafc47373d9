//! Medians and means of deals, also by month and by place.

use std::collections::BTreeMap;

use crate::estate::domain::{AREA_UNIT, Deal, Field, Level, PYEONG, Ranking, Region, Target};

/// A place with fewer deals is not ranked, as its median says little.
pub(super) const MIN_RANKED_DEALS: usize = 10;

pub(super) fn median(values: impl Iterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

pub(super) fn median_price(deals: &[&Deal]) -> Option<u64> {
    median(deals.iter().map(|deal| deal.price))
}

pub(super) fn mean_price(deals: &[&Deal]) -> u64 {
    let count = deals.len().max(1) as u128;
    let total: u128 = deals.iter().map(|deal| u128::from(deal.price)).sum();
    ((total + count / 2) / count) as u64
}

/// The median for one 평 of exclusive area, so that homes of different sizes compare.
pub(super) fn per_pyeong(deals: &[&Deal], sum: fn(&Deal) -> u64) -> Option<u64> {
    let pyeong = |deal: &Deal| deal.area as f64 / AREA_UNIT / PYEONG;
    median(
        deals
            .iter()
            .map(|deal| (sum(deal) as f64 / pyeong(deal)).round() as u64),
    )
}

/// The deals of each month that has any.
pub(super) fn by_month<'a>(deals: &[&'a Deal]) -> BTreeMap<i64, Vec<&'a Deal>> {
    let mut months = BTreeMap::<_, Vec<_>>::new();
    for deal in deals {
        months
            .entry(Field::Month.of(deal).unwrap_or(0))
            .or_default()
            .push(*deal);
    }
    months
}

pub(super) struct Ranked {
    pub target: Target,
    pub count: usize,
    pub median: u64,
}

impl Ranked {
    /// The figure by which the ranking is ordered.
    pub(super) fn measure(&self, ranking: Ranking) -> u64 {
        if ranking.by_count {
            self.count as u64
        } else {
            self.median
        }
    }
}

/// The names of the place at this level that a deal is in, and its complex if that is the level.
fn group_of(deal: &Deal, level: Level) -> Option<(&[String], Option<&str>)> {
    let names = &deal.address.place.0[..];
    let is_district = |name: &&String| name.ends_with(['시', '군', '구']);
    let district = 1 + names.iter().skip(1).take_while(is_district).count();
    match level {
        Level::District => Some((names.get(..district)?, None)),
        Level::Town => Some((names.get(..district + 1)?, None)),
        Level::Complex => (!deal.name.is_empty()).then_some((names, Some(&deal.name))),
    }
}

/// Every place with enough deals, in the ranking's order.
pub(super) fn ranked(deals: &[&Deal], ranking: Ranking) -> Vec<Ranked> {
    let mut groups = BTreeMap::<_, Vec<u64>>::new();
    for deal in deals {
        if let Some(group) = group_of(deal, ranking.level) {
            groups.entry(group).or_default().push(deal.price);
        }
    }
    groups.retain(|_, prices| prices.len() >= MIN_RANKED_DEALS);
    let rows = groups.into_iter().map(|((names, complex), prices)| Ranked {
        target: Target {
            region: Region(names.into()),
            complex: complex.map(String::from),
        },
        count: prices.len(),
        median: median(prices.into_iter()).unwrap_or(0),
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by(|a, b| {
        let rising = a.measure(ranking).cmp(&b.measure(ranking));
        let order = if ranking.highest_first {
            rising.reverse()
        } else {
            rising
        };
        order.then(b.count.cmp(&a.count))
    });
    rows
}
