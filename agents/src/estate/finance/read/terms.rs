//! Reads percentages, a loan's term and its other conditions.

use std::ops::Range;

use super::lexicon::Class;
use super::numbers::Measure;
use super::roles::role_of;
use super::scan::Scan;
use super::stated::Setting;
use crate::estate::finance::figures::{BurdenKind, Buyer, Figures, Repayment, Role, percent_of};

/// The legal ceiling on interest. A larger percentage is a share of the price.
const MAX_RATE: f64 = 20.0;
const MAX_MONTHS: f64 = 600.0;

/// The longest period of grace or of a fixed rate, in months. A longer one is the whole term.
const MAX_PART_OF_TERM: f64 = 120.0;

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
    let mut percents: Vec<_> = scan.numbers.percents.iter().collect();
    // "금리 4.5" leaves out the sign.
    for number in &scan.numbers.small {
        if setting.loan && scan.is_preceded_by(&number.span, Class::Rate, 1) {
            percents.push(number);
        }
    }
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
    let span = &percent.span;
    let is_called_rate = scan.is_preceded_by(span, Class::Rate, 3);
    let role = if is_called_rate {
        None
    } else {
        role_before(scan, span, setting)
    };

    if let Some(role @ (Role::Value | Role::Deposit | Role::Income)) = role
        && let Some(sign) = scan.direction(span)
    {
        return change_sum(figures.slot(role, setting.risk), sign * percent.value);
    }
    if !setting.loan {
        return role == Some(Role::Burden(BurdenKind::Lien)) && apply_lien(percent.value, figures);
    }
    // "DSR 40%" is neither a rate nor a share.
    if scan.text[..span.start].trim_end().ends_with("dsr") {
        return false;
    }
    let is_called_share = scan.beside(span, Class::Share, 0) && percent.value >= 10.0;
    if !is_called_rate && (percent.value > MAX_RATE || is_called_share) {
        return apply_share(scan, percent, figures);
    }
    let is_used = apply_rate(scan, percent, *has_rate, figures);
    *has_rate |= is_used;
    is_used
}

/// The role of the label that stands shortly before `span`.
fn role_before(scan: &Scan<'_>, span: &Range<usize>, setting: &Setting<'_>) -> Option<Role> {
    let label = scan.labels.iter().rfind(|label| {
        label.span.end <= span.start && scan.distance(label.span.end..span.start) <= 4
    })?;
    role_of(scan, label, setting.risk)
}

/// "집값이 10% 떨어지면". Like the three below, it returns whether the percentage could be used.
fn change_sum(slot: Option<&mut Option<u64>>, percent: f64) -> bool {
    let factor = 1.0 + percent / 100.0;
    match slot {
        Some(Some(won)) if (0.01..10.0).contains(&factor) => {
            *won = (*won as f64 * factor).round() as u64;
            true
        }
        _ => false,
    }
}

/// "융자 30%" gives a lien of unknown size as a share of the home's value.
fn apply_lien(percent: f64, figures: &mut Figures) -> bool {
    let is_open = figures.burden(BurdenKind::Lien).unknown;
    match figures.value {
        Some(value) if is_open && percent <= 100.0 => {
            let won = percent_of(value, percent);
            figures.burden_mut(BurdenKind::Lien).add(won);
            true
        }
        _ => false,
    }
}

/// "집값의 70%" is the share that is borrowed, and "현금 30%" the share that is not.
fn apply_share(scan: &Scan<'_>, percent: &Measure, figures: &mut Figures) -> bool {
    let Measure { value, span } = percent;
    let is_share = *value <= 100.0 && scan.direction(span).is_none();
    if !is_share {
        return false;
    }
    let is_down_payment =
        scan.beside(span, Class::Cash, 1) || scan.text[span.end..].starts_with(" down");
    figures.share = Some(if is_down_payment {
        100.0 - value
    } else {
        *value
    });
    true
}

/// "금리 4%" sets the rate, and "1% 오르면" changes it.
fn apply_rate(scan: &Scan<'_>, percent: &Measure, has_rate: bool, figures: &mut Figures) -> bool {
    let Some(rate) = new_measure(scan, percent, figures.rate, has_rate) else {
        return false;
    };
    let is_negative = scan.text[..percent.span.start].ends_with(" -");
    if is_negative || !(0.0..=MAX_RATE).contains(&rate) {
        return false;
    }
    figures.rate = Some(rate);
    true
}

/// A rate or a term after `measure`. A message may change one often, but set it only once.
fn new_measure(scan: &Scan<'_>, measure: &Measure, old: Option<f64>, is_set: bool) -> Option<f64> {
    match scan.direction(&measure.span) {
        Some(sign) => Some(old? + sign * measure.value),
        None if is_set => None,
        None => Some(measure.value),
    }
}

fn apply_terms(scan: &Scan<'_>, figures: &mut Figures, outcome: &mut Outcome) {
    let terms = &scan.numbers.terms;
    let mut has_term = false;
    for (at, term) in terms.iter().enumerate() {
        let before = scan.text[..term.span.start].trim_end();
        let after = scan.text[term.span.end..].trim_start_matches([' ', '-']);
        let next = terms.get(at + 1).map(|next| &next.span);
        // "1년에 얼마"
        let is_per_year = term.value == 12.0 && after.starts_with('에');
        if is_per_year || scan.is_rejected(&term.span, next) {
            outcome.record(&term.span, true);
            continue;
        }
        // "10년 된 아파트" and "3년 전", but not "2년 전세".
        let is_age_or_date =
            NO_TERM.iter().any(|word| after.starts_with(word)) && !after.starts_with("전세");
        if is_age_or_date {
            continue;
        }
        // "30년 고정" is the whole term, and "5년 고정" or "거치 1년" only its start.
        let is_called_part = PART_OF_TERM.iter().any(|word| after.starts_with(word))
            || (at == 0 && before.ends_with("거치"));
        let is_whole = !is_called_part || term.value > MAX_PART_OF_TERM;
        let months = new_measure(scan, term, figures.months.map(f64::from), has_term);
        let months = months.filter(|months| is_whole && (1.0..=MAX_MONTHS).contains(months));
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
                scan.is_preceded_by(&word.span, Class::Instead, 1)
                    || scan.text[..word.span.start].ends_with("n't ")
            } else {
                // "원금균등 말고"
                scan.is_followed_by(&word.span, Class::Instead, 3)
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
