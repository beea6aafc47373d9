use stepgraph::{END, Graph, NodeResult, Route, START, State, node};

#[derive(State, Clone, Default)]
struct Trip {
    cities: Vec<String>,
    #[state(append)]
    bookings: Vec<String>,
    #[state(add)]
    cost: u64,
}

#[node] // adds the node type `Plan`
async fn plan(_: &Trip) -> NodeResult<TripUpdate> {
    Ok(Trip::update().cities(vec!["Oslo".into(), "Lima".into()]))
}

#[node] // a second parameter is what each task of a fan-out is sent
async fn book(_: &Trip, city: String) -> NodeResult<TripUpdate> {
    Ok(Trip::update().bookings([city]).cost(400))
}

#[derive(Route)]
enum Budget {
    Kept,
    Exceeded,
}

#[node] // a node may also choose where to go
async fn check(trip: &Trip) -> NodeResult<(TripUpdate, Budget)> {
    Ok((Trip::update(), if trip.cost > 500 { Budget::Exceeded } else { Budget::Kept }))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("trips");
    let (plan, book, check) = (graph.node(Plan), graph.node(Book), graph.node(Check));
    let warn = graph.node_fn("warn", |_, _| async { Ok(Trip::update().bookings(["too dear"])) });
    graph.edge(START, plan).fan_out(plan, book, |trip| trip.cities.clone()).edge(book, check);
    graph.routes(check, |budget| match budget {
        Budget::Kept => END,
        Budget::Exceeded => warn.into(),
    });

    let outcome = graph.build()?.run(Trip::update()).await?;
    assert_eq!(outcome.state().bookings, ["Oslo", "Lima", "too dear"]);
    Ok(())
}
