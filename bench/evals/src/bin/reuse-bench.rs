//! What reuse saves on a fixed mix of conversations. See docs/reuse.md.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::json;
use stepgraph::{NodeResult, SledCheckpointer, async_trait};
use stepgraph_agents::estate::{Assistant, ReplyStatus, Settings};
use stepgraph_agents::model::{Chat, Message, Model, ModelError, Reply, Request, Scripted, Tokens};
use stepgraph_agents::reuse::{Choice, Metrics};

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

#[derive(Parser)]
struct Arguments {
    /// The data folder [default: the sample]
    #[arg(long)]
    data: Option<PathBuf>,
    /// Milliseconds added to each search
    #[arg(long, default_value_t = 0)]
    source_latency: u64,
    /// Milliseconds added to each model call
    #[arg(long, default_value_t = 0)]
    model_latency: u64,
}

/// Stands in for a model: only the number of calls matters here.
struct Slow(Scripted, Duration);

#[async_trait]
impl Model for Slow {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(self.1).await;
        self.0.reply(request, tokens).await
    }
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let (arguments, mut figures) = (Arguments::parse(), Vec::new());
    for enabled in [false, true] {
        let (model, folder) = (
            Scripted::from_fn(|_| Ok(Message::assistant(r#"{"score": 0.9}"#))),
            tempfile::tempdir()?,
        );
        let mut settings = Settings::default();
        (settings.data, settings.policy.enabled) = (arguments.data.clone(), enabled);
        settings.source_latency = Duration::from_millis(arguments.source_latency);
        settings.model = Some(Chat::new(Slow(
            model.clone(),
            Duration::from_millis(arguments.model_latency),
        )));
        let assistant = Assistant::new(settings, SledCheckpointer::open(folder.path())?)?;
        // Reads the files, which both modes have to do once.
        assistant.ask("warm-up", "종로구 투자").await?;

        let (began, earlier_calls, mut metrics, mut seen) = (
            Instant::now(),
            model.requests().len(),
            Vec::new(),
            Vec::new(),
        );
        for conversation in MIX {
            for message in conversation {
                let mut reply = assistant.ask(conversation[0], message).await?;
                if reply.status == ReplyStatus::Interrupted {
                    reply = assistant
                        .answer(conversation[0], Choice::UsePrevious)
                        .await?;
                }
                seen.push((reply.market, reply.articles));
            }
            metrics.push(assistant.metrics(conversation[0]).await?);
        }
        let (seconds, sum) = (
            began.elapsed().as_secs_f64(),
            metrics.into_iter().sum::<Metrics>(),
        );
        let (calls, reusing) = (
            model.requests().len() - earlier_calls,
            sum.full_reuse + sum.partial_reuse,
        );
        println!(
            "{}",
            json!({ "reuse": enabled, "turns": sum.turns, "turns_reusing": reusing, "source_calls": sum.source_calls,
            "model_calls": calls, "seconds": seconds })
        );
        figures.push(seen);
    }
    if figures[0] == figures[1] {
        Ok(())
    } else {
        Err("reuse changed a figure".into())
    }
}
