//! Loan products, from the replies of the finlife API.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::file::File;
use crate::estate::domain::{Loan, LoanKind};
use crate::estate::text::amounts;

/// Adds a loan to `loans` for each option of each product in the file.
pub(super) fn read(file: &mut File<'_>, loans: &mut Vec<Loan>) -> NodeResult<()> {
    let reply: Json =
        serde_json::from_str(&file.utf8()?).map_err(|error| format!("is not JSON: {error}"))?;
    let (products, options) = lists(&reply["result"])?;
    let has_collateral = |option| !text(option, "mrtg_type").is_empty();
    let kind = if options.iter().any(has_collateral) {
        LoanKind::Mortgage
    } else {
        LoanKind::Jeonse
    };
    let products: HashMap<_, _> = products
        .iter()
        .map(|product| (key(product), product))
        .collect();
    for (number, option) in (1..).zip(options) {
        let place = format!("option {number}");
        let rate = text(option, "lend_rate_min").parse().ok();
        let Some(rate) = rate.filter(|rate| (0.0..100.0).contains(rate)) else {
            file.skip(place, "has no rate");
            continue;
        };
        let Some(product) = products.get(&key(option)) else {
            file.skip(place, "has no product");
            continue;
        };
        let limit = text(product, "loan_lmt");
        let loan = Loan {
            kind,
            lender: text(product, "kor_co_nm"),
            product: text(product, "fin_prdt_nm"),
            month: text(product, "dcls_month"),
            rate,
            amortising: text(option, "rpay_type") != "S",
            for_apartments: (kind == LoanKind::Mortgage).then(|| text(option, "mrtg_type") == "A"),
            share: share_in(&limit),
            cap: cap_in(&limit),
            limit,
        };
        add(loan, loans);
    }
    Ok(())
}

/// The products, and the options in which they can be taken.
fn lists(result: &Json) -> NodeResult<(&[Json], &[Json])> {
    let (Json::Array(products), Json::Array(options)) =
        (&result["baseList"], &result["optionList"])
    else {
        let mut why =
            "is not a finlife reply: it has no result.baseList and result.optionList".to_owned();
        if let Some(message) = result["err_msg"].as_str() {
            why += &format!("; it says {message:?}");
        }
        return Err(why.into());
    };
    let has_rate = |option: &Json| option.get("lend_rate_min").is_some();
    if !options.is_empty() && !options.iter().any(has_rate) {
        return Err("holds no mortgage or jeonse loans: no option has a lend_rate_min".into());
    }
    Ok((products, options))
}

/// A later month's disclosure of a product replaces an earlier one.
fn add(loan: Loan, loans: &mut Vec<Loan>) {
    let is_same_product = |other: &Loan| {
        other.kind == loan.kind && other.lender == loan.lender && other.product == loan.product
    };
    loans.retain(|other| !is_same_product(other) || other.month >= loan.month);
    let is_outdated = loans
        .iter()
        .any(|other| is_same_product(other) && other.month > loan.month);
    if !is_outdated && !loans.contains(&loan) {
        loans.push(loan);
    }
}

/// The lender's code and the product's. Some copies have them as numbers, without their leading zeros.
fn key(row: &Json) -> [String; 2] {
    ["fin_co_no", "fin_prdt_cd"].map(|field| text(row, field).trim_start_matches('0').to_owned())
}

/// A field's value on one line.
fn text(row: &Json, field: &str) -> String {
    match &row[field] {
        Json::String(text) => {
            let words: Vec<_> = text.split_whitespace().collect();
            words.join(" ").nfc().collect()
        }
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

/// The first percentage in a limit such as `임차보증금의 80% 범위내 최고 444백만원`.
fn share_in(limit: &str) -> Option<f64> {
    static SHARE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([0-9]+(?:\.[0-9]+)?) ?%").expect("valid"));
    let share = SHARE.captures(limit)?[1].parse().ok()?;
    (1.0..=100.0).contains(&share).then_some(share)
}

/// The first sum in such a limit that is not a minimum.
fn cap_in(limit: &str) -> Option<u64> {
    for amount in amounts(limit) {
        let before = limit[..amount.span.start].trim_end_matches([' ', ':']);
        if !before.ends_with("최저") && !before.ends_with("최소") {
            return Some(amount.won);
        }
    }
    None
}
