//! What a message asks for, by rules.

use super::{Focus, Message};
use crate::estate::Intent;
use crate::estate::need::DealKind;

/// The topics that a message names, for one that joins several.
#[derive(Clone, Copy, Default)]
pub(super) struct Topics {
    pub market: bool,
    pub loan: bool,
    pub legal: bool,
    pub risk: bool,
}

impl Message {
    pub(super) fn topics(&self) -> Topics {
        let text = &self.rest;
        // "이 가격으로 대출" names a price only to point at it.
        let market = text.has("market")
            && !text.has("that_price")
            && (self.names_place() || text.joined.contains("시세"));
        // Lenders, limits and interest come up in questions of law too.
        let loan = text.has("loan")
            && (self.topic.is_none() || text.has_any(&["strong_loan", "mortgage", "jeonse_loan"]));
        Topics {
            market,
            loan,
            legal: text.has("strong_legal"),
            risk: text.has("risk"),
        }
    }

    fn names_place(&self) -> bool {
        !self.named.regions.is_empty() || !self.named.ambiguous.is_empty()
    }

    /// Whether the text is a lease, or quotes the terms of one.
    fn is_contract(&self) -> bool {
        let marks = [
            "임대인",
            "임차인",
            "보증금",
            "기간",
            "특약",
            "제1조",
            "차임",
            "소재지",
        ];
        let asks = self.rest.joined.ends_with('?') || self.rest.joined.ends_with('요');
        marks
            .iter()
            .filter(|mark| self.rest.joined.contains(**mark))
            .count()
            >= 4
            && !asks
    }

    pub(super) fn intent(&self, focus: &Focus) -> Intent {
        let (text, topics) = (&self.rest, self.topics());
        // Anything can be bought, so a sale alone says nothing of homes.
        let about_homes = self.property.is_some()
            || self.deal.is_some_and(|deal| deal != DealKind::Sale)
            || text.has_any(&["housing", "strong_legal", "contract"]);
        let named = [topics.market, topics.loan, topics.legal, topics.risk]
            .iter()
            .filter(|named| **named)
            .count();
        let has_sum = self.quantities.amount.is_some()
            || !self.quantities.bounds.is_open()
            || self.quantities.income.is_some();
        let loan_goes_on =
            focus.intent == Intent::LoanConsult && has_sum && !self.names_place() && !topics.market;

        let wants_figures =
            text.joined.contains("시세") || text.joined.contains("보여줘") && self.deal.is_some();
        let drafts = text.has("draft")
            && (text.has("contract") && !topics.legal || text.joined.contains("계약서"));
        let amends =
            focus.intent == Intent::ContractCreation && text.has("amend") && !self.names_place();

        if text.has("contract") && text.has("review") || self.is_contract() {
            Intent::ContractReview
        } else if drafts || amends {
            Intent::ContractCreation
        } else if text.has("off_topic") && !about_homes && !text.joined.contains("집값") {
            Intent::Irrelevant
        } else if text.has("invest")
            || named > 1 && text.has("both") && (topics.market || topics.loan)
        {
            Intent::Comprehensive
        } else if topics.risk && (self.names_place() || !topics.legal || self.topic.is_none()) {
            Intent::RiskAnalysis
        } else if topics.loan && !(topics.legal && self.topic.is_some())
            || loan_goes_on
                && !topics.legal
                && !text.refers_back()
                && self.quantities.bounds.is_open()
        {
            Intent::LoanConsult
        } else if topics.legal
            || (self.topic.is_some() || text.has("legal"))
                && !self.names_place()
                && !wants_figures
                && self.quantities.bounds.is_open()
        {
            Intent::LegalConsult
        } else {
            self.market_or_follow_up(focus, about_homes)
        }
    }

    fn market_or_follow_up(&self, focus: &Focus, about_homes: bool) -> Intent {
        let text = &self.rest;
        let same_place = self.named.ambiguous.is_empty()
            && self
                .named
                .regions
                .iter()
                .all(|region| focus.regions.contains(region));
        let narrows = !self.quantities.bounds.is_open()
            || text.has("no_limit")
            || text.has("filter") && self.deal.is_some();
        let new_question = self.names_place()
            && !text.refers_back()
            && !text.has_any(&["filter", "no_limit"])
            && focus.intent != Intent::DataFiltering;
        // Prices and loans have their few words. A whole sentence without them tells of some trouble.
        let is_story = text.joined.chars().count() >= 14 && !text.has("analysis");
        let is_market = matches!(focus.intent, Intent::MarketInquiry | Intent::DataFiltering);
        let entity = self.names_place() || self.property.is_some() || self.deal.is_some();
        let goes_on = text.has_any(&["again", "there", "that_price"])
            || text.refers_back()
            || !self.named.rejected.is_empty();

        let moves_a_bound =
            self.quantities.amount.is_some() && !entity && focus.intent == Intent::DataFiltering;

        if narrows && same_place && !new_question && !focus.regions.is_empty() || moves_a_bound {
            Intent::DataFiltering
        } else if narrows
            || text.has("market") && (entity || about_homes || !focus.regions.is_empty())
        {
            Intent::MarketInquiry
        } else if entity && !self.names_place() && focus.regions.is_empty() && is_story {
            Intent::LegalConsult
        } else if entity || goes_on {
            match focus.intent {
                // "서초구는?" carries the question over, but "서초구 아파트" is a new one.
                Intent::LoanConsult | Intent::RiskAnalysis | Intent::Comprehensive
                    if self.is_elliptical() =>
                {
                    focus.intent
                }
                Intent::LegalConsult if !entity => focus.intent,
                _ if entity || !focus.regions.is_empty() => Intent::MarketInquiry,
                _ => Intent::Unclear,
            }
        } else if is_market && text.has_any(&["analysis"]) && text.joined.chars().count() <= 8 {
            Intent::MarketInquiry
        } else if text.has("filler") {
            Intent::Unclear
        } else if about_homes && is_story || focus.intent == Intent::LegalConsult {
            Intent::LegalConsult
        } else if about_homes || text.has("market") || self.quantities.amount.is_some() {
            Intent::Unclear
        } else {
            Intent::Irrelevant
        }
    }

    /// Whether it changes one thing about the last question, and asks nothing of its own.
    fn is_elliptical(&self) -> bool {
        let changes = [
            self.names_place(),
            self.property.is_some(),
            self.deal.is_some(),
        ];
        changes.iter().filter(|changed| **changed).count() <= 1
            && !self.rest.joined.contains("분석")
    }
}
