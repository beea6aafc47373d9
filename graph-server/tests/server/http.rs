//! What all routes share: routing, the OpenAPI document, and how requests are read.

use serde_json::json;

use crate::harness::{Client, server};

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
    assert_eq!(items["get"]["parameters"][0]["name"], "key");
    assert_eq!(items["get"]["parameters"][0]["required"], true);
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
