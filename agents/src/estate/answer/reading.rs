//! How the question was read, which every answer begins with, and the questions that it may raise.

use super::turn::Turn;
use super::words;
use crate::estate::Intent;
use crate::estate::domain::{DealKind, Level, Ranking, Target, View};
use crate::estate::text::Language;

/// How many places a question lists. The others are counted.
const MAX_CHOICES: usize = 20;

fn listed(targets: &[Target]) -> String {
    let names: Vec<_> = targets
        .iter()
        .take(MAX_CHOICES)
        .map(Target::to_string)
        .collect();
    match targets.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} (+{more})", names.join(", ")),
    }
}

fn quoted<'a>(words: impl Iterator<Item = &'a String>) -> String {
    words
        .map(|words| format!("「{words}」"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn ranking(ranking: Ranking, language: Language) -> String {
    let level = match ranking.level {
        Level::District => say!(language, "시·군·구", "districts"),
        Level::Town => say!(language, "동", "dongs"),
        Level::Complex => say!(language, "단지", "complexes"),
    };
    let order = match (ranking.by_count, ranking.highest_first) {
        (true, true) => say!(language, "거래가 많은", "most deals"),
        (true, false) => say!(language, "거래가 적은", "fewest deals"),
        (false, true) => say!(language, "중앙값이 높은", "highest median"),
        (false, false) => say!(language, "중앙값이 낮은", "lowest median"),
    };
    let length = ranking.length;
    say!(
        language,
        "{order} {level} {length}곳",
        "the {length} {level} with the {order}"
    )
}

impl Turn<'_> {
    /// The reading of a question on prices. The other topics' answers begin with their own.
    pub(super) fn market_reading(&self) -> Option<String> {
        let language = self.language();
        let focus = self.focus;
        let understanding = self.understanding;
        if !understanding.market {
            return None;
        }
        let first = focus.deal.unwrap_or(DealKind::Sale);
        let kinds = std::iter::once(&first).chain(&understanding.other_deals);
        let kinds: Vec<_> = kinds
            .map(|kind| words::deal(Some(*kind), language))
            .collect();
        let targets = focus.targets();
        let subject = format!(
            "{} {} {}{}",
            listed(&targets),
            words::property(focus.property, language),
            kinds.join(", "),
            words::conditions(&focus.conditions(), language)
        );
        let mut parts = vec![subject.trim().to_owned()];
        if !focus.excluded.is_empty() {
            let places = listed(&focus.excluded);
            parts.push(say!(language, "{places} 제외", "without {places}"));
        }
        parts.push(match focus.view {
            View::Trend => say!(language, "월별 추이", "by month"),
            View::Ranking(asked) => ranking(asked, language),
            View::Figures if targets.len() > 1 => say!(language, "비교", "compared"),
            View::Figures => say!(language, "시세", "prices"),
        });
        let parts = parts.join(" · ");
        let mut reading = say!(language, "읽은 질문: {parts}", "Read as: {parts}");
        if focus.deal.is_none() && !understanding.asks_place {
            reading += &say!(
                language,
                "\n거래 유형을 정하지 않아 매매를 보여 드립니다.",
                "\nNo deal type was named, so these are sales."
            );
        }
        Some(reading)
    }

    /// Quotes back what was not applied.
    pub(super) fn unapplied_note(&self) -> Option<String> {
        let language = self.language();
        let understanding = self.understanding;
        let names = quoted(understanding.unknown_names.iter());
        let others = understanding.unapplied.iter();
        let others = quoted(others.filter(|words| !understanding.unknown_names.contains(words)));
        let mut lines = Vec::new();
        if !names.is_empty() {
            lines.push(say!(
                language,
                "자료에 없는 이름이라 수치를 드리지 못합니다: {names}",
                "The data does not know this name, so there are no figures for it: {names}"
            ));
            if !self.focus.choices.is_empty() {
                let nearest = listed(&self.focus.choices);
                lines.push(say!(
                    language,
                    "비슷한 이름: {nearest}",
                    "Did you mean: {nearest}"
                ));
            }
        }
        if !others.is_empty() {
            lines.push(say!(
                language,
                "적용하지 않은 말: {others} (자료에 없거나 읽지 못한 내용입니다)",
                "Not applied: {others} (the data does not tell, or I could not read it)"
            ));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// What to say in place of an answer.
    pub(super) fn guidance(&self) -> Option<String> {
        let language = self.language();
        let understanding = self.understanding;
        let has_choices = !self.focus.choices.is_empty() && understanding.intent == Intent::Unclear;
        let places = listed(&self.focus.choices);
        match understanding.intent {
            _ if understanding.asks_place && has_choices => Some(say!(
                language,
                "어느 곳을 말씀하시나요? {places}",
                "Which do you mean? {places}"
            )),
            _ if understanding.asks_place => Some(say!(
                language,
                "어느 지역이나 단지가 궁금하신가요? 예: 강남구, 화곡동",
                "Which area or complex? For example Gangnam-gu or Hwagok-dong."
            )),
            Intent::Unclear | Intent::Irrelevant => Some(say!(
                language,
                "부동산 시세, 대출, 임대차 법령, 계약서를 도와 드립니다. 예: 강남구 아파트 전세 시세",
                "I can help with home prices, loans, tenancy law and leases. For example: jeonse prices in Gangnam-gu"
            )),
            _ => None,
        }
    }
}
