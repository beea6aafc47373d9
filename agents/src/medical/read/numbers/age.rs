//! Finds the age of anyone in a message. Whose it is, is decided later.

use regex::Captures;

use super::{Span, Text, count};
use crate::medical::table::{first_groups, is, pattern};
use crate::medical::{Fact, Kind};

const OLDEST: f64 = 120.0;

pub(super) fn find(text: &Text) -> Vec<Span> {
    let mut spans = Vec::new();
    for found in pattern("infant_age").captures_iter(&text.plain) {
        let range = found.get_match().range();
        if is_infants_age(text.before(&range), text.after(&range))
            && let Some(years) = in_years(&found)
        {
            spans.push(Span::new(range, fact(years)));
        }
    }
    for (name, found) in first_groups("age_word", &text.plain) {
        let years = match name {
            "newborn" => 0.02,
            "hundred_days" => 100.0 / 365.0,
            "first_birthday" => 1.0,
            "second_birthday" => 2.0,
            _ => 3.0,
        };
        // "My newborn is 3 weeks old" has given the exact age.
        if spans.is_empty() {
            spans.push(Span::new(found.range(), fact(years)));
        }
    }
    for (_, found) in first_groups("age", &text.plain) {
        if let Some(years) = count::parse(found.as_str().trim())
            && years <= OLDEST
        {
            Span::new(found.range(), fact(years)).add_unless_overlapping(&mut spans);
        }
    }
    spans.retain(|span| {
        !is("age_then", text.before(&span.range))
            && !is("age_then_after", &text.plain[span.range.end..])
    });
    spans
}

/// The age in a message that is only a number of days, weeks or months, such as "18 months".
pub(in crate::medical::read) fn bare_infant_age(text: &Text) -> Option<Fact> {
    let found = pattern("infant_age").captures(&text.plain)?;
    let range = found.get_match().range();
    let rest = [&text.plain[..range.start], &text.plain[range.end..]].concat();
    if !is("bare_answer", rest.trim()) {
        return None;
    }
    in_years(&found).map(fact)
}

/// An age in whole years, but to two decimals under 2, where weeks and months matter.
pub(in crate::medical::read) fn fact(years: f64) -> Fact {
    let rounded = if years < 2.0 {
        (years * 100.0).round() / 100.0
    } else {
        years.floor()
    };
    Fact::with_value(Kind::Age, "age", rounded)
}

/// Whether the words around a number of days, weeks or months make it a person's age.
fn is_infants_age(before: &str, after: &str) -> bool {
    if is("infant_after", after) {
        return true;
    }
    if is("old_after", after) {
        return is("old_person_before", before);
    }
    is("infant_before", before) && !is("not_an_age_after", after)
}

fn in_years(found: &Captures<'_>) -> Option<f64> {
    let number = count::parse(&found["n"])?;
    if found.name("days").is_some() {
        Some(number / 365.0)
    } else if found.name("weeks").is_some() {
        Some(number * 7.0 / 365.0)
    } else {
        Some(number / 12.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ages(message: &str) -> String {
        let spans = super::super::find(&Text::new(message));
        let ages = spans.into_iter().filter(|span| span.fact.kind == Kind::Age);
        let values: Vec<_> = ages.filter_map(|span| span.fact.value).collect();
        values.join(" ")
    }

    #[test]
    fn anyones_age_is_read_in_years() {
        for (message, expected) in [
            ("my 4-year-old has a cough", "4"),
            ("he's 3", "3"),
            ("My daughter is two and I'm thirty-one.", "2 31"),
            ("my dad, 72, fell", "72"),
            ("5살짜리 아이예요", "5"),
            ("아들이 세 살이에요", "3"),
            ("6 weeks old", "0.12"),
            ("our 3-month-old is hot", "0.25"),
            ("she's 18 months", "1.5"),
            ("my son is 30 months old", "2"),
            ("my newborn is 3 weeks old", "0.06"),
            ("my newborn won't feed", "0.02"),
            ("생후 20일 됐어요", "0.05"),
            ("8개월 아기가 열이 나요", "0.67"),
            ("아기가 8개월인데 토해요", "0.67"),
            ("돌 지난 아기예요", "1"),
            ("두 돌 된 딸이에요", "2"),
        ] {
            assert_eq!(ages(message), expected, "{message}");
        }
    }

    #[test]
    fn a_duration_a_reading_or_the_age_of_a_thing_is_no_age() {
        for message in [
            "I've coughed for 18 months",
            "the cut is 3 days old",
            "I ate 2-day-old rice",
            "she's 8 months pregnant",
            "my wife is 32 weeks",
            "she's 39.2 now",
            "it began when he was 3 years old",
            "아기가 3일째 열이 나요",
            "천장이 빙빙 돌아요",
            "열세 번 토했어요",
        ] {
            assert_eq!(ages(message), "", "{message}");
        }
    }
}
