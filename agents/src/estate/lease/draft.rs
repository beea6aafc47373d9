//! Drafting a lease.

use super::quantity::{normalize, value};
use crate::estate::text::{Language, in_korean};

const DEFAULT_MONTHS: f64 = 24.0;

/// What the conversation has said of the lease. The draft marks whatever is missing.
pub(in crate::estate) struct Draft<'a> {
    /// The message, which may state the term.
    pub message: &'a str,
    pub place: Option<String>,
    /// The kind of home, in Korean.
    pub property: &'a str,
    pub deposit: Option<u64>,
    pub rent: Option<u64>,
    pub is_jeonse: bool,
}

/// The lease is in Korean whatever the conversation's language, since that is what gets signed.
pub(in crate::estate) fn draft(terms: &Draft<'_>, language: Language) -> String {
    let blank = |what: &str| format!("[미기재: {what}]");
    let place = match &terms.place {
        Some(place) => format!("{place} {}", blank("상세 주소")),
        None => blank("주소"),
    };
    let property = terms.property;
    let deposit = terms.deposit.map_or_else(|| blank("보증금"), in_korean);
    let rent = match terms.rent {
        Some(won) => in_korean(won),
        None if terms.is_jeonse => "없음(전세)".into(),
        None => blank("월 차임"),
    };
    let months = stated_term(terms.message).unwrap_or(DEFAULT_MONTHS);
    let [landlord, tenant, start, paid, date] = [
        "임대인",
        "임차인",
        "인도일",
        "계약금·잔금과 지급일",
        "계약일",
    ]
    .map(blank);
    let preface = language.pick(
        "임대차계약서 초안입니다. [미기재] 부분을 채워 주세요.",
        "Here is a draft lease, in Korean. Fill in each [미기재] (missing).",
    );
    format!(
        "{preface}\n\n주택 임대차계약서\n\
         임대인 {landlord}과 임차인 {tenant}은 아래와 같이 계약한다.\n\
         제1조(목적물) {place}, {property}\n\
         제2조(보증금과 차임) 보증금 {deposit}, 월 차임 {rent}. {paid}\n\
         제3조(기간) {start}부터 {months}개월\n\
         제4조(증액) 차임이나 보증금은 1년에 한 번, 5% 이내에서만 올릴 수 있다.\n\
         제5조(갱신) 임차인은 주택임대차보호법에 따라 계약갱신을 요구할 수 있다.\n\
         제6조(권리 보전) 임대인은 임차인이 전입신고를 한 다음 날까지 새 담보권을 설정하지 않는다.\n\
         제7조(종료) 계약이 끝나면 임차인은 주택을, 임대인은 보증금을 동시에 돌려준다.\n\
         {date}"
    )
}

/// In months.
fn stated_term(message: &str) -> Option<f64> {
    let words = normalize(message);
    let mut periods = words
        .find("term_length")
        .into_iter()
        .chain(words.find("long_period"));
    value(&words.text[periods.next()?]).map(f64::round)
}
