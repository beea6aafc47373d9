//! Finding a topic's articles, and judging whether earlier ones serve.
//!
//! A known topic names its articles. Any other question is searched for by BM25 over Hangul bigrams,
//! which needs no knowledge of Korean grammar, and an article is kept only if it has most of the words.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::question::{Question, Subject};
use super::{laws, passage, provisions};
use crate::assistants::text::{is_hangul, table};
use crate::bm25::Index;
use crate::estate::domain::Article;

/// Part of the source's version. Change it when a topic gets other articles, so that stored evidence
/// is not taken for all that the folder holds.
pub(in crate::estate) const SEARCH_VERSION: &str = "/2";

/// An article's title counts as this many copies of its words.
const TITLE_WEIGHT: usize = 4;

/// How much an article's cosine with the question adds to its share of the best BM25 score.
const CLOSENESS_WEIGHT: f64 = 0.5;

/// The share of the question's words that one paragraph and its article's title must have.
const MIN_COVERAGE: f64 = 0.66;

/// The most articles that a search by words gives.
const MAX_FOUND: usize = 2;

/// The most words of a question that are searched for.
const MAX_WORDS: usize = 24;

/// Topics that are close, with how close.
const RELATED: [(&str, &str, f64); 2] = [
    ("차임 인상", "차임 인하", 0.9),
    ("차임 인상", "계약갱신 요구", 0.6),
];

/// The articles for a need's topic. `closeness` is empty, or has each article's cosine with
/// [`words_to_embed`].
///
/// A law that is held but lacks the wanted article is represented by its first article, which is
/// not quoted. That is how an answer tells an old version from a law that is not in the folder.
pub(in crate::estate) fn search(all: &[Article], topic: &str, closeness: &[f64]) -> Vec<Article> {
    let first_of = |law: &str| all.iter().find(|article| article.is_of(law));
    let mut found = Vec::new();
    for subject in Question::about(topic).subjects {
        match subject {
            Subject::Topic(name) => found.extend(
                provisions::all(&name)
                    .filter_map(|row| row.find(all).or_else(|| first_of(row.law))),
            ),
            Subject::Article { law, number, .. } => {
                found.extend(laws::find(all, &law, &number).or_else(|| first_of(&law)));
            }
            Subject::Words { law, words } => {
                found.extend(by_words(all, law.as_deref(), &words, closeness));
                found.extend(law.as_deref().and_then(first_of));
            }
        }
    }
    let mut distinct = Vec::new();
    for article in found {
        if !distinct.contains(article) {
            distinct.push(article.clone());
        }
    }
    distinct
}

/// What an embedder should compare the articles with. `None` when the topic names its articles.
pub(in crate::estate) fn words_to_embed(topic: &str) -> Option<String> {
    let mut subjects = Question::about(topic).subjects.into_iter();
    subjects.find_map(|subject| match subject {
        Subject::Words { words, .. } => Some(words),
        _ => None,
    })
}

/// How alike two needs' topics are, from 0 to 1. Only the very same topic gives 1.
pub(in crate::estate) fn likeness(a: &str, b: &str) -> f64 {
    if a == b {
        return 1.0;
    }
    let is_pair = |(x, y, _): &&(&str, &str, f64)| [a, b] == [*x, *y] || [a, b] == [*y, *x];
    if let Some((.., likeness)) = RELATED.iter().find(is_pair) {
        return *likeness;
    }
    // Topics and articles with like names have other provisions, so only free words are compared.
    if let Some((law_a, words_a)) = only_words(a)
        && let Some((law_b, words_b)) = only_words(b)
        && law_a == law_b
    {
        return strsim::sorensen_dice(&words_a, &words_b).min(0.99);
    }
    0.0
}

/// The law and the words of a topic that is one search by words, and nothing else.
fn only_words(topic: &str) -> Option<(Option<String>, String)> {
    match &Question::about(topic).subjects[..] {
        [Subject::Words { law, words }] => Some((law.clone(), words.clone())),
        _ => None,
    }
}

