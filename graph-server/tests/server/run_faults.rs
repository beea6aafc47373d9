//! Runs among things that fail or hold them up.

use serde_json::{Value, json};
use stepgraph::flow::Limit;
use stepgraph::store::Embedder;
use stepgraph::{Context, Graph, Migration, NodeResult, START, State, Workflow, async_trait};

use crate::harness::Client;
use crate::run_rig::*;

#[derive(Clone, Default, State)]
#[state(migrations = panicking)]
struct NewJob {
    task: String,
}

fn panicking() -> Vec<Migration> {
    vec![Migration::to(2).field("task", |_: String| -> String { panic!("on purpose") })]
}

#[tokio::test]
async fn a_panic_in_a_migration_fails_the_run_and_others_go_on() {
    let rig = Rig::new();
    let earlier = rig.start().await;
    let first = job("x", Value::Null);
    earlier.post("/threads/old/runs/wait", first).await.ok();
    drop(earlier);
    let mut graph = Graph::<NewJob>::builder("job");
    let work = graph.node_fn("work", |_, _| async { Ok(NewJob::update()) });
    graph.edge(START, work);
    let client = Client::start(rig.bare_server().graph(graph.build().unwrap())).await;
    for _ in 0..2 {
        let failed = client
            .post("/threads/old/runs/wait", job("y", Value::Null))
            .await
            .ok();
        assert!(
            failed["__error__"]["message"]
                .as_str()
                .unwrap()
                .contains("on purpose"),
            "{failed}"
        );
    }
    client
        .post("/threads/old/runs", command(json!({ "resume": 1 })))
        .await
        .fails(409, "panicked");
    assert_eq!(
        client
            .post("/threads/new/runs/wait", job("z", Value::Null))
            .await
            .ok()["task"],
        "z"
    );
}

struct Down;

#[async_trait]
impl Embedder for Down {
    async fn embed(&self, _: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        Err("the embedder is down".into())
    }
}

#[tokio::test]
async fn nothing_of_a_run_goes_to_the_embedder() {
    let mut rig = Rig::new();
    rig.store = rig.store.with_embedder(Down);
    assert!(rig.store.put(&["notes"], "first", "text").await.is_err());
    let client = rig.start().await;
    for runs in ["/runs", "/threads/t/runs"] {
        let run = path_of(&client.post(runs, job("private", Value::Null)).await.ok());
        assert_eq!(join(&client, &run).await["log"], json!(["private"]));
        assert_eq!(status(&client, &run).await, "success");
    }
}

#[tokio::test]
async fn a_limit_holds_across_served_threads() {
    let rig = Rig::new();
    let gate = rig.gate.clone();
    let (enter, mut entered) = tokio::sync::mpsc::unbounded_channel();
    let workflow = Workflow::new("limited", move |number: u32, ctx: Context| {
        let gate = gate.clone();
        let enter = enter.clone();
        async move {
            let step = ctx.step("work", |_| async {
                enter.send(number)?;
                gate.acquire().await?.forget();
                Ok(number)
            });
            Ok(step.limit(Limit::concurrency("one at a time", 1)).await?)
        }
    });
    let client = Client::start(rig.bare_server().any_graph(workflow.unwrap())).await;
    let body = |number: u32| json!({ "assistant_id": "limited", "input": { "input": number }, "if_not_exists": "create" });
    begin(&client, "first", body(1)).await;
    assert_eq!(entered.recv().await, Some(1));
    begin(&client, "second", body(2)).await;
    let second = async || client.get("/threads/second/state").await.ok()["values"].take();
    until(async || second().await["input"] == 2).await;
    assert!(entered.try_recv().is_err());
    rig.gate.add_permits(2);
    until(async || second().await["output"] == 2).await;
}
