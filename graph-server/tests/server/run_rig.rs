//! A graph whose runs a test can hold up, and ways to begin and read runs.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepgraph::{Graph, MemoryCheckpointer, Question, START, Signal, State, Store};
use stepgraph_server::{Call, Server};
use tokio::sync::Semaphore;

use crate::harness::Client;

#[derive(Clone, Debug, Default, State)]
pub(crate) struct Job {
    pub task: String,
    #[state(append)]
    pub log: Vec<String>,
    pub seen: Value,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Sure {
    round: u32,
}

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Ring;

/// One database, on which a test may start several servers.
#[derive(Clone)]
pub(crate) struct Rig {
    pub database: MemoryCheckpointer,
    pub store: Store,
    /// A task whose name begins with `hold` takes a permit before it finishes.
    pub gate: Arc<Semaphore>,
}

impl Rig {
    pub(crate) fn new() -> Self {
        let database = MemoryCheckpointer::new();
        Self {
            store: database.store(),
            database,
            gate: Semaphore::new(0).into(),
        }
    }

    /// The graph `job`, whose one node does what `task` says, and then logs it.
    pub(crate) fn graph(&self) -> Graph<Job> {
        let gate = self.gate.clone();
        let mut graph = Graph::<Job>::builder("job");
        let work = graph.node_fn("work", move |job, ctx| {
            let gate = gate.clone();
            let task = job.task.clone();
            async move {
                match task.as_str() {
                    "fail" => return Err("it was told to fail".into()),
                    "ask" => {
                        ctx.interrupt("first", Sure { round: 1 }).await?;
                        gate.acquire().await?.forget();
                        ctx.interrupt("second", Sure { round: 2 }).await?;
                    }
                    "hold for a ring" => {
                        let Ring = ctx.signal("ring").await?;
                    }
                    _ => {}
                }
                if task.starts_with("hold") {
                    gate.acquire().await?.forget();
                }
                let call = ctx.get::<Call>()?;
                let seen =
                    json!({ "owner": call.owner, "context": call.context, "tags": call.tags });
                Ok(Job::update().log([task]).seen(seen))
            }
        });
        graph.edge(START, work).asks::<Sure>().receives::<Ring>();
        graph
            .build()
            .unwrap()
            .with_checkpointer(self.database.clone())
    }

    pub(crate) fn bare_server(&self) -> Server {
        Server::new(self.database.clone(), self.store.clone())
    }

    pub(crate) fn server(&self) -> Server {
        self.bare_server().graph(self.graph())
    }

    pub(crate) async fn start(&self) -> Client {
        Client::start(self.server()).await
    }
}

/// The body of a run of `job` that may create its thread, with `options` over it.
pub(crate) fn job(task: &str, options: Value) -> Value {
    let mut body =
        json!({ "assistant_id": "job", "input": { "task": task }, "if_not_exists": "create" });
    for (key, value) in options.as_object().into_iter().flatten() {
        body[key] = value.clone();
    }
    body
}

pub(crate) fn command(command: Value) -> Value {
    json!({ "assistant_id": "job", "command": command })
}

pub(crate) fn path_of(run: &Value) -> String {
    let text = |key: &str| run[key].as_str().unwrap();
    format!("/threads/{}/runs/{}", text("thread_id"), text("run_id"))
}

/// Begins a run, and gives its path.
pub(crate) async fn begin(client: &Client, thread: &str, body: Value) -> String {
    path_of(
        &client
            .post(&format!("/threads/{thread}/runs"), body)
            .await
            .ok(),
    )
}

pub(crate) async fn join(client: &Client, run: &str) -> Value {
    client.get(&format!("{run}/join")).await.ok()
}

pub(crate) async fn status(client: &Client, run: &str) -> Value {
    client.get(run).await.ok()["status"].take()
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .expect("it did not happen");
}

/// Waits until the thread has been given the input `task`.
pub(crate) async fn until_begun(rig: &Rig, key: &str, task: &str) {
    let thread = rig.graph().thread(key);
    until(async || thread.status().await.unwrap().state().task == task).await;
}
