//! A message as all of the readers read it, with each word left to the reader that it belongs to.

use std::ops::Range;

use super::focus::Focus;
use super::named_places::NamedPlaces;
use super::parse::{Meaning, Parse, Setting};
use crate::estate::{Intent, finance, law};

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

impl Topics {
    /// How many of loans, the law and risk it has.
    pub(super) fn count(self) -> usize {
        usize::from(self.loan) + usize::from(self.legal) + usize::from(self.risk)
    }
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
}

pub(super) fn is_market(intent: Intent) -> bool {
    matches!(intent, Intent::MarketInquiry | Intent::DataFiltering)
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
