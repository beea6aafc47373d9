//! Filters on deals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::deal::Deal;
use super::month::month_index;
use super::need::{Bounds, Range};

/// What a condition tests.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(in crate::estate) enum Field {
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
    pub(in crate::estate) fn of(self, deal: &Deal) -> Option<i64> {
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

    pub(in crate::estate) fn is_money(self) -> bool {
        matches!(self, Self::Price | Self::Rent)
    }
}

/// A filter on one field. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(in crate::estate) struct Condition {
    pub field: Field,
    pub min: Option<i64>,
    pub max: Option<i64>,
    /// Whether the deals between the ends are left out, and not kept.
    #[serde(default)]
    pub outside: bool,
}

impl Condition {
    pub(in crate::estate) fn new(field: Field, min: Option<i64>, max: Option<i64>) -> Self {
        Self {
            field,
            min,
            max,
            outside: false,
        }
    }

    pub(in crate::estate) fn between(field: Field, min: i64, max: i64) -> Self {
        Self::new(field, Some(min), Some(max))
    }

    /// The narrowest range that holds both.
    pub(in crate::estate) fn spanning(self, other: Self) -> Self {
        let max = self.max.zip(other.max).map(|(a, b)| a.max(b));
        Self::new(self.field, self.min.min(other.min), max)
    }

    /// Keeps exactly what `self` leaves out.
    pub(in crate::estate) fn inverted(self) -> Self {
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

    pub(in crate::estate) fn holds(&self, deal: &Deal) -> bool {
        self.field.of(deal).is_some_and(|value| {
            let is_inside =
                self.min.is_none_or(|min| min <= value) && self.max.is_none_or(|max| value <= max);
            is_inside != self.outside
        })
    }
}

/// The conditions in force, in the order of their fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) struct Conditions(Vec<Condition>);

impl Conditions {
    /// Release 1 stored only bounds.
    pub(in crate::estate) fn from_bounds(bounds: Bounds) -> Self {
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
    pub(in crate::estate) fn add(&mut self, new: Condition) {
        let mut merged = new;
        if !new.outside
            && let Some(old) = self.on(new.field)
        {
            merged = Condition::new(new.field, new.min.or(old.min), new.max.or(old.max));
            if let (Some(min), Some(max)) = (merged.min, merged.max)
                && min > max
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
    pub(in crate::estate) fn on(&self, field: Field) -> Option<Condition> {
        self.iter()
            .find(|condition| condition.field == field && !condition.outside)
    }

    pub(in crate::estate) fn retain(&mut self, keeps: impl Fn(Field) -> bool) {
        self.0.retain(|condition| keeps(condition.field));
    }

    pub(in crate::estate) fn iter(&self) -> impl Iterator<Item = Condition> {
        self.0.iter().copied()
    }

    pub(in crate::estate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::estate) fn hold(&self, deal: &Deal) -> bool {
        self.0.iter().all(|condition| condition.holds(deal))
    }

    /// What a search is limited to. The other conditions only filter its result, so that changing
    /// them never takes another search.
    pub(in crate::estate) fn search_bounds(&self) -> Bounds {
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
