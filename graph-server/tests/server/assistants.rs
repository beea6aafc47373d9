//! Assistants and their versions.

use futures_util::future::join_all;
use serde_json::{Value, json};
use stepgraph::{AnyGraph, Graph, MemoryCheckpointer, START, State};
use stepgraph_server::{Call, Limits, Server};

use crate::harness::{Client, Counter, counter, keys, server};

#[derive(Clone, Default, State)]
pub(crate) struct Seen {
    #[state(append)]
    calls: Vec<Value>,
}

/// The graph `echo`, which adds what its run was given to `calls`.
pub(crate) fn echo() -> Graph<Seen> {
    let mut graph = Graph::<Seen>::builder("echo");
    let node = graph.node_fn("note", |_, ctx| async move {
        let call = ctx.get::<Call>()?;
        let seen = json!({ "configurable": call.configurable, "context": call.context, "owner": call.owner });
        Ok(Seen::update().calls([seen]))
    });
    graph.edge(START, node);
    graph.build().unwrap()
}

pub(crate) fn column(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|each| each[field].clone())
        .collect()
}

/// Two servers on one database.
async fn replicas(limits: Limits) -> [Client; 2] {
    let database = MemoryCheckpointer::new();
    let replica = || {
        Server::new(MemoryCheckpointer::new(), database.store())
            .graph(counter())
            .limits(limits.clone())
    };
    [
        Client::start(replica()).await,
        Client::start(replica()).await,
    ]
}

#[tokio::test]
async fn a_run_gets_the_current_versions_settings_under_its_own() {
    let client = Client::start(server().graph(echo())).await;
    let config = |model| json!({ "configurable": { "model": model, "tone": "dry" } });
    let assistant = json!({ "graph_id": "echo", "assistant_id": "a", "config": config("old"), "context": { "locale": "ko", "unit": "m" } });
    client.post("/assistants", assistant).await.ok();
    let patched = client
        .patch("/assistants/a", json!({ "config": config("new") }))
        .await
        .ok();
    assert_eq!(patched["version"], 2);

    let run = json!({ "assistant_id": "a", "input": {}, "config": { "configurable": { "tone": "warm" } }, "context": { "unit": "ft" } });
    let seen = async || client.post("/runs/wait", run.clone()).await.ok()["calls"][0].take();
    assert_eq!(
        seen().await["configurable"],
        json!({ "model": "new", "tone": "warm" })
    );
    assert_eq!(
        seen().await["context"],
        json!({ "locale": "ko", "unit": "ft" })
    );
    client
        .post("/assistants/a/latest", json!({ "version": 1 }))
        .await
        .ok();
    assert_eq!(seen().await["configurable"]["model"], "old");
    assert_eq!(
        client.patch("/assistants/a", json!({})).await.ok()["version"],
        3
    );

    client.delete("/assistants/a").await.ok();
    client
        .post("/runs/wait", run)
        .await
        .fails(404, "assistant `a`");
    client.create_assistant("a", "echo").await;
    client
        .post("/assistants/a/latest", json!({ "version": 2 }))
        .await
        .fails(404, "version 2");
}

#[tokio::test]
async fn bad_requests_are_refused_and_change_nothing() {
    let client = Client::start(server()).await;
    let created = client.create_assistant("a", "counter").await;
    let large = "x".repeat(300_000);
    for (method, path, body, status, words) in [
        ("POST", "", json!({}), 422, "graph_id"),
        (
            "POST",
            "",
            json!({ "graph_id": "none" }),
            404,
            "graph `none`",
        ),
        (
            "POST",
            "",
            json!({ "graph_id": "counter", "assistant_id": "a" }),
            409,
            "exists",
        ),
        (
            "POST",
            "",
            json!({ "graph_id": "counter", "assistant_id": "counter" }),
            409,
            "exists",
        ),
        (
            "POST",
            "",
            json!({ "graph_id": "counter", "assistant_id": "" }),
            422,
            "1 to 128",
        ),
        (
            "POST",
            "",
            json!({ "graph_id": "counter", "colour": 1 }),
            422,
            "colour",
        ),
        (
            "PATCH",
            "/a",
            json!({ "graph_id": "none" }),
            404,
            "graph `none`",
        ),
        (
            "PATCH",
            "/a",
            json!({ "context": { "text": large } }),
            422,
            "at most",
        ),
        (
            "PATCH",
            "/a",
            json!({ "config": { "recursion_limit": "many" } }),
            422,
            "recursion_limit",
        ),
        ("PATCH", "/none", json!({}), 404, "`none`"),
        ("PATCH", "/counter", json!({}), 409, "system assistant"),
        ("DELETE", "/counter", json!({}), 409, "system assistant"),
        ("DELETE", "/none", json!({}), 404, "`none`"),
        (
            "DELETE",
            "/a?delete_threads=true",
            json!({}),
            422,
            "delete_threads",
        ),
        (
            "POST",
            "/a/latest",
            json!({ "version": 9 }),
            404,
            "version 9",
        ),
        ("POST", "/none/versions", json!({}), 404, "`none`"),
        (
            "POST",
            "/search",
            json!({ "sort_by": "colour" }),
            422,
            "colour",
        ),
        (
            "POST",
            "/search",
            json!({ "select": ["colour"] }),
            422,
            "colour",
        ),
        ("POST", "/search", json!({ "limit": 1001 }), 422, "limit"),
        ("POST", "/count", json!({ "colour": 1 }), 422, "colour"),
        ("GET", "/a/graph?xray=deep", json!({}), 422, "xray"),
        ("GET", "/none/schemas", json!({}), 404, "`none`"),
        ("GET", "/a/subgraphs/add", json!({}), 404, "subgraph `add`"),
    ] {
        let path = format!("/assistants{path}");
        client
            .send(method, &path, body.to_string())
            .await
            .fails(status, words);
    }
    assert_eq!(client.get("/assistants/a").await.ok(), created);
    assert_eq!(client.post("/assistants/count", json!({})).await.ok(), 2);
}

