//! The store's routes.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use stepgraph::store::Embedder;
use stepgraph::{ManualClock, MemoryCheckpointer, NodeResult, async_trait};
use stepgraph_server::Server;

use crate::assistants::column;
use crate::harness::{Client, counter, server};

#[tokio::test]
async fn filters_compare_combine_and_look_inside() {
    let client = Client::start(server()).await;
    for (key, value) in [
        (
            "ada",
            json!({ "age": 36, "home": { "city": "Seoul", "floor": 3 } }),
        ),
        ("bo", json!({ "age": 7.0, "home": { "city": "Busan" } })),
        ("cy", json!({ "tags": ["x"] })),
    ] {
        client
            .put(
                "/store/items",
                json!({ "namespace": ["people"], "key": key, "value": value }),
            )
            .await
            .ok();
    }
    for (filter, keys) in [
        (json!({ "age": 7 }), json!(["bo"])),
        (json!({ "age": { "$gt": 7, "$lte": 36 } }), json!(["ada"])),
        (json!({ "age": { "$ne": 7 } }), json!(["ada", "cy"])),
        (json!({ "age": { "$in": [1, 36] } }), json!(["ada"])),
        (
            json!({ "age": { "$nin": [36], "$exists": true } }),
            json!(["bo"]),
        ),
        (json!({ "home": { "city": "Seoul" } }), json!(["ada"])),
        (
            json!({ "home": { "floor": { "$gte": 3 } } }),
            json!(["ada"]),
        ),
        (json!({ "home.city": { "$lt": "C" } }), json!(["bo"])),
        (json!({ "home": { "$eq": { "city": "Seoul" } } }), json!([])),
        (
            json!({ "$or": [{ "age": 7 }, { "tags": ["x"] }] }),
            json!(["bo", "cy"]),
        ),
        (
            json!({ "$and": [{ "age": { "$gt": 1 } }, { "$not": { "age": 7 } }] }),
            json!(["ada"]),
        ),
    ] {
        let found = client
            .post("/store/items/search", json!({ "filter": filter }))
            .await
            .ok();
        assert_eq!(column(&found["items"], "key"), keys, "{filter}");
    }
}

#[tokio::test]
async fn bad_requests_are_refused() {
    let client = Client::start(server()).await;
    for (field, value, words) in [
        ("namespace", json!(["stepgraph-server"]), "the first is not"),
        ("namespace", json!(["a.b"]), "no dot"),
        ("namespace", json!([""]), "empty label"),
        ("key", json!("k".repeat(400)), "limit"),
        ("ttl", json!(-1), "ttl"),
        ("ttl", json!(1e300), "ttl"),
        ("index", json!(["parts[0]"]), "index"),
        ("index", json!("title"), "index"),
        ("colour", json!(1), "colour"),
    ] {
        let mut item = json!({ "namespace": ["a"], "key": "k", "value": {} });
        item[field] = value;
        client.put("/store/items", item).await.fails(422, words);
    }
    for (search, words) in [
        (json!({ "filter": { "a": { "$regex": "x" } } }), "$regex"),
        (json!({ "filter": { "$or": {} } }), "a list"),
        (json!({ "filter": { "a": { "$gt": [] } } }), "a number"),
        (json!({ "query": "x" }), "no embedder"),
    ] {
        client
            .post("/store/items/search", search)
            .await
            .fails(422, words);
    }
    client
        .get("/store/items?namespace=a")
        .await
        .fails(422, "key");
    client.delete("/store/items").await.fails(422, "namespace");
    client
        .post("/store/namespaces", json!({ "limit": 1001 }))
        .await
        .fails(422, "limit");
}

#[tokio::test]
async fn a_read_renews_an_item_only_if_asked_to() {
    let database = MemoryCheckpointer::new();
    let clock = ManualClock::new(std::time::SystemTime::now());
    let store = database.store().with_clock(clock.clone());
    let client = Client::start(Server::new(database, store)).await;
    for key in ["got", "left", "searched"] {
        let item = json!({ "namespace": [key], "key": key, "value": {}, "ttl": 10 });
        client.put("/store/items", item).await.ok();
    }
    clock.advance(Duration::from_secs(9 * 60));
    client
        .get("/store/items?namespace=got&key=got&refresh_ttl=1")
        .await
        .ok();
    client
        .get("/store/items?namespace=left&key=left")
        .await
        .ok();
    client
        .post(
            "/store/items/search",
            json!({ "namespace_prefix": ["searched"], "refresh_ttl": true }),
        )
        .await
        .ok();
    clock.advance(Duration::from_secs(9 * 60));
    let found = client.post("/store/items/search", json!({})).await.ok();
    assert_eq!(column(&found["items"], "key"), json!(["got", "searched"]));
}

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Embedder for Recorder {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        self.0.lock().extend_from_slice(texts);
        Ok(vec![vec![1.0]; texts.len()])
    }
}

#[tokio::test]
async fn the_embedder_gets_only_what_users_index_and_searches_only_their_items() {
    let database = MemoryCheckpointer::new();
    let embedded = Recorder::default();
    let store = database.store().with_embedder(embedded.clone());
    let client = Client::start(Server::new(database, store).graph(counter())).await;
    client.create_assistant("a", "counter").await;
    client
        .post(
            "/threads",
            json!({ "thread_id": "t", "metadata": { "topic": "private" } }),
        )
        .await
        .ok();
    client
        .post(
            "/threads/t/runs/crons",
            json!({ "assistant_id": "a", "schedule": "0 0 1 1 *" }),
        )
        .await
        .ok();
    client
        .post("/runs/wait", json!({ "assistant_id": "a", "input": {} }))
        .await
        .ok();

    let value = json!({ "parts": [{ "text": "one" }, { "text": "two" }], "title": "three" });
    for index in [json!(false), json!(["parts[*].text"]), json!(null)] {
        let item = json!({ "namespace": ["zoo"], "key": "k", "value": value, "index": index });
        client.put("/store/items", item).await.ok();
    }
    assert_eq!(*embedded.0.lock(), ["one\ntwo", "one\ntwo\nthree"]);
    let found = client
        .post("/store/items/search", json!({ "limit": 1 }))
        .await
        .ok();
    assert_eq!(column(&found["items"], "namespace"), json!([["zoo"]]));
    assert_eq!(
        client.post("/store/namespaces", json!({})).await.ok()["namespaces"],
        json!([["zoo"]])
    );
}
