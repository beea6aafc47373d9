//! What surrounds the findings: where they came from, what went wrong, and the questions we ask.

use std::time::Duration;

use super::turn::{Findings, Turn};
use super::words::{age, describe};
use crate::estate::domain::{Found, Need};
use crate::estate::text::Language;
use crate::estate::{NeedReport, Reply, ReplyStatus};
use crate::reuse::{Action, Choice, Decision, Evidence, Plan, Reason, Wording};

/// The reply of a turn that has ended.
pub(in crate::estate) fn reply(
    turn: &Turn<'_>,
    plan: &Plan<Need>,
    findings: Findings,
    is_sample: bool,
) -> Reply {
    let language = turn.language();
    let mut notes = Vec::new();
    let mut warnings = Vec::new();
    for (decision, evidence) in &turn.results {
        notes.extend(origin_note(decision, evidence, language));
        // Warnings about the data stay out of the text. The node `respond` adds those that are new.
        if let Err(error) = &evidence.found
            && !warnings.contains(error)
        {
            let need = describe(&decision.need, language);
            notes.push(say!(
                language,
                "검색 실패: {need}: {error}",
                "The search for {need} failed: {error}"
            ));
            warnings.push(error.clone());
        }
    }

    // The reading comes first, whichever topic gives it, and what was not applied right after it.
    let mut paragraphs = Vec::from_iter(turn.market_reading());
    paragraphs.extend(findings.paragraphs);
    if let Some(note) = turn.unapplied_note() {
        paragraphs.insert(paragraphs.len().min(1), note);
    }
    match turn.guidance() {
        Some(guidance) => paragraphs.push(guidance),
        None => notes.push(say!(
            language,
            "참고용 정보이며 법률·금융·투자 조언이 아닙니다.",
            "This is information, not legal, financial or investment advice."
        )),
    }
    if !notes.is_empty() {
        paragraphs.push(notes.join("\n"));
    }
    Reply {
        market: findings.market,
        series: findings.series,
        ranking: findings.ranking,
        risk: findings.risk,
        loan: findings.loan,
        articles: findings.articles,
        findings: findings.clauses,
        warnings,
        ..framed(turn, plan, is_sample, paragraphs)
    }
}

/// Says that evidence was reused, or that it was not although the person pointed to it.
fn origin_note(
    decision: &Decision<Need>,
    evidence: &Evidence<Need, Found>,
    language: Language,
) -> Option<String> {
    let need = describe(&decision.need, language);
    let earlier = describe(&evidence.need, language);
    let number = evidence.turn();
    let age = age(decision.age().unwrap_or_default(), language);
    match (decision.action, decision.reason) {
        (Action::Reused, _) if decision.is_inexact() => Some(say!(
            language,
            "조건이 다른 결과를 다시 썼습니다: {need} 대신 {earlier} ({number}번째 질문, {age})",
            "Reused an inexact match: {earlier} in place of {need} (turn {number}, {age})"
        )),
        (Action::Reused, _) if evidence.is_shared() => Some(say!(
            language,
            "다시 쓴 결과: {earlier} (함께 쓰는 공개 자료, {age})",
            "Reused: {earlier} (shared public data, {age})"
        )),
        (Action::Reused, _) => Some(say!(
            language,
            "다시 쓴 결과: {earlier} ({number}번째 질문, {age})",
            "Reused: {earlier} (turn {number}, {age})"
        )),
        (_, Reason::EarlierResultsGone) => Some(say!(
            language,
            "쓸 수 있는 이전 결과가 없거나 오래되어 새로 검색했습니다: {need}",
            "The earlier results are too old or do not cover this, so it was searched anew: {need}"
        )),
        _ => None,
    }
}

/// What every reply has, whether or not its turn has ended.
fn framed(
    turn: &Turn<'_>,
    plan: &Plan<Need>,
    is_sample: bool,
    mut paragraphs: Vec<String>,
) -> Reply {
    if is_sample {
        paragraphs.push(say!(
            turn.language(),
            "※ 지어낸 예시 데이터(sample data)입니다. 실제 자료는 --data로 지정하세요.",
            "This is made-up sample data. Give real data with --data."
        ));
    }
    Reply {
        intent: turn.understanding.intent,
        decision: plan.verdict(),
        text: paragraphs.join("\n\n"),
        needs: plan.decisions().iter().map(report).collect(),
        unapplied: turn.understanding.unapplied.clone(),
        sample: is_sample,
        ..Reply::default()
    }
}

fn report(decision: &Decision<Need>) -> NeedReport {
    let region = match &decision.need {
        Need::Market(need) => Some(need.target().name().into()),
        _ => None,
    };
    NeedReport {
        source: decision.need.source().into(),
        region,
        action: decision.action,
        reason: decision.reason,
        confidence: (decision.confidence() * 1000.0).round() / 1000.0,
    }
}

/// The question whether earlier results will do.
pub(in crate::estate) fn wording(turn: &Turn<'_>) -> Wording {
    let language = turn.language();
    let mut lines = vec![say!(
        language,
        "이전 결과를 다시 쓸까요?",
        "Shall I use the earlier results?"
    )];
    for (decision, held) in turn
        .results
        .iter()
        .filter(|(decision, _)| decision.action == Action::Asked)
    {
        let need = describe(&decision.need, language);
        let earlier = describe(&held.need, language);
        let confidence = 100.0 * decision.confidence();
        let age = age(decision.age().unwrap_or_default(), language);
        let why = if decision.is_inexact() {
            say!(
                language,
                "지금 필요한 {need}와 조건이 조금 다릅니다",
                "it differs a little from {need}"
            )
        } else {
            say!(language, "시간이 좀 지났습니다", "it is getting old")
        };
        lines.push(say!(
            language,
            "{earlier}: {why} (신뢰도 {confidence:.1}%, {age})",
            "{earlier}: {why} (confidence {confidence:.1}%, {age})"
        ));
    }
    let reuse = say!(language, "다시 쓰기", "Use previous");
    let search = say!(language, "새로 검색", "Search anew");
    let timeout = say!(
        language,
        "답이 없으면 새로 검색합니다.",
        "If no answer comes, I search anew."
    );
    Wording::new(lines.join("\n  "))
        .label(Choice::UsePrevious, reuse)
        .label(Choice::SearchNew, search)
        .timeout_note(timeout)
}

/// The reply of a turn that waits for the person's choice.
pub(in crate::estate) fn question(
    turn: &Turn<'_>,
    plan: &Plan<Need>,
    timeout: Duration,
    is_sample: bool,
) -> Reply {
    let language = turn.language();
    let seconds = timeout.as_secs();
    let choices = say!(
        language,
        "use_previous(다시 쓰기) 또는 search_new(새로 검색)로 답해 주세요. {seconds}초가 지나면 새로 검색합니다.",
        "Answer use_previous or search_new. After {seconds} s, I search anew."
    );
    let mut paragraphs = vec![wording(turn).text().into(), choices];
    paragraphs.extend(turn.unapplied_note());
    Reply {
        status: ReplyStatus::Interrupted,
        ..framed(turn, plan, is_sample, paragraphs)
    }
}

pub(in crate::estate) fn late_note(language: Language) -> String {
    say!(
        language,
        "답변 시간이 지나 새로 검색했습니다.",
        "The time to answer had passed, so I searched anew."
    )
}
