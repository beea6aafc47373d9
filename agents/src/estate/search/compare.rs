//! Whether the evidence for an earlier need can serve a new one, and how well.

use crate::estate::domain::{Article, Deal, Items, MarketNeed, Need};
use crate::estate::law;
use crate::reuse::Match;

// How much each parameter of a need weighs in the likeness of two needs.
const PLACE_WEIGHT: f64 = 0.5;
const TOPIC_WEIGHT: f64 = 0.4;
const AMOUNT_WEIGHT: f64 = 0.3;
/// For the kind of home, of deal or of loan.
const KIND_WEIGHT: f64 = 0.2;

// By what share two amounts may differ.
const LOAN_TOLERANCE: f64 = 0.2;
const LEGAL_TOLERANCE: f64 = 0.3;

const MIN_TOPIC_LIKENESS: f64 = 0.8;

/// `items` are what the search for `earlier` found. Returns `None` if they cannot serve `need`.
pub(super) fn compare(
    need: &Need,
    earlier: &Need,
    items: &Items,
    offers_neighbours: bool,
) -> Option<Match> {
    match (need, earlier, items) {
        (Need::Market(need), Need::Market(earlier), Items::Deals(deals)) => {
            markets(need, earlier, deals, offers_neighbours)
        }
        (
            Need::Loan { kind, amount },
            Need::Loan {
                kind: earlier_kind,
                amount: earlier_amount,
            },
            Items::Loans(products),
        ) if kind == earlier_kind => loans(*amount, *earlier_amount, products.len()),
        (
            Need::Legal { topic, amount },
            Need::Legal {
                topic: earlier_topic,
                amount: earlier_amount,
            },
            Items::Articles(articles),
        ) => {
            let fit = topics(topic, earlier_topic, articles)?;
            match amount.zip(*earlier_amount) {
                Some((now, then)) => {
                    fit.amount(AMOUNT_WEIGHT, now as f64, then as f64, LEGAL_TOLERANCE)
                }
                None => Some(fit),
            }
        }
        (Need::Review { .. }, _, Items::Articles(articles)) if need == earlier => {
            Some(Match::new(articles.len()))
        }
        _ => None,
    }
}

fn markets(
    need: &MarketNeed,
    earlier: &MarketNeed,
    deals: &[Deal],
    offers_neighbours: bool,
) -> Option<Match> {
    let holds_kind = earlier.deal.is_none_or(|kind| need.deal == Some(kind));
    // Evidence that release 1 stored has no floors, years or addresses to filter by.
    let is_detailed = deals
        .first()
        .is_none_or(|deal| !deal.address.place.0.is_empty());
    let is_covered = need.property == earlier.property && earlier.bounds.cover(need.bounds);
    if !holds_kind || !is_detailed || !is_covered {
        return None;
    }
    let fit = Match::new(deals.len())
        .likeness(KIND_WEIGHT, 1.0)
        .likeness(KIND_WEIGHT, 1.0);
    let wanted = need.target();
    let held = earlier.target();
    // A complex is a filter on the evidence for any place that it is in.
    if wanted == held || wanted.complex.is_some() && held.contains(&wanted) {
        return Some(fit.likeness(PLACE_WEIGHT, 1.0));
    }
    if !offers_neighbours || wanted.complex.is_some() || held.complex.is_some() {
        return None;
    }
    let likeness = need.region.likeness(&earlier.region)?;
    Some(fit.likeness(PLACE_WEIGHT, likeness).must_ask())
}

fn loans(amount: Option<u64>, earlier: Option<u64>, products: usize) -> Option<Match> {
    let fit = Match::new(products).likeness(KIND_WEIGHT, 1.0);
    match (amount, earlier) {
        (Some(now), Some(then)) => {
            fit.amount(AMOUNT_WEIGHT, now as f64, then as f64, LOAN_TOLERANCE)
        }
        (None, None) => Some(fit),
        _ => None,
    }
}

fn topics(topic: &str, earlier: &str, articles: &[Article]) -> Option<Match> {
    let likeness = law::likeness(topic, earlier);
    if likeness < MIN_TOPIC_LIKENESS {
        return None;
    }
    let fit = Match::new(articles.len()).likeness(TOPIC_WEIGHT, likeness);
    Some(fit.relevance(law::relevance(topic, earlier, articles)))
}
