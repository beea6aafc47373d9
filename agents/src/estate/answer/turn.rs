//! What an answer is made from, and what the teams add to it.

use serde::{Deserialize, Serialize};

use crate::estate::language::Language;
use crate::estate::need::{Found, Need};
use crate::estate::understand::{Focus, Understanding};
use crate::estate::{Citation, MarketFigures};
use crate::reuse::{Decision, Evidence};

/// All that an answer is made from.
pub(in crate::estate) struct Turn<'a> {
    pub message: &'a str,
    pub understanding: &'a Understanding,
    pub focus: &'a Focus,
    pub results: Vec<(&'a Decision<Need>, &'a Evidence<Need, Found>)>,
}

/// What a team found out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::estate) struct Findings {
    pub paragraphs: Vec<String>,
    pub market: Vec<MarketFigures>,
    pub articles: Vec<Citation>,
}

impl Turn<'_> {
    pub(super) fn language(&self) -> Language {
        self.understanding.language
    }
}