#[tokio::test]
async fn a_search_sorts_pages_and_selects_among_the_owners_own() {
    let client = Client::start(server().authenticator(keys(&["ada", "bo"]))).await;
    let ada = client.as_owner("ada");
    for name in ["beta", "search", "alpha"] {
        let assistant = json!({ "graph_id": "counter", "assistant_id": name, "name": name });
        ada.post("/assistants", assistant).await.ok();
    }
    let search = json!({ "sort_by": "name", "sort_order": "asc", "limit": 2, "offset": 1, "select": ["name"] });
    let page = ada.post("/assistants/search", search).await;
    assert_eq!(
        page.ok(),
        json!([{ "name": "beta" }, { "name": "counter" }])
    );
    assert_eq!(page.headers["x-pagination-next"], "3");
    assert_eq!(ada.get("/assistants/search").await.ok()["name"], "search");

    let bo = client.as_owner("bo");
    let found = bo.post("/assistants/search", json!({})).await.ok();
    assert_eq!(column(&found, "assistant_id"), json!(["counter"]));
    bo.get("/assistants/beta").await.fails(404, "beta");
    bo.delete("/assistants/beta").await.fails(404, "beta");
}

#[tokio::test(flavor = "multi_thread")]
async fn replicas_lose_no_version_and_keep_the_quota() {
    let mut limits = Limits::default();
    limits.assistants_per_owner = 5;
    let replicas = replicas(limits).await;
    let at_once = async |method: &'static str, path: &'static str, body: fn(usize) -> Value| {
        let requests = (0..12).map(|n| {
            let client = replicas[n % 2].clone();
            tokio::spawn(async move { client.send(method, path, body(n).to_string()).await.status })
        });
        let statuses = join_all(requests).await.into_iter();
        statuses
            .filter(|status| *status.as_ref().unwrap() == 200)
            .count()
    };
    assert_eq!(
        at_once(
            "POST",
            "/assistants",
            |_| json!({ "graph_id": "counter", "assistant_id": "a" })
        )
        .await,
        1
    );
    assert_eq!(
        at_once(
            "PATCH",
            "/assistants/a",
            |n| json!({ "metadata": { n.to_string(): true } })
        )
        .await,
        12
    );
    let versions = replicas[0]
        .post("/assistants/a/versions", json!({ "limit": 20 }))
        .await
        .ok();
    assert_eq!(
        column(&versions, "version"),
        (1..=13).rev().collect::<Value>()
    );
    assert_eq!(versions[0]["metadata"].as_object().unwrap().len(), 12);

    assert_eq!(
        at_once("POST", "/assistants", |_| json!({ "graph_id": "counter" })).await,
        4
    );
    replicas[0]
        .post("/assistants", json!({ "graph_id": "counter" }))
        .await
        .fails(429, "at most 5");
    replicas[1].delete("/assistants/a").await.ok();
    replicas[0]
        .post("/assistants", json!({ "graph_id": "counter" }))
        .await
        .ok();
}

#[tokio::test]
async fn schemas_are_the_graphs_own_and_subgraphs_are_listed() {
    let nest = |name: &str, inner: Graph<Counter>| {
        let mut graph = Graph::<Counter>::builder(name);
        let node = graph.node(inner);
        graph.edge(START, node);
        graph.build().unwrap()
    };
    let input = json!({ "properties": { "count": { "type": "integer" } }, "required": ["count"] });
    let outer = AnyGraph::from(nest("outer", nest("middle", counter())));
    let client =
        Client::start(server().any_graph(outer.with_input_schema(input.clone()).unwrap())).await;

    let schemas = client.get("/assistants/outer/schemas").await.ok();
    assert_eq!(schemas["input_schema"], input);
    assert_eq!(
        schemas["output_schema"]["properties"]["count"]["default"],
        0
    );
    for (path, names) in [
        ("", vec!["middle"]),
        ("?recurse=1", vec!["middle", "middle|counter"]),
        ("/middle%7Ccounter", vec!["middle|counter"]),
    ] {
        let found = client
            .get(&format!("/assistants/outer/subgraphs{path}"))
            .await
            .ok();
        assert_eq!(found.as_object().unwrap().keys().collect::<Vec<_>>(), names);
        assert!(found[names[0]]["state_schema"]["properties"]["count"].is_object());
    }
}
