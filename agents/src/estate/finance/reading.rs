//! From a message and the figures so far, to its subject and the new figures.

use std::ops::Range;

use super::figures::{Figures, Role};
use super::lexicon::{Class, Folded, Word};
use super::roles::{self, Setting, Stated};
use super::scan::Scan;
use super::subject::{BURDENS, Question, Subject};
use super::{burdens, labels, terms};
use crate::estate::need::LoanKind;

/// How many characters are read. A longer message is a pasted document.
const MAX_READ: usize = 2000;

/// How many figures without a role are remembered.
const MAX_UNPLACED: usize = 10;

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
    apply_sums(&scan, &mut stated, &setting, &mut figures);
    if risk {
        burdens::apply(&scan, &stated, &mut figures);
    }
    let measures = terms::apply(&scan, &setting, &mut figures);

    let is_open = |stated: &&Stated| stated.role.is_none() && !stated.rejected;
    let mut unplaced: Vec<_> = stated
        .iter()
        .filter(is_open)
        .map(|stated| stated.span.clone())
        .collect();
    let others = measures.unplaced.iter().chain(&scan.numbers.unusable);
    unplaced.extend(others.clone().cloned());
    if risk {
        let sums = stated.iter().filter(is_open).filter(|stated| !stated.aside);
        let open = sums
            .map(|stated| (&stated.span, Some(stated.won)))
            .chain(others.map(|span| (span, None)));
        let mut open: Vec<_> = open
            .map(|(span, won)| (message[folded.original(span)].trim().to_owned(), won))
            .collect();
        open.extend((end < message.len()).then(|| ("…".to_owned(), None)));
        remember_unplaced(&scan, &stated, open, &mut figures);
    }

    let changed = figures != earlier;
    let has_figures = !stated.is_empty() || !unplaced.is_empty() || !measures.used.is_empty();
    let goes_on_in_words = if risk {
        let is_burdened = earlier.burdens.iter().any(|burden| burden.total() > 0);
        let keeps = is_burdened && scan.has(Class::Release) && scan.has(Class::Keep);
        keeps || scan.has_any(&BURDENS) && !scan.has(Class::Definition)
    } else {
        scan.has_any(&[
            Class::Limit,
            Class::NoHome,
            Class::OwnsHome,
            Class::FirstHome,
        ])
    };
    // Naming a kind of deal, as "전세 시세는?" does, is not enough to go on with a loan.
    let is_only_a_kind = loan && figures.kind != earlier.kind && !has_figures;
    if is_follow_up && !has_figures && !goes_on_in_words && (!changed || is_only_a_kind) {
        return unrelated;
    }

    let placed = stated
        .iter()
        .filter(|stated| !is_open(stated))
        .map(|stated| &stated.span);
    let counts = scan.numbers.counts.iter().map(|count| &count.span);
    let words = scan
        .labels
        .iter()
        .chain(&scan.cues)
        .filter(|word| is_accounted_for(&scan, word));
    let spans = placed
        .chain(&measures.used)
        .chain(counts)
        .chain(words.map(|word| &word.span));
    unplaced.sort_by_key(|span| span.start);
    Reading {
        risk,
        loan,
        changed,
        figures,
        spans: spans.map(|span| folded.original(span)).collect(),
        unplaced: unplaced.iter().map(|span| folded.original(span)).collect(),
    }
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

/// Stores all sums but the burdens. One that cannot be applied loses its role.
fn apply_sums(scan: &Scan<'_>, all: &mut [Stated], setting: &Setting<'_>, figures: &mut Figures) {
    let mut roles = Vec::new();
    for stated in all.iter_mut().filter(|stated| !stated.rejected) {
        let Some(role) = stated.role else { continue };
        let is_repeated = roles.contains(&role);
        roles.push(role);
        let Some(slot) = figures.slot(role, setting.risk) else {
            if !setting.risk {
                stated.role = None;
            }
            continue;
        };
        let head = scan.head(&stated.span);
        let is_total = scan.within(Class::Total, head.clone()).is_some();
        let is_further = is_repeated || scan.within(Class::More, head).is_some() && slot.is_some();
        let adds_up = matches!(role, Role::Income | Role::OtherPayments) && is_further && !is_total;
        let sign = if adds_up {
            Some(1.0)
        } else {
            scan.direction(&stated.span)
        };
        let won = match (sign, *slot) {
            (Some(sign), Some(old)) if sign > 0.0 => old.checked_add(stated.won),
            (Some(_), Some(old)) => old.checked_sub(stated.won).filter(|won| *won > 0),
            (Some(_), None) => None,
            (None, _) => Some(stated.won),
        };
        match won {
            Some(won) => *slot = Some(won),
            None => stated.role = None,
        }
    }
    if roles.contains(&Role::Principal) {
        figures.share = None;
    }
    let usual = if setting.risk {
        [Role::Deposit; 3]
    } else {
        [Role::Principal, Role::Value, Role::Deposit]
    };
    let usual = usual.into_iter().find(|role| roles.contains(role));
    figures.varied = usual
        .or(roles.last().copied())
        .or(figures.varied.filter(|_| setting.goes_on));
}

/// A figure without a role is held against "low" until the person explains it or takes it back.
fn remember_unplaced(
    scan: &Scan<'_>,
    stated: &[Stated],
    new: Vec<(String, Option<u64>)>,
    figures: &mut Figures,
) {
    let is_explained = |won: u64| {
        stated
            .iter()
            .any(|stated| stated.won == won && (stated.role.is_some() || stated.aside))
    };
    let has_sums = stated.iter().any(|stated| stated.role.is_some());
    figures
        .unplaced
        .retain(|(_, won)| won.map_or(!has_sums, |won| !is_explained(won)));
    if scan.has(Class::Ignore) {
        figures.unplaced.clear();
        return;
    }
    // "그게 집값이에요"
    if let (true, [(_, Some(won))], [label]) =
        (stated.is_empty(), &figures.unplaced[..], &scan.labels[..])
    {
        let won = *won;
        let role = roles::role_of(scan, label, true)
            .filter(|_| label.class != Class::Home && !scan.text.contains('?'));
        if let Some(slot) = role
            .and_then(|role| figures.slot(role, true))
            .filter(|slot| slot.is_none())
        {
            *slot = Some(won);
            figures.unplaced.clear();
        } else if label.class == Class::Other {
            figures.unplaced.clear();
        }
    }
    for entry in new {
        if !figures.unplaced.contains(&entry) && figures.unplaced.len() < MAX_UNPLACED {
            figures.unplaced.push(entry);
        }
    }
}
