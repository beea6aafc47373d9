//! The assistants' graphs, run as a server runs them, keep each thread to one user.

use stepgraph::{AnyGraph, MemoryCheckpointer};

use crate::support::{Result, json};

async fn refuses_a_second_user(graph: AnyGraph) -> Result {
    let database = MemoryCheckpointer::new();
    let graph = graph.with_store(database.store());
    let thread = graph.with_checkpointer(database).thread("t");
    let say = |user: Option<&str>| {
        let messages = json!([{ "role": "user", "content": "I take warfarin" }]);
        thread
            .start(json!({ "messages": messages, "user": user }))
            .discard_pending()
    };
    say(Some("ada")).await?;
    say(None).await?;
    for _ in 0..2 {
        let error = say(Some("bo")).await.unwrap_err();
        assert!(error.to_string().contains("another user"), "{error}");
    }
    say(Some("ada")).await?;
    Ok(())
}

#[cfg(feature = "medical")]
#[tokio::test]
async fn the_medical_graph_refuses_a_second_user() -> Result {
    let assistant =
        stepgraph_agents::medical::Assistant::new(Default::default(), MemoryCheckpointer::new())?;
    refuses_a_second_user(assistant.graph().into()).await
}

#[cfg(feature = "estate")]
#[tokio::test]
async fn the_estate_graph_refuses_a_second_user() -> Result {
    let assistant =
        stepgraph_agents::estate::Assistant::new(Default::default(), MemoryCheckpointer::new())?;
    refuses_a_second_user(assistant.graph().into()).await
}
