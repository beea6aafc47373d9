//! The sums, sizes, floors, years and months in a message, before any bound is put on them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::lexicon::pattern;
use super::numerals::count;
use super::scan::{COVERED, Scan, Span};
use crate::assistants::text::table;
use crate::estate::domain::{AREA_UNIT, Condition, Field, PYEONG, month_index};
use crate::estate::text::{MAN, amounts, number};

/// No rent is this high and hardly a deposit this low, so "월세 5천만원" is about the deposit.
const MAX_RENT: u64 = 10_000_000;

/// Exclusive area as a share of the supply area, in which listings give their 평.
const EXCLUSIVE_SHARE: f64 = 0.75;

/// What a measure's number counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    /// This many won of a price or deposit.
    Price(f64),
    /// This many won of a monthly rent.
    Rent(f64),
    /// This many square metres of exclusive area.
    Exclusive(f64),
    /// 평 of supply area.
    Supply,
    SizeType,
    Floor,
    YearBuilt,
    /// Years before this one, in which a building was finished.
    Age(i64),
    /// The months of this year.
    Month(i64),
    /// A word that is a whole condition, such as 고층.
    Term(Condition),
}

#[derive(Clone, Debug)]
pub(super) struct Measure {
    pub span: Span,
    pub number: f64,
    pub unit: Unit,
}

fn area(square_metres: f64) -> i64 {
    (square_metres.min(1e6) * AREA_UNIT).round() as i64
}

impl Unit {
    /// The values that `width` of this unit stand for, from `number` up.
    pub(super) fn extent(self, number: f64, width: f64) -> Condition {
        let up_to = |field, size: f64| {
            let [min, end] = [number, number + width].map(|end| (end * size).min(1e17).round());
            Condition::between(field, min as i64, (end - 1.0).max(min) as i64)
        };
        let whole = number as i64;
        match self {
            Self::Price(won) => up_to(Field::Price, won),
            Self::Rent(won) => up_to(Field::Rent, won),
            Self::Exclusive(size) => up_to(Field::Area, size * AREA_UNIT),
            Self::SizeType => up_to(Field::Area, AREA_UNIT),
            Self::Supply => match size_type_of(whole).filter(|_| width <= 1.0) {
                Some(size) => Self::SizeType.extent(size, 1.0),
                None => up_to(Field::Area, PYEONG * EXCLUSIVE_SHARE * AREA_UNIT),
            },
            Self::Floor => up_to(Field::Floor, 1.0),
            Self::YearBuilt => up_to(Field::Built, 1.0),
            Self::Age(year) => Condition::between(Field::Built, year - whole, year - whole),
            Self::Month(year) => {
                let month = month_index(year, whole);
                Condition::between(Field::Month, month, month)
            }
            Self::Term(condition) => condition,
        }
    }

    /// The values that a bound such as "at most" starts from. All of a size type is on the bound.
    pub(super) fn edge(self, number: f64) -> Condition {
        self.extent(number, if self == Self::SizeType { 1.0 } else { 0.0 })
    }
}

fn size_type_of(pyeong: i64) -> Option<f64> {
    let mut rows = table(include_str!("terms.tsv"));
    let row = rows.find(|cells| cells[0] == "pyeong" && cells[1].parse() == Ok(pyeong))?;
    row[2].parse().ok()
}

/// The groups that took part in a match.
pub(super) fn groups<'a>(found: &Captures<'a>) -> Vec<&'a str> {
    let groups = found.iter().skip(1).flatten();
    groups.map(|group| group.as_str()).collect()
}

struct Finder {
    /// The text that no measure has taken yet.
    free: String,
    this_month: i64,
    measures: Vec<Measure>,
}

