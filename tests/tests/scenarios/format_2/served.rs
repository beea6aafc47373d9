//! A server gives the replies that it gave, and carries its runs on.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use stepgraph::{ManualClock, Phase, Query};
use stepgraph_tests::format_2::served::{Client, until};
use stepgraph_tests::format_2::world::{Effect, World};
use stepgraph_tests::format_2::{Database, HOUR, time_of_crash};

use super::files::{assert_keeps, read_json};

#[derive(Deserialize)]
struct Exchange {
    method: String,
    path: String,
    body: Json,
    reply: Json,
}

pub(super) async fn check(name: &str, database: &Database) -> Result<()> {
    let archive = database.archive();
    let webhooks = Query::new().graph("stepgraph-webhook");
    let webhook = archive.list(&webhooks).await?.remove(0);
    let world = World::default();
    let clock = ManualClock::new(time_of_crash());
    let client = Client::start(database, &clock, &world).await?;
    for then in read_json::<Vec<Exchange>>(name, "replies.json")? {
        let reply = client.send(&then.method, &then.path, then.body).await?;
        assert_keeps(&reply, &then.reply, &then.path);
    }

    let paid = json!({ "name": "Paid", "value": { "cents": 1 } });
    client.post("/threads/waiting/signals", paid).await?;
    clock.advance(HOUR);
    for (thread, runs, task) in [
        ("cut-off", 1, "hang"),
        ("waiting", 2, "wait"),
        ("delayed", 1, "talk"),
        ("done", 2, "tick"),
    ] {
        let expected = json!({ "task": task, "owner": "ada", "context": { "tone": "terse" } });
        assert_eq!(client.output_after(thread, runs).await?, expected);
    }
    let mut cut_off: Vec<Effect> = read_json(name, "cut-off.json")?;
    cut_off.retain(|effect| effect.thread == "ada/cut-off");
    assert_eq!(world.effects(), cut_off);

    // The webhook's workflow is taken up, and sleeps once the drain has ended its wait for the run.
    until(async || Ok(archive.show(webhook.id()).await?.summary.tip() != webhook.tip())).await?;
    client.service.drain().await;
    let phase = archive.show(webhook.id()).await?.summary.phase();
    assert!(matches!(phase, Phase::Paused | Phase::Drained), "{phase:?}");
    Ok(())
}
