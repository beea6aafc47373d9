//! Drafting a lease, and checking one against the Housing Lease Protection Act.

use std::sync::LazyLock;

use regex::Regex;

use super::words::{self, money};
use super::{Findings, Language, Turn};
use crate::estate::Citation;
use crate::estate::need::{Article, DealKind};
use crate::estate::text::Text;

const MIN_MONTHS: i64 = 24;
const MAX_INCREASE: f64 = 5.0;

static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"([0-9]{4}) ?[년./-] ?([0-9]{1,2}) ?[월./-] ?([0-9]{1,2})[^0-9]{0,12}(?:부터|~|-|to |until )[^0-9]{0,6}([0-9]{4}) ?[년./-] ?([0-9]{1,2}) ?[월./-] ?([0-9]{1,2})",
        r"(?:기간|term|period)[^0-9]{0,14}([0-9]{1,2}) ?(년|개월|year|month)(?: ?([0-9]{1,2}) ?개월)?|(?:^|[^0-9])([0-9]{1,2})[ -]?(년|개월|year|month)s? ?(?:간|짜리|계약|lease)",
        r"([0-9]+(?:\.[0-9]+)?) ?(?:%|퍼센트|프로|percent)",
        r"인상|증액|올리|올린|올릴|올려|increase|raise|rise",
        r"(?:갱신|재계약|연장).{0,24}(?:포기|행사하지|요구하지|청구하지|할 ?수 ?없|불가|하지 ?않기로|못 ?한다)|(?:waive|give up|no right).{0,30}renew|renew.{0,30}waive",
        r"[.;。] |\n|, ",
    ]
    .map(|pattern| Regex::new(pattern).expect("valid"))
});

/// The lease's length in whole months.
fn term(text: &str) -> Option<i64> {
    let [dates, length, ..] = &*PATTERNS;
    if let Some((_, parts)) = dates.captures(text).map(|found| found.extract()) {
        let [y0, m0, d0, y1, m1, d1] = parts.map(|part| part.parse::<i64>().unwrap_or(0));
        // The last day counts, so 1 March to 28 February is a full year.
        return Some(((((y1 - y0) * 12 + m1 - m0) * 30 + d1 - d0) + 3) / 30);
    }
    let found = length.captures(text)?;
    let number = |group| {
        found
            .get(group)
            .and_then(|digits| digits.as_str().parse::<i64>().ok())
    };
    let in_years = matches!(found.get(2).or(found.get(5))?.as_str(), "년" | "year");
    Some(number(1).or(number(4))? * if in_years { 12 } else { 1 } + number(3).unwrap_or(0))
}

