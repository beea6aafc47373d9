//! Choosing the topic that a set of concepts points to.

use std::sync::LazyLock;

use super::concepts::Condition;
use crate::assistants::text::table;

/// What a rule gains when the closing question meets it alone, without the story before it.
const ASKED_BONUS: u32 = 12;

pub(super) struct Topic {
    pub name: &'static str,
    pub english: &'static str,
    rules: Vec<(u32, Condition)>,
}

static TOPICS: LazyLock<Vec<Topic>> = LazyLock::new(|| {
    let rule = |cell: &&'static str| {
        let (weight, terms) = cell.split_once(' ').expect("a rule has a weight and terms");
        let weight = weight.parse().expect("a rule's weight is a number");
        (weight, Condition::new(terms))
    };
    let topic = |cells: Vec<&'static str>| Topic {
        name: cells[0],
        english: cells[1],
        rules: cells[2..].iter().map(rule).collect(),
    };
    table(include_str!("topics.tsv")).map(topic).collect()
});

pub(super) fn named(name: &str) -> Option<&'static Topic> {
    TOPICS.iter().find(|topic| topic.name == name)
}

/// A rule that holds.
#[derive(Clone)]
pub(super) struct Candidate {
    pub topic: &'static Topic,
    pub weight: u32,
    /// The concepts that meet the rule.
    pub concepts: Vec<&'static str>,
}

/// The first of the [`candidates`].
pub(super) fn best(concepts: &[&str], asked: &[&str]) -> Option<Candidate> {
    candidates(concepts, asked).into_iter().next()
}

/// The rules that the concepts meet, best first. `asked` are those of the closing question.
pub(super) fn candidates(concepts: &[&str], asked: &[&str]) -> Vec<Candidate> {
    let mut scored = Vec::new();
    for topic in TOPICS.iter() {
        for (weight, condition) in &topic.rules {
            let Some(met) = condition.met_by(|concept| concepts.contains(&concept)) else {
                continue;
            };
            // The story may well be what tells that it is about a home.
            let is_asked = |concept: &str| {
                asked.contains(&concept) || (concept == "home" && concepts.contains(&concept))
            };
            let bonus = condition.met_by(is_asked).map_or(0, |_| ASKED_BONUS);
            let candidate = Candidate {
                topic,
                weight: *weight,
                concepts: met,
            };
            scored.push((weight + bonus, candidate));
        }
    }
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}
