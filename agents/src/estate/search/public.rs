//! Which needs are public, so that their evidence may be shared and fetched ahead.
//!
//! The deals, loans and statutes themselves are all public. A person's budget, amount, own words
//! and lease are not, so no shared need holds any of them.

use crate::estate::domain::{Bounds, DealKind, MarketNeed, Need, PROVINCES, Region};
use crate::estate::law::Question;

impl Need {
    /// The same search without the person's part in it, if there is one.
    pub(super) fn public(&self) -> Option<Self> {
        match self {
            Self::Market(need) => {
                // A place outside every province is only a name that the person typed.
                let is_province = |name| PROVINCES.iter().any(|province| province.names[0] == name);
                let is_known = need.region.0.first().is_none_or(is_province);
                (is_known && need.bounds.is_open()).then(|| self.clone())
            }
            Self::Loan { kind, .. } => Some(Self::Loan {
                kind: *kind,
                amount: None,
            }),
            Self::Legal { topic, .. } if !Question::about(topic).has_own_words() => {
                Some(Self::Legal {
                    topic: topic.clone(),
                    amount: None,
                })
            }
            Self::Legal { .. } | Self::Review { .. } => None,
        }
    }

    /// The searches that cover this one: those without its bounds, its kind of deal or its complex.
    pub(super) fn wider(&self) -> Vec<Self> {
        let Self::Market(need) = self else {
            return Vec::new();
        };
        let mut wider = vec![unbounded(need, need.deal), unbounded(need, None)];
        if need.complex.is_some() {
            // A complex is a filter on the deals of its dong or its district.
            for depth in (2..=need.region.0.len()).rev() {
                let place = MarketNeed {
                    region: Region(need.region.0[..depth].to_vec()),
                    complex: None,
                    ..need.clone()
                };
                wider.extend([unbounded(&place, need.deal), unbounded(&place, None)]);
            }
        }
        wider.dedup();
        wider.retain(|other| other != self);
        wider
    }

    /// After one kind of deal in a place, people ask for another kind, a wider budget, the risk or
    /// the yield. One search for all of the place's deals serves each of those.
    pub(super) fn likely_next(&self) -> Vec<Self> {
        match self {
            Self::Market(need) if need.deal.is_some() || !need.bounds.is_open() => {
                vec![unbounded(need, None)]
            }
            _ => Vec::new(),
        }
    }
}

fn unbounded(need: &MarketNeed, deal: Option<DealKind>) -> Need {
    Need::Market(MarketNeed {
        deal,
        bounds: Bounds::default(),
        ..need.clone()
    })
}
