//! Crons, and the schedules that the engine has for them.

use serde_json::{Value, json};
use stepgraph::{Engine, MemoryCheckpointer};
use stepgraph_server::{Limits, Server};

use crate::assistants::{column, echo};
use crate::harness::{Client, counter, keys, server};
use crate::run_rig::until;

const YEARLY: &str = "0 0 1 1 *";
const EACH_SECOND: &str = "* * * * * *";

fn cron(assistant: &str, schedule: &str) -> Value {
    json!({ "assistant_id": assistant, "schedule": schedule, "input": {} })
}

fn path_of(cron: &Value) -> String {
    format!("/runs/crons/{}", cron["cron_id"].as_str().unwrap())
}

#[tokio::test]
async fn ticks_run_as_the_owner_with_the_assistants_present_settings() {
    let client = Client::start(server().graph(echo()).authenticator(keys(&["ada"])))
        .await
        .as_owner("ada");
    client.create_assistant("a", "echo").await;
    client.create_thread("t", json!({})).await;
    let created = client
        .post("/threads/t/runs/crons", cron("a", EACH_SECOND))
        .await
        .ok();
    client
        .patch("/assistants/a", json!({ "context": { "locale": "ko" } }))
        .await
        .ok();
    let wanted = json!({ "configurable": {}, "context": { "locale": "ko" }, "owner": "ada" });
    until(async || {
        let state = client.get("/threads/t/state").await.ok();
        state["values"]["calls"]
            .as_array()
            .is_some_and(|calls| calls.contains(&wanted))
    })
    .await;
    let runs = client.get("/threads/t/runs").await.ok();
    assert_eq!(runs[0]["metadata"]["cron_id"], created["cron_id"]);
}

#[tokio::test]
async fn the_threads_that_ticks_keep_are_the_owners() {
    let client = Client::start(server().authenticator(keys(&["ada", "bo"]))).await;
    let ada = client.as_owner("ada");
    let mut body = cron("counter", EACH_SECOND);
    body["on_run_completed"] = "keep".into();
    let created = ada.post("/runs/crons", body).await.ok();
    until(async || {
        ada.post("/threads/search", json!({ "values": { "count": 1 } }))
            .await
            .ok()[0]
            .is_object()
    })
    .await;

    let bo = client.as_owner("bo");
    assert_eq!(bo.post("/threads/search", json!({})).await.ok(), json!([]));
    assert_eq!(bo.post("/runs/crons/count", json!({})).await.ok(), 0);
    bo.get(&path_of(&created)).await.fails(404, "cron");
    bo.patch(&path_of(&created), json!({}))
        .await
        .fails(404, "cron");
    bo.delete(&path_of(&created)).await.fails(404, "cron");
}

#[tokio::test]
async fn a_cron_goes_with_its_thread_or_assistant_and_frees_the_quota() {
    let database = MemoryCheckpointer::new();
    let mut limits = Limits::default();
    limits.crons_per_owner = 3;
    let server = Server::new(database.clone(), database.store())
        .graph(counter())
        .limits(limits);
    let client = Client::start(server).await;
    client.create_assistant("a", "counter").await;
    client.create_thread("t", json!({})).await;
    client
        .post("/threads/t/runs/crons", cron("counter", YEARLY))
        .await
        .ok();
    client.post("/runs/crons", cron("a", YEARLY)).await.ok();
    let kept = client
        .post("/runs/crons", cron("counter", YEARLY))
        .await
        .ok();
    client
        .post("/runs/crons", cron("counter", YEARLY))
        .await
        .fails(429, "at most 3 crons");

    client.delete("/threads/t").await.ok();
    client.delete("/assistants/a").await.ok();
    client
        .post("/runs/crons", cron("counter", "never"))
        .await
        .fails(422, "never");
    let left = client.post("/runs/crons/search", json!({})).await.ok();
    assert_eq!(column(&left, "cron_id"), json!([kept["cron_id"]]));
    let schedules = Engine::new(database)
        .graph(counter())
        .schedules()
        .await
        .unwrap();
    assert_eq!(
        schedules.iter().map(|each| each.id()).collect::<Value>(),
        json!([kept["cron_id"]])
    );
}

#[tokio::test]
async fn an_update_moves_the_next_tick_and_a_null_takes_the_end_away() {
    let client = Client::start(server()).await;
    let path = path_of(
        &client
            .post("/runs/crons", cron("counter", YEARLY))
            .await
            .ok(),
    );
    let next = async |patch| client.patch(&path, patch).await.ok()["next_run_date"].take();
    let in_seoul = next(json!({ "schedule": "30 9 1 6 *", "timezone": "Asia/Seoul" })).await;
    assert!(
        in_seoul.as_str().unwrap().contains("-06-01T00:30:00"),
        "{in_seoul}"
    );
    assert_eq!(
        next(json!({ "end_time": "2001-01-01T09:00:00+09:00" })).await,
        Value::Null
    );
    assert_eq!(
        client.get(&path).await.ok()["end_time"],
        "2001-01-01T00:00:00.000000+00:00"
    );
    assert_eq!(next(json!({ "end_time": null })).await, in_seoul);
    assert_eq!(next(json!({ "enabled": false })).await, Value::Null);
}

#[tokio::test]
async fn bad_crons_are_refused_and_change_nothing() {
    let client = Client::start(server()).await;
    let mut created = client
        .post("/runs/crons", cron("counter", YEARLY))
        .await
        .ok();
    for (field, value, words) in [
        ("schedule", json!("every day"), "every day"),
        ("schedule", json!("0 0 30 2 *"), "no time"),
        ("timezone", json!("Mars/Olympus"), "Mars/Olympus"),
        ("end_time", json!("soon"), "end_time"),
        ("input", json!({ "count": "many" }), "count"),
        ("after_seconds", json!(5), "after_seconds"),
        ("multitask_strategy", json!("rollback"), "rollback"),
        ("colour", json!(1), "colour"),
    ] {
        let mut body = cron("counter", YEARLY);
        body[field] = value.clone();
        client.post("/runs/crons", body).await.fails(422, words);
        client
            .patch(&path_of(&created), json!({ field: value }))
            .await
            .fails(422, words);
    }
    client
        .post("/runs/crons", cron("none", YEARLY))
        .await
        .fails(404, "assistant");
    client
        .post("/threads/none/runs/crons", cron("counter", YEARLY))
        .await
        .fails(404, "thread");
    client
        .post("/runs/crons/search", json!({ "sort_by": "colour" }))
        .await
        .fails(422, "colour");
    client
        .patch("/runs/crons/%00", json!({}))
        .await
        .fails(404, "cron");

    let found = client.post("/runs/crons/search", json!({})).await.ok();
    created["now"] = found[0]["now"].clone();
    assert_eq!(found, json!([created]));
}
