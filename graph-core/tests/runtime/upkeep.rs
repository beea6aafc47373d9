//! Pruning, exporting and importing.

use crate::subgraphs::nested;
use crate::support::*;

async fn exported(archive: &Archive, threads: &[&str]) -> Result<String> {
    let mut bytes = Vec::new();
    archive.export(threads, &mut bytes, |_| {}).await?;
    Ok(String::from_utf8(bytes)?)
}

#[tokio::test]
async fn pruning_keeps_the_state_the_ids_and_the_pending_work() -> Result<()> {
    let rig = Rig::new(nested);
    let archive = Archive::new(rig.probe.clone());
    for _ in 0..8 {
        rig.clock.advance(SECOND);
        rig.thread()
            .start(item("x".repeat(30_000)))
            .discard_pending()
            .await?;
    }
    let before = rig.thread().history().await?;
    assert_eq!(
        archive
            .prune("t", Keep::Since(rig.clock.now() - 4 * SECOND))
            .await?,
        6
    );
    for (keep, dropped, left) in [(100, 0, 10), (3, 7, 3), (0, 2, 1)] {
        assert_eq!(archive.prune("t", Keep::Last(keep)).await?, dropped);
        archive.verify("t").await?;
        let after = rig.thread().history().await?;
        assert!(
            after
                .iter()
                .map(|c| (c.id(), c.values()))
                .eq(before[..left].iter().map(|c| (c.id(), c.values())))
        );
    }
    rig.refuses(ErrorKind::NotFound, rig.thread().replay(before[1].id()))
        .await;
    assert_eq!(
        rig.answer("yes").await?.state().items[16..],
        ["m", "yes", "last"]
    );
    assert_eq!(rig.calls.count("prepare"), 8);
    Ok(())
}

#[tokio::test]
async fn an_export_moves_a_paused_thread_to_another_back_end() -> Result<()> {
    let rig = Rig::new(nested);
    let answer = rig
        .thread()
        .start(item("한글"))
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    let store = rig.probe.inner.store();
    store
        .put(
            &["n"],
            "k",
            &std::collections::BTreeMap::from([(1, 0.1_f32)]),
        )
        .await?;
    let text = exported(&Archive::new(rig.probe.clone()).with_store(store), &["t"]).await?;
    assert!(text.contains("한글"));

    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    let archive = Archive::new(sled.clone()).with_store(sled.store());
    let resaved = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    for (threads, skipped) in [(1, 0), (0, 1)] {
        let done = archive.import(resaved.as_bytes(), |_| {}).await?;
        assert_eq!(
            (done.threads, done.skipped, done.items),
            (threads, skipped, threads)
        );
    }
    assert_eq!(exported(&archive, &["t"]).await?, text);
    assert!(
        rig.graph
            .with_checkpointer(sled)
            .thread("t")
            .resume(answer)
            .await?
            .is_done()
    );
    assert_eq!(rig.calls.count("prepare"), 1);
    assert!(
        archive
            .import(text.as_bytes(), |_| {})
            .await
            .unwrap_err()
            .to_string()
            .contains("already exists")
    );
    Ok(())
}

#[tokio::test]
async fn a_bad_export_is_refused_by_line() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    rig.start().await?;
    let text = exported(&Archive::new(rig.probe.clone()), &["t"]).await?;
    let without = |line: usize| {
        text.lines()
            .enumerate()
            .filter(|(n, _)| n + 1 != line)
            .flat_map(|(_, l)| [l, "\n"])
            .collect()
    };
    let cases: [(String, &str); 5] = [
        ("id,name\n".into(), "not a stepgraph export"),
        (text.replace("\"format\":2", "\"format\":3"), "has format 3"),
        (without(4), "line 4 is not the thread's next record"),
        (without(3), "record 0: is missing"),
        (text[..text.len() / 2].into(), "is not valid"),
    ];
    for (text, complaint) in cases {
        let archive = Archive::new(MemoryCheckpointer::new());
        let message = archive
            .import(text.as_bytes(), |_| {})
            .await
            .unwrap_err()
            .to_string();
        assert!(message.contains(complaint), "{message}");
        assert!(archive.list(&Query::new()).await?.is_empty());
    }
    Ok(())
}
