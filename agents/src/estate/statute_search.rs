//! Finding articles: BM25 over Hangul bigrams, which needs no knowledge of Korean grammar.

use std::collections::{BTreeSet, HashMap};

use super::need::Article;
use crate::bm25::Index;

/// An article's title counts as this many copies of its words.
const TITLE_WEIGHT: usize = 4;

fn bigrams(text: &str) -> impl Iterator<Item = [char; 2]> {
    text.chars()
        .zip(text.chars().skip(1))
        .map(<[char; 2]>::from)
        .filter(|pair| pair.iter().all(|c| c.is_alphanumeric()))
}

/// Each article's score for the query, as a share of the best.
pub(super) fn scores(articles: &[Article], query: &str) -> Vec<f64> {
    // Every other bigram is term 0, which adds only to the length.
    let wanted: HashMap<_, _> = bigrams(query).zip(1..).collect();
    let terms = |text| {
        bigrams(text)
            .map(|pair| wanted.get(&pair).copied().unwrap_or(0))
            .collect::<Vec<_>>()
    };
    let mut index = Index::default();
    for (at, article) in articles.iter().enumerate() {
        index.add(at, &terms(&article.title).repeat(TITLE_WEIGHT));
        index.add(at, &terms(&article.text));
    }
    index
        .scores(&wanted.into_values().collect(), 0.75)
        .into_iter()
        .map(f64::from)
        .collect()
}

/// The articles with a score above zero, best first.
pub(super) fn ranked(articles: &[Article], scores: Vec<f64>) -> Vec<&Article> {
    let mut scored: Vec<_> = articles
        .iter()
        .zip(scores)
        .filter(|(_, score)| *score > 0.0)
        .collect();
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored.into_iter().map(|(article, _)| article).collect()
}

/// Orders the articles found for a topic by the question itself too. The best two keep their places.
pub(super) fn refined<'a>(articles: &'a [Article], question: &str) -> Vec<&'a Article> {
    let blend = |(rank, score): (usize, f64)| 4.0 / (rank as f64 + 1.0) + 0.6 * score;
    ranked(
        articles,
        scores(articles, question)
            .into_iter()
            .enumerate()
            .map(blend)
            .collect(),
    )
}

/// The share of the query's bigrams that the text has.
pub(super) fn overlap(query: &str, text: &str) -> f64 {
    let (wanted, held): (BTreeSet<_>, BTreeSet<_>) =
        (bigrams(query).collect(), bigrams(text).collect());
    wanted.intersection(&held).count() as f64 / wanted.len().max(1) as f64
}