/// How well the articles found for the `earlier` topic serve this one: 1 if they answer
/// every subject, and otherwise 0.
pub(in crate::estate) fn relevance(topic: &str, earlier: &str, articles: &[Article]) -> f64 {
    if topic == earlier {
        return 1.0;
    }
    let is_served = |subject: &Subject| match subject {
        Subject::Topic(name) => {
            let governing = provisions::all(name).next();
            governing.is_some_and(|row| row.find(articles).is_some())
        }
        Subject::Article { law, number, .. } => laws::find(articles, law, number).is_some(),
        Subject::Words { words, .. } => articles
            .iter()
            .any(|article| best_paragraph(article, words).is_some()),
    };
    f64::from(Question::about(topic).subjects.iter().all(is_served))
}

/// The words of a question that are worth searching for, in the statutes' own terms.
pub(super) fn keywords(question: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rule = |cells: Vec<&'static str>| {
            let pattern = Regex::new(cells[0]).expect("the tables hold valid patterns");
            (pattern, cells.get(1).copied().unwrap_or_default())
        };
        table(include_str!("keywords.tsv")).map(rule).collect()
    });
    let mut keywords = Vec::new();
    for word in question.split(|c: char| !c.is_alphabetic()) {
        let mut word = word.to_owned();
        for (pattern, replacement) in RULES.iter() {
            word = pattern.replace(&word, *replacement).into_owned();
        }
        if word.chars().count() > 1 && !keywords.contains(&word) {
            keywords.push(word);
        }
        if keywords.len() == MAX_WORDS {
            break;
        }
    }
    keywords.join(" ")
}

/// The paragraph that has the most of the words, if it has enough of them to be on their subject.
pub(super) fn best_paragraph(article: &Article, words: &str) -> Option<u32> {
    let words: Vec<_> = words.split(' ').collect();
    let title = article.title.replace(' ', "");
    // Words may meet in a long paragraph by chance, so one of them must be in the title.
    if !words
        .iter()
        .any(|word| word.contains(is_hangul) && title.contains(word))
    {
        return None;
    }
    // One word alone must be most of the title.
    if matches!(words[..], [word] if word.len() * 2 < title.len()) {
        return None;
    }
    let lines = passage::lines(article);
    let mut best = None;
    let mut most = 0;
    for paragraph in lines.chunk_by(|a, b| a.paragraph == b.paragraph) {
        let text: String = paragraph
            .iter()
            .flat_map(|line| line.text.split(' '))
            .collect();
        let held = words
            .iter()
            .filter(|word| title.contains(*word) || text.contains(*word));
        let count = held.count();
        if count > most {
            best = Some(paragraph[0].paragraph);
            most = count;
        }
    }
    best.filter(|_| most as f64 >= MIN_COVERAGE * words.len() as f64)
}

fn by_words<'a>(
    all: &'a [Article],
    law: Option<&str>,
    words: &str,
    closeness: &[f64],
) -> Vec<&'a Article> {
    let mut scored = Vec::new();
    for (at, (article, score)) in all.iter().zip(scores(all, words)).enumerate() {
        let in_scope = law.is_none_or(|law| article.is_of(law));
        if in_scope && best_paragraph(article, words).is_some() {
            let closeness = closeness.get(at).copied().unwrap_or(0.0);
            scored.push((article, f64::from(score) + CLOSENESS_WEIGHT * closeness));
        }
    }
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    // A special Act comes before the Civil Code.
    scored.sort_by_key(|(article, _)| article.is_of("민법"));
    scored.truncate(MAX_FOUND);
    scored.into_iter().map(|(article, _)| article).collect()
}

fn bigrams(text: &str) -> impl Iterator<Item = [char; 2]> {
    text.chars()
        .zip(text.chars().skip(1))
        .map(<[char; 2]>::from)
        .filter(|pair| pair.iter().all(|c| c.is_alphanumeric()))
}

/// Each article's score for the query, as a share of the best.
fn scores(articles: &[Article], query: &str) -> Vec<f32> {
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
    index.scores(&wanted.into_values().collect(), 0.75)
}
