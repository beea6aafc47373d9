//! Finding sensitive text.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use stepgraph::{Error, ErrorKind, Result};

const CARD_DIGITS: Range<usize> = 13..20;

/// A card number is written in one piece, or in groups of at least this many digits.
const MIN_CARD_GROUP: usize = 3;

/// Finds one kind of sensitive text for [`Redact`](crate::middleware::Redact).
///
/// The built-in detectors know common formats. They miss what is spelled out or encoded.
///
/// ```
/// use stepgraph_agents::middleware::{Detector, Redact};
///
/// let redact = Redact::new().mask(Detector::card()).replace(Detector::pattern("badge", "B-[0-9]{6}")?);
/// # Ok::<(), stepgraph::Error>(())
/// ```
#[derive(Clone)]
pub struct Detector {
    name: String,
    find: Arc<Find>,
}

type Find = dyn Fn(&str) -> Vec<Range<usize>> + Send + Sync;

/// Compiles a built-in pattern when it is first used.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a built-in pattern is valid"));
        &*PATTERN
    }};
}

impl Detector {
    /// E-mail addresses.
    pub fn email() -> Self {
        let address =
            pattern!(r"[0-9\p{Latin}._%+'-]+@[0-9\p{Latin}-]+(\.[0-9\p{Latin}-]+)*\.[A-Za-z]{2,}");
        Self::new("email", |text| {
            let mut addresses = Vec::new();
            for found in address.find_iter(text) {
                // An apostrophe at the start is a quotation mark.
                let unquoted = found.as_str().trim_start_matches('\'');
                addresses.push(found.end() - unquoted.len()..found.end());
            }
            addresses
        })
    }

    /// Payment cards: 13 to 19 digits that pass the Luhn check, with or without spaces or dashes.
    pub fn card() -> Self {
        Self::new("card", find_cards)
    }

    /// IPv4 and IPv6 addresses.
    pub fn ip() -> Self {
        Self::new("ip", |text| [find_ipv4(text), find_ipv6(text)].concat())
    }

    /// MAC addresses.
    pub fn mac() -> Self {
        let address = pattern!(r"[[:xdigit:]]{2}([:-][[:xdigit:]]{2}){5}");
        Self::new("mac", |text| find_words(address, text))
    }

    /// URLs that begin with a scheme or with `www.`.
    pub fn url() -> Self {
        let url = pattern!(r#"(?i)([a-z][a-z0-9+]*://|www\.)[^\s<>"\\]*[^\s<>"\\.,;:!?')\]]"#);
        Self::new("url", |text| find_all(url, text))
    }

    /// API keys with a well-known prefix, bearer tokens, JSON web tokens and PEM private keys.
    pub fn key() -> Self {
        // In one pattern, a long token that never ends would be read again for each key inside it.
        let pem = pattern!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(-----END [A-Z ]*PRIVATE KEY-----|\z)"
        );
        let words = [
            pattern!(concat!(
                r"(sk-|[sr]k_live_|[sr]k_test_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza)",
                r"[A-Za-z0-9_-]{16,}",
            )),
            pattern!(r"(AKIA|ASIA)[A-Z0-9]{16}"),
            pattern!(r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"),
            pattern!(r"Bearer [A-Za-z0-9._~+/-]{20,}=*"),
        ];
        Self::new("key", move |text| {
            let mut keys = find_all(pem, text);
            keys.extend(words.iter().flat_map(|word| find_words(word, text)));
            keys
        })
    }

    /// Whatever matches a regular expression, in the syntax of the `regex` crate.
    pub fn pattern(name: &str, pattern: &str) -> Result<Self> {
        let pattern = Regex::new(pattern).map_err(|cause| {
            let message = format!("the pattern of the detector `{name}` is not valid");
            Error::new(ErrorKind::Usage, message).caused_by(cause)
        })?;
        Ok(Self::new(name, move |text| find_all(&pattern, text)))
    }

    /// Whatever `find` returns the byte ranges of. They may overlap and be in any order. One that
    /// ends inside a character is widened to hold it.
    pub fn new(
        name: &str,
        find: impl Fn(&str) -> Vec<Range<usize>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            find: Arc::new(find),
        }
    }

    /// What a placeholder calls the text that it stands for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns ranges that are not empty, and by which `text` can be sliced.
    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let found = (self.find)(text).into_iter();
        found
            .map(|range| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end))
            .filter(|range| !range.is_empty())
    }
}

fn find_all(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    pattern.find_iter(text).map(|found| found.range()).collect()
}

/// Finds the matches that do not begin inside a word, as `sk-` does in `risk-free`.
fn find_words(pattern: &Regex, text: &str) -> Vec<Range<usize>> {
    let mut found = find_all(pattern, text);
    found.retain(|range| begins_word(text, range.start));
    found
}

fn begins_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        // A tool's result is often JSON, where a line begins after the two characters `\n`.
        [.., b'\\', b'n' | b'r' | b't'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Tries each series of groups of digits, since a card may stand beside a date or another card.
fn find_cards(text: &str) -> Vec<Range<usize>> {
    let mut cards = Vec::new();
    for series in pattern!(r"[0-9]+([ \u{A0}-][0-9]+)*").find_iter(text) {
        if series.len() < CARD_DIGITS.start {
            continue;
        }
        let groups: Vec<_> = pattern!("[0-9]+").find_iter(series.as_str()).collect();
        for (first, start) in groups.iter().enumerate() {
            let mut digits = String::new();
            for group in &groups[first..] {
                digits.push_str(group.as_str());
                if group.len() < MIN_CARD_GROUP || digits.len() >= CARD_DIGITS.end {
                    break;
                }
                if CARD_DIGITS.contains(&digits.len()) && is_card_number(&digits) {
                    cards.push(series.start() + start.start()..series.start() + group.end());
                }
            }
        }
    }
    cards
}

fn is_card_number(digits: &str) -> bool {
    let mut sum = 0;
    for (position, digit) in digits.bytes().rev().enumerate() {
        let value = u32::from(digit - b'0') * if position % 2 == 1 { 2 } else { 1 };
        sum += value / 10 + value % 10;
    }
    // Every tenth time in milliseconds passes the check, and those begin with a 1.
    sum % 10 == 0 && !digits.starts_with(['0', '1'])
}

fn find_ipv4(text: &str) -> Vec<Range<usize>> {
    let mut found = find_all(pattern!(r"[0-9]+(\.[0-9]+){3,}"), text);
    found.retain(|range| text[range.clone()].parse::<Ipv4Addr>().is_ok());
    found
}

fn find_ipv6(text: &str) -> Vec<Range<usize>> {
    let mut addresses = Vec::new();
    for found in pattern!(r"[[:xdigit:]]*(:[[:xdigit:]]*){2,}").find_iter(text) {
        let mut range = found.range();
        // In `addr:fe80::1` and `inet6:fe80::1`, the address begins after the label's colon.
        if !begins_word(text, range.start) {
            range.start += found.as_str().find(':').map_or(0, |colon| colon + 1);
        }
        if text[range.clone()].ends_with(':') && !text[range.clone()].ends_with("::") {
            range.end -= 1;
        }
        let address = &text[range.clone()];
        let ends_word = !text[range.end..].starts_with(|next: char| next.is_ascii_alphanumeric());
        // Without a digit, it is more likely a path in a program, such as `Face::add`.
        let has_digit = address.contains(|letter: char| letter.is_ascii_digit());
        if ends_word && has_digit && address.parse::<Ipv6Addr>().is_ok() {
            addresses.push(range);
        }
    }
    addresses
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Detector").field(&self.name).finish()
    }
}
