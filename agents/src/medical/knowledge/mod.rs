//! All that the assistant knows: the built-in tables, and what a data folder adds.
//!
//! A data folder is loaded in two phases. First its files are unpacked ([`unpack`]), recognised and
//! parsed ([`content`]) in parallel, which is where a bad file is found and set aside. Then
//! [`folder`] adds what was parsed to the lexicon and the lists in a fixed order, which cannot fail.
//! So a file is used whole or not at all.

mod content;
mod diseases;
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

/// Built once when the assistant is made, and only read after that.
pub(super) struct Knowledge {
    /// The concepts and their words. The matcher, the lists and the labels refer to them by [`Id`].
    pub lexicon: Lexicon,
    /// Finds the lexicon's words in a message. It is built last, since the data folder adds words.
    pub matcher: Matcher,
    /// Empty without a data folder, as the labels are.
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
