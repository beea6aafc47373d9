//! Statutes, as legalize-kr's Markdown or law.go.kr's plain text.

use std::sync::LazyLock;

use regex::Regex;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::File;
use crate::estate::need::Article;

static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // An article's number and title. A line that only cites one has neither a title nor 삭제.
        r"^(#+ *)?(제[0-9]+조(?:의[0-9]+)?) *(?:\(((?:[^()]|\([^()]*\))*)\)|(삭제)|$)",
        r"^#* *(부 *칙|별표 및 서식|제[0-9]+[편장절관](?:의[0-9]+)? )",
        r#"(?m)^(?:제목: *['"]?|# +)([^'"\r\n]+)"#,
        r#"시행(?:일자:)? *['"]?([0-9]{4})[-. ]+([0-9]{1,2})[-. ]+([0-9]{1,2})"#,
        // Markup, and the notes of amendments.
        r"\*\*|\\|<[^<>]*[0-9]{4}\.[^<>]*>|\[[^\[\]]*[0-9]{4}\.[^\[\]]*\]",
    ]
    .map(|pattern| Regex::new(pattern).expect("valid"))
});

pub(super) fn read(file: &mut File<'_>, all: &mut Vec<Article>) -> NodeResult<()> {
    if !["md", "markdown", "txt"].contains(&&*file.extension()) {
        return Err("is not a statute in Markdown or plain text".into());
    }
    let [heading, division, title, date, clutter] = &*PATTERNS;
    let text: String = file
        .utf8()?
        .nfc()
        .map(|c| if c == '\u{a0}' { ' ' } else { c })
        .collect();
    let lines = || {
        text.split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let preamble = lines()
        .take_while(|line| !heading.is_match(line))
        .collect::<Vec<_>>()
        .join("\n");
    let law = title
        .captures(&preamble)
        .map_or(preamble.split(['\n', '(']).next().unwrap_or(""), |found| {
            found.extract::<1>().1[0]
        });
    let effective = date
        .captures(&preamble)
        .map(|found| format!("{}-{:0>2}-{:0>2}", &found[1], &found[2], &found[3]));

    let mut articles = Vec::<Article>::new();
    for line in lines() {
        let mut body = line;
        if let Some(found) = division.captures(line) {
            // The addenda number their own articles, and the attached tables are no article's text.
            if !found[1].starts_with('제') {
                break;
            }
            continue;
        } else if let Some(found) = heading.captures(line) {
            let title = found.get(3).map_or("", |title| title.as_str()).into();
            articles.push(Article {
                law: law.trim().into(),
                number: found[2].into(),
                title,
                text: String::new(),
                effective: effective.clone(),
            });
            body = &line[found.get_match().end()..];
        }
        if let (Some(article), body) = (articles.last_mut(), clutter.replace_all(body, "").trim()) {
            article
                .text
                .extend([body, "\n"].into_iter().filter(|_| !body.is_empty()));
        }
    }
    if articles.is_empty() || law.trim().is_empty() {
        return Err(
            "is not a statute: it needs a title, then articles that begin like 제1조(목적)".into(),
        );
    }
    // law.go.kr prints an article twice when an amendment is yet to take effect.
    articles.dedup_by(|later, earlier| later.number == earlier.number);
    articles.retain(|article| !article.title.is_empty());
    // Of two versions of a statute, the later counts.
    if all
        .iter()
        .all(|other| other.law != law.trim() || other.effective < effective)
    {
        all.retain(|other| other.law != law.trim());
        all.extend(articles);
    }
    Ok(())
}
