//! Applies a scenario's ops to a thread.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use stepgraph::{
    Archive, Checkpoint, Checkpointer, ErrorKind, Graph, MemoryCheckpointer, Outcome, Run,
    SledCheckpointer, State, Thread, Update,
};

use super::build::{Ask, build};
use super::format::{Tally, TallyUpdate};
use super::{Op, Scenario, World};

#[derive(Clone)]
pub enum Backend {
    Memory,
    /// Opened anew before every op.
    Sled,
    Shared(Arc<dyn Checkpointer>),
}

/// One result for each op.
pub async fn play(scenario: &Scenario, backend: &Backend) -> Result<Vec<Json>> {
    let player = Player::new(scenario, World::default())?;
    let (mut results, folder) = (Vec::new(), tempfile::tempdir()?);
    let memory = player.thread(MemoryCheckpointer::new());
    for op in &scenario.ops {
        let thread = match backend {
            Backend::Memory => memory.clone(),
            Backend::Sled => player.thread(SledCheckpointer::open(folder.path())?),
            Backend::Shared(checkpointer) => player.thread(checkpointer.clone()),
        };
        results.push(
            player
                .apply(&thread, op)
                .await
                .with_context(|| format!("scenario {}", scenario.id))?,
        );
    }
    if let Backend::Shared(checkpointer) = backend {
        Archive::new(checkpointer.clone())
            .delete(&player.id)
            .await?;
    }
    Ok(results)
}

pub struct Player {
    pub id: String,
    pub world: Arc<Mutex<World>>,
    graph: Graph<Tally>,
    limit: u64,
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

impl Player {
    pub fn new(scenario: &Scenario, world: World) -> Result<Self> {
        let world = Arc::new(Mutex::new(world));
        let (id, graph) = (
            format!("{}-{}", scenario.id, fastrand::u64(..)),
            build("scenario", &scenario.graph, &world)?,
        );
        Ok(Self {
            id,
            world,
            graph,
            limit: scenario.recursion_limit,
        })
    }

    /// The thread as a new process would see it, with nothing cached.
    pub fn thread(&self, checkpointer: impl Checkpointer) -> Thread<Tally> {
        self.graph
            .clone()
            .with_checkpointer(checkpointer)
            .thread(&self.id)
    }

    pub async fn apply(&self, thread: &Thread<Tally>, op: &Op) -> Result<Json> {
        self.world.lock().runs.clear();
        let run = match op {
            Op::Invoke { input } => thread.start(TallyUpdate::from_json(input.clone())?),
            Op::Continue => thread.proceed(),
            Op::Resume { value } => match &thread.status().await?.questions_of::<Ask>()?[..] {
                [only] => thread.resume(only.answer(value.clone())),
                _ => return self.report(thread, "ambiguous_resume").await,
            },
            Op::ResumeMap { answers } => {
                let asked = thread.status().await?.questions_of::<Ask>()?;
                let given = asked
                    .iter()
                    .filter_map(|ask| Some(ask.answer(answers.get(&ask.0)?.clone())));
                let given: Vec<_> = given.collect();
                if given.is_empty() {
                    thread.proceed()
                } else {
                    thread.resume_all(given)
                }
            }
            Op::Replay { checkpoint } => thread.replay(history(thread).await?[*checkpoint].id()),
            Op::UpdateState {
                update,
                as_node,
                checkpoint,
            } => {
                let mut edit = thread
                    .edit(TallyUpdate::from_json(update.clone())?)
                    .as_node(as_node);
                if let Some(index) = checkpoint {
                    edit = edit.at(history(thread).await?[*index].id());
                }
                let status = edit.await?;
                return view(status.state(), status.next());
            }
            Op::GetState => {
                let status = thread.status().await?;
                return view(&status.preview()?, status.unfinished());
            }
            Op::History => {
                let entries = history(thread).await?;
                let entries = entries
                    .iter()
                    .map(|entry| view(&entry.state()?, entry.next()));
                return Ok(json!({ "history": entries.collect::<Result<Json>>()? }));
            }
        };
        let like_langgraph = run
            .discard_pending()
            .pass_breakpoints()
            .subgraph_step_limit(u64::MAX);
        self.finish(thread, like_langgraph.step_limit(self.limit))
            .await
    }

    pub async fn finish(&self, thread: &Thread<Tally>, run: Run<Tally>) -> Result<Json> {
        let status = match run.await {
            Ok(Outcome::Done(_)) => "done",
            Ok(_) => "interrupted",
            Err(error) => match error.kind() {
                ErrorKind::Node => "node_failed",
                ErrorKind::Conflict => "conflict",
                ErrorKind::StepLimit => "recursion_limit",
                _ => return Err(error.into()),
            },
        };
        self.report(thread, status).await
    }

    pub async fn report(&self, thread: &Thread<Tally>, word: &str) -> Result<Json> {
        let status = thread.status().await?;
        let mut result = view(status.state(), status.next())?;
        result["status"] = word.into();
        result["interrupts"] = sorted(
            status
                .questions_of::<Ask>()?
                .iter()
                .map(|ask| ask.0.clone())
                .collect(),
        )
        .into();
        result["runs"] = json!(self.world.lock().runs);
        Ok(result)
    }
}

fn view(state: &Tally, next: Vec<&str>) -> Result<Json> {
    Ok(json!({ "values": state.to_json()?, "next": sorted(next) }))
}

/// Oldest first.
async fn history(thread: &Thread<Tally>) -> Result<Vec<Checkpoint>> {
    Ok(thread
        .history()
        .limit(usize::MAX)
        .await?
        .into_iter()
        .rev()
        .collect())
}
