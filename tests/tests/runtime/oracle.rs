//! The superstep rules, against results recorded from LangGraph.

use stepgraph_tests::scenario::{Backend, cases, play};

use crate::support::*;

pub(crate) async fn agree(backend: Backend, every: usize) -> Result<()> {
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
