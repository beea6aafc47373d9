//! An agent's tool loop with an instant model, as one JSON line. See docs/performance.md.
//!
//! `bench/bench_langchain.py` and `bench/peers/rig` run the same conversation. Building the agent and
//! opening the store are not timed. Databases go under `$TMPDIR`.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use serde_json::json;
use stepgraph::{Graph, MemoryCheckpointer, SledCheckpointer, async_trait};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, Part, Reply, Request, Tokens, ToolCall, Usage,
};
use stepgraph_agents::tool::{Tool, ToolContext};

const ENTRY_BYTES: usize = 500;

#[derive(Parser)]
struct Arguments {
    store: Store,
    /// How many times the model calls the tool
    #[arg(long, default_value_t = 200)]
    rounds: usize,
    /// The bytes of a file in the first message
    #[arg(long, default_value_t = 0)]
    attachment: usize,
    /// The median of this many runs is reported
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
}

#[derive(Clone, Copy, ValueEnum)]
enum Store {
    None,
    Memory,
    Sled,
}

/// Calls the tool `rounds` times, and then answers. It tells the round from the history that it is
/// given, and keeps nothing.
struct InstantModel {
    rounds: usize,
}

#[async_trait]
impl Model for InstantModel {
    async fn reply(&self, request: &Request, _: Tokens<'_>) -> Result<Reply, ModelError> {
        let round = request.messages.len() / 2;
        if round == self.rounds {
            return Ok(Reply::new(Message::assistant("Done."), Usage::default()));
        }
        let mut call = ToolCall::new("lookup", json!({ "n": round }));
        call.id = format!("call_{round}");
        let message = Message::assistant("").calling(call);
        Ok(Reply::new(message, Usage::default()))
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    n: usize,
}

/// Letters that do not repeat, from a generator that the other systems' programs have too.
fn entry(n: usize) -> String {
    let mut state = n as u64 + 1;
    let next_letter = |_| {
        state = state * 48_271 % 2_147_483_647;
        char::from(b'a' + (state % 26) as u8)
    };
    (0..ENTRY_BYTES).map(next_letter).collect()
}

fn agent(entries: &Arc<[String]>) -> Result<Graph<Dialogue>> {
    let rounds = entries.len();
    let entries = entries.clone();
    let lookup = |Lookup { n }, _: ToolContext| async move { Ok(entries[n].clone()) };
    // As in the other systems, the model gets the whole history.
    let chat = Chat::new(InstantModel { rounds }).context_window(u32::MAX);
    let agent = Agent::new(chat)
        .tool(Tool::from_fn("lookup", "Returns an entry.", lookup))
        .max_rounds(u32::try_from(rounds)? + 1);
    Ok(agent.build("loop")?)
}

struct Sample {
    elapsed: Duration,
    /// Of the messages' text, and of the calls' ids, names and arguments.
    text_bytes: usize,
    /// Of the live keys and values, which is what a backup holds.
    bytes_stored: u64,
    /// Of sled's files, with the space that it has not yet reused.
    bytes_on_disk: u64,
}

async fn sample(arguments: &Arguments, entries: &Arc<[String]>) -> Result<Sample> {
    let folder = tempfile::tempdir()?;
    let graph = agent(entries)?;
    let mut sled = None;
    let thread = match arguments.store {
        Store::None => None,
        Store::Memory => Some(graph.clone().with_checkpointer(MemoryCheckpointer::new())),
        Store::Sled => {
            let database = sled.insert(SledCheckpointer::open(folder.path().join("db"))?);
            Some(graph.clone().with_checkpointer(database.clone()))
        }
    };
    let thread = thread.map(|graph| graph.thread("0"));
    let mut question = Message::user("Look up every entry.");
    if arguments.attachment > 0 {
        let mut bytes = vec![0; arguments.attachment];
        fastrand::Rng::with_seed(0).fill(&mut bytes);
        question = question.with_part(Part::file("report.pdf", "application/pdf", bytes));
    }
    let input = Dialogue::update().messages([question]);
    let steps = 2 * entries.len() as u64 + 1;

    let start = Instant::now();
    let status = match &thread {
        Some(thread) => thread.start(input).step_limit(steps).await?,
        None => graph.run(input).step_limit(steps).await?,
    };
    let elapsed = start.elapsed();

    let messages = &status.state().messages;
    let results = messages.iter().skip(2).step_by(2);
    ensure!(results.map(|result| &result.content).eq(entries.iter()));
    ensure!(messages.last().is_some_and(|last| last.content == "Done."));
    let calls = messages.iter().flat_map(|message| &message.tool_calls);
    let call_bytes =
        calls.map(|call| call.id.len() + call.name.len() + call.args.to_string().len());
    let content_bytes = messages.iter().map(|message| message.content.len());
    let bytes_on_disk = bytes_in(folder.path());
    let bytes_stored = match sled {
        Some(database) => database.backup(folder.path().join("backup")).await?,
        None => 0,
    };
    Ok(Sample {
        elapsed,
        text_bytes: content_bytes.chain(call_bytes).sum(),
        bytes_stored,
        bytes_on_disk,
    })
}

fn bytes_in(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

async fn report(arguments: Arguments) -> Result<()> {
    let entries = (0..arguments.rounds).map(entry).collect();
    let mut samples = Vec::new();
    for _ in 0..arguments.repeats {
        samples.push(sample(&arguments, &entries).await?);
    }
    samples.sort_by_key(|sample| sample.elapsed);
    let median = &samples[samples.len() / 2];
    let line = json!({
        "ms": median.elapsed.as_secs_f64() * 1e3,
        "text_bytes": median.text_bytes,
        "bytes_stored": median.bytes_stored,
        "bytes_on_disk": median.bytes_on_disk,
    });
    println!("{line}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    // Spawned, as a server would run it and as Rig is measured.
    tokio::spawn(report(Arguments::parse())).await?
}
