//! A subgraph with its own state, which can send its parent to a person.

use stepgraph::{END, Graph, NodeResult, Route, START, State, node};

#[derive(State, Clone, Default)]
struct Ticket {
    question: String,
    #[state(append)]
    replies: Vec<String>,
}

#[derive(State, Clone, Default)]
struct Lookup {
    query: String,
    found: Option<String>,
}

#[derive(Route)]
enum Exit {
    Escalate,
}

#[node]
async fn search(lookup: &Lookup) -> NodeResult<LookupUpdate> {
    Ok(Lookup::update().found(
        lookup
            .query
            .contains("password")
            .then(|| "Use the reset link.".into()),
    ))
}

#[node]
async fn hand_over(_: &Ticket) -> NodeResult<TicketUpdate> {
    Ok(Ticket::update().replies(["A colleague will write to you."]))
}

fn lookup() -> stepgraph::Result<Graph<Lookup>> {
    let mut graph = Graph::builder("lookup");
    let search = graph.node(Search);
    let escalate = graph.exit(Exit::Escalate);
    graph.edge(START, search);
    graph.conditional(
        search,
        |lookup: &Lookup| lookup.found.is_some(),
        |found| if found { END } else { escalate.clone() },
    );
    graph.build()
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("support");
    let lookup = graph.node(lookup()?.mapped(
        |ticket: &Ticket| Lookup {
            query: ticket.question.clone(),
            found: None,
        },
        |lookup| Ticket::update().replies(&lookup.found),
    ));
    let hand_over = graph.node(HandOver);
    graph
        .edge(START, lookup)
        .exits(lookup, |Exit::Escalate| hand_over.into());
    let graph = graph.build()?;

    for question in ["I lost my password", "My parcel is on fire"] {
        println!(
            "{question}: {:?}",
            graph
                .run(Ticket::update().question(question))
                .await?
                .state()
                .replies
        );
    }
    print!("{}", graph.diagram().to_mermaid());
    Ok(())
}
