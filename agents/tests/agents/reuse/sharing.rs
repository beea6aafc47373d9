//! Evidence that crosses threads, and evidence that must not.

use stepgraph_agents::reuse::Policy;

use super::rig::*;

const OSLO: &[(&str, f64)] = &[("Oslo", 12.75)];

#[tokio::test]
async fn public_evidence_serves_another_thread_and_another_process() -> Result {
    let store = MemoryCheckpointer::new().store();
    let first = Rig::sharing(&store);
    first.ask("ada", OSLO).await?;
    let second = Rig::sharing(&store);
    let shop = second.ask("bo", &[("Oslo", 3.0), ("Rome", 3.0)]).await?;
    assert_eq!(shop.reason(), Reason::Shared);
    assert_eq!(second.searched(), ["Rome"]);
    let results = shop.plan.results(&shop.evidence);
    let found: Vec<_> = results
        .map(|(_, used)| (used.found.as_deref().unwrap(), used.is_shared()))
        .collect();
    assert_eq!(found, [("rates to Oslo", true), ("rates to Rome", false)]);
    let metrics = shop.plan.metrics();
    assert_eq!((metrics.shared, metrics.source_calls_avoided), (1, 1));

    assert_eq!(
        second.ask("bo", &[("Oslo", 3.0)]).await?.reason(),
        Reason::Covered
    );
    assert_eq!(
        second.ask("cy", &[("Oslo/east", 3.0)]).await?.reason(),
        Reason::Shared
    );
    Ok(())
}

#[tokio::test]
async fn nothing_personal_reaches_the_store() -> Result {
    let store = MemoryCheckpointer::new().store();
    let rig = Rig::sharing(&store);
    rig.ask("ada", &[("Oslo", 12.75), ("home", 12.75)]).await?;
    let items = store.search(&[]).await?;
    assert_eq!(items.len(), 1);
    let stored = items[0].value::<serde_json::Value>()?.to_string();
    assert!(stored.contains("Oslo") && !stored.contains("12.75") && !stored.contains("ada"));
    assert_eq!(
        rig.ask("bo", &[("home", 12.75)]).await?.actions(),
        [Action::Searched]
    );
    Ok(())
}

#[tokio::test]
async fn shared_evidence_passes_the_same_gates() -> Result {
    let changes: [fn(&mut Rig); 4] = [
        |rig| *rig.carriers.version.lock() = "new".into(),
        |rig| rig.clock.advance(100 * HOUR),
        // The thread's own evidence would be offered at this age.
        |rig| rig.clock.advance(95 * HOUR),
        |rig| rig.refers_back = true,
    ];
    for change in changes {
        let mut rig = Rig::sharing(&MemoryCheckpointer::new().store());
        rig.ask("ada", OSLO).await?;
        change(&mut rig);
        assert_eq!(rig.ask("bo", OSLO).await?.actions(), [Action::Searched]);
    }
    Ok(())
}

#[tokio::test]
async fn failures_are_not_shared_and_nothing_is_with_reuse_off() -> Result {
    let store = MemoryCheckpointer::new().store();
    let rig = Rig::sharing(&store);
    *rig.carriers.is_down.lock() = true;
    rig.ask("ada", OSLO).await?;
    let mut policy = Policy::default();
    policy.enabled = false;
    let off = Rig::new(|reuse, _| reuse.policy(policy).share(store.clone()));
    off.ask("ada", OSLO).await?;
    assert!(store.search(&[]).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_new_search_is_made_when_the_person_or_the_gates_demand_one() -> Result {
    let rig = Rig::sharing(&MemoryCheckpointer::new().store());
    rig.ask("ada", &[("Oslo", 10.0)]).await?;
    assert_eq!(
        rig.ask("ada", &[("Oslo", 11.0)]).await?.actions(),
        [Action::Asked]
    );
    rig.answer("ada", Choice::SearchNew).await?;
    rig.ask("ada", &[("Oslo", 50.0)]).await?;
    assert_eq!(rig.searched().len(), 3);
    Ok(())
}

#[tokio::test]
async fn the_earlier_results_are_as_old_as_the_turn_that_showed_them() -> Result {
    let mut rig = Rig::sharing(&MemoryCheckpointer::new().store());
    rig.ask("ada", OSLO).await?;
    rig.clock.advance(48 * HOUR);
    rig.ask("bo", OSLO).await?;
    rig.refers_back = true;
    assert_eq!(rig.ask("bo", OSLO).await?.actions(), [Action::Reused]);
    assert_eq!(rig.ask("ada", OSLO).await?.actions(), [Action::Searched]);
    Ok(())
}

#[tokio::test]
async fn an_unreadable_item_takes_a_search_which_replaces_it() -> Result {
    let store = MemoryCheckpointer::new().store();
    let rig = Rig::sharing(&store);
    rig.ask("ada", OSLO).await?;
    let items = store.search(&[]).await?;
    store.put(&["evidence"], items[0].key(), "nonsense").await?;
    assert_eq!(rig.ask("bo", OSLO).await?.actions(), [Action::Searched]);
    assert_eq!(rig.ask("cy", OSLO).await?.reason(), Reason::Shared);
    Ok(())
}
