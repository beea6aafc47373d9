//! Threads: their records, searches, states, lifetimes, signals and children.

use std::time::Duration;

use serde_json::{Value, json};
use stepgraph::{AnyGraph, Archive, Graph, MemoryCheckpointer, START, State};
use stepgraph_server::{Limits, Server};

use crate::harness::{Client, counter, keys, server};
use crate::thread_rig::*;

#[tokio::test]
async fn a_thread_has_one_home_for_all_servers_and_the_archive() {
    let database = MemoryCheckpointer::new();
    let start = || Client::start(Server::new(database.clone(), database.store()).graph(counter()));
    let (first, second) = (start().await, start().await);
    let body = json!({ "thread_id": "t", "metadata": { "takes": "warfarin" } });
    let replies = tokio::join!(
        first.post("/threads", body.clone()),
        second.post("/threads", body)
    );
    assert_eq!(replies.0.status.min(replies.1.status), 200);
    assert_eq!(replies.0.status.max(replies.1.status), 409);
    let again = json!({ "thread_id": "t", "if_exists": "do_nothing" });
    assert_eq!(
        first.post("/threads", again).await.ok()["metadata"]["takes"],
        "warfarin"
    );

    assert!(Archive::new(database.clone()).delete("t").await.unwrap());
    assert_eq!(second.found(json!({})).await, "");
    assert_eq!(
        first.create_thread("t", json!({})).await["metadata"],
        json!({})
    );
}

