//! Goes back to a checkpoint, edits it, and runs on from there. Both branches stay in the history.

use stepgraph::{Graph, MemoryCheckpointer, NodeResult, State, node};

#[derive(State, Clone, Default)]
struct Poem {
    topic: String,
    text: String,
}

#[node]
async fn choose(_: &Poem) -> NodeResult<PoemUpdate> {
    Ok(Poem::update().topic("rain"))
}

#[node]
async fn write(poem: &Poem) -> NodeResult<PoemUpdate> {
    Ok(Poem::update().text(format!("An ode to {}", poem.topic)))
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let mut graph = Graph::builder("poems");
    let nodes = [graph.node(Choose), graph.node(Write)];
    graph.sequence(nodes);
    let thread = graph.build()?.with_checkpointer(MemoryCheckpointer::new()).thread("poem");
    thread.start(Poem::update()).await?;

    let history = thread.history().await?;
    let chosen =
        history.iter().find(|checkpoint| checkpoint.next() == ["write"]).ok_or("`write` was never due")?;
    thread.edit(Poem::update().topic("snow")).at(chosen.id()).await?;
    thread.proceed().await?;

    for checkpoint in thread.history().await?.iter().rev() {
        let parent = checkpoint.parent().map_or("nothing".into(), |id| id.to_string());
        println!("{} after {parent}: {}", checkpoint.id(), checkpoint.values().to_json());
    }
    Ok(())
}
