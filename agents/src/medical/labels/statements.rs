//! What a label says about taking its drug with others.

use foldhash::HashMap;

use super::document::Document;
use super::mentions::{self, Mention};
use super::sentences::{self, Sentence};
use super::tables::{CLASS_NAMES, pattern, words};
use crate::assistants::text::is_hangul;
use crate::medical::Kind;
use crate::medical::knowledge::{Id, Lexicon};

/// Where a label speaks of other drugs. Of two statements that are as grave, the earlier is kept.
const SECTIONS: [&str; 5] = [
    "drug_interactions",
    "contraindications",
    "boxed_warning",
    "do_not_use",
    "ask_doctor_or_pharmacist",
];

/// How many bytes from a drug's name a word such as "avoid" still speaks of that drug. It matters
/// where a table has been written as one sentence.
const REACH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    /// The label says that no interaction was found.
    NoEffect,
    Caution,
    /// Contraindicated, to be avoided or not recommended.
    Avoid,
}

pub(super) struct Statement {
    pub verdict: Verdict,
    /// Whether the sentence speaks of taking drugs together, and is no mere list of names.
    is_explicit: bool,
    pub section: &'static str,
    pub quote: String,
}

/// The gravest statement about each drug or class that a label names.
pub(super) type Statements = HashMap<Id, Statement>;

pub(super) fn find(document: &Document, lexicon: &Lexicon) -> Statements {
    let mut statements = Statements::default();
    for section in SECTIONS {
        let Some(text) = document.sections.get(section) else {
            continue;
        };
        for sentence in sentences::split(text) {
            // Unlike full lower-casing, this keeps every byte in its place.
            let lowercase = sentence.text.to_ascii_lowercase();
            for mention in drugs_in(&lowercase, lexicon) {
                let Some(verdict) = judge(section, &sentence, &lowercase, &mention) else {
                    continue;
                };
                let is_explicit = pattern("together").is_match(&lowercase);
                let known = statements.get(&mention.meaning);
                if known
                    .is_none_or(|known| (known.verdict, known.is_explicit) < (verdict, is_explicit))
                {
                    let quote = sentence.with_heading(&sentence.excerpt(mention.range.start));
                    statements.insert(
                        mention.meaning,
                        Statement {
                            verdict,
                            is_explicit,
                            section,
                            quote,
                        },
                    );
                }
            }
        }
    }
    statements
}

/// The drugs and classes that a sentence names as something that is taken.
fn drugs_in(text: &str, lexicon: &Lexicon) -> Vec<Mention<Id>> {
    let look_up = |name: &str| lexicon.find(CLASS_NAMES.get(name).unwrap_or(&name));
    let mut found = mentions::find(text, look_up);
    found.retain(|mention| {
        let concept = &lexicon[mention.meaning];
        let written = &text[mention.range.clone()];
        let next = mentions::next_word(text, mention.range.end);
        let is_substance =
            words("substances").contains(written) && !words("supplied").contains(next);
        // As in "heparin-induced" and "opioid antagonist".
        let is_modifier = words("not_taken").contains(next);
        concept.kind == Kind::Medication && !is_substance && !is_modifier
    });
    found
}

/// `None` if the sentence is not about taking the two together.
fn judge(section: &str, sentence: &Sentence, text: &str, mention: &Mention<Id>) -> Option<Verdict> {
    let (list, clause) = context(text, mention);
    let lead_in = if sentence.is_item {
        sentence.heading.to_lowercase()
    } else {
        String::new()
    };
    let clause = format!("{lead_in} {clause}");
    let says = |name: &str| pattern(name).is_match(&clause);
    // In a table written as one sentence, the advice that follows a drug is its own.
    let is_cautioned = pattern("caution_follows").is_match(&text[mention.range.end..]);
    let forbids = says("avoid") && !says("avoid_does_not_apply") && !is_cautioned;
    let denies = says("no_effect") || pattern("no_effect").is_match(list);
    match section {
        "contraindications" | "do_not_use" => {
            if says("allergy") && !says("together") {
                None
            } else if says("avoid_does_not_apply") {
                Some(Verdict::Caution)
            } else {
                Some(Verdict::Avoid)
            }
        }
        "boxed_warning" if !says("together") => None,
        _ if forbids => Some(Verdict::Avoid),
        _ if denies && !says("not_studied") && !says("effect") => Some(Verdict::NoEffect),
        _ => Some(Verdict::Caution),
    }
}

/// The whole list that the mention is in, if there is one, and the clause that it is in.
/// Neither reaches past a word such as "but".
fn context<'a>(text: &'a str, mention: &Mention<Id>) -> (&'a str, &'a str) {
    let range = &mention.range;
    let mut start = 0;
    let mut end = text.len();
    for contrast in pattern("contrast").find_iter(text) {
        if contrast.end() <= range.start {
            start = contrast.end();
        } else if contrast.start() >= range.end {
            end = end.min(contrast.start());
        }
    }
    let statement = &text[start..end];
    // A Korean sentence has its verb at the end, however long its list of drugs.
    if text.contains(is_hangul) {
        return (statement, statement);
    }
    start = start.max(text.floor_char_boundary(range.start.saturating_sub(REACH)));
    end = end.min(text.floor_char_boundary(range.end + REACH));
    if let Some(semicolon) = text[start..range.start].rfind(';') {
        start += semicolon + 1;
    }
    if let Some(semicolon) = text[range.end..end].find(';') {
        end = range.end + semicolon;
    }
    let clause = &text[start..end];
    if statement.contains(':') && statement.contains(';') {
        (statement, clause)
    } else {
        (clause, clause)
    }
}
