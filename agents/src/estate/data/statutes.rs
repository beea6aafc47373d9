//! Statutes, as legalize-kr's Markdown or law.go.kr's plain text.

use std::sync::LazyLock;

use regex::Regex;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::file::File;
use crate::estate::domain::Article;

struct Patterns {
    /// An article's number and title. A line that only cites one has neither a title nor 삭제.
    heading: Regex,
    /// The heading of a chapter, of the addenda or of the attached tables.
    division: Regex,
    law_name: Regex,
    effective_date: Regex,
    /// Markup, and the notes of amendments.
    clutter: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("valid");
    Patterns {
        heading: compile(
            r"^(#+ *)?(제[0-9]+조(?:의[0-9]+)?) *(?:\(((?:[^()]|\([^()]*\))*)\)|(삭제)|$)",
        ),
        division: compile(r"^#* *(부 *칙|별표 및 서식|제[0-9]+[편장절관](?:의[0-9]+)? )"),
        law_name: compile(r#"(?m)^(?:제목: *['"]?|# +)([^'"\r\n]+)"#),
        effective_date: compile(
            r#"시행(?:일자:)? *['"]?([0-9]{4})[-. ]+([0-9]{1,2})[-. ]+([0-9]{1,2})"#,
        ),
        clutter: compile(r"\*\*|\\|<[^<>]*[0-9]{4}\.[^<>]*>|\[[^\[\]]*[0-9]{4}\.[^\[\]]*\]"),
    }
});

/// Adds a file's articles to `all`. Of two versions of a statute, the later counts.
pub(super) fn read(file: &mut File<'_>, all: &mut Vec<Article>) -> NodeResult<()> {
    if !["md", "markdown", "txt"].contains(&&*file.extension()) {
        return Err("is not a statute in Markdown or plain text".into());
    }
    let text: String = file.utf8()?.replace('\u{a0}', " ").nfc().collect();
    let lines = text.split(['\n', '\r']).map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let first_article = lines
        .iter()
        .position(|line| PATTERNS.heading.is_match(line));
    let preamble = lines[..first_article.unwrap_or(0)].join("\n");
    let law = law_name(&preamble);
    let effective = effective_date(&preamble);

    let articles = articles(&lines, law, effective.as_deref());
    if articles.is_empty() || law.is_empty() {
        let why = "is not a statute: it needs a title, then articles that begin like 제1조(목적)";
        return Err(why.into());
    }
    let is_superseded = all
        .iter()
        .any(|other| other.law == law && other.effective >= effective);
    if !is_superseded {
        all.retain(|other| other.law != law);
        all.extend(articles);
    }
    Ok(())
}

/// The title of a Markdown file, or else the start of the first line.
fn law_name(preamble: &str) -> &str {
    let title = PATTERNS
        .law_name
        .captures(preamble)
        .and_then(|found| found.get(1));
    match title {
        Some(title) => title.as_str().trim(),
        None => preamble.split(['\n', '(']).next().unwrap_or("").trim(),
    }
}

/// As 2026-01-02.
fn effective_date(preamble: &str) -> Option<String> {
    let (_, [year, month, day]) = PATTERNS.effective_date.captures(preamble)?.extract();
    Some(format!("{year}-{month:0>2}-{day:0>2}"))
}

/// The articles that are in force.
fn articles(lines: &[&str], law: &str, effective: Option<&str>) -> Vec<Article> {
    let mut articles = Vec::<Article>::new();
    for line in lines {
        if let Some(division) = PATTERNS.division.captures(line) {
            if division[1].starts_with('제') {
                continue;
            }
            // The addenda number their own articles, and the attached tables are no article's text.
            break;
        }
        let mut body = *line;
        if let Some(heading) = PATTERNS.heading.captures(line) {
            articles.push(Article {
                law: law.into(),
                number: heading[2].into(),
                title: heading.get(3).map_or("", |title| title.as_str()).into(),
                text: String::new(),
                effective: effective.map(String::from),
            });
            body = &line[heading.get_match().end()..];
        }
        let body = PATTERNS.clutter.replace_all(body, "");
        if let Some(article) = articles.last_mut()
            && !body.trim().is_empty()
        {
            article.text.push_str(body.trim());
            article.text.push('\n');
        }
    }
    // law.go.kr prints an article twice when an amendment is yet to take effect.
    articles.dedup_by(|later, earlier| later.number == earlier.number);
    // A deleted article has no title.
    articles.retain(|article| !article.title.is_empty());
    articles
}
