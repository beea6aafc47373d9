//! Which deals a question is about, and how it wants them shown.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::need::{Bounds, Deal, MarketNeed, Range};
use super::region::Region;

/// What a condition tests.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(super) enum Field {
    /// The price, or a lease's deposit, in won.
    Price,
    /// The monthly rent, in won.
    Rent,
    /// The exclusive area, in ten-thousandths of a square metre.
    Area,
    Floor,
    /// The year built.
    Built,
    /// The month of the contract, as year * 12 + month - 1.
    Month,
    /// 1 for a renewed lease and 0 for a new one.
    Renewal,
}

impl Field {
    /// `None` if the deal's file does not give it.
    pub(super) fn of(self, deal: &Deal) -> Option<i64> {
        match self {
            Self::Price => deal.price.try_into().ok(),
            Self::Rent => deal.rent.try_into().ok(),
            Self::Area => deal.area.try_into().ok(),
            Self::Floor => deal.floor.map(i64::from),
            Self::Built => deal.built.map(i64::from),
            Self::Month => Some(month_index(
                (deal.month / 100).into(),
                (deal.month % 100).into(),
            )),
            Self::Renewal => deal.is_renewal.map(i64::from),
        }
    }

    pub(super) fn is_money(self) -> bool {
        matches!(self, Self::Price | Self::Rent)
    }
}

/// Counts months, so that they can be added and subtracted.
pub(super) fn month_index(year: i64, month: i64) -> i64 {
    year * 12 + month - 1
}

/// A month's index as `2026-05`.
pub(super) fn month_name(index: i64) -> String {
    format!("{}-{:02}", index.div_euclid(12), index.rem_euclid(12) + 1)
}

/// The index of the month that it is in Korea at this time.
pub(super) fn month_at(time: SystemTime) -> i64 {
    let instant = jiff::Timestamp::try_from(time).unwrap_or_default();
    let date = jiff::tz::offset(9).to_datetime(instant);
    month_index(date.year().into(), date.month().into())
}

/// A filter on one field. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Condition {
    pub field: Field,
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// Whether the deals between the ends are left out, and not kept.
    #[serde(default)]
    pub outside: bool,
}

impl Condition {
    pub(super) fn new(field: Field, min: Option<i64>, max: Option<i64>) -> Self {
        Self {
            field,
            min,
            max,
            outside: false,
        }
    }

    pub(super) fn between(field: Field, min: i64, max: i64) -> Self {
        Self::new(field, Some(min), Some(max))
    }

    /// The narrowest range that holds both.
    pub(super) fn spanning(self, other: Self) -> Self {
        let max = self.max.zip(other.max).map(|(a, b)| a.max(b));
        Self::new(self.field, self.min.min(other.min), max)
    }

    /// Keeps exactly what `self` leaves out.
    pub(super) fn inverted(self) -> Self {
        match (self.min, self.max) {
            (Some(flag), _) if self.field == Field::Renewal => {
                Self::between(self.field, 1 - flag, 1 - flag)
            }
            (Some(min), None) => Self::new(self.field, None, Some(min - 1)),
            (None, Some(max)) => Self::new(self.field, Some(max + 1), None),
            _ => Self {
                outside: !self.outside,
                ..self
            },
        }
    }

    pub(super) fn holds(&self, deal: &Deal) -> bool {
        self.field.of(deal).is_some_and(|value| {
            let is_inside =
                self.min.is_none_or(|min| min <= value) && self.max.is_none_or(|max| value <= max);
            is_inside != self.outside
        })
    }
}

/// The conditions in force, in the order of their fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Conditions(Vec<Condition>);

impl Conditions {
    /// Release 1 stored only bounds.
    pub(super) fn from_bounds(bounds: Bounds) -> Self {
        let mut conditions = Self::default();
        let ranges = [
            (Field::Price, bounds.price),
            (Field::Rent, bounds.rent),
            (Field::Area, bounds.area),
        ];
        for (field, range) in ranges {
            if range != Range::default() {
                let [min, max] = [range.min, range.max].map(|end| end?.try_into().ok());
                conditions.add(Condition::new(field, min, max));
            }
        }
        conditions
    }

    /// A new bound replaces the old on its side, and the other too if nothing would be left.
    pub(super) fn add(&mut self, new: Condition) {
        let mut merged = new;
        if let Some(old) = self.on(new.field).filter(|_| !new.outside) {
            merged = Condition::new(new.field, new.min.or(old.min), new.max.or(old.max));
            if merged
                .min
                .zip(merged.max)
                .is_some_and(|(min, max)| min > max)
            {
                merged = new;
            }
            self.0.retain(|condition| *condition != old);
        }
        let opposite = new.inverted();
        self.0.retain(|old| *old != merged && *old != opposite);
        if merged.min.or(merged.max).is_some() {
            self.0.push(merged);
        }
        self.0
            .sort_by_key(|condition| (condition.field, condition.outside));
    }

    /// The range that is kept of this field.
    pub(super) fn on(&self, field: Field) -> Option<Condition> {
        self.iter()
            .find(|condition| condition.field == field && !condition.outside)
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(Field) -> bool) {
        self.0.retain(|condition| keeps(condition.field));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Condition> {
        self.0.iter().copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn hold(&self, deal: &Deal) -> bool {
        self.0.iter().all(|condition| condition.holds(deal))
    }

    /// What a search is limited to. The other conditions only filter its result, so that changing
    /// them never takes another search.
    pub(super) fn search_bounds(&self) -> Bounds {
        let range = |field| {
            let end = |end: Option<i64>| end.map(|end| end.max(0).unsigned_abs());
            self.on(field).map_or_else(Range::default, |kept| Range {
                min: end(kept.min),
                max: end(kept.max),
            })
        };
        Bounds {
            price: range(Field::Price),
            rent: range(Field::Rent),
            area: Range::default(),
        }
    }
}

/// A place, or one complex in a place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Target {
    pub region: Region,
    /// As the data spells it.
    pub complex: Option<String>,
}

impl From<Region> for Target {
    fn from(region: Region) -> Self {
        Self {
            region,
            complex: None,
        }
    }
}

impl MarketNeed {
    pub(super) fn target(&self) -> Target {
        Target {
            region: self.region.clone(),
            complex: self.complex.clone(),
        }
    }
}

impl Target {
    pub(super) fn name(&self) -> &str {
        match &self.complex {
            Some(complex) => complex,
            None if self.region.0.is_empty() => "전국",
            None => self.region.name(),
        }
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        self == other || self.complex.is_none() && self.region.contains(&other.region)
    }

    pub(super) fn has(&self, deal: &Deal) -> bool {
        let is_named = |name: &String| **name == *deal.name;
        self.region.contains(&deal.address.place) && self.complex.as_ref().is_none_or(is_named)
    }

    /// `None` for what is wider than a district.
    pub(super) fn level(&self) -> Option<Level> {
        if self.complex.is_some() {
            Some(Level::Complex)
        } else if self.region.is_town() {
            Some(Level::Town)
        } else {
            (self.region.0.len() > 1).then_some(Level::District)
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.complex {
            Some(complex) => write!(f, "{} {complex}", self.region),
            None if self.region.0.is_empty() => f.write_str(self.name()),
            None => self.region.fmt(f),
        }
    }
}

/// What a ranking lists, from the widest to the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Level {
    District,
    Town,
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ranking {
    pub level: Level,
    /// By the number of deals, and not by their median.
    pub by_count: bool,
    pub highest_first: bool,
    pub length: usize,
}

/// How the matching deals are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum View {
    #[default]
    Figures,
    Trend,
    Ranking(Ranking),
}