#[tokio::test]
async fn threads_that_release_1_kept_in_the_store_move_out_of_it() {
    let database = MemoryCheckpointer::new();
    let store = database.store();
    for n in 0..70 {
        let namespace = ["stepgraph-server", "threads", "/"];
        store
            .put(&namespace, &format!("t{n}"), &json!({ "n": n }))
            .await
            .unwrap();
    }
    let client = Client::start(Server::new(database, store.clone()).graph(counter())).await;
    assert_eq!(client.post("/threads/count", json!({})).await.ok(), 70);
    assert_eq!(
        client.found(json!({ "metadata": { "n": 69 } })).await,
        "t69"
    );
    assert!(
        store
            .search(&["stepgraph-server"])
            .await
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn searches_filter_sort_select_and_extract() {
    let client = Client::start(server().graph(nested())).await;
    client
        .create_thread("b", json!({ "user": { "tags": ["x", "y"] } }))
        .await;
    client.run_on("c", "nested", json!({ "count": 7 })).await;
    client.make_busy("a").await;
    client.run_on("b", "counter", json!({ "count": 1 })).await;
    let cases = [
        (json!({}), "a c b"),
        (json!({ "sort_order": "asc", "offset": 1, "limit": 1 }), "c"),
        (json!({ "sort_by": "updated_at" }), "b a c"),
        (json!({ "sort_by": "thread_id", "offset": 1 }), "b a"),
        (
            json!({ "sort_by": "thread_id", "sort_order": "asc", "limit": 2 }),
            "a b",
        ),
        (
            json!({ "sort_by": "status", "sort_order": "asc", "offset": 1 }),
            "b c",
        ),
        (json!({ "status": "busy" }), "a"),
        (json!({ "metadata": { "user": { "tags": ["y"] } } }), "b"),
        (json!({ "metadata": { "graph_id": "counter" } }), "a b"),
        (json!({ "values": { "count": 7 } }), "c"),
        (json!({ "ids": ["b", "a", "none"], "status": "idle" }), "b"),
    ];
    for (search, ids) in cases {
        assert_eq!(client.found(search.clone()).await, ids, "{search}");
    }
    assert_eq!(
        client
            .post("/threads/count", json!({ "values": { "count": 2 } }))
            .await
            .ok(),
        1
    );
    let extract =
        json!({ "tag": "metadata.user.tags[-1]", "count": "values.count", "none": "values.a[0]" });
    let search = json!({ "ids": ["b"], "select": ["status"], "extract": extract });
    let extracted = json!({ "tag": "y", "count": 2, "none": null });
    let threads = client.post("/threads/search", search).await.ok();
    assert_eq!(
        threads,
        json!([{ "status": "idle", "extracted": extracted }])
    );
}

#[tokio::test]
async fn a_busy_thread_can_be_patched_and_deleted_but_not_edited_or_copied() {
    let client = Client::start(server()).await;
    client.make_busy("t").await;
    let keep_latest = json!({ "thread_ids": ["t"], "strategy": "keep_latest" });
    client
        .post("/threads/t/state", json!({}))
        .await
        .fails(409, "has not ended");
    client
        .post("/threads/t/copy", json!({}))
        .await
        .fails(409, "has not ended");
    client
        .post("/threads/prune", keep_latest)
        .await
        .fails(409, "has not ended");
    let quiet = client.with_header("prefer", "return=minimal");
    assert_eq!(
        quiet
            .patch("/threads/t", json!({ "metadata": { "a": 1 } }))
            .await
            .status,
        204
    );
    assert_eq!(
        client
            .found(json!({ "metadata": { "a": 1 }, "status": "busy" }))
            .await,
        "t"
    );
    client.delete("/threads/t").await.ok();
    assert_eq!(client.found(json!({})).await, "");
}

#[tokio::test]
async fn history_begins_with_an_empty_state_from_which_a_run_can_branch() {
    let client = Client::start(server()).await;
    client.run_on("t", "counter", json!({ "count": 5 })).await;
    let history = async |body| client.post("/threads/t/history", body).await.ok();
    let states = history(json!({})).await;
    assert_eq!(column(&states, "/metadata/step"), [1, 0, -1]);
    let empty = &states[2]["checkpoint"];
    assert_eq!(&states[1]["parent_checkpoint"], empty);
    assert_eq!(
        history(json!({ "before": states[1]["checkpoint"] })).await,
        json!([states[2]])
    );
    assert_eq!(history(json!({ "before": empty })).await, json!([]));
    let selected = json!({ "limit": 2, "select": ["values.count"] });
    assert_eq!(
        history(selected).await,
        json!([{ "values": { "count": 6 } }, { "values": { "count": 5 } }])
    );
    let at_empty = json!({ "checkpoint": empty });
    assert_eq!(
        client
            .post("/threads/t/state/checkpoint", at_empty.clone())
            .await
            .ok(),
        states[2]
    );

    let run = json!({ "assistant_id": "counter", "input": {}, "checkpoint": empty });
    assert_eq!(
        client.post("/threads/t/runs/wait", run).await.ok()["count"],
        1
    );
    let copy = client.post("/threads/t/copy", json!({})).await.ok();
    assert_eq!(client.found(json!({ "limit": 1 })).await, copy["thread_id"]);
    let keep_latest = json!({ "thread_ids": ["t"], "strategy": "keep_latest" });
    client.post("/threads/prune", keep_latest).await.ok();
    assert_eq!(column(&history(json!({})).await, "/values/count"), [1]);
    client
        .post("/threads/t/state/checkpoint", at_empty)
        .await
        .fails(404, "checkpoint");
}

#[tokio::test]
async fn a_subgraph_is_read_through_the_checkpoint_of_its_task() {
    let client = Client::start(server().graph(nested())).await;
    client.run_on("t", "nested", json!({ "count": 3 })).await;
    let task = &client.get("/threads/t/state").await.ok()["tasks"][0];
    let at = |checkpoint: &Value| {
        client.post(
            "/threads/t/state/checkpoint",
            json!({ "checkpoint": checkpoint }),
        )
    };
    let inner = at(&task["checkpoint"]).await.ok();
    assert_eq!(
        (&inner["next"], &inner["values"]["count"]),
        (&json!(["ask"]), &json!(3))
    );
    assert_eq!(inner["tasks"][0]["interrupts"], task["interrupts"]);
    assert_eq!(
        client.get("/threads/t/state?subgraphs=1").await.ok()["tasks"][0]["state"],
        inner
    );
    at(&json!({ "checkpoint_ns": "inner:0" }))
        .await
        .fails(404, "inner:0");
}

#[derive(Clone, Default, State)]
struct Quote {
    price: u64,
    margin: String,
}

fn quotes(name: &str) -> Graph<Quote> {
    let mut graph = Graph::<Quote>::builder(name);
    let quote = graph.node_fn("quote", |_, _| async {
        Ok(Quote::update().price(9).margin("secret"))
    });
    graph.edge(START, quote);
    graph.build().unwrap()
}

#[tokio::test]
async fn a_private_field_is_not_read_written_or_searched() {
    let schema = json!({ "properties": { "price": {} } });
    let graph = AnyGraph::from(quotes("quotes"))
        .with_input_schema(schema.clone())
        .unwrap();
    let client = Client::start(server().any_graph(graph.with_output_schema(schema).unwrap())).await;
    client.run_on("t", "quotes", json!({})).await;
    let replies = [
        client.get("/threads/t").await,
        client
            .get("/threads/t/state?select=values.margin&select=metadata")
            .await,
        client.get("/threads/t/state/0").await,
        client.post("/threads/t/history", json!({})).await,
        client.post("/threads/t/copy", json!({})).await,
        client
            .patch(
                "/threads/t",
                json!({ "metadata": { "graph_id": "counter" } }),
            )
            .await,
        client
            .post(
                "/threads/search",
                json!({ "extract": { "m": "values.margin" } }),
            )
            .await,
    ];
    for reply in replies {
        let text = reply.ok().to_string();
        assert!(
            !text.contains("margin") && !text.contains("secret"),
            "{text}"
        );
    }
    let secret = json!({ "margin": "secret" });
    assert_eq!(client.found(json!({ "values": secret })).await, "");
    let by_write = json!({ "metadata": { "writes": { "quote": secret } } });
    assert_eq!(
        client.post("/threads/t/history", by_write).await.ok(),
        json!([])
    );
    client
        .post("/threads/t/state", json!({ "values": secret }))
        .await
        .fails(422, "margin");
    let supersteps = json!([{ "updates": [{ "values": secret, "as_node": "quote" }] }]);
    let create = json!({ "metadata": { "graph_id": "quotes" }, "supersteps": supersteps });
    client.post("/threads", create).await.fails(422, "margin");
}

#[tokio::test]
async fn a_thread_that_cannot_be_loaded_is_listed_and_deleted() {
    let database = MemoryCheckpointer::new();
    let other_program = quotes("counter").with_checkpointer(database.clone());
    other_program
        .thread("t")
        .start(Quote::update())
        .await
        .unwrap();
    let client =
        Client::start(Server::new(database.clone(), database.store()).graph(counter())).await;
    let listed = client.post("/threads/search", json!({})).await.ok();
    assert_eq!(column(&listed, "/status"), ["error"]);
    assert_eq!(client.get("/threads/t").await.ok(), listed[0]);
    client.get("/threads/t/state").await.fails(409, "field");
    client.delete("/threads/t").await.ok();
    assert_eq!(client.found(json!({})).await, "");
}

#[tokio::test]
async fn a_ttl_overrules_the_servers_lifetime() {
    let mut limits = Limits::default();
    limits.thread_lifetime = Some(Duration::from_millis(1));
    let short_lived = Client::start(server().limits(limits)).await;
    let hour = json!({ "thread_id": "kept", "ttl": { "ttl": 60 } });
    short_lived.post("/threads", hour).await.ok();
    // It may be gone before the reply is made.
    let created = short_lived.post("/threads", json!({})).await;
    assert!(matches!(created.status, 200 | 404));
    short_lived.until_found(json!({}), "kept").await;
    let ttl = &short_lived.get("/threads/kept?include=ttl").await.ok()["ttl"];
    assert_eq!(
        (&ttl["ttl_minutes"], &ttl["strategy"]),
        (&json!(60.0), &json!("delete"))
    );

    let quiet = short_lived.with_header("prefer", "return=minimal");
    quiet
        .patch("/threads/kept", json!({ "ttl": { "ttl": 0.001 } }))
        .await
        .ok();
    short_lived.until_found(json!({}), "").await;
}

#[tokio::test]
async fn an_owner_follows_and_signals_the_child_of_a_workflow() {
    let client = Client::start(with_workflows().authenticator(keys(&["ada", "bo"]))).await;
    let (ada, bo) = (client.as_owner("ada"), client.as_owner("bo"));
    for owner in [&ada, &bo] {
        owner.run_on("t", "order", json!({ "input": 10 })).await;
        owner
            .until_found(json!({ "status": "interrupted" }), "bill t")
            .await;
    }
    assert_eq!(
        column(&ada.get("/threads/t/children").await.ok(), "/thread_id"),
        ["bill"]
    );
    assert_eq!(ada.get("/threads/bill/parent").await.ok()["thread_id"], "t");
    ada.get("/threads/t/parent").await.fails(404, "parent");
    for (thread, kind, subject) in [("t", "child", "bill"), ("bill", "signal", "Paid")] {
        let wait = &ada.get(&format!("/threads/{thread}/waits")).await.ok()["waits"][0];
        assert_eq!(
            (&wait["kind"], &wait["subject"]),
            (&json!(kind), &json!(subject))
        );
    }

    let send = |name: &str, cents: Value| {
        ada.post(
            "/threads/bill/signals",
            json!({ "name": name, "value": { "cents": cents }, "id": "once" }),
        )
    };
    send("Refunded", json!(3)).await.fails(422, "Paid");
    send("Paid", json!("three")).await.fails(422, "Paid");
    assert_eq!(send("Paid", json!(3)).await.ok()["duplicate"], false);
    assert_eq!(send("Paid", json!(4)).await.ok()["duplicate"], true);
    ada.until_found(
        json!({ "status": "idle", "values": { "output": 7 } }),
        "bill t",
    )
    .await;

    assert_eq!(
        bo.post("/threads/t/cancel", json!({})).await.ok()["cancelled"],
        true
    );
    bo.until_found(
        json!({ "status": "idle", "values": { "finished": false } }),
        "bill t",
    )
    .await;
    assert_eq!(
        bo.post("/threads/t/cancel", json!({})).await.ok()["cancelled"],
        false
    );
    bo.create_thread("new", json!({})).await;
    bo.post("/threads/new/signals", json!({ "name": "Paid" }))
        .await
        .fails(409, "graph_id");
}
