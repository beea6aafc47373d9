//! The program's server, and a client that calls its router with no socket between.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use axum::body::{Body, to_bytes};
use axum::http::Request;
use serde_json::{Value as Json, json};
use stepgraph::{Context, ManualClock, NodeResult, workflow};
use stepgraph_server::{ApiKeys, Call, Limits, Server, Service};
use tower::ServiceExt;

use super::graphs::Paid;
use super::world::{World, effect};
use super::{CENTURY, Database};

const API_KEY: &str = "the-secret-key-of-ada";

/// Does its task, and returns what the run was given.
#[workflow]
async fn echo(task: String, ctx: &Context) -> NodeResult<Json> {
    match task.as_str() {
        "wait" => {
            ctx.signal::<Paid>("payment").await?;
        }
        "hang" => effect(ctx, "slow-echo").await?,
        _ => {}
    }
    let call = ctx.get::<Call>()?;
    Ok(json!({ "task": task, "owner": call.owner, "context": call.context }))
}

/// Calls a server as the owner `ada`.
pub struct Client {
    pub service: Service,
}

impl Client {
    pub async fn start(database: &Database, clock: &ManualClock, world: &World) -> Result<Self> {
        let mut keys = ApiKeys::new();
        keys.add("ada", API_KEY)?;
        let mut limits = Limits::default();
        limits.run_lifetime = CENTURY;
        let server = Server::new(database.checkpointer.clone(), database.store.clone())
            .any_graph(echo().receives::<Paid>().with_context(world.clone()))
            .authenticator(keys)
            .limits(limits)
            .clock(clock.clone())
            // The webhook's name is then not looked up. Its run never ends, so it is never called.
            .allow_private_webhooks();
        Ok(Self {
            service: server.start().await?,
        })
    }

    /// Requires success, and gives the reply's body, or null if it has none.
    pub async fn send(&self, method: &str, path: &str, body: Json) -> Result<Json> {
        let request = Request::builder().method(method).uri(path);
        let request = request
            .header("host", "localhost")
            .header("x-api-key", API_KEY);
        let request = request.body(Body::from(body.to_string()))?;
        let response = self.service.router().oneshot(request).await?;
        let status = response.status();
        let bytes = to_bytes(response.into_body(), usize::MAX).await?;
        ensure!(status.is_success(), "{method} {path}: {status} {bytes:?}");
        if bytes.is_empty() {
            return Ok(Json::Null);
        }
        Ok(serde_json::from_slice(&bytes)?)
    }

    pub async fn get(&self, path: &str) -> Result<Json> {
        self.send("GET", path, json!({})).await
    }

    pub async fn post(&self, path: &str, body: Json) -> Result<Json> {
        self.send("POST", path, body).await
    }

    /// Waits until the thread has `count` runs that have succeeded, and gives its output.
    pub async fn output_after(&self, thread: &str, count: usize) -> Result<Json> {
        let succeeded = format!("/threads/{thread}/runs?status=success");
        let has_all =
            async || Ok(self.get(&succeeded).await?.as_array().map(Vec::len) == Some(count));
        until(has_all)
            .await
            .with_context(|| format!("the runs of `{thread}`"))?;
        let mut state = self.get(&format!("/threads/{thread}/state")).await?;
        Ok(state["values"]["output"].take())
    }
}

pub async fn until(condition: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let wait = async {
        while !condition().await? {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await?
}
