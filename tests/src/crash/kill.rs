//! Kills a real process at random moments, and checks what it leaves in sled.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use stepgraph::{
    Archive, Context, Event, Graph, NodeResult, Phase, START, SledCheckpointer, State, Topic, node,
};

const THREADS: [&str; 3] = ["a", "b", "c"];
const WIDTH: u64 = 3;

/// A database serves this many rounds, so that most begin by recovering.
const ROUNDS_PER_DATABASE: u32 = 10;

#[derive(State, Clone, Default)]
struct Work {
    #[state(append)]
    done: Vec<u64>,
    padding: String,
}

/// Tells the parent of its effect, and again once that is acknowledged.
#[node]
async fn piece(_: &Work, number: u64, ctx: &Context) -> NodeResult<WorkUpdate> {
    let effect = |_| async move {
        println!("effect {} {number}", ctx.thread());
        Ok(number)
    };
    let number = ctx.step("effect", effect).await?;
    println!("recorded {} {number}", ctx.thread());
    Ok(Work::update().done([number]))
}

#[node]
async fn pad(work: &Work) -> NodeResult<WorkUpdate> {
    Ok(Work::update().padding("x".repeat(work.done.len() * 997 % 20_000)))
}

/// An endless loop of a subgraph with a fan-out, then a value of up to five chunks.
fn graph(database: SledCheckpointer) -> Result<Graph<Work>> {
    let mut batch = Graph::builder("batch");
    let piece = batch.node(Piece);
    batch.fan_out(START, piece, |work: &Work| {
        work.done.len() as u64..work.done.len() as u64 + WIDTH
    });
    let mut graph = Graph::builder("work");
    let (batch, pad) = (graph.node(batch.build()?), graph.node(Pad));
    graph.sequence([batch, pad, batch]);
    Ok(graph.build()?.with_checkpointer(database))
}

/// The child: starts or recovers its threads, and prints each acknowledged state's length.
pub async fn work_until_killed(folder: &Path) -> Result<()> {
    let graph = graph(SledCheckpointer::open(folder)?)?;
    let work = async |id: &str| -> Result<()> {
        let thread = graph.thread(id);
        let cut_off = thread.status().await?.phase() == Phase::Running;
        let run = if cut_off {
            thread.recover()
        } else {
            thread.start(Work::update()).step_limit(1_000_000)
        };
        let mut events = run.stream(&[Topic::States]);
        while let Some(event) = events.next().await {
            if let Event::State { state, .. } = event? {
                println!("committed {id} {}", state.done.len());
            }
        }
        bail!("the loop ended")
    };
    futures_util::future::try_join_all(THREADS.map(work))
        .await
        .map(drop)
}

/// Runs `program worker FOLDER` and kills it, `rounds` times. Returns the acknowledged steps it saw.
pub async fn kill_rounds(program: &Path, rounds: u32, seed: u64) -> Result<usize> {
    let (mut random, mut total) = (fastrand::Rng::with_seed(seed), 0);
    for first in (0..rounds).step_by(ROUNDS_PER_DATABASE as usize) {
        let (folder, mut recorded) = (tempfile::tempdir()?, HashSet::new());
        for round in first..rounds.min(first + ROUNDS_PER_DATABASE) {
            let lines = run_and_kill(program, folder.path(), &mut random)?;
            check(folder.path(), &lines, &mut recorded)
                .await
                .map_err(|error| error.context(format!("round {round}")))?;
        }
        total += recorded.len();
    }
    Ok(total)
}

fn run_and_kill(program: &Path, folder: &Path, random: &mut fastrand::Rng) -> Result<Vec<String>> {
    let mut child = Command::new(program)
        .arg("worker")
        .arg(folder)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = BufReader::new(child.stdout.take().expect("piped")).lines();
    // One round in five is killed while it is still creating or opening the database.
    let wait_for = if random.u8(..5) == 0 {
        0
    } else {
        random.usize(1..150)
    };
    let mut lines = output
        .by_ref()
        .take(wait_for)
        .collect::<Result<Vec<_>, _>>()?;
    std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
    ensure!(child.try_wait()?.is_none(), "the worker ended by itself");
    child.kill()?;
    child.wait()?;
    lines.extend(output.collect::<Result<Vec<_>, _>>()?);
    Ok(lines)
}

async fn check(folder: &Path, lines: &[String], recorded: &mut HashSet<String>) -> Result<()> {
    // A copy, so that the next worker meets the database just as the kill left it.
    let copy = tempfile::tempdir()?;
    ensure!(
        Command::new("cp")
            .arg("-r")
            .arg(folder.join("."))
            .arg(copy.path())
            .status()?
            .success(),
        "cp failed"
    );
    let database = SledCheckpointer::open(copy.path())?;
    let (archive, graph) = (Archive::new(database.clone()), graph(database)?);
    let mut lengths = Vec::new();
    for id in THREADS {
        let status = graph.thread(id).status().await?;
        let done = &status.state().done;
        ensure!(
            done.iter().copied().eq(0..done.len() as u64),
            "thread {id} lost or repeated work: {done:?}"
        );
        if status.checkpoint().is_some() {
            archive.verify(id).await?;
        }
        lengths.push((id, done.len()));
    }
    for (what, work) in lines.iter().filter_map(|line| line.split_once(' ')) {
        let (id, number) = work.split_once(' ').unwrap_or_default();
        match what {
            "effect" => ensure!(
                !recorded.contains(work),
                "the recorded step {work} ran again"
            ),
            "recorded" => drop(recorded.insert(work.into())),
            _ => {
                let kept = lengths.iter().any(|&(thread, length)| {
                    thread == id && Ok(true) == number.parse().map(|n: usize| n <= length)
                });
                ensure!(kept, "the acknowledged commit {work} is lost");
            }
        }
    }
    Ok(())
}
