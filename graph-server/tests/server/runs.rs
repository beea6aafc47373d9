//! The routes of runs: each way from pending to an end, and the limits.

use futures_util::FutureExt;
use serde_json::{Value, json};
use stepgraph::{AnyGraph, Context, Graph, START, State, Workflow};
use stepgraph_server::{Call, Limits};

use crate::harness::{Client, keys};
use crate::run_rig::*;

const NONE: Value = Value::Null;

#[tokio::test]
async fn a_run_goes_from_pending_through_running_to_each_of_its_ends() {
    let rig = Rig::new();
    let client = rig.start().await;
    let mut runs = Vec::new();
    for task in ["hold", "dropped", "fail", "hold again"] {
        runs.push(begin(&client, "t", job(task, NONE)).await);
    }
    let [held, dropped, failing, cancelled] = &runs[..] else {
        panic!()
    };
    until_begun(&rig, "t", "hold").await;
    assert_eq!(status(&client, held).await, "running");
    assert_eq!(status(&client, dropped).await, "pending");
    client.delete(held).await.fails(409, "has not ended");

    client
        .post(&format!("{dropped}/cancel"), json!({}))
        .await
        .ok();
    assert_eq!(status(&client, dropped).await, "interrupted");
    rig.gate.add_permits(1);
    assert_eq!(join(&client, held).await["log"], json!(["hold"]));
    assert_eq!(
        join(&client, failing).await["__error__"]["error"],
        "NodeError"
    );
    until_begun(&rig, "t", "hold again").await;
    client
        .post(&format!("{cancelled}/cancel?wait=1"), json!({}))
        .await
        .ok();

    let listed = client.get("/threads/t/runs").await.ok();
    let statuses: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|run| &run["status"])
        .collect();
    assert_eq!(statuses, ["interrupted", "error", "interrupted", "success"]);
    let rollback = format!("{held}/cancel?action=rollback");
    client
        .post(&rollback, json!({}))
        .await
        .fails(409, "has ended");
    client.delete(held).await.ok();
    client.get(held).await.fails(404, "run");
}

#[tokio::test]
async fn a_rollback_removes_the_run_and_its_input() {
    let rig = Rig::new();
    let client = rig.start().await;
    client
        .post("/threads/t/runs/wait", job("first", NONE))
        .await
        .ok();
    let run = begin(&client, "t", job("hold", NONE)).await;
    until_begun(&rig, "t", "hold").await;
    client
        .post(&format!("{run}/cancel?action=rollback&wait=1"), json!({}))
        .await
        .ok();
    client.get(&run).await.fails(404, "run");
    assert_eq!(
        client.get("/threads/t/state").await.ok()["values"]["task"],
        "first"
    );
}

#[tokio::test]
async fn an_answer_that_is_sent_twice_does_not_reach_the_next_question() {
    let rig = Rig::new();
    let client = rig.start().await;
    client
        .post("/threads/t/runs/wait", job("ask", NONE))
        .await
        .ok();
    let yes = command(json!({ "resume": true }));
    let first = begin(&client, "t", yes.clone()).await;
    assert_eq!(
        client.post("/threads/t/runs", yes.clone()).await.status,
        409
    );
    rig.gate.add_permits(1);
    assert_eq!(
        join(&client, &first).await["__interrupt__"][0]["value"]["round"],
        2
    );

    let closed = client
        .post(
            "/threads/t/runs/wait",
            command(json!({ "goto": "__end__" })),
        )
        .await
        .ok();
    assert_eq!(
        (&closed["log"], closed.get("__interrupt__")),
        (&json!([]), None)
    );
    client
        .post("/threads/t/runs", yes.clone())
        .await
        .fails(409, "no interrupt");
    let mut strict = yes;
    strict["strict_resume"] = json!(true);
    let failed = client.post("/threads/t/runs/wait", strict).await.ok();
    assert_eq!(failed["__error__"]["error"], "UnknownInterruptError");
}

