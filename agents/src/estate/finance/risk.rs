//! The risk to a deposit: all that is owed on a home, against its value.

use serde::{Deserialize, Serialize};

use super::figures::{BurdenKind, Figures};
use crate::estate::text::{Language, money};

/// The percentages from which the risk is high, and calls for caution.
const HIGH: u128 = 80;
const CAUTION: u128 = 70;

/// The risk to the person's deposit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DepositRisk {
    /// The deposit, liens and earlier tenants' deposits, as a percentage of the home's value.
    pub ratio: f64,
    /// `None` if the ratio is under 70 but leaves out a sum or a burden, so that it is only a floor.
    pub level: Option<RiskLevel>,
}

/// How much of a home's value is owed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RiskLevel {
    /// Under 70%.
    Low,
    /// From 70%.
    Caution,
    /// From 80%.
    High,
}

fn name(kind: BurdenKind, language: Language) -> String {
    match kind {
        BurdenKind::Lien => say!(language, "근저당", "liens"),
        BurdenKind::EarlierDeposits => say!(language, "선순위 보증금", "earlier tenants' deposits"),
        BurdenKind::Seizure => say!(language, "압류·체납", "seizures and unpaid taxes"),
        BurdenKind::OtherClaim => say!(
            language,
            "신탁·가등기 등의 권리",
            "a trust or other registered claim"
        ),
    }
}

/// The answer and its figures. `median_sale` is that of the complex and size, never of an area,
/// with the name of what it is the median of. A stated value comes before it.
pub(in crate::estate) fn assess_risk(
    figures: &Figures,
    median_sale: Option<(u64, &str)>,
    language: Language,
) -> (String, Option<DepositRisk>) {
    let median_sale = median_sale.filter(|(won, _)| *won > 0 && figures.value.is_none());
    let value = figures
        .value
        .or(median_sale.map(|(won, _)| won))
        .filter(|won| *won > 0);
    let mut lines = vec![reading(figures, median_sale, language)];
    let gaps = gaps(figures, language);
    let (Some(deposit), Some(value)) = (figures.deposit, value) else {
        lines.push(ask_for_missing(
            figures.deposit.is_some(),
            value.is_some(),
            language,
        ));
        lines.extend(gaps);
        return (lines.join("\n  "), None);
    };

    let burdens = figures
        .burdens
        .iter()
        .map(|burden| u128::from(burden.total()));
    let owed = u128::from(deposit) + burdens.sum::<u128>();
    let ratio = percentage(owed, value);
    let level = match 100 * owed / u128::from(value) {
        HIGH.. => Some(RiskLevel::High),
        CAUTION.. => Some(RiskLevel::Caution),
        _ => gaps.is_empty().then_some(RiskLevel::Low),
    };
    let verdict = verdict(level, language);
    let total = money(u64::try_from(owed).unwrap_or(u64::MAX), language);
    lines.push(say!(
        language,
        "합계 {total}, 집값의 {ratio:.1}%: {verdict} ({CAUTION}%부터 주의, {HIGH}%부터 높음)",
        "In all {total}, {ratio:.1}% of the value: {verdict} (Caution from {CAUTION}%, high from {HIGH}%.)"
    ));
    lines.extend(gaps);
    lines.extend(changes(figures, owed, value, language));
    lines.push(say!(
        language,
        "말씀하신 금액만 계산했습니다. 등기부의 채권최고액, 선순위 보증금, 세금 체납을 직접 확인하세요.",
        "Only what you stated is counted. Check the register, earlier tenants' deposits and unpaid taxes yourself."
    ));
    (lines.join("\n  "), Some(DepositRisk { ratio, level }))
}

/// To two decimals.
fn percentage(owed: u128, value: u64) -> f64 {
    (10_000.0 * owed as f64 / value as f64).round() / 100.0
}

fn verdict(level: Option<RiskLevel>, language: Language) -> String {
    match level {
        Some(RiskLevel::High) => say!(
            language,
            "위험 높음. 경매로 넘어가면 보증금을 다 돌려받지 못할 수 있습니다.",
            "high risk. An auction may not repay all of your deposit."
        ),
        Some(RiskLevel::Caution) => say!(
            language,
            "주의. 집값이 조금만 내려도 보증금이 위험해집니다.",
            "caution. A small fall in prices would put your deposit at risk."
        ),
        Some(RiskLevel::Low) => say!(language, "위험 낮음.", "low risk."),
        None => say!(
            language,
            "빠진 금액이 있어 아직 판단할 수 없습니다.",
            "something is left out, so there is no verdict yet."
        ),
    }
}

