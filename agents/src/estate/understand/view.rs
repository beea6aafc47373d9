//! Whether a message asks for figures, a trend or a ranking.

use super::focus::Focus;
use super::message::{Message, is_market};
use super::parse::{Meaning, Parse, Span};
use crate::estate::domain::{Field, Level, Ranking, Region, Target, View};

const DEFAULT_RANKED: usize = 5;
const MAX_RANKED: usize = 50;

impl Message {
    /// Sets the view in `focus`, and returns the spans of what that view cannot apply.
    pub(super) fn choose_view(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
        let parse = &self.parse;
        let words = |classes: &[&str]| {
            parse
                .spans(|meaning| matches!(meaning, Meaning::Word(class) if classes.contains(class)))
        };
        let asks_level = parse.has("market") && !parse.is_elliptical && !parse.has_conditions();
        let goes_on = is_market(earlier.intent) && !self.starts_over(earlier);
        let lasting = if goes_on { earlier.view } else { View::Figures };
        let months = parse
            .conditions()
            .find(|(_, condition)| condition.field == Field::Month);
        let names_one_month = months.is_some_and(|(_, months)| months.min == months.max);

        if !self.topics.market {
            focus.view = View::Figures;
            return Vec::new();
        }
        if let Some(ranking) = self.ranking(focus, lasting, asks_level) {
            focus.view = View::Ranking(ranking);
            return words(&["trend", "per_pyeong"]);
        }
        let compares_months =
            months.is_some() && !names_one_month && parse.scan.text.contains("비교");
        let trend_lasts = lasting == View::Trend && !names_one_month && !asks_level;
        let mut unapplied = parse.spans(|meaning| matches!(meaning, Meaning::Length(_)));
        focus.view = View::Figures;
        if parse.has("trend") || compares_months || trend_lasts {
            focus.view = View::Trend;
            unapplied.extend(words(&["per_pyeong"]));
        }
        unapplied
    }

    /// The ranking that the message asks for or goes on with. It widens the targets to hold it.
    fn ranking(&self, focus: &mut Focus, lasting: View, asks_level: bool) -> Option<Ranking> {
        let parse = &self.parse;
        let targets = focus.targets();
        let narrowest = targets.iter().map(Target::level).max().flatten();
        let last = match lasting {
            View::Ranking(last) => Some(last),
            _ => None,
        };
        let orders = parse.has_any(&["rank", "cheap", "dear", "busy", "few"]);
        // Two named places are a comparison.
        let compares = self.places.targets.len() > 1 || targets.len() > 1 && last.is_none();
        let level = match (parse.level, last) {
            (level, _) if compares && level <= narrowest => return None,
            (Some(Level::Complex), _)
                if narrowest == Some(Level::Complex) && self.places.is_known() =>
            {
                return None;
            }
            (Some(level), _) if orders || last.is_some() && !parse.has("there") => level,
            (_, Some(last)) if Some(last.level) > narrowest || !self.places.is_known() => {
                let leaves = !orders && (asks_level || parse.has("trend"));
                (!leaves).then_some(last.level)?
            }
            _ if orders && (parse.has("any_level") || parse.length().is_some()) => {
                match narrowest {
                    None => Level::District,
                    Some(Level::District) => Level::Town,
                    Some(Level::Town) => Level::Complex,
                    Some(Level::Complex) => return None,
                }
            }
            _ => return None,
        };
        let mut scopes: Vec<_> = targets
            .into_iter()
            .map(|target| scope(target.region, level))
            .collect();
        scopes.dedup();
        if scopes.is_empty() && !self.places.is_named() {
            scopes.push(Region::default().into());
        }
        focus.set_targets(scopes);

        // In "the opposite: only renewals", it is the filter that is turned round.
        let filters = focus.conditions();
        let flips_filter = parse
            .conditions()
            .any(|(_, stated)| filters.on(stated.field).is_some());
        Some(order(
            parse,
            level,
            last,
            parse.has("reverse") && !flips_filter,
        ))
    }
}

/// How the ranking at this level is ordered, and how long it is. What is not said stays as in `last`.
fn order(parse: &Parse, level: Level, last: Option<Ranking>, reverses: bool) -> Ranking {
    let by_count = parse.has_any(&["busy", "few"]);
    let by_price = !by_count && parse.has_any(&["cheap", "dear"]);
    let highest_first = if by_count {
        !parse.has("few")
    } else if by_price {
        // "비싼" holds "싼", and "least expensive" holds "expensive".
        let start = |class| {
            parse
                .words(class)
                .map(|word| word.span.start)
                .min()
                .unwrap_or(usize::MAX)
        };
        start("dear") < start("cheap")
    } else {
        last.is_none_or(|last| last.highest_first != reverses)
    };
    let length = parse
        .length()
        .or(last.map(|last| last.length))
        .unwrap_or(DEFAULT_RANKED);
    Ranking {
        level,
        by_count: by_count || !by_price && last.is_some_and(|last| last.by_count),
        highest_first,
        length: length.clamp(1, MAX_RANKED),
    }
}

/// The place within which a ranking at this level is made.
fn scope(mut region: Region, level: Level) -> Target {
    while level < Level::Complex && region.is_town() {
        region.0.pop();
    }
    if level == Level::District && region.0.len() > 1 && !region.name().ends_with('시') {
        region.0.pop();
    }
    region.into()
}
