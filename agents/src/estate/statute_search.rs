//! Finding articles: BM25 over Hangul bigrams, which needs no knowledge of Korean grammar.

use std::collections::{BTreeSet, HashMap};

use super::need::Article;

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// An article's title counts as this many copies of its words.
const TITLE_WEIGHT: f64 = 4.0;

fn bigrams(text: &str) -> impl Iterator<Item = [char; 2]> {
    text.chars()
        .zip(text.chars().skip(1))
        .map(<[char; 2]>::from)
        .filter(|pair| pair.iter().all(|c| c.is_alphanumeric()))
}

/// Each article's score for the query, as a share of the best.
pub(super) fn scores(articles: &[Article], query: &str) -> Vec<f64> {
    let wanted: BTreeSet<_> = bigrams(query).collect();
    let count = |article: &Article| {
        let (mut counts, mut length) = (HashMap::<_, f64>::new(), 0.0);
        let weighted = bigrams(&article.title)
            .map(|pair| (pair, TITLE_WEIGHT))
            .chain(bigrams(&article.text).map(|pair| (pair, 1.0)));
        for (pair, weight) in weighted {
            length += weight;
            if wanted.contains(&pair) {
                *counts.entry(pair).or_default() += weight;
            }
        }
        (counts, length)
    };
    let documents: Vec<_> = articles.iter().map(count).collect();
    let (all, mut scores) = (documents.len() as f64, vec![0.0; documents.len()]);
    let mean_length = documents.iter().map(|(_, length)| length).sum::<f64>() / all;
    for pair in &wanted {
        let holding = documents.iter().filter(|(counts, _)| counts.contains_key(pair)).count() as f64;
        let rarity = (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln();
        for (score, (counts, length)) in scores.iter_mut().zip(&documents) {
            if let Some(count) = counts.get(pair) {
                *score += rarity * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length / mean_length));
            }
        }
    }
    let best = scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    scores.into_iter().map(|score| score / best).collect()
}

/// The articles with a score above zero, best first.
pub(super) fn ranked(articles: &[Article], scores: Vec<f64>) -> Vec<&Article> {
    let mut scored: Vec<_> = articles.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored.into_iter().map(|(article, _)| article).collect()
}

/// Orders the articles found for a topic by the question itself too. The best two keep their places.
pub(super) fn refined<'a>(articles: &'a [Article], question: &str) -> Vec<&'a Article> {
    let blend = |(rank, score): (usize, f64)| 4.0 / (rank as f64 + 1.0) + 0.6 * score;
    ranked(articles, scores(articles, question).into_iter().enumerate().map(blend).collect())
}

/// The share of the query's bigrams that the text has.
pub(super) fn overlap(query: &str, text: &str) -> f64 {
    let (wanted, held): (BTreeSet<_>, BTreeSet<_>) = (bigrams(query).collect(), bigrams(text).collect());
    wanted.intersection(&held).count() as f64 / wanted.len().max(1) as f64
}
