//! An article of a statute.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::estate) struct Article {
    pub law: String,
    pub number: String,
    pub title: String,
    pub text: String,
    /// As 2026-01-02.
    pub effective: Option<String>,
}

impl Article {
    /// Whether it is of this law. An Act's name does not match its decree.
    pub(in crate::estate) fn is_of(&self, law: &str) -> bool {
        bare(&self.law).eq(bare(law))
    }

    /// Whether it is the article of this law with a number such as `제6조의3`.
    pub(in crate::estate) fn is(&self, law: &str, number: &str) -> bool {
        self.number == number && self.is_of(law)
    }
}

/// The law's name without spaces, and without a note in brackets after it.
fn bare(law: &str) -> impl Iterator<Item = char> {
    law.chars().take_while(|c| *c != '(').filter(|c| *c != ' ')
}
