//! Holding a clause against `rules.tsv`, whose head explains the notation.

use std::sync::LazyLock;

use super::quantity::value;
use super::sentence::{Sentence, Stance, Statement};
use crate::assistants::text::table;

/// A right of the tenant, or a limit on the landlord.
pub(super) struct Right {
    key: &'static str,
    pub law: &'static str,
    pub article: &'static str,
    /// In Korean and in English, as is `explanation`.
    pub name: [&'static str; 2],
    pub explanation: [&'static str; 2],
}

pub(super) static RIGHTS: LazyLock<Vec<Right>> = LazyLock::new(|| {
    let right = |cells: Vec<&'static str>| Right {
        key: cells[0],
        law: cells[1],
        article: cells[2],
        name: [cells[3], cells[4]],
        explanation: [cells[5], cells[6]],
    };
    table(include_str!("rights.tsv")).map(right).collect()
});

/// Each right's key, with tests that take the right away if all of them hold.
static RULES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    table(include_str!("rules.tsv"))
        .map(|cells| (cells[0], cells[1]))
        .collect()
});

/// How many sentences on either side count as a statement's context.
const CONTEXT: usize = 2;

/// The key of the rules that find a restriction without judging it.
const RESTRICTION: &str = "restriction";

/// A statement to hold against the rules, with what surrounds it.
struct Candidate<'a> {
    heading: &'a Sentence,
    nearby: &'a [Sentence],
    sentence: &'a Sentence,
    statement: &'a Statement,
}

/// For each sentence of one clause, the rights that it takes away.
pub(super) fn rights_taken(heading: &str, clause: &[String]) -> Vec<Vec<&'static Right>> {
    let heading = &Sentence::new(heading);
    let sentences: Vec<_> = clause.iter().map(|text| Sentence::new(text)).collect();
    let mut taken = Vec::new();
    for (position, sentence) in sentences.iter().enumerate() {
        let last = (position + CONTEXT).min(sentences.len() - 1);
        let nearby = &sentences[position.saturating_sub(CONTEXT)..=last];
        let is_taken = |right: &&Right| {
            sentence.statements.iter().any(|statement| {
                let candidate = Candidate {
                    heading,
                    nearby,
                    sentence,
                    statement,
                };
                candidate.meets(right.key)
            })
        };
        taken.push(RIGHTS.iter().filter(is_taken).collect());
    }
    taken
}

/// Whether the tenant gives something up, fairly or not.
pub(super) fn restricts_tenant(text: &str) -> bool {
    let sentence = Sentence::new(text);
    sentence.statements.iter().any(|statement| {
        let candidate = Candidate {
            heading: &sentence,
            nearby: &[],
            sentence: &sentence,
            statement,
        };
        candidate.meets(RESTRICTION)
    })
}

impl Candidate<'_> {
    /// Whether any rule with this key holds.
    fn meets(&self, wanted: &str) -> bool {
        let mut rules = RULES.iter().filter(|(key, _)| *key == wanted);
        rules.any(|(_, tests)| tests.split(' ').all(|choices| self.passes_any(choices)))
    }

    /// `choices` are tests with `|` between them.
    fn passes_any(&self, choices: &str) -> bool {
        choices.split('|').any(|test| self.passes(test))
    }

    fn passes(&self, test: &str) -> bool {
        if let Some(opposite) = test.strip_prefix('!') {
            return !self.passes(opposite);
        }
        let (scope, class) = test.split_once(':').unwrap_or(("", test));
        let own = self.statement.span.clone();
        let has_stance = |stance, part| self.sentence.stances(class, part).contains(&stance);
        match scope {
            "by" => self.statement.party == Some(class),
            "granted" => has_stance(Stance::Granted, own),
            "denied" => has_stance(Stance::Denied, own),
            // A condition also governs the statements after its own.
            "if" => has_stance(Stance::Supposed, 0..own.end),
            "near" => self
                .nearby
                .iter()
                .chain([self.heading])
                .any(|other| other.words.has(class)),
            "sentence" => self.holds(class, 0..self.sentence.words.text.len()),
            "heading" => self.heading.words.has(class),
            _ => self.holds(class, own),
        }
    }

    /// Whether a part has a word of the class, or for `class<limit`, one with such a quantity.
    fn holds(&self, test: &str, part: std::ops::Range<usize>) -> bool {
        let words = &self.sentence.words;
        let Some((class, limit)) = test.split_once(['<', '>']) else {
            return words.has_in(test, part);
        };
        let limit: f64 = limit.parse().expect("a test reads every rule");
        let found = words.find_in(class, part).into_iter();
        let mut values = found.filter_map(|word| value(&words.text[word]));
        if test.contains('<') {
            values.any(|value| value < limit)
        } else {
            values.any(|value| value > limit)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Patterns are compiled on first use, so a slip in a rare rule would otherwise meet a user first.
    #[test]
    fn every_rule_names_a_right_and_words_that_compile() {
        for text in ["가나다", "abc"] {
            let sentence = Sentence::new(text);
            let candidate = Candidate {
                heading: &sentence,
                nearby: std::slice::from_ref(&sentence),
                sentence: &sentence,
                statement: &sentence.statements[0],
            };
            for (key, tests) in RULES.iter() {
                let is_right = RIGHTS.iter().any(|right| right.key == *key);
                assert!(is_right || *key == RESTRICTION, "{key}");
                for test in tests.split([' ', '|']) {
                    assert_eq!(candidate.passes(test), test.starts_with('!'), "{test}");
                }
            }
        }
    }
}
