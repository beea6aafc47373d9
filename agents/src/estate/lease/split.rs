//! Cutting a text into clauses, and clauses into sentences. Every span is of the original text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::words::Folded;

type Span = Range<usize>;

/// A line of this many characters that stops in mid-sentence was wrapped.
const WRAPPED_LINE: usize = 30;

/// A longer run without a full stop is cut, which keeps the time of a review linear.
const MAX_SENTENCE_BYTES: usize = 3000;

/// What may begin a clause: an article's heading, a number, a letter or a bullet.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:제 ?(?<article>[0-9]{1,2}) ?조(?:의 ?[0-9])?|(?:Article|Clause|Section) (?<section>[0-9]{1,2})[.:]?)(?: ?[(\[【](?<heading>[^)\]】\n]{1,30})[)\]】])?",
        r"\(?(?<number>[0-9]{1,2})(?:[.)]|번[.:) ])",
        r"(?<circled>[①-⑳])",
        r"(?<bullet>[•●○■▪▶◆※\u{f0b7}])",
        r"(?:[-*·ㅇ□]|\(?[가나다라마바사아a-h][.)]) ",
    ];
    Regex::new(&forms.join("|")).expect("valid")
});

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

/// The numbers seen so far, by which a clause's number within a line is told from any other.
#[derive(Default)]
struct Numbering {
    last_item: u32,
    article: Option<u32>,
    current: Option<u32>,
    heading: String,
}

impl Numbering {
    /// Whether the marker begins a clause. If so, its number becomes the current one.
    fn accepts(&mut self, marker: &regex::Captures<'_>, before: &str, after: &str) -> bool {
        let number = |name| marker.name(name)?.as_str().parse::<u32>().ok();
        let trimmed = before.trim_end();
        let is_first = trimmed.is_empty();
        let follows_stop = is_first || trimmed.ends_with(['.', ':', '?', '다', '줘', '요']);
        if let Some(article) = number("article").or(number("section")) {
            // "제4조 제1항을 위반하면" refers to an article, and begins none.
            let heading = marker.name("heading");
            let has_heading = heading.is_some();
            let stands_alone = after.is_empty() || after.starts_with([' ', '.', ':']);
            let is_next = article == self.article.unwrap_or(0) + 1;
            let begins =
                (follows_stop && (has_heading || stands_alone)) || (is_next && has_heading);
            if begins {
                self.article = Some(article);
                self.current = self.article;
                self.heading = heading.map_or("", |heading| heading.as_str()).into();
            }
            return begins;
        }
        if let Some(item) = number("number") {
            let is_decimal = marker[0].ends_with('.') && is_decimal(after);
            let in_date = trimmed
                .trim_end_matches('.')
                .ends_with(|c: char| c.is_ascii_digit());
            let is_next = item == self.last_item + 1 || (item == 1 && follows_stop);
            // "One (1) year" repeats a number.
            let is_repeat =
                marker[0].starts_with('(') && trimmed.ends_with(|c: char| c.is_ascii_lowercase());
            let is_apart = follows_stop || (trimmed.len() < before.len() && !is_repeat);
            let begins = !is_decimal && (is_first || (is_next && is_apart && !in_date));
            if begins {
                self.last_item = item;
                self.current = Some(item);
            }
            return begins;
        }
        if let Some(circled) = marker.name("circled") {
            let item = circled
                .as_str()
                .chars()
                .next()
                .map(|c| c as u32 - '①' as u32 + 1);
            self.current = self.article.or(item);
            return true;
        }
        let begins = is_first || marker.name("bullet").is_some() || trimmed.ends_with(['.', ':']);
        if begins {
            self.current = None;
            self.heading.clear();
        }
        begins
    }
}

/// Tells what follows the point in "4.5%" from what follows it in "4.2년 뒤".
fn is_decimal(after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < after.len() && !rest.starts_with(['년', '개', '회', '기'])
}

/// The lines, with those joined that were wrapped in mid-sentence.
fn paragraphs(text: &str, part: Span) -> Vec<Span> {
    let mut paragraphs: Vec<Span> = Vec::new();
    let mut start = part.start;
    let mut is_open = false;
    let mut is_unfinished = false;
    for line in text[part].split_inclusive(['\n', '\u{2028}']) {
        let span = start..start + line.trim_end().len();
        start += line.len();
        let line = line.trim();
        let is_row = line.contains('|');
        let marker = MARKER.find(line).filter(|marker| marker.start() == 0);
        let is_capital = line.starts_with(|c: char| c.is_ascii_uppercase());
        let is_new =
            line.is_empty() || is_row || marker.is_some() || (is_capital && !is_unfinished);
        match paragraphs.last_mut() {
            Some(last) if is_open && !is_new => last.end = span.end,
            _ => paragraphs.push(span),
        }
        let words = Folded::new(line);
        let is_heading = marker.is_some_and(|marker| marker.end() == line.len());
        let is_long = line.chars().count() >= WRAPPED_LINE;
        let is_closed = line.ends_with(['.', '?', '!', ':', ')', ']', '】', '>', '"', '”']);
        is_unfinished = is_heading || words.has("unfinished");
        let is_cut = is_unfinished || (is_long && !words.has("finished"));
        let is_own = !is_unfinished && (words.has("request") || words.has("question"));
        is_open = is_heading || (is_cut && !is_row && !is_closed && !is_own);
    }
    paragraphs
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
        '.' if before.ends_with(is_digit) => {
            let next_word = after.strip_prefix(' ').unwrap_or_default();
            next_word.starts_with(|c: char| c.is_ascii_uppercase())
        }
        '.' => !after.starts_with(|c: char| c.is_ascii_alphabetic()),
        '/' => (before.ends_with(' ') && after.starts_with(' ')) || is_finished(),
        ',' => {
            !after.starts_with(is_digit)
                && is_finished()
                && !Folded::new(before).has("open_condition")
        }
        // People leave out the full stop.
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
