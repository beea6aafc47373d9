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
//! `a + !b` is met by `a` if no fact meets `b`.

use super::knowledge::Lexicon;
use super::table::each;
use super::{Fact, Kind};

/// The name in a term, without what qualifies it.
pub(super) fn subject(term: &str) -> &str {
    let name = term.rsplit([':', '!']).next().unwrap_or(term);
    name.split(['@', '<', '>']).next().unwrap_or(name)
}

/// Whether `number` is within the term's limit. A term with no limit takes any fact.
fn is_within_limit(term: &str, number: Option<f64>) -> bool {
    let limit_after = |sign: &str| term.split_once(sign)?.1.parse::<f64>().ok();
    if let Some(limit) = limit_after(">=") {
        number.is_some_and(|number| number >= limit)
    } else if let Some(limit) = limit_after("<") {
        number.is_some_and(|number| number < limit)
    } else {
        true
    }
}

/// Whether the fact is what the term speaks of, whatever its status.
pub(super) fn describes(lexicon: &Lexicon, term: &str, fact: &Fact) -> bool {
    fits(term, fact, |name| lexicon.is_a(&fact.name, name))
}

fn fits(term: &str, fact: &Fact, is_a: impl Fn(&str) -> bool) -> bool {
    let is_close = !matches!(fact.relative.as_deref(), Some("other" | "grandparent"));
    let has_the_kind = match fact.kind {
        Kind::Family => term.starts_with("family:") && is_close,
        Kind::Allergy => term.starts_with("allergy:"),
        _ => !term.contains(':'),
    };
    if !has_the_kind {
        return false;
    }
    match subject(term) {
        "systolic" => is_within_limit(term, fact.pressure().map(|(high, _)| high)),
        "diastolic" => is_within_limit(term, fact.pressure().and_then(|(_, low)| low)),
        sex @ ("male" | "female") => fact.kind == Kind::Sex && fact.value.as_deref() == Some(sex),
        name => {
            let mut patterns = term.split('@').skip(1);
            is_a(name)
                && patterns.all(|pattern| fact.shows(pattern))
                && is_within_limit(term, fact.number())
        }
    }
}

/// Each way in which `facts` meet the rule.
pub(super) fn matches<'f>(lexicon: &Lexicon, rule: &str, facts: &'f [Fact]) -> Vec<Vec<&'f Fact>> {
    Evidence::new(lexicon, facts).matches(rule)
}

/// The facts that hold, looked up once so that many rules can be tried on them.
pub(super) struct Evidence<'f, 'l> {
    /// Each fact, with the names of all that it is a kind of.
    facts: Vec<(&'f Fact, Vec<&'l str>)>,
}

impl<'f, 'l> Evidence<'f, 'l> {
    pub(super) fn new(lexicon: &'l Lexicon, facts: impl IntoIterator<Item = &'f Fact>) -> Self {
        let with_lineage = |fact: &'f Fact| {
            let lineage = lexicon.lineage(&fact.name);
            (
                fact,
                lineage
                    .iter()
                    .map(|&id| lexicon[id].name.as_str())
                    .collect(),
            )
        };
        let holding = facts.into_iter().filter(|fact| fact.holds());
        Self {
            facts: holding.map(with_lineage).collect(),
        }
    }

    /// Each way in which the facts meet the rule.
    pub(super) fn matches(&self, rule: &str) -> Vec<Vec<&'f Fact>> {
        let mut ways: Vec<Vec<usize>> = vec![Vec::new()];
        for part in rule.split(" + ") {
            if let Some(excluded) = part.strip_prefix('!') {
                if self.meeting(excluded).next().is_some() {
                    ways.clear();
                }
            } else {
                let mut longer = Vec::new();
                for new in self.meeting(part) {
                    let open = ways
                        .iter()
                        .filter(|way| way.iter().all(|&old| self.are_apart(old, new)));
                    longer.extend(open.map(|way| [&way[..], &[new]].concat()));
                }
                ways = longer;
            }
            if ways.is_empty() {
                break;
            }
        }
        let facts_of = |way: Vec<usize>| way.into_iter().map(|at| self.facts[at].0).collect();
        ways.into_iter().map(facts_of).collect()
    }

    /// The positions of the facts that meet one of the part's alternatives.
    fn meeting(&self, part: &str) -> impl Iterator<Item = usize> {
        (0..self.facts.len()).filter(move |&at| {
            each(part).any(|term| fits(term, self.facts[at].0, |name| self.is_a(at, name)))
        })
    }

    fn is_a(&self, at: usize, name: &str) -> bool {
        let (fact, lineage) = &self.facts[at];
        fact.name == name || lineage.contains(&name)
    }

    /// Whether two facts can each meet a part of one rule.
    fn are_apart(&self, a: usize, b: usize) -> bool {
        let (first, second) = (self.facts[a].0, self.facts[b].0);
        let are_one_product = first.product.is_some() && first.product == second.product;
        let are_alike =
            first.kind == second.kind && (self.is_a(a, &second.name) || self.is_a(b, &first.name));
        !are_one_product && !are_alike
    }
}