/// Every measure in the unread text, in order. `this_month` is the clock's.
pub(super) fn find(scan: &Scan, this_month: i64) -> Vec<Measure> {
    let mut finder = Finder {
        free: scan.unread.clone(),
        this_month,
        measures: Vec::new(),
    };
    finder.find_months();
    if scan
        .unread
        .contains(|c: char| c.is_ascii_digit() || "십층".contains(c))
    {
        finder.find_sizes_and_floors();
        finder.find_deposit_and_rent();
    }
    finder.find_sums();
    finder.find_range_ends();
    finder.find_terms();
    if finder.free.contains(|c: char| c.is_ascii_digit()) {
        finder.find_years();
        finder.take("bare_size_type", |found, _, after| {
            let size = number(groups(found)[0])?;
            (!pattern("measure_after").is_match(after)).then_some((size, Unit::SizeType))
        });
    }
    finder.measures.sort_by_key(|measure| measure.span.start);
    finder.measures
}

fn months(first: i64, last: i64) -> (f64, Unit) {
    (
        0.0,
        Unit::Term(Condition::between(Field::Month, first, last)),
    )
}

impl Finder {
    fn add(&mut self, span: Span, number: f64, unit: Unit) {
        let cover = COVERED.to_string().repeat(span.len());
        self.free.replace_range(span.clone(), &cover);
        self.measures.push(Measure { span, number, unit });
    }

    /// Adds a measure for each match that `read` accepts, given the text before and after it.
    fn take(&mut self, name: &str, read: impl Fn(&Captures, &str, &str) -> Option<(f64, Unit)>) {
        let text = self.free.clone();
        for found in pattern(name).captures_iter(&text) {
            let span = found.get_match().range();
            let before = &text[..span.start];
            let after = &text[span.end..];
            let is_tail = before.ends_with(|c: char| c.is_ascii_digit())
                && text[span.start..].starts_with(|c: char| c.is_ascii_digit());
            if let Some((number, unit)) = read(&found, before, after).filter(|_| !is_tail) {
                self.add(span, number, unit);
            }
        }
    }

    fn take_plain(&mut self, name: &str, unit: Unit) {
        self.take(name, |found, _, _| Some((number(groups(found)[0])?, unit)));
    }

    fn find_sizes_and_floors(&mut self) {
        self.take("pyeong", |found, before, after| {
            let unit = if pattern("exclusive").is_match(before) {
                Unit::Exclusive(PYEONG)
            } else {
                Unit::Supply
            };
            let is_other_word = after.starts_with(['균', '방']);
            (!is_other_word).then_some((count(groups(found)[0])?, unit))
        });
        self.take_plain("size_type", Unit::SizeType);
        self.take_plain("metres", Unit::Exclusive(1.0));
        self.take("bare_metres", |found, _, after| {
            // In "전용 15~20평", the unit comes with the second number.
            let shares_unit = pattern("range_goes_on").is_match(after);
            (!shares_unit).then_some((number(&found[1])?, Unit::Exclusive(1.0)))
        });
        self.take("floor", |found, before, _| {
            let floor = count(groups(found)[0])?;
            (!before.trim_end().ends_with("지하")).then_some((floor, Unit::Floor))
        });
    }

    /// The bare number in "전용 60~85" and in "5 이상 10층 이하", which takes its neighbour's unit.
    fn find_range_ends(&mut self) {
        for measure in self.measures.clone() {
            if !matches!(
                measure.unit,
                Unit::Exclusive(_) | Unit::Supply | Unit::Floor
            ) {
                continue;
            }
            let Span { start, end } = measure.span;
            let digits = |name: &str, text: &str, offset: usize| {
                let digits = pattern(name).captures(text)?.get(1)?;
                let span = offset + digits.start()..offset + digits.end();
                Some((span, number(digits.as_str())?))
            };
            let lower = digits("lower_end", &self.free[..start], 0)
                .filter(|(_, lower)| *lower < measure.number);
            let upper = digits("upper_end", &self.free[end..], end).filter(|(span, upper)| {
                (measure.number..300.0).contains(upper)
                    && !pattern("measure_after").is_match(&self.free[span.end..])
            });
            for (span, number) in lower.into_iter().chain(upper) {
                self.add(span, number, measure.unit);
            }
        }
    }

