//! The superstep rules, against results recorded from LangGraph.

use std::sync::Arc;

use anyhow::{Context, Result};
use stepgraph::PostgresCheckpointer;
use stepgraph_tests::scenario::{Backend, cases, play};

async fn agree(backend: Backend, every: usize) -> Result<()> {
    let cases = cases();
    assert_eq!(cases.len(), 400);
    for case in cases.iter().step_by(every) {
        let results = play(&case.scenario, &backend).await?;
        assert_eq!(results.len(), case.expected.len());
        for (op, (expected, result)) in case.expected.iter().zip(results).enumerate() {
            for (key, value) in expected {
                assert_eq!(
                    &result[key], value,
                    "scenario {}, op {op}, `{key}`",
                    case.scenario.id
                );
            }
        }
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn all_scenarios_agree_with_langgraph() -> Result<()> {
    agree(Backend::Memory, 1).await
}

#[tokio::test(flavor = "multi_thread")]
async fn scenarios_agree_on_sled_reopened_before_every_op() -> Result<()> {
    agree(Backend::Sled, 10).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn scenarios_agree_on_postgres_and_compaction_then_returns_space() -> Result<()> {
    let url = std::env::var("STEPGRAPH_TEST_POSTGRES")
        .context("STEPGRAPH_TEST_POSTGRES is not set; run this under scripts/with-postgres")?;
    let postgres = PostgresCheckpointer::connect(&url).await?;
    agree(Backend::Shared(Arc::new(postgres.clone())), 4).await?;
    let stepgraph::Compacted { before, after, .. } = postgres.compact().await?;
    assert!(after < before, "{before} became {after}");
    Ok(())
}
