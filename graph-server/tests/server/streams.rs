//! What the stream modes send, and a thread's own stream.

use futures_util::StreamExt;
use serde_json::{Value, json};
use stepgraph::Archive;

use crate::harness::{Client, Reply};
use crate::run_rig::*;

/// Reads a thread's stream until this many runs are done.
async fn read_until_done(response: axum::response::Response, runs: usize) -> Reply {
    let (parts, body) = response.into_parts();
    let mut chunks = body.into_data_stream();
    let mut text = String::new();
    while text.matches("run_done").count() < runs {
        text += std::str::from_utf8(&chunks.next().await.unwrap().unwrap()).unwrap();
    }
    Reply {
        status: parts.status.as_u16(),
        headers: parts.headers,
        text,
    }
}

fn names(events: &[(String, Value)]) -> Vec<&str> {
    events.iter().map(|(name, _)| name.as_str()).collect()
}

async fn stream(client: &Client, body: Value) -> Vec<(String, Value)> {
    client.post("/threads/t/runs/stream", body).await.events()
}

#[tokio::test]
async fn a_threads_stream_tells_of_a_run_that_a_signal_begins_and_can_be_resumed() {
    let rig = Rig::new();
    let client = rig.start().await;
    client
        .post("/threads/t/runs/wait", job("hold for a ring", Value::Null))
        .await
        .ok();
    let live = client.open("GET", "/threads/t/stream", ()).await;
    rig.gate.add_permits(1);
    rig.graph().thread("t").signal(Ring).await.unwrap();
    let live = read_until_done(live, 1).await;
    let events = live.events();
    assert_eq!(
        names(&events),
        ["metadata", "values", "updates", "values", "metadata"]
    );
    let run = format!(
        "/threads/t/runs/{}",
        events[0].1["run_id"].as_str().unwrap()
    );
    assert_eq!(status(&client, &run).await, "success");

    let first_id = live
        .text
        .lines()
        .find_map(|line| line.strip_prefix("id: "))
        .unwrap();
    let resumed = client.with_header("last-event-id", first_id);
    let rest = read_until_done(resumed.open("GET", "/threads/t/stream", ()).await, 1).await;
    assert_eq!(rest.events(), events[1..]);
}

#[tokio::test]
async fn a_task_has_its_input_after_a_pause_too_and_ends_with_its_error() {
    let client = Rig::new().start().await;
    let options = json!({ "interrupt_before": "work", "stream_mode": "checkpoints" });
    let events = stream(&client, job("fail", options)).await;
    assert_eq!(events[1].1["next"], json!(["work"]));
    assert_eq!(
        events[1].1["metadata"],
        json!({ "source": "input", "step": 0, "parents": {} })
    );

    let events = stream(
        &client,
        json!({ "assistant_id": "job", "stream_mode": "tasks" }),
    )
    .await;
    assert_eq!(names(&events), ["metadata", "tasks", "tasks", "error"]);
    assert_eq!(events[1].1["input"]["task"], "fail");
    assert!(
        events[2].1["error"]
            .as_str()
            .unwrap()
            .contains("told to fail")
    );
}

#[tokio::test]
async fn a_stream_whose_last_events_were_dropped_unread_still_ends() {
    let rig = Rig::new();
    let client = rig.start().await;
    let run = begin(&client, "t", job("hold", Value::Null)).await;
    until_begun(&rig, "t", "hold").await;
    let mut chunks = client
        .open("GET", &format!("{run}/stream"), ())
        .await
        .into_body()
        .into_data_stream();
    // The third poll finds nothing, and settles down to wait for the run's end.
    for _ in 0..2 {
        chunks.next().await.unwrap().unwrap();
    }
    assert!(futures_util::poll!(chunks.next()).is_pending());
    client.delete("/threads/t").await.ok();
    assert!(chunks.count().await > 0);
    assert!(Archive::new(rig.database).show("t").await.is_err());
}
