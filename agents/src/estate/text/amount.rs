//! Sums of money as people write them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::language::Language;

/// 만, the unit in which listings give their sums.
pub(in crate::estate) const MAN: f64 = 1e4;
/// 억.
const EOK: f64 = 1e8;

/// Sums above this are taken for a slip of the keyboard.
const MAX_WON: f64 = 1e15;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::estate) struct Amount {
    pub won: u64,
    pub span: Range<usize>,
}

pub(in crate::estate) const NUMBER: &str = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?";

/// The start of a sum. Only an English one has groups, which are its number and its unit.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let unit = r"(billion|million|thousand|bn|mil|eok|b|m|k|won|krw)(?-u:\b)(?: won| krw)?";
    let forms = [
        format!("({NUMBER}) ?{unit}"),
        format!("{NUMBER} ?[십백천만억원]"),
        "[일이삼사오육칠팔구십백천]+(?:억|만 ?원)".into(),
        "[일이삼사오육칠팔구][천백]만".into(),
    ];
    Regex::new(&forms.join("|")).expect("valid")
});

/// One part of a Korean sum: a number, a unit or both.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        "^ ?({NUMBER}|[일이삼사오육칠팔구])? ?([십백천만억원])?"
    ))
    .expect("valid")
});

/// A number in digits, or a Korean digit from 일 to 구.
pub(in crate::estate) fn number(text: &str) -> Option<f64> {
    for (value, digit) in (1..).zip("일이삼사오육칠팔구".chars()) {
        if text.starts_with(digit) {
            return Some(f64::from(value));
        }
    }
    text.replace(',', "").parse().ok()
}

/// Every sum in lower-case text: `5.5억`, `3억 5천`, `1억6천500만원`, `삼억`, `500,000,000원`, `600 million won`.
pub(in crate::estate) fn amounts(text: &str) -> Vec<Amount> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(captures) = START.captures_at(text, from) {
        let whole = captures.get_match();
        let (won, length) = match (captures.get(1), captures.get(2)) {
            (Some(digits), Some(unit)) => {
                let scale = match unit.as_str() {
                    "billion" | "bn" | "b" => 1e9,
                    "eok" => EOK,
                    "million" | "mil" | "m" => 1e6,
                    "thousand" | "k" => 1e3,
                    _ => 1.0,
                };
                (number(digits.as_str()).unwrap_or(0.0) * scale, whole.len())
            }
            _ => korean(&text[whole.start()..]),
        };
        from = whole.start() + length.max(whole.len());
        if (1.0..MAX_WON).contains(&won) {
            found.push(Amount {
                won: won.round() as u64,
                span: whole.start()..from,
            });
        }
    }
    found
}

/// The sum at the start of `text`, and the bytes that it takes.
fn korean(text: &str) -> (f64, usize) {
    let mut sum = KoreanSum::new();
    let mut at = 0;
    while let Some(part) = PART.captures(&text[at..]) {
        let digits = part.get(1);
        let rest = &text[at + part.get_match().len()..];
        let Some(unit) = part.get(2) else {
            let Some(digits) = digits else { break };
            if sum.add_bare_number(digits.as_str(), rest) {
                at += digits.end();
                continue;
            }
            if sum.add_bare_thousands(digits.as_str(), rest) {
                at += digits.end();
            }
            break;
        };
        let value = digits.and_then(|digits| number(digits.as_str()));
        if unit.as_str() == "원" {
            sum.group += value.unwrap_or(0.0);
            sum.ends_in_won = true;
            at += part.get_match().len();
            break;
        }
        // In "5억만 보여줘" and "5억 천호동", the syllable is no unit.
        let is_stray =
            value.is_none() && at > 0 && sum.group == 0.0 && !rest.starts_with(['만', '원']);
        if is_stray || !sum.add_unit(value, unit.as_str(), rest) {
            break;
        }
        at += part.get_match().len();
    }
    for half in ["반", " 반 "] {
        if sum.is_whole_eok() && text[at..].starts_with(half) {
            return (sum.total + EOK / 2.0, at + half.trim_end().len());
        }
    }
    (sum.won(), at)
}

/// A Korean sum while it is read. Its units only ever fall, and a part that does not fit is refused.
struct KoreanSum {
    /// What 억 and 만 have multiplied.
    total: f64,
    /// The thousands, hundreds and tens since then.
    group: f64,
    /// The last of 억 and 만.
    large_unit: Option<f64>,
    /// The last of 천, 백 and 십 in this group, or 만 if it has none yet.
    small_unit: f64,
    ends_in_won: bool,
}

impl KoreanSum {
    fn new() -> Self {
        Self {
            total: 0.0,
            group: 0.0,
            large_unit: None,
            small_unit: MAN,
            ends_in_won: false,
        }
    }

