//! Names and quantities in either language.

use std::time::Duration;

use crate::estate::domain::{
    AREA_UNIT, Condition, Conditions, DealKind, Field, LoanKind, Need, Property, Target, month_name,
};
use crate::estate::text::{Language, money};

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

pub(super) fn field(field: Field, language: Language) -> String {
    match field {
        Field::Price => say!(language, "금액", "price"),
        Field::Rent => say!(language, "월세", "rent"),
        Field::Area => say!(language, "면적", "area"),
        Field::Floor => say!(language, "층", "floor"),
        Field::Built => say!(language, "건축년도", "year built"),
        Field::Month => say!(language, "계약월", "month"),
        Field::Renewal => say!(language, "계약구분", "kind of contract"),
    }
}

fn value(field: Field, value: i64, language: Language) -> String {
    let size = value.max(0).unsigned_abs();
    match field {
        Field::Price => money(size, language),
        Field::Rent => say!(language, "월세 ", "a rent of ") + &money(size, language),
        Field::Area => say!(language, "전용 ", "an exclusive area of ") + &area(size),
        Field::Floor => say!(language, "{value}층", "floor {value}"),
        Field::Built => say!(language, "{value}년 준공", "built in {value}"),
        Field::Month => month_name(value),
        Field::Renewal if value == 0 => say!(language, "신규 계약", "new contracts"),
        Field::Renewal => say!(language, "갱신 계약", "renewed contracts"),
    }
}

fn condition(condition: Condition, language: Language) -> String {
    let Condition {
        field,
        min,
        max,
        outside,
    } = condition;
    let show = |end| value(field, end, language);
    let is_time = field == Field::Month;
    // An end that was given as "over" or "under" lies one unit inside a round figure.
    let is_open = |end: i64| (field.is_money() || field == Field::Area) && end % 100 == 0;
    let mut ends = Vec::new();
    if min == max {
        ends.extend(min.map(show));
    } else {
        ends.extend(min.map(|min| match (show(min), show(min - 1)) {
            (_, end) if is_open(min - 1) => say!(language, "{end} 초과", "over {end}"),
            _ if field == Field::Built => {
                say!(language, "{min}년 이후 준공", "built in {min} or later")
            }
            (end, _) if is_time => say!(language, "{end} 이후", "{end} or later"),
            (end, _) => say!(language, "{end} 이상", "at least {end}"),
        }));
        ends.extend(max.map(|max| match (show(max), show(max + 1)) {
            _ if field == Field::Floor && max == 0 => say!(language, "지하", "a basement"),
            (_, end) if is_open(max + 1) => say!(language, "{end} 미만", "under {end}"),
            _ if field == Field::Built => {
                say!(language, "{max}년 이전 준공", "built in {max} or earlier")
            }
            (end, _) if is_time => say!(language, "{end} 이전", "{end} or earlier"),
            (end, _) => say!(language, "{end} 이하", "at most {end}"),
        }));
    }
    if outside {
        let range = ends.join(" ");
        return say!(language, "{range} 제외", "not {range}");
    }
    ends.join(", ")
}

/// In brackets after a space, or nothing.
pub(super) fn conditions(conditions: &Conditions, language: Language) -> String {
    let all: Vec<_> = conditions
        .iter()
        .map(|each| condition(each, language))
        .collect();
    if all.is_empty() {
        String::new()
    } else {
        format!(" ({})", all.join(", "))
    }
}

pub(super) fn subject(
    target: &Target,
    home: Property,
    kind: Option<DealKind>,
    language: Language,
) -> String {
    format!(
        "{target} {} {}",
        property(home, language),
        deal(kind, language)
    )
}

pub(in crate::estate) fn describe(need: &Need, language: Language) -> String {
    let sum = |amount: &Option<u64>| {
        amount
            .map(|won| format!(" ({})", money(won, language)))
            .unwrap_or_default()
    };
    match need {
        Need::Market(need) => {
            let bounds = conditions(&Conditions::from_bounds(need.bounds), language);
            subject(&need.target(), need.property, need.deal, language) + &bounds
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
