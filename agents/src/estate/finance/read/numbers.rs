//! The sums, percentages, terms and counts in a message, before they have roles.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::estate::text::{MAN, NUMBER, amounts, number};

#[derive(Clone, Debug)]
pub(super) struct Sum {
    pub won: u64,
    pub span: Range<usize>,
    /// It has no unit, as in "연봉 6000", and may be no sum at all.
    pub bare: bool,
    /// It ends in 짜리, which makes it the price of something.
    pub priced: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Measure {
    pub value: f64,
    pub span: Range<usize>,
}

#[derive(Default)]
pub(super) struct Numbers {
    pub sums: Vec<Sum>,
    pub percents: Vec<Measure>,
    /// In months.
    pub terms: Vec<Measure>,
    /// Of tenants or liens.
    pub counts: Vec<Measure>,
    /// Numbers under 100 with no unit, as in "금리 4.5".
    pub small: Vec<Measure>,
    /// Sums in another currency, or with a minus sign.
    pub unusable: Vec<Range<usize>>,
}

struct Patterns {
    percent: Regex,
    term: Regex,
    count: Regex,
    unusable: Regex,
    other_unit: Regex,
    bare: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(&pattern.replace("NUMBER", NUMBER)).expect("valid");
    Patterns {
        percent: compile(
            r"(NUMBER) ?(?:%(?:p(?-u:\b))?|프로|퍼센트|퍼|percent(?:age points?)?|pct|points?)(?: ?포인트)?",
        ),
        term: compile(
            r"(NUMBER|[이삼사오]?십오?)[ -]?(?:(년|years?|yrs?|y(?-u:\b))|개월|months?)(?: ?([0-9]+) ?개월)?(?:간|동안|짜리)?",
        ),
        count: compile(
            r"([0-9]+|두 ?|세 ?|네 ?|다섯 ?)(?:명|가구|세대|건(?:[^물]|$)|개|팀)|([0-9]+|two|three|four|five) (?:other |earlier |prior )?(?:tenants|liens|units)",
        ),
        unusable: compile(
            r"(?:[$€£¥] ?|(?:^| )-)NUMBER(?:[kmb억천만])?|NUMBER ?(?:[kmb만천억]|million)? ?(?:달러|dollars?|usd|유로|euros?)",
        ),
        other_unit: compile(
            r"(NUMBER)(?: ?(?:평|타입|m2|제곱|층|sqm|pyeong|type)|형|호|동|순위|살|금융|단지|차|룸|st|nd|rd|th|(?:주택|채|월)(?:[^권무최담가세급소수상납]|$))",
        ),
        bare: compile(r"NUMBER|[삼사오육칠팔구]천"),
    }
});

/// Reads folded text.
pub(super) fn numbers(text: &str) -> Numbers {
    let patterns = &*PATTERNS;
    let mut found = Numbers::default();
    // Each kind is blanked once it is read, so that "3억 4%" is not taken for 3억 4천.
    let mut rest = text.to_owned();
    let blank = |rest: &mut String, span: &Range<usize>| {
        rest.replace_range(span.clone(), &"#".repeat(span.len()));
    };

    for percent in patterns.percent.captures_iter(text) {
        let span = percent.get_match().range();
        blank(&mut rest, &span);
        found.percents.push(Measure {
            value: number(&percent[1]).unwrap_or(0.0),
            span,
        });
    }
    for term in patterns.term.captures_iter(text) {
        let span = term.get_match().range();
        let unit = if term.get(2).is_some() { 12.0 } else { 1.0 };
        let extra = term.get(3).map_or(0.0, |months| spelled(months.as_str()));
        blank(&mut rest, &span);
        found.terms.push(Measure {
            value: spelled(&term[1]) * unit + extra,
            span,
        });
    }
    for count in patterns.count.captures_iter(&rest.clone()) {
        let Some(digits) = count.get(1).or(count.get(2)) else {
            continue;
        };
        blank(&mut rest, &digits.range());
        found.counts.push(Measure {
            value: spelled(digits.as_str().trim()),
            span: count.get_match().range(),
        });
    }
    for unusable in patterns.unusable.find_iter(&rest.clone()) {
        blank(&mut rest, &unusable.range());
        found.unusable.push(unusable.range());
    }
    for measure in patterns.other_unit.captures_iter(&rest.clone()) {
        if let Some(digits) = measure.get(1) {
            blank(&mut rest, &digits.range());
        }
    }

    for amount in amounts(&rest) {
        blank(&mut rest, &amount.span);
        found.sums.push(sum(text, amount.won, amount.span, false));
    }
    for bare in patterns.bare.find_iter(&rest) {
        let value = spelled(bare.as_str());
        // Digits that cling to a sum, as in "3억25", were meant as part of it.
        let clings = |sum: &&Sum| sum.span.end == bare.start();
        if let Some(sum) = found.sums.iter().find(clings) {
            found.unusable.push(sum.span.start..bare.end());
            continue;
        }
        if value < 100.0 {
            found.small.push(Measure {
                value,
                span: bare.range(),
            });
        }
        // A million or more is written out in won. Anything less is in 만원, as in listings.
        let in_won = value >= 1e6;
        let won = if in_won { value } else { value * MAN };
        if (10.0..1e15).contains(&value) {
            found
                .sums
                .push(sum(text, won.round() as u64, bare.range(), !in_won));
        }
    }
    found.sums.sort_by_key(|sum| sum.span.start);
    found
}

fn sum(text: &str, won: u64, mut span: Range<usize>, bare: bool) -> Sum {
    let after = &text[span.end..];
    let suffix = ["짜리", " 짜리"]
        .into_iter()
        .find(|suffix| after.starts_with(suffix));
    span.end += suffix.map_or(0, str::len);
    Sum {
        won,
        span,
        bare,
        priced: suffix.is_some(),
    }
}

/// A number in digits, or one of the few that the patterns take in words.
fn spelled(text: &str) -> f64 {
    let digit = |text: &str| number(text).unwrap_or(0.0);
    match text {
        "두" | "two" => 2.0,
        "세" | "three" => 3.0,
        "네" | "four" => 4.0,
        "다섯" | "five" => 5.0,
        _ if text.ends_with('천') => digit(text) * 1000.0,
        _ => match text.split_once('십') {
            Some((tens, ones)) => digit(tens).max(1.0) * 10.0 + digit(ones),
            None => digit(text),
        },
    }
}
