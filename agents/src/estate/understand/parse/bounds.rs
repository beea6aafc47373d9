//! From measures to conditions: ranges, bands, and words such as 이하 and "over".

use super::lexicon::pattern;
use super::measures::{self, Measure, Unit};
use super::scan::{Meaning, Scan, Span};
use crate::estate::domain::{Condition, Field};
use crate::estate::text::number;

/// In the order of the groups of the patterns `bound_after` and `bound_before`.
#[derive(Clone, Copy)]
enum Bound {
    AtMost,
    Under,
    AtLeast,
    Over,
}

impl Bound {
    /// The bound that a pattern finds in `text`, and the length of its words.
    fn find(name: &str, text: &str) -> Option<(Self, usize)> {
        let found = pattern(name).captures(text)?;
        let group = found.iter().skip(1).position(|group| group.is_some())?;
        let bound = [Self::AtMost, Self::Under, Self::AtLeast, Self::Over][group];
        Some((bound, found[0].len()))
    }

    /// The older a building, the earlier its year.
    fn mirrored(self) -> Self {
        match self {
            Self::AtMost => Self::AtLeast,
            Self::Under => Self::Over,
            Self::AtLeast => Self::AtMost,
            Self::Over => Self::Under,
        }
    }

    fn at(self, edge: Condition) -> Condition {
        let (min, max) = match self {
            Self::AtMost => (None, edge.max),
            Self::Under => (None, edge.min.map(|min| min - 1)),
            Self::AtLeast => (edge.min, None),
            Self::Over => (edge.max.map(|max| max + 1), None),
        };
        match (min, max) {
            // "고층 이상" says no more than 고층.
            (None, None) => edge,
            _ => Condition::new(edge.field, min, max),
        }
    }
}

/// A measure with its band, if it has one.
struct Value {
    span: Span,
    unit: Unit,
    number: f64,
    /// How many units the band has: 5억대 runs up to 6억, but 30평대 up to the next ten.
    band: Option<f64>,
}

impl Value {
    fn new(measure: &Measure, text: &str) -> Self {
        let after = &text[measure.span.end..];
        let mark = pattern("band_after").find(after);
        let mark = mark.filter(|_| !pattern("not_a_band").is_match(after));
        let is_round = measure.number % 10.0 == 0.0;
        Self {
            span: measure.span.start..measure.span.end + mark.map_or(0, |mark| mark.end()),
            unit: measure.unit,
            number: measure.number,
            band: mark.map(|_| if is_round { 10.0 } else { 1.0 }),
        }
    }

    fn edge(&self) -> Condition {
        self.edge_at(self.number)
    }

    fn edge_at(&self, number: f64) -> Condition {
        match self.band {
            Some(width) => self.unit.extent(number, width),
            None => self.unit.edge(number),
        }
    }

    /// What it means with no bound.
    fn alone(&self) -> Meaning {
        let won = self.edge().min.unwrap_or(0).unsigned_abs();
        match (self.unit, self.band) {
            (Unit::Price(_), None) => Meaning::Sum(won),
            (Unit::Rent(_), None) => Meaning::Rent(won),
            // The type that is sold as 84.97㎡ has areas on both sides of that figure.
            (Unit::Exclusive(_), None) => {
                Meaning::Condition(self.unit.extent(self.number.floor(), 1.0))
            }
            (_, band) => Meaning::Condition(self.unit.extent(self.number, band.unwrap_or(1.0))),
        }
    }
}

