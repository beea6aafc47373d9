//! From a message and the figures so far, to its subject and the new figures.

use std::ops::Range;

use super::lexicon::{Class, Folded, Word};
use super::scan::Scan;
use super::stated::{Setting, Stated};
use super::subject::{BURDENS, Question, Subject};
use super::{burdens, labels, roles, sums, terms};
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
    let risk = asks_risk || (is_follow_up && subject == Some(Subject::Risk));
    let loan = asks_loan || (is_follow_up && subject == Some(Subject::Loan));
    let unrelated = Reading {
        figures: earlier.clone(),
        ..Reading::default()
    };
    if !(risk || loan) || (is_follow_up && question.is_filter()) {
        return unrelated;
    }

    // A replaced total is reported for one turn only.
    let mut earlier = earlier.clone();
    for burden in &mut earlier.burdens {
        burden.replaced = 0;
    }
    let setting = Setting {
        earlier: &earlier,
        risk,
        loan,
        goes_on: subject == Some(if risk { Subject::Risk } else { Subject::Loan }),
    };
    let mut applied = Applied::new(&scan, &labels, &setting);
    if risk {
        let mut open = quote_unplaced(message, &folded, &applied.sums, &applied.unused_measures);
        if end < message.len() {
            open.push(("…".to_owned(), None));
        }
        sums::remember_unplaced(&scan, &applied.sums, open, &mut applied.figures);
    }
    if is_follow_up && !applied.says_something(&scan, &setting) {
        return unrelated;
    }
    applied.into_reading(&scan, &folded, &setting)
}

/// The figures after a message, and what became of its numbers. Spans are of the folded text.
struct Applied {
    figures: Figures,
    sums: Vec<Stated>,
    used_measures: Vec<Range<usize>>,
    /// Percentages and terms that could not be used, and sums that could not be read.
    unused_measures: Vec<Range<usize>>,
}

impl Applied {
    fn new(scan: &Scan<'_>, labels: &[Option<usize>], setting: &Setting<'_>) -> Self {
        let mut figures = setting.earlier.clone();
        if setting.risk && scan.has(Class::OtherHome) {
            figures.forget_home();
        }
        let mut stated = roles::assign(scan, labels, setting);
        if setting.loan {
            choose_kind(scan, &stated, setting, &mut figures);
        }
        sums::apply(scan, &mut stated, setting, &mut figures);
        if setting.risk {
            burdens::apply(scan, &stated, &mut figures);
        }
        let measures = terms::apply(scan, setting, &mut figures);
        Self {
            figures,
            sums: stated,
            used_measures: measures.used,
            unused_measures: [&measures.unplaced[..], &scan.numbers.unusable].concat(),
        }
    }

    /// Whether a message that asks nothing itself still adds to the last turn's subject.
    fn says_something(&self, scan: &Scan<'_>, setting: &Setting<'_>) -> bool {
        let has_figures = !self.sums.is_empty()
            || !self.unused_measures.is_empty()
            || !self.used_measures.is_empty();
        let changed = self.figures != *setting.earlier;
        // Naming a kind of deal, as "전세 시세는?" does, is not enough to go on with a loan.
        let is_only_a_kind = setting.loan && self.figures.kind != setting.earlier.kind;
        has_figures || goes_on_in_words(scan, setting) || (changed && !is_only_a_kind)
    }

    fn into_reading(self, scan: &Scan<'_>, folded: &Folded, setting: &Setting<'_>) -> Reading {
        let mut spans = accounted_words(scan);
        spans.extend(self.used_measures);
        let mut unplaced = self.unused_measures;
        for stated in self.sums {
            if stated.is_unplaced() {
                unplaced.push(stated.span);
            } else {
                spans.push(stated.span);
            }
        }
        unplaced.sort_by_key(|span| span.start);
        Reading {
            risk: setting.risk,
            loan: setting.loan,
            changed: self.figures != *setting.earlier,
            figures: self.figures,
            spans: spans.iter().map(|span| folded.original(span)).collect(),
            unplaced: unplaced.iter().map(|span| folded.original(span)).collect(),
        }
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
    // "말소 못 한대요"
    let keeps_burden = is_burdened && scan.has(Class::Release) && scan.has(Class::Keep);
    // "근저당이 뭐예요?" is a question of law.
    let tells_of_burden = scan.has_any(&BURDENS) && !scan.has(Class::Definition);
    keeps_burden || tells_of_burden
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

/// The kind of loan that the message names, or that its sums imply.
fn stated_kind(scan: &Scan<'_>, stated: &[Stated], setting: &Setting<'_>) -> Option<LoanKind> {
    if setting.risk {
        return Some(LoanKind::Jeonse);
    }
    let kinds = [
        (Class::Mortgage, LoanKind::Mortgage),
        (Class::Jeonse, LoanKind::Jeonse),
    ];
    let states = |role| stated.iter().any(|stated| stated.role == Some(role));
    match terms::last_named(scan, &kinds) {
        Some(named) => Some(named),
        None if states(Role::Deposit) => Some(LoanKind::Jeonse),
        None if states(Role::Value) => Some(LoanKind::Mortgage),
        None => None,
    }
}

/// Sets the kind of loan, and forgets the figures that belonged to another loan.
fn choose_kind(scan: &Scan<'_>, stated: &[Stated], setting: &Setting<'_>, figures: &mut Figures) {
    let kind = stated_kind(scan, stated, setting);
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
    // "그 가격이면 대출은?" means the market's price, and not one that was stated before.
    if scan.has(Class::ThatPrice) && !setting.goes_on {
        figures.price = None;
        figures.value = None;
        figures.deposit = None;
        figures.principal = None;
    }
}
