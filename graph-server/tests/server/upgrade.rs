//! The runs that release 1 had accepted, stored here in its form.

use serde_json::{Value, json};
use stepgraph::{Checkpointer, Control};

use crate::harness::Client;
use crate::run_rig::*;

const NAMESPACE: &str = "stepgraph-server";

fn old_run(thread: &str, number: u32, task: &str, options: Value) -> Value {
    let time = format!("2026-01-01T00:00:0{number}.000000+00:00");
    json!({
        "run": {
            "run_id": format!("{thread}{number}"), "thread_id": thread, "assistant_id": "job",
            "created_at": time, "updated_at": time, "metadata": {},
            "multitask_strategy": "reject", "status": "pending",
        },
        "thread": { "owner": null, "id": thread },
        "entry": { "start": { "task": task } },
        "options": options,
    })
}

async fn put(rig: &Rig, kind: &str, old: &Value) {
    let text = |key: &str| old["run"][key].as_str().unwrap();
    rig.store
        .put(&[NAMESPACE, kind, text("thread_id")], text("run_id"), old)
        .await
        .unwrap();
}

/// Stores an open run, gives its thread the input with the run's mark, and stops before the node.
async fn put_begun(rig: &Rig, thread: &str, task: &str, options: Value) {
    put(rig, "open", &old_run(thread, 1, task, options)).await;
    let control = Control::new();
    control.drain();
    let mark = json!({ "run": format!("{thread}1"), "owner": null, "before": null });
    let run = rig.graph().thread(thread).start(Job::update().task(task));
    run.thread_metadata("stepgraph_run", &mark)
        .control(&control)
        .await
        .unwrap();
}

async fn put_cancel(rig: &Rig, how: &str, run: &str) {
    rig.store
        .put(&[NAMESPACE, "cancel", how], run, &())
        .await
        .unwrap();
}

async fn statuses(client: &Client, thread: &str) -> Vec<Value> {
    let runs = client.get(&format!("/threads/{thread}/runs")).await.ok();
    runs.as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|run| run["status"].clone())
        .collect()
}

#[tokio::test]
async fn each_kind_of_open_run_is_carried_out_once_by_two_servers_that_start_together() {
    let rig = Rig::new();
    put_begun(&rig, "a", "begun", json!({ "context": "kept" })).await;
    let mut short = old_run("a", 2, "large", json!({}));
    put(&rig, "large", &short).await;
    short["entry"] = json!("large");
    put(&rig, "open", &short).await;
    put(&rig, "open", &old_run("a", 3, "cancelled", json!({}))).await;
    put_cancel(&rig, "interrupt", "a3").await;
    put(&rig, "open", &old_run("a", 4, "last", json!({}))).await;
    for (thread, how) in [("stopped", "interrupt"), ("undone", "rollback")] {
        put_begun(&rig, thread, "never", json!({})).await;
        put_cancel(&rig, how, &format!("{thread}1")).await;
    }
    put_begun(&rig, "temporary", "alone", json!({ "temporary": true })).await;

    let (client, other) = tokio::join!(rig.start(), rig.start());
    until(async || {
        rig.store
            .search(&[NAMESPACE, "open"])
            .await
            .unwrap()
            .is_empty()
    })
    .await;
    until(async || {
        statuses(&client, "a").await == ["success", "success", "interrupted", "success"]
    })
    .await;
    other.service.drain().await;
    assert_eq!(
        join(&client, "/threads/a/runs/a1").await["seen"]["context"],
        "kept"
    );
    assert_eq!(
        join(&client, "/threads/a/runs/a4").await["log"],
        json!(["begun", "large", "last"])
    );
    assert_eq!(statuses(&client, "stopped").await, ["interrupted"]);
    assert_eq!(
        join(&client, "/threads/stopped/runs/stopped1").await["log"],
        json!([])
    );
    client
        .get("/threads/undone/runs/undone1")
        .await
        .fails(404, "run");
    assert_eq!(
        join(&client, "/threads/temporary/runs/temporary1").await["log"],
        json!(["alone"])
    );
    for gone in ["undone", "temporary"] {
        assert!(rig.database.summary(gone).await.unwrap().is_none());
    }
}

#[tokio::test]
async fn a_crash_before_the_old_record_is_removed_repeats_nothing() {
    let rig = Rig::new();
    let old = old_run("t", 1, "once", json!({}));
    for _ in 0..2 {
        put(&rig, "open", &old).await;
        let client = rig.start().await;
        assert_eq!(
            join(&client, "/threads/t/runs/t1").await["log"],
            json!(["once"])
        );
        assert_eq!(statuses(&client, "t").await, ["success"]);
        client.service.drain().await;
    }
}
