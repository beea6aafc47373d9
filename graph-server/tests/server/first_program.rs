//! What a first program needs: a short way to serve, JSON questions, and warnings of its mistakes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepgraph::{Graph, Question, START};
use stepgraph_server::Server;

use crate::harness::{Client, server};
use crate::run_rig::{Job, until};

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Review;

/// A graph that declares nothing. It asks a `Review` if that is its task, and otherwise asks in JSON.
fn undeclared(name: &str) -> Graph<Job> {
    let mut graph = Graph::<Job>::builder(name);
    let ask = graph.node_fn("ask", |job, ctx| async move {
        if job.task == "review" {
            ctx.interrupt("review", Review).await?;
        }
        let answer = ctx.interrupt("help", json!({ "query": "Which?" })).await?;
        Ok(Job::update().seen(answer))
    });
    graph.edge(START, ask);
    graph.build().unwrap()
}

async fn start(client: &Client, graph: &str, thread: &str, input: Value) -> Value {
    let body = json!({ "assistant_id": graph, "input": input, "if_not_exists": "create" });
    client
        .post(&format!("/threads/{thread}/runs/wait"), body)
        .await
        .ok()
}

#[tokio::test]
async fn a_server_in_a_folder_takes_the_answer_to_an_undeclared_json_question() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.db");
    let client = Client::start(Server::open(&path).unwrap().graph(undeclared("chat"))).await;
    let paused = start(&client, "chat", "t", json!({ "task": "help" })).await;
    assert_eq!(
        paused["__interrupt__"][0]["value"],
        json!({ "query": "Which?" })
    );

    let answer = json!({ "data": [1, null, "two"] });
    let resume = json!({ "assistant_id": "chat", "command": { "resume": answer } });
    let ended = client.post("/threads/t/runs/wait", resume).await.ok();
    assert_eq!(ended["seen"], answer);
    assert!(path.is_dir());
}

#[tokio::test]
async fn an_address_that_cannot_be_bound_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken_address = taken.local_addr().unwrap().to_string();
    for address in [taken_address.as_str(), "127.0.0.1"] {
        let error = server().listen(address).await.unwrap_err().to_string();
        assert!(
            error.contains(&format!("cannot listen on {address}")),
            "{error}"
        );
    }
}

#[tokio::test]
async fn undeclared_questions_and_signals_and_dropped_fields_are_logged_by_name() {
    // A subscriber of one thread would miss events that another test's thread has reached first.
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_writer(Arc::new(log.reopen().unwrap()))
        .init();
    let warnings = || -> Vec<String> {
        let text = std::fs::read_to_string(log.path()).unwrap();
        let own = text.lines().filter(|line| line.contains("careless"));
        own.map(String::from).collect()
    };
    let client = Client::start(server().graph(undeclared("careless"))).await;

    start(&client, "careless", "clean", json!({ "task": "help" })).await;
    start(
        &client,
        "careless",
        "t",
        json!({ "task": "review", "tsak": 1 }),
    )
    .await;
    until(async || warnings().len() >= 2).await;
    let refused = client.post("/threads/t/signals", json!({ "name": "Ring" }));
    refused.await.fails(422, "`receives`");

    let warnings = warnings();
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    assert!(warnings[0].contains(r#"["tsak"]"#), "{warnings:?}");
    assert!(warnings[1].contains("`asks::<Review>()`"), "{warnings:?}");
    assert!(warnings[2].contains("`receives`"), "{warnings:?}");
    assert!(warnings[2].contains("Ring"), "{warnings:?}");
}
