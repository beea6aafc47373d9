//! All that the assistant knows: the built-in tables, and what a data folder adds.

mod drug_names;
mod folder;
mod lexicon;
mod listings;
mod lists;
mod matcher;
mod obo;

use std::path::Path;

use stepgraph::NodeResult;

pub(super) use folder::text_of;
pub(super) use lexicon::{Id, Lexicon, fold};
pub(super) use lists::{Level, Lists};
pub(super) use matcher::{Matcher, Part};

pub(super) struct Knowledge {
    pub lexicon: Lexicon,
    pub matcher: Matcher,
    pub lists: Lists,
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
