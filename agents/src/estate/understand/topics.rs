//! Which topics a message asks about, where the readers of several have found something in it.

use super::focus::Focus;
use super::message::{Message, Topics, is_market};
use super::parse::{Meaning, Parse, Setting, pattern};
use crate::estate::Intent;
use crate::estate::domain::Field;

impl Message {
    /// The topics that are surely asked about, but for prices.
    pub(super) fn named_topics(&self, text: &str, setting: Setting<'_>) -> Topics {
        let parse = &self.parse;
        let money = &self.money;
        let mut topics = Topics {
            loan: money.loan,
            risk: money.risk,
            invest: parse.has("invest"),
            ..Topics::default()
        };
        let is_own_question = self.places.is_named() && parse.has("market") && !money.changed;
        // A bound is no sum to borrow, so "5억 이하만" filters even after a question on loans.
        let is_filter = self.is_plain_filter(setting.earlier);
        if (is_filter || is_own_question) && !parse.has_any(&["loan", "risk"]) {
            topics.loan = false;
            topics.risk = false;
            if is_filter {
                return topics;
            }
        }
        // "층간소음 없는 곳" describes a home, and tells of no dispute.
        let describes = pattern("describes_home").is_match(&parse.scan.text)
            && !parse.has_any(&["legal", "strong_legal"]);
        if describes
            && (self.places.is_known() || is_market(setting.earlier.intent))
            && !topics.loan
            && !parse.has_any(&["risk", "loan"])
        {
            return topics;
        }
        let joins_law = self.places.is_known()
            && ["strong_legal", "both", "market"]
                .iter()
                .all(|class| parse.has(class));
        topics.risk |= parse.has("risk") && self.places.is_known();
        let Some(law) = self.law.as_ref().filter(|law| law.is_sure || joins_law) else {
            topics.loan |= !topics.risk && parse.has("strong_loan");
            topics.risk |= !topics.loan && parse.has("risk");
            return topics;
        };
        topics.legal = true;
        topics.risk &= law.bears_on_risk
            || parse.has("risk")
            || setting.earlier.intent == Intent::RiskAnalysis;
        topics.invest &= self.places.is_known();
        if topics.loan || topics.risk {
            let rest = Parse::new(text, &law.accounted, setting);
            if parse.has("both") && rest.has_any(&["strong_loan", "risk"]) {
                return topics;
            }
            // The readers have read the same words, and one of them has to give way.
            let wants_explanation =
                parse.sum().is_none() && pattern("asks_how").is_match(&parse.scan.text);
            let states_risk =
                topics.risk && (money.changed && !wants_explanation || self.places.is_known());
            let states_loan = topics.loan && (parse.has("strong_loan") || money.changed);
            topics.legal = !states_risk && (!states_loan || parse.has("strong_legal"));
            topics.risk &= !topics.legal;
            topics.loan &= !topics.legal;
        }
        topics
    }

    /// Whether all of it is read as conditions on deals, as "갱신 계약만" is.
    fn is_plain_filter(&self, earlier: &Focus) -> bool {
        let parse = &self.parse;
        let has_place = self.places.is_known() || !earlier.targets().is_empty();
        // "갱신 가능해?" asks about the law, and has nothing but a condition's word.
        let is_measured = parse
            .conditions()
            .any(|(_, found)| found.field != Field::Renewal);
        let narrows = is_market(earlier.intent) && is_measured
            || parse.refers_back
            || parse.has_any(&["filter", "market"])
            || is_market(earlier.intent)
                && (parse.is_elliptical || parse.parts().any(|part| part.rejected));
        let is_all_read = !parse.has_part(&Meaning::Unknown);
        has_place && narrows && is_all_read && parse.has_conditions() && parse.sum().is_none()
    }

    /// The topics that the answer has, once the intent is settled.
    pub(super) fn topics_of_intent(&self) -> Topics {
        let named = self.topics;
        let intent = self.intent;
        let several = intent == Intent::Comprehensive;
        let invest = several && (named.invest || named.count() < 2);
        Topics {
            market: invest || is_market(intent),
            loan: invest || intent == Intent::LoanConsult || several && named.loan,
            legal: intent == Intent::LegalConsult || several && named.legal,
            risk: invest || intent == Intent::RiskAnalysis || several && named.risk,
            invest,
        }
    }
}
