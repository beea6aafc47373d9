//! Computing and wording the answer. Every figure comes from here, and none from a model.

#[macro_use]
mod say;

mod contract;
mod framing;
mod loans;
mod market;
mod turn;
mod words;

use super::language::Language;
use super::need::{Article, DealKind, Items, Need};
use super::{Citation, Intent, statute_search, topic};
use crate::assistants::text::is_hangul;
pub(super) use framing::{late_note, question, reply, wording};
pub(super) use turn::{Findings, Turn};
pub(super) use words::describe;

impl Language {
    /// English sentences may hold a Korean name, and Korean ones an English term.
    pub(super) fn of(message: &str) -> Self {
        let latin = message.chars().filter(char::is_ascii_alphabetic).count();
        if latin > 3 * message.chars().filter(|c| is_hangul(*c)).count() {
            Self::English
        } else {
            Self::Korean
        }
    }
}

impl Turn<'_> {
    /// Each need that has a result, with the need that the result was found for.
    fn found(&self) -> impl Iterator<Item = (&Need, &Need, &Items)> {
        self.results.iter().filter_map(|(decision, held)| {
            Some((&decision.need, &held.need, &held.found.as_ref().ok()?.items))
        })
    }

    /// The work of the analysis team.
    pub(super) fn analyse(&self) -> Findings {
        let mut findings = Findings::default();
        for (need, held, items) in self.found() {
            match (need, held, items) {
                (Need::Market(need), Need::Market(held), Items::Deals(deals)) => {
                    let shown = need
                        .deal
                        .or(self.focus.deal.filter(|_| self.understanding.risk))
                        .unwrap_or(DealKind::Sale);
                    market::report(self, need, held, shown, deals, &mut findings);
                }
                (Need::Loan { amount, .. }, _, Items::Loans(loans)) => {
                    let mean = findings
                        .market
                        .iter()
                        .find(|figures| figures.count > 0)
                        .map(|figures| figures.mean);
                    findings
                        .paragraphs
                        .push(loans::report(self, need, amount.or(mean), loans));
                }
                (_, _, Items::Articles(articles)) => {
                    let asked = if self.understanding.intent == Intent::LegalConsult {
                        self.message
                    } else {
                        ""
                    };
                    let best = statute_search::refined(
                        articles,
                        &topic::with_synonyms(&asked.to_lowercase()),
                    );
                    self.quote(
                        &best[..best.len().min(3)],
                        if asked.is_empty() { 200 } else { 600 },
                        &mut findings,
                    );
                }
                _ => {}
            }
        }
        let after_markets = findings.market.len();
        findings.paragraphs.splice(
            after_markets..after_markets,
            market::comparison(self.language(), &findings.market),
        );
        findings
    }

    /// The work of the document team.
    pub(super) fn document(&self) -> Findings {
        if self.understanding.intent == Intent::ContractCreation {
            return Findings {
                paragraphs: vec![contract::draft(self)],
                ..Findings::default()
            };
        }
        let articles = self.found().find_map(|(.., items)| {
            if let Items::Articles(found) = items {
                Some(&found[..])
            } else {
                None
            }
        });
        contract::review(self, articles.unwrap_or_default())
    }

    fn quote(&self, articles: &[&Article], length: usize, findings: &mut Findings) {
        if articles.is_empty() {
            findings.paragraphs.push(say!(
                self.language(),
                "가진 법령에서 관련 조문을 찾지 못했습니다.",
                "No article of the statutes at hand matches."
            ));
        }
        for article in articles {
            let mut text: String = article.text.trim().chars().take(length).collect();
            text.extend((text.len() < article.text.trim().len()).then_some('…'));
            findings.paragraphs.push(format!(
                "{}\n  {}",
                words::heading(article, self.language()),
                text.replace('\n', "\n  ")
            ));
            findings.articles.push(Citation {
                law: article.law.clone(),
                article: article.number.clone(),
            });
        }
    }
}
