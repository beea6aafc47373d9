//! One label, in the same shape whichever form it was read from.

use std::collections::BTreeMap;

use super::tables::{ROUTES, Route, SECTIONS, say};
use crate::medical::knowledge::fold;
use crate::medical::table::each;

/// In a section's text, these begin a line that is a subsection's title or an item of a list.
pub(super) const TITLE_MARK: char = '\u{1}';
pub(super) const ITEM_MARK: char = '•';

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Publisher {
    #[default]
    OpenFda,
    DailyMed,
    /// Korea's e약은요.
    EasyDrug,
}

#[derive(Default)]
pub(super) struct Document {
    pub publisher: Publisher,
    /// As written. Korean leaflets have none.
    pub generic_name: String,
    /// The product's own name, which is often the generic one.
    pub brand: String,
    /// The active ones, as written, with their salts.
    pub ingredients: Vec<String>,
    pub routes: Vec<&'static Route>,
    /// FDA's established classes.
    pub classes: Vec<String>,
    pub is_over_the_counter: bool,
    /// Sold without FDA's approval or a monograph, as homeopathic products are. Such a label does
    /// not speak for its ingredient.
    pub is_unapproved: bool,
    /// The text of each section, by openFDA's name for it.
    pub sections: BTreeMap<&'static str, String>,
}

/// The labels of one file.
#[derive(Default)]
pub(in crate::medical) struct Batch {
    pub(super) documents: Vec<Document>,
    /// How many were left out, because they name no drug.
    pub skipped: usize,
}

impl Batch {
    pub(super) fn add(&mut self, mut document: Document) {
        document.sections.retain(|_, text| !text.trim().is_empty());
        let is_named = !document.ingredients.is_empty() || !document.generic_name.is_empty();
        if document.sections.is_empty() {
            // There is nothing in it to quote or to warn with.
            return;
        }
        if is_named {
            self.documents.push(document);
        } else {
            self.skipped += 1;
        }
    }

    /// Fails if no label is left.
    pub(super) fn finish(self) -> stepgraph::NodeResult<Self> {
        if self.documents.is_empty() {
            return Err("it has no label with both a drug's name and a section that I know".into());
        }
        Ok(self)
    }
}

impl Document {
    /// Adds a route by FDA's name for it. Rare routes are not told apart.
    pub(super) fn add_route(&mut self, fda_name: &str) {
        let fda_name = fold(fda_name.trim_end_matches('.'));
        let is_named = |route: &&Route| each(route.fda_names).any(|name| name == fda_name);
        if let Some(route) = ROUTES.iter().find(is_named)
            && !self.has_route(route.name.english)
        {
            self.routes.push(route);
        }
    }

    pub(super) fn has_route(&self, name: &str) -> bool {
        self.routes.iter().any(|route| route.name.english == name)
    }

    /// Whether it acts on the whole body, as far as is known.
    pub(super) fn is_systemic(&self) -> bool {
        self.routes.is_empty() || self.routes.iter().any(|route| route.is_systemic)
    }

    pub(super) fn is_korean(&self) -> bool {
        self.publisher == Publisher::EasyDrug
    }

    /// The product as a reader needs it to tell whether it is theirs: ingredient, brand and route.
    pub(super) fn product(&self, korean: bool) -> String {
        if self.is_korean() {
            return self.brand.clone();
        }
        let mut name = self.generic_name.to_lowercase();
        let brand = self.brand.to_lowercase();
        if name.is_empty() {
            name = self.ingredients.join(" and ").to_lowercase();
        }
        if brand.contains(&name) {
            name = brand;
        } else if !name.contains(&brand) {
            name = format!("{} ({name})", self.brand);
        }
        let routes: Vec<_> = self
            .routes
            .iter()
            .map(|route| route.name.pick(korean))
            .collect();
        if routes.is_empty() {
            return name;
        }
        format!("{name} [{}]", routes.join(", "))
    }

    /// The label's name in a citation.
    pub(super) fn source(&self, korean: bool) -> String {
        let phrase = match self.publisher {
            Publisher::OpenFda => "source_openfda",
            Publisher::DailyMed => "source_dailymed",
            Publisher::EasyDrug => "source_easy_drug",
        };
        say(phrase, korean, &[("product", &self.product(korean))])
    }

    /// Marks `text` as this label's words, from the section with this name.
    pub(super) fn quote(&self, section: &str, text: &str, korean: bool) -> String {
        let known = SECTIONS.iter().find(|known| known.name == section);
        let title = known.map_or(section, |known| known.title.pick(korean));
        let source = self.source(korean);
        say(
            "quote",
            korean,
            &[("source", &source), ("section", title), ("text", text)],
        )
    }
}
