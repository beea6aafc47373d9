//! The tables' ways of writing a drug, brought to its ingredients.

use super::{Id, Lexicon};
use crate::medical::Kind;
use crate::medical::table::{listed, pattern};

/// Without its form, its salt or a biosimilar's suffix.
fn bare(name: &str) -> String {
    let name = pattern("biosimilar")
        .replace(name, "$base")
        .replace("함유제제", "");
    let mut words: Vec<_> = name
        .split([' ', ','])
        .filter(|word| !word.is_empty())
        .collect();
    while let [first, .., last] = words[..] {
        if !listed("forms", last) && (!listed("salts", last) || listed("ions", first)) {
            break;
        }
        words.pop();
    }
    words.join(" ")
}

impl Lexicon {
    /// Learns a single drug. A route in brackets is dropped, so that a doubt means a warning.
    pub(super) fn drug(&mut self, written: &str) -> Option<Id> {
        if let Some(known) = self.find(written) {
            return Some(known);
        }
        let name = bare(&pattern("drug_remark").replace_all(&written.to_lowercase(), " "));
        let id = Some(name)
            .filter(|name| !name.is_empty())
            .map(|name| self.concept(&name, Kind::Medication))?;
        self.add_word(written, id);
        Some(id)
    }

    /// Learns the ingredients of what may be a combination.
    pub(super) fn drugs(&mut self, written: &str) -> Vec<Id> {
        let plain = pattern("drug_remark")
            .replace_all(&written.to_lowercase(), " ")
            .into_owned();
        let parts: Vec<_> = pattern("drug_joint").split(&plain).map(str::trim).collect();
        let parts = if parts.len() == 1 {
            vec![written]
        } else {
            parts
        };
        let ids: Vec<_> = parts
            .into_iter()
            .filter_map(|part| self.drug(part))
            .collect();
        let ingredients = |id: Id| {
            Some(self[id].ingredients.clone())
                .filter(|all| !all.is_empty())
                .unwrap_or(vec![id])
        };
        ids.into_iter().flat_map(ingredients).collect()
    }
}
