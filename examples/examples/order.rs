//! An order that reserves goods, has its risk checked, waits to be paid, and is shipped or undone.
//!
//! Run `cargo run --example order`, and kill it anywhere. Run it again, and it goes on from there.
//! Delete `shop.db` and `warehouse.log` to start over.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepgraph::wait::{First, after, signal};
use stepgraph::{
    Context, END, Engine, Graph, NodeResult, Question, START, Signal, SledCheckpointer, State,
    Step, node, workflow,
};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);
pub(crate) const LOG: &str = "warehouse.log";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Cart {
    number: u64,
    cents: u64,
}

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Paid {
    pub cents: u64,
}

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Withdrawn;

/// If this fails or is cancelled before the shipping begins, the undo releases the goods.
#[workflow]
pub(crate) async fn order(cart: Cart, ctx: &Context) -> NodeResult<String> {
    ctx.step("reserve", |step| warehouse("reserve", cart, step))
        .undo(move |(), step| warehouse("release", cart, step))
        .await?;

    let input = Risk::update().cents(cart.cents);
    let risk = ctx.call("risk", &risk_graph()?, input).await?;
    if !risk.is_approved {
        return Err("rejected".into());
    }

    let events = (signal::<Paid>(), signal::<Withdrawn>(), after(3 * DAY));
    match ctx.first("payment", events).await? {
        First::A(paid) if paid.cents >= cart.cents => {
            let parcel = ctx.spawn("ship", &shipping(), cart).irreversible().await?;
            Ok(parcel.result().await?)
        }
        First::A(_) => Err("underpaid".into()),
        First::B(Withdrawn) => Err("withdrawn".into()),
        First::C(()) => Err("not paid in time".into()),
    }
}

/// Runs as a thread of its own, and returns the tracking code.
#[workflow]
async fn shipping(cart: Cart, ctx: &Context) -> NodeResult<String> {
    let ship = |step| warehouse("ship", cart, step);
    ctx.step("ship", ship).await?;
    Ok(format!("parcel-{}", cart.number))
}

/// Stands for a request to a service. After a crash it may be sent again, with the same key.
async fn warehouse(action: &str, cart: Cart, step: Step) -> NodeResult<()> {
    let request = format!("{action} {} {}\n", cart.number, step.idempotency_key());
    let mut log = File::options().create(true).append(true).open(LOG)?;
    Ok(log.write_all(request.as_bytes())?)
}

#[derive(State, Clone, Default)]
struct Risk {
    cents: u64,
    is_approved: bool,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
pub(crate) struct Approve {
    cents: u64,
}

#[node]
async fn screen(risk: &Risk) -> NodeResult<RiskUpdate> {
    Ok(Risk::update().is_approved(risk.cents < 10_000))
}

#[node]
async fn review(risk: &Risk, ctx: &Context) -> NodeResult<RiskUpdate> {
    let question = Approve { cents: risk.cents };
    Ok(Risk::update().is_approved(ctx.interrupt("approve", question).await?))
}

/// Approves a small order, and asks a person about a large one.
fn risk_graph() -> stepgraph::Result<Graph<Risk>> {
    let mut graph = Graph::builder("risk");
    let screen = graph.node(Screen);
    let review = graph.node(Review);
    graph.edge(START, screen).conditional(
        screen,
        |risk: &Risk| risk.is_approved,
        |is_approved| if is_approved { END } else { review.into() },
    );
    graph.build()
}

pub(crate) fn engine(database: SledCheckpointer) -> Engine {
    Engine::new(database).graph(order()).graph(shipping())
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let engine = engine(SledCheckpointer::open("shop.db")?);
    let thread = engine.thread(&order(), "order-17")?;

    // The ids make a second checkout and a second payment harmless.
    let cart = Cart {
        number: 17,
        cents: 25_000,
    };
    let checkout = order().start(thread.id(), cart);
    engine.accept(checkout).id("checkout").await?;
    // A service would keep `engine.run()` going instead.
    engine.run_until_idle().await?;

    if let Ok(question) = thread.status().await?.question::<Approve>() {
        println!("Approve an order of {} cents? [y/n]", question.cents);
        let line = std::io::stdin().lines().next().ok_or("no answer")??;
        let answer = question.answer(line.trim() == "y");
        engine.accept(thread.resume(answer)).await?;
    }
    thread.signal(Paid { cents: 25_000 }).id("pay-1").await?;
    engine.run_until_idle().await?;

    let status = thread.status().await?;
    match status.state().output() {
        Some(tracking) => println!("Shipped as {tracking}."),
        None => println!("Not shipped: {}", status.error().unwrap_or("still open")),
    }
    print!("{}", std::fs::read_to_string(LOG)?);
    Ok(())
}
