//! Articles that a message asks for by number, as in "민법 623조" or "Article 7 of the Civil Code".

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::concepts::Normalized;
use super::laws::{DECREE, named};
use super::question::Subject;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let korean = concat!(
        "(?:(?<law>[가-힣]+법률?) ?)?(?<decree>시행령|시행규칙)? ?제? ?(?<number>[0-9]{1,4}) ?조",
        "(?: ?의 ?(?<branch>[0-9]{1,2}))?(?: ?제? ?(?<paragraph>[0-9]{1,2}) ?항)?",
        "(?: ?제? ?(?<item>[0-9]{1,2}) ?호)?(?<word>[건정망합])?",
    );
    let english = concat!(
        r"(?-u:\b)(?:article|art\.?|section) ?(?<en_number>[0-9]{1,4})(?:-(?<en_branch>[0-9]{1,2}))?",
        r"(?:,? ?(?:\(|paragraph )(?<en_paragraph>[0-9]{1,2}))?",
    );
    Regex::new(&format!("{korean}|{english}")).expect("valid")
});

/// An article that a message asks for by number.
pub(super) struct Reference {
    pub subject: Subject,
    pub range: Range<usize>,
    /// Whether the message gives its law or decree, which is otherwise assumed.
    pub names_law: bool,
}

/// The articles that the message gives by number. One without a law is of the law before it.
pub(super) fn references(text: &Normalized, earlier_law: &str) -> Vec<Reference> {
    let laws = named(text);
    let mut references = Vec::new();
    let mut last_law = earlier_law.to_owned();
    for found in REFERENCE.captures_iter(text.spaced()) {
        // In "3 조건", 조 only begins another word.
        if found.name("word").is_some() {
            continue;
        }
        let range = text.origin(found.get_match().range());
        let law = law_of(&found, &range, &laws);
        let decree = decree_of(&found, text);
        let names_law = law.is_some() || decree.is_some();
        if names_law {
            let act = law.unwrap_or(last_law.trim_end_matches(DECREE));
            last_law = act.to_owned() + &decree.unwrap_or_default();
        }
        references.push(Reference {
            subject: article(&found, last_law.clone()),
            range,
            names_law,
        });
    }
    references
}

fn is_english(found: &Captures<'_>) -> bool {
    found.name("en_number").is_some()
}

/// The law that the message gives for a reference at `range`. `known` are those of `laws.tsv` in it.
fn law_of<'a>(
    found: &Captures<'a>,
    range: &Range<usize>,
    known: &[(&'static str, Range<usize>)],
) -> Option<&'a str> {
    let before = known.iter().rfind(|(_, at)| at.start < range.end);
    let Some(written) = found.name("law") else {
        // In "Article 7 of the Civil Code" the law follows.
        let law = match before {
            None if is_english(found) => known.first(),
            _ => before,
        };
        return law.map(|(law, _)| *law);
    };
    if let Some((law, at)) = before
        && at.end > range.start
    {
        return Some(*law);
    }
    // "동법 제7조" points back, and names no law of its own.
    let points_back = ["동법", "같은법", "이법", "그법"].contains(&written.as_str());
    (!points_back).then_some(written.as_str())
}

/// What follows the Act's name if the reference is to its decree or rules, as " 시행령".
fn decree_of(found: &Captures<'_>, text: &Normalized) -> Option<String> {
    if let Some(kind) = found.name("decree") {
        return Some(format!(" {}", kind.as_str()));
    }
    (is_english(found) && text.spaced().contains("decree")).then(|| DECREE.to_owned())
}

fn article(found: &Captures<'_>, law: String) -> Subject {
    let digits = |names: &[&str]| {
        let group = names.iter().find_map(|name| found.name(name));
        group.map(|digits| digits.as_str())
    };
    let mut number = format!(
        "제{}조",
        digits(&["number", "en_number"]).unwrap_or_default()
    );
    if let Some(branch) = digits(&["branch", "en_branch"]) {
        number = format!("{number}의{branch}");
    }
    let mut part = digits(&["paragraph", "en_paragraph"])
        .unwrap_or_default()
        .to_owned();
    if let Some(item) = digits(&["item"]) {
        part = format!("{part}.{item}");
    }
    Subject::Article { law, number, part }
}
