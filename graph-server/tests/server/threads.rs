//! Threads: their records, searches, states, lifetimes, signals and children.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepgraph::{
    AnyGraph, Archive, Context, Graph, MemoryCheckpointer, NodeResult, Question, START, Signal,
    State, workflow,
};
use stepgraph_server::{Limits, Server};

use crate::harness::{Client, Counter, counter, keys, server};

#[derive(Signal, Serialize, Deserialize)]
struct Paid {
    cents: u64,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Approve {}

#[workflow]
async fn invoice(owed: u64, ctx: &Context) -> NodeResult<u64> {
    Ok(owed - ctx.signal::<Paid>("payment").await?.cents)
}

#[workflow]
async fn order(owed: u64, ctx: &Context) -> NodeResult<u64> {
    let bill = ctx.spawn("bill", &invoice(), owed).id("bill").await?;
    Ok(bill.result().await?)
}

fn with_workflows() -> Server {
    server()
        .any_graph(invoice().receives::<Paid>())
        .any_graph(order())
}

/// Its node `inner` is a subgraph, whose node `ask` waits for an answer.
fn nested() -> Graph<Counter> {
    let mut inner = Graph::<Counter>::builder("inner");
    let ask = inner.node_fn("ask", |_, ctx| async move {
        ctx.interrupt("approve", Approve {}).await?;
        Ok(Counter::update())
    });
    inner.edge(START, ask);
    let mut outer = Graph::<Counter>::builder("nested");
    let inner = outer.node(inner.build().unwrap());
    outer.edge(START, inner);
    outer.build().unwrap()
}

impl Client {
    async fn create_thread(&self, id: &str, metadata: Value) -> Value {
        self.post("/threads", json!({ "thread_id": id, "metadata": metadata }))
            .await
            .ok()
    }

    async fn run_on(&self, id: &str, graph: &str, input: Value) -> Value {
        let run = json!({ "assistant_id": graph, "input": input, "if_not_exists": "create" });
        self.post(&format!("/threads/{id}/runs/wait"), run)
            .await
            .ok()
    }

    /// Gives the thread a run that does not begin.
    async fn make_busy(&self, id: &str) {
        let run = json!({ "assistant_id": "counter", "input": {}, "after_seconds": 3600, "if_not_exists": "create" });
        self.post(&format!("/threads/{id}/runs"), run).await.ok();
    }

    /// The ids that a search finds, joined by spaces.
    async fn found(&self, search: Value) -> String {
        let threads = self.post("/threads/search", search).await.ok();
        let ids = column(&threads, "/thread_id");
        let ids: Vec<_> = ids.iter().map(|id| id.as_str().unwrap()).collect();
        ids.join(" ")
    }

    async fn until_found(&self, search: Value, ids: &str) {
        let poll = async {
            while self.found(search.clone()).await != ids {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let in_time = tokio::time::timeout(Duration::from_secs(60), poll).await;
        assert!(in_time.is_ok(), "{search} never found `{ids}`");
    }
}

fn column(list: &Value, pointer: &str) -> Vec<Value> {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| row.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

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
