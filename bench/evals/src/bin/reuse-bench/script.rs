//! The conversations to play.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use stepgraph_agents::reuse::Choice;

const MIX: [&[&str]; 6] = [
    &[
        "강남구 아파트",
        "강남구 분석",
        "서초구 아파트",
        "강남구 대출",
        "강남구 위험도",
    ],
    &[
        "송파구 아파트 전세 시세",
        "그중 6억 이하만",
        "60㎡ 이상만",
        "제한 없이",
        "강동구랑 비교해줘",
    ],
    &[
        "마포구 아파트 시세",
        "전세는?",
        "월세는?",
        "위험도 분석해줘",
        "투자 수익률은?",
    ],
    &[
        "5억 전세자금 대출",
        "5.5억으로 올리면?",
        "연봉 7천이면?",
        "2억이면요?",
    ],
    &[
        "전세금 인상 한도는?",
        "보증금 얼마나 올릴 수 있어?",
        "계약갱신 요구할 수 있나요?",
        "전세금 인상 한도 다시 알려줘",
    ],
    &[
        "노원구 아파트 시세",
        "도봉구는?",
        "노원구로 다시",
        "이 가격으로 대출은?",
        "둘 다 말고 성북구 빌라",
    ],
];

#[derive(Deserialize)]
pub(crate) struct Conversation {
    pub turns: Vec<Turn>,
}

/// A message, or the answer to a question.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Turn {
    pub ask: Option<String>,
    pub answer: Option<Choice>,
    /// Since the conversation began.
    pub minute: f64,
    /// Files to put in the data folder first: where each goes, and where it comes from.
    pub files: BTreeMap<PathBuf, PathBuf>,
}

/// The built-in conversations, in which the person accepts every offer.
pub(crate) fn mix() -> Vec<Conversation> {
    let mut conversations = Vec::new();
    for messages in MIX {
        let mut turns = Vec::new();
        for message in messages {
            turns.push(Turn {
                ask: Some((*message).into()),
                ..Turn::default()
            });
            turns.push(Turn {
                answer: Some(Choice::UsePrevious),
                ..Turn::default()
            });
        }
        conversations.push(Conversation { turns });
    }
    conversations
}

/// Reads a file that has one conversation on each line.
pub(crate) fn read(path: &Path) -> Result<Vec<Conversation>> {
    let context = || format!("cannot read {}", path.display());
    let text = std::fs::read_to_string(path).with_context(context)?;
    let conversations = serde_json::Deserializer::from_str(&text).into_iter();
    let conversations: Vec<_> = conversations
        .collect::<Result<_, _>>()
        .with_context(context)?;
    ensure!(
        !conversations.is_empty(),
        "{} has no conversations",
        path.display()
    );
    Ok(conversations)
}
