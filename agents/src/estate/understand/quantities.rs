//! The sums and areas in a message, and what each is for.

use std::sync::LazyLock;

use regex::Regex;

use crate::estate::amount::{NUMBER, amounts, number};
use crate::estate::need::{AREA_UNIT, Bounds, PYEONG, Range};

#[derive(Default)]
pub(super) struct Quantities {
    pub bounds: Bounds,
    /// The last sum that is neither a bound, an income nor a rent.
    pub amount: Option<u64>,
    /// The last of those that is called a deposit.
    pub deposit: Option<u64>,
    pub rent: Option<u64>,
    /// For a year.
    pub income: Option<u64>,
}

static PATTERNS: LazyLock<[Regex; 8]> = LazyLock::new(|| {
    [
        format!(r"({NUMBER}) ?(평형|평|m2|제곱미터|제곱|sqm|square met(?:er|re)s?|pyeong|py)"),
        r"^ ?(?:원 ?)?(?:짜리 ?)?(?:(이하|아래|밑|이내|까지|안쪽|안으로|내로|내에서|안 ?넘|언더|넘지|or (?:less|under|below|lower|cheaper|smaller)|and (?:under|below)|max)|(미만|보다 ?(?:싼|싸|낮|적|작|저렴)|안 ?되)|(이상|부터|위로|or (?:more|over|above|higher|larger|bigger)|and (?:up|over|above)|\+)|(초과|넘|보다 ?(?:비싼|비싸|높|큰|크|넓))|(대(?:$|[^출])))".into(),
        r"(?:(at most|up to|no more than|within|max(?:imum)?|budget(?: is| of)?|예산[은이]?|최대)|(under|below|less than|cheaper than|smaller than)|(at least|no less than|min(?:imum)?|최소)|(over|above|more than|larger than|bigger than)) ?(?:₩|krw )?$".into(),
        r"^ ?(?:원 ?)?(?:~|-|에서|부터|and|to) ?$".into(),
        format!(r"({NUMBER}) ?(?:~|-|에서|and|to) ?$"),
        r"(?:(연봉|연 ?소득|연 ?수입|(?:^|[^월 ]) ?소득|income|salary|earn|make)|(월급|월 ?소득|월 ?수입))(?:[은는이가]| is| of)? ?(?:약 |세전 |세후 )?$".into(),
        r"(?:월세[는가]?|월|rent(?: of| is)?)(?: (?:under|below|over|above|up to|at most|at least))? ?$".into(),
        format!("^{NUMBER}"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("valid"))
});

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Price,
    Rent,
    Area,
}

struct Quantity {
    kind: Kind,
    value: u64,
    /// What its leading number is multiplied by.
    unit: f64,
    span: std::ops::Range<usize>,
}

/// No rent is this high and hardly a deposit this low, so "월세 5천만원" is about the deposit.
const MAX_RENT: u64 = 10_000_000;

/// Gives "월세 80 이하" its 만, and turns "이하 말고 이상" into 이상.
fn spelled_out(text: &str) -> String {
    static SHORTHANDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let bare = "((?:월세|보증금)[은는이가]? ?[0-9]{2,5})( ?(?:이하|이상|미만|초과|까지|에|으로|짜리|$))";
        [
            bare,
            "(?:이하|이상|미만|초과) ?(?:말고|아니고|아니라) ?(이하|이상|미만|초과)",
        ]
        .map(|p| Regex::new(p).expect("valid"))
    });
    SHORTHANDS[1]
        .replace_all(&SHORTHANDS[0].replace_all(text, "${1}만원$2"), "$1")
        .into_owned()
}

