//! Reads percentages, a loan's term and its other conditions.

use std::ops::Range;

use super::lexicon::Class;
use super::numbers::Measure;
use super::roles::{Setting, role_of};
use super::scan::Scan;
use crate::estate::finance::figures::{BurdenKind, Buyer, Figures, Repayment, Role, percent_of};

/// The legal ceiling on interest. A larger percentage is a share of the price.
const MAX_RATE: f64 = 20.0;
const MAX_MONTHS: f64 = 600.0;

/// What follows a number of years that is an age or a date, and one that is only part of a term.
const NO_TERM: [&str; 9] = ["차", "식", "된", "됐", "전", "째", "old", "ago", "이내"];
const PART_OF_TERM: [&str; 4] = ["거치", "고정", "grace", "fixed"];

/// The measures of a message, by what became of them.
#[derive(Default)]
pub(super) struct Outcome {
    pub used: Vec<Range<usize>>,
    pub unplaced: Vec<Range<usize>>,
}

impl Outcome {
    fn record(&mut self, span: &Range<usize>, is_used: bool) {
        let list = if is_used {
            &mut self.used
        } else {
            &mut self.unplaced
        };
        list.push(span.clone());
    }
}

pub(super) fn apply(scan: &Scan<'_>, setting: &Setting<'_>, figures: &mut Figures) -> Outcome {
    let mut outcome = Outcome::default();
    let is_rate =
        |number: &&Measure| setting.loan && scan.before(&number.span, Class::Rate, 1).is_some();
    let percents: Vec<_> = scan
        .numbers
        .percents
        .iter()
        .chain(scan.numbers.small.iter().filter(is_rate))
        .collect();
    let mut has_rate = false;
    for (at, percent) in percents.iter().enumerate() {
        let next = percents.get(at + 1).map(|next| &next.span);
        let is_used = scan.is_rejected(&percent.span, next)
            || apply_percent(scan, percent, setting, figures, &mut has_rate);
        outcome.record(&percent.span, is_used);
    }
    if setting.loan {
        apply_terms(scan, figures, &mut outcome);
        apply_conditions(scan, figures);
    }
    outcome
}

/// Whether the percentage could be used. `has_rate` says that the message has already given a rate.
fn apply_percent(
    scan: &Scan<'_>,
    percent: &Measure,
    setting: &Setting<'_>,
    figures: &mut Figures,
    has_rate: &mut bool,
) -> bool {
    let Measure { value, span } = percent;
    let direction = scan.direction(span);
    let is_called_rate = scan.before(span, Class::Rate, 3).is_some();
    let near = scan.labels.iter().rfind(|label| {
        label.span.end <= span.start && scan.distance(label.span.end..span.start) <= 4
    });
    let role = near
        .filter(|_| !is_called_rate)
        .and_then(|label| role_of(scan, label, setting.risk));

    // "집값이 10% 떨어지면"
    if let (Some(role @ (Role::Value | Role::Deposit | Role::Income)), Some(sign)) =
        (role, direction)
    {
        let factor = 1.0 + sign * value / 100.0;
        let Some(Some(won)) = figures
            .slot(role, setting.risk)
            .filter(|_| (0.01..10.0).contains(&factor))
        else {
            return false;
        };
        *won = (*won as f64 * factor).round() as u64;
        return true;
    }
    if !setting.loan {
        // "융자 30%" is a share of the home's value.
        let is_lien = role == Some(Role::Burden(BurdenKind::Lien)) && *value <= 100.0;
        let Some(home) = figures.value.filter(|_| is_lien) else {
            return false;
        };
        let lien = figures.burden_mut(BurdenKind::Lien);
        if !std::mem::take(&mut lien.unknown) {
            return false;
        }
        lien.sums.push(percent_of(home, *value));
        return true;
    }
    if scan.text[..span.start].trim_end().ends_with("dsr") {
        return false;
    }
    if !is_called_rate
        && (*value > MAX_RATE || scan.beside(span, Class::Share, 0) && *value >= 10.0)
    {
        let is_share = *value <= 100.0 && direction.is_none();
        if is_share {
            let is_down_payment =
                scan.beside(span, Class::Cash, 1) || scan.text[span.end..].starts_with(" down");
            figures.share = Some(if is_down_payment {
                100.0 - value
            } else {
                *value
            });
        }
        return is_share;
    }
    let rate = match direction {
        Some(sign) => figures.rate.map(|rate| rate + sign * value),
        None => (!*has_rate).then_some(*value),
    };
    let is_negative = scan.text[..span.start].ends_with(" -");
    let Some(rate) = rate.filter(|rate| (0.0..=MAX_RATE).contains(rate) && !is_negative) else {
        return false;
    };
    figures.rate = Some(rate);
    *has_rate = true;
    true
}

