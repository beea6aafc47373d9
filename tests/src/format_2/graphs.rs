//! The graphs and workflows that run on an engine.

use serde::{Deserialize, Serialize};
use stepgraph::flow::Limit;
use stepgraph::state::Blob;
use stepgraph::wait::{First, after, signal};
use stepgraph::{
    Builder, Context, Engine, Graph, Handle, ManualClock, Migration, NodeResult, Question, Result,
    Retry, START, Signal, State, Update, Workflow, workflow,
};

use super::world::{Declined, World, effect, undoable};
use super::{CENTURY, Database, HOUR, MINUTE};

#[derive(Signal, Serialize, Deserialize)]
pub struct Paid {
    pub cents: u64,
}

#[derive(Signal, Serialize, Deserialize)]
pub struct Note(pub String);

#[derive(Question, Serialize, Deserialize)]
#[question(answer = String)]
pub struct Ask(pub String);

/// Has an undo, a failure that stands, a call, a choice, signals and a child.
#[workflow]
async fn order(item: String, ctx: &Context) -> NodeResult<String> {
    undoable(ctx, "reserve", "release").await?;
    let coupon = match effect(ctx, "flaky-coupon").fails_with::<Declined>().await {
        Ok(()) => "a coupon",
        Err(error) if error.downcast_ref::<Declined>().is_some() => "no coupon",
        Err(error) => return Err(error.into()),
    };
    ctx.call("thanks", &greeting(), "customer".into()).await?;
    let cents = match ctx
        .first("payment", (signal::<Paid>(), after(HOUR)))
        .await?
    {
        First::A(paid) => paid.cents,
        First::B(()) => return Err("not paid in time".into()),
    };
    let notes = ctx.take_signals::<Note>("notes").await?.len();
    let id = format!("{}-parcel", ctx.thread());
    let parcel = ctx.spawn("parcel", &shipping(), item).id(id).await?;
    let shipped = parcel.result().await?;
    Ok(format!(
        "{shipped} for {cents} with {coupon} and {notes} notes"
    ))
}

#[workflow]
async fn shipping(item: String, ctx: &Context) -> NodeResult<String> {
    ctx.sleep("pack", 30 * MINUTE).await?;
    effect(ctx, "ship").await?;
    Ok(format!("shipped {item}"))
}

#[workflow]
async fn greeting(name: String, ctx: &Context) -> NodeResult<String> {
    effect(ctx, "greet").await?;
    Ok(format!("hello {name}"))
}

#[workflow]
async fn retrying(ctx: &Context) -> NodeResult<()> {
    let retry = Retry::attempts(2).backoff(10 * MINUTE, 1.0).max_wait(HOUR);
    Ok(effect(ctx, "flaky-call").retry(retry).await?)
}

#[workflow]
async fn limited(ctx: &Context) -> NodeResult<()> {
    Ok(effect(ctx, "send")
        .limit(Limit::rate("mail", 1, HOUR).key("ada"))
        .await?)
}

/// Is cut off inside a call, while it holds a permit.
#[workflow]
pub async fn calling(ctx: &Context) -> NodeResult<()> {
    Ok(ctx.call("inner", &rendering(), ()).await?)
}

#[workflow]
async fn rendering(ctx: &Context) -> NodeResult<()> {
    effect(ctx, "load").await?;
    Ok(effect(ctx, "slow-render")
        .limit(Limit::concurrency("gpu", 1))
        .await?)
}

/// Is cut off in the second of its three undos.
#[workflow]
pub async fn undoing(ctx: &Context) -> NodeResult<()> {
    undoable(ctx, "flight", "cancel-flight").await?;
    undoable(ctx, "hotel", "slow-cancel-hotel").await?;
    undoable(ctx, "car", "cancel-car").await?;
    Err("no visa".into())
}