    fn find_months(&mut self) {
        let now = self.this_month;
        let this_year = now.div_euclid(12);
        // A month with no year is the latest of that name.
        let month = |month: f64, year: Option<i64>| {
            let is_to_come = month_index(this_year, month as i64) > now;
            let year = year.unwrap_or(this_year - i64::from(is_to_come));
            (1.0..=12.0)
                .contains(&month)
                .then_some((month, Unit::Month(year)))
        };
        let year_of = |words: &str| match words.trim_end_matches([' ', '년']).parse::<i64>() {
            Ok(year) if year < 100 => year + 2000,
            Ok(year) => year,
            Err(_) => this_year - i64::from(words.starts_with(['작', '지'])),
        };
        self.take("dated_month", |found, _, _| {
            let groups = groups(found);
            month(number(groups[1])?, Some(year_of(groups[0])))
        });
        self.take("month", |found, _, after| {
            let year = found.get(1).map(|year| year_of(year.as_str()));
            month(number(&found[2])?, year).filter(|_| !after.starts_with(['세', '셋']))
        });
        self.take("spelled_month", |found, before, after| {
            let is_apart =
                !before.ends_with(char::is_alphabetic) && !after.starts_with(['세', '셋', '동']);
            month(count(&found[1])?, None).filter(|_| is_apart)
        });
        self.take("english_month", |found, _, after| {
            let position =
                "jan feb mar apr may jun jul aug sep oct nov dec".find(&found[1][..3])?;
            let year = found.get(2).map(|year| year_of(year.as_str()));
            let is_verb = pattern("no_month").is_match(&format!("{}{after}", &found[0]));
            month((position / 4 + 1) as f64, year).filter(|_| !is_verb)
        });
        self.take("quarter", |found, _, _| {
            let year = found
                .get(1)
                .map_or(this_year, |year| year_of(year.as_str()));
            let (first, length) = match found.get(2) {
                Some(quarter) => (3 * number(quarter.as_str())? as i64 - 2, 3),
                None => (if &found[3] == "상" { 1 } else { 7 }, 6),
            };
            let first = month_index(year, first);
            Some(months(first, first + length - 1))
        });
        let back = |found: &Captures| Some(count(groups(found)[0])? as i64);
        self.take("recent_months", |found, _, _| {
            Some(months(now - back(found)?, now))
        });
        self.take("recent_years", |found, before, _| {
            let is_age = pattern("built_cue").is_match(before);
            (!is_age).then_some(months(now - 12 * back(found)?, now))
        });
        self.take("months_ago", |found, _, _| {
            Some(months(now - back(found)?, now - back(found)?))
        });
    }

    fn find_years(&mut self) {
        let this_year = self.this_month.div_euclid(12);
        let in_full = |year: f64| match year as i64 {
            100.. => year,
            short if short <= this_year % 100 => year + 2000.0,
            _ => year + 1900.0,
        };
        let has_cue = pattern("built_cue").is_match(&self.free);
        self.take("year", |found, before, after| {
            let year = in_full(number(groups(found)[0])?);
            let is_bounded =
                ["bound_after", "band_after"].map(|name| pattern(name).is_match(after));
            let is_bounded = is_bounded.contains(&true) || pattern("bound_before").is_match(before);
            // Files of deals are recent, so a bound on a year long past is about the building.
            if has_cue || is_bounded && (year as i64) < this_year - 2 {
                return Some((year, Unit::YearBuilt));
            }
            let january = month_index(year as i64, 1);
            Some(months(january, january + 11))
        });
        let text = self.free.clone();
        for found in pattern("short_year").captures_iter(&text) {
            if let Some((words, year)) = found.get(1).zip(number(&found[2])) {
                self.add(words.range(), in_full(year), Unit::YearBuilt);
            }
        }
        self.take("age", |found, before, after| {
            let is_age = has_cue
                || found[0].ends_with(['차', 'd'])
                || after.trim_start().starts_with('된')
                || pattern("bound_after").is_match(after)
                || pattern("bound_before").is_match(before);
            is_age.then_some((number(groups(found)[0])?, Unit::Age(this_year)))
        });
    }

