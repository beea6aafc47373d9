//! What has to be looked up for a message.

use super::focus::Focus;
use super::message::Message;
use crate::estate::Intent;
use crate::estate::domain::{DealKind, LoanKind, MarketNeed, Need};
use crate::estate::law::{self, Question};

/// The most words of a message by which statutes are searched.
const MAX_KEYWORDS: usize = 40;

impl Message {
    /// Notes in `focus` the question of law and the kind of loan that the needs are for.
    pub(super) fn needs(&self, focus: &mut Focus, earlier: &Focus) -> Vec<Need> {
        let topics = self.topics;
        let loan = topics.loan.then(|| self.loan(focus, earlier));
        let mut needs = Vec::new();
        if topics.risk || topics.market && self.parse.deals().len() > 1 {
            needs = self.markets(focus, None);
        } else if topics.market {
            needs = self.markets(focus, focus.deal);
        } else if topics.loan && focus.loan_is_placed {
            let deal = match focus.loan {
                Some(LoanKind::Jeonse) => Some(DealKind::Jeonse),
                _ => focus.deal.map(|_| DealKind::Sale),
            };
            needs = self.markets(focus, deal);
        }
        if topics.legal {
            needs.push(self.legal(focus));
        } else if topics.risk {
            needs.push(Need::Legal {
                topic: law::DEPOSIT_PROTECTION.into(),
                amount: None,
            });
        }
        needs.extend(loan);
        needs
    }

    fn markets(&self, focus: &Focus, deal: Option<DealKind>) -> Vec<Need> {
        let mut properties = self.parse.properties();
        if properties.len() < 2 {
            properties = vec![focus.property];
        }
        let bounds = focus.conditions().search_bounds();
        let mut needs = Vec::new();
        for target in focus.targets() {
            needs.extend(properties.iter().map(|property| {
                Need::Market(MarketNeed {
                    region: target.region.clone(),
                    complex: target.complex.clone(),
                    property: *property,
                    deal,
                    // A home's value comes from its sales, whatever the bounds on its deposit.
                    bounds: if self.topics.risk {
                        Default::default()
                    } else {
                        bounds
                    },
                })
            }));
        }
        needs
    }

    fn legal(&self, focus: &mut Focus) -> Need {
        let mut question = match &self.law {
            Some(reading) => reading.question.clone(),
            None => {
                let words = self.parse.scan.text.split(|c: char| !c.is_alphanumeric());
                let words: Vec<_> = words
                    .filter(|word| !word.is_empty())
                    .take(MAX_KEYWORDS)
                    .collect();
                Question::about(&words.join(" "))
            }
        };
        if let [place] = &self.places.targets[..] {
            question.set_place(&place.region.to_string());
        }
        let topic = question.topic();
        focus.question = Some(question);
        Need::Legal {
            topic,
            amount: None,
        }
    }

    fn loan(&self, focus: &mut Focus, earlier: &Focus) -> Need {
        let parse = &self.parse;
        let for_deal = |deal| match deal {
            DealKind::Sale => LoanKind::Mortgage,
            DealKind::Jeonse | DealKind::Monthly => LoanKind::Jeonse,
        };
        let after_jeonse = for_deal(
            focus
                .deal
                .filter(|deal| *deal == DealKind::Jeonse)
                .unwrap_or(DealKind::Sale),
        );
        let kind = parse
            .deals()
            .pop()
            .map(for_deal)
            .filter(|_| !parse.has("mortgage"));
        let named = focus.figures.loan_kind();
        let newly_named = named.filter(|_| named != earlier.figures.loan_kind());
        let kind = newly_named
            .or(kind)
            .or(named)
            .or(focus.loan)
            .unwrap_or(after_jeonse);

        let points_there = parse.has("there") && !parse.scan.text.contains("are there");
        let points = self.places.is_known() || points_there || parse.has("that_price");
        let has_price = focus.figures.value().or(focus.figures.deposit()).is_some();
        let goes_on = earlier.intent == Intent::LoanConsult && earlier.loan_is_placed && !has_price;
        focus.loan_is_placed = points || goes_on;
        focus.loan = Some(kind);
        let pointed_at = earlier.last_mean.filter(|_| parse.has("that_price"));
        Need::Loan {
            kind,
            amount: focus.figures.loan_amount().or(pointed_at),
        }
    }
}
