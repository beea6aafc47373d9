//! What a database holds when it is opened. Nothing here writes to it.

use anyhow::Result;
use serde_json::json;
use stepgraph::catalog::{Activity, Catalog, Search};
use stepgraph::engine::RunStatus;
use stepgraph::state::Blob;
use stepgraph::store::Version;
use stepgraph::{Archive, Engine, ErrorKind, ManualClock, Phase, Query, Store};
use stepgraph_tests::format_2::graphs::{self, Article};
use stepgraph_tests::format_2::world::World;
use stepgraph_tests::format_2::{CENTURY, Database, HOUR, MINUTE, Vowels, time_of_crash};

use super::files::{assert_keeps, parse_lines, read_export};

pub(super) async fn check(name: &str, database: &Database) -> Result<()> {
    let archive = database.archive();
    let mut export = Vec::new();
    archive.export_all(&mut export, |_| {}).await?;
    // The first line names the format in which the export is written.
    assert_keeps(
        &parse_lines(&export)?[1..].into(),
        &read_export(name)?[1..].into(),
        name,
    );

    let engine = graphs::engine(
        database,
        &ManualClock::new(time_of_crash()),
        &World::default(),
    )?;
    threads(&archive).await?;
    waits(&archive).await?;
    reviews(&engine).await?;
    runs_and_schedule(&engine).await?;
    catalog(&Catalog::new(archive)).await?;
    items(&database.store).await
}

async fn threads(archive: &Archive) -> Result<()> {
    for (phase, expected) in [
        (
            Phase::Done,
            "ada/done ada/woken hourly@2026-01-01T01:00:00Z limited-done order-done order-done-parcel review-done review-large",
        ),
        (
            Phase::Paused,
            "ada/waiting limited-parked order-cancelling-parcel order-cleared order-paid order-shipping order-shipping-parcel order-unpaid retrying review-answered review-edited survey",
        ),
        (Phase::Failed, "review-failed"),
        (
            Phase::Cancelled,
            "order-cancelled order-cancelled-parcel review-cancelled",
        ),
        (Phase::Queued, "order-cancelling review-cancelling"),
        (Phase::Running, "ada/cut-off calling undoing"),
    ] {
        let mut ids = Vec::new();
        for thread in archive.list(&Query::new().phase(phase)).await? {
            archive.verify(thread.id()).await?;
            if thread.graph() != "stepgraph-webhook" {
                ids.push(thread.id().to_owned());
            }
        }
        assert_eq!(ids.join(" "), expected, "{phase:?}");
    }
    Ok(())
}

async fn waits(archive: &Archive) -> Result<()> {
    for (thread, expected) in [
        ("order-unpaid", "the signal `Paid`, a timer"),
        ("order-shipping", "the child `order-shipping-parcel`"),
        ("limited-parked", "the limit `mail`"),
        ("retrying", "a retry after \"declined\""),
        ("survey", "an answer"),
    ] {
        let waits = archive.show(thread).await?.waits;
        let reasons: Vec<_> = waits.iter().map(|wait| wait.reason.to_string()).collect();
        assert_eq!(reasons.join(", "), expected);
    }
    let unpaid = archive.show("order-unpaid").await?;
    assert_eq!(unpaid.summary.wake_at(), Some(time_of_crash() + HOUR));
    assert_eq!(unpaid.refused_signals.len(), 1);
    assert_eq!(unpaid.failures[0].key, "flaky-coupon");
    assert_eq!(unpaid.usage["effects"], 3);
    let paid = archive.show("order-paid").await?;
    assert_eq!(json!(paid.signals), json!({ "Note": 1, "Paid": 1 }));
    Ok(())
}

async fn reviews(engine: &Engine) -> Result<()> {
    let graph = engine.get("review")?.typed::<Article>().unwrap();
    let edited = graph.thread("review-edited").status().await?;
    let expected = Article {
        log: vec!["check".into(), "draft".into(), "a title".into()],
        picture: Blob::new(*b"GIF89a"),
        serial: i128::MIN,
        editor: Some(None),
    };
    assert_eq!(*edited.state(), expected);
    assert_eq!(edited.breakpoints(), ["publish"]);
    let large = graph.thread("review-large").status().await?;
    assert!(large.state().picture == graphs::large_picture());
    let failed = graph.thread("review-failed").status().await?;
    assert_eq!(failed.failed_node(), Some("draft"));
    Ok(())
}

async fn runs_and_schedule(engine: &Engine) -> Result<()> {
    for (thread, id, status) in [
        ("limited-done", "first", RunStatus::Done),
        ("retrying", "first", RunStatus::Paused),
        ("retrying", "behind", RunStatus::Waiting),
        ("later", "cancelled", RunStatus::Cancelled),
        ("calling", "first", RunStatus::Running),
    ] {
        assert_eq!(engine.find_run(thread, id).await?.unwrap().status(), status);
    }
    let failed = engine.find_run("review-failed", "first").await?.unwrap();
    assert_eq!(failed.error().unwrap().kind(), ErrorKind::Node);
    let later = engine.find_run("later", "kept").await?.unwrap();
    assert_eq!(later.not_before(), Some(time_of_crash() + 10 * MINUTE));
    assert_eq!(later.data(), json!({ "ticket": 7 }));

    let hourly = engine.find_schedule("hourly").await?.unwrap();
    assert_eq!(hourly.time_zone(), "Asia/Seoul");
    assert_eq!(hourly.next_tick(), Some(time_of_crash() + 45 * MINUTE));
    assert_eq!(hourly.last_run().unwrap().1, "hourly@2026-01-01T01:00:00Z");
    Ok(())
}

/// The index is not built here, so these searches read the stored one.
async fn catalog(catalog: &Catalog) -> Result<()> {
    for (search, expected) in [
        (
            Search::new().metadata("user", json!({ "teams": ["blue"] })),
            "planned review-done",
        ),
        (
            Search::new()
                .metadata("desk", "news")
                .activity(Activity::Paused),
            "review-edited",
        ),
        (Search::new().activity(Activity::Failed), "review-failed"),
        (Search::new().parent("order-done"), "order-done-parcel"),
        (
            Search::new().graphs(["limited"]),
            "limited-done limited-parked",
        ),
        (
            Search::new().group("ada").activity(Activity::Idle),
            "ada/done ada/woken",
        ),
    ] {
        let mut matches = catalog.search(search);
        let mut ids = Vec::new();
        while let Some(thread) = matches.next().await? {
            ids.push(thread.id().to_owned());
        }
        ids.sort();
        assert_eq!(ids.join(" "), expected);
    }
    let planned = catalog.get("planned").await?.unwrap();
    assert_eq!(planned.graph(), Some("review"));
    assert_eq!(planned.details().lifetime, Some(CENTURY));
    assert!(planned.details().keeps_latest);
    Ok(())
}

async fn items(store: &Store) -> Result<()> {
    let embedding = store.clone().with_embedder(Vowels);
    let nearest = embedding.search(&["fruit"]).similar_to("papaya").await?;
    assert_eq!(nearest[0].key(), "yellow");

    let ada = store.item(&["accounts"], "ada").await?.unwrap();
    assert_eq!(ada.value::<u128>()?, u128::MAX);
    assert_eq!(
        store.get::<Version>(&["versions"], "ada").await?,
        Some(ada.version())
    );
    let bo = store.item(&["accounts"], "bo").await?.unwrap();
    assert_eq!(bo.value::<Option<()>>()?, Some(()));
    assert_eq!(bo.expires_at(), Some(bo.updated_at() + CENTURY));
    Ok(())
}
