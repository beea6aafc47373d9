//! Which place a question is about, and how it wants the deals there shown.

use serde::{Deserialize, Serialize};

use super::deal::Deal;
use super::need::MarketNeed;
use super::region::Region;

/// A place, or one complex in a place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::estate) struct Target {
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
    pub(in crate::estate) fn target(&self) -> Target {
        Target {
            region: self.region.clone(),
            complex: self.complex.clone(),
        }
    }
}

impl Target {
    pub(in crate::estate) fn name(&self) -> &str {
        match &self.complex {
            Some(complex) => complex,
            None if self.region.0.is_empty() => "전국",
            None => self.region.name(),
        }
    }

    pub(in crate::estate) fn contains(&self, other: &Self) -> bool {
        self == other || self.complex.is_none() && self.region.contains(&other.region)
    }

    pub(in crate::estate) fn has(&self, deal: &Deal) -> bool {
        let is_named = |name: &String| **name == *deal.name;
        self.region.contains(&deal.address.place) && self.complex.as_ref().is_none_or(is_named)
    }

    /// `None` for what is wider than a district.
    pub(in crate::estate) fn level(&self) -> Option<Level> {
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
pub(in crate::estate) enum Level {
    District,
    Town,
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) struct Ranking {
    pub level: Level,
    /// By the number of deals, and not by their median.
    pub by_count: bool,
    pub highest_first: bool,
    pub length: usize,
}

/// How the matching deals are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::estate) enum View {
    #[default]
    Figures,
    Trend,
    Ranking(Ranking),
}
