//! What a long thread streams and keeps.

use stepgraph::AnyGraph;

use super::support::assistant;
use crate::support::{Result, json};

#[tokio::test]
async fn the_served_state_stops_growing_and_no_message_is_lost() -> Result {
    let assistant = assistant(|_| {})?;
    let served = assistant.served_graph()?.thread("long");
    let mut sizes = Vec::new();
    for turn in 1..=180 {
        let message = ["I have a headache", "Which clinic?", "I take warfarin"][turn % 3];
        assistant.ask("long", message).await?;
        if turn % 60 == 0 {
            sizes.push(json!(served.status().await?.values()?).to_string().len());
        }
    }
    assert!(sizes[2] <= sizes[0] + sizes[0] / 50, "{sizes:?}");

    let whole = json!(
        AnyGraph::from(assistant.graph())
            .thread("long")
            .status()
            .await?
            .values()?
    );
    let count = |field: &str| whole[field].as_array().unwrap().len();
    assert_eq!([count("earlier_messages"), count("messages")], [260, 100]);
    assert_eq!(whole["earlier_messages"][0]["content"], "Which clinic?");
    Ok(())
}
