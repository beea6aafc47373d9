//! Bringing a clause's numbers, periods and rates to one spelling, and reading them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::words::{Folded, compile};
use crate::assistants::text::table;
use crate::estate::text::{Language, amounts};

type Rewrites = Vec<(Regex, &'static str)>;

static KOREAN: LazyLock<Rewrites> = LazyLock::new(|| rewrites(Language::Korean));
static ENGLISH: LazyLock<Rewrites> = LazyLock::new(|| rewrites(Language::English));

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = format!(r"(?:{})[a-z]*\.?", MONTHS.join("|"));
    let forms = [
        "(?<y1>20[0-9]{2}|[23][0-9])[년./-] ?(?<m1>[0-9]{1,2})[월./-] ?(?<d1>[0-9]{1,2})[일.]?"
            .into(),
        format!("(?<d2>[0-9]{{1,2}})(?:st|nd|rd|th)? (?<m2>{month}),? (?<y2>20[0-9]{{2}})"),
        format!("(?<m3>{month}) (?<d3>[0-9]{{1,2}})(?:st|nd|rd|th)?,? (?<y3>20[0-9]{{2}})"),
        "(?<y4>20[0-9]{2})년(?<m4>[0-9]{1,2})월".into(),
    ];
    Regex::new(&forms.join("|")).expect("valid")
});

fn rewrites(language: Language) -> Rewrites {
    table(include_str!("rewrites.tsv"))
        .filter(|cells| cells[0] == language.pick("ko", "en"))
        .map(|cells| (compile(cells[1], language), cells[2]))
        .collect()
}

/// Folds a sentence and applies `rewrites.tsv`. Two dates become a period, and two sums a rate.
pub(super) fn normalize(sentence: &str) -> Folded {
    let mut folded = Folded::new(sentence);
    replace_dates(&mut folded);
    for (pattern, replacement) in folded.language.pick(&KOREAN, &ENGLISH).iter() {
        folded.text = pattern.replace_all(&folded.text, *replacement).into_owned();
    }
    add_implied_rate(&mut folded);
    folded
}

/// The date in days, with months of 30 days.
fn day_number(date: &Captures<'_>) -> i32 {
    let part = |letter: char| {
        let text = (1..=4).find_map(|form| date.name(&format!("{letter}{form}")))?;
        let text = text.as_str();
        let named = (1..).zip(MONTHS).find(|(_, name)| text.starts_with(name));
        named.map(|(month, _)| month).or(text.parse().ok())
    };
    let year: i32 = part('y').unwrap_or(0) % 100;
    // A month without a day is counted whole at the end of a period, by `replace_dates`.
    (year * 12 + part('m').unwrap_or(1)) * 30 + part('d').unwrap_or(1)
}

/// Replaces each date by a word, or by the months since the date before if the two are a range.
///
/// "2026년3월1일부터2027년2월28일까지" becomes "날짜부터12개월까지".
fn replace_dates(folded: &mut Folded) {
    let mut previous: Option<(usize, i32)> = None;
    let replaced = DATE.replace_all(&folded.text, |date: &Captures<'_>| {
        let span = date.get_match().range();
        let day = day_number(date);
        let first_day = match previous.replace((span.end, day)) {
            Some((end, first)) if first < day && folded.has_in("through", end..span.start) => first,
            _ => return folded.language.pick("날짜", "date").to_owned(),
        };
        // The last day counts, so 1 March to 28 February is a full year.
        let mut months = (day - first_day + 3) / 30;
        // "2026년 3월부터 2027년 2월까지" includes all of its last month.
        if date.name("y4").is_some() && months % 12 == 11 {
            months += 1;
        }
        format!("{months}{}", folded.language.pick("개월", " months"))
    });
    folded.text = replaced.into_owned();
}

/// Writes out the rate that two sums imply: of an increase, or of a deposit converted to rent.
///
/// "월세50만원을60만원으로인상" gets "(연20.00%)" after its second sum.
fn add_implied_rate(folded: &mut Folded) {
    let converts = folded.has("convert");
    if !(converts || folded.has("raise")) || folded.has("percent") {
        return;
    }
    let [old, new] = &amounts(&folded.text)[..] else {
        return;
    };
    let ratio = new.won as f64 / old.won as f64;
    let rest = old.span.end..folded.text.len();
    // A rent is a small share of its deposit, and a tenfold sum is no increase of the first.
    let rate = if converts && ratio < 0.1 {
        ratio * 1200.0
    } else if (1.0..10.0).contains(&ratio) && folded.has_in("new_sum", rest) {
        (ratio - 1.0) * 100.0
    } else {
        return;
    };
    let per_year = folded.language.pick("연", "");
    folded
        .text
        .insert_str(new.span.end, &format!("({per_year}{rate:.2}%)"));
}

/// The first quantity in normalized text: a period in months, a rate in percent, or a count.
pub(super) fn value(text: &str) -> Option<f64> {
    static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
        let unit = "년|year|주|week|일|day|개월|month|%|회|기|time|payment";
        let pattern = format!(r"([0-9]+(?:\.[0-9]+)?)[ -]?({unit})(?:([0-9]+)개월)?");
        Regex::new(&pattern).expect("valid")
    });
    let found = QUANTITY.captures(text)?;
    let number: f64 = found[1].parse().ok()?;
    let more_months = found.get(3).and_then(|months| months.as_str().parse().ok());
    Some(match &found[2] {
        "년" | "year" => number * 12.0 + more_months.unwrap_or(0.0),
        "주" | "week" => number * 7.0 / 30.0,
        "일" | "day" => number / 30.0,
        _ => number,
    })
}
