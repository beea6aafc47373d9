//! Answers a question about a medicine by quoting its label.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::catalog::{Entry, Labels};
use super::names;
use super::passage;
use super::question::{self, Question};
use super::subject::{self, Subject};
use super::tables::{say, words};
use crate::medical::knowledge::Lexicon;

/// How many of a drug's labels are searched for a section that answers.
const MAX_SEARCHED: usize = 6;

/// The kinds of question whose answer is wrong, and can do harm, if it is for another route.
const DEPEND_ON_ROUTE: [&str; 5] = ["dose", "how_to_take", "strengths", "appearance", "storage"];

/// The part of an official drug label that an answer quotes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Label {
    /// The generic name of the label's drug, in lower case and without its salt.
    pub drug: String,
    /// openFDA's name for the section, such as `drug_interactions`.
    pub section: String,
}

/// The answer to a question about a medicine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::medical) struct LabelAnswer {
    /// The paragraph to show.
    pub text: String,
    /// `None` if the paragraph says that there is nothing to quote.
    pub label: Option<Label>,
}

impl Labels {
    /// Answers `message`, or returns `None` if it is no question about one of `drugs`.
    ///
    /// `drugs` are the lexicon's names for those that the message names or refers to, in its order.
    pub(in crate::medical) fn answer(
        &self,
        lexicon: &Lexicon,
        message: &str,
        drugs: &[String],
        korean: bool,
    ) -> Option<LabelAnswer> {
        if drugs.is_empty() {
            return None;
        }
        let message = message
            .nfkc()
            .collect::<String>()
            .to_lowercase()
            .replace('’', "'");
        let mut subjects = subject::find(self, lexicon, &message, drugs);
        let question = question::read(lexicon, &message, &subjects, korean)?;
        let writer = Writer {
            labels: self,
            lexicon,
            message: &message,
            question: &question,
            korean,
        };
        // The subject that is asked about comes first.
        subjects[..=question.subject].rotate_right(1);
        let mut answer = if question.kind.key == "interactions" {
            writer.interactions(&subjects)
        } else {
            writer.about(&self.as_one_product(subjects))
        };
        if question.kind.key == "overdose" {
            answer.text = format!("{} {}", say("overdose", korean, &[]), answer.text);
        }
        Some(answer)
    }

    /// The combination of all the subjects if it has a label, or else the first of them.
    fn as_one_product<'a>(&self, mut subjects: Vec<Subject<'a>>) -> Subject<'a> {
        let mut formula: Vec<_> = subjects
            .iter()
            .flat_map(|each| each.formula.clone())
            .collect();
        formula.sort();
        let mut first = subjects.remove(0);
        if !self.with_formula(&formula).is_empty() {
            for other in subjects {
                first.join(other);
            }
        }
        first
    }
}

/// Writes the answer to one question.
struct Writer<'a> {
    labels: &'a Labels,
    lexicon: &'a Lexicon,
    /// In lower case.
    message: &'a str,
    question: &'a Question,
    korean: bool,
}

impl<'a> Writer<'a> {
    /// Quotes the best label of the subject that has an answer, or says why there is none.
    fn about(&self, subject: &Subject<'a>) -> LabelAnswer {
        let drug = ("drug", subject.name.as_str());
        if subject.is_ambiguous() {
            let examples = subject.products.iter().take(4);
            let products: Vec<_> = examples
                .map(|entry| entry.document.product(self.korean))
                .collect();
            return self.decline(
                "several_products",
                &[drug, ("products", &products.join("; "))],
            );
        }
        let all = subject.labels(self.labels, self.message, self.korean);
        let Some(best) = all.first() else {
            return self.decline("no_label", &[drug]);
        };
        let fitting: Vec<_> = all
            .iter()
            .filter(|entry| self.fits(subject, entry, best))
            .collect();
        if fitting.is_empty() {
            let product = best.document.product(self.korean);
            return self.decline("other_form", &[drug, ("product", &product)]);
        }
        for entry in fitting.into_iter().take(MAX_SEARCHED) {
            if let Some(passage) = passage::choose(&entry.document, self.question) {
                let mut not_found = Vec::new();
                if !passage.is_of_kind {
                    not_found.push(self.question.kind.name.pick(self.korean));
                }
                if !passage.is_on_topic {
                    not_found.extend(self.question.topic_names());
                }
                return self.cite(entry, passage.section, &passage.text, &not_found);
            }
        }
        self.decline(
            "no_section",
            &[drug, ("kind", self.question.kind.name.pick(self.korean))],
        )
    }