/// Holds the values that format 1 could not.
#[derive(State, Clone, Debug, Default, PartialEq)]
pub struct Article {
    #[state(append)]
    pub log: Vec<String>,
    pub picture: Blob,
    pub serial: i128,
    pub editor: Option<Option<String>>,
}

fn logging(graph: &mut Builder<Article>, name: &'static str) -> Handle {
    graph.node_fn(name, move |_, ctx| async move {
        if name == "draft" && ctx.thread() == "review-failed" {
            effect(&ctx, "flaky-draft").await?;
        }
        effect(&ctx, name).await?;
        Ok(Article::update().log([name]))
    })
}

/// Has parallel tasks, a cached node, a subgraph that asks, a breakpoint and two clean-up nodes.
pub fn review() -> Result<Graph<Article>> {
    let mut editing = Graph::<Article>::builder("editing");
    let ask = editing.node_fn("ask", |_, ctx| async move {
        let title = ctx.interrupt("title", Ask("title?".into())).await?;
        Ok(Article::update().log([title]))
    });
    let dismiss = logging(&mut editing, "dismiss");
    editing.edge(START, ask).on_cancel(dismiss).asks::<Ask>();

    let mut graph = Graph::builder("review");
    let check = logging(&mut graph, "check");
    let draft = logging(&mut graph, "draft");
    let editing = graph.node(editing.build()?);
    let publish = logging(&mut graph, "publish");
    let discard = logging(&mut graph, "discard");
    graph
        .edge(START, [check, draft])
        .join([check, draft], editing);
    graph.edge(editing, publish).on_cancel(discard);
    graph
        .configure(check)
        .cache_in_store(CENTURY, |_| "the same for all");
    graph.configure(publish).pause_before();
    graph.build()
}

#[derive(State, Clone, Default)]
pub struct OldForm {
    score: u64,
}

#[derive(State, Clone, Default)]
#[state(migrations = migrations)]
pub struct Form {
    score: String,
}

fn migrations() -> Vec<Migration> {
    vec![Migration::to(2).field("score", |score: u64| format!("{score} stars"))]
}

/// Calls a graph over `S` that asks twice, and returns that graph's score as JSON.
pub fn survey<S: State>() -> Result<Workflow<serde_json::Value, serde_json::Value>> {
    let mut form = Graph::<S>::builder("form");
    let ask = form.node_fn("ask", |_, ctx| async move {
        for key in ["first", "second"] {
            ctx.interrupt(key, Ask(key.into())).await?;
        }
        Ok(S::Update::default())
    });
    form.edge(START, ask);
    let form = form.build()?;
    let survey = Workflow::new("survey", move |input, ctx: Context| {
        let form = form.clone();
        async move {
            // Only the first attempt, under `OldForm`, has a use for the input.
            let input = S::Update::from_json(input).unwrap_or_default();
            Ok(ctx.call("form", &form, input).await?.to_json()?["score"].take())
        }
    })?;
    Ok(survey.asks::<Ask>())
}

pub fn empty_engine(database: &Database, clock: &ManualClock) -> Engine {
    let engine = Engine::new(database.checkpointer.clone());
    engine.store(database.store.clone()).clock(clock.clone())
}

/// An engine with all graphs but `calling` and `undoing`, which hang before the crash.
pub fn engine(database: &Database, clock: &ManualClock, world: &World) -> Result<Engine> {
    Ok(empty_engine(database, clock)
        .graph(
            order()
                .receives::<Paid>()
                .receives::<Note>()
                .with_context(world.clone()),
        )
        .graph(shipping().with_context(world.clone()))
        .graph(greeting().with_context(world.clone()))
        .graph(retrying().with_context(world.clone()))
        .graph(limited().with_context(world.clone()))
        .graph(review()?.with_context(world.clone()))
        .graph(survey::<Form>()?))
}

/// A picture that is large enough for sled to store it in pieces.
pub fn large_picture() -> Blob {
    Blob::new("0123456789".repeat(27_000).into_bytes())
}
