//! The `research` example, cut off at each of its writes.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use stepgraph::{ErrorKind, Phase, Workflow, async_trait};
use stepgraph_agents::model::{Chat, Model, ModelError, Reply, Request, Scripted, Tokens};

use probe::{Crash, Probe};

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../examples/examples/research.rs"]
mod example;
#[expect(dead_code, reason = "the runtime's own tests use the rest of it")]
#[path = "../../../graph-core/tests/runtime/probe.rs"]
mod probe;

/// The model's side of the trial. A request is known by its text, which no two of them share.
#[derive(Default)]
struct Bills {
    calls: usize,
    /// Answered since the last write.
    answered: Vec<String>,
    /// Answered before a write that was stored.
    recorded: BTreeSet<String>,
    paid_twice: Vec<String>,
}

struct Billed(Scripted, Arc<Mutex<Bills>>);

#[async_trait]
impl Model for Billed {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        let reply = self.0.reply(request, tokens).await;
        let text: String = request
            .messages
            .iter()
            .map(|message| &*message.content)
            .collect();
        let mut bills = self.1.lock();
        bills.calls += 1;
        if bills.recorded.contains(&text) {
            bills.paid_twice.push(text.clone());
        }
        bills.answered.push(text);
        reply
    }
}

/// Does whatever the thread needs next, and returns the report once there is one.
async fn go_on(workflow: &Workflow<String, String>) -> stepgraph::Result<Option<String>> {
    let thread = workflow.thread("t");
    let status = thread.status().await?;
    match status.phase() {
        _ if status.checkpoint().is_none() => {
            workflow.start("t", "Trains or flights?".into()).await?
        }
        Phase::Done => return Ok(status.state().output()),
        Phase::Running => thread.recover().await?,
        _ => {
            let question = status.question::<example::Clarify>()?;
            thread
                .resume(question.answer("Vienna to Paris.".into()))
                .await?
        }
    };
    Ok(None)
}

/// Returns the report, and the numbers of writes and of model calls.
async fn play(crash: Option<Crash>) -> Result<(String, usize, usize)> {
    let bills = Arc::new(Mutex::new(Bills::default()));
    let probe = Probe::default();
    probe.state.lock().crash = crash;
    let stored = bills.clone();
    probe.state.lock().on_stored = Some(Box::new(move || {
        let bills = &mut *stored.lock();
        bills.recorded.extend(bills.answered.drain(..));
    }));
    for _ in 0..6 {
        let model = Billed(stepgraph_examples::researching_model(), bills.clone());
        let workflow = example::deep_research(Chat::new(model))?.with_checkpointer(probe.clone());
        match go_on(&workflow).await {
            Ok(None) => {}
            Ok(Some(report)) => {
                let bills = bills.lock();
                ensure!(
                    bills.paid_twice.is_empty(),
                    "{crash:?}: {:?}",
                    bills.paid_twice
                );
                return Ok((report, probe.writes(), bills.calls));
            }
            Err(error) if error.kind() == ErrorKind::Storage => {
                probe.restart();
                bills.lock().answered.clear();
            }
            Err(error) => anyhow::bail!("{crash:?}: {error}"),
        }
    }
    anyhow::bail!("{crash:?}: the research does not end")
}

// With one thread, every reply that has come when a write begins is in that write.
#[tokio::test]
async fn research_that_is_cut_off_at_any_write_pays_for_no_recorded_call_twice() -> Result<()> {
    let (expected, writes, calls) = play(None).await?;
    assert_eq!(calls, 11);
    assert!(
        expected.contains("Vienna") && expected.contains("times of flights"),
        "{expected}"
    );
    for write in 0..writes {
        for stored in [false, true] {
            let (report, ..) = play(Some(Crash { write, stored })).await?;
            assert_eq!(report, expected, "write {write}, stored: {stored}");
        }
    }
    Ok(())
}
