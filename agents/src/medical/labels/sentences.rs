//! Splits a section into sentences that can be quoted.

use super::document::{ITEM_MARK, TITLE_MARK};
use super::tables::pattern;
use crate::assistants::text::is_hangul;

/// The most bytes of one sentence that are quoted. openFDA writes a whole table as one sentence.
const MAX_QUOTED: usize = 700;

/// A line that marks the start of a subsection whose title cannot be told from its text.
const SUBSECTION_BREAK: &str = "\u{2}";

/// Words whose full stop ends no sentence.
const ABBREVIATIONS: [&str; 10] = [
    "e.g", "i.e", "vs", "st", "approx", "no", "u.s", "dr", "inc", "i.v",
];

pub(super) struct Sentence {
    pub text: String,
    /// What it has to be read under: the line that leads in to its list, or its subsection's title.
    pub heading: String,
    /// Whether it is an item of a list, which is no statement without its heading.
    pub is_item: bool,
    /// Counts up with each subsection.
    pub subsection: usize,
}

/// The section's sentences, without its own title and its references to other sections.
pub(super) fn split(section: &str) -> Vec<Sentence> {
    let section = without_references(section);
    let mut sentences: Vec<Sentence> = Vec::new();
    let mut title = String::new();
    let mut lead_in = String::new();
    let mut subsection = 0;
    for line in section.lines() {
        if line == SUBSECTION_BREAK {
            subsection += 1;
            continue;
        }
        let text = tidy(line);
        if text.is_empty() {
            continue;
        }
        if line.starts_with(TITLE_MARK) {
            subsection += 1;
            title = text
                .trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
                .trim()
                .into();
            lead_in.clear();
            continue;
        }
        let is_item = line.trim_start().starts_with(ITEM_MARK);
        let heading = if is_item && !lead_in.is_empty() {
            &lead_in
        } else {
            &title
        };
        for sentence in split_line(&text) {
            sentences.push(Sentence {
                text: sentence.into(),
                heading: heading.clone(),
                is_item,
                subsection,
            });
        }
        if !is_item {
            lead_in = match sentences.last() {
                Some(last) if last.text.ends_with(':') => last.text.clone(),
                _ => String::new(),
            };
        }
    }
    sentences
}

/// openFDA runs a section's lines together, so its numbers also show where those ended.
fn without_references(section: &str) -> String {
    let text = pattern("cross_reference").replace_all(section, "");
    let text = pattern("section_number").replace_all(&text, |found: &regex::Captures<'_>| {
        match found.name("next") {
            Some(next) => format!("\n{}", next.as_str()),
            None => String::new(),
        }
    });
    let line_break = format!("\n{SUBSECTION_BREAK}\n$title");
    pattern("subsection").replace_all(&text, line_break).into()
}

/// With single spaces, and without marks or a section's title at its start.
fn tidy(line: &str) -> String {
    let line = line
        .trim_start()
        .trim_start_matches([TITLE_MARK, ITEM_MARK]);
    let mut text = String::with_capacity(line.len());
    for word in line.split_whitespace() {
        text.push_str(word.trim_matches(char::is_control));
        text.push(' ');
    }
    let start = pattern("heading")
        .find(&text)
        .map_or(0, |title| title.end());
    let text = text[start..]
        .trim()
        .replace(" .", ".")
        .replace("..", ".")
        .replace("^®", "®");
    text.trim_start_matches([ITEM_MARK, ' ']).into()
}

fn split_line(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices('.') {
        if ends_sentence(&line[start..at], &line[at + 1..]) {
            sentences.push(line[start..=at].trim());
            start = at + 1;
        }
    }
    sentences.push(line[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphabetic));
    sentences
}

/// Whether the full stop between `before` and `after` ends a sentence.
fn ends_sentence(before: &str, after: &str) -> bool {
    // Korean leaflets often have no space after it.
    if before.ends_with(is_hangul) {
        return true;
    }
    let Some(next) = after.strip_prefix(' ') else {
        return false;
    };
    let last_word = before.rsplit([' ', '(']).next().unwrap_or_default();
    let is_abbreviation = ABBREVIATIONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(last_word));
    // A table's next row may begin in lower case, as may what follows an unlisted abbreviation.
    let is_full_word = last_word.len() >= 5 && last_word.chars().all(char::is_alphabetic);
    !is_abbreviation && (is_full_word || !next.starts_with(char::is_lowercase))
}

impl Sentence {
    /// The sentence, or if it is too long, its part around the byte `focus`. An ellipsis marks a cut.
    pub(super) fn excerpt(&self, focus: usize) -> String {
        let text = &self.text;
        if text.len() <= MAX_QUOTED {
            return text.clone();
        }
        // A Korean sentence says only in its last words whether it forbids or allows.
        if text.contains(is_hangul) && text.len() <= 4 * MAX_QUOTED {
            return text.clone();
        }
        let start = if focus < MAX_QUOTED - 100 {
            0
        } else {
            focus - MAX_QUOTED / 2
        };
        let end = text.floor_char_boundary(start + MAX_QUOTED);
        let mut part = &text[text.floor_char_boundary(start)..end];
        let mut opening = "";
        let mut closing = "";
        if start > 0 {
            part = part.split_once(' ').map_or(part, |(_, rest)| rest);
            opening = "… ";
        }
        if end < text.len() {
            part = part.rsplit_once(' ').map_or(part, |(rest, _)| rest);
            closing = " …";
        }
        format!("{opening}{part}{closing}")
    }

    /// Puts the sentence's heading before `quote`.
    pub(super) fn with_heading(&self, quote: &str) -> String {
        match self.heading.trim_end_matches([':', ',', '.']) {
            "" => quote.into(),
            heading => format!("{heading}: {quote}"),
        }
    }
}