#[tokio::test]
async fn of_two_runs_that_reject_one_is_accepted() {
    let rig = Rig::new();
    let (a, b) = (rig.start().await, rig.start().await);
    a.post("/threads", json!({ "thread_id": "t" })).await.ok();
    let body = job("hold", json!({ "multitask_strategy": "reject" }));
    let replies = tokio::join!(
        a.post("/threads/t/runs", body.clone()),
        b.post("/threads/t/runs", body.clone())
    );
    let mut statuses = [replies.0.status, replies.1.status];
    statuses.sort();
    assert_eq!(statuses, [200, 409]);
}

#[tokio::test]
async fn an_owner_gets_a_share_and_a_run_that_waits_for_room_is_cancelled_at_once() {
    let rig = Rig::new();
    let mut limits = Limits::default();
    limits.concurrency = 2;
    limits.open_runs = 4;
    let client = Client::start(
        rig.server()
            .limits(limits)
            .authenticator(keys(&["ada", "bo"])),
    )
    .await;
    let (ada, bo) = (client.as_owner("ada"), client.as_owner("bo"));
    let running = begin(&ada, "one", job("hold", NONE)).await;
    until_begun(&rig, "ada/one", "hold").await;
    let waiting = begin(&ada, "two", job("never", NONE)).await;
    ada.post("/runs", job("more", NONE))
        .await
        .fails(429, "too many");
    assert_eq!(
        bo.post("/runs/wait", job("quick", NONE)).await.ok()["seen"]["owner"],
        "bo"
    );

    bo.post("/runs/cancel", json!({ "status": "all" }))
        .await
        .ok();
    assert_eq!(status(&ada, &waiting).await, "pending");
    ada.post("/runs/cancel", json!({ "status": "pending" }))
        .await
        .ok();
    assert_eq!(status(&ada, &waiting).await, "interrupted");
    assert_eq!(status(&ada, &running).await, "running");
    assert_eq!(
        rig.graph()
            .thread("ada/two")
            .status()
            .await
            .unwrap()
            .checkpoint(),
        None
    );
    ada.post("/runs", job("more", NONE)).await.ok();
}

#[tokio::test]
async fn a_client_that_leaves_before_the_headers_cancels_its_run() {
    let rig = Rig::new();
    let client = rig.start().await;
    client
        .post("/threads", json!({ "thread_id": "t" }))
        .await
        .ok();
    let body = job("hold", json!({ "on_disconnect": "cancel" })).to_string();
    // On one thread, the task that accepts the run cannot have been polled yet.
    assert!(
        client
            .open("POST", "/threads/t/runs/stream", body)
            .now_or_never()
            .is_none()
    );
    until(async || client.get("/threads/t/runs").await.ok()[0]["status"] == "interrupted").await;
}

#[tokio::test]
async fn a_delayed_run_holds_up_no_other_and_options_reach_the_nodes() {
    let client = Rig::new().start().await;
    let later = begin(&client, "t", job("later", json!({ "after_seconds": 3600 }))).await;
    let options = json!({ "context": 7, "config": { "tags": ["x"] }, "checkpoint_during": false });
    let values = client
        .post("/threads/t/runs/wait", job("now", options))
        .await
        .ok();
    assert_eq!(values["log"], json!(["now"]));
    assert_eq!(
        values["seen"],
        json!({ "owner": null, "context": 7, "tags": ["x"] })
    );
    assert_eq!(status(&client, &later).await, "pending");
}

#[tokio::test]
async fn a_run_without_a_thread_outlasts_its_thread_and_its_server() {
    let rig = Rig::new();
    let client = rig.start().await;
    let run = client.post("/runs", job("alone", NONE)).await.ok();
    let values = join(&client, &path_of(&run)).await;
    client.service.drain().await;
    let client = rig.start().await;
    client
        .get(&format!("/threads/{}", run["thread_id"].as_str().unwrap()))
        .await
        .fails(404, "thread");
    assert_eq!(join(&client, &path_of(&run)).await, values);
    assert_eq!(values["log"], json!(["alone"]));
}

#[tokio::test]
async fn an_ended_run_is_forgotten_after_its_lifetime() {
    let mut limits = Limits::default();
    limits.run_lifetime = std::time::Duration::from_secs(1);
    let client = Client::start(Rig::new().server().limits(limits)).await;
    let run = begin(&client, "t", job("brief", NONE)).await;
    until(async || client.get(&run).await.status == 404).await;
    assert_eq!(
        client.get("/threads/t/state").await.ok()["values"]["log"],
        json!(["brief"])
    );
}