    /// Whether a label with the subject's ingredients may answer this question about it.
    fn fits(&self, subject: &Subject<'a>, entry: &Entry, best: &Entry) -> bool {
        if subject.is_other_salt(entry) {
            return false;
        }
        // A cream's label does not fill a gap in the tablet's.
        if entry.document.is_systemic() != best.document.is_systemic() {
            return false;
        }
        if !DEPEND_ON_ROUTE.contains(&self.question.kind.key) {
            return true;
        }
        let is_other_product = subject.is_named(best) && !subject.is_named(entry);
        let is_about_dosing = matches!(self.question.kind.key, "dose" | "how_to_take");
        if is_other_product && is_about_dosing {
            return false;
        }
        !subject::is_other_route(entry, subject::route_in(self.message))
    }

    /// Quotes what one subject's label says of another, or else its interactions in general.
    fn interactions(&self, subjects: &[Subject<'a>]) -> LabelAnswer {
        if let Some(answer) = self.stated_interaction(subjects) {
            return answer;
        }
        for subject in subjects {
            for entry in self.interaction_labels(subject) {
                let Some(passage) = passage::choose(&entry.document, self.question) else {
                    continue;
                };
                let others = other_subjects(subjects, subject);
                let mut not_found: Vec<_> =
                    others.iter().map(|other| other.name.as_str()).collect();
                if !passage.is_on_topic {
                    not_found.extend(self.question.topic_names());
                }
                return self.cite(entry, passage.section, &passage.text, &not_found);
            }
        }
        self.about(&subjects[0])
    }

    /// Quotes the gravest thing that one subject's label says of another, if any says something.
    fn stated_interaction(&self, subjects: &[Subject<'a>]) -> Option<LabelAnswer> {
        let mut statements = Vec::new();
        for subject in subjects {
            let others = other_subjects(subjects, subject);
            for entry in self.interaction_labels(subject) {
                for drug in others.iter().flat_map(|other| &other.formula) {
                    statements.extend(entry.statement_about(self.lexicon, drug));
                }
            }
        }
        // Of several that are as grave, this gives the first.
        let gravest = statements
            .iter()
            .rev()
            .max_by_key(|applied| applied.verdict)?;
        let statement = gravest.statement;
        Some(self.cite(gravest.entry, statement.section, &statement.quote, &[]))
    }

    fn interaction_labels(&self, subject: &Subject<'a>) -> Vec<&'a Entry> {
        if subject.is_ambiguous() {
            return Vec::new();
        }
        let mut entries = subject.labels(self.labels, self.message, self.korean);
        if let Some(&best) = entries.first() {
            entries.retain(|entry| self.fits(subject, entry, best));
        }
        entries.truncate(MAX_SEARCHED);
        entries
    }

    /// `not_found` are the things asked about of which the label's section says nothing.
    fn cite(&self, entry: &Entry, section: &str, text: &str, not_found: &[&str]) -> LabelAnswer {
        let mut parts = Vec::new();
        parts.push(entry.document.quote(section, text, self.korean));
        if !not_found.is_empty() {
            parts.push(say(
                "topic_not_found",
                self.korean,
                &[("topic", &not_found.join(", "))],
            ));
        }
        if self.question.kind.key == "interactions" {
            parts.push(say("not_every_interaction", self.korean, &[]));
        }
        let asked_route = subject::route_in(self.message);
        let is_unusual_form = asked_route.is_none() && !entry.document.has_route("oral");
        if let [route] = entry.document.routes[..]
            && (is_unusual_form || subject::is_other_route(entry, asked_route))
        {
            parts.push(say(
                "one_form",
                self.korean,
                &[("route", route.name.pick(self.korean))],
            ));
        }
        parts.push(say("closing", self.korean, &[]));

        LabelAnswer {
            text: parts.join(" "),
            label: Some(Label {
                drug: drug_of(entry),
                section: section.into(),
            }),
        }
    }

    fn decline(&self, phrase: &str, values: &[(&str, &str)]) -> LabelAnswer {
        LabelAnswer {
            text: say(phrase, self.korean, values),
            label: None,
        }
    }
}

/// The subjects whose ingredients are not those of `subject`.
fn other_subjects<'s, 'a>(
    subjects: &'s [Subject<'a>],
    subject: &Subject<'_>,
) -> Vec<&'s Subject<'a>> {
    subjects
        .iter()
        .filter(|other| other.formula != subject.formula)
        .collect()
}

/// The name for [`Label::drug`].
fn drug_of(entry: &Entry) -> String {
    let ingredients = names::split_generic(&entry.document.generic_name);
    let is_carrier = |name: &String| words("carriers").contains(name.as_str());
    // The generic name of a kit may be that of only one of its parts.
    if ingredients.len() < entry.formula.len() || ingredients.iter().all(is_carrier) {
        return entry.formula.join(" and ");
    }
    ingredients.join(" and ")
}
