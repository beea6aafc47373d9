//! What a message asks for: which of the readers' readings count, and the intent that they make.

use std::ops::Range;

use super::focus::Focus;
use super::named_places::NamedPlaces;
use super::parse::{Meaning, Parse, Setting, pattern};
use crate::estate::domain::{DealKind, Field, View};
use crate::estate::{Intent, finance, law};

/// Prices have their few words. A sentence this long without them tells of some trouble.
const STORY: usize = 14;

/// The topics that a message asks about.
#[derive(Clone, Copy, Default)]
pub(super) struct Topics {
    pub market: bool,
    pub loan: bool,
    pub legal: bool,
    pub risk: bool,
    /// Advice on everything.
    pub invest: bool,
}

/// A message as all the readers read it.
pub(super) struct Message {
    pub intent: Intent,
    pub topics: Topics,
    /// Of the words that the readers of its topics leave.
    pub parse: Parse,
    pub places: NamedPlaces,
    pub money: finance::Reading,
    pub law: Option<law::Reading>,
}

impl Message {
    /// `by_model` is a model's reading of the intent.
    pub(super) fn read(text: &str, setting: Setting<'_>, by_model: Option<Intent>) -> Self {
        let earlier = setting.earlier;
        let parse = Parse::new(text, &[], setting);
        let places = NamedPlaces::new(&parse, setting);
        let follows_law = matches!(earlier.intent, Intent::LegalConsult | Intent::Comprehensive);
        let mut message = Self {
            intent: Intent::Unclear,
            topics: Topics::default(),
            money: read_money(text, &places, earlier),
            law: law::read(text, earlier.question.as_ref().filter(|_| follows_law)),
            parse,
            places,
        };
        message.topics = message.named_topics(text, setting);
        message.intent = by_model.unwrap_or_else(|| message.intent(earlier));
        message.topics = message.topics_of_intent();

        let taken = message.taken_by_readers(text);
        if !taken.is_empty() {
            message.parse = Parse::new(text, &taken, setting);
            if !message.topics.legal || message.topics.market {
                message.places = NamedPlaces::new(&message.parse, setting);
            }
        }
        let parse = &message.parse;
        let topics = &mut message.topics;
        // "이 가격으로 대출" names a price only to point at it.
        let asks_prices = parse.has_any(&["market", "trend"]) && !parse.has("that_price");
        let has_place =
            message.places.is_named() || !earlier.targets().is_empty() && parse.names_kind();
        let has_other = topics.loan || topics.legal || topics.risk;
        let states_value = message.money.figures.value().is_some() && message.money.changed;
        let joins = topics.legal || parse.has("both") && !states_value;
        if has_other && asks_prices && has_place && joins {
            topics.market = true;
            message.intent = Intent::Comprehensive;
        }
        message
    }

    fn taken_by_readers(&self, text: &str) -> Vec<Range<usize>> {
        let mut taken = Vec::new();
        if self.topics.loan || self.topics.risk {
            // Words such as 전세 and "이 가격" keep their meaning here too.
            let words = self
                .parse
                .spans(|meaning| matches!(meaning, Meaning::Word(_)));
            let is_ours = |range: &&Range<usize>| {
                let span = self.parse.scan.span_of(range);
                let mut letters = span.filter(|at| self.parse.scan.text.as_bytes()[*at] != b' ');
                letters.all(|at| words.iter().any(|word| word.contains(&at)))
            };
            taken.extend(
                self.money
                    .spans
                    .iter()
                    .filter(|range| !is_ours(range))
                    .cloned(),
            );
            taken.extend(self.money.unplaced.iter().cloned());
        }
        if self.topics.legal {
            match &self.law {
                Some(law) => taken.extend(law.accounted.iter().cloned()),
                None => taken.push(0..text.len()),
            }
        }
        taken
    }

    /// The topics that are surely asked about, but for prices.
    fn named_topics(&self, text: &str, setting: Setting<'_>) -> Topics {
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
        let is_all_read = parse
            .spans(|meaning| *meaning == Meaning::Unknown)
            .is_empty();
        has_place && narrows && is_all_read && parse.has_conditions() && parse.sum().is_none()
    }

    fn topics_of_intent(&self) -> Topics {
        let named = self.topics;
        let intent = self.intent;
        let several = intent == Intent::Comprehensive;
        let invest = several && (named.invest || count(named) < 2);
        Topics {
            market: invest || is_market(intent),
            loan: invest || intent == Intent::LoanConsult || several && named.loan,
            legal: intent == Intent::LegalConsult || several && named.legal,
            risk: invest || intent == Intent::RiskAnalysis || several && named.risk,
            invest,
        }
    }

    fn is_about_homes(&self) -> bool {
        let parse = &self.parse;
        // Anything can be bought, so a sale alone says nothing of homes.
        !parse.properties().is_empty()
            || parse.deals().iter().any(|deal| *deal != DealKind::Sale)
            || parse.has_any(&["housing", "strong_legal", "contract", "strong_loan"])
    }

