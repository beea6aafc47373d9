//! Graphs that have all that the inspector can show.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use stepgraph::{
    AnyGraph, AnyNode, Context, Failure, Graph, Question, Result, Retry, START, Signal, State,
    Workflow,
};
use stepgraph_agents::agent::Agent;
use stepgraph_agents::middleware::Todos;
use stepgraph_agents::model::{Chat, Message, Role, Scripted, ToolCall};
use stepgraph_agents::tool::sub_agent;

const REPORT: &str = "## Findings\n\nTwo **towns**, and <b>no markup</b>.\n\n\
    | Town | Homes |\n|---|---|\n| Ash | 12 |\n| Elm | 30 |\n\n\
    [A source](https://example.com/homes) and [a script](javascript:alert(1))";

pub(crate) fn graphs() -> Result<Vec<AnyGraph>> {
    let (order, shipping) = order()?;
    let nap = Workflow::new("nap", |hours: u32, ctx: Context| async move {
        Ok(ctx.sleep("nap", hours * Duration::from_secs(3600)).await?)
    })?;
    let mut graphs = vec![order.into(), shipping.into(), nap.into()];
    graphs.extend([squares()?, long()?.into(), research()?]);
    Ok(graphs)
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
pub(crate) struct AcceptRisk {
    cents: u64,
}

#[derive(Signal, Serialize, Deserialize)]
struct Paid {
    cents: u64,
}

/// A step that needs two attempts, a call that asks, a signal, and a child.
fn order() -> Result<(Workflow<u64, String>, Workflow<u64, String>)> {
    let risk = Workflow::new("risk", |cents: u64, ctx: Context| async move {
        Ok(ctx.interrupt("accept", AcceptRisk { cents }).await?)
    })?;
    let risk = risk.asks::<AcceptRisk>();
    let shipping = Workflow::new("shipping", |cents: u64, _| async move {
        Ok(format!("shipped for {cents}"))
    })?;
    let callees = (risk.clone(), shipping.clone());
    let order = Workflow::new("order", move |cents: u64, ctx: Context| {
        let (risk, shipping) = callees.clone();
        async move {
            let reserve = ctx.step("reserve", |step| async move {
                match step.attempt() {
                    1 => Err("the warehouse is busy".into()),
                    _ => Ok(()),
                }
            });
            let retry = Retry::attempts(2).backoff(Duration::from_millis(20), 1.0);
            reserve.retry(retry).await?;
            ctx.call("check", &risk, cents).await?;
            let paid: Paid = ctx.signal("payment").await?;
            let parcel = ctx.spawn("ship", &shipping, paid.cents).await?;
            Ok(parcel.result().await?)
        }
    })?;
    Ok((order.calls(&risk).receives::<Paid>(), shipping))
}

#[derive(State, Clone, Default)]
struct Squares {
    count: u32,
    /// The task of this number fails.
    broken: Option<u32>,
    #[state(add)]
    sum: u32,
}

/// A fan-out with a typed input.
fn squares() -> Result<AnyGraph> {
    let mut graph = Graph::<Squares>::builder("squares");
    graph
        .describe("Adds up squares.")
        .example(json!({ "count": 3 }));
    let plan = graph.node_fn("plan", |_, _| async { Ok(Squares::update()) });
    let square = AnyNode::<Squares, u32>::from_fn("square", |state, number: u32, _| async move {
        if state.broken == Some(number) {
            return Err(format!("cannot square {number}").into());
        }
        Ok(Squares::update().sum(number * number))
    });
    let square = graph.node(square);
    graph
        .edge(START, plan)
        .fan_out(plan, square, |state| 1..=state.count);
    let count = json!({ "type": "integer", "description": "How many squares" });
    let properties = json!({ "count": count, "broken": { "type": ["integer", "null"] } });
    AnyGraph::from(graph.build()?)
        .with_input_schema(json!({ "type": "object", "properties": properties }))
}

/// 200 nodes in a line, all with one error handler.
fn long() -> Result<Graph<Squares>> {
    let mut graph = Graph::<Squares>::builder("long");
    let add = |number| {
        graph.node_fn(&format!("add_{number}"), |_, _| async {
            Ok(Squares::update().sum(1))
        })
    };
    let nodes: Vec<_> = (1..200).map(add).collect();
    let recover = graph.node(AnyNode::from_fn("recover", |_, _: Failure, _| async {
        Ok(Squares::update())
    }));
    graph.sequence(nodes).on_any_error(recover);
    graph.build()
}

/// An agent that plans, asks a sub-agent, and reports in Markdown with a chart.
fn research() -> Result<AnyGraph> {
    let scout = Scripted::from_fn(|_| Ok(Message::assistant("Ash has 12 homes, and Elm 30.")));
    let scout = Agent::new(Chat::new(scout)).build("scout")?;
    let model = Scripted::from_fn(|request| {
        if request
            .messages
            .last()
            .is_some_and(|last| last.role == Role::User)
        {
            let todos = json!([{ "content": "Count the homes", "status": "in_progress" }]);
            return Ok(Message::assistant("")
                .calling(ToolCall::new("write_todos", json!({ "todos": todos })))
                .calling(ToolCall::new("scout", json!({ "task": "Count the homes" }))));
        }
        let points = json!([{ "label": "Ash", "value": 12 }, { "label": "Elm", "value": 30 }]);
        let mut report = Message::assistant(REPORT);
        report.metadata.insert(
            "charts".into(),
            json!([{ "title": "Homes", "points": points }]),
        );
        Ok(report)
    });
    let agent = Agent::new(Chat::new(model)).with(Todos);
    Ok(agent
        .tool(sub_agent("scout", "Looks things up.", scout))
        .build("research")?
        .into())
}
