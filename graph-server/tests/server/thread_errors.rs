//! What the routes of threads refuse, and in which words.

use serde_json::{Value, json};

use crate::harness::{Client, keys, server};
use crate::thread_rig::*;

#[tokio::test]
async fn every_route_of_a_missing_or_foreign_thread_is_a_404() {
    let client = Client::start(server().authenticator(keys(&["ada", "bo"]))).await;
    client
        .as_owner("ada")
        .run_on("t", "counter", json!({}))
        .await;
    let bo = client.as_owner("bo");
    for route in ["", "/state", "/state/2", "/children", "/parent", "/waits"] {
        bo.get(&format!("/threads/t{route}"))
            .await
            .fails(404, "thread `t`");
    }
    for route in ["copy", "state", "state/checkpoint", "history", "cancel"] {
        bo.post(&format!("/threads/t/{route}"), json!({}))
            .await
            .fails(404, "thread `t`");
    }
    bo.post("/threads/t/signals", json!({ "name": "Paid" }))
        .await
        .fails(404, "thread `t`");
    bo.patch("/threads/t", json!({}))
        .await
        .fails(404, "thread `t`");
    bo.delete("/threads/t").await.fails(404, "thread `t`");
    assert_eq!(bo.found(json!({})).await, "");
    assert_eq!(bo.found(json!({ "ids": ["t", "ada/t"] })).await, "");
    assert_eq!(bo.post("/threads/count", json!({})).await.ok(), 0);
    let pruned = bo
        .post("/threads/prune", json!({ "thread_ids": ["t"] }))
        .await
        .ok();
    assert_eq!(pruned["pruned_count"], 0);
    assert_eq!(client.as_owner("ada").found(json!({})).await, "t");
}

#[tokio::test]
async fn options_that_cannot_be_honoured_are_refused_by_name() {
    let client = Client::start(with_workflows()).await;
    client.run_on("t", "counter", json!({})).await;
    let step = |update: Value| json!({ "thread_id": "new", "metadata": { "graph_id": "counter" }, "supersteps": [{ "updates": update }] });
    let add = json!({ "values": {}, "as_node": "add" });
    let many_ids = vec!["t"; 1001];
    let cases = [
        ("", json!({ "thread_id": "" }), "id"),
        ("", json!({ "colour": "red" }), "colour"),
        (
            "",
            json!({ "metadata": { "a": "x".repeat(20_000) } }),
            "metadata",
        ),
        ("", json!({ "ttl": { "ttl": 0 } }), "ttl"),
        ("", json!({ "ttl": { "ttl": 1e300 } }), "ttl"),
        (
            "",
            json!({ "ttl": { "ttl": 1, "strategy": "archive" } }),
            "archive",
        ),
        (
            "",
            json!({ "supersteps": [{ "updates": [add] }] }),
            "graph_id",
        ),
        ("", step(json!([add, add])), "exactly one"),
        (
            "",
            step(json!([{ "as_node": "add", "command": { "goto": "add" } }])),
            "command",
        ),
        ("", step(json!([{ "as_node": "nowhere" }])), "nowhere"),
        ("/search", json!({ "limit": 1001 }), "limit"),
        ("/search", json!({ "ids": many_ids }), "ids"),
        ("/search", json!({ "sort_by": "colour" }), "colour"),
        ("/search", json!({ "select": ["config"] }), "config"),
        (
            "/search",
            json!({ "extract": { "a": "values.b[x]" } }),
            "values.b[x]",
        ),
        ("/count", json!({ "status": "asleep" }), "asleep"),
        ("/prune", json!({}), "thread_ids"),
        ("/prune", json!({ "thread_ids": many_ids }), "thread_ids"),
        (
            "/t/state",
            json!({ "values": { "count": "many" } }),
            "count",
        ),
        (
            "/t/state",
            json!({ "checkpoint": { "checkpoint_ns": "inner:1" } }),
            "subgraph",
        ),
        (
            "/t/state/checkpoint",
            json!({ "select": ["colour"] }),
            "colour",
        ),
        ("/t/history", json!({ "limit": 1001 }), "limit"),
        ("/t/history", json!({ "before": 3 }), "before"),
    ];
    for (route, body, words) in cases {
        client
            .post(&format!("/threads{route}"), body)
            .await
            .fails(422, words);
    }
    client
        .get("/threads/t?include=colour")
        .await
        .fails(422, "colour");
    client
        .get("/threads/t/children?limit=1001")
        .await
        .fails(422, "limit");
    for id in ["1", "999", "first"] {
        client
            .get(&format!("/threads/t/state/{id}"))
            .await
            .fails(404, "checkpoint");
    }
    let half = |key: &str| json!({ "metadata": { key: "x".repeat(10_000) } });
    client.patch("/threads/t", half("a")).await.ok();
    client
        .patch("/threads/t", half("b"))
        .await
        .fails(422, "metadata");
    assert_eq!(client.found(json!({})).await, "t");
}
