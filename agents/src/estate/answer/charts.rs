//! The charts that go with a reply, for the inspector to draw.

use serde_json::{Value as Json, json};

use crate::estate::Reply;
use crate::estate::domain::{Ranking, View};

const MEDIAN: &str = "중위값 · median";

/// `None` unless there are points to compare.
fn chart<'a>(
    title: &str,
    unit: &str,
    points: impl Iterator<Item = (&'a String, u64)>,
) -> Option<Json> {
    let points: Vec<_> = points
        .map(|(label, value)| json!({ "label": label, "value": value }))
        .collect();
    (points.len() > 1).then(|| json!({ "title": title, "unit": unit, "points": points }))
}

/// A chart for each trend, for a ranking, or for the medians of several places.
pub(in crate::estate) fn charts(reply: &Reply, view: View) -> Vec<Json> {
    let ranked = reply.ranking.iter();
    let single = match view {
        View::Trend => {
            let trends = reply.series.chunk_by(|a, b| a.region == b.region);
            let charts = trends.filter_map(|months| {
                let title = format!("{} {MEDIAN}", months[0].region);
                chart(
                    &title,
                    "₩",
                    months.iter().map(|row| (&row.month, row.median)),
                )
            });
            return charts.collect();
        }
        View::Ranking(Ranking { by_count: true, .. }) => chart(
            "거래 건수 · deals",
            "",
            ranked.map(|row| (&row.region, row.count as u64)),
        ),
        View::Ranking(_) => chart(MEDIAN, "₩", ranked.map(|row| (&row.region, row.median))),
        View::Figures => {
            let with_deals = reply.market.iter().filter(|figures| figures.count > 0);
            chart(
                MEDIAN,
                "₩",
                with_deals.map(|figures| (&figures.region, figures.median)),
            )
        }
    };
    single.into_iter().collect()
}
