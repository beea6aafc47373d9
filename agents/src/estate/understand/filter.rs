//! How a message changes the conditions on deals.

use super::focus::Focus;
use super::message::{Message, is_market};
use super::parse::{Meaning, Span, pattern};
use crate::estate::domain::{Condition, Conditions, DealKind, Field, View};

impl Message {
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

    /// Sets the conditions in `focus`, and returns the spans of those that cannot be applied.
    pub(super) fn filter(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Span> {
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
        let is_ranking = matches!(focus.view, View::Ranking(_));
        if self.parse.has("reverse") && stated.is_empty() && !is_ranking && self.topics.market {
            match flipped(&conditions) {
                Some(flipped) => conditions = flipped,
                None => unapplied.extend(self.parse.words("reverse").map(|word| word.span.clone())),
            }
        }
        let mut own = Conditions::default();
        let has_deals = self.topics.market || !focus.targets().is_empty();
        for (span, condition) in stated {
            let after = &self.parse.scan.text[span.end..];
            let is_lifted = self.parse.has("no_limit") && pattern("lifted_after").is_match(after);
            if is_lifted {
                conditions.retain(|field| field != condition.field);
            } else if let Some(kept) = conditions.on(condition.field)
                && pattern("included_after").is_match(after)
            {
                conditions.retain(|field| field != condition.field);
                conditions.add(kept.spanning(condition));
            } else if clashes(condition, &own)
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
            if self.replaces(condition, &conditions) {
                conditions.retain(|field| field != condition.field);
            }
        }
        for condition in own.iter() {
            conditions.add(condition);
        }
        focus.set_conditions(conditions);
        unapplied
    }

    /// Whether a condition takes the place of the earlier ones on its field, and does not narrow them.
    fn replaces(&self, condition: Condition, earlier: &Conditions) -> bool {
        let parse = &self.parse;
        if condition.field.is_money() {
            // "10억 이상" after "10억 이하" does not ask for exactly that price.
            let meets = |old: Condition| {
                old.max.is_some() && old.max == condition.min
                    || old.min.is_some() && old.min == condition.max
            };
            return parse.has("reverse") || earlier.on(condition.field).is_some_and(meets);
        }
        // "저층은?" after "고층", and "7월은?" after "6월", ask anew.
        parse.has("reverse") || parse.is_elliptical && !parse.refers_back && !condition.outside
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

/// What a bare "the opposite" asks for. With several conditions, it is not clear which is meant.
fn flipped(conditions: &Conditions) -> Option<Conditions> {
    let [only] = conditions.iter().collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut flipped = Conditions::default();
    flipped.add(only.inverted());
    Some(flipped)
}

/// Whether a condition contradicts or loosens one that the same message has `stated` before it.
fn clashes(condition: Condition, stated: &Conditions) -> bool {
    let Some(first) = stated.on(condition.field) else {
        return false;
    };
    let min = first.min.max(condition.min);
    let max = first.max.into_iter().chain(condition.max).min();
    let leaves_nothing = min.zip(max).is_some_and(|(min, max)| min > max);
    let loosens = first.max.is_some() && condition.max > first.max;
    !condition.outside && (leaves_nothing || loosens)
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
