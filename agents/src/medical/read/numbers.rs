//! Age, sex, readings, visits, and "none of any".

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

use super::{Span, Text};
use crate::medical::table::{compile, group, is, pattern, rows};
use crate::medical::{Fact, Kind, Status};

pub(in crate::medical) struct Measure {
    pub name: &'static str,
    pub korean: &'static str,
    pub unit: &'static str,
    pub usual: Option<RangeInclusive<f64>>,
    kind: Kind,
    label: Regex,
    plausible: RangeInclusive<f64>,
}

pub(in crate::medical) static MEASURES: LazyLock<Vec<Measure>> = LazyLock::new(|| {
    let range = |cell: &str| {
        cell.split_once(' ')
            .and_then(|(low, high)| Some(low.parse().ok()?..=high.parse().ok()?))
    };
    let measure =
        |[name, kind, korean, label, unit, plausible, usual]: [&'static str; 7]| Measure {
            name,
            korean,
            unit,
            usual: range(usual),
            kind: if kind == "lab" {
                Kind::Lab
            } else {
                Kind::Vital
            },
            label: compile(label),
            plausible: range(plausible).expect("a range"),
        };
    rows(include_str!("../tables/measures.tsv"))
        .map(measure)
        .collect()
});

pub(super) fn find(text: &Text) -> Vec<Span> {
    let mut spans = pressures(text);
    for measure in MEASURES.iter() {
        for span in measure.find(text) {
            if !spans.iter().any(|earlier| earlier.overlaps(&span.range)) {
                spans.push(span);
            }
        }
    }
    spans.retain(|span| {
        !is("not_this", text.before(&span.range)) && !is("not_this_after", text.after(&span.range))
    });
    let overdose = pattern("overdose").find(&text.plain);
    spans.extend(overdose.map(|found| {
        Span::new(
            found.range(),
            Fact::with_value(Kind::Symptom, "overdose", ""),
        )
    }));
    spans.extend(person(text));
    for (name, kind, fact) in [
        ("none_medications", Kind::Medication, "medications"),
        ("none_allergies", Kind::Allergy, "allergies"),
        ("none_conditions", Kind::Condition, "conditions"),
        ("none_family", Kind::Family, "family history"),
    ] {
        let none = Fact {
            status: Status::Denied,
            ..Fact::with_value(kind, fact, "none")
        };
        spans.extend(
            pattern(name)
                .find(&text.plain)
                .map(|found| Span::new(found.range(), none)),
        );
    }
    for (name, fact) in [("last_visit", "last visit"), ("next_visit", "next visit")] {
        let when = pattern(name)
            .captures(&text.plain)
            .and_then(|found| group(pattern(name), &found));
        spans.extend(when.map(|(_, when)| {
            Span::new(
                when.range(),
                Fact::with_value(Kind::Visit, fact, when.as_str()),
            )
        }));
    }
    spans
}

/// How far a reading is from the usual; 0 for anything else.
pub(super) fn abnormality(fact: &Fact) -> f64 {
    let usual = MEASURES
        .iter()
        .find(|measure| measure.name == fact.name)
        .and_then(|measure| measure.usual.as_ref());
    match (fact.pressure(), usual.zip(fact.number())) {
        (Some((high, _)), _) => (high - 120.0).max(2.0 * (120.0 - high)),
        (_, Some((usual, value))) => (value / usual.end() - 1.0)
            .max(usual.start() / value - 1.0)
            .max(0.0),
        _ => 0.0,
    }
}

fn pressures(text: &Text) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for found in ["pressure", "systolic"]
        .iter()
        .flat_map(|name| pattern(name).captures_iter(&text.plain))
    {
        let number = |names: [&str; 2]| {
            names
                .iter()
                .find_map(|name| found.name(name)?.as_str().parse::<u32>().ok())
        };
        let (range, low) = (found.get_match().range(), number(["low", "low2"]));
        let Some(high) = number(["high", "high2"]).filter(|high| (50..=320).contains(high)) else {
            continue;
        };
        let in_a_longer_number =
            text.plain[..range.start].ends_with(|c: char| c.is_ascii_digit() || c == '/');
        if found.name("unit").is_none()
            && !in_a_longer_number
            && low.is_none_or(|low| (25..=220).contains(&low) && low < high)
            && !spans.iter().any(|earlier| earlier.overlaps(&range))
        {
            let value = low.map_or(high.to_string(), |low| format!("{high}/{low}"));
            spans.push(Span::new(
                range,
                Fact::with_value(Kind::Vital, "blood pressure", value),
            ));
        }
    }
    spans
}

