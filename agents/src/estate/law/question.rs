//! A question of law, as it was read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{laws, topics};

/// The topic that a risk analysis and overall advice look up.
pub(in crate::estate) const DEPOSIT_PROTECTION: &str = "보증금 보호";

/// Joins the subjects in a need's topic.
const AND: &str = " + ";

/// One thing that is asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Subject {
    /// A topic of `topics.tsv`, by name.
    Topic(String),
    /// An article that was asked for by number.
    Article {
        law: String,
        number: String,
        /// In the notation of `provisions.tsv`. Empty for the whole article.
        part: String,
    },
    /// Words to search for, in one law or in all.
    Words { law: Option<String>, words: String },
}

impl Subject {
    fn key(&self) -> String {
        match self {
            Self::Topic(name) => name.clone(),
            Self::Article { law, number, .. } => format!("{law} {number}"),
            Self::Words { law: None, words } => words.clone(),
            Self::Words {
                law: Some(law),
                words,
            } => format!("{law}: {words}"),
        }
    }

    fn from_key(key: &str) -> Self {
        if topics::named(key).is_some() {
            return Self::Topic(key.into());
        }
        if let Some((law, words)) = key.split_once(": ") {
            return Self::Words {
                law: Some(law.into()),
                words: words.into(),
            };
        }
        match key.rsplit_once(' ') {
            Some((law, number)) if laws::is_article_number(number) => Self::Article {
                law: law.into(),
                number: number.into(),
                part: String::new(),
            },
            _ => Self::Words {
                law: None,
                words: key.into(),
            },
        }
    }
}

/// What a person asks of the law.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Question {
    pub(super) subjects: Vec<Subject>,
    /// The concepts in the message, which choose among a topic's paragraphs.
    pub(super) concepts: BTreeSet<String>,
    /// Where the home is, as the keys of `zones.tsv`. Empty when that is not known.
    pub(super) zones: Vec<String>,
}

impl Question {
    /// The plain question on a need's topic, for a need that did not come from [`read`](super::read()).
    pub(in crate::estate) fn about(topic: &str) -> Self {
        Self {
            subjects: topic.split(AND).map(Subject::from_key).collect(),
            ..Self::default()
        }
    }

    /// Whether its topic holds words that the person typed, and not only names from our tables.
    pub(in crate::estate) fn has_own_words(&self) -> bool {
        let is_named = |subject| matches!(subject, &Subject::Topic(_));
        !self.subjects.iter().all(is_named)
    }

    /// The `topic` of its `Need::Legal`. Questions with one topic have the same evidence.
    pub(in crate::estate) fn topic(&self) -> String {
        let keys: Vec<_> = self.subjects.iter().map(Subject::key).collect();
        keys.join(AND)
    }

    /// Sets where the home is from an address such as `서울특별시 강서구 화곡동`. The reader itself knows
    /// only provinces, cities and Seoul's districts.
    pub(in crate::estate) fn set_place(&mut self, address: &str) {
        let text = super::concepts::Normalized::new(address);
        let zones = super::concepts::zones(&text);
        if !zones.is_empty() {
            self.zones = zones;
        }
    }
}
