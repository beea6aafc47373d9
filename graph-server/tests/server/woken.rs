//! Work that goes on after its run has ended, and what is left when a thread expires.

use serde_json::{Value, json};

use crate::harness::Client;
use crate::run_rig::*;

async fn exists(client: &Client, thread: &str) -> bool {
    let found = client.post("/threads/search", json!({ "ids": [thread] }));
    found.await.ok() != json!([])
}

#[tokio::test]
async fn a_woken_run_has_the_settings_of_the_run_before_it() {
    let rig = Rig::new();
    let client = rig.start().await;
    let body = job("hold for a ring", json!({ "context": { "plan": "gold" } }));
    client.post("/threads/t/runs/wait", body).await.ok();
    rig.gate.add_permits(1);
    let ring = json!({ "name": "Ring" });
    client.post("/threads/t/signals", ring).await.ok();
    let seen = async || client.get("/threads/t").await.ok()["values"]["seen"].take();
    until(async || !seen().await.is_null()).await;
    assert_eq!(seen().await["context"], json!({ "plan": "gold" }));
}

#[tokio::test]
async fn a_temporary_thread_stays_until_its_waits_and_its_other_runs_are_over() {
    let rig = Rig::new();
    let client = rig.start().await;
    let body = job("hold for a ring", Value::Null);
    let run = client.post("/runs", body).await.ok();
    let thread = run["thread_id"].as_str().unwrap();
    join(&client, &path_of(&run)).await;
    let ring = json!({ "name": "Ring" });
    let signals = format!("/threads/{thread}/signals");
    client.post(&signals, ring).await.ok();
    rig.gate.add_permits(1);
    until(async || !exists(&client, thread).await).await;

    let first = client.post("/runs", job("hold", Value::Null)).await.ok();
    let thread = first["thread_id"].as_str().unwrap();
    let second = begin(&client, thread, job("next", Value::Null)).await;
    rig.gate.add_permits(1);
    assert_eq!(join(&client, &second).await["log"], json!(["hold", "next"]));
    until(async || !exists(&client, thread).await).await;
    let without_input = json!({ "assistant_id": "job" });
    client
        .post("/runs", without_input)
        .await
        .fails(422, "input");
}

#[tokio::test]
async fn an_expired_thread_takes_its_crons_with_it() {
    let client = Rig::new().start().await;
    client
        .post("/threads", json!({ "thread_id": "t" }))
        .await
        .ok();
    let metadata = json!({ "team": { "name": "blue", "size": 3 } });
    let cron = json!({ "assistant_id": "job", "schedule": "0 0 1 1 *", "input": {}, "metadata": metadata });
    client.post("/threads/t/runs/crons", cron).await.ok();
    let part = json!({ "metadata": { "team": { "name": "blue" } } });
    let count = async || client.post("/runs/crons/count", part.clone()).await.ok();
    assert_eq!(count().await, 1);
    let ttl = json!({ "ttl": { "ttl": 0.001 } });
    // The thread may be gone before the reply is made.
    client.patch("/threads/t", ttl).await;
    until(async || count().await == 0).await;
}

#[tokio::test]
async fn a_list_selects_and_an_ended_run_cannot_be_rolled_back() {
    let client = Rig::new().start().await;
    join(&client, &begin(&client, "t", job("x", Value::Null)).await).await;
    let runs = client.get("/threads/t/runs?select=run_id").await.ok();
    assert_eq!(runs[0].as_object().unwrap().len(), 1);
    let named = json!({ "thread_id": "t", "run_ids": [runs[0]["run_id"]] });
    let refused = client.post("/runs/cancel?action=rollback", named).await;
    refused.fails(409, "has ended");
}
