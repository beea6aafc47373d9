//! From a message and the figures so far, to its subject and the new figures.

use std::ops::Range;

use super::lexicon::{Class, Folded, Word};
use super::roles::{self, Setting, Stated};
use super::scan::Scan;
use super::subject::{BURDENS, Question, Subject};
use super::{burdens, labels, sums, terms};
use crate::estate::domain::LoanKind;
use crate::estate::finance::figures::{Figures, Role};

/// How many characters are read. A longer message is a pasted document.
const MAX_READ: usize = 2000;

/// What a message says of risk and loans. Spans are bytes of the message.
#[derive(Clone, Debug, Default)]
pub(in crate::estate) struct Reading {
    /// It asks about, or goes on with, the risk of a deposit.
    pub risk: bool,
    /// It asks about, or goes on with, a loan.
    pub loan: bool,
    /// It states, corrects or removes a figure.
    pub changed: bool,
    /// The earlier figures with this message applied.
    pub figures: Figures,
    /// What is accounted for.
    pub spans: Vec<Range<usize>>,
    /// Figures that were not used, to be quoted back.
    pub unplaced: Vec<Range<usize>>,
}

/// Reads a message. `subject` is that of the last turn, if it was risk or a loan.
pub(in crate::estate) fn read(
    message: &str,
    earlier: &Figures,
    subject: Option<Subject>,
) -> Reading {
    let end = message
        .char_indices()
        .nth(MAX_READ)
        .map_or(message.len(), |(at, _)| at);
    let folded = Folded::new(&message[..end]);
    let scan = Scan::new(&folded.text);
    let labels = labels::pair(&scan);

    let question = Question {
        scan: &scan,
        labels: &labels,
        earlier,
        subject,
    };
    let asks_risk = question.is_about_risk();
    let asks_loan = question.is_about_loan();
    let is_follow_up = !asks_risk && !asks_loan;
    let risk = asks_risk || is_follow_up && subject == Some(Subject::Risk);
    let loan = asks_loan || is_follow_up && subject == Some(Subject::Loan);
    let unrelated = Reading {
        figures: earlier.clone(),
        ..Reading::default()
    };

    if !risk && !loan || is_follow_up && question.is_filter() {
        return unrelated;
    }

    let mut earlier = earlier.clone();
    for burden in &mut earlier.burdens {
        burden.replaced = 0;
    }
    let mut figures = earlier.clone();
    if risk && scan.has(Class::OtherHome) {
        figures.forget_home();
    }
    let goes_on = subject == Some(if risk { Subject::Risk } else { Subject::Loan });
    let setting = Setting {
        earlier: &earlier,
        risk,
        loan,
        goes_on,
    };
    let mut stated = roles::assign(&scan, &labels, &setting);
    if loan {
        choose_kind(&scan, &stated, &setting, &mut figures);
    }
    sums::apply(&scan, &mut stated, &setting, &mut figures);
    if risk {
        burdens::apply(&scan, &stated, &mut figures);
    }
    let measures = terms::apply(&scan, &setting, &mut figures);

    let unused_measures = [&measures.unplaced[..], &scan.numbers.unusable].concat();
    if risk {
        let mut open = quote_unplaced(message, &folded, &stated, &unused_measures);
        if end < message.len() {
            open.push(("…".to_owned(), None));
        }
        sums::remember_unplaced(&scan, &stated, open, &mut figures);
    }

    let changed = figures != earlier;
    let has_figures =
        !stated.is_empty() || !unused_measures.is_empty() || !measures.used.is_empty();
    // Naming a kind of deal, as "전세 시세는?" does, is not enough to go on with a loan.
    let is_only_a_kind = loan && figures.kind != earlier.kind;
    let says_something =
        has_figures || goes_on_in_words(&scan, &setting) || changed && !is_only_a_kind;
    if is_follow_up && !says_something {
        return unrelated;
    }

    let mut spans = accounted_words(&scan);
    spans.extend(measures.used);
    let mut unplaced = unused_measures;
    for stated in stated {
        if stated.is_unplaced() {
            unplaced.push(stated.span);
        } else {
            spans.push(stated.span);
        }
    }
    unplaced.sort_by_key(|span| span.start);
    Reading {
        risk,
        loan,
        changed,
        figures,
        spans: spans.iter().map(|span| folded.original(span)).collect(),
        unplaced: unplaced.iter().map(|span| folded.original(span)).collect(),
    }
}

