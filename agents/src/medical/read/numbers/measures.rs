//! Finds the readings of `measures.tsv`, and converts each to the unit that the table gives.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Span, Text, count};
use crate::medical::table::{compile, is, pattern, rows};
use crate::medical::{Fact, Kind};

/// A vital sign or a laboratory test: a row of `measures.tsv`.
pub(in crate::medical) struct Measure {
    pub name: &'static str,
    pub korean: &'static str,
    pub unit: &'static str,
    pub usual: Option<RangeInclusive<f64>>,
    kind: Kind,
    /// The words that introduce a reading.
    label: Regex,
    /// A number outside this range is not a reading of it.
    plausible: RangeInclusive<f64>,
    /// The pattern for a reading that needs no label, such as "39°C". It may be empty.
    unlabelled: &'static str,
}

pub(in crate::medical) static MEASURES: LazyLock<Vec<Measure>> = LazyLock::new(|| {
    rows(include_str!("../../tables/measures.tsv"))
        .map(Measure::from_row)
        .collect()
});

/// A number in the text that may be a reading.
struct Amount<'t> {
    range: Range<usize>,
    value: f64,
    /// As written after the number. It may be empty.
    unit: &'t str,
}

impl<'t> Amount<'t> {
    fn new(range: Range<usize>, found: &Captures<'t>) -> Option<Self> {
        let number = found.name("n").or(found.name("bare"))?;
        let unit = found.name("unit").or(found.name("other"));
        Some(Self {
            range,
            value: count::parse(number.as_str())?,
            unit: unit.map_or("", |unit| unit.as_str().trim()),
        })
    }
}

impl Measure {
    fn from_row(row: [&'static str; 8]) -> Self {
        let [
            name,
            kind,
            korean,
            label,
            unit,
            plausible,
            usual,
            unlabelled,
        ] = row;
        Self {
            name,
            korean,
            unit,
            usual: parse_range(usual),
            kind: match kind {
                "lab" => Kind::Lab,
                _ => Kind::Vital,
            },
            label: compile(label),
            plausible: parse_range(plausible).expect("every measure has a plausible range"),
            unlabelled,
        }
    }

    /// The spans may overlap. Those with a label come first.
    pub(super) fn find(&self, text: &Text) -> Vec<Span> {
        let mut amounts = Vec::new();
        for label in self.label.find_iter(&text.plain) {
            amounts.extend(amount_after(text, label.range()));
        }
        if !self.unlabelled.is_empty() {
            for found in pattern(self.unlabelled).captures_iter(&text.plain) {
                let range = found.get_match().range();
                if !is("surroundings", &text.plain[text.clause(&range)]) {
                    amounts.extend(Amount::new(range, &found));
                }
            }
        }

        let mut spans: Vec<Span> = Vec::new();
        for amount in amounts {
            let Some(value) = self.convert(text, &amount) else {
                continue;
            };
            if !self.plausible.contains(&value) {
                continue;
            }
            let fact = Fact::with_value(self.kind, self.name, rounded(value, 2));
            // "102°F (38.9°C)" is one reading.
            let is_in_brackets = text.before(&amount.range).ends_with('(');
            if !is_in_brackets || !spans.iter().any(|span| span.fact == fact) {
                spans.push(Span::new(amount.range, fact));
            }
        }
        spans
    }

    /// The amount in this measure's unit. `None` if it counts something else, such as days.
    fn convert(&self, text: &Text, amount: &Amount<'_>) -> Option<f64> {
        let value = amount.value;
        if self.name == "weight" && is_change_of_weight(text, &amount.range) {
            return None;
        }
        let unit = match amount.unit {
            "" => self.implied_unit(text, amount),
            written => written,
        };
        let converted = match (self.name, unit) {
            ("temperature", _) if is("degree_unit", unit) && value > 80.0 => {
                rounded((value - 32.0) / 1.8, 1)
            }
            ("temperature", _) if is("degree_unit", unit) => value,
            ("weight", "lb" | "lbs" | "pound" | "pounds" | "파운드") => {
                rounded(value * 0.4536, 1)
            }
            ("weight", "kg" | "kilo" | "킬로" | "키로") => value,
            // Only a child weighs so little, and a child's weight is given with its unit.
            ("weight", "") if value < 25.0 => return None,
            ("glucose", "mmol") => rounded(value * 18.0, 0),
            ("ldl" | "hdl" | "total cholesterol", "mmol") => rounded(value * 38.67, 0),
            ("triglycerides", "mmol") => rounded(value * 88.57, 0),
            ("creatinine", "μmol" | "umol" | "micromol") => value / 88.4,
            ("uric acid", "μmol" | "umol" | "micromol") => rounded(value / 59.48, 1),
            ("hemoglobin", "g/l") => value / 10.0,
            ("hba1c", "mmol") => rounded(value / 10.929 + 2.15, 1),
            ("heart rate" | "respiratory rate", _) if is("per_minute", unit) => value,
            ("potassium", "mmol") | (_, "" | "mg/dl") => value,
            _ => return None,
        };
        Some(converted)
    }

    /// The SI unit, if a number without a unit makes sense only in that. Otherwise it is empty.
    fn implied_unit(&self, text: &Text, amount: &Amount<'_>) -> &'static str {
        let said = &text.plain[amount.range.clone()];
        // Small numbers are everywhere ("sugar in my tea at 3"), so the wording must be a reading's.
        if !is("plain_reading", said) || !is("reading_ends", text.after(&amount.range)) {
            return "";
        }
        let value = amount.value;
        // Korean meters show mg/dL, from 20 up.
        let glucose_limit = if said.is_ascii() { 30.0 } else { 20.0 };
        let has_decimals = value.fract() != 0.0;
        match self.name {
            "glucose" if value < glucose_limit || (has_decimals && value < 50.0) => "mmol",
            "ldl" | "hdl" | "total cholesterol" | "triglycerides" if value < 15.0 => "mmol",
            "creatinine" | "uric acid" if value > 30.0 => "μmol",
            "hemoglobin" if value > 30.0 => "g/l",
            "hba1c" if value > 25.0 => "mmol",
            _ => "",
        }
    }
}

/// The first number after a label. The range runs from the label to the end of the number.
fn amount_after(text: &Text, label: Range<usize>) -> Option<Amount<'_>> {
    let mut start = label.end;
    // In "glucose 2 hours after lunch was 180", the first number is a time.
    if let Some(time) = pattern("time_after_label").find(text.after(&label)) {
        start += time.end();
    }
    let rest_of_sentence = &text.plain[start..text.sentence(&label).end];
    let found = match pattern("measured").captures(rest_of_sentence) {
        Some(found) => found,
        None => pattern("measured_mine").captures(&text.plain[start..])?,
    };
    let end = start + found.name("n")?.end();
    Amount::new(label.start..end, &found)
}

fn is_change_of_weight(text: &Text, amount: &Range<usize>) -> bool {
    is("weight_change", &text.plain[text.clause(amount)])
        || is("weight_change_after", text.after(amount))
}

/// Reads a cell such as "60 100".
fn parse_range(cell: &str) -> Option<RangeInclusive<f64>> {
    let (low, high) = cell.split_once(' ')?;
    Some(low.parse().ok()?..=high.parse().ok()?)
}

fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value * scale).round() / scale
}
