//! Decides whether an answer or a context names a fact, in either language.

use anyhow::Result;
use serde_json::Value as Json;
use stepgraph_agents::medical::{Assistant, Fact, Kind, Mention};

/// The lexicon's name for a label's name, so that two names for one thing agree.
pub(crate) fn lexicon_name(assistant: &Assistant, name: &str) -> Result<String> {
    for mention in assistant.extract(name)? {
        if mention.text == name && mention.kind != Kind::Sex {
            return Ok(mention.name);
        }
    }
    Ok(name.into())
}

/// A text with all that the assistant's reader finds in it.
pub(crate) struct Passage<'t> {
    text: &'t str,
    mentions: Vec<Mention>,
}

impl<'t> Passage<'t> {
    pub(crate) fn new(assistant: &Assistant, text: &'t str) -> Result<Self> {
        let mut mentions = Vec::new();
        for line in text.lines() {
            mentions.extend(assistant.extract(line)?);
        }
        Ok(Self { text, mentions })
    }

    /// Whether it has the fact's name or its value.
    pub(crate) fn names(&self, fact: &Fact) -> bool {
        let has_value = fact.kind != Kind::Sex
            && fact
                .value
                .as_ref()
                .is_some_and(|value| self.text.contains(value));
        has_value || self.mentions_name(&fact.name)
    }

    /// Whether it names what a label names. `name` is the lexicon's name for that.
    pub(crate) fn names_label(&self, name: &str, label: Option<&Json>) -> bool {
        let typed = |kind| {
            let of_kind = self.mentions.iter().filter(move |each| each.kind == kind);
            of_kind.map(|mention| mention.text.to_lowercase())
        };
        if let Ok(years) = name.parse::<f64>() {
            // An infant's age may be given in days, weeks or months.
            return typed(Kind::Age).any(|age| age == name || years < 2.0);
        }
        let words_for_sex: &[&str] = match name {
            "male" => &["male", "man", "남"],
            "female" => &["female", "woman", "여"],
            _ => &[],
        };
        if !words_for_sex.is_empty() {
            return typed(Kind::Sex)
                .any(|sex| words_for_sex.iter().any(|word| sex.starts_with(word)));
        }
        let value = label.and_then(|label| label["value"].as_str());
        self.mentions_name(name)
            || self.has_word(name)
            || value.is_some_and(|value| self.has_word(value))
    }

    fn mentions_name(&self, name: &str) -> bool {
        self.mentions.iter().any(|mention| {
            // A product is named by its ingredients.
            mention.name == name || mention.name.split(" + ").any(|part| part == name)
        })
    }

    /// Whether the text has `word`, and not only as a piece of a longer word or number.
    fn has_word(&self, word: &str) -> bool {
        let text = self.text.to_lowercase();
        let is_inside = |letter: char| letter.is_ascii_alphanumeric();
        text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(is_inside) && !text[at + word.len()..].starts_with(is_inside)
        })
    }
}
