//! Many threads that wait on sled under an engine: what they cost, and how soon one of them wakes.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{Context, NodeResult, SledCheckpointer, workflow};

use crate::counted::Counted;
use crate::process;
use crate::sample::{Latencies, Place, Sample};
use crate::serving::Serving;
use crate::workflows::{Number, for_each};

/// How many threads each of the two processes wakes by a signal, and how many by a timer.
const WAKES: u64 = 20;

/// How long the engine gets to finish with the last change, and then is watched while it idles.
const SETTLE: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(3);

const SOON: Duration = Duration::from_millis(50);
const TOMORROW: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Serialize, Deserialize)]
enum WaitFor {
    Signal,
    Time(SystemTime),
}

/// Returns the signal's number, or 0 after a timer.
#[workflow]
async fn waiter(what: WaitFor, ctx: &Context) -> NodeResult<u64> {
    match what {
        WaitFor::Signal => Ok(ctx.signal::<Number>("number").await?.0),
        WaitFor::Time(time) => Ok(ctx.sleep_until("timer", time).await.map(|()| 0)?),
    }
}

/// An engine on a database in which threads with even ids wait for a signal, and the rest sleep.
struct Crowd {
    serving: Serving<WaitFor, u64>,
    database: Arc<Counted<SledCheckpointer>>,
}

impl Crowd {
    fn open(folder: &Path) -> Result<Self> {
        let database = Arc::new(Counted::new(SledCheckpointer::open(folder)?));
        let serving = Serving::begin(database.clone(), waiter());
        Ok(Self { serving, database })
    }

    async fn fill(&self, threads: u64) -> Result<()> {
        for_each(threads, |id| {
            let what = match id % 2 {
                0 => WaitFor::Signal,
                _ => WaitFor::Time(SystemTime::now() + TOMORROW),
            };
            let run = self.serving.workflow.start(id.to_string(), what);
            async move {
                ensure!(run.await?.status().waits().len() == 1);
                Ok(())
            }
        })
        .await
    }

    /// Watches the engine idle, and then wakes threads, leaving out the `woken` that are done.
    async fn measure(self, woken: u64) -> Result<Json> {
        tokio::time::sleep(SETTLE).await;
        let cpu_before = process::cpu_time()?;
        let calls_before = self.database.calls();
        tokio::time::sleep(IDLE).await;
        let idle_cpu = process::cpu_time()? - cpu_before;
        let idle_calls = self.database.calls() - calls_before;
        let resident = process::resident();

        let mut wakes = Vec::new();
        let mut delays = Vec::new();
        for number in woken..woken + WAKES {
            wakes.push(self.time_a_signal(number).await?);
            delays.push(self.lateness_of_a_timer(number).await?);
        }
        self.serving.end().await?;
        Ok(json!({
            "resident_bytes": resident,
            "peak_resident_bytes": process::peak_resident(),
            "idle_seconds": IDLE.as_secs(),
            "idle_cpu_ms": idle_cpu.as_millis(),
            "idle_calls": idle_calls,
            "signal": Latencies::of(wakes),
            "timer": Latencies::of(delays),
        }))
    }

    async fn time_a_signal(&self, number: u64) -> Result<Duration> {
        let id = (2 * number).to_string();
        let start = Instant::now();
        let send = self.serving.workflow.thread(&id).signal(Number(number));
        ensure!(self.serving.output_after(&id, send).await? == number);
        Ok(start.elapsed())
    }

    /// The time from a new thread's deadline until its result has been read.
    async fn lateness_of_a_timer(&self, number: u64) -> Result<Duration> {
        let id = format!("soon-{number}");
        let due = SystemTime::now() + SOON;
        let run = self.serving.workflow.start(&id, WaitFor::Time(due));
        self.serving.output_after(&id, run).await?;
        due.elapsed().context("a timer fired early")
    }
}

/// Times the making of the threads. Then it measures them here, and again in a fresh process.
pub(crate) async fn waiting(place: &Place, threads: u64) -> Result<Sample> {
    let least = 4 * WAKES;
    ensure!(threads >= least, "`waiting` needs {least} threads or more");
    let folder = place.folder.path();
    let crowd = Crowd::open(folder)?;
    let start = Instant::now();
    crowd.fill(threads).await?;
    let mut sample = Sample::since(start, threads);
    sample.more["maker"] = crowd.measure(0).await?;

    let folder = folder.to_str().context("$TMPDIR is not UTF-8")?.to_owned();
    let reopen = move || process::run_again(&["--reopen", &folder]);
    let printed = tokio::task::spawn_blocking(reopen).await??;
    sample.more["fresh"] = serde_json::from_str(&printed)?;
    Ok(sample)
}

/// The fresh process's half of [`waiting`].
pub(crate) async fn reopen(folder: &Path) -> Result<Json> {
    let start = Instant::now();
    let crowd = Crowd::open(folder)?;
    let opened = start.elapsed();
    let mut figures = crowd.measure(WAKES).await?;
    figures["open_us"] = json!(opened.as_micros());
    Ok(figures)
}
