//! Damaged records, and writes past the limits.

use crate::support::*;

#[tokio::test]
async fn damage_names_the_thread_and_record_and_spares_other_threads() -> Result<()> {
    let rig = Rig::new(line(&["a", "b"]));
    rig.start().await?;
    rig.graph
        .thread("short")
        .start(Log::update())
        .pause_before("a")
        .await?;
    rig.start().await?;
    type Tamper = fn(u64, &mut Vec<u8>) -> bool;
    let cases: [(Tamper, &str); 3] = [
        (
            |number, bytes| number != 8 || (bytes[7] ^= 4, true).1,
            "fails its checksum",
        ),
        (
            |number, bytes| number != 8 || (bytes.truncate(3), true).1,
            "is cut short",
        ),
        (|number, _| number != 8, "is missing"),
    ];
    for (tamper, complaint) in cases {
        rig.probe.state.lock().tamper = Some(tamper);
        let message = rig
            .refuses(ErrorKind::Damaged, rig.restarted().start(Log::update()))
            .await;
        assert!(
            message.starts_with(&format!("thread `t`: record 8: {complaint}")),
            "{message}"
        );
        let archive = Archive::new(rig.probe.clone());
        assert_eq!(archive.verify("t").await.unwrap_err().to_string(), message);
        assert_eq!(archive.verify("short").await?, 5);
    }
    Ok(())
}

#[tokio::test]
async fn a_write_past_a_limit_is_refused_before_anything_is_stored() -> Result<()> {
    #[derive(State, Clone, Default)]
    struct Any {
        json: serde_json::Value,
    }
    let rig = Rig::<Any>::new(|graph| {
        let node = graph.node_fn("node", |_, _| async { Ok(Any::update()) });
        graph.edge(START, node);
    });
    let deep = (0..101).fold(json!(0), |inner, _| json!([inner]));
    let message = rig
        .refuses(
            ErrorKind::TooLarge,
            rig.thread().start(Any::update().json(deep)),
        )
        .await;
    assert!(
        message.contains("field `json`: nested more than 100 levels"),
        "{message}"
    );
    rig.refuses(
        ErrorKind::TooLarge,
        rig.thread()
            .start(Any::update().json("x".repeat(64 << 20).into())),
    )
    .await;
    rig.refuses(
        ErrorKind::TooLarge,
        rig.start().thread_metadata("k", &"x".repeat(17_000)),
    )
    .await;
    for id in ["", "a\0b", &"x".repeat(256)] {
        rig.refuses(ErrorKind::Usage, rig.graph.thread(id).start(Any::update()))
            .await;
    }
    Ok(())
}

#[tokio::test]
async fn a_state_larger_than_a_record_is_stored_in_parts() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    let mut ids = Vec::new();
    for _ in 0..2 {
        ids.extend(
            rig.thread()
                .start(item("x".repeat(34 << 20)))
                .await?
                .status()
                .checkpoint(),
        );
    }
    rig.thread().fork(ids[1]).await?;
    let archive = Archive::new(rig.probe.clone());
    assert_eq!(archive.prune("t", Keep::Last(1)).await?, 3);
    archive.verify("t").await?;
    assert_eq!(
        rig.restarted().replay(ids[1]).await?.state().items[2].len(),
        34 << 20
    );
    Ok(())
}