/// Adds a part for each measure in the unread text.
pub(super) fn read(scan: &mut Scan, this_month: i64) {
    let text = scan.unread.clone();
    for found in pattern("own_time").captures_iter(&text) {
        if let Some(words) = found.iter().skip(1).flatten().next() {
            scan.add(words.range(), Meaning::Harmless);
        }
    }
    let text = scan.unread.clone();
    let measures = measures::find(scan, this_month);
    let values: Vec<_> = measures
        .iter()
        .map(|found| Value::new(found, &text))
        .collect();
    let mut at = 0;
    let mut read_to = 0;
    while let Some(value) = values.get(at) {
        let next = values.get(at + 1);
        let limit = next
            .map_or(text.len(), |next| next.span.start)
            .max(value.span.end);
        let before = &text[read_to.min(value.span.start)..value.span.start];
        let after = &text[value.span.end..limit];
        let (span, meaning) = match next.and_then(|next| range(value, next, after, &text)) {
            Some((span, condition)) => {
                at += 1;
                (span, Meaning::Condition(condition))
            }
            None => bounded(value, before, after),
        };
        read_to = span.end;
        scan.add(span, meaning);
        at += 1;
    }
    share_bound_with_deposit(scan);
}

/// `3억~5억`, and `5월이랑 6월`, whose values adjoin. `gap` is the text between the two.
fn range(first: &Value, second: &Value, gap: &str, text: &str) -> Option<(Span, Condition)> {
    let low = first.edge();
    let high = second.edge();
    let after = &text[second.span.end..];
    let adjoin = low.max.map(|max| max + 1) == high.min;
    let is_list = pattern("list_gap").is_match(gap) && (adjoin || low.field == Field::Month);
    // "5억에서 7억으로" replaces the one with the other.
    let is_range = pattern("range_gap").is_match(gap) && !after.starts_with(['으', '로']);
    let is_ordered = low.min < high.min || !low.field.is_money();
    if low.field != high.field || !is_ordered || !(is_range || is_list) {
        return None;
    }
    let (closing, condition) = closed(low, high, after);
    Some((first.span.start..second.span.end + closing, condition))
}

/// The range from `low` to `high`, and the length of the word in `after` that closes it.
fn closed(low: Condition, high: Condition, after: &str) -> (usize, Condition) {
    if let Some(word) = pattern("open_range_end").find(after) {
        let max = high.min.map(|min| min - 1);
        return (word.end(), Condition::new(low.field, low.min, max));
    }
    let word = pattern("range_end").find(after);
    (word.map_or(0, |word| word.end()), low.spanning(high))
}

fn bounded(value: &Value, before: &str, after: &str) -> (Span, Meaning) {
    let Span { start, end } = value.span;
    let opening = pattern("range_start").captures(before);
    let first = opening.and_then(|found| Some((number(&found[1])?, found[0].len())));
    if let Some((first, length)) = first.filter(|(first, _)| *first < value.number) {
        let (closing, condition) = closed(value.edge_at(first), value.edge(), after);
        return (start - length..end + closing, Meaning::Condition(condition));
    }
    let (bound, span) = if let Some((bound, length)) = Bound::find("bound_after", after) {
        (bound, start..end + length)
    } else if let Some((bound, length)) = Bound::find("bound_before", before) {
        (bound, start - length..end)
    } else {
        return (start..end, value.alone());
    };
    let words = [
        &before[before.len() - (start - span.start)..],
        &after[..span.end - end],
    ]
    .concat();
    // "Older than" already speaks of the year, where "more than" speaks of the age.
    let speaks_of_year = ["older", "newer", "오래"]
        .iter()
        .any(|word| words.contains(word));
    let is_age = matches!(value.unit, Unit::Age(_)) && !speaks_of_year;
    let bound = if is_age { bound.mirrored() } else { bound };
    (span, Meaning::Condition(bound.at(value.edge())))
}

/// In `1000/60 이상`, the bound is on both sums.
fn share_bound_with_deposit(scan: &mut Scan) {
    for at in 1..scan.parts.len() {
        let deposit = &scan.parts[at - 1];
        let rent = &scan.parts[at];
        let (&Meaning::Sum(won), Meaning::Condition(bound)) = (&deposit.meaning, &rent.meaning)
        else {
            continue;
        };
        if deposit.span.end == rent.span.start && bound.field == Field::Rent {
            // An end that is left out lies one won inside a round sum.
            let min = bound.min.map(|min| won as i64 + min % 2);
            let max = bound.max.map(|max| won as i64 - max % 2);
            scan.parts[at - 1].meaning = Meaning::Condition(Condition::new(Field::Price, min, max));
        }
    }
}
