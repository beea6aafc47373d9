//! Cutting an article into paragraphs (항) and items (호), so that each is quoted whole.

use std::collections::BTreeSet;

use crate::estate::domain::Article;

/// A line of an article, with where it belongs.
pub(super) struct Line<'a> {
    /// 0 in an article without numbered paragraphs.
    pub paragraph: u32,
    /// `None` in the words that lead up to the items.
    pub item: Option<&'a str>,
    pub text: &'a str,
}

fn paragraph_number(line: &str) -> Option<u32> {
    let mark = line.chars().next().filter(|c| ('①'..='⑳').contains(c))?;
    Some(u32::from(mark) - u32::from('①') + 1)
}

/// The `3` or `3의2` that begins an item.
fn item_number(line: &str) -> Option<&str> {
    let (number, _) = line.split_once('.')?;
    let is_number = number.starts_with(|c: char| c.is_ascii_digit())
        && number.chars().all(|c| c.is_ascii_digit() || c == '의');
    is_number.then_some(number)
}

pub(super) fn lines(article: &Article) -> Vec<Line<'_>> {
    let mut paragraph = 0;
    let mut item = None;
    let mut lines = Vec::new();
    for text in article.text.lines() {
        if let Some(number) = paragraph_number(text) {
            paragraph = number;
            item = None;
        } else if let Some(number) = item_number(text) {
            item = Some(number);
        }
        lines.push(Line {
            paragraph,
            item,
            text,
        });
    }
    lines
}

/// The indexes of the lines that the parts name, in the notation of `provisions.tsv`. An item comes
/// with the words that lead up to it. `None` if the article lacks one of the parts.
pub(super) fn select(lines: &[Line<'_>], parts: &str, zones: &[String]) -> Option<BTreeSet<usize>> {
    if parts.is_empty() {
        return Some((0..lines.len()).collect());
    }
    let mut selected = BTreeSet::new();
    for part in parts.split(' ') {
        let (paragraph, item) = part.split_once('.').unwrap_or((part, ""));
        let paragraph = paragraph.parse().unwrap_or(0);
        let of_paragraph: Vec<_> = lines
            .iter()
            .filter(|line| line.paragraph == paragraph)
            .collect();
        if of_paragraph.is_empty() {
            return None;
        }
        // `None` stands for all items.
        let items = match item {
            "" => None,
            "zone" => items_of_zones(&of_paragraph, zones),
            "lead" => Some(Vec::new()),
            _ if of_paragraph.iter().any(|line| line.item == Some(item)) => Some(vec![item]),
            _ => return None,
        };
        for (at, line) in lines.iter().enumerate() {
            let is_wanted = match (&items, line.item) {
                (Some(items), Some(item)) => items.contains(&item),
                _ => true,
            };
            if line.paragraph == paragraph && is_wanted {
                selected.insert(at);
            }
        }
    }
    Some(selected)
}

/// The item that names each zone. `None`, for all items, if the place is unknown or no item names it.
fn items_of_zones<'a>(paragraph: &[&Line<'a>], zones: &[String]) -> Option<Vec<&'a str>> {
    if zones.is_empty() {
        return None;
    }
    let item_of = |zone: &String| {
        let mut items = paragraph.iter().filter(|line| line.item.is_some());
        items
            .find(|line| outside_brackets(line.text).contains(zone))?
            .item
    };
    zones.iter().map(item_of).collect()
}

/// An item's brackets name the places that it leaves out.
fn outside_brackets(text: &str) -> String {
    text.split(['(', ')']).step_by(2).collect()
}
