//! From everyday words to legal ones.

use std::sync::LazyLock;

use super::text::{Phrasing, Text};
use crate::assistants::text::table;

pub(super) const DEPOSIT_PROTECTION: &str = "보증금 보호";

const AND: &str = " + ";

/// Topics that are close, with how close.
const RELATED: [(&str, &str, f64); 2] = [
    ("차임 인상", "차임 인하", 0.9),
    ("차임 인상", "계약갱신 요구", 0.6),
];

fn terms(topic: &str) -> Option<&'static str> {
    table(include_str!("topics.tsv"))
        .find(|cells| cells[0] == topic)
        .map(|cells| cells[1])
}

/// The known topic that the text is about, or two if they match equally well.
pub(super) fn find(text: &Text) -> Option<String> {
    static TOPICS: LazyLock<Vec<(&str, Vec<Phrasing>)>> = LazyLock::new(|| {
        let (groups, topics): (Vec<_>, Vec<_>) =
            table(include_str!("topics.tsv")).partition(|cells| cells[0].starts_with('='));
        let expand = |text: String, group: &Vec<&str>| {
            text.replace(
                &format!("<{}>", &group[0][1..]),
                &format!("(?:{})", group[1]),
            )
        };
        let phrasing = |cell: &&str| Phrasing::new(&groups.iter().fold((*cell).into(), expand));
        topics
            .iter()
            .map(|cells| (cells[0], cells[2..].iter().map(phrasing).collect()))
            .collect()
    });
    let scores: Vec<_> = TOPICS
        .iter()
        .map(|(_, phrasings)| {
            phrasings
                .iter()
                .filter(|phrasing| phrasing.is_in(text))
                .count()
        })
        .collect();
    let best = scores.iter().max().filter(|best| **best > 0)?;
    let tied = TOPICS
        .iter()
        .zip(&scores)
        .filter(|(_, score)| *score == best)
        .map(|((name, _), _)| *name);
    Some(tied.take(2).collect::<Vec<_>>().join(AND))
}

/// The text, followed by the legal words for its everyday ones.
pub(super) fn with_synonyms(text: &str) -> String {
    let applying = table(include_str!("synonyms.tsv"))
        .filter(|cells| cells[0].split(' ').any(|word| text.contains(word)));
    applying.fold(text.to_owned(), |text, cells| text + " " + cells[1])
}

/// What to search the statutes for, for each of the one or two topics.
pub(super) fn queries(topic: &str) -> Vec<String> {
    topic
        .split(AND)
        .map(|topic| terms(topic).map_or_else(|| with_synonyms(topic), String::from))
        .collect()
}

pub(super) fn likeness(a: &str, b: &str) -> f64 {
    let related = RELATED
        .iter()
        .find(|(x, y, _)| [a, b] == [*x, *y] || [a, b] == [*y, *x]);
    // Only the very same topic is exact: other spacing gives other results.
    related.map_or_else(
        || {
            if a == b {
                1.0
            } else {
                strsim::sorensen_dice(a, b).min(0.99)
            }
        },
        |(.., likeness)| *likeness,
    )
}