    /// `1000/60` and `1000에 60`.
    fn find_deposit_and_rent(&mut self) {
        let text = self.free.clone();
        for found in pattern("deposit_and_rent").captures_iter(&text) {
            let (whole, Some(rent)) = (found.get_match().range(), found.get(2)) else {
                continue;
            };
            let after = &text[whole.end..];
            let goes_on = after.starts_with(['억', '천', '백', '/'])
                || pattern("measure_after").is_match(after) && !after.trim().starts_with('월');
            let in_man = number(found[1].trim()).map(|man| (man * MAN) as u64);
            let deposit = in_man.or_else(|| Some(amounts(&found[1]).first()?.won));
            if let Some(deposit) = deposit.filter(|won| *won >= 500_000 && !goes_on) {
                self.add(
                    whole.start..rent.start(),
                    deposit as f64 / MAN,
                    Unit::Price(MAN),
                );
                let man = number(rent.as_str()).unwrap_or(0.0);
                self.add(rent.start()..whole.end, man, Unit::Rent(MAN));
            }
        }
    }

    fn find_sums(&mut self) {
        let text = self.free.clone();
        for amount in amounts(&text) {
            let before = &text[..amount.span.start];
            let is_rent = amount.won < MAX_RENT && !pattern("deposit_before").is_match(before);
            // The leading number's unit is also that of the bare number in "5~9억".
            let digits = text[amount.span.clone()].split(|c: char| !"0123456789,.".contains(c));
            let leading = digits.take(1).find_map(number).unwrap_or(1.0).max(0.001);
            let scale = 10_f64.powf((amount.won as f64 / leading + 0.5).log10().floor());
            let unit = if is_rent {
                Unit::Rent(scale)
            } else {
                Unit::Price(scale)
            };
            self.add(amount.span, amount.won as f64 / scale, unit);
        }
        let text = self.free.clone();
        for found in pattern("bare_sum").captures_iter(&text) {
            let Some(digits) = found.get(2) else { continue };
            let man = number(digits.as_str()).unwrap_or(0.0);
            let after = &text[digits.end()..];
            let is_rent = found[1].starts_with('월') && man * MAN < MAX_RENT as f64;
            let opens_range = after.trim_start().starts_with(['~', '-']);
            // "전세 84" is a size type.
            if !opens_range
                && !pattern("measure_after").is_match(after)
                && (is_rent || man >= 200.0)
            {
                let unit = if is_rent {
                    Unit::Rent(MAN)
                } else {
                    Unit::Price(MAN)
                };
                self.add(digits.range(), man, unit);
            }
        }
    }

    fn find_terms(&mut self) {
        static TERMS: LazyLock<Vec<(Vec<&str>, Regex)>> = LazyLock::new(|| {
            let rows = table(include_str!("terms.tsv")).filter(|cells| cells[0] != "pyeong");
            let compile = |cells: Vec<&'static str>| {
                let regex = Regex::new(&cells[3].replace(r"\b", r"(?-u:\b)"));
                (cells, regex.expect("the table should hold valid patterns"))
            };
            rows.map(compile).collect()
        });
        for (cells, regex) in TERMS.iter() {
            let [min, max] = [cells[1], cells[2]].map(|cell| cell.parse::<i64>().ok());
            let condition = term(cells[0], min, max, self.this_month);
            let text = self.free.clone();
            for word in regex.find_iter(&text) {
                // 준신축 is older than 신축, by no agreed number of years.
                if !text[..word.start()].ends_with('준') {
                    self.add(word.range(), 0.0, Unit::Term(condition));
                }
            }
        }
    }
}

/// The condition of a row of `terms.tsv`, whose years and months count from now.
fn term(kind: &str, min: Option<i64>, max: Option<i64>, this_month: i64) -> Condition {
    let this_year = this_month.div_euclid(12);
    let from = |field, origin: i64| {
        Condition::new(
            field,
            min.map(|min| origin + min),
            max.map(|max| origin + max),
        )
    };
    match kind {
        "area" => Condition::new(
            Field::Area,
            min.map(|min| area(min as f64)),
            max.map(|max| area(max as f64) - 1),
        ),
        "floor" => Condition::new(Field::Floor, min, max),
        "renewal" => Condition::new(Field::Renewal, min, max),
        "built" => from(Field::Built, this_year),
        "month" => from(Field::Month, this_month),
        _ => Condition::new(
            Field::Month,
            min.map(|min| month_index(this_year + min, 1)),
            max.map(|max| month_index(this_year + max, 12)),
        ),
    }
}