    fn intent(&self, earlier: &Focus) -> Intent {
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
        } else if topics.invest || count(topics) > 1 {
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

    fn market_or_follow_up(&self, earlier: &Focus) -> Intent {
        let parse = &self.parse;
        let places = &self.places;
        let current = earlier.targets();
        let has_context = !current.is_empty() || earlier.awaits_place;
        let about_homes = self.is_about_homes();
        let names_place = places.is_known()
            || places.unknown.is_some() && (has_context || about_homes || parse.has("market"));
        let entity = names_place || parse.names_kind();
        let has_sum = parse.sum().or(parse.rent()).is_some();
        let is_ranking = matches!(earlier.view, View::Ranking(_));
        let asks_figures = parse.has_any(&["market", "trend", "busy"])
            || parse.has("rank") && (entity || parse.level.is_some())
            || is_ranking
                && (parse.has("reverse") || parse.level.is_some() || parse.length().is_some());
        let describes = pattern("describes_home").is_match(&parse.scan.text) && has_context;
        let is_legal = self.law.is_some() && !describes || parse.has("strong_legal");
        let is_unread = !parse
            .spans(|meaning| *meaning == Meaning::Unknown)
            .is_empty();
        let wishes = about_homes || pattern("wish").is_match(&parse.scan.text);
        let lacks = !parse
            .spans(|meaning| *meaning == Meaning::Lacking)
            .is_empty();
        let flips_filter = parse.has("reverse")
            && !is_ranking
            && is_market(earlier.intent)
            && !earlier.conditions().is_empty();
        let narrows = parse.has_conditions()
            || flips_filter
            || parse.has("no_limit")
            || parse.has("filter")
                && (!parse.deals().is_empty() || is_unread && is_market(earlier.intent))
            || is_market(earlier.intent)
                && !entity
                && (has_sum || lacks || is_unread && wishes && !is_legal);
        let is_story = parse.scan.text.chars().filter(|c| *c != ' ').count() >= STORY
            && !parse.has("analysis");
        let goes_on = parse.refers_back
            || parse.has_any(&["again", "there", "that_price", "same"])
            || !places.rejected.is_empty();
        let asks_for_analysis = is_market(earlier.intent) && parse.has("analysis") && !is_unread;

        if earlier.awaits_place && places.is_known() && (places.is_choice || !parse.names_kind()) {
            earlier.intent
        } else if is_legal
            && !asks_figures
            && !places.is_known()
            && (is_unread || !narrows && (!entity || earlier.intent == Intent::LegalConsult))
        {
            Intent::LegalConsult
        } else if self.carries_over(earlier) && !asks_figures {
            earlier.intent
        } else if narrows && !current.is_empty() && self.stays(earlier) {
            Intent::DataFiltering
        } else if narrows
            || asks_figures && (entity || about_homes || has_context || parse.level.is_some())
        {
            Intent::MarketInquiry
        } else if entity && !names_place && !has_context && is_story && is_unread {
            Intent::LegalConsult
        } else if entity || goes_on && has_context || asks_for_analysis {
            Intent::MarketInquiry
        } else if parse.has("filler") {
            Intent::Unclear
        } else if is_unread
            && (about_homes && is_story
                || earlier.intent == Intent::LegalConsult && parse.scan.text.ends_with(['?', '요']))
        {
            Intent::LegalConsult
        } else if about_homes || asks_figures || has_sum || goes_on || lacks {
            Intent::Unclear
        } else {
            Intent::Irrelevant
        }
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

pub(super) fn is_market(intent: Intent) -> bool {
    matches!(intent, Intent::MarketInquiry | Intent::DataFiltering)
}

fn count(topics: Topics) -> usize {
    [topics.loan, topics.legal, topics.risk]
        .iter()
        .filter(|named| **named)
        .count()
}

fn read_money(text: &str, places: &NamedPlaces, earlier: &Focus) -> finance::Reading {
    let mut figures = earlier.figures.clone();
    let current = earlier.targets();
    // Naming the complex within the place in focus is no move to another home.
    let is_elsewhere = |target| !current.iter().any(|known| known.contains(target));
    if !current.is_empty() && places.targets.iter().any(is_elsewhere) {
        figures.forget_home();
    }
    let subject = match earlier.intent {
        Intent::RiskAnalysis => Some(finance::Subject::Risk),
        Intent::LoanConsult => Some(finance::Subject::Loan),
        _ => None,
    };
    if places
        .targets
        .iter()
        .any(|target| target.complex.is_some() && !current.contains(target))
    {
        figures.forget_price();
    }
    let reading = finance::read(text, &figures, subject);
    // A first place that comes with another deposit is another home too.
    let has_other_deposit =
        figures.deposit().is_some() && reading.figures.deposit() != figures.deposit();
    if current.is_empty() && !places.targets.is_empty() && has_other_deposit {
        figures.forget_home();
        return finance::read(text, &figures, subject);
    }
    reading
}
