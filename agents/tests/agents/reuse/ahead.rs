//! Refreshing and fetching ahead, with the engine moved one step at a time.

use stepgraph::{Engine, ErrorKind};

use super::rig::*;

const OSLO: &[(&str, f64)] = &[("Oslo", 1.0)];
const LIMA: &[(&str, f64)] = &[("Lima", 1.0)];
const CUSCO: &[(&str, f64)] = &[("Cusco", 1.0)];

fn on(database: &MemoryCheckpointer) -> (Rig, Engine) {
    let mut engine = Engine::new(database.clone());
    let rig = Rig::new(|reuse, clock| {
        engine = engine.clone().clock(clock.clone());
        reuse
            .share(database.store())
            .fetch_ahead("ahead", &mut engine)
            .unwrap()
    });
    (rig, engine)
}

#[tokio::test]
async fn the_likely_need_is_fetched_once_and_not_counted_as_saved() -> Result {
    let (rig, engine) = on(&MemoryCheckpointer::new());
    rig.ask("ada", LIMA).await?;
    rig.ask("bo", LIMA).await?;
    assert_eq!(rig.searched(), ["Lima"]);
    assert_eq!(engine.run_until_idle().await?, 1);
    let shop = rig.ask("ada", CUSCO).await?;
    assert_eq!(shop.reason(), Reason::Shared);
    assert_eq!(rig.searched(), ["Lima", "Cusco"]);
    let metrics = shop.plan.metrics();
    assert_eq!(
        (
            metrics.source_calls,
            metrics.source_calls_avoided,
            metrics.fetched_ahead
        ),
        (2, 0, 1)
    );
    Ok(())
}

#[tokio::test]
async fn what_a_turn_has_found_meanwhile_is_not_fetched() -> Result {
    let (rig, engine) = on(&MemoryCheckpointer::new());
    rig.ask("ada", LIMA).await?;
    rig.ask("ada", CUSCO).await?;
    engine.run_until_idle().await?;
    assert_eq!(rig.searched(), ["Lima", "Cusco"]);
    Ok(())
}

#[tokio::test]
async fn popular_evidence_is_refreshed_before_it_expires_while_demand_lasts() -> Result {
    let (rig, engine) = on(&MemoryCheckpointer::new());
    rig.ask("ada", &[("Rome", 1.0)]).await?;
    for thread in ["ada", "bo", "cy", "di"] {
        rig.ask(thread, OSLO).await?;
    }
    rig.clock.advance(74 * HOUR);
    assert_eq!(engine.run_until_idle().await?, 0);
    rig.clock.advance(HOUR);
    assert_eq!(engine.run_until_idle().await?, 1);
    rig.clock.advance(30 * HOUR);
    assert_eq!(rig.ask("ada", OSLO).await?.reason(), Reason::Shared);
    rig.clock.advance(1000 * HOUR);
    engine.run_until_idle().await?;
    assert_eq!(rig.searched(), ["Rome", "Oslo", "Oslo"]);
    Ok(())
}

#[tokio::test]
async fn accepted_work_is_done_by_the_next_process() -> Result {
    let database = MemoryCheckpointer::new();
    on(&database).0.ask("ada", LIMA).await?;
    let (rig, engine) = on(&database);
    engine.run_until_idle().await?;
    assert_eq!(rig.searched(), ["Cusco"]);
    Ok(())
}

#[tokio::test]
async fn a_failed_fetch_leaves_nothing_and_blocks_no_later_one() -> Result {
    let (rig, engine) = on(&MemoryCheckpointer::new());
    rig.ask("ada", LIMA).await?;
    *rig.carriers.is_down.lock() = true;
    engine.run_until_idle().await?;
    *rig.carriers.is_down.lock() = false;
    rig.clock.advance(20 * HOUR);
    rig.ask("ada", LIMA).await?;
    engine.run_until_idle().await?;
    assert_eq!(rig.searched(), ["Lima", "Cusco", "Cusco"]);
    assert_eq!(rig.ask("ada", CUSCO).await?.reason(), Reason::Shared);
    Ok(())
}

#[test]
fn fetching_ahead_without_a_store_is_refused() {
    let mut engine = Engine::new(MemoryCheckpointer::new());
    let refused = Reuse::new(Carriers::default()).fetch_ahead("ahead", &mut engine);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
}
