//! Assistants as tools of the Model Context Protocol.

use serde_json::{Value, json};
use stepgraph::{Graph, START};

use crate::assistants::{column, echo};
use crate::harness::{Client, Counter, CounterUpdate, keys, server};

async fn request(client: &Client, method: &str, params: Value) -> Value {
    let message = json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params });
    let response = client.post("/mcp", message).await.ok();
    assert_eq!(response["id"], 7);
    response
}

#[tokio::test]
async fn each_of_the_owners_assistants_is_a_tool_with_a_name_of_its_own() {
    let client = Client::start(server().graph(echo()).authenticator(keys(&["ada", "bo"]))).await;
    let ada = client.as_owner("ada");
    for place in 0..101 {
        let assistant =
            json!({ "graph_id": "echo", "name": "My echo", "context": { "place": place } });
        ada.post("/assistants", assistant).await.ok();
    }
    let first = request(&ada, "tools/list", json!({})).await["result"].take();
    let second =
        request(&ada, "tools/list", json!({ "cursor": first["nextCursor"] })).await["result"]
            .take();
    assert_eq!(
        first["tools"][0]["inputSchema"]["properties"]["count"]["default"],
        0
    );
    assert_eq!(first["tools"][2]["name"], "My_echo");
    assert_eq!(second["tools"].as_array().unwrap().len(), 3);
    assert_eq!(second.get("nextCursor"), None);

    let call = json!({ "name": second["tools"][2]["name"] });
    let result = request(&ada, "tools/call", call.clone()).await["result"].take();
    assert_eq!(
        result["structuredContent"]["calls"][0]["context"]["place"],
        100
    );

    let bo = client.as_owner("bo");
    let listed = request(&bo, "tools/list", json!({})).await;
    assert_eq!(
        column(&listed["result"]["tools"], "name"),
        json!(["counter", "echo"])
    );
    assert_eq!(
        request(&bo, "tools/call", call).await["error"]["code"],
        -32602
    );
    client.post("/mcp", json!({})).await.fails(401, "key");
}

#[tokio::test]
async fn bad_arguments_and_failed_runs_are_errors_of_the_tool() {
    let mut failing = Graph::<Counter>::builder("failing");
    let fail = failing.node_fn("fail", |_, _| async {
        Err::<CounterUpdate, _>("out of ink".into())
    });
    failing.edge(START, fail);
    let client = Client::start(server().graph(failing.build().unwrap())).await;
    for (name, count, words) in [
        ("counter", json!("many"), "count"),
        ("failing", json!(1), "out of ink"),
    ] {
        let call = json!({ "name": name, "arguments": { "count": count } });
        let result = request(&client, "tools/call", call).await["result"].take();
        assert_eq!(result["isError"], true);
        assert!(
            result["content"][0]["text"]
                .as_str()
                .unwrap()
                .contains(words),
            "{result}"
        );
    }
}

#[tokio::test]
async fn the_version_is_agreed_and_bad_messages_are_refused() {
    let client = Client::start(server()).await;
    for (asked, agreed) in [("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")] {
        let response = request(&client, "initialize", json!({ "protocolVersion": asked })).await;
        assert_eq!(response["result"]["protocolVersion"], agreed);
    }
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(client.post("/mcp", notification.clone()).await.status, 202);
    assert_eq!(
        request(&client, "resources/list", json!({})).await["error"]["code"],
        -32601
    );
    assert_eq!(
        request(&client, "tools/list", json!({ "cursor": "x" })).await["error"]["code"],
        -32602
    );

    let ancient = client.with_header("mcp-protocol-version", "1999-01-01");
    assert_eq!(ancient.post("/mcp", notification).await.status, 400);
    for body in ["not json", "[]", r#"{"jsonrpc": "1.0"}"#] {
        let reply = client.send("POST", "/mcp", body).await;
        assert!(
            reply.status == 400 && reply.text.contains("-32600"),
            "{reply:?}"
        );
    }
    client.get("/mcp").await.fails(405, "method");
}
