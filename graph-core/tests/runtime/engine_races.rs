//! Three engines on one database, under random requests, kills and outages.

use std::time::UNIX_EPOCH;

use stepgraph::engine::{IfBusy, RunStatus};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::engine_rig::*;
use crate::support::*;

const THREADS: [&str; 3] = ["a", "b", "c"];

struct Replica {
    process: Process,
    engine: Engine,
    _running: AbortOnDropHandle<stepgraph::Result<()>>,
}

struct Trial {
    world: World,
    database: MemoryCheckpointer,
    cluster: Cluster,
    replicas: Vec<Replica>,
    /// The thread and id of each run that was acknowledged. The id is also its input.
    accepted: Vec<(&'static str, String)>,
    /// The runs that had ended when their cancel returned.
    never_begun: Vec<String>,
}

impl Trial {
    fn start_replica(&mut self) {
        let process = Process::on(&self.database).join(&self.cluster);
        let engine = self
            .world
            .engine(process.clone())
            .concurrency(2)
            .poll_interval(SECOND / 4);
        let _running = spawn(&engine);
        self.replicas.push(Replica {
            process,
            engine,
            _running,
        });
    }

    async fn do_something(&mut self, number: usize, random: &mut fastrand::Rng) {
        let chosen = random.usize(..self.replicas.len());
        let Replica {
            process, engine, ..
        } = &self.replicas[chosen];
        match random.u8(..20) {
            0 => {
                self.cluster.lock().remove(&process.owner());
                self.replicas.remove(chosen);
                self.start_replica();
            }
            1..=3 => process.cut_off(random.u8(..3) == 0),
            4..=7 if let Some((thread, id)) = self.accepted.last() => {
                let stopped = engine.cancel(thread, id).await;
                let was_waiting = |run: engine::AcceptedRun| {
                    run.status() == RunStatus::Cancelled && run.checkpoint().is_none()
                };
                if stopped.is_ok_and(was_waiting) {
                    self.never_begun.push(id.clone());
                }
            }
            kind => {
                let policy = match kind {
                    8 => IfBusy::Interrupt,
                    9 => IfBusy::RollBack,
                    10 => IfBusy::Reject,
                    _ => IfBusy::Enqueue,
                };
                let thread = THREADS[random.usize(..THREADS.len())];
                let id = format!("{number:03}");
                if engine
                    .accept(order(engine, thread, &id))
                    .id(&id)
                    .if_busy(policy)
                    .await
                    .is_ok()
                {
                    self.accepted.push((thread, id));
                }
            }
        }
    }

    /// Returns how many runs were done.
    async fn check(&self, seed: u64) -> Result<usize> {
        let engine = &self.replicas[0].engine;
        let mut done = 0;
        for (thread, id) in &self.accepted {
            let run = engine.find_run(thread, id).await?.unwrap();
            let items = items(engine, thread).await?;
            let times_given = items.iter().filter(|item| *item == id).count();
            let allowed = match run.status() {
                _ if self.never_begun.contains(id) => 0..=0,
                RunStatus::Done => 1..=1,
                RunStatus::Cancelled => 0..=1,
                RunStatus::RolledBack => 0..=0,
                RunStatus::Failed if run.error().unwrap().kind() == ErrorKind::Busy => 0..=0,
                _ => panic!("seed {seed}: {run:?}"),
            };
            assert!(
                allowed.contains(&times_given),
                "seed {seed}: {run:?} {items:?}"
            );
            assert!(
                items.iter().filter(|item| *item != "ok").is_sorted(),
                "seed {seed}: {items:?}"
            );
            done += usize::from(run.status() == RunStatus::Done);
        }
        Ok(done)
    }
}

#[tokio::test(start_paused = true)]
async fn every_acknowledged_run_ends_and_gives_its_input_at_most_once_and_in_order() -> Result<()> {
    let mut done = 0;
    for seed in 0..12 {
        fastrand::seed(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut trial = Trial {
            world: World::default(),
            database: MemoryCheckpointer::new(),
            cluster: Cluster::default(),
            replicas: Vec::new(),
            accepted: Vec::new(),
            never_begun: Vec::new(),
        };
        (0..3).for_each(|_| trial.start_replica());
        for number in 0..60 {
            trial.do_something(number, &mut random).await;
            sleep(Duration::from_millis(random.u64(..30))).await;
            // An engine that lives and is cut off is passed over when enough time has gone by.
            trial.world.clock.set(UNIX_EPOCH + number as u32 * SECOND);
        }
        trial
            .replicas
            .iter()
            .for_each(|replica| replica.process.cut_off(false));
        sleep(10 * SECOND).await;
        done += trial.check(seed).await?;
    }
    assert!(done > 100, "{done}");
    Ok(())
}
