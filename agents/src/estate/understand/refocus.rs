//! How a message changes the places, conditions and view that the conversation is about.

use super::focus::Focus;
use super::intent::{Message, is_market};
use super::lexicon::pattern;
use super::scan::{Meaning, Span};
use crate::estate::Intent;
use crate::estate::need::DealKind;
use crate::estate::query::{Condition, Conditions, Field, Level, Ranking, Target, View};
use crate::estate::region::Region;

/// The most places that one turn compares.
const MAX_TARGETS: usize = 30;

const DEFAULT_RANKED: usize = 5;
const MAX_RANKED: usize = 50;

impl Message {
    /// Applies the message to `focus`, and returns the spans of what it cannot apply.
    pub(super) fn refocus(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
        let parse = &self.parse;
        focus.property = parse
            .properties()
            .first()
            .copied()
            .unwrap_or(focus.property);
        let is_rent = |(_, condition): (_, Condition)| condition.field == Field::Rent;
        if self.topics.market && (parse.conditions().any(is_rent) || parse.rent().is_some()) {
            focus.deal = Some(DealKind::Monthly);
        } else if let Some(deal) = parse
            .deals()
            .first()
            .filter(|_| self.intent != Intent::LoanConsult)
        {
            focus.deal = Some(*deal);
            focus.loan = None;
        }
        if self.intent == Intent::RiskAnalysis && focus.figures.deposit().is_some() {
            focus.deal = Some(DealKind::Jeonse);
        }
        let mut unapplied = parse.bare_rejections();
        unapplied.extend(self.move_targets(focus, earlier));
        unapplied.extend(self.choose_view(focus, earlier));
        unapplied.extend(self.filter(focus, earlier));
        unapplied
    }

    /// Whether it asks afresh, so that nothing lasts but the kinds of home and deal.
    fn starts_over(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let goes_on = parse.is_elliptical
            || parse.refers_back
            || parse.has_any(&["again", "same", "add"])
            || !self.places.rejected.is_empty()
            || self.places.is_choice
            || self.intent == Intent::DataFiltering
            || earlier.awaits_place && !parse.names_kind();
        self.places.is_named()
            && (parse.names_kind() || parse.has("market") && !parse.has("analysis"))
            && !goes_on
    }

    /// "B랑 비교" names only the side to add, where "A랑 B 비교" names both.
    fn adds(&self) -> bool {
        self.parse.has("add")
            && (self.places.targets.len() < 2 || !self.parse.scan.text.contains("보다"))
    }

    fn move_targets(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
        let places = &self.places;
        let mut targets = earlier.targets();
        let keeps = places.is_known() && (self.adds() || places.is_choice);
        if places.is_named() && !keeps {
            targets.clear();
            focus.excluded.clear();
        }
        for target in &places.targets {
            if !targets.contains(target) {
                targets.push(target.clone());
            }
        }
        targets.retain(|target| !places.rejected.contains(target));
        let is_inside = |rejected: &&Target| targets.iter().any(|target| target.contains(rejected));
        focus
            .excluded
            .extend(places.rejected.iter().filter(is_inside).cloned());

        let dropped = targets.split_off(targets.len().min(MAX_TARGETS));
        focus.set_targets(targets);
        self.parse.spans(|meaning| matches!(meaning, Meaning::Place(named) if named.iter().any(|place| dropped.contains(place))))
    }

