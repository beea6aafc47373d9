//! A lease as its clauses, in the form in which a thread keeps it.

use serde::{Deserialize, Serialize};

use super::rules::{Right, rights_taken};
use super::words::Folded;
use crate::reuse::Content;

/// The clauses to review. It has none if the person asked for a review and gave no text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Lease {
    pub(super) clauses: Vec<Clause>,
    /// The numbers of the clauses that a follow-up asks about. With none, all are reviewed.
    pub(super) asked: Vec<u32>,
    /// The sentence in which a follow-up has just changed a figure.
    pub(super) changed: Option<String>,
    /// The files and pages that could not be read, each with the cause.
    pub(super) unread: Vec<String>,
    /// Whether it looks like a shop's lease or a sale, to which other laws apply.
    pub(super) is_for_other_premises: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Clause {
    pub number: Option<u32>,
    pub heading: String,
    pub sentences: Vec<String>,
}

impl Lease {
    /// Is the same for the same clauses, however they are spaced and whatever is said around them.
    pub(in crate::estate) fn hash(&self) -> String {
        let mut text = String::new();
        for sentence in self.sentences() {
            text.push_str(&Folded::new(sentence).text);
            text.push('\n');
        }
        Content::new(text.as_bytes()).hash().into()
    }

    pub(super) fn sentences(&self) -> impl Iterator<Item = &String> {
        self.clauses.iter().flat_map(|clause| &clause.sentences)
    }

    /// How many sentences have a word of the class.
    pub(super) fn count(&self, class: &str) -> usize {
        self.sentences()
            .filter(|sentence| Folded::new(sentence).has(class))
            .count()
    }

    pub(super) fn takes_a_right(&self) -> bool {
        self.clauses
            .iter()
            .flat_map(Clause::rights_taken)
            .any(|rights| !rights.is_empty())
    }
}

impl Clause {
    pub(super) fn is_among(&self, numbers: &[u32]) -> bool {
        self.number.is_some_and(|number| numbers.contains(&number))
    }

    /// For each sentence, the rights that it takes away.
    pub(super) fn rights_taken(&self) -> Vec<Vec<&'static Right>> {
        rights_taken(&self.heading, &self.sentences)
    }
}
