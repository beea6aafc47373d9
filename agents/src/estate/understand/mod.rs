//! The planner: from a message and the conversation so far, to an intent and its needs.

mod intent;
mod places;
mod quantities;
mod romanize;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::language::Language;
use super::need::{Bounds, DealKind, LoanKind, MarketNeed, Need, Property, Range};
use super::region::Region;
use super::text::{self, Text};
use super::{Intent, topic};
pub(super) use places::Gazetteer;
use places::Named;
use quantities::{Quantities, quantities};

/// The most regions that one turn compares.
const MAX_REGIONS: usize = 30;

/// What the conversation is about, for follow-ups to inherit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Focus {
    pub intent: Intent,
    pub regions: Vec<Region>,
    pub property: Property,
    pub deal: Option<DealKind>,
    pub bounds: Bounds,
    pub loan: Option<LoanKind>,
    /// The price or deposit that a loan or a lease is for.
    pub amount: Option<u64>,
    pub rent: Option<u64>,
    pub income: Option<u64>,
    /// Whether the last loan question was about the regions.
    pub loan_is_placed: bool,
    pub topic: Option<String>,
    /// What "this price" means.
    pub last_mean: Option<u64>,
    /// A message that waits for its place to be named.
    pub unplaced: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Understanding {
    pub intent: Intent,
    pub language: Language,
    /// The places that a name could mean, if it has to be asked.
    pub ambiguous: Vec<Region>,
    /// Whether the answer assesses the deposit's risk, and the yield.
    pub risk: bool,
    pub invest: bool,
}

pub(super) struct Planned {
    pub understanding: Understanding,
    pub focus: Focus,
    pub needs: Vec<Need>,
    pub refers_back: bool,
}

/// What a message itself says.
struct Message {
    /// Without its places.
    rest: Text,
    named: Named,
    property: Option<Property>,
    deal: Option<DealKind>,
    quantities: Quantities,
    topic: Option<String>,
}

fn property(text: &Text) -> Option<Property> {
    use Property::{Apartment, House, Officetel, Rowhouse};
    text.choice(&[
        ("apartment", Apartment),
        ("rowhouse", Rowhouse),
        ("officetel", Officetel),
        ("house", House),
    ])
}

impl Message {
    fn read(message: &str, focus: &Focus, gazetteer: &Gazetteer) -> Self {
        let named = gazetteer.find(&Text::new(message), &focus.regions, |rest| {
            property(rest).unwrap_or(focus.property)
        });
        let rest = Text::new(&named.rest);
        let deal = rest.choice(&[
            ("sale", DealKind::Sale),
            ("monthly", DealKind::Monthly),
            ("jeonse", DealKind::Jeonse),
        ]);
        // In "jeonse rent", the rent is no monthly one.
        let deal = deal.map(|deal| {
            if rest.spaced.contains("jeonse rent") {
                DealKind::Jeonse
            } else {
                deal
            }
        });
        Self {
            property: property(&rest),
            deal,
            quantities: quantities(&rest.spaced),
            topic: topic::find(&rest),
            named,
            rest,
        }
    }
}

pub(super) fn warm_up() {
    let text = Text::new("");
    text.has("market");
    topic::find(&text);
}

/// `told` is a model's reading of the intent. Entities always come from the text itself.
pub(super) fn plan(
    written: &str,
    earlier: &Focus,
    gazetteer: &Gazetteer,
    told: Option<Intent>,
) -> Planned {
    // No rule looks far, and a pasted lease can be long.
    let opening: String = written.chars().take(2000).collect();
    let mut message = Message::read(&opening, earlier, gazetteer);
    let is_only_a_place = message.rest.joined.contains('@')
        && message
            .rest
            .joined
            .chars()
            .filter(|c| c.is_alphabetic())
            .count()
            <= 3;
    if let Some(unplaced) = earlier.unplaced.as_ref().filter(|_| is_only_a_place) {
        let place = opening.trim_end_matches(['요', '이', '.', '!', ' ']);
        message = Message::read(&unplaced.replacen('@', place, 1), earlier, gazetteer);
    }
    let mut intent = told.unwrap_or_else(|| message.intent(earlier));
    let may_be_placed = matches!(
        intent,
        Intent::MarketInquiry
            | Intent::DataFiltering
            | Intent::RiskAnalysis
            | Intent::Comprehensive
    ) || intent == Intent::Irrelevant
        && earlier.intent == Intent::MarketInquiry
        && !message.rest.has("off_topic");
    if let Some(unknown) = Gazetteer::unknown(&message.rest)
        .filter(|_| may_be_placed && message.named.ambiguous.is_empty())
    {
        match &mut message.named.regions[..] {
            [] => message.named.regions.push(unknown),
            // "강남구 가나동" is not all of 강남구.
            [outer] if unknown.name().ends_with(['동', '읍']) && !outer.is_town() => {
                outer.0.extend(unknown.0)
            }
            _ => {}
        }
        intent = told.unwrap_or_else(|| message.intent(earlier));
    }

    let mut focus = message.refocus(intent, earlier);
    let mut needs = message.needs(intent, &mut focus, earlier, written);
    let wants_place =
        matches!(intent, Intent::MarketInquiry | Intent::DataFiltering) && needs.is_empty();
    let has_needs = !matches!(
        intent,
        Intent::Irrelevant | Intent::Unclear | Intent::LegalConsult | Intent::ContractReview
    );
    let ambiguous = if has_needs {
        message.named.ambiguous.clone()
    } else {
        Vec::new()
    };
    if wants_place || !ambiguous.is_empty() {
        let unplaced = match ambiguous.first() {
            Some(region) if opening.contains(region.name()) => {
                opening.replacen(region.name(), &format!("@ {}", region.name()), 1)
            }
            _ => format!("@ {opening}"),
        };
        (intent, needs, focus) = (
            Intent::Unclear,
            Vec::new(),
            Focus {
                unplaced: Some(unplaced),
                ..earlier.clone()
            },
        );
    } else if matches!(intent, Intent::Irrelevant | Intent::Unclear) {
        focus = earlier.clone();
    }
    let invest = intent == Intent::Comprehensive && message.is_overall();
    let risk = invest
        || intent == Intent::RiskAnalysis
        || intent == Intent::Comprehensive && message.topics().risk;
    let understanding = Understanding {
        intent,
        language: Language::of(written),
        ambiguous,
        risk,
        invest,
    };
    Planned {
        understanding,
        focus,
        needs,
        refers_back: message.rest.refers_back(),
    }
}

