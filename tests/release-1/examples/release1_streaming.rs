//! Watches a run: tokens as they are written, custom progress, and each update.

use stepgraph::{Context, Event, Graph, NodeResult, START, State, Topic, node};

#[derive(State, Clone, Default)]
struct Reply {
    text: String,
}

#[node]
async fn answer(_: &Reply, ctx: &Context) -> NodeResult<ReplyUpdate> {
    ctx.emit("progress", "thinking").await?;
    let text = "Graphs all the way down.\n";
    for word in text.split_inclusive(' ') {
        ctx.token("reply-1", word).await;
    }
    Ok(Reply::update().text(text))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("reply");
    let answer = graph.node(Answer);
    graph.edge(START, answer);

    let mut events =
        graph.build()?.run(Reply::update()).stream(&[Topic::Tokens, Topic::Custom, Topic::Updates]);
    while let Some(event) = events.next().await {
        match event? {
            Event::Token { text, .. } => print!("{text}"),
            Event::Custom { task, data, .. } => println!("[{}: {data}]", task.node),
            Event::Update { node, update, .. } => println!("{node} returned {update:?}"),
            _ => {}
        }
    }
    Ok(())
}