fn apply_terms(scan: &Scan<'_>, figures: &mut Figures, outcome: &mut Outcome) {
    let terms = &scan.numbers.terms;
    let mut has_term = false;
    for (at, term) in terms.iter().enumerate() {
        let before = scan.text[..term.span.start].trim_end();
        let after = scan.text[term.span.end..].trim_start_matches([' ', '-']);
        let is_yearly = term.value == 12.0 && after.starts_with('에');
        if is_yearly || scan.is_rejected(&term.span, terms.get(at + 1).map(|next| &next.span)) {
            outcome.record(&term.span, true);
            continue;
        }
        if NO_TERM
            .iter()
            .any(|word| after.starts_with(word) && !after.starts_with("전세"))
        {
            continue;
        }
        let is_part = PART_OF_TERM.iter().any(|word| {
            after.starts_with(word) || *word == "거치" && before.ends_with(word) && at == 0
        });
        let months = match scan.direction(&term.span) {
            Some(sign) => figures
                .months
                .map(|months| f64::from(months) + sign * term.value),
            None => (!has_term).then_some(term.value),
        };
        // "30년 고정" is the whole term, and "5년 고정" only its start.
        let is_whole = !is_part || term.value > 120.0;
        let months = months.filter(|months| (1.0..=MAX_MONTHS).contains(months) && is_whole);
        if let Some(months) = months {
            figures.months = Some(months.round() as u32);
            has_term = true;
        }
        outcome.record(&term.span, months.is_some());
    }
}

fn apply_conditions(scan: &Scan<'_>, figures: &mut Figures) {
    let repayments = [
        (Class::LevelPayments, Repayment::Level),
        (Class::EqualPrincipal, Repayment::EqualPrincipal),
        (Class::InterestOnly, Repayment::InterestOnly),
    ];
    figures.repayment = last_named(scan, &repayments).or(figures.repayment);
    let buyers = [
        (Class::NoHome, Buyer::NoHome),
        (Class::FirstHome, Buyer::FirstHome),
        (Class::OwnsHome, Buyer::Owner),
    ];
    figures.buyer = last_named(scan, &buyers).or(figures.buyer);
    figures.in_provinces |= scan.has(Class::Provinces);
    figures.programme |= scan.has(Class::Programme);
}

/// The last of the alternatives that the message names and does not reject.
pub(super) fn last_named<T: Copy>(scan: &Scan<'_>, alternatives: &[(Class, T)]) -> Option<T> {
    let mut named = Vec::new();
    for (class, value) in alternatives {
        for word in scan.all(*class) {
            let is_rejected = if word.english {
                scan.before(&word.span, Class::Instead, 1).is_some()
                    || scan.text[..word.span.start].ends_with("n't ")
            } else {
                scan.after(&word.span, Class::Instead, 3).is_some()
            };
            if !is_rejected {
                named.push((word.span.start, *value));
            }
        }
    }
    named
        .into_iter()
        .max_by_key(|(start, _)| *start)
        .map(|(_, value)| value)
}
