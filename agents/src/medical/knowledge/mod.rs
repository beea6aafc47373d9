//! All that the assistant knows: the built-in tables, and what a data folder adds.

mod drug_names;
mod folder;
mod lexicon;
mod listings;
mod matcher;
mod obo;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use stepgraph::NodeResult;

pub(super) use folder::text_of;
pub(super) use lexicon::{Id, Lexicon, fold};
pub(super) use matcher::{Matcher, Part};

pub(super) struct Knowledge {
    pub lexicon: Lexicon,
    pub matcher: Matcher,
    pub lists: Lists,
}

/// What the public tables say. A drug is the ingredients that all have to be present.
#[derive(Default)]
pub(super) struct Lists {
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
pub(super) enum Level {
    Moderate,
    Major,
}

impl Knowledge {
    pub(super) fn load(folder: Option<&Path>) -> NodeResult<Self> {
        let (mut lexicon, mut lists) = (Lexicon::built_in(), Lists::default());
        if let Some(folder) = folder {
            folder::read(folder, &mut lexicon, &mut lists)?;
        }
        Ok(Self {
            matcher: Matcher::new(&lexicon)?,
            lexicon,
            lists,
        })
    }
}
