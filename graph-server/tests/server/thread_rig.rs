//! Graphs and shorthands for the tests of threads.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepgraph::{Context, Graph, NodeResult, Question, START, Signal, workflow};
use stepgraph_server::Server;

use crate::harness::{Client, Counter, server};

use crate::run_rig::until;

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Paid {
    cents: u64,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
pub(crate) struct Approve {}

#[workflow]
pub(crate) async fn invoice(owed: u64, ctx: &Context) -> NodeResult<u64> {
    Ok(owed - ctx.signal::<Paid>("payment").await?.cents)
}

#[workflow]
pub(crate) async fn order(owed: u64, ctx: &Context) -> NodeResult<u64> {
    let bill = ctx.spawn("bill", &invoice(), owed).id("bill").await?;
    Ok(bill.result().await?)
}

pub(crate) fn with_workflows() -> Server {
    server()
        .any_graph(invoice().receives::<Paid>())
        .any_graph(order())
}

/// Its node `inner` is a subgraph, whose node `ask` waits for an answer.
pub(crate) fn nested() -> Graph<Counter> {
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
    pub(crate) async fn run_on(&self, id: &str, graph: &str, input: Value) -> Value {
        let run = json!({ "assistant_id": graph, "input": input, "if_not_exists": "create" });
        self.post(&format!("/threads/{id}/runs/wait"), run)
            .await
            .ok()
    }

    /// Gives the thread a run that does not begin.
    pub(crate) async fn make_busy(&self, id: &str) {
        let run = json!({ "assistant_id": "counter", "input": {}, "after_seconds": 3600, "if_not_exists": "create" });
        self.post(&format!("/threads/{id}/runs"), run).await.ok();
    }

    /// The ids that a search finds, joined by spaces.
    pub(crate) async fn found(&self, search: Value) -> String {
        let threads = self.post("/threads/search", search).await.ok();
        let ids = column(&threads, "/thread_id");
        let ids: Vec<_> = ids.iter().map(|id| id.as_str().unwrap()).collect();
        ids.join(" ")
    }

    pub(crate) async fn until_found(&self, search: Value, ids: &str) {
        until(async || self.found(search.clone()).await == ids).await;
    }
}

pub(crate) fn column(list: &Value, pointer: &str) -> Vec<Value> {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| row.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}