impl Message {
    /// Whether a comprehensive question is about everything, and not about topics that it names.
    fn is_overall(&self) -> bool {
        let topics = self.topics();
        self.rest.has("invest")
            || [topics.market, topics.loan, topics.legal, topics.risk]
                .iter()
                .filter(|named| **named)
                .count()
                < 2
    }

    fn refocus(&self, intent: Intent, earlier: &Focus) -> Focus {
        let (text, given) = (&self.rest, &self.quantities);
        let mut focus = Focus {
            intent,
            unplaced: None,
            income: given.income.or(earlier.income),
            ..earlier.clone()
        };
        if matches!(intent, Intent::LegalConsult | Intent::ContractReview) {
            return focus;
        }
        // "A랑 B 비교" names both sides, but "B랑 비교" only the one to add.
        let adds = text.has("add")
            && !text.joined.contains("@비교")
            && !text.joined.contains("@를비교")
            && !text.joined.contains("@을비교");
        if !self.named.regions.is_empty() && !adds {
            focus.regions.clear();
        }
        let new: Vec<_> = self
            .named
            .regions
            .iter()
            .filter(|region| !focus.regions.contains(region))
            .cloned()
            .collect();
        focus.regions.extend(new);
        focus
            .regions
            .retain(|region| !self.named.rejected.contains(region));
        focus.regions.truncate(MAX_REGIONS);
        focus.property = self.property.unwrap_or(focus.property);
        if intent != Intent::LoanConsult && self.deal.is_some() {
            (focus.deal, focus.loan) = (self.deal, None);
        }
        if !given.bounds.rent.eq(&Range::default()) {
            focus.deal = Some(DealKind::Monthly);
        }
        focus.bounds = match (intent, given.amount) {
            (Intent::DataFiltering, _) if text.has("no_limit") => {
                let names = |words: [&str; 3]| words.iter().any(|word| text.joined.contains(word));
                match (
                    names(["면적", "평수", "area"]),
                    names(["가격", "금액", "price"]),
                ) {
                    (true, false) => Bounds {
                        area: Range::default(),
                        ..earlier.bounds
                    },
                    (false, true) => Bounds {
                        area: earlier.bounds.area,
                        ..Bounds::default()
                    },
                    _ => Bounds::default(),
                }
                .with(given.bounds)
            }
            // "7억은?" moves the bound that was last in force.
            (Intent::DataFiltering, Some(sum))
                if earlier.bounds.price.max.is_none() && earlier.bounds.price.min.is_some() =>
            {
                earlier.bounds.with(Bounds {
                    price: Range {
                        min: Some(sum),
                        max: None,
                    },
                    ..given.bounds
                })
            }
            (Intent::DataFiltering, max) => earlier
                .bounds
                .with(Bounds {
                    price: Range { min: None, max },
                    ..Bounds::default()
                })
                .with(given.bounds),
            // A bare sum in a question about prices is a budget.
            (Intent::MarketInquiry, max) => Bounds {
                price: Range { min: None, max },
                ..Bounds::default()
            }
            .with(given.bounds),
            (Intent::LoanConsult, _) if text.has("that_price") => earlier.bounds,
            _ => Bounds::default(),
        };
        focus
    }