pub(super) fn quantities(text: &str) -> Quantities {
    let text = &spelled_out(text);
    let [
        area,
        after,
        before,
        between,
        bare_start,
        income,
        rent,
        leading,
    ] = &*PATTERNS;
    let mut found = Quantities::default();
    let unit = |start: usize, value: u64| {
        leading
            .find(&text[start..])
            .and_then(|digits| number(digits.as_str()))
            .map_or(1.0, |n| value as f64 / n)
    };
    let mut all = Vec::new();
    for amount in amounts(text) {
        let earlier = &text[..amount.span.start];
        if let Some(kind) = income.captures(earlier) {
            found.income = Some(amount.won * if kind.get(2).is_some() { 12 } else { 1 });
            continue;
        }
        let is_rent = amount.won < MAX_RENT
            && (rent.is_match(earlier) || !earlier.contains("보증금") || !all.is_empty());
        let kind = if is_rent { Kind::Rent } else { Kind::Price };
        all.push(Quantity {
            kind,
            value: amount.won,
            unit: unit(amount.span.start, amount.won),
            span: amount.span,
        });
    }
    for measure in area.captures_iter(text) {
        let unit = AREA_UNIT
            * if measure[2].starts_with(['평', 'p']) {
                PYEONG
            } else {
                1.0
            };
        let value = (number(&measure[1]).unwrap_or(0.0).min(1e6) * unit).round() as u64;
        all.push(Quantity {
            kind: Kind::Area,
            value,
            unit,
            span: measure.get_match().range(),
        });
    }
    all.sort_by_key(|quantity| quantity.span.start);

    for (
        at,
        &Quantity {
            kind,
            value,
            unit,
            ref span,
        },
    ) in all.iter().enumerate()
    {
        let (earlier, later) = (&text[..span.start], &text[span.end..]);
        let joined = |first: &Quantity, second: &Quantity| {
            first.kind == second.kind
                && first.value < second.value
                && text
                    .get(first.span.end..second.span.start)
                    .is_some_and(|gap| between.is_match(gap))
        };
        let group = |pattern: &Regex, text| {
            pattern
                .captures(text)
                .and_then(|found| found.iter().skip(1).position(|group| group.is_some()))
        };
        let up_to = |min, width: f64| Range {
            min: Some(min),
            max: Some((min + width.round() as u64).saturating_sub(1)),
        };
        let range = if all.get(at + 1).is_some_and(|next| joined(&all[at], next))
            || super::text::is_rejected(later)
        {
            continue;
        } else if at > 0
            && joined(&all[at - 1], &all[at])
            && !later.trim_start().starts_with(['으', '로'])
        {
            Range {
                min: Some(all[at - 1].value),
                max: Some(value),
            }
        } else if let Some(min) = bare_start
            .captures(earlier)
            .and_then(|start| number(&start[1]))
            .filter(|min| min * unit < value as f64)
        {
            Range {
                min: Some((min * unit).round() as u64),
                max: Some(value),
            }
        } else {
            match group(after, later).or_else(|| group(before, earlier)) {
                Some(0) => Range {
                    min: None,
                    max: Some(value),
                },
                Some(1) => Range {
                    min: None,
                    max: Some(value.saturating_sub(1)),
                },
                Some(2) => Range {
                    min: Some(value),
                    max: None,
                },
                Some(3) => Range {
                    min: Some(value + 1),
                    max: None,
                },
                // 5억대 runs up to 6억, but 10억대 and 30평대 up to the next ten.
                Some(_) => up_to(
                    value,
                    if ((value as f64 / unit).round() as u64).is_multiple_of(10) {
                        10.0 * unit
                    } else {
                        unit
                    },
                ),
                None if kind == Kind::Area => up_to(value, unit),
                None => Range::default(),
            }
        };
        match kind {
            Kind::Area => found.bounds.area = found.bounds.area.with(range),
            Kind::Price if range == Range::default() => {
                let label = earlier.trim_end_matches([' ', '은', '는', '이', '가']);
                let is_deposit = ["전세", "전세금", "보증금", "deposit of"]
                    .iter()
                    .any(|word| label.ends_with(word));
                (found.amount, found.deposit) =
                    (Some(value), is_deposit.then_some(value).or(found.deposit));
            }
            Kind::Price => found.bounds.price = found.bounds.price.with(range),
            Kind::Rent if range == Range::default() => found.rent = Some(value),
            Kind::Rent => found.bounds.rent = found.bounds.rent.with(range),
        }
    }
    found
}
