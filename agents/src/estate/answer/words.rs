//! Names and quantities in either language.

use std::time::Duration;

use super::Language;
use crate::estate::amount::{grouped, in_korean};
use crate::estate::need::{AREA_UNIT, Article, Bounds, DealKind, LoanKind, Need, Property, Range};

pub(super) fn money(won: u64, language: Language) -> String {
    match language {
        Language::Korean => in_korean(won),
        Language::English => format!("{} won", grouped(won)),
    }
}

pub(super) fn area(area: u64) -> String {
    format!("{}㎡", (area as f64 / AREA_UNIT * 100.0).round() / 100.0)
}

pub(super) fn property(property: Property, language: Language) -> String {
    match property {
        Property::Apartment => say!(language, "아파트", "apartment"),
        Property::Rowhouse => say!(language, "연립·다세대", "rowhouse"),
        Property::Officetel => say!(language, "오피스텔", "officetel"),
        Property::House => say!(language, "단독·다가구", "house"),
    }
}

pub(super) fn deal(kind: Option<DealKind>, language: Language) -> String {
    match kind {
        Some(DealKind::Sale) => say!(language, "매매", "sales"),
        Some(DealKind::Jeonse) => say!(language, "전세", "jeonse"),
        Some(DealKind::Monthly) => say!(language, "월세", "monthly rent"),
        None => say!(language, "거래", "deals"),
    }
}

fn bounds(bounds: Bounds, language: Language) -> String {
    // An end that was given as "over" or "under" lies one won inside a round sum.
    let side = |Range { min, max }, show: &dyn Fn(u64) -> String| {
        let min = min.map(
            |min| match (min % 100 == 1, show(min - u64::from(min % 100 == 1))) {
                (true, min) => say!(language, "{min} 초과", "over {min}"),
                (false, min) => say!(language, "{min} 이상", "at least {min}"),
            },
        );
        let max = max.map(
            |max| match (max % 100 == 99, show(max + u64::from(max % 100 == 99))) {
                (true, max) => say!(language, "{max} 미만", "under {max}"),
                (false, max) => say!(language, "{max} 이하", "at most {max}"),
            },
        );
        min.into_iter().chain(max).collect::<Vec<_>>()
    };
    let rent = |won| say!(language, "월세 ", "a rent of ") + &money(won, language);
    let floor = |size| say!(language, "전용 ", "an exclusive area of ") + &area(size);
    let all = [
        side(bounds.price, &|won| money(won, language)),
        side(bounds.rent, &rent),
        side(bounds.area, &floor),
    ]
    .concat();
    if all.is_empty() {
        String::new()
    } else {
        format!(" ({})", all.join(", "))
    }
}

pub(in crate::estate) fn describe(need: &Need, language: Language) -> String {
    let sum = |amount: &Option<u64>| {
        amount
            .map(|won| format!(" ({})", money(won, language)))
            .unwrap_or_default()
    };
    match need {
        Need::Market(need) => {
            format!(
                "{} {} {}{}",
                need.region,
                property(need.property, language),
                deal(need.deal, language),
                bounds(need.bounds, language)
            )
        }
        Need::Loan {
            kind: LoanKind::Jeonse,
            amount,
        } => say!(language, "전세자금대출", "jeonse loans") + &sum(amount),
        Need::Loan {
            kind: LoanKind::Mortgage,
            amount,
        } => say!(language, "주택담보대출", "mortgages") + &sum(amount),
        Need::Legal { topic, amount } => {
            say!(language, "법령: {topic}", "statutes on {topic}") + &sum(amount)
        }
        Need::Review { .. } => say!(
            language,
            "계약서 검토용 조문",
            "articles for the lease's review"
        ),
    }
}

pub(super) fn heading(article: &Article, language: Language) -> String {
    let effective = article
        .effective
        .as_ref()
        .map(|date| say!(language, ", {date} 시행", ", in force from {date}"));
    format!(
        "{} {}({}){}",
        article.law,
        article.number,
        article.title,
        effective.unwrap_or_default()
    )
}

pub(super) fn age(age: Duration, language: Language) -> String {
    match age.as_secs() {
        seconds @ 0..60 => say!(language, "{seconds}초 전", "{seconds} s ago"),
        seconds @ 60..3600 => (seconds / 60).to_string() + &say!(language, "분 전", " min ago"),
        seconds @ 3600..172_800 => {
            (seconds / 3600).to_string() + &say!(language, "시간 전", " h ago")
        }
        seconds => (seconds / 86_400).to_string() + &say!(language, "일 전", " days ago"),
    }
}
