//! The work of the analysis team and of the document team.

use super::market::{self, Market};
use super::statistics::mean_price;
use super::turn::{Findings, Turn};
use super::{series, words};
use crate::estate::domain::{Article, DealKind, Items, Need, View};
use crate::estate::finance::{self, Limits, LoanContext};
use crate::estate::text::Language;
use crate::estate::{Citation, Intent, law, lease};

impl Turn<'_> {
    /// Answers each topic of the message. What was asked comes before what is only context.
    pub(in crate::estate) fn analyse(
        &self,
        limits: impl FnOnce() -> Result<Limits, String>,
    ) -> Findings {
        let mut findings = Findings::default();
        let markets = Market::all(self);
        if self.understanding.market {
            self.report_markets(&markets, &mut findings);
        }
        if self.understanding.risk {
            self.assess_risk(&markets, &mut findings);
        }
        self.advise_loan(&markets, limits, &mut findings);
        if !self.understanding.market {
            // Where the person has given the figures, a place without data has nothing to add.
            let is_answered = findings.risk.is_some() || findings.loan.is_some();
            let mut context = markets;
            context
                .retain(|market| !is_answered || !market.matching(market.shown(self)).is_empty());
            self.report_markets(&context, &mut findings);
        }
        self.quote_law(&mut findings);
        findings
    }

    fn report_markets(&self, markets: &[Market<'_>], findings: &mut Findings) {
        for market in markets {
            market.report(self, findings);
        }
        if let View::Ranking(ranking) = self.focus.view {
            let deals = markets
                .iter()
                .flat_map(|market| market.matching(market.shown(self)));
            series::ranking(
                &deals.collect::<Vec<_>>(),
                ranking,
                self.language(),
                findings,
            );
        } else {
            let comparison = market::comparison(self.language(), &findings.market);
            findings.paragraphs.extend(comparison);
        }
    }

    fn assess_risk(&self, markets: &[Market<'_>], findings: &mut Findings) {
        if self.understanding.invest && self.focus.figures.deposit().is_none() {
            return;
        }
        let language = self.language();
        let value = match markets {
            [market] => market.home_value(language),
            _ => None,
        };
        let value = value.as_ref().map(|(won, of)| (*won, of.as_str()));
        let (text, risk) = finance::assess_risk(&self.focus.figures, value, language);
        findings.paragraphs.push(text);
        findings.risk = risk;
    }

    fn advise_loan(
        &self,
        markets: &[Market<'_>],
        limits: impl FnOnce() -> Result<Limits, String>,
        findings: &mut Findings,
    ) {
        // A failed search leaves no products, but the person's own figures can still be worked out.
        let mut results = self.results.iter();
        let loan_need = results.find_map(|(decision, held)| match decision.need {
            Need::Loan { kind, amount } => Some((kind, amount, held)),
            _ => None,
        });
        let Some((kind, amount, held)) = loan_need else {
            return;
        };
        let products = match held.found.as_ref().map(|found| &found.items) {
            Ok(Items::Loans(loans)) => &loans[..],
            _ => &[],
        };
        let deal = kind.deal();
        let deals = markets
            .iter()
            .map(|market| market.matching(deal))
            .find(|deals| !deals.is_empty());
        let unstated = amount.filter(|_| self.focus.figures.loan_amount().is_none());
        let targets = self.focus.targets();
        let context = LoanContext {
            kind,
            region: targets
                .first()
                .map(|target| &target.region)
                .filter(|region| !region.0.is_empty()),
            market_price: unstated.or(deals.map(|deals| mean_price(&deals))),
            property: self.focus.property,
            products,
            limits: &limits(),
        };
        let (text, loan) = finance::advise_loan(&self.focus.figures, &context, self.language());
        findings.paragraphs.push(text);
        findings.loan = loan;
    }

    fn quote_law(&self, findings: &mut Findings) {
        for found in self.found() {
            let (Need::Legal { topic, .. }, _, Items::Articles(articles)) = found else {
                continue;
            };
            let asked = self
                .focus
                .question
                .clone()
                .filter(|_| self.understanding.legal);
            let question = asked.unwrap_or_else(|| law::Question::about(topic));
            let answer = law::answer(&question, articles, self.language());
            findings.paragraphs.extend(answer.paragraphs);
            findings.articles.extend(answer.articles);
        }
    }

    /// Drafts or reviews a lease.
    pub(in crate::estate) fn document(&self) -> Findings {
        if self.understanding.intent == Intent::ContractCreation {
            return Findings {
                paragraphs: vec![self.draft()],
                ..Findings::default()
            };
        }
        let articles = self.found().find_map(|(.., items)| match items {
            Items::Articles(articles) => Some(&articles[..]),
            _ => None,
        });
        // A review that release 1 began has no clauses in its state.
        let read_again = || Some(lease::read(self.message, None)?.lease);
        let lease = self
            .focus
            .lease
            .clone()
            .or_else(read_again)
            .unwrap_or_default();
        let review = lease::review(&lease, articles.unwrap_or_default(), self.language());
        let cite = |article: &Article| Citation {
            law: article.law.clone(),
            article: article.number.clone(),
        };
        Findings {
            paragraphs: review.paragraphs,
            clauses: review.findings,
            articles: review.articles.into_iter().map(cite).collect(),
            ..Findings::default()
        }
    }

    fn draft(&self) -> String {
        let focus = self.focus;
        let terms = lease::Draft {
            message: self.message,
            place: match &focus.targets()[..] {
                [target] => Some(target.to_string()),
                _ => None,
            },
            property: &words::property(focus.property, Language::Korean),
            deposit: focus.amount,
            rent: focus.rent,
            is_jeonse: focus.deal == Some(DealKind::Jeonse),
        };
        lease::draft(&terms, self.language())
    }
}
