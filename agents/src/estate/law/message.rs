//! A message with its concepts, cut into questions and clauses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::concepts::{self, Mention, Normalized};

/// The most characters in a message that only gives an article's number, or only follows up.
const SHORT: usize = 40;

/// All ranges are of bytes in `typed`.
pub(super) struct Message<'a> {
    pub typed: &'a str,
    pub text: Normalized,
    mentions: Vec<Mention>,
}

impl<'a> Message<'a> {
    pub(super) fn new(typed: &'a str) -> Self {
        let text = Normalized::new(typed);
        Self {
            typed,
            mentions: concepts::mentions(&text),
            text,
        }
    }

    pub(super) fn whole(&self) -> Range<usize> {
        0..self.typed.len()
    }

    pub(super) fn is_short(&self) -> bool {
        self.typed.chars().count() <= SHORT
    }

    pub(super) fn mentions_in(&self, range: &Range<usize>) -> impl Iterator<Item = &Mention> {
        let mentions = self.mentions.iter();
        mentions.filter(|mention| range.contains(&mention.range.start))
    }

    pub(super) fn concepts_in(&self, range: &Range<usize>) -> Vec<&'static str> {
        let mut concepts: Vec<_> = self.mentions_in(range).map(|found| found.concept).collect();
        concepts.dedup();
        concepts
    }

    /// Whether the range has any of the concepts.
    pub(super) fn has(&self, range: &Range<usize>, concepts: &[&str]) -> bool {
        self.mentions_in(range)
            .any(|mention| concepts.contains(&mention.concept))
    }

    /// Whether the range has words of prices, loans, risk or something that is not about homes.
    pub(super) fn asks_otherwise(&self, range: &Range<usize>) -> bool {
        self.has(range, &["figures", "loan", "risk", "elsewhere"])
    }

    /// Whether the clause tells what happened, and asks for nothing.
    pub(super) fn is_story(&self, clause: &Range<usize>) -> bool {
        let is_sentence = self.typed[clause.clone()].trim_end().ends_with('.');
        let tells = is_sentence
            || self.has(
                clause,
                &["story_end", "past", "landlord", "tenant", "agent"],
            );
        tells && !self.has(clause, &["request"])
    }

    /// Whether it names a thing that has no concept, as "주차비는 누가 내요" does. Korean marks such a
    /// word by its particle, and English by its article.
    pub(super) fn has_unknown_noun(&self) -> bool {
        static NOUN: LazyLock<Regex> = LazyLock::new(|| {
            let korean = "([가-힣]{2,})[은는도을를](?:요|[ ?]|$)";
            Regex::new(&format!(r"{korean}|(?-u:\b)(?:the|my|an?) ([a-z]+)")).expect("valid")
        });
        let is_known = |range: Range<usize>| {
            let mut words = self
                .mentions
                .iter()
                .filter(|found| found.concept != "elliptical");
            words.any(|found| found.range.start < range.end && range.start < found.range.end)
        };
        let nouns = NOUN.captures_iter(self.text.spaced());
        let mut nouns = nouns.filter_map(|groups| groups.get(1).or(groups.get(2)));
        nouns.any(|noun| !is_known(self.text.origin(noun.range())))
    }

    /// The message, cut after each question mark.
    pub(super) fn questions(&self) -> Vec<Range<usize>> {
        static END: LazyLock<Regex> = LazyLock::new(|| Regex::new("[?？]+").expect("valid"));
        self.split(&END)
    }

    /// The message, cut after punctuation and after "and".
    pub(super) fn clauses(&self) -> Vec<Range<usize>> {
        static END: LazyLock<Regex> = LazyLock::new(|| {
            let marks = r"[?？!\n;]+|[.,] |그리고|(?:랑|하고|[와과]|주고|및) ";
            Regex::new(&format!("{marks}| (?:and|also|plus) ")).expect("valid")
        });
        self.split(&END)
    }

    /// The last clause of a question. What comes before it is the story.
    pub(super) fn closing(&self, question: &Range<usize>) -> Range<usize> {
        let has_words_after = |end: &usize| {
            let rest = self.typed.get(*end..question.end).unwrap_or_default();
            rest.chars()
                .filter(|c| c.is_alphanumeric())
                .nth(3)
                .is_some()
        };
        let turns = self
            .mentions_in(question)
            .filter(|found| found.concept == "story_end");
        let stops = self.typed[question.clone()].match_indices(['.', ',', '\n']);
        let stops = stops.map(|(at, _)| question.start + at + 1);
        let ends = turns.map(|found| found.range.end).chain(stops);
        ends.filter(has_words_after).max().unwrap_or(question.start)..question.end
    }

    /// The ranges that end with each match of `end`, and the rest.
    fn split(&self, end: &Regex) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut start = 0;
        for found in end.find_iter(self.typed) {
            ranges.push(start..found.end());
            start = found.end();
        }
        if start < self.typed.len() {
            ranges.push(start..self.typed.len());
        }
        ranges
    }
}
