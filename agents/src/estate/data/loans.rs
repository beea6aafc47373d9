//! Loan products, from the replies of the finlife API.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;

use super::File;
use crate::estate::amount::amounts;
use crate::estate::need::{Loan, LoanKind};

/// Codes are numbers in some copies, and have then lost their leading zeros.
fn text(row: &Json, field: &str) -> String {
    match &row[field] {
        Json::String(text) => text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .nfc()
            .collect(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

/// The share and the sum in a limit such as `임차보증금의 80% 범위내 최고 444백만원`. Of several, the first counts.
fn limit(text: &str) -> (Option<f64>, Option<u64>) {
    static SHARE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([0-9]+(?:\.[0-9]+)?) ?%").expect("valid"));
    let share = SHARE
        .captures(text)
        .and_then(|found| found[1].parse().ok())
        .filter(|share| (1.0..=100.0).contains(share));
    let is_floor = |start: usize| {
        ["최저", "최소"]
            .iter()
            .any(|word| text[..start].trim_end_matches([' ', ':']).ends_with(word))
    };
    (
        share,
        amounts(text)
            .iter()
            .find(|amount| !is_floor(amount.span.start))
            .map(|amount| amount.won),
    )
}

pub(super) fn read(file: &mut File<'_>, loans: &mut Vec<Loan>) -> NodeResult<()> {
    let reply: Json =
        serde_json::from_str(&file.utf8()?).map_err(|error| format!("is not JSON: {error}"))?;
    let result = &reply["result"];
    let (Some(products), Some(options)) = (
        result["baseList"].as_array(),
        result["optionList"].as_array(),
    ) else {
        let said = result["err_msg"]
            .as_str()
            .map(|message| format!("; it says {message:?}"))
            .unwrap_or_default();
        return Err(format!(
            "is not a finlife reply: it has no result.baseList and result.optionList{said}"
        )
        .into());
    };
    if !options.is_empty()
        && options
            .iter()
            .all(|option| option.get("lend_rate_min").is_none())
    {
        return Err("holds no mortgage or jeonse loans: no option has a lend_rate_min".into());
    }
    let kind = if options
        .iter()
        .any(|option| !text(option, "mrtg_type").is_empty())
    {
        LoanKind::Mortgage
    } else {
        LoanKind::Jeonse
    };
    let key = |row| {
        ["fin_co_no", "fin_prdt_cd"]
            .map(|field| text(row, field).trim_start_matches('0').to_owned())
    };
    let products: std::collections::HashMap<_, _> = products
        .iter()
        .map(|product| (key(product), product))
        .collect();
    for (number, option) in (1..).zip(options) {
        let rate = text(option, "lend_rate_min")
            .parse()
            .ok()
            .filter(|rate| (0.0..100.0).contains(rate));
        let (Some(product), Some(rate)) = (products.get(&key(option)), rate) else {
            file.skip(
                format_args!("option {number}"),
                if rate.is_some() {
                    "has no product"
                } else {
                    "has no rate"
                },
            );
            continue;
        };
        let (share, cap) = limit(&text(product, "loan_lmt"));
        let loan = Loan {
            kind,
            lender: text(product, "kor_co_nm"),
            product: text(product, "fin_prdt_nm"),
            month: text(product, "dcls_month"),
            rate,
            amortising: text(option, "rpay_type") != "S",
            for_apartments: (kind == LoanKind::Mortgage).then(|| text(option, "mrtg_type") == "A"),
            limit: text(product, "loan_lmt"),
            share,
            cap,
        };
        // A later month's disclosure of a product replaces an earlier one.
        let same = |other: &Loan| {
            (other.kind, &other.lender, &other.product) == (kind, &loan.lender, &loan.product)
        };
        loans.retain(|other| !same(other) || other.month >= loan.month);
        if loans
            .iter()
            .all(|other| *other != loan && !(same(other) && other.month > loan.month))
        {
            loans.push(loan);
        }
    }
    Ok(())
}