#[tokio::test]
async fn a_run_that_a_signal_begins_is_listed_followed_and_cancelled() {
    let rig = Rig::new();
    let client = Client::start(rig.server().authenticator(keys(&["ada"])))
        .await
        .as_owner("ada");
    for (thread, end) in [("finished", "success"), ("stopped", "interrupted")] {
        let runs = format!("/threads/{thread}/runs");
        client
            .post(&format!("{runs}/wait"), job("hold for a ring", NONE))
            .await
            .ok();
        rig.graph()
            .thread(format!("ada/{thread}"))
            .signal(Ring)
            .await
            .unwrap();
        until(async || client.get(&runs).await.ok().as_array().unwrap().len() == 2).await;
        let run = path_of(&client.get(&format!("{runs}?status=running")).await.ok()[0]);
        client
            .post(&format!("{run}/cancel?action=rollback"), json!({}))
            .await
            .fails(409, "by itself");
        if end == "success" {
            rig.gate.add_permits(1);
            assert_eq!(join(&client, &run).await["seen"]["owner"], "ada");
        } else {
            client.post(&format!("{run}/cancel"), json!({})).await.ok();
            assert_eq!(join(&client, &run).await["log"], json!([]));
        }
        assert_eq!(status(&client, &run).await, end);
        client.delete(&run).await.ok();
        assert_eq!(client.get(&runs).await.ok().as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_workflow_is_served_and_its_child_has_its_owner() {
    let child = Workflow::new("child", |number: u32, ctx: Context| async move {
        Ok((number * 2, ctx.get::<Call>()?.owner.clone()))
    });
    let child = child.unwrap();
    let callee = child.clone();
    let parent = Workflow::new("parent", move |number: u32, ctx: Context| {
        let callee = callee.clone();
        async move { Ok(ctx.spawn("double", &callee, number).await?.result().await?) }
    });
    let server = Rig::new()
        .bare_server()
        .any_graph(parent.unwrap())
        .any_graph(child);
    let ada = Client::start(server.authenticator(keys(&["ada"])))
        .await
        .as_owner("ada");
    let body =
        json!({ "assistant_id": "parent", "input": { "input": 21 }, "if_not_exists": "create" });
    ada.post("/threads/t/runs", body).await.ok();
    until(async || ada.get("/threads/t/state").await.ok()["values"]["finished"] == true).await;
    assert_eq!(
        ada.get("/threads/t/state").await.ok()["values"]["output"],
        json!([42, "ada"])
    );
}

#[derive(Clone, Default, State)]
struct Quote {
    amount: u64,
    margin: String,
}

#[tokio::test]
async fn a_private_field_is_neither_written_nor_read() {
    let mut graph = Graph::<Quote>::builder("quote");
    let price = graph.node_fn("price", |_, _| async {
        Ok(Quote::update().margin("secret").amount(5))
    });
    graph.edge(START, price);
    let public = json!({ "properties": { "amount": {} } });
    let graph = AnyGraph::from(graph.build().unwrap())
        .with_input_schema(public.clone())
        .unwrap();
    let server = Rig::new()
        .bare_server()
        .any_graph(graph.with_output_schema(public).unwrap());
    let client = Client::start(server).await;
    let write = json!({ "amount": 1, "margin": "none" });
    for entry in [
        json!({ "input": write }),
        json!({ "command": { "update": write } }),
    ] {
        let mut body = entry;
        body["assistant_id"] = json!("quote");
        client.post("/runs/wait", body).await.fails(422, "margin");
    }
    let modes = ["values", "updates", "tasks", "checkpoints", "debug"];
    let body = json!({ "assistant_id": "quote", "input": {}, "stream_mode": modes, "if_not_exists": "create" });
    let streamed = client.post("/threads/t/runs/stream", body).await;
    assert!(
        streamed.text.contains(r#""amount":5"#) && !streamed.text.contains("margin"),
        "{streamed:?}"
    );
    let run = path_of(&client.get("/threads/t/runs").await.ok()[0]);
    assert_eq!(join(&client, &run).await, json!({ "amount": 5 }));
}