impl Measure {
    fn find(&self, text: &Text) -> Vec<Span> {
        let labelled = self.label.find_iter(&text.plain).filter_map(|label| {
            let mine = || pattern("measured_mine").captures(&text.plain[label.end()..]);
            let found = pattern("measured")
                .captures(text.after(&label.range()))
                .or_else(mine)?;
            Some((label.start()..label.end() + found.name("n")?.end(), found))
        });
        let degrees =
            (self.name == "temperature").then(|| pattern("degrees").captures_iter(&text.plain));
        let unlabelled = degrees
            .into_iter()
            .flatten()
            .map(|found| (found.get_match().range(), found));
        let span = |(range, found): (_, regex::Captures<'_>)| {
            let unit = found
                .name("unit")
                .map_or("", |unit| unit.as_str().trim_start_matches(['°', ' ']));
            let number = found
                .name("n")
                .or(found.name("bare"))
                .filter(|_| found.name("other").is_none())?;
            let value = self
                .convert(number.as_str().parse().ok()?, unit)
                .filter(|value| self.plausible.contains(value))?;
            Some(Span::new(
                range,
                Fact::with_value(self.kind, self.name, (value * 100.0).round() / 100.0),
            ))
        };
        labelled.chain(unlabelled).filter_map(span).collect()
    }

    /// To the measure's own unit. `None` if the number is of something else, such as days.
    fn convert(&self, value: f64, unit: &str) -> Option<f64> {
        let tenths = |value: f64| (value * 10.0).round() / 10.0;
        match (self.name, unit) {
            ("temperature", _) if is("degree_unit", unit) => Some(if value > 80.0 {
                tenths((value - 32.0) / 1.8)
            } else {
                value
            }),
            ("weight", "lb" | "lbs" | "pounds") => Some(tenths(value * 0.4536)),
            ("glucose", "mmol") => Some((value * 18.0).round()),
            ("ldl" | "hdl" | "total cholesterol", "mmol") => Some((value * 38.67).round()),
            ("potassium", "mmol") | (_, "") => Some(value),
            _ => None,
        }
    }
}

fn person(text: &Text) -> Vec<Span> {
    let all = |name| {
        pattern(name)
            .captures_iter(&text.plain)
            .filter_map(move |found| group(pattern(name), &found))
    };
    let ages = all("age").filter_map(|(_, age)| {
        let years = age
            .as_str()
            .parse()
            .ok()
            .or_else(|| korean_number(age.as_str()))
            .filter(|&years| years <= 120)?;
        let is_another =
            is("age_then", text.before(&age.range())) || is("not_my_age", &text.plain[age.end()..]);
        (!is_another).then(|| Span::new(age.range(), Fact::with_value(Kind::Age, "age", years)))
    });
    ages.chain(
        all("sex")
            .filter(|(_, found)| !is("not_my_sex", text.before(&found.range())))
            .map(|(sex, found)| Span::new(found.range(), Fact::with_value(Kind::Sex, "sex", sex))),
    )
    .collect()
}

/// An age in native words, such as 스물여덟.
fn korean_number(words: &str) -> Option<u32> {
    let value = |names: &[&str]| {
        (1..)
            .zip(names)
            .find_map(|(value, name)| words.contains(name).then_some(value))
    };
    let tens = value(&[
        "열", "스", "서른", "마흔", "쉰", "예순", "일흔", "여든", "아흔",
    ])?;
    Some(
        10 * tens
            + value(&[
                "한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉",
            ])
            .unwrap_or(0),
    )
}
