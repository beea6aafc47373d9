//! Interactions that labels state, for the pairs that the interaction tables lack.

use std::cmp::Reverse;

use super::catalog::{Entry, Labels};
use super::names;
use super::statements::{self, Statement, Verdict};
use super::tables::words;
use crate::medical::knowledge::Lexicon;

/// How many of a drug's labels are consulted. A common drug has hundreds, which say the same.
const MAX_CONSULTED: usize = 4;

/// What one drug's label says against taking it with another.
pub(in crate::medical) struct LabelInteraction {
    /// Whether the label contraindicates the pair or says to avoid it. Otherwise it is a caution.
    pub is_alert: bool,
    /// The label's sentence, marked as a quotation with its label and section.
    pub text: String,
    /// The label's name.
    pub source: String,
}

/// A label's statement, and how it applies to the drug that was asked about.
pub(super) struct AppliedStatement<'a> {
    pub entry: &'a Entry,
    pub statement: &'a Statement,
    pub verdict: Verdict,
}

impl Labels {
    /// Whether the drug, by its lexicon name, has a label that lists its interactions.
    pub(in crate::medical) fn has(&self, lexicon: &Lexicon, drug: &str) -> bool {
        let consulted = self.consulted(lexicon, drug);
        let lists_interactions =
            |entry: &&Entry| entry.document.sections.contains_key("drug_interactions");
        consulted.iter().any(lists_interactions)
    }

    /// The gravest thing that either drug's label says of the other drug or its class.
    ///
    /// `None` clears nothing: the labels may be missing, silent, or say that no effect was found.
    pub(in crate::medical) fn interaction(
        &self,
        lexicon: &Lexicon,
        a: &str,
        b: &str,
        korean: bool,
    ) -> Option<LabelInteraction> {
        let mut statements = Vec::new();
        for (drug, other) in [(a, b), (b, a)] {
            for entry in self.consulted(lexicon, drug) {
                statements.extend(entry.statement_about(lexicon, other));
            }
        }
        statements.retain(|applied| applied.verdict > Verdict::NoEffect);
        let gravest = statements.iter().min_by_key(|applied| {
            (
                Reverse(applied.verdict),
                applied.entry.document.is_korean() != korean,
            )
        })?;
        let document = &gravest.entry.document;
        Some(LabelInteraction {
            is_alert: gravest.verdict == Verdict::Avoid,
            text: document.quote(gravest.statement.section, &gravest.statement.quote, korean),
            source: document.source(korean),
        })
    }

    /// The fullest labels of the drug by itself. That of a cream says little about the tablet.
    fn consulted(&self, lexicon: &Lexicon, drug: &str) -> Vec<&Entry> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut entries = self.with_formula(&[names::key(lexicon, drug)]);
        entries.retain(|entry| entry.document.is_systemic());
        entries.sort_by_key(|entry| {
            let section = entry.document.sections.get("drug_interactions");
            Reverse(section.map_or(0, String::len))
        });
        entries.truncate(MAX_CONSULTED);
        entries
    }
}

impl Entry {
    /// What this label says of another drug, by its name or by its class.
    pub(super) fn statement_about(
        &self,
        lexicon: &Lexicon,
        other: &str,
    ) -> Option<AppliedStatement<'_>> {
        // A label names its own drug and its own class in nearly every sentence.
        let mut own = Vec::new();
        for key in &self.formula {
            own.extend(lexicon.lineage(key));
        }
        if self.formula.contains(&names::key(lexicon, other)) {
            return None;
        }
        let statements = self
            .statements
            .get_or_init(|| statements::find(&self.document, lexicon));

        let mut gravest: Option<AppliedStatement<'_>> = None;
        for (rank, id) in lexicon.lineage(other).into_iter().enumerate() {
            let Some(statement) = statements.get(&id) else {
                continue;
            };
            let is_class = rank > 0;
            let mut verdict = statement.verdict;
            if own.contains(&id) || (is_class && verdict == Verdict::NoEffect) {
                continue;
            }
            if is_class && words("wide_classes").contains(lexicon[id].name.as_str()) {
                verdict = Verdict::Caution;
            }
            if gravest.as_ref().is_none_or(|known| known.verdict < verdict) {
                gravest = Some(AppliedStatement {
                    entry: self,
                    statement,
                    verdict,
                });
            }
            // That the drug itself was found to have no effect outweighs what is said of its class.
            if verdict == Verdict::NoEffect {
                break;
            }
        }
        gravest
    }
}
