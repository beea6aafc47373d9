//! Finds all the lexicon's words, and the parts of symptoms, in one pass over a text.

mod forms;

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use stepgraph::NodeResult;

use super::{Id, Lexicon};
use crate::assistants::text::is_hangul;
use crate::medical::english_words::{ends_inside_a_word, is_latin, rest_of_word};
use crate::medical::table::{each, is, rows};

/// What a matched word is.
#[derive(Clone, Copy)]
pub(in crate::medical) enum Part {
    /// A word of the lexicon.
    Whole(Id),
    /// Another form of a symptom's word, such as "drowsy" for "drowsiness".
    Derived(Id),
    /// A part or a function of the body, from `parts.tsv`.
    Site { name: &'static str, is_body: bool },
    /// What can be wrong with a site, from `parts.tsv`.
    Complaint(&'static str),
}

pub(in crate::medical) struct Matcher {
    automaton: AhoCorasick,
    /// What each of the automaton's words is, in their order.
    parts: Vec<Part>,
}

impl Matcher {
    pub(super) fn new(lexicon: &Lexicon) -> NodeResult<Self> {
        let mut entries = Vec::new();
        for (word, id) in lexicon.words() {
            // Words of one or two letters are nearly always something else.
            if word.len() > 2 {
                entries.push((word.to_owned(), Part::Whole(id)));
            }
        }
        for (form, id) in forms::of_symptoms(lexicon) {
            entries.push((form, Part::Derived(id)));
        }
        for [role, name, words] in rows(include_str!("../tables/parts.tsv")) {
            let is_body = role == "body";
            let part = match role {
                "complaint" => Part::Complaint(name),
                _ => Part::Site { name, is_body },
            };
            for word in each(words) {
                entries.push((word.to_owned(), part));
                // Korean is often typed without its spaces. The lexicon has both spellings already.
                if word.contains(' ') && word.starts_with(is_hangul) {
                    entries.push((word.replace(' ', ""), part));
                }
            }
        }
        let (words, parts): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        // This kind is the quickest to build, which matters more here than the speed of a search.
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(words)?;
        Ok(Self { automaton, parts })
    }

    /// The matches in a folded text, in the order of their ends. They may overlap.
    pub(in crate::medical) fn find<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, Part)> {
        let matches = self.automaton.find_overlapping_iter(text);
        matches.filter_map(move |found| {
            let part = self.parts[found.pattern()];
            let range = as_word(text, found.range(), part)?;
            Some((range, part))
        })
    }
}

/// The range of a match with its plural ending, or `None` if it is only a piece of another word.
fn as_word(text: &str, range: Range<usize>, part: Part) -> Option<Range<usize>> {
    let before = &text[..range.start];
    let word = &text[range.clone()];
    let after = &text[range.end..];
    // The s of "it's amlodipine" does not begin S-amlodipine.
    if word.starts_with(is_latin) && ends_inside_a_word(before) {
        return None;
    }

    // Korean terms may run together, but sites and single syllables are inside too many words.
    let is_syllable = word.chars().count() == 1 && matches!(part, Part::Whole(_));
    let must_start_word = is_syllable || matches!(part, Part::Site { .. });
    if must_start_word && word.starts_with(is_hangul) && before.ends_with(is_hangul) {
        return None;
    }
    if is_syllable && !is("word_end_ko", after) {
        return None;
    }

    if !word.ends_with(is_latin) || !after.starts_with(is_latin) {
        return Some(range);
    }
    let ending = rest_of_word(after);
    let is_plural = word.len() > 2 && matches!(ending, "s" | "es");
    is_plural.then(|| range.start..range.end + ending.len())
}
