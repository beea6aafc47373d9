//! What has been read from the public tables in a data folder.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::Id;

/// What the public tables say. A drug is the ingredients that all have to be present.
#[derive(Default)]
pub(in crate::medical) struct Lists {
    /// DDInter's major and moderate pairs, the lower id first.
    pub pairs: HashMap<(Id, Id), Level>,
    pub combinations: Vec<[Vec<Id>; 2]>,
    pub in_pregnancy: Vec<Vec<Id>>,
    pub by_age: Vec<(Vec<Id>, std::ops::Range<f64>)>,
    pub in_old_age: HashSet<Id>,
    pub same_effect: HashMap<Id, String>,
    pub with_condition: HashMap<Id, Vec<Id>>,
    /// FDA's classes, for allergies.
    pub classes: HashMap<Id, Vec<String>>,
    /// Each disease's symptoms.
    pub symptoms: HashMap<Id, Vec<Id>>,
    /// The drugs that an interaction table names.
    pub covered: HashSet<Id>,
    /// Read on the first search.
    pub corpus: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::medical) enum Level {
    Moderate,
    Major,
}
