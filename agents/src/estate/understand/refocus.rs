//! How a message changes what the conversation is about.

use super::focus::Focus;
use super::message::Message;
use super::parse::{Meaning, Span};
use crate::estate::Intent;
use crate::estate::domain::{Condition, DealKind, Field, Target};

/// The most places that one turn compares.
const MAX_TARGETS: usize = 30;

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
    pub(super) fn starts_over(&self, earlier: &Focus) -> bool {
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
        self.parse.spans(|meaning| match meaning {
            Meaning::Place(named) => named.iter().any(|place| dropped.contains(place)),
            _ => false,
        })
    }
}
