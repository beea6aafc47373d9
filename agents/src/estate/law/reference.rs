//! Articles that a message asks for by number, as in "민법 623조" or "Article 7 of the Civil Code".

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::concepts::Normalized;
use super::laws::{DECREE, named};
use super::question::Subject;

/// An article that a message asks for by number.
pub(super) struct Reference {
    pub subject: Subject,
    pub range: Range<usize>,
    pub names_law: bool,
}

/// The articles that the message gives by number. One without a law is of the law before it.
pub(super) fn references(text: &Normalized, earlier_law: &str) -> Vec<Reference> {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        let korean = concat!(
            "(?:(?<law>[가-힣]+법률?) ?)?(?<decree>시행령|시행규칙)? ?제? ?(?<number>[0-9]{1,4}) ?조",
            "(?: ?의 ?(?<branch>[0-9]{1,2}))?(?: ?제? ?(?<paragraph>[0-9]{1,2}) ?항)?",
            "(?: ?제? ?(?<item>[0-9]{1,2}) ?호)?(?<word>[건정망합])?",
        );
        let english = concat!(
            r"(?-u:\b)(?:article|art\.?|section) ?(?<n>[0-9]{1,4})(?:-(?<b>[0-9]{1,2}))?",
            r"(?:,? ?(?:\(|paragraph )(?<p>[0-9]{1,2}))?",
        );
        Regex::new(&format!("{korean}|{english}")).expect("valid")
    });
    let laws = named(text);
    let mut references = Vec::new();
    let mut last_law = earlier_law.to_owned();
    for found in REFERENCE.captures_iter(text.spaced()) {
        // In "3 조건", 조 only begins another word.
        if found.name("word").is_some() {
            continue;
        }
        let range = text.origin(found.get_match().range());
        let in_english = found.name("n").is_some();
        let before = laws.iter().rfind(|(_, law)| law.start < range.end);
        let known = match found.name("law") {
            Some(_) => before.filter(|(_, law)| law.end > range.start),
            None if in_english => before.or(laws.first()),
            None => before,
        };
        let written = found.name("law").map(|law| law.as_str());
        let written = written.filter(|law| !["동법", "같은법", "이법", "그법"].contains(law));
        let law = known.map(|(law, _)| *law).or(written);
        let decree = match found.name("decree") {
            Some(kind) => Some(format!(" {}", kind.as_str())),
            None => (in_english && text.spaced().contains("decree")).then(|| DECREE.to_owned()),
        };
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

fn article(found: &Captures<'_>, law: String) -> Subject {
    let digits = |names: &[&str]| {
        let group = names.iter().find_map(|name| found.name(name));
        group.map(|digits| digits.as_str())
    };
    let mut number = format!("제{}조", digits(&["number", "n"]).unwrap_or_default());
    if let Some(branch) = digits(&["branch", "b"]) {
        number = format!("{number}의{branch}");
    }
    let mut part = digits(&["paragraph", "p"]).unwrap_or_default().to_owned();
    if let Some(item) = digits(&["item"]) {
        part = format!("{part}.{item}");
    }
    Subject::Article { law, number, part }
}