    fn choose_view(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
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
            last.is_none_or(|last| last.highest_first != parse.has("reverse"))
        };
        let length = parse
            .length()
            .or(last.map(|last| last.length))
            .unwrap_or(DEFAULT_RANKED);
        Some(Ranking {
            level,
            by_count: by_count || !by_price && last.is_some_and(|last| last.by_count),
            highest_first,
            length: length.clamp(1, MAX_RANKED),
        })
    }

    /// The earlier conditions that still hold.
    fn lasting(&self, focus: &Focus, earlier: &Focus) -> Conditions {
        let parse = &self.parse;
        let mut conditions = earlier.conditions();
        if self.starts_over(earlier) {
            return Conditions::default();
        }
        // A bound on a sale's price says nothing of a deposit.
        let shown = |focus: &Focus| focus.deal.unwrap_or(DealKind::Sale);
        let is_same_deal =
            shown(focus) == shown(earlier) || parse.has("same") || earlier.awaits_place;
        if !is_same_deal || !is_market(self.intent) && !parse.has("that_price") {
            conditions.retain(|field| !field.is_money());
        }
        if parse.has("trend") && !parse.is_elliptical
            || focus.view == View::Trend && earlier.view != View::Trend
        {
            conditions.retain(|field| field != Field::Month);
        }
        if parse.has("no_limit") {
            let is_named = |field| pattern(subject_of(field)).is_match(&parse.scan.text);
            let lifts_all = !FIELDS.into_iter().any(is_named);
            conditions.retain(|field| !lifts_all && !is_named(field));
        }
        conditions
    }

    fn filter(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
        let mut conditions = self.lasting(focus, earlier);
        let stated = self.stated(&conditions);
        // Only leases are new or renewed.
        let is_renewal = |(_, condition): &(Span, Condition)| condition.field == Field::Renewal;
        if focus.deal.is_none() && stated.iter().any(is_renewal) {
            focus.deal = Some(DealKind::Jeonse);
        }
        let applies = |field| match field {
            Field::Renewal => focus.deal.is_some_and(|deal| deal != DealKind::Sale),
            Field::Rent => focus.deal == Some(DealKind::Monthly),
            _ => true,
        };
        conditions.retain(applies);

        let mut unapplied = Vec::new();
        let mut own = Conditions::default();
        let has_deals = self.topics.market || !focus.targets().is_empty();
        for (span, condition) in stated {
            let is_bound = own.on(condition.field).filter(|_| !condition.outside);
            let clashes = is_bound.is_some_and(|first| {
                let (min, max) = (
                    first.min.max(condition.min),
                    [first.max, condition.max].into_iter().flatten().min(),
                );
                min.zip(max).is_some_and(|(min, max)| min > max)
                    || first.max.is_some() && condition.max > first.max
            });
            let is_lifted = self.parse.has("no_limit")
                && pattern("lifted_after").is_match(&self.parse.scan.text[span.end..]);
            if is_lifted {
                conditions.retain(|field| field != condition.field);
            } else if let Some(kept) = conditions
                .on(condition.field)
                .filter(|_| pattern("included_after").is_match(&self.parse.scan.text[span.end..]))
            {
                conditions.retain(|field| field != condition.field);
                conditions.add(kept.spanning(condition));
            } else if clashes
                || !applies(condition.field)
                || !has_deals
                || condition.field.is_money() && !self.topics.market
            {
                unapplied.push(span);
            } else {
                own.add(condition);
            }
        }
        for condition in own.iter() {
            // "저층은?" after "고층", and "7월은?" after "6월", ask anew.
            let narrows = self.parse.refers_back || condition.field.is_money() || condition.outside;
            if !narrows && self.parse.is_elliptical {
                conditions.retain(|field| field != condition.field);
            }
        }
        own.iter().for_each(|condition| conditions.add(condition));
        focus.set_conditions(conditions);
        unapplied
    }

    /// The message's conditions. A bare sum is a budget, or moves the only bound that is in force.
    fn stated(&self, lasting: &Conditions) -> Vec<(Span, Condition)> {
        let mut stated = Vec::new();
        for part in self.parse.parts() {
            let (field, won) = match part.meaning {
                Meaning::Condition(condition) => {
                    stated.push((part.span.clone(), condition));
                    continue;
                }
                Meaning::Sum(won) if !part.rejected => (Field::Price, won),
                Meaning::Rent(won) if !part.rejected => (Field::Rent, won),
                _ => continue,
            };
            let won = won.try_into().ok();
            let condition = match lasting.on(field) {
                Some(Condition { max: None, .. }) => Condition::new(field, won, None),
                _ => Condition::new(field, None, won),
            };
            stated.push((part.span.clone(), condition));
        }
        stated
    }
}

const FIELDS: [Field; 7] = [
    Field::Price,
    Field::Rent,
    Field::Area,
    Field::Floor,
    Field::Built,
    Field::Month,
    Field::Renewal,
];

/// The pattern of the words for a field.
fn subject_of(field: Field) -> &'static str {
    match field {
        Field::Price | Field::Rent => "about_price",
        Field::Area => "about_area",
        Field::Floor => "about_floor",
        Field::Built => "about_built",
        Field::Month => "about_month",
        Field::Renewal => "about_renewal",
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
