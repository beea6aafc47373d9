//! Laws by their names, and articles by their numbers.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::concepts::{Normalized, Words, lexicon};
use crate::assistants::text::table;
use crate::estate::domain::Article;

pub(super) const HOUSING_LEASE_ACT: &str = "주택임대차보호법";

pub(super) const DECREE: &str = " 시행령";

/// The article of a law such as `주택임대차보호법 시행령` with a number such as `제6조의3`.
pub(super) fn find<'a>(articles: &'a [Article], law: &str, number: &str) -> Option<&'a Article> {
    articles.iter().find(|article| article.is(law, number))
}

pub(super) fn is_article_number(word: &str) -> bool {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^제[0-9]+조(의[0-9]+)?$").expect("valid"));
    NUMBER.is_match(word)
}

pub(super) fn english_name(law: &str) -> Option<String> {
    let act = law.trim_end_matches(DECREE);
    let name = table(include_str!("laws.tsv")).find(|cells| cells[0] == act)?[3];
    Some(if act == law {
        name.into()
    } else {
        format!("Enforcement Decree of the {name}")
    })
}

/// The laws of `laws.tsv` that the message names, in the order of the message.
pub(super) fn named(text: &Normalized) -> Vec<(&'static str, Range<usize>)> {
    static LAWS: LazyLock<Vec<(&str, Words)>> = LazyLock::new(|| lexicon(include_str!("laws.tsv")));
    let mut named: Vec<(&str, Range<usize>)> = Vec::new();
    for (law, words) in LAWS.iter() {
        for range in words.find(text) {
            if !named
                .iter()
                .any(|(_, other)| other.contains(&(range.end - 1)))
            {
                named.push((law, range));
            }
        }
    }
    named.sort_by_key(|(_, range)| range.start);
    named
}
