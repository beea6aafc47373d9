//! A share of the crash tests; the `crash` program runs them in full.

use std::path::Path;

use anyhow::Result;
use stepgraph_tests::{crash, scenario};

#[tokio::test]
async fn a_crash_at_any_write_changes_nothing_and_repeats_no_recorded_work() -> Result<()> {
    let mut crashes = 0;
    for case in scenario::cases().iter().step_by(16) {
        crashes += crash::simulate(&case.scenario).await?;
    }
    assert!(crashes > 500);
    Ok(())
}

#[tokio::test]
async fn a_killed_process_loses_and_repeats_nothing_acknowledged() -> Result<()> {
    assert!(crash::kill_rounds(Path::new(env!("CARGO_BIN_EXE_crash")), 20, 1).await? > 100);
    Ok(())
}

#[tokio::test]
async fn a_killed_shop_ships_or_releases_each_order_once() -> Result<()> {
    let tally = crash::orders::kill_shop(Path::new(env!("CARGO_BIN_EXE_crash")), 24, 1).await?;
    assert_eq!((tally.outcome.shipped, tally.outcome.released), (10, 14));
    assert!(tally.kills_in_a_run > 0);
    Ok(())
}
