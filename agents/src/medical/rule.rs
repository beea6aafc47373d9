//! The small language in which the tables speak of a profile.
//!
//! | Term | Is met by |
//! |---|---|
//! | `nsaid` | A fact that holds and is that, or a kind of it |
//! | `headache@sudden@severe` | One with these patterns |
//! | `age<19`, `systolic>=180` | One whose number is so |
//! | `family:stroke`, `allergy:penicillin` | A close relative's disease; an allergy |
//!
//! `a|b` is met by either, and `a + b` by two facts of which neither is a kind of the other.

use super::knowledge::Lexicon;
use super::table::each;
use super::{Fact, Kind};

/// The name in a term, without what qualifies it.
pub(super) fn subject(term: &str) -> &str {
    term.rsplit(':')
        .next()
        .and_then(|name| name.split(['@', '<', '>']).next())
        .unwrap_or(term)
}

fn compares(term: &str, number: Option<f64>) -> bool {
    let limit = |sign| {
        term.split_once(sign)
            .and_then(|(_, limit): (_, &str)| limit.parse::<f64>().ok())
    };
    match (limit(">="), limit("<")) {
        (Some(limit), _) => number.is_some_and(|number| number >= limit),
        (_, Some(limit)) => number.is_some_and(|number| number < limit),
        _ => true,
    }
}

/// Whether the fact is what the term speaks of, whatever its status.
pub(super) fn describes(lexicon: &Lexicon, term: &str, fact: &Fact) -> bool {
    let is_close = !matches!(fact.relative.as_deref(), Some("other" | "grandparent"));
    let kind_fits = match fact.kind {
        Kind::Family => term.starts_with("family:") && is_close,
        Kind::Allergy => term.starts_with("allergy:"),
        _ => !term.contains(':'),
    };
    kind_fits
        && match subject(term) {
            "systolic" => compares(term, fact.pressure().map(|(high, _)| high)),
            "diastolic" => compares(term, fact.pressure().and_then(|(_, low)| low)),
            sex @ ("male" | "female") => {
                fact.kind == Kind::Sex && fact.value.as_deref() == Some(sex)
            }
            name => {
                term.split('@').skip(1).all(|pattern| fact.shows(pattern))
                    && compares(term, fact.number())
                    && lexicon.is_a(&fact.name, name)
            }
        }
}

/// Each way in which `facts` meet the rule.
pub(super) fn matches<'f>(lexicon: &Lexicon, rule: &str, facts: &'f [Fact]) -> Vec<Vec<&'f Fact>> {
    let apart = |a: &Fact, b: &Fact| {
        let one_product = a.product.is_some() && a.product == b.product;
        let alike =
            a.kind == b.kind && (lexicon.is_a(&a.name, &b.name) || lexicon.is_a(&b.name, &a.name));
        !one_product && !alike
    };
    let mut ways = vec![Vec::new()];
    for part in rule.split(" + ") {
        let meets =
            |fact: &&Fact| fact.holds() && each(part).any(|term| describes(lexicon, term, fact));
        let mut longer = Vec::new();
        for fact in facts.iter().filter(meets) {
            let fitting = ways
                .iter()
                .filter(|way: &&Vec<&Fact>| way.iter().all(|other| apart(fact, other)));
            longer.extend(fitting.map(|way| [&way[..], &[fact]].concat()));
        }
        ways = longer;
        if ways.is_empty() {
            break;
        }
    }
    ways
}
