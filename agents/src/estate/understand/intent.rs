//! The intent of a message, from its topics and from the conversation so far.

use super::focus::Focus;
use super::message::{Message, is_market};
use super::parse::{Meaning, pattern};
use crate::estate::Intent;
use crate::estate::domain::{DealKind, View};

/// Prices have their few words. A sentence this long without them tells of some trouble.
const STORY: usize = 14;

impl Message {
    fn is_about_homes(&self) -> bool {
        let parse = &self.parse;
        // Anything can be bought, so a sale alone says nothing of homes.
        !parse.properties().is_empty()
            || parse.deals().iter().any(|deal| *deal != DealKind::Sale)
            || parse.has_any(&["housing", "strong_legal", "contract", "strong_loan"])
    }

    pub(super) fn intent(&self, earlier: &Focus) -> Intent {
        let parse = &self.parse;
        let topics = self.topics;
        let names_lease = parse.scan.text.contains("계약서");
        let drafts = parse.has("draft")
            && (names_lease
                || parse.has("contract") && !parse.has("strong_legal") && !topics.legal);
        let amends = earlier.intent == Intent::ContractCreation
            && parse.has("amend")
            && !self.places.is_known();
        if drafts || amends {
            Intent::ContractCreation
        } else if parse.has("off_topic") && !self.is_about_homes() && !topics.legal {
            Intent::Irrelevant
        } else if topics.invest || topics.count() > 1 {
            Intent::Comprehensive
        } else if topics.risk {
            Intent::RiskAnalysis
        } else if topics.loan {
            Intent::LoanConsult
        } else if topics.legal {
            Intent::LegalConsult
        } else {
            self.market_or_follow_up(earlier)
        }
    }

    /// The intent of a message that surely names no topic but prices. The first rule that holds counts.
    fn market_or_follow_up(&self, earlier: &Focus) -> Intent {
        let parse = &self.parse;
        let places = &self.places;
        let has_context = has_context(earlier);
        let about_homes = self.is_about_homes();
        let is_unread = parse.has_part(&Meaning::Unknown);
        let names_place = self.names_place(earlier);
        let has_subject = names_place || parse.names_kind();
        let asks_figures = self.asks_figures(earlier);
        let narrows = self.narrows(earlier);

        let gives_awaited_place = places.is_known() && (places.is_choice || !parse.names_kind());
        if earlier.awaits_place && gives_awaited_place {
            return earlier.intent;
        }
        let follows_law = earlier.intent == Intent::LegalConsult;
        let fits_no_price = is_unread || !narrows && (!has_subject || follows_law);
        if self.may_be_legal(earlier) && fits_no_price && !asks_figures && !places.is_known() {
            return Intent::LegalConsult;
        }
        if self.carries_over(earlier) && !asks_figures {
            return earlier.intent;
        }
        if narrows && !earlier.targets().is_empty() && self.stays(earlier) {
            return Intent::DataFiltering;
        }
        let has_scope = has_subject || about_homes || has_context || parse.level.is_some();
        if narrows || asks_figures && has_scope {
            return Intent::MarketInquiry;
        }
        let length = parse.scan.text.chars().filter(|c| *c != ' ').count();
        let is_story = length >= STORY && is_unread && !parse.has("analysis");
        if is_story && parse.names_kind() && !names_place && !has_context {
            return Intent::LegalConsult;
        }
        let goes_on = parse.refers_back
            || parse.has_any(&["again", "there", "that_price", "same"])
            || !places.rejected.is_empty();
        let asks_for_analysis = is_market(earlier.intent) && parse.has("analysis") && !is_unread;
        if has_subject || goes_on && has_context || asks_for_analysis {
            return Intent::MarketInquiry;
        }
        if parse.has("filler") {
            return Intent::Unclear;
        }
        let asks_on = follows_law && is_unread && parse.scan.text.ends_with(['?', '요']);
        if is_story && about_homes || asks_on {
            return Intent::LegalConsult;
        }
        if about_homes || asks_figures || goes_on || self.has_bare_wish() {
            return Intent::Unclear;
        }
        Intent::Irrelevant
    }