/// A line for each burden that was left out as paid off, or replaced by a new sum.
fn changes(figures: &Figures, owed: u128, value: u64, language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in BurdenKind::ALL {
        let burden = figures.burden(kind);
        let name = name(kind, language);
        if burden.released > 0 {
            let sum = money(burden.released, language);
            let kept = percentage(owed + u128::from(burden.released), value);
            lines.push(say!(
                language,
                "없어진다고 하신 {name} {sum}은 뺐습니다. 그대로 남으면 {kept:.1}%이니 잔금 전에 확인하세요.",
                "Left out as paid off: {name} of {sum}. If that stays, the ratio is {kept:.1}%, so check before you pay."
            ));
        }
        if burden.replaced > 0 {
            let sum = money(burden.replaced, language);
            lines.push(say!(
                language,
                "앞서 말씀하신 {name} {sum}은 새 금액으로 바꿨습니다. 둘 다 있다면 \"{sum} 추가\"처럼 말씀해 주세요.",
                "The new sum replaces the earlier {name} of {sum}. If there are both, say that there is another."
            ));
        }
    }
    lines
}

/// How the question was read.
fn reading(figures: &Figures, median_sale: Option<(u64, &str)>, language: Language) -> String {
    let mut parts = Vec::new();
    if let Some(sum) = figures.deposit.map(|won| money(won, language)) {
        parts.push(say!(language, "보증금 {sum}", "a deposit of {sum}"));
    }
    for kind in BurdenKind::ALL {
        let total = figures.burden(kind).total();
        if total > 0 {
            let name = name(kind, language);
            let sum = money(total, language);
            parts.push(say!(language, "{name} {sum}", "{name} of {sum}"));
        }
    }
    if let Some(sum) = figures.value.map(|won| money(won, language)) {
        parts.push(say!(language, "집값 {sum}", "a home worth {sum}"));
    }
    if let Some((won, of)) = median_sale {
        let sum = money(won, language);
        parts.push(say!(
            language,
            "집값 {sum} ({of} 매매 중앙값)",
            "a home worth {sum} (the median sale of {of})"
        ));
    }
    let title = say!(language, "보증금 위험", "Deposit risk");
    if parts.is_empty() {
        title
    } else {
        format!("{title}: {}", parts.join(", "))
    }
}

fn ask_for_missing(has_deposit: bool, has_value: bool, language: Language) -> String {
    match (has_deposit, has_value) {
        (true, _) => say!(
            language,
            "집값을 몰라 판단할 수 없습니다. 그 집의 매매 시세는 얼마인가요? 단지 이름과 면적을 알려 주셔도 됩니다.",
            "That cannot be judged without the home's value. What is it worth? The complex and the size would also do."
        ),
        (false, true) => say!(
            language,
            "보증금은 얼마인가요?",
            "How much is your deposit?"
        ),
        (false, false) => say!(
            language,
            "집마다 다릅니다. 보증금과 집값은 얼마인가요? 근저당이나 선순위 보증금이 있으면 함께 알려 주세요.",
            "It depends on the home. What are the deposit and the home's value, and are there liens or earlier tenants' deposits?"
        ),
    }
}

/// A line for each thing that the ratio leaves out.
fn gaps(figures: &Figures, language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in BurdenKind::ALL
        .into_iter()
        .filter(|kind| figures.burden(*kind).unknown)
    {
        let name = name(kind, language);
        lines.push(match kind {
            BurdenKind::OtherClaim => say!(
                language,
                "{name}는 계산에 넣지 못했습니다. 비율과 상관없이 보증금을 잃을 수 있으니 계약 전에 전문가에게 확인하세요.",
                "Not counted: {name}. It can cost you the deposit whatever the ratio, so get advice before you sign."
            ),
            _ => say!(
                language,
                "{name}의 금액을 몰라 계산에 넣지 못했습니다. 얼마인가요?",
                "Not counted, for want of an amount: {name}. How much is that?"
            ),
        });
    }
    for (words, _) in &figures.unplaced {
        lines.push(say!(
            language,
            "「{words}」: 무슨 금액인지 몰라 계산에 넣지 못했습니다. 무엇인지 알려 주시거나 무시하라고 해 주세요.",
            "Not counted: \"{words}\". Say what it is, or tell me to ignore it."
        ));
    }
    lines
}
