//! What all routes share: routing, the OpenAPI document, and how requests are read.

use std::io::{Read, Write};
use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use serde_json::json;
use stepgraph_server::{Limits, Server};

use crate::harness::{Client, keys, server};

#[tokio::test]
async fn a_thread_may_have_the_name_of_a_route() {
    let client = Client::start(server()).await;
    for name in ["search", "count", "prune"] {
        let path = format!("/threads/{name}");
        client
            .post("/threads", json!({ "thread_id": name }))
            .await
            .ok();
        assert_eq!(client.get(&path).await.ok()["thread_id"], name);
        let run = json!({ "assistant_id": "counter", "input": { "count": 1 } });
        let values = client.post(&format!("{path}/runs/wait"), run).await.ok();
        assert_eq!(values["count"], 2);
        client.delete(&path).await.ok();
        client.get(&path).await.fails(404, name);
    }
}

#[tokio::test]
async fn the_document_has_the_types_of_the_handlers() {
    let client = Client::start(server()).await;
    let document = client.get("/openapi.json").await.ok();
    let items = &document["paths"]["/store/items"];
    let body = &items["put"]["requestBody"]["content"]["application/json"];
    assert_eq!(body["schema"]["$ref"], "#/components/schemas/ItemPut");
    let parameters = items["get"]["parameters"].as_array().unwrap();
    let required = parameters.iter().filter(|each| each["required"] == true);
    assert_eq!(
        required.map(|each| &each["name"]).collect::<Vec<_>>(),
        ["key"]
    );
    let stream = &document["paths"]["/runs/stream"]["post"]["responses"]["200"];
    assert!(stream["content"]["text/event-stream"].is_object());
}

#[tokio::test]
async fn a_flag_in_a_query_is_a_boolean_or_a_digit() {
    let client = Client::start(server()).await;
    client
        .post("/threads", json!({ "thread_id": "t" }))
        .await
        .ok();
    for value in ["true", "False", "1", "0", ""] {
        client
            .get(&format!("/threads/t/state?subgraphs={value}"))
            .await
            .ok();
    }
    client
        .get("/threads/t/state?subgraphs=maybe")
        .await
        .fails(422, "subgraphs");
}

#[tokio::test]
async fn a_body_is_refused_if_it_is_too_long_too_deep_or_of_too_many_values() {
    let client = Client::start(server()).await;
    let put = async |value: String| {
        let item = format!(r#"{{"namespace": ["a"], "key": "k", "value": {value}}}"#);
        client.send("PUT", "/store/items", item).await
    };
    put(format!("\"{}\"", "x".repeat(8 << 20)))
        .await
        .fails(413, "length limit");
    put("[".repeat(64) + &"]".repeat(64))
        .await
        .fails(422, "nested");
    put("[".repeat(63) + &"]".repeat(63)).await.ok();
    for (tiny, count) in [
        ("0,", 1_000_000),
        (r#"{"a":0},"#, 100_000),
        ("[0],", 300_000),
    ] {
        let list = format!("[{}0]", tiny.repeat(count));
        client
            .send("POST", "/runs/batch", list.clone())
            .await
            .fails(413, "too many values");
        put(list).await.fails(413, "too many values");
    }
    put(format!("\"{}\"", "{,".repeat(1_000_000))).await.ok();
}

fn impatient() -> Server {
    let mut limits = Limits::default();
    limits.read_timeout = Duration::from_millis(50);
    server().limits(limits)
}

#[tokio::test]
async fn a_body_that_trickles_is_given_up() {
    let client = Client::start(impatient()).await;
    let trickle = stream::repeat(()).then(async |()| {
        tokio::time::sleep(Duration::from_millis(5)).await;
        Ok::<_, std::io::Error>(" ")
    });
    client
        .send("POST", "/threads", Body::from_stream(trickle))
        .await
        .fails(408, "too slowly");
}

#[tokio::test]
async fn connections_that_send_no_whole_request_are_closed() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let serving = tokio::spawn(impatient().serve(listener));
    for sent in ["", "GET /ok HTTP/1.1\r\nHost: loc"] {
        let read = tokio::task::spawn_blocking(move || {
            let mut connection = std::net::TcpStream::connect(address)?;
            // This is sooner than an idle connection is closed.
            connection.set_read_timeout(Some(Duration::from_secs(60)))?;
            connection.write_all(sent.as_bytes())?;
            connection.read(&mut [0])
        });
        match read.await.unwrap() {
            Ok(length) => assert_eq!(length, 0),
            Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset),
        }
    }
    assert!(!serving.is_finished());
}

#[tokio::test]
async fn with_keys_only_a_named_owner_reads_the_metrics() {
    let mut keys = keys(&["ada", "monitor"]);
    assert!(keys.allow_metrics("nobody").is_err());
    keys.allow_metrics("monitor").unwrap();
    let client = Client::start(server().authenticator(keys)).await;
    client.get("/metrics").await.fails(401, "key");
    client
        .as_owner("ada")
        .get("/metrics")
        .await
        .fails(403, "metrics");
    let text = client.as_owner("monitor").get("/metrics").await.text;
    assert!(
        text.contains(r#"http_requests_total{status="403"} 1"#),
        "{text}"
    );
}

#[tokio::test]
async fn an_allowed_page_may_patch_and_send_any_header() {
    let client = Client::start(
        server()
            .allow_origin("https://example.com")
            .authenticator(keys(&["ada"])),
    )
    .await;
    let page = client.with_header("origin", "https://example.com");
    let asking = page
        .with_header("access-control-request-method", "PATCH")
        .with_header("access-control-request-headers", "mcp-protocol-version");
    let allowed = asking.send("OPTIONS", "/assistants/a", ()).await.headers;
    assert!(
        allowed["access-control-allow-methods"]
            .to_str()
            .unwrap()
            .contains("PATCH")
    );
    assert_eq!(
        allowed["access-control-allow-headers"],
        "mcp-protocol-version"
    );
    let exposed = page.get("/ok").await.headers;
    assert!(
        exposed["access-control-expose-headers"]
            .to_str()
            .unwrap()
            .contains("x-pagination-next")
    );
}
