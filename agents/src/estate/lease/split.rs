//! Cutting a text into clauses, and clauses into sentences. Every span is of the original text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::numbering::{MARKER, Numbering};
use super::words::Folded;

type Span = Range<usize>;

/// A line of this many characters that stops in mid-sentence was wrapped.
const WRAPPED_LINE: usize = 30;

/// A longer run without a full stop is cut, which keeps the time of a review linear.
const MAX_SENTENCE_BYTES: usize = 3000;

/// One numbered item or paragraph.
pub(super) struct Piece {
    /// The number that it bears, or that of the article to which it belongs.
    pub number: Option<u32>,
    /// That of its article, or nothing.
    pub heading: String,
    /// With its number and heading.
    pub whole: Span,
    /// Without them.
    pub body: Span,
}

/// The clauses in a part of a text.
pub(super) fn pieces(text: &str, part: Span) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut numbering = Numbering::default();
    for line in paragraphs(text, part) {
        let mut open = Piece {
            number: None,
            heading: String::new(),
            whole: line.clone(),
            body: line.clone(),
        };
        for marker in MARKER.captures_iter(&text[line.clone()]) {
            let found = marker.get_match();
            let span = line.start + found.start()..line.start + found.end();
            let before = &text[open.body.start..span.start];
            if !numbering.accepts(&marker, before, &text[span.end..line.end]) {
                continue;
            }
            open.whole.end = span.start;
            open.body.end = span.start;
            pieces.push(open);
            open = Piece {
                number: numbering.current,
                heading: numbering.heading.clone(),
                whole: span.start..line.end,
                body: span.end..line.end,
            };
        }
        pieces.push(open);
    }
    pieces.retain(|piece| !text[piece.whole.clone()].trim().is_empty());
    pieces
}

/// The lines, with those joined that were wrapped in mid-sentence.
fn paragraphs(text: &str, part: Span) -> Vec<Span> {
    let mut paragraphs: Vec<Span> = Vec::new();
    let mut start = part.start;
    let mut last_line = LineEnd::default();
    for line in text[part].split_inclusive(['\n', '\u{2028}']) {
        let span = start..start + line.trim_end().len();
        start += line.len();
        let line = line.trim();
        match paragraphs.last_mut() {
            Some(last) if last_line.is_continued_by(line) => last.end = span.end,
            _ => paragraphs.push(span),
        }
        last_line = LineEnd::of(line);
    }
    paragraphs
}

/// What the end of a line says about the next one.
#[derive(Default)]
struct LineEnd {
    /// The next line may belong to it.
    is_open: bool,
    /// Its grammar needs more, as that of "제3조 (기간)" or "임차인은" does.
    is_unfinished: bool,
}

impl LineEnd {
    fn of(line: &str) -> Self {
        let words = Folded::new(line);
        let is_heading = leading_marker(line).is_some_and(|marker| marker.end() == line.len());
        let is_unfinished = is_heading || words.has("unfinished");
        let is_long = line.chars().count() >= WRAPPED_LINE;
        let is_cut = is_unfinished || (is_long && !words.has("finished"));
        let is_closed = line.ends_with(['.', '?', '!', ':', ')', ']', '】', '>', '"', '”']);
        let is_own_words = !is_unfinished && (words.has("request") || words.has("question"));
        Self {
            is_open: is_heading || (is_cut && !is_table_row(line) && !is_closed && !is_own_words),
            is_unfinished,
        }
    }

    fn is_continued_by(&self, line: &str) -> bool {
        let is_capital = line.starts_with(|c: char| c.is_ascii_uppercase());
        let starts_anew = line.is_empty()
            || is_table_row(line)
            || leading_marker(line).is_some()
            || (is_capital && !self.is_unfinished);
        self.is_open && !starts_anew
    }
}

fn leading_marker(line: &str) -> Option<regex::Match<'_>> {
    MARKER.find(line).filter(|marker| marker.start() == 0)
}

fn is_table_row(line: &str) -> bool {
    line.contains('|')
}

/// The sentences of a clause. Items of a list in note form, as "기간 1년, 연장 불가", count as such.
pub(super) fn sentences(text: &str, part: Span) -> Vec<Span> {
    let mut sentences = Vec::new();
    let mut start = part.start;
    for (offset, character) in text[part.clone()].char_indices() {
        let at = part.start + offset;
        let end = at + character.len_utf8();
        let before = &text[start..at];
        let after = &text[end..part.end];
        if before.len() > MAX_SENTENCE_BYTES || ends_sentence(before, character, after) {
            sentences.push(start..end);
            start = end;
        }
    }
    sentences.push(start..part.end);
    sentences.retain(|span| text[span.clone()].contains(char::is_alphanumeric));
    sentences
}

fn ends_sentence(before: &str, mark: char, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_finished = || Folded::new(before).has("finished");
    match mark {
        '?' | '!' | ';' | '。' => true,
        // "2026. 3. 1." goes on, and "in 2026. The" does not.
        '.' if before.ends_with(is_digit) => {
            let next_word = after.strip_prefix(' ').unwrap_or_default();
            next_word.starts_with(|c: char| c.is_ascii_uppercase())
        }
        '.' => !after.starts_with(|c: char| c.is_ascii_alphabetic()),
        // "기간 1년/연장 불가"
        '/' => (before.ends_with(' ') && after.starts_with(' ')) || is_finished(),
        // "기간 1년, 연장 불가"
        ',' => {
            !after.starts_with(is_digit)
                && is_finished()
                && !Folded::new(before).has("open_condition")
        }
        // People leave out the full stop. "…않는다 라는 특약" still goes on.
        ' ' if before.ends_with(['다', '함', '음', '가', '지']) => {
            let next_word = after.split_whitespace().next().unwrap_or_default();
            Folded::new(before).has("full_verb") && !Folded::new(next_word).has("quotative")
        }
        _ => false,
    }
}

/// What stands in quotation marks in a part of a text.
pub(super) fn quotations(text: &str, part: Span) -> Vec<Span> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        let single = r"(?:^|[^A-Za-z])['‘]((?:[^'‘’]|[a-z]['’][a-z])+)['’](?:$|[^A-Za-z])";
        Regex::new(&format!(
            r#"["“]([^"“”]+)["”]|[「『]([^」』]+)[」』]|{single}"#
        ))
        .expect("valid")
    });
    QUOTED
        .captures_iter(&text[part.clone()])
        .filter_map(|quoted| quoted.iter().skip(1).flatten().next())
        .map(|inner| part.start + inner.start()..part.start + inner.end())
        .collect()
}
