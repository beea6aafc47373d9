//! Parses a message's Markdown into a tree from which the page builds its elements.
//!
//! No markup travels as text, so a message cannot bring any of its own: its HTML is shown as it is.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

/// What is nested deeper keeps its text and loses its form.
const MAX_DEPTH: usize = 24;

const LINK_SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
pub(crate) struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The number of a list's first item.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self {
            tag,
            ..Self::default()
        }
    }

    fn with_text(tag: &'static str, text: &str) -> Self {
        let mut element = Self::new(tag);
        element.children.push(Node::Text(text.into()));
        element
    }

    fn of(tag: &Tag<'_>, parent: &Self) -> Self {
        let mut element = Self::new(match tag {
            Tag::Paragraph => "p",
            // The page's own headings take the levels above.
            Tag::Heading { level, .. } if *level <= HeadingLevel::H2 => "h3",
            Tag::Heading { .. } => "h4",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
            Tag::List(None) => "ul",
            Tag::List(Some(_)) => "ol",
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if parent.tag == "thead" => "th",
            Tag::TableCell => "td",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            _ => "span",
        });
        match tag {
            Tag::List(start) => element.start = *start,
            // A picture is only linked to, since the page loads nothing from elsewhere.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
                if LINK_SCHEMES
                    .iter()
                    .any(|scheme| dest_url.starts_with(scheme)) =>
            {
                element.tag = "a";
                element.href = Some(dest_url.to_string());
            }
            _ => {}
        }
        element
    }
}

/// A single line break stays one, as people expect in a chat.
pub(crate) fn parse(text: &str) -> Vec<Node> {
    let mut current = Element::default();
    let mut outer = Vec::new();
    let mut levels_too_deep = 0_usize;
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        let child = match event {
            Event::Start(_) if outer.len() == MAX_DEPTH => {
                levels_too_deep += 1;
                continue;
            }
            Event::Start(tag) => {
                let inner = Element::of(&tag, &current);
                outer.push(std::mem::replace(&mut current, inner));
                continue;
            }
            Event::End(_) if levels_too_deep > 0 => {
                levels_too_deep -= 1;
                continue;
            }
            Event::End(_) => {
                let parent = outer.pop().unwrap_or_default();
                Node::Element(std::mem::replace(&mut current, parent))
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Node::Text(text.into_string())
            }
            Event::Code(code) => Node::Element(Element::with_text("code", &code)),
            Event::SoftBreak | Event::HardBreak => Node::Element(Element::new("br")),
            Event::Rule => Node::Element(Element::new("hr")),
            // The others come only from extensions that are off.
            _ => continue,
        };
        current.children.push(child);
    }
    current.children
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse;

    #[test]
    fn markup_and_scripts_stay_text() {
        let tree = json!(parse(
            "<b>x</b> [a](javascript:alert(1)) ![b](https://example.com/b)"
        ));
        let children = &tree[0]["children"];
        assert_eq!(children[0], "<b>");
        assert_eq!(children[4], json!({ "tag": "span", "children": ["a"] }));
        assert_eq!(children[6]["tag"], "a");
    }

    #[test]
    fn deep_nesting_is_flattened() {
        let tree = json!(parse(&format!("{} deep", ">".repeat(100_000)))).to_string();
        assert_eq!(tree.matches("blockquote").count(), super::MAX_DEPTH);
        assert!(tree.contains("deep"));
    }
}
