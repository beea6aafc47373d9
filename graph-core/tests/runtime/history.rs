//! Reading a long history in bounded memory.

use futures_util::TryStreamExt;

use crate::support::*;

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Draft {
    text: String,
    #[state(add)]
    round: usize,
}

#[tokio::test]
async fn a_streamed_history_is_the_awaited_one_and_is_read_on_demand() -> Result<()> {
    // Short texts make segments longer than a stream's batch, and long ones make many segments.
    for (rounds, length) in [(700, 0), (60, 5000)] {
        let text = move |round: usize| format!("{round}{}", "x".repeat(length));
        let rig = Rig::<Draft>::new(|graph| {
            let write = graph.node_fn("write", move |draft, _| async move {
                Ok(Draft::update().text(text(draft.round + 1)).round(1_usize))
            });
            graph.edge(START, write);
            graph.branch(write, [write], move |draft| {
                if draft.round < rounds {
                    write.into()
                } else {
                    END
                }
            });
        });
        rig.thread().start(Draft::update().text(text(0))).await?;
        let history = || rig.thread().history().limit(usize::MAX);
        let bytes_read = || std::mem::take(&mut rig.probe.state.lock().bytes_read);
        let page = history().await?;
        let whole_log = bytes_read();

        history().stream().next().await.transpose()?;
        assert!(bytes_read() < whole_log);
        let mut stream = history().stream();
        for (round, awaited) in (0..=rounds).rev().zip(&page) {
            let streamed = stream.next().await.expect("a checkpoint")?;
            assert_eq!(
                (streamed.id(), streamed.values()),
                (awaited.id(), awaited.values())
            );
            let draft = Draft {
                text: text(round),
                round,
            };
            assert_eq!(awaited.state::<Draft>()?, draft);
            assert_eq!(
                streamed.changes().next().expect("a change").1["text"],
                draft.text
            );
        }
        assert_eq!(page.len(), rounds + 1);
        assert!(stream.next().await.is_none());

        let part = history().before(page[4].id()).limit(rounds / 2).stream();
        let ids: Vec<_> = part
            .map_ok(|checkpoint| checkpoint.id())
            .try_collect()
            .await?;
        assert!(page[5..][..rounds / 2].iter().map(Checkpoint::id).eq(ids));
    }
    Ok(())
}

/// Measures each case in a process of its own, since peak memory is counted by process.
#[cfg(target_os = "linux")]
mod memory {
    use super::*;

    const CASE_VARIABLE: &str = "STEPGRAPH_HISTORY_CASE";
    const CHECKPOINTS: usize = 100;
    const STATE_SIZE: usize = 256 << 10;

    #[derive(State, Clone, Default)]
    struct Large {
        text: String,
        #[state(append)]
        list: Vec<String>,
        #[state(add)]
        round: usize,
    }

    fn noise(length: usize, seed: usize) -> String {
        let mut bytes = vec![0; length];
        fastrand::Rng::with_seed(seed as u64).fill(&mut bytes);
        bytes.iter_mut().for_each(|byte| *byte &= 0x7f);
        String::from_utf8(bytes).expect("it is ASCII")
    }

    /// Makes a thread whose state has `STATE_SIZE` bytes, and changes at each step as `case` says.
    async fn thread(case: &str) -> Result<Thread<Large>> {
        let mut input = Large::update().text(noise(STATE_SIZE, 0));
        let change: fn(&Large) -> LargeUpdate = match case {
            "unchanged" => |_| Large::update(),
            "growing" => {
                input = Large::update().list((0..STATE_SIZE / 1024).map(|seed| noise(1024, seed)));
                |state| Large::update().list([noise(1024, state.list.len())])
            }
            "edited" => |state| Large::update().text(format!("{}{}", state.round, state.text)),
            _ => |state| Large::update().text(noise(STATE_SIZE, state.round + 1)),
        };
        let graph = built::<Large>("large", |graph| {
            let step = graph.node_fn("step", move |state, _| async move {
                Ok(change(&state).round(1_usize))
            });
            graph.edge(START, step).branch(step, [step], move |state| {
                if state.round < CHECKPOINTS - 1 {
                    step.into()
                } else {
                    END
                }
            });
        });
        let thread = graph
            .with_checkpointer(MemoryCheckpointer::new())
            .thread("t");
        thread.start(input).await?;
        Ok(thread)
    }

    fn peak_bytes() -> Result<usize> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let (_, rest) = status.split_once("VmHWM:").expect("Linux reports it");
        let kilobytes: usize = rest.split_whitespace().next().unwrap_or("").parse()?;
        Ok(kilobytes << 10)
    }

    async fn measure(case: &str) -> Result<()> {
        let history = thread(case).await?.history().limit(CHECKPOINTS);
        let before = peak_bytes()?;
        let count = if case == "replaced" {
            // These states have nothing in common, so only a stream can bound them.
            history
                .stream()
                .try_fold(0, async |count, _| Ok(count + 1))
                .await?
        } else {
            history.await?.len()
        };
        let growth = peak_bytes()? - before;
        println!("{case}: {growth} bytes for {count} checkpoints");
        assert_eq!(count, CHECKPOINTS);
        assert!(growth < CHECKPOINTS * STATE_SIZE / 3);
        Ok(())
    }

    #[tokio::test]
    async fn history_takes_far_less_memory_than_its_states() -> Result<()> {
        if let Ok(case) = std::env::var(CASE_VARIABLE) {
            return measure(&case).await;
        }
        for case in ["unchanged", "growing", "edited", "replaced"] {
            let child = std::process::Command::new(std::env::current_exe()?)
                .args(["history_takes_far_less_memory", "--nocapture"])
                .env(CASE_VARIABLE, case)
                .output()?;
            let printed = String::from_utf8(child.stdout)?;
            assert!(
                child.status.success() && printed.contains(case),
                "{printed}"
            );
        }
        Ok(())
    }
}
