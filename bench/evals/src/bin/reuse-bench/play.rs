//! Playing conversations through one assistant, and counting its searches and model calls.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use stepgraph::{Clock, ManualClock, SledCheckpointer, async_trait};
use stepgraph_agents::estate::{self, Assistant, ReplyStatus, Settings};
use stepgraph_agents::model::{Chat, Message, Model, ModelError, Reply, Request, Scripted, Tokens};
use stepgraph_agents::reuse::{Choice, Metrics};

use crate::folder::Folder;
use crate::script::Conversation;

/// Every conversation begins on 1 September 2026, this long after the Unix epoch.
const START: Duration = Duration::from_secs(1_788_220_800);

/// The cost and the replies of one play.
pub(crate) struct Played {
    pub metrics: Metrics,
    /// The requests that reached the model.
    pub model_calls: usize,
    pub time: Duration,
    /// Each message, with the reply that ended its turn.
    pub replies: Vec<(String, estate::Reply)>,
}

/// Stands in for a model: only the number of calls matters here.
struct SlowModel {
    replies: Scripted,
    latency: Duration,
}

#[async_trait]
impl Model for SlowModel {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        tokio::time::sleep(self.latency).await;
        self.replies.reply(request, tokens).await
    }
}

/// Gives a reply that fits the request's schema, so that no call is repeated.
fn mock_reply(request: &Request) -> Message {
    let Some(schema) = &request.schema else {
        return Message::assistant("In short.");
    };
    let has = |field: &str| schema["properties"].get(field).is_some();
    let reply = if has("score") {
        json!({ "score": 0.9 })
    } else if has("scores") {
        let prompt = request.messages.last().map_or("", |last| &last.content);
        let pairs: Vec<Json> = serde_json::from_str(prompt).unwrap_or_default();
        json!({ "scores": vec![0.9; pairs.len()] })
    } else {
        json!({ "intent": "unclear" })
    };
    Message::assistant(reply.to_string())
}

/// Plays each conversation in a thread of its own, one after another, on a new database.
pub(crate) async fn play(
    conversations: &[Conversation],
    mut settings: Settings,
    mut folder: Option<&mut Folder>,
    model_latency: Duration,
) -> Result<Played> {
    let clock = ManualClock::new(SystemTime::UNIX_EPOCH);
    let model_clock = clock.clone();
    let model = Scripted::from_fn(move |request| {
        if model_clock.now() == SystemTime::UNIX_EPOCH {
            return Err(ModelError::permanent("warming up"));
        }
        Ok(mock_reply(request))
    });
    settings.data = folder.as_ref().map(|folder| folder.path().into());
    settings.clock = Some(Arc::new(clock.clone()));
    settings.model = Some(Chat::new(SlowModel {
        replies: model.clone(),
        latency: model_latency,
    }));
    let database = tempfile::tempdir()?;
    let assistant = Assistant::new(settings, SledCheckpointer::open(database.path())?)?;

    // This reads the files before the timing. It leaves nothing to reuse, since its evidence has
    // expired by the start and the model refuses its calls.
    assistant.ask("warm-up", "종로구 투자").await?;
    let earlier_calls = model.requests().len();

    let began = Instant::now();
    let mut metrics = Vec::new();
    let mut replies = Vec::new();
    for (number, conversation) in conversations.iter().enumerate() {
        let thread = number.to_string();
        for (position, turn) in conversation.turns.iter().enumerate() {
            let Some(message) = &turn.ask else {
                continue;
            };
            for (name, origin) in &turn.files {
                let folder = folder.as_mut().context("`files` needs --data")?;
                folder.replace(name, origin)?;
            }
            let elapsed =
                Duration::try_from_secs_f64(60.0 * turn.minute).context("a wrong `minute`")?;
            let now = (SystemTime::UNIX_EPOCH + START).checked_add(elapsed);
            clock.set(now.context("a wrong `minute`")?);

            let asked = assistant.ask(&thread, message).await;
            let mut reply = asked.with_context(|| format!("the turn `{message}` failed"))?;
            if reply.status == ReplyStatus::Interrupted {
                // A question that the person ignores has saved nothing, so it takes its search.
                let next = conversation.turns.get(position + 1);
                let choice = next
                    .and_then(|next| next.answer)
                    .unwrap_or(Choice::SearchNew);
                reply = assistant.answer(&thread, choice).await?;
            }
            replies.push((message.clone(), reply));
        }
        metrics.push(assistant.metrics(&thread).await?);
        if let Some(folder) = &mut folder {
            folder.restore()?;
        }
    }
    Ok(Played {
        metrics: metrics.into_iter().sum(),
        model_calls: model.requests().len() - earlier_calls,
        time: began.elapsed(),
        replies,
    })
}
