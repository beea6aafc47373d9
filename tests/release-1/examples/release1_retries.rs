//! Retries a flaky call, then sleeps on a timer that needs no running process.

use std::time::Duration;

use stepgraph::{Context, Control, Graph, MemoryCheckpointer, NodeResult, Retry, START, State, Step, node};

#[derive(State, Clone, Default)]
struct Invoice {
    reminded: bool,
}

async fn send(step: Step) -> NodeResult<()> {
    println!("Sending, attempt {}.", step.attempt());
    if step.attempt() < 3 { Err("the mail server is busy".into()) } else { Ok(()) }
}

#[node(timeout = "10s")]
async fn bill(_: &Invoice, ctx: &Context) -> NodeResult<InvoiceUpdate> {
    ctx.step("send", send).retry(Retry::attempts(5).backoff(Duration::from_millis(50), 2.0)).await?;
    ctx.sleep("until reminder", Duration::from_secs(1)).await?;
    Ok(Invoice::update().reminded(true))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("invoices");
    let bill = graph.node(Bill);
    graph.edge(START, bill);
    // With `SledCheckpointer`, the attempts and the timer outlive this process.
    let graph = graph.build()?.with_checkpointer(MemoryCheckpointer::new());
    graph.thread("invoice-1").start(Invoice::update()).await?;
    println!("Asleep, with no task left running.");

    let control = Control::new();
    let background = graph.background().control(&control).on_outcome(move |thread, outcome| {
        println!("{thread} woke; reminded: {:?}", outcome.map(|outcome| outcome.state().reminded));
        control.drain();
    });
    background.recover().await?;
    background.keep_waking().await
}
