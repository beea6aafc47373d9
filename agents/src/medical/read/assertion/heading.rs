//! Finds the heading of the list that a term is in, such as "I have no:" or "없는 증상:".

use super::{Span, Text};
use crate::medical::table::{after_last, is};

/// The most lines that a list is followed up to its heading.
const MAX_LINES: usize = 40;

/// The heading's last sentence, without its colon.
pub(super) fn above<'t>(text: &'t Text, span: &Span) -> Option<&'t str> {
    let before = text.before(&span.list);
    // "- but I do have a cough" speaks for itself.
    let item = before.rsplit(':').next().unwrap_or(before);
    if is("turning", item) || is("affirmed_item", text.after(&span.list)) {
        return None;
    }
    if let Some((heading, _)) = before.rsplit_once(':') {
        return Some(last_phrase(heading));
    }

    let line_start = text.plain[..span.list.start].rfind('\n')? + 1;
    let own_line = text.plain[line_start..].lines().next()?;
    let is_bulleted = is("bullet", own_line);
    if !is_bulleted && !is("bare_item", own_line) {
        return None;
    }
    let mut has_passed_blank_line = false;
    for line in text.plain[..line_start].lines().rev().take(MAX_LINES) {
        let line = line.trim();
        if let Some(heading) = line.strip_suffix(':') {
            return Some(last_phrase(heading));
        }
        if line.is_empty() {
            has_passed_blank_line = true;
            continue;
        }
        let has_bullet = is("bullet", line);
        if is_bulleted && !has_bullet {
            // Without a colon, a line heads the list only if it breaks off: "I have no".
            return is("unfinished_line", line).then(|| last_phrase(line));
        }
        let is_item = has_bullet == is_bulleted && (has_bullet || is("bare_item", line));
        // A blank line may follow a heading, but between items it ends the list.
        if !is_item || has_passed_blank_line {
            return None;
        }
    }
    None
}

fn last_phrase(heading: &str) -> &str {
    after_last("heading_start", heading).trim()
}
