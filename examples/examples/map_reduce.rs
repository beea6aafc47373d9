//! Fans out over documents, four at a time, and then sums up.

use stepgraph::{Graph, NodeResult, START, State, node};

#[derive(State, Clone, Default)]
struct Corpus {
    documents: Vec<String>,
    #[state(add)]
    words: usize,
    report: String,
}

#[node]
async fn count(_: &Corpus, document: String) -> NodeResult<CorpusUpdate> {
    Ok(Corpus::update().words(document.split_whitespace().count()))
}

#[node]
async fn report(corpus: &Corpus) -> NodeResult<CorpusUpdate> {
    Ok(Corpus::update().report(format!(
        "{} words in {} documents",
        corpus.words,
        corpus.documents.len()
    )))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("count");
    let count = graph.node(Count);
    let report = graph.node(Report);
    graph
        .fan_out(START, count, |corpus: &Corpus| corpus.documents.clone())
        .edge(count, report);

    let documents = ["one two", "three four five", "six"]
        .map(String::from)
        .into();
    let outcome = graph
        .build()?
        .run(Corpus::update().documents(documents))
        .concurrency(4)
        .await?;
    println!("{}", outcome.state().report);
    Ok(())
}
