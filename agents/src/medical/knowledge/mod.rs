//! All that the assistant knows: the built-in tables, and what a data folder adds.
//!
//! A data folder is loaded in two phases. First its files are unpacked ([`unpack`]), recognised and
//! parsed ([`content`]) in parallel, which is where a bad file is found and set aside. Then
//! [`folder`] adds what was parsed to the lexicon and the lists in a fixed order, which cannot fail.
//! So a file is used whole or not at all.

mod content;
mod drug_names;
mod folder;
mod grid;
mod lexicon;
mod listings;
mod lists;
mod matcher;
mod obo;
mod unpack;

use std::path::Path;

use stepgraph::NodeResult;

use super::labels::Labels;
pub(super) use grid::Grid;
pub(super) use lexicon::{Id, Lexicon, fold};
pub(super) use lists::{Level, Lists, Page};
pub(super) use matcher::{Matcher, Part};

pub(super) struct Knowledge {
    pub lexicon: Lexicon,
    pub matcher: Matcher,
    pub lists: Lists,
    pub labels: Labels,
}

impl Knowledge {
    pub(super) fn load(folder: Option<&Path>) -> NodeResult<Self> {
        let mut lexicon = Lexicon::built_in();
        let mut lists = Lists::default();
        let labels = match folder {
            Some(folder) => folder::read(folder, &mut lexicon, &mut lists)?,
            None => Labels::default(),
        };
        Ok(Self {
            matcher: Matcher::new(&lexicon)?,
            lexicon,
            lists,
            labels,
        })
    }
}
