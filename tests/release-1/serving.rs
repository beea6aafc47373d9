async fn serve<S: stepgraph::State>(graph: stepgraph::Graph<S>) -> stepgraph::NodeResult<()> {
    let database = stepgraph::SledCheckpointer::open("orders.db")?;
    let server = stepgraph_server::Server::new(database.clone(), database.store()).graph(graph);
    Ok(server.serve(tokio::net::TcpListener::bind("127.0.0.1:2024").await?).await?)
}
