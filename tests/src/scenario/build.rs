//! Builds a scenario's graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepgraph::{AnyNode, Context, Goto, Graph, Handle, NodeId, NodeResult, Question, START};

use super::World;
use super::format::{GraphSpec, NodeSpec, Tally, TallyUpdate, Target};

#[derive(Question, Serialize, Deserialize)]
#[question(answer = String)]
pub(super) struct Ask(pub String);

/// A send's argument, or `None` for a task that is due by name.
type Input = Option<i64>;

#[derive(Clone, Copy)]
enum Either {
    Plain(Handle<Input, Goto>),
    Subgraph(Handle<Input>),
}

macro_rules! either {
    ($node:expr, $handle:ident => $body:expr) => {
        match $node {
            Either::Plain($handle) => $body,
            Either::Subgraph($handle) => $body,
        }
    };
}

struct Nodes(BTreeMap<String, Either>);

impl Nodes {
    fn id(&self, name: &str) -> NodeId {
        if name == "START" {
            START
        } else {
            either!(self.0[name], node => node.id())
        }
    }

    fn all(&self) -> Vec<NodeId> {
        self.0.keys().map(|name| self.id(name)).collect()
    }

    fn goto(&self, targets: &[Target]) -> Goto {
        let one = |target: &Target| match target {
            Target::Name(name) => either!(self.0[name], node => Goto::from(node)),
            Target::Send { send, arg } => either!(self.0[send], node => node.send(Some(*arg))),
        };
        targets.iter().map(one).collect()
    }
}

/// A task's `total` and `value`.
fn given(state: &Tally, input: Input) -> (i64, i64) {
    input.map_or((state.total, state.value), |arg| (arg, 0))
}

pub(super) fn build(
    name: &str,
    spec: &GraphSpec,
    world: &Arc<Mutex<World>>,
) -> stepgraph::Result<Graph<Tally>> {
    let mut graph = Graph::builder(name);
    graph.allow_unreachable();
    let declare = |node: &NodeSpec| match node.subgraph {
        Some(_) => (
            node.name.clone(),
            Either::Subgraph(graph.declare(&node.name)),
        ),
        None => (node.name.clone(), Either::Plain(graph.declare(&node.name))),
    };
    let nodes = Arc::new(Nodes(spec.nodes.iter().map(declare).collect()));
    for node in &spec.nodes {
        match (nodes.0[&node.name], &node.subgraph) {
            (Either::Subgraph(handle), Some(inner)) => {
                graph.define(handle, nest(&build(&node.name, inner, world)?))
            }
            (Either::Plain(handle), _) => graph
                .may_go(handle, nodes.all())
                .define(handle, plain(node, &nodes, world)),
            (Either::Subgraph(_), None) => unreachable!("declared from the same spec"),
        };
        let mut options = either!(nodes.0[&node.name], handle => graph.configure(handle));
        if node.defer {
            options = options.defer();
        }
        if spec.interrupt_before.contains(&node.name) {
            options = options.pause_before();
        }
        if spec.interrupt_after.contains(&node.name) {
            options.pause_after();
        }
    }
    for (from, to) in &spec.edges {
        graph.edge(nodes.id(from), nodes.goto(&[Target::Name(to.clone())]));
    }
    for join in &spec.joins {
        either!(nodes.0[&join.to], to => graph.join(join.from.iter().map(|from| nodes.id(from)), to));
    }
    for (from, route) in spec.branches.clone() {
        let (from, all, nodes) = (nodes.id(&from), nodes.all(), nodes.clone());
        graph.branch(from, all, move |state: &Tally| {
            nodes.goto(route.choose(state.total, state.value))
        });
    }
    graph.build()
}

fn nest(inner: &Graph<Tally>) -> AnyNode<Tally, Input> {
    inner.mapped_with_input(
        |state, input| {
            let (total, value) = given(state, input);
            Tally {
                log: Vec::new(),
                total,
                value,
            }
        },
        |state, input, last| {
            Tally::update()
                .log(&last.log)
                .total(last.total - given(state, input).0)
        },
    )
}

fn plain(
    spec: &NodeSpec,
    nodes: &Arc<Nodes>,
    world: &Arc<Mutex<World>>,
) -> AnyNode<Tally, Input, Goto> {
    let shared = Arc::new((spec.clone(), nodes.clone(), world.clone()));
    AnyNode::from_fn(&spec.name, move |state: Arc<Tally>, input, ctx| {
        let shared = shared.clone();
        async move {
            let ((spec, nodes, world), (total, value)) = (&*shared, given(&state, input));
            let update = body(spec, total, world, &ctx).await?;
            Ok((
                update,
                nodes.goto(
                    spec.goto
                        .as_ref()
                        .map_or(&[], |route| route.choose(total, value)),
                ),
            ))
        }
    })
}

async fn body(
    spec: &NodeSpec,
    total: i64,
    world: &Mutex<World>,
    ctx: &Context,
) -> NodeResult<TallyUpdate> {
    let path = ctx.node();
    *world.lock().runs.entry(path.clone()).or_default() += 1;
    let mut task = String::new();
    if world.lock().audit.is_some() {
        let effect = |step: stepgraph::Step| async move {
            world
                .lock()
                .finish(format!("step {}", step.idempotency_key()));
            Ok(step.idempotency_key())
        };
        task = ctx.step("effect", effect).await?;
    }
    let label = format!("{path}@{total}");
    let mut log = vec![label.clone()];
    for round in 0..spec.interrupts {
        let answer = ctx
            .interrupt(("ask", round), Ask(format!("{label}#{round}")))
            .await?;
        log.push(format!("{path}={answer}"));
    }
    let mut world = world.lock();
    let failures = world.failures.entry(path).or_default();
    if *failures < spec.fail {
        *failures += 1;
        return Err("failed on purpose".into());
    }
    world.finish(format!("task {task}"));
    let update = Tally::update().log(log).total(spec.add);
    Ok(spec.set.into_iter().fold(update, TallyUpdate::value))
}
