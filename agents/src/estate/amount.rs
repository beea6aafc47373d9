//! Sums of money as people write them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::language::Language;

const MAN: f64 = 1e4;
const EOK: f64 = 1e8;

/// Sums above this are taken for a slip of the keyboard.
const MAX_WON: f64 = 1e15;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Amount {
    pub won: u64,
    pub span: Range<usize>,
}

pub(super) const NUMBER: &str = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?";

static START: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"(billion|million|thousand|bn|mil|eok|b|m|k|won|krw)(?-u:\b)(?: won| krw)?";
    Regex::new(&format!("({NUMBER}) ?{english}|{NUMBER} ?[십백천만억원]|[일이삼사오육칠팔구십백천]+(?:억|만 ?원)|[일이삼사오육칠팔구][천백]만")).expect("valid")
});

static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        "^ ?({NUMBER}|[일이삼사오육칠팔구])? ?([십백천만억원])?"
    ))
    .expect("valid")
});

pub(super) fn number(text: &str) -> Option<f64> {
    let spelled = "일이삼사오육칠팔구"
        .chars()
        .position(|digit| text.starts_with(digit));
    spelled
        .map(|position| position as f64 + 1.0)
        .or_else(|| text.replace(',', "").parse().ok())
}

/// Every sum in lower-case text: `5.5억`, `3억 5천`, `1억6천500만원`, `삼억`, `500,000,000원`, `600 million won`.
pub(super) fn amounts(text: &str) -> Vec<Amount> {
    let (mut found, mut from) = (Vec::new(), 0);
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
    // `group` gathers thousands, hundreds and tens until 만 or 억 multiplies it. Units only ever fall.
    let (mut total, mut group, mut at) = (0.0, 0.0, 0);
    let (mut last_small, mut last_big, mut in_won) = (MAN, f64::MAX, false);
    while let Some(part) = PART.captures(&text[at..]) {
        let (digits, rest) = (
            part.get(1).map(|digits| digits.as_str()),
            &text[at + part.get_match().len()..],
        );
        let value = digits.and_then(number);
        let unit = part.get(2).map(|unit| unit.as_str());
        // In "5억만 보여줘" and "5억 천호동", the syllable is no unit.
        let stray = value.is_none() && at > 0 && group == 0.0 && !rest.starts_with(['만', '원']);
        match unit {
            Some("원") => (group, in_won) = (group + value.unwrap_or(0.0), true),
            Some(_) if stray => break,
            Some(big @ ("만" | "억")) => {
                let scale = if big == "억" { EOK } else { MAN };
                if scale >= last_big {
                    break;
                }
                total += (group + value.unwrap_or(0.0)) * scale;
                (group, last_small, last_big) = (0.0, MAN, scale);
            }
            Some(small) => {
                let scale = [("천", 1e3), ("백", 1e2)]
                    .iter()
                    .find(|(name, _)| *name == small)
                    .map_or(10.0, |(_, n)| *n);
                if scale >= last_small || rest.starts_with('억') && last_big <= EOK {
                    break;
                }
                (group, last_small) = (group + value.unwrap_or(1.0) * scale, scale);
            }
            // "3억 5000" goes on, but "5억 30평" does not.
            None => match value {
                Some(value)
                    if (100.0..last_small).contains(&value)
                        && last_big >= EOK
                        && !is_measure(rest) =>
                {
                    (group, last_small) = (group + value, 0.0);
                    at += part.get(1).map_or(0, |digits| digits.end());
                    continue;
                }
                // "3억5" is 3억 5천.
                Some(digit) if is_thousands(digits, group, last_big, rest) => {
                    group = digit * 1e3;
                    at += part.get(1).map_or(0, |digits| digits.end());
                    break;
                }
                _ => break,
            },
        }
        at += part.get_match().len();
        if in_won {
            break;
        }
    }
    if let Some(half) = ["반", " 반 "]
        .iter()
        .find(|half| last_big == EOK && group == 0.0 && text[at..].starts_with(**half))
    {
        return (total + EOK / 2.0, at + half.trim_end().len());
    }
    // In this trade, "3억 5천" and "5천" leave out the 만.
    let scale = if last_big == EOK || (last_big > EOK && !in_won) {
        MAN
    } else {
        1.0
    };
    (total + group * scale, at)
}

/// Whether a lone digit after 억 counts thousands, and not something that `rest` names.
fn is_thousands(digits: Option<&str>, group: f64, last_big: f64, rest: &str) -> bool {
    let counts_another = [
        "프로", "퍼", "월", "개", "곳", "룸", "단지", "차", "위", "명", "분", "달",
    ];
    digits.is_some_and(|digits| digits.len() == 1)
        && group == 0.0
        && last_big == EOK
        && !is_measure(rest)
        && !rest.starts_with(|c: char| c.is_ascii_alphabetic())
        && !counts_another.iter().any(|unit| rest.starts_with(unit))
}

fn is_measure(rest: &str) -> bool {
    [
        "평", "m", "제곱", "년", "개월", "층", "%", "세대", "건", "타입",
    ]
    .iter()
    .any(|unit| rest.starts_with(unit))
}

pub(super) fn money(won: u64, language: Language) -> String {
    match language {
        Language::Korean => in_korean(won),
        Language::English => format!("{} won", grouped(won)),
    }
}

/// `8억 2천만 원`. Sums from 만 up are rounded to the 만.
pub(super) fn in_korean(won: u64) -> String {
    let man = (won + 5000) / 10_000;
    let lower = match man % 10_000 {
        0 => String::new(),
        round if round % 1000 == 0 => format!("{}천만 ", round / 1000),
        other => format!("{}만 ", grouped(other)),
    };
    match man / 10_000 {
        _ if won < 10_000 => format!("{} 원", grouped(won)),
        0 => format!("{lower}원"),
        eok => format!("{}억 {lower}원", grouped(eok)),
    }
}

pub(super) fn grouped(number: u64) -> String {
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
