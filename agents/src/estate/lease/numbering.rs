//! Telling the number or bullet that begins a clause from a date, a decimal or a reference.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What may begin a clause: an article's heading, a number, a letter or a bullet.
pub(super) static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:제 ?(?<article>[0-9]{1,2}) ?조(?:의 ?[0-9])?|(?:Article|Clause|Section) (?<section>[0-9]{1,2})[.:]?)(?: ?[(\[【](?<heading>[^)\]】\n]{1,30})[)\]】])?",
        r"\(?(?<number>[0-9]{1,2})(?:[.)]|번[.:) ])",
        r"(?<circled>[①-⑳])",
        r"(?<bullet>[•●○■▪▶◆※\u{f0b7}])",
        r"(?:[-*·ㅇ□]|\(?[가나다라마바사아a-h][.)]) ",
    ];
    Regex::new(&forms.join("|")).expect("valid")
});

/// The numbers seen so far, by which a clause's number within a line is told from any other.
#[derive(Default)]
pub(super) struct Numbering {
    last_item: u32,
    article: Option<u32>,
    /// The number of the clause that began last.
    pub current: Option<u32>,
    /// That of its article, or nothing.
    pub heading: String,
}

impl Numbering {
    /// Whether the marker begins a clause. If so, its number becomes the current one.
    ///
    /// `before` is the line's text since the last clause began, and `after` the rest of the line.
    pub(super) fn accepts(&mut self, marker: &Captures<'_>, before: &str, after: &str) -> bool {
        let number = |name| marker.name(name)?.as_str().parse::<u32>().ok();
        if let Some(article) = number("article").or(number("section")) {
            let heading = marker.name("heading").map(|heading| heading.as_str());
            return self.accepts_article(article, heading, before, after);
        }
        if let Some(item) = number("number") {
            return self.accepts_item(item, &marker[0], before, after);
        }
        // "②" is a paragraph of its article, and has a number of its own only outside one.
        if let Some(circled) = marker.name("circled") {
            let digit = circled.as_str().chars().next();
            let item = digit.map(|digit| digit as u32 - '①' as u32 + 1);
            self.current = self.article.or(item);
            return true;
        }
        // "•" always begins a clause, but "- " and "가. " also occur within sentences.
        let before = before.trim_end();
        let begins =
            before.is_empty() || marker.name("bullet").is_some() || before.ends_with(['.', ':']);
        if begins {
            self.current = None;
            self.heading.clear();
        }
        begins
    }

    /// "제4조 (해지)" begins an article. "제4조를 위반하면" only refers to one.
    fn accepts_article(
        &mut self,
        article: u32,
        heading: Option<&str>,
        before: &str,
        after: &str,
    ) -> bool {
        let has_heading = heading.is_some();
        let stands_alone = after.is_empty() || after.starts_with([' ', '.', ':']);
        let is_next = article == self.article.unwrap_or(0) + 1;
        let begins =
            (is_at_stop(before) && (has_heading || stands_alone)) || (is_next && has_heading);
        if begins {
            self.article = Some(article);
            self.current = self.article;
            self.heading = heading.unwrap_or_default().into();
        }
        begins
    }

    /// "2." begins an item at the start of a line, and within one only if it is the next in turn.
    fn accepts_item(&mut self, item: u32, marker: &str, before: &str, after: &str) -> bool {
        if marker.ends_with('.') && is_decimal(after) {
            return false;
        }
        let trimmed = before.trim_end();
        let follows_stop = is_at_stop(before);
        let follows_space = trimmed.len() < before.len();
        let is_next = item == self.last_item + 1 || (item == 1 && follows_stop);
        // "2026. 3. 1."
        let is_in_date = trimmed
            .trim_end_matches('.')
            .ends_with(|c: char| c.is_ascii_digit());
        // "One (1) year" repeats a number.
        let is_repeat =
            marker.starts_with('(') && trimmed.ends_with(|c: char| c.is_ascii_lowercase());
        let is_apart = follows_stop || (follows_space && !is_repeat);
        let begins = trimmed.is_empty() || (is_next && is_apart && !is_in_date);
        if begins {
            self.last_item = item;
            self.current = Some(item);
        }
        begins
    }
}

/// Whether the text before a marker is nothing, or a finished sentence.
fn is_at_stop(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty() || before.ends_with(['.', ':', '?', '다', '줘', '요'])
}

/// Tells what follows the point in "4.5%" from what follows it in "4.2년 뒤".
fn is_decimal(after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < after.len() && !rest.starts_with(['년', '개', '회', '기'])
}