    fn needs(
        &self,
        intent: Intent,
        focus: &mut Focus,
        earlier: &Focus,
        written: &str,
    ) -> Vec<Need> {
        let markets = |focus: &Focus, deal| -> Vec<Need> {
            let need = |region: &Region| MarketNeed {
                region: region.clone(),
                property: focus.property,
                deal,
                bounds: focus.bounds,
            };
            focus.regions.iter().map(need).map(Need::Market).collect()
        };
        let protection = Need::Legal {
            topic: topic::DEPOSIT_PROTECTION.into(),
            amount: None,
        };
        match intent {
            Intent::MarketInquiry | Intent::DataFiltering => markets(focus, focus.deal),
            Intent::LegalConsult => vec![self.legal(focus, earlier)],
            Intent::LoanConsult => {
                let loan = self.loan(focus, earlier);
                let deal = match (focus.loan, focus.deal) {
                    (Some(LoanKind::Jeonse), _) => Some(DealKind::Jeonse),
                    (_, deal) => deal.map(|_| DealKind::Sale),
                };
                markets(focus, deal)
                    .into_iter()
                    .filter(|_| focus.loan_is_placed)
                    .chain([loan])
                    .collect()
            }
            Intent::RiskAnalysis => {
                focus.amount = self.quantities.deposit.or(self.quantities.amount);
                // The sale price in "전세 2억인데 매매가 3억" does not turn the talk to sales.
                focus.deal = self
                    .rest
                    .has("jeonse")
                    .then_some(DealKind::Jeonse)
                    .or(focus.deal);
                [markets(focus, None), vec![protection]].concat()
            }
            Intent::Comprehensive if self.is_overall() => [
                markets(focus, None),
                vec![protection, self.loan(focus, earlier)],
            ]
            .concat(),
            Intent::Comprehensive => {
                let topics = self.topics();
                let placed = topics.market || topics.risk || !self.named.regions.is_empty();
                let mut needs = if placed {
                    markets(focus, focus.deal.filter(|_| !topics.risk))
                } else {
                    Vec::new()
                };
                needs.extend(if topics.legal && self.topic.is_some() {
                    Some(self.legal(focus, earlier))
                } else {
                    (topics.legal || topics.risk).then_some(protection)
                });
                needs.extend(topics.loan.then(|| self.loan(focus, earlier)));
                needs
            }
            Intent::ContractReview => {
                vec![Need::Review {
                    hash: hex::encode(&Sha256::digest(Text::new(written).joined)[..8]),
                }]
            }
            Intent::ContractCreation => {
                (focus.amount, focus.rent) = (
                    self.quantities.amount.or(focus.amount),
                    self.quantities.rent,
                );
                Vec::new()
            }
            Intent::Irrelevant | Intent::Unclear => Vec::new(),
        }
    }

    fn legal(&self, focus: &mut Focus, earlier: &Focus) -> Need {
        let text = &self.rest;
        let follows = text.has("again")
            || text.refers_back()
            || earlier.intent == Intent::LegalConsult && !text.has("housing");
        let goes_on = earlier
            .topic
            .clone()
            .filter(|_| follows && !text.has("legal"));
        let keywords = || {
            let is_filler = |word: &&str| {
                [
                    "다시",
                    "알려줘",
                    "알려주세요",
                    "좀",
                    "혹시",
                    "궁금해요",
                    "아까",
                ]
                .contains(word)
            };
            text.spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty() && !is_filler(word))
                .take(40)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let topic = self.topic.clone().or(goes_on).unwrap_or_else(keywords);
        focus.topic = Some(topic.clone());
        Need::Legal {
            topic,
            amount: self.quantities.amount,
        }
    }

    fn loan(&self, focus: &mut Focus, earlier: &Focus) -> Need {
        let text = &self.rest;
        let by_deal = |deal| {
            if deal == DealKind::Sale {
                LoanKind::Mortgage
            } else {
                LoanKind::Jeonse
            }
        };
        let named = text
            .choice(&[
                ("mortgage", LoanKind::Mortgage),
                ("jeonse_loan", LoanKind::Jeonse),
            ])
            .or(self.deal.map(by_deal));
        let after_jeonse = if focus.deal == Some(DealKind::Jeonse) {
            LoanKind::Jeonse
        } else {
            LoanKind::Mortgage
        };
        let for_deposit = text.joined.contains("보증금") || text.joined.contains("deposit");
        let kind = named
            .or(for_deposit.then_some(LoanKind::Jeonse))
            .or(focus.loan)
            .unwrap_or(after_jeonse);
        let sum = self.quantities.amount.or(self.quantities.bounds.price.max);
        let points = !self.named.regions.is_empty()
            || text.has_any(&["there", "that_price"]) && !text.spaced.contains("are there");
        let goes_on = earlier.intent == Intent::LoanConsult && !points;
        focus.loan_is_placed = points || goes_on && sum.is_none() && earlier.loan_is_placed;
        focus.amount = sum.or(earlier.last_mean.filter(|_| {
            text.has("that_price")
                && !(earlier.intent == Intent::LoanConsult && earlier.amount.is_some())
        }));
        focus.amount = focus
            .amount
            .or(earlier.amount.filter(|_| goes_on || text.has("that_price")));
        focus.loan = Some(kind);
        Need::Loan {
            kind,
            amount: focus.amount,
        }
    }
}