    /// An unknown name counts as a place only where the talk is about homes.
    fn names_place(&self, earlier: &Focus) -> bool {
        let expects_place =
            has_context(earlier) || self.is_about_homes() || self.parse.has("market");
        self.places.is_known() || self.places.unknown.is_some() && expects_place
    }

    /// Whether it asks for prices, a trend or a ranking.
    fn asks_figures(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let has_subject = self.names_place(earlier) || parse.names_kind();
        let changes_ranking =
            parse.has("reverse") || parse.level.is_some() || parse.length().is_some();
        parse.has_any(&["market", "trend", "busy"])
            || parse.has("rank") && (has_subject || parse.level.is_some())
            || matches!(earlier.view, View::Ranking(_)) && changes_ranking
    }

    fn may_be_legal(&self, earlier: &Focus) -> bool {
        let describes_home =
            has_context(earlier) && pattern("describes_home").is_match(&self.parse.scan.text);
        self.law.is_some() && !describes_home || self.parse.has("strong_legal")
    }

    /// Whether it has a sum with no bound, or something that the data lacks.
    fn has_bare_wish(&self) -> bool {
        let parse = &self.parse;
        parse.sum().is_some() || parse.rent().is_some() || parse.has_part(&Meaning::Lacking)
    }

    /// Whether it adds, lifts or flips a condition on deals, even one that cannot be applied.
    fn narrows(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let picks_deal = parse.has("filter") && !parse.deals().is_empty();
        if parse.has_conditions() || parse.has("no_limit") || picks_deal {
            return true;
        }
        if !is_market(earlier.intent) {
            return false;
        }
        let is_unread = parse.has_part(&Meaning::Unknown);
        let can_flip =
            !matches!(earlier.view, View::Ranking(_)) && !earlier.conditions().is_empty();
        if parse.has("filter") && is_unread || parse.has("reverse") && can_flip {
            return true;
        }
        let has_subject = self.names_place(earlier) || parse.names_kind();
        let wishes = self.is_about_homes() || pattern("wish").is_match(&parse.scan.text);
        let has_unread_wish = is_unread && wishes && !self.may_be_legal(earlier);
        !has_subject && (self.has_bare_wish() || has_unread_wish)
    }

    /// Whether it changes one thing about a question on loans or risk, and asks nothing of its own.
    ///
    /// "서초구는?" carries the question over, but "서초구 아파트" is a new one.
    fn carries_over(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let resizes =
            parse.has_conditions() && parse.conditions().all(|(_, found)| !found.field.is_money());
        let moves = self.places.is_named() || resizes && earlier.intent == Intent::RiskAnalysis;
        let changes = [moves, parse.names_kind()]
            .iter()
            .filter(|changed| **changed)
            .count();
        let names_complex = self
            .places
            .targets
            .iter()
            .any(|target| target.complex.is_some());
        let is_one_change = changes == 1
            || changes == 0 && parse.has("again")
            || names_complex && parse.deals().is_empty();
        matches!(
            earlier.intent,
            Intent::LoanConsult | Intent::RiskAnalysis | Intent::Comprehensive
        ) && is_one_change
            && parse.conditions().all(|(_, found)| !found.field.is_money())
            && !parse.scan.text.contains("분석")
    }

    /// Whether it goes on filtering the places in focus, and asks no new question about them.
    fn stays(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let places = &self.places;
        let current = earlier.targets();
        let is_same = places.ambiguous.is_empty()
            && places.unknown.is_none()
            && places.targets.iter().all(|target| current.contains(target));
        is_same
            && (places.targets.is_empty()
                || parse.refers_back
                || parse.has_any(&["filter", "no_limit"]))
    }
}

/// Whether the talk is about a place, or waits for one.
fn has_context(earlier: &Focus) -> bool {
    !earlier.targets().is_empty() || earlier.awaits_place
}