/// The person's words for each figure that may bear on the risk and has no role, with its sum.
fn quote_unplaced(
    message: &str,
    folded: &Folded,
    stated: &[Stated],
    measures: &[Range<usize>],
) -> Vec<(String, Option<u64>)> {
    let quote = |span| message[folded.original(span)].trim().to_owned();
    let mut quoted = Vec::new();
    for stated in stated {
        if stated.is_unplaced() && !stated.aside {
            quoted.push((quote(&stated.span), Some(stated.won)));
        }
    }
    for span in measures {
        quoted.push((quote(span), None));
    }
    quoted
}

/// Whether a follow-up without figures is still about the last turn's subject.
fn goes_on_in_words(scan: &Scan<'_>, setting: &Setting<'_>) -> bool {
    if !setting.risk {
        return scan.has_any(&[
            Class::Limit,
            Class::NoHome,
            Class::OwnsHome,
            Class::FirstHome,
        ]);
    }
    let is_burdened = setting
        .earlier
        .burdens
        .iter()
        .any(|burden| burden.total() > 0);
    let keeps_burden = is_burdened && scan.has(Class::Release) && scan.has(Class::Keep);
    keeps_burden || scan.has_any(&BURDENS) && !scan.has(Class::Definition)
}

/// The spans of the counts, labels and cues that this reader accounts for.
fn accounted_words(scan: &Scan<'_>) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for count in &scan.numbers.counts {
        spans.push(count.span.clone());
    }
    for word in scan.labels.iter().chain(&scan.cues) {
        if is_accounted_for(scan, word) {
            spans.push(word.span.clone());
        }
    }
    spans
}

/// Kinds of home are left to the parse, and so are lone syllables, which may be part of a name.
fn is_accounted_for(scan: &Scan<'_>, word: &Word) -> bool {
    let left = [
        Class::Bound,
        Class::Definition,
        Class::Programme,
        Class::Other,
        Class::Home,
        Class::ThatPrice,
    ];
    let is_syllable = scan.text[word.span.clone()].chars().count() == 1;
    !is_syllable && !left.contains(&word.class)
}

fn choose_kind(scan: &Scan<'_>, stated: &[Stated], setting: &Setting<'_>, figures: &mut Figures) {
    let states = |role| stated.iter().any(|stated| stated.role == Some(role));
    let kinds = [
        (Class::Mortgage, LoanKind::Mortgage),
        (Class::Jeonse, LoanKind::Jeonse),
    ];
    let implied = [
        (Role::Deposit, LoanKind::Jeonse),
        (Role::Value, LoanKind::Mortgage),
    ];
    let implied = implied
        .into_iter()
        .find(|(role, _)| states(*role))
        .map(|(_, kind)| kind);
    let named = if setting.risk {
        Some(LoanKind::Jeonse)
    } else {
        terms::last_named(scan, &kinds)
    };
    let kind = named.or(implied);
    if kind.is_some() && figures.kind.is_some() && kind != figures.kind {
        // One kind's term and way of repaying do not suit the other.
        figures.months = None;
        figures.repayment = None;
        figures.programme = false;
        figures.share = None;
        if !stated.is_empty() {
            figures.principal = None;
        }
    }
    figures.kind = kind.or(figures.kind.filter(|_| setting.goes_on));
    if scan.has(Class::ThatPrice) && !setting.goes_on {
        figures.price = None;
        figures.value = None;
        figures.deposit = None;
        figures.principal = None;
    }
}
