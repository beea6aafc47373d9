//! Reads a number that is written in digits or in words.

use crate::medical::table::{each, rows};

/// The value of "3", "38,5", "a couple", "twenty-six" or "스물여덟".
pub(in crate::medical::read) fn parse(written: &str) -> Option<f64> {
    if written.starts_with(|letter: char| letter.is_ascii_digit()) {
        return written.replace(',', ".").parse().ok();
    }
    if let Some(value) = single_word(written) {
        return Some(value);
    }
    for (word, tens) in words().filter(|&(_, value)| value >= 10.0) {
        if let Some(rest) = written.strip_prefix(word)
            && let Some(units) = single_word(rest.trim_start_matches([' ', '-']))
        {
            return Some(tens + units);
        }
    }
    None
}

fn single_word(written: &str) -> Option<f64> {
    let (_, value) = words().find(|&(word, _)| word == written)?;
    Some(value)
}

fn words() -> impl Iterator<Item = (&'static str, f64)> {
    rows(include_str!("../../tables/counts.tsv")).flat_map(|[value, words]| {
        let value: f64 = value.parse().expect("counts.tsv starts rows with numbers");
        each(words).map(move |word| (word, value))
    })
}
