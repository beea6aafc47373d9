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
    let mut reader = Reader {
        text,
        unread: text.to_owned(),
        found: Numbers::default(),
    };
    reader.read_percents();
    reader.read_terms();
    reader.read_counts();
    reader.read_unusable();
    reader.skip_other_units();
    reader.read_sums();
    reader.read_bare_numbers();
    reader.found.sums.sort_by_key(|sum| sum.span.start);
    reader.found
}

struct Reader<'a> {
    text: &'a str,
    /// The text with each number blanked once it is read, so that "3억 4%" is not taken for 3억 4천.
    unread: String,
    found: Numbers,
}

impl Reader<'_> {
    fn blank(&mut self, span: Range<usize>) {
        let blanks = "#".repeat(span.len());
        self.unread.replace_range(span, &blanks);
    }

    /// "4.5%", "4프로"
    fn read_percents(&mut self) {
        for percent in PATTERNS.percent.captures_iter(self.text) {
            let span = percent.get_match().range();
            self.blank(span.clone());
            let value = number(&percent[1]).unwrap_or(0.0);
            self.found.percents.push(Measure { value, span });
        }
    }

    /// "30년", "2년 6개월"
    fn read_terms(&mut self) {
        for term in PATTERNS.term.captures_iter(self.text) {
            let span = term.get_match().range();
            self.blank(span.clone());
            let unit = if term.get(2).is_some() { 12.0 } else { 1.0 };
            let extra = term.get(3).map_or(0.0, |months| spelled(months.as_str()));
            let value = spelled(&term[1]) * unit + extra;
            self.found.terms.push(Measure { value, span });
        }
    }

    /// "3명", "두 건"
    fn read_counts(&mut self) {
        for count in PATTERNS.count.captures_iter(&self.unread.clone()) {
            let Some(digits) = count.get(1).or(count.get(2)) else {
                continue;
            };
            self.blank(digits.range());
            self.found.counts.push(Measure {
                value: spelled(digits.as_str().trim()),
                span: count.get_match().range(),
            });
        }
    }

    /// "30만 달러", "-1억"
    fn read_unusable(&mut self) {
        for unusable in PATTERNS.unusable.find_iter(&self.unread.clone()) {
            self.blank(unusable.range());
            self.found.unusable.push(unusable.range());
        }
    }

    /// "25평", "101동"
    fn skip_other_units(&mut self) {
        for measure in PATTERNS.other_unit.captures_iter(&self.unread.clone()) {
            if let Some(digits) = measure.get(1) {
                self.blank(digits.range());
            }
        }
    }

    /// "3억 5천"
    fn read_sums(&mut self) {
        for amount in amounts(&self.unread) {
            self.blank(amount.span.clone());
            let sum = sum(self.text, amount.won, amount.span, false);
            self.found.sums.push(sum);
        }
    }

    /// "연봉 6000", "금리 4.5"
    fn read_bare_numbers(&mut self) {
        let found = &mut self.found;
        for bare in PATTERNS.bare.find_iter(&self.unread) {
            // Digits that cling to a sum, as in "3억25", were meant as part of it.
            if let Some(sum) = found.sums.iter().find(|sum| sum.span.end == bare.start()) {
                found.unusable.push(sum.span.start..bare.end());
                continue;
            }
            let value = spelled(bare.as_str());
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
                let sum = sum(self.text, won.round() as u64, bare.range(), !in_won);
                found.sums.push(sum);
            }
        }
    }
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
