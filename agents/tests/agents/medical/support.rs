//! What the medical assistant's tests share.

use stepgraph::MemoryCheckpointer;
use stepgraph_agents::medical::{AlertKind, Assistant, Reply, Settings};

use crate::support::Result;

pub(super) fn assistant(adjust: impl FnOnce(&mut Settings)) -> Result<Assistant> {
    let mut settings = Settings::default();
    adjust(&mut settings);
    Ok(Assistant::new(settings, MemoryCheckpointer::new())?)
}

/// The turns are separated by `|`, and the conversation is its own thread.
pub(super) async fn play(assistant: &Assistant, turns: &str) -> Result<Vec<Reply>> {
    let (thread, mut replies) = (
        turns
            .replace('\n', " ")
            .chars()
            .take(80)
            .collect::<String>(),
        Vec::new(),
    );
    for turn in turns.split('|') {
        replies.push(assistant.ask(&thread, turn).await?);
    }
    Ok(replies)
}

pub(super) async fn assert_alerts(
    assistant: &Assistant,
    cases: &[(&str, Option<AlertKind>)],
) -> Result {
    let mut wrong = Vec::new();
    for (turns, expected) in cases {
        let replies = play(assistant, turns).await?;
        let kinds: Vec<_> = replies
            .iter()
            .map(|reply| reply.alerts.first().map(|alert| alert.kind))
            .collect();
        let (last, earlier) = kinds.split_last().unwrap();
        wrong.extend(
            (last != expected || earlier.iter().any(Option::is_some))
                .then(|| format!("{turns}: {kinds:?}")),
        );
    }
    assert_eq!(wrong, [""; 0]);
    Ok(())
}
