//! Replacing what the detectors find with placeholders.
//!
//! A placeholder is `[redacted NAME]`, perhaps with a mask or a hash after the name. Text is checked
//! again whenever it is sent, so a placeholder must never count as a finding.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::detector::Detector;

const OPENING: &str = "[redacted ";
const MASK: &str = " ****";
const HASH: &str = " #";

/// A mask shows this many characters from the end, and at most a third of the text.
const SHOWN_BY_MASK: usize = 4;

/// A hash is written in the letters `a` to `p`, so that it cannot be taken for a number.
const HASH_LETTERS: usize = 12;

/// What is done about a finding.
#[derive(Clone)]
pub(super) enum Action {
    Replace,
    Mask,
    Hash { secret: Vec<u8> },
    Block,
}

/// The detectors of one `Redact`, each with its action.
#[derive(Clone, Default)]
pub(super) struct Rules(Vec<Rule>);

#[derive(Clone)]
struct Rule {
    detector: Detector,
    action: Action,
}

/// A text in which something was found.
pub(super) struct Redacted<'a> {
    pub text: String,
    /// The name of a detector that found something and whose action is to block.
    pub blocked_by: Option<&'a str>,
}

impl Rules {
    pub(super) fn add(&mut self, detector: Detector, action: Action) {
        self.0.push(Rule { detector, action });
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|rule| rule.detector.name())
    }

    /// Returns `None` if nothing is found.
    pub(super) fn apply(&self, text: &str) -> Option<Redacted<'_>> {
        let findings = self.findings(text);
        if findings.is_empty() {
            return None;
        }
        let mut redacted = Redacted {
            text: String::new(),
            blocked_by: None,
        };
        let mut copied = 0;
        for (range, rule) in findings {
            if let Action::Block = rule.action {
                redacted.blocked_by = Some(rule.detector.name());
            }
            // Findings that overlap share the placeholder of the first.
            if range.start >= copied {
                redacted.text.push_str(&text[copied..range.start]);
                redacted
                    .text
                    .push_str(&rule.placeholder(&text[range.clone()]));
            }
            copied = copied.max(range.end);
        }
        redacted.text.push_str(&text[copied..]);
        Some(redacted)
    }

    /// Lists what lies outside placeholders, from left to right and the longest first.
    fn findings(&self, text: &str) -> Vec<(Range<usize>, &Rule)> {
        let placeholders = self.placeholders(text);
        let is_in_placeholder = |range: &Range<usize>| {
            let begun = placeholders.partition_point(|known| known.start <= range.start);
            begun > 0 && range.end <= placeholders[begun - 1].end
        };
        let mut findings = Vec::new();
        for rule in &self.0 {
            for range in rule.detector.find(text) {
                if !is_in_placeholder(&range) {
                    findings.push((range, rule));
                }
            }
        }
        findings.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        findings
    }

    /// Finds only what these rules could have written, so that no secret can hide in a look-alike.
    fn placeholders(&self, text: &str) -> Vec<Range<usize>> {
        let mut placeholders = Vec::new();
        for (start, _) in text.match_indices(OPENING) {
            let inside = &text[start + OPENING.len()..];
            let after = self
                .names()
                .find_map(|name| after_placeholder(inside.strip_prefix(name)?));
            placeholders.extend(after.map(|after| start..text.len() - after.len()));
        }
        placeholders
    }
}

/// Given the text after a placeholder's name, returns the text after the placeholder.
fn after_placeholder(rest: &str) -> Option<&str> {
    let (detail, longest) = match (rest.strip_prefix(MASK), rest.strip_prefix(HASH)) {
        (Some(mask), _) => (mask, SHOWN_BY_MASK),
        (_, Some(hash)) => (hash, HASH_LETTERS),
        _ => (rest, 0),
    };
    let (end, _) = detail
        .char_indices()
        .take(longest + 1)
        .find(|(_, letter)| *letter == ']')?;
    Some(&detail[end + 1..])
}

impl Rule {
    fn placeholder(&self, found: &str) -> String {
        let detail = match &self.action {
            Action::Replace | Action::Block => String::new(),
            Action::Mask => format!("{MASK}{}", last_characters(found)),
            Action::Hash { secret } => format!("{HASH}{}", keyed_hash(secret, found)),
        };
        format!("{OPENING}{}{detail}]", self.detector.name())
    }
}

fn last_characters(found: &str) -> String {
    let length = found.chars().count();
    let shown = SHOWN_BY_MASK.min(length / 3);
    found
        .chars()
        .skip(length - shown)
        .filter(|letter| *letter != ']')
        .collect()
}

fn keyed_hash(secret: &[u8], found: &str) -> String {
    let digest = Sha256::new()
        .chain_update(Sha256::digest(secret))
        .chain_update(found)
        .finalize();
    let halves = digest.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    halves
        .take(HASH_LETTERS)
        .map(|half| char::from(b'a' + half))
        .collect()
}
