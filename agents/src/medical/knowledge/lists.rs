//! What has been read from the public tables in a data folder.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::Id;

/// What the public tables say. Where a drug is a list, all of those ingredients have to be present.
#[derive(Default)]
pub(in crate::medical) struct Lists {
    /// DDInter's major and moderate pairs, the lower id first.
    pub pairs: HashMap<(Id, Id), Level>,
    /// Pairs of drugs that must not be taken together.
    pub combinations: Vec<[Vec<Id>; 2]>,
    /// Drugs that must not be taken in pregnancy.
    pub in_pregnancy: Vec<Vec<Id>>,
    /// Drugs, each with the ages in years at which it must not be taken.
    pub by_age: Vec<(Vec<Id>, Range<f64>)>,
    /// Drugs that call for care from the age of 65.
    pub in_old_age: HashSet<Id>,
    /// Each drug's group of drugs with the same effect.
    pub same_effect: HashMap<Id, String>,
    /// The conditions that each drug can worsen.
    pub with_condition: HashMap<Id, Vec<Id>>,
    /// FDA's classes, for allergies.
    pub classes: HashMap<Id, Vec<String>>,
    /// Each disease's symptoms.
    pub symptoms: HashMap<Id, Vec<Id>>,
    /// The drugs that an interaction table names.
    pub covered: HashSet<Id>,
    /// The corpus that the library searches.
    pub pages: Vec<Page>,
    /// One for each file of the corpus, so that stored search results lapse when it changes.
    pub corpus_checksums: Vec<u32>,
    /// The files that were not used, and why.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::medical) enum Level {
    Moderate,
    Major,
}

/// One of MedQuAD's answers.
#[derive(Deserialize)]
pub(in crate::medical) struct Page {
    /// What it is about.
    pub focus: String,
    #[serde(default)]
    pub synonyms: Vec<String>,
    /// The type of question that it answers.
    pub qtype: String,
    pub url: String,
    pub answer: String,
}
