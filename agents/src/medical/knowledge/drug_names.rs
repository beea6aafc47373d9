//! The ways in which tables and labels write a drug, brought to its ingredients.

use super::{Id, Lexicon};
use crate::medical::Kind;
use crate::medical::table::{listed, pattern};

/// Why a file is refused when one of its cells fails [`names_a_drug`].
pub(super) const NO_DRUG: &str = "a drug's name is missing";

/// Whether a cell has a name in it, and not only remarks or punctuation.
pub(super) fn names_a_drug(written: &str) -> bool {
    written.starts_with(char::is_alphanumeric)
        || without_remarks(written).contains(char::is_alphanumeric)
}

/// In lower case, without what stands in brackets.
fn without_remarks(written: &str) -> String {
    let lowercase = written.to_lowercase();
    pattern("drug_remark").replace_all(&lowercase, " ").into()
}

/// Without its form, its salt or a biosimilar's suffix.
fn bare(name: &str) -> String {
    let name = pattern("biosimilar").replace(name, "$base");
    let name = name.replace("함유제제", "");
    let mut words: Vec<_> = name
        .split([' ', ','])
        .filter(|word| !word.is_empty())
        .collect();
    while let [first, .., last] = words[..] {
        // In "calcium carbonate", the salt is the drug.
        let is_salt = listed("salts", last) && !listed("ions", first);
        if !is_salt && !listed("forms", last) {
            break;
        }
        words.pop();
    }
    words.join(" ")
}

impl Lexicon {
    /// Learns a single drug. A route in brackets is dropped, so that a doubt means a warning.
    pub(in crate::medical) fn drug(&mut self, written: &str) -> Id {
        if let Some(known) = self.find(written) {
            return known;
        }
        let name = bare(&without_remarks(written));
        let name = if name.is_empty() { written } else { &name };
        let id = self.concept(name, Kind::Medication);
        self.add_word(written, id);
        id
    }

    /// Learns the ingredients of what may be a combination. There is at least one.
    pub(super) fn drugs(&mut self, written: &str) -> Vec<Id> {
        let plain = without_remarks(written);
        let parts = pattern("drug_joint").split(&plain).map(str::trim);
        let mut parts: Vec<_> = parts.filter(|part| names_a_drug(part)).collect();
        if parts.len() <= 1 {
            parts = vec![written];
        }
        let mut ingredients = Vec::new();
        for part in parts {
            let id = self.drug(part);
            if self[id].ingredients.is_empty() {
                ingredients.push(id);
            } else {
                ingredients.extend(&self[id].ingredients);
            }
        }
        ingredients
    }

    /// Makes `name` a word for a product of these ingredients, unless it has a meaning already.
    pub(in crate::medical) fn add_product(&mut self, name: &str, ingredients: &[Id]) {
        if self.find(name).is_some() {
            return;
        }
        match ingredients {
            [] => {}
            [only] => self.add_word(name, *only),
            several => {
                let id = self.concept(name, Kind::Medication);
                self[id].ingredients = several.into();
            }
        }
    }

    /// Makes `korean` a word for the drug, and the name to show if it has none yet.
    pub(in crate::medical) fn add_korean_name(&mut self, korean: &str, drug: Id) {
        self.add_word(korean, drug);
        self[drug].korean.get_or_insert(korean.into());
    }

    /// Puts a drug into a class that the lexicon knows. A drug that has classes keeps only those.
    pub(in crate::medical) fn add_class(&mut self, drug: Id, class: &str) {
        if let Some(class) = self.find(class)
            && class != drug
            && self[class].kind == Kind::Medication
            && self[drug].parents.is_empty()
        {
            self[drug].parents.push(class);
        }
    }
}