    fn add_unit(&mut self, value: Option<f64>, unit: &str, rest: &str) -> bool {
        let scale = match unit {
            "억" => EOK,
            "만" => MAN,
            "천" => 1e3,
            "백" => 1e2,
            _ => 10.0,
        };
        if scale >= MAN {
            if self.large_unit.is_some_and(|last| scale >= last) {
                return false;
            }
            self.total += (self.group + value.unwrap_or(0.0)) * scale;
            self.group = 0.0;
            self.large_unit = Some(scale);
            self.small_unit = MAN;
            return true;
        }
        let begins_another_sum = rest.starts_with('억') && self.large_unit.is_some();
        if scale >= self.small_unit || begins_another_sum {
            return false;
        }
        self.group += value.unwrap_or(1.0) * scale;
        self.small_unit = scale;
        true
    }

    /// "3억 5000" goes on, but "5억 300평" does not.
    fn add_bare_number(&mut self, digits: &str, rest: &str) -> bool {
        let value = number(digits).unwrap_or(0.0);
        let fits = (100.0..self.small_unit).contains(&value) && self.large_unit != Some(MAN);
        if !fits || is_measure(rest) {
            return false;
        }
        self.group += value;
        self.small_unit = 0.0;
        true
    }

    /// "3억5" is 3억 5천, unless `rest` names something else that the digit counts.
    fn add_bare_thousands(&mut self, digits: &str, rest: &str) -> bool {
        const COUNTED: [&str; 12] = [
            "프로", "퍼", "월", "개", "곳", "룸", "단지", "차", "위", "명", "분", "달",
        ];
        let counts_another = is_measure(rest)
            || rest.starts_with(|c: char| c.is_ascii_alphabetic())
            || COUNTED.iter().any(|unit| rest.starts_with(unit));
        if digits.len() != 1 || !self.is_whole_eok() || counts_another {
            return false;
        }
        self.group = number(digits).unwrap_or(0.0) * 1e3;
        true
    }

    fn is_whole_eok(&self) -> bool {
        self.large_unit == Some(EOK) && self.group == 0.0
    }

    fn won(&self) -> f64 {
        // In this trade, "3억 5천" and "5천" leave out the 만.
        let omits_man = match self.large_unit {
            Some(unit) => unit == EOK,
            None => !self.ends_in_won,
        };
        self.total + self.group * if omits_man { MAN } else { 1.0 }
    }
}

fn is_measure(rest: &str) -> bool {
    const UNITS: [&str; 10] = [
        "평", "m", "제곱", "년", "개월", "층", "%", "세대", "건", "타입",
    ];
    UNITS.iter().any(|unit| rest.starts_with(unit))
}

pub(in crate::estate) fn money(won: u64, language: Language) -> String {
    match language {
        Language::Korean => in_korean(won),
        Language::English => format!("{} won", grouped(won)),
    }
}

/// `8억 2천만 원`. Sums from 만 up are rounded to the 만.
pub(in crate::estate) fn in_korean(won: u64) -> String {
    if won < 10_000 {
        return format!("{} 원", grouped(won));
    }
    let man = won.saturating_add(5000) / 10_000;
    let lower = match man % 10_000 {
        0 => String::new(),
        round if round % 1000 == 0 => format!("{}천만 ", round / 1000),
        other => format!("{}만 ", grouped(other)),
    };
    match man / 10_000 {
        0 => format!("{lower}원"),
        eok => format!("{}억 {lower}원", grouped(eok)),
    }
}

/// With commas between the thousands.
pub(in crate::estate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_read_as_people_mean_them() {
        let cases: [(&str, &[u64]); 17] = [
            ("5억 5.5억", &[50_000, 55_000]),
            ("3억 5천", &[35_000]),
            ("3억5천만 원 이하", &[35_000]),
            ("1억6천500만원", &[16_500]),
            ("500,000,000원", &[50_000]),
            ("3억 5000 이하", &[35_000]),
            ("5억 30평", &[50_000]),
            ("5억 114m2", &[50_000]),
            ("5억만 보여줘", &[50_000]),
            ("5억 천호동 5억 반포", &[50_000, 50_000]),
            ("보증금 5천에 월세 80만", &[5000, 80]),
            ("삼억오천, 십이억, 1억반", &[35_000, 120_000, 15_000]),
            ("4억 44백만원, 500백만원", &[44_400, 50_000]),
            ("5억이하 3억이상", &[50_000, 30_000]),
            ("600 million won, 1.2b", &[60_000, 120_000]),
            ("이천 아파트 84m2 2년 기억", &[]),
            ("99999999999999999999억", &[]),
        ];
        for (text, man) in cases {
            assert_eq!(
                amounts(text)
                    .iter()
                    .map(|amount| amount.won / 10_000)
                    .collect::<Vec<_>>(),
                man,
                "{text}"
            );
        }
    }

    #[test]
    fn sums_are_written_as_people_say_them() {
        let written = [820_000_000, 881_400_000, 2_000_000_000, 1_234_999, 900].map(in_korean);
        assert_eq!(
            written,
            [
                "8억 2천만 원",
                "8억 8,140만 원",
                "20억 원",
                "123만 원",
                "900 원"
            ]
        );
    }
}
