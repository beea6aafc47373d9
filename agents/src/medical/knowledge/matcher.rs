//! Finds all the lexicon's words, and the parts of symptoms, in one pass over a text.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use stepgraph::NodeResult;

use super::{Id, Lexicon};
use crate::assistants::text::is_hangul;
use crate::medical::table::{each, pattern, rows};

#[derive(Clone, Copy)]
pub(in crate::medical) enum Part {
    Whole(Id),
    Site { name: &'static str, is_body: bool },
    Complaint(&'static str),
}

pub(in crate::medical) struct Matcher {
    automaton: AhoCorasick,
    parts: Vec<Part>,
}

impl Matcher {
    pub(super) fn new(lexicon: &Lexicon) -> NodeResult<Self> {
        let parts = rows(include_str!("../tables/parts.tsv")).flat_map(|[role, name, words]| {
            let site = Part::Site {
                name,
                is_body: role == "body",
            };
            each(words).map(move |word| {
                (
                    word,
                    if role == "complaint" {
                        Part::Complaint(name)
                    } else {
                        site
                    },
                )
            })
        });
        let wholes = lexicon
            .words()
            .filter(|(word, _)| word.len() > 2)
            .map(|(word, id)| (word, Part::Whole(id)));
        // Korean is often typed without its spaces.
        let spellings = |(word, part): (&str, Part)| {
            let joined =
                (word.contains(' ') && word.starts_with(is_hangul)).then(|| word.replace(' ', ""));
            std::iter::once(word.to_owned())
                .chain(joined)
                .map(move |word| (word, part))
        };
        let (words, parts): (Vec<_>, Vec<_>) = wholes.chain(parts).flat_map(spellings).unzip();
        // The quickest kind to build, which matters more here than the speed of a search.
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(words)?;
        Ok(Self { automaton, parts })
    }

    /// Overlapping matches in a folded text, each a whole word or its plural.
    pub(in crate::medical) fn find<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, Part)> {
        self.automaton
            .find_overlapping_iter(text)
            .filter_map(move |found| {
                let part = self.parts[found.pattern()];
                let (before, word, after) = (
                    &text[..found.start()],
                    &text[found.range()],
                    &text[found.end()..],
                );
                let latin = |letter: char| letter.is_ascii_alphanumeric();
                // A single syllable is part of many other words.
                let is_syllable = word.chars().count() == 1 && matches!(part, Part::Whole(_));
                let begins_a_word = is_syllable || matches!(part, Part::Site { .. });
                if (word.starts_with(latin) && before.ends_with(latin))
                    || (begins_a_word && word.starts_with(is_hangul) && before.ends_with(is_hangul))
                    || (is_syllable && !pattern("word_end_ko").is_match(after))
                {
                    return None;
                }
                let ends_with = |ending: &&str| {
                    after
                        .strip_prefix(ending)
                        .is_some_and(|rest| !word.ends_with(latin) || !rest.starts_with(latin))
                };
                let endings = if word.len() > 2 {
                    &["", "s", "es"][..]
                } else {
                    &[""]
                };
                let ending = endings.iter().copied().find(ends_with)?;
                Some((found.start()..found.end() + ending.len(), part))
            })
    }
}