pub(super) fn review(turn: &Turn<'_>, articles: &[Article]) -> Findings {
    let [_, _, percent, raises, waiver, clause_end] = &*PATTERNS;
    let language = turn.language();
    let clauses: Vec<_> = clause_end
        .split(turn.message)
        .map(|clause| Text::new(clause).spaced)
        .collect();
    let rates = clauses
        .iter()
        .filter(|clause| raises.is_match(clause))
        .flat_map(|clause| percent.captures_iter(clause));
    let increase = rates
        .filter_map(|rate| rate[1].parse::<f64>().ok())
        .reduce(f64::max);
    let waived = clauses.iter().any(|clause| {
        waiver.is_match(clause) && !clause.contains("포기하지") && !clause.contains("거절할 수 없")
    });
    let months = term(&Text::new(turn.message).spaced);
    if months.is_none() && increase.is_none() && !waived {
        let text = say!(
            language,
            "기간, 차임 인상, 갱신요구권에 관한 조항을 찾지 못했습니다. 검토할 계약서의 내용을 메시지에 붙여 주세요.",
            "I found no clause on the term, rent increases or renewal. Paste the lease's text into the message."
        );
        return Findings {
            paragraphs: vec![text],
            ..Findings::default()
        };
    }

    // Each check: its article, whether it fails, and what to say.
    let mut checks = vec![
        match months {
            Some(months @ ..MIN_MONTHS) => (
                "제4조",
                true,
                say!(
                    language,
                    "기간이 {months}개월입니다. 2년 미만으로 정해도 임차인은 2년을 주장할 수 있습니다.",
                    "The term is {months} months. The tenant may claim two years all the same."
                ),
            ),
            Some(months) => (
                "제4조",
                false,
                say!(
                    language,
                    "기간 {months}개월은 2년 이상입니다.",
                    "The term of {months} months is two years or more."
                ),
            ),
            None => (
                "제4조",
                false,
                say!(
                    language,
                    "기간을 찾지 못했습니다. 정하지 않으면 2년으로 봅니다.",
                    "No term was found. With none, it is two years."
                ),
            ),
        },
        match increase {
            Some(rate) if rate > MAX_INCREASE => (
                "제7조",
                true,
                say!(
                    language,
                    "인상률 {rate}%는 상한 5%를 넘습니다.",
                    "An increase of {rate}% is over the cap of 5%."
                ),
            ),
            Some(rate) => (
                "제7조",
                false,
                say!(
                    language,
                    "인상률 {rate}%는 상한 5% 이내입니다.",
                    "An increase of {rate}% is within the cap of 5%."
                ),
            ),
            None => (
                "제7조",
                false,
                say!(
                    language,
                    "인상률 조항을 찾지 못했습니다.",
                    "No rate of increase was found."
                ),
            ),
        },
        match waived {
            true => (
                "제6조의3",
                true,
                say!(
                    language,
                    "임차인이 계약갱신요구권을 미리 포기하는 조항이 있습니다.",
                    "The tenant waives the right to renew in advance."
                ),
            ),
            false => (
                "제6조의3",
                false,
                say!(
                    language,
                    "갱신요구권을 포기하는 조항을 찾지 못했습니다.",
                    "No waiver of the right to renew was found."
                ),
            ),
        },
    ];
    if checks.iter().any(|(_, fails, _)| *fails) {
        checks.push((
            "제10조",
            true,
            say!(
                language,
                "법에 어긋나고 임차인에게 불리한 약정은 효력이 없습니다.",
                "A clause that breaks the Act to the tenant's cost is void."
            ),
        ));
    }
    checks.sort_by_key(|(_, fails, _)| !fails);
    let mut findings = Findings::default();
    for (number, fails, text) in checks {
        let article = articles.iter().find(|article| article.number == number);
        let mark = if fails {
            say!(language, "[문제]", "[problem]")
        } else {
            say!(language, "[확인]", "[checked]")
        };
        let absent = || {
            say!(
                language,
                "주택임대차보호법 {number}: 가진 법령에 이 조문이 없습니다",
                "주택임대차보호법 {number}, which the statutes at hand lack"
            )
        };
        findings.paragraphs.push(format!(
            "{mark} {text}\n  {}",
            article.map_or_else(absent, |article| words::heading(article, language))
        ));
        findings.articles.extend(article.map(|article| Citation {
            law: article.law.clone(),
            article: number.into(),
        }));
    }
    findings.paragraphs.push(say!(
        language,
        "이 세 가지 밖의 조항은 검토하지 않았습니다.",
        "Nothing beyond these three points was checked."
    ));
    findings
}

/// The lease is in Korean whatever the conversation's language, since that is what gets signed.
pub(super) fn draft(turn: &Turn<'_>) -> String {
    let (focus, korean) = (turn.focus, Language::Korean);
    let blank = |what: &str| format!("[미기재: {what}]");
    let sum = |won: Option<u64>, what| won.map_or_else(|| blank(what), |won| money(won, korean));
    let place = match &focus.regions[..] {
        [region] => format!("{region} {}", blank("상세 주소")),
        _ => blank("주소"),
    };
    let (property, deposit) = (
        words::property(focus.property, korean),
        sum(focus.amount, "보증금"),
    );
    let rent = if focus.deal == Some(DealKind::Jeonse) && focus.rent.is_none() {
        "없음(전세)".into()
    } else {
        sum(focus.rent, "월 차임")
    };
    let months = term(&Text::new(turn.message).spaced).unwrap_or(MIN_MONTHS);
    let [landlord, tenant, start, paid, date] = [
        "임대인",
        "임차인",
        "인도일",
        "계약금·잔금과 지급일",
        "계약일",
    ]
    .map(blank);
    let preface = say!(
        turn.language(),
        "임대차계약서 초안입니다. [미기재] 부분을 채워 주세요.",
        "Here is a draft lease, in Korean. Fill in each [미기재] (missing)."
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
