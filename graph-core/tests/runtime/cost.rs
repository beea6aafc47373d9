//! The counts behind the benchmarks: copies, writes, syncs and bytes.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

fn counting(steps: i64) -> impl FnOnce(&mut Builder<Log>) {
    move |graph| {
        let count = graph.node_fn("count", |log, _| async move {
            Ok(item("x".repeat(1000)).value(log.value + 1))
        });
        graph.edge(START, count);
        graph.conditional(
            count,
            move |log| log.value < steps,
            |more| if more { count.into() } else { END },
        );
    }
}

#[tokio::test]
async fn no_superstep_copies_the_state() -> Result<()> {
    static COPIES: AtomicUsize = AtomicUsize::new(0);
    #[derive(Default, Serialize, Deserialize)]
    struct Counted;
    impl Clone for Counted {
        fn clone(&self) -> Self {
            COPIES.fetch_add(1, Ordering::Relaxed);
            Self
        }
    }
    #[derive(State, Clone, Default)]
    struct Big {
        heavy: Counted,
        #[state(add)]
        done: u32,
    }
    let rig = Rig::<Big>::new(|graph| {
        let lone = graph.node_fn("lone", |_, _| async { Ok(Big::update().done(1)) });
        let wide = graph.node(AnyNode::from_fn("wide", |_, _: u8, _| async {
            Ok(Big::update().done(1))
        }));
        graph.edge(START, lone).fan_out(lone, wide, |_| 0..9);
        graph.conditional(
            wide,
            |big| big.done % 50 < 40,
            |more| if more { lone.into() } else { END },
        );
    });
    assert_eq!(rig.start().await?.state().done, 50);
    assert_eq!(rig.start().await?.state().done, 100);
    assert_eq!(rig.graph.run(Big::update()).await?.state().done, 50);
    assert_eq!(COPIES.load(Ordering::Relaxed), 0);
    Ok(())
}

#[tokio::test]
async fn a_lone_task_costs_one_write_and_one_sync() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    built("count", counting(20))
        .with_checkpointer(sled.clone())
        .thread("t")
        .start(Log::update())
        .await?;
    assert_eq!(
        sled.syncs(),
        1 + 20,
        "the claim, then each step; the stop rides with the last"
    );
    Ok(())
}

#[tokio::test]
async fn parallel_tasks_and_parallel_threads_share_writes() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let work = graph.node(AnyNode::from_fn("work", |_, n: u32, _| async move {
            Ok(item(n.to_string()))
        }));
        graph.fan_out(START, work, |_| 0..50);
    });
    assert_eq!(rig.start().await?.state().items.len(), 50);
    assert!(rig.probe.writes() <= 3, "{} writes", rig.probe.writes());

    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    let graph = built("count", counting(1)).with_checkpointer(sled.clone());
    let runs = (0..200).map(|id| {
        graph
            .thread(id.to_string())
            .start(Log::update())
            .into_future()
    });
    futures_util::future::try_join_all(runs).await?;
    assert!(
        sled.syncs() < 2 * 200,
        "{} syncs for 400 writes",
        sled.syncs()
    );
    Ok(())
}

#[tokio::test]
async fn bytes_stored_follow_bytes_changed() -> Result<()> {
    let rig = Rig::new(counting(200));
    rig.thread().start(item("c".repeat(100_000))).await?;
    let bytes = rig.probe.state.lock().bytes;
    assert!(
        bytes < 330_000,
        "{bytes} bytes for 100 kB of input and 200 kB of changes"
    );
    Ok(())
}

#[tokio::test]
async fn a_state_that_only_grows_is_stored_once() -> Result<()> {
    let rig = Rig::new(counting(600));
    rig.start().await?;
    let bytes = rig.probe.state.lock().bytes;
    assert!(bytes < 660_000, "{bytes} bytes for 600 kB of appends");
    Ok(())
}

#[tokio::test]
async fn a_cold_read_does_not_grow_with_the_history_and_a_warm_one_reads_nothing() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let count = graph.node_fn("count", |log, _| async move {
            Ok(Log::update().value(log.value + 1))
        });
        graph.edge(START, count).conditional(
            count,
            |log| log.value < 9000,
            |more| if more { count.into() } else { END },
        );
    });
    rig.start().await?;
    rig.start().await?;
    assert_eq!(rig.probe.state.lock().bytes_read, 0);
    assert_eq!(rig.restarted().status().await?.state().value, 9001);
    assert!(rig.probe.state.lock().bytes_read < 67_000);
    Ok(())
}

#[tokio::test]
async fn the_cache_of_threads_is_bounded() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    for id in 0..=1024 {
        rig.graph
            .thread(id.to_string())
            .start(Log::update())
            .await?;
    }
    for (id, is_read) in [("1", false), ("0", true)] {
        rig.graph.thread(id).status().await?;
        assert_eq!(rig.probe.state.lock().bytes_read > 0, is_read);
    }
    Ok(())
}

#[tokio::test]
async fn each_durability_mode_loses_no_more_than_it_says() -> Result<()> {
    let at_stop = Rig::new(counting(20));
    at_stop.start().durability(Durability::AtStop).await?;
    assert_eq!(at_stop.probe.writes(), 2);
    for (mode, crash_at, most_lost) in [
        (Durability::EveryStep, 5, 1),
        (Durability::Pipelined, 5, 2),
        (Durability::AtStop, 1, 20),
    ] {
        let rig = Rig::new(counting(20));
        rig.probe.crash_after(crash_at);
        let mut events = rig.start().durability(mode).stream(&[Topic::Tasks]);
        let mut ran = 0;
        while let Some(Ok(event)) = events.next().await {
            ran += i64::from(matches!(event, Event::TaskEnded { .. }));
        }
        let kept = rig.restarted().status().await?.state().value;
        assert!(
            (1..=most_lost).contains(&(ran - kept)),
            "{mode:?} ran {ran} and kept {kept}"
        );
        assert_eq!(rig.restarted().recover().await?.state().items.len(), 20);
    }
    Ok(())
}
