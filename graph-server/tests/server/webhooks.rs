//! Webhooks. They are delivered only to a listener that the test has opened itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{StatusCode, header};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use stepgraph::{Archive, Query};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::harness::Client;
use crate::run_rig::*;

/// Gives its address, and what is posted to it. It answers the first posts with a redirect to a path
/// of its own, where a post would arrive as null.
async fn listen(redirects: usize) -> (String, mpsc::UnboundedReceiver<Value>) {
    let (sender, posts) = mpsc::unbounded_channel();
    let astray = sender.clone();
    let count = Arc::new(AtomicUsize::new(0));
    let hook = async move |Json(body): Json<Value>| {
        sender.send(body).unwrap();
        let is_taken = count.fetch_add(1, Ordering::SeqCst) >= redirects;
        let status = if is_taken {
            StatusCode::OK
        } else {
            StatusCode::TEMPORARY_REDIRECT
        };
        (status, [(header::LOCATION, "/elsewhere")])
    };
    let router = Router::new().route("/hook", post(hook)).route(
        "/elsewhere",
        post(async move || astray.send(Value::Null).unwrap()),
    );
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    (url, posts)
}

async fn start(rig: &Rig) -> Client {
    Client::start(rig.server().allow_private_webhooks()).await
}

#[tokio::test]
async fn a_loopback_address_is_refused_by_default() {
    let (url, _posts) = listen(0).await;
    let client = Rig::new().start().await;
    for url in [url.replace("127.0.0.1", "localhost"), url] {
        client
            .post("/runs", job("x", json!({ "webhook": url })))
            .await
            .fails(422, "not a public one");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_the_post_is_repeated() {
    let (url, mut posts) = listen(1).await;
    let rig = Rig::new();
    let client = start(&rig).await;
    let run = client
        .post("/runs", job("alone", json!({ "webhook": url })))
        .await
        .ok();
    let first = posts.recv().await.unwrap();
    assert_eq!(
        (&first["run_id"], &first["status"]),
        (&run["run_id"], &json!("success"))
    );
    assert_eq!(first["values"]["log"], json!(["alone"]));
    assert_eq!(posts.recv().await.unwrap(), first);
    let archive = Archive::new(rig.database);
    until(async || archive.list(&Query::new()).await.unwrap().is_empty()).await;
}

#[tokio::test]
async fn a_later_server_delivers_for_a_run_that_never_began() {
    let (url, mut posts) = listen(0).await;
    let rig = Rig::new();
    let first = start(&rig).await;
    let run = begin(
        &first,
        "t",
        job("later", json!({ "webhook": url, "after_seconds": 3600 })),
    )
    .await;
    first.service.drain().await;
    let second = start(&rig).await;
    second.post(&format!("{run}/cancel"), json!({})).await.ok();
    assert_eq!(posts.recv().await.unwrap()["status"], "interrupted");

    begin(&second, "t", job("fail", json!({ "webhook": url }))).await;
    assert_eq!(posts.recv().await.unwrap()["error"]["error"], "NodeError");
}

#[tokio::test]
async fn the_address_is_checked_again_at_delivery() {
    let (url, mut posts) = listen(0).await;
    let rig = Rig::new();
    let lenient = start(&rig).await;
    let run = begin(
        &lenient,
        "t",
        job("later", json!({ "webhook": url, "after_seconds": 3600 })),
    )
    .await;
    lenient.service.drain().await;
    let strict = rig.start().await;
    strict.post(&format!("{run}/cancel"), json!({})).await.ok();

    let archive = Archive::new(rig.database);
    let workflows = archive
        .list(&Query::new().graph("stepgraph-webhook"))
        .await
        .unwrap();
    until(async || {
        format!("{:?}", archive.show(workflows[0].id()).await.unwrap()).contains("not a public one")
    })
    .await;
    assert!(posts.try_recv().is_err());
}
