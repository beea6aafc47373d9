//! What the routes of runs refuse, and in which words.

use serde_json::json;

use crate::run_rig::*;

#[tokio::test]
async fn bad_bodies_are_refused_by_name_and_begin_nothing() {
    let client = Rig::new().start().await;
    client
        .post("/threads", json!({ "thread_id": "t" }))
        .await
        .ok();
    let with_command = |command| json!({ "input": null, "command": command });
    for (options, words) in [
        (json!({ "assistant_id": null }), "assistant_id"),
        (json!({ "surprise": 1 }), "surprise"),
        (json!({ "input": { "tusk": "" } }), "tusk"),
        (json!({ "after_seconds": -1 }), "after_seconds"),
        (json!({ "after_seconds": 1e18 }), "after_seconds"),
        (json!({ "feedback_keys": ["score"] }), "feedback_keys"),
        (json!({ "langsmith_tracer": {} }), "langsmith_tracer"),
        (json!({ "on_completion": "delete" }), "on_completion"),
        (
            json!({ "durability": "sync", "checkpoint_during": false }),
            "checkpoint_during",
        ),
        (
            json!({ "config": { "recursion_limit": 10_001 } }),
            "recursion_limit",
        ),
        (
            json!({ "config": { "max_concurrency": 0 } }),
            "max_concurrency",
        ),
        (json!({ "interrupt_before": "nowhere" }), "nowhere"),
        (json!({ "webhook": "no address" }), "webhook"),
        (json!({ "command": { "goto": "work" } }), "not both"),
        (with_command(json!({ "goto": "nowhere" })), "nowhere"),
        (with_command(json!({ "goto": { "node": "work" } })), "goto"),
        (
            with_command(json!({ "goto": "work", "resume": 1 })),
            "not both",
        ),
        (with_command(json!({ "update": 1 })), "update"),
        (with_command(json!({ "graph": "__parent__" })), "graph"),
    ] {
        for route in ["", "/wait", "/stream"] {
            let reply = client
                .post(
                    &format!("/threads/t/runs{route}"),
                    job("x", options.clone()),
                )
                .await;
            reply.fails(422, words);
        }
    }
    assert_eq!(client.get("/threads/t/runs").await.ok(), json!([]));
}

#[tokio::test]
async fn each_route_names_what_is_missing_or_wrong() {
    let client = Rig::new().start().await;
    client
        .post("/threads", json!({ "thread_id": "t" }))
        .await
        .ok();
    let body = json!({ "assistant_id": "job", "input": {} });
    client
        .post("/threads/none/runs", body.clone())
        .await
        .fails(404, "thread");
    client
        .post("/runs", json!({ "assistant_id": "none" }))
        .await
        .fails(404, "assistant");
    for route in ["runs", "stream"] {
        client
            .get(&format!("/threads/none/{route}"))
            .await
            .fails(404, "thread");
    }
    for id in ["none".to_owned(), "x".repeat(2000), "%00".to_owned()] {
        for (method, route) in [
            ("GET", ""),
            ("DELETE", ""),
            ("GET", "/join"),
            ("GET", "/stream"),
            ("POST", "/cancel"),
        ] {
            client
                .send(method, &format!("/threads/t/runs/{id}{route}"), ())
                .await
                .fails(404, "run");
        }
    }
    client
        .get("/threads/t/runs?limit=1001")
        .await
        .fails(422, "limit");
    client
        .get("/threads/t/runs?status=asleep")
        .await
        .fails(422, "status");
    client
        .get("/threads/t/stream?stream_modes=all")
        .await
        .fails(422, "all");
    client
        .post("/threads/t/runs/none/cancel?action=undo", json!({}))
        .await
        .fails(422, "action");
    client
        .post("/runs/cancel", json!({}))
        .await
        .fails(422, "status");
    client
        .post("/runs/cancel", json!({ "run_ids": ["a"] }))
        .await
        .fails(422, "thread_id");
    client
        .post(
            "/runs/cancel",
            json!({ "thread_id": "t", "run_ids": ["a"] }),
        )
        .await
        .fails(404, "run");
    client
        .post("/runs/batch", json!([]))
        .await
        .fails(422, "1 to 1000");
    client
        .post("/runs/batch", body.clone())
        .await
        .fails(422, "does not fit");
    let kept = job("x", json!({ "on_completion": "keep" }));
    client
        .post("/runs/batch", json!([kept, { "assistant_id": "none" }]))
        .await
        .fails(404, "assistant");
    assert_eq!(
        client
            .post("/threads/search", json!({}))
            .await
            .ok()
            .as_array()
            .unwrap()
            .len(),
        1
    );

    client.get("/ready").await.ok();
    client.service.drain().await;
    client.post("/runs", body).await.fails(503, "draining");
    client.get("/ready").await.fails(503, "draining");
}
