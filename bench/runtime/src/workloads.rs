//! The workloads that LangGraph and the Rust peers run too.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepgraph::{Context, END, Graph, NodeResult, Question, START, State, node};

use crate::sample::{Place, Sample};

#[derive(State, Clone, Default)]
pub(crate) struct Tally {
    #[state(add)]
    pub n: u64,
    history: Vec<String>,
}

#[node]
pub(crate) async fn bump(_: &Tally) -> NodeResult<TallyUpdate> {
    Ok(Tally::update().n(1))
}

#[node]
async fn bump_one(_: &Tally, _number: u64) -> NodeResult<TallyUpdate> {
    Ok(Tally::update().n(1))
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = u64)]
pub(crate) struct HowMany;

#[node]
pub(crate) async fn ask(_: &Tally, ctx: &Context) -> NodeResult<TallyUpdate> {
    Ok(Tally::update().n(ctx.interrupt("ask", HowMany).await?))
}

fn chain_graph(place: &Place, nodes: u64) -> Result<Graph<Tally>> {
    let mut graph = Graph::builder("chain");
    let nodes: Vec<_> = (0..nodes)
        .map(|index| graph.node_named(&format!("n{index}"), Bump))
        .collect();
    graph.sequence(nodes);
    place.attach(graph.build()?)
}

/// Times one run, which must count up to `expected`.
async fn time_count(graph: &Graph<Tally>, input: TallyUpdate, expected: u64) -> Result<Sample> {
    let start = Instant::now();
    let outcome = graph.thread("0").start(input).step_limit(u64::MAX).await?;
    let sample = Sample::since(start, expected);
    ensure!(outcome.is_done() && outcome.state().n == expected);
    Ok(sample)
}

pub(crate) async fn chain(place: &Place, size: u64) -> Result<Sample> {
    time_count(&chain_graph(place, size)?, Tally::update(), size).await
}

/// The state also holds `messages` strings of 500 bytes, which no node touches.
pub(crate) async fn cycle(place: &Place, size: u64, messages: usize) -> Result<Sample> {
    let mut graph = Graph::builder("loop");
    let bump = graph.node(Bump);
    graph.edge(START, bump);
    graph.conditional(
        bump,
        move |tally: &Tally| tally.n < size,
        |again| if again { bump.into() } else { END },
    );
    time_count(
        &place.attach(graph.build()?)?,
        Tally::update().history(vec!["x".repeat(500); messages]),
        size,
    )
    .await
}

pub(crate) async fn fanout(place: &Place, size: u64) -> Result<Sample> {
    let mut graph = Graph::<Tally>::builder("fanout");
    let bump = graph.node(BumpOne);
    let reduce = graph.node_fn("reduce", move |tally, _| async move {
        if tally.n == size {
            Ok(Tally::update())
        } else {
            Err("a task is missing".into())
        }
    });
    graph
        .fan_out(START, bump, move |_| 0..size)
        .edge(bump, reduce);
    time_count(&place.attach(graph.build()?)?, Tally::update(), size).await
}

pub(crate) async fn concurrent(place: &Place, threads: u64) -> Result<Sample> {
    let graph = chain_graph(place, 10)?;
    let start = Instant::now();
    let runs = (0..threads).map(|id| {
        graph
            .thread(id.to_string())
            .start(Tally::update())
            .into_future()
    });
    for outcome in runs.collect::<tokio::task::JoinSet<_>>().join_all().await {
        ensure!(outcome?.state().n == 10);
    }
    Ok(Sample::since(start, threads * 10))
}

pub(crate) fn asking(place: &Place) -> Result<Graph<Tally>> {
    let mut graph = Graph::builder("resume");
    let nodes = [
        graph.node(Bump),
        graph.node(Ask),
        graph.node_named("again", Bump),
    ];
    graph.sequence(nodes);
    place.attach(graph.build()?)
}

pub(crate) async fn resume(place: &Place, threads: u64) -> Result<Sample> {
    let graph = asking(place)?;
    let mut answers = Vec::new();
    let start = Instant::now();
    for thread in (0..threads).map(|id| graph.thread(id.to_string())) {
        let answer = thread
            .start(Tally::update())
            .await?
            .status()
            .question::<HowMany>()?
            .answer(5);
        answers.push((thread, answer));
    }
    for (thread, answer) in answers {
        ensure!(thread.resume(answer).await?.state().n == 7);
    }
    Ok(Sample::since(start, threads))
}

#[derive(Clone, Serialize, Deserialize)]
struct Message {
    role: String,
    content: String,
}

#[derive(State, Clone, Default)]
struct Chat {
    #[state(append)]
    messages: Vec<Message>,
    turn: u64,
}

#[node]
async fn speak(chat: &Chat, ctx: &Context) -> NodeResult<ChatUpdate> {
    let count = chat.messages.len();
    let role = ["user", "assistant"][count % 2].into();
    let content = ctx.get::<Vec<String>>()?[count].clone();
    Ok(Chat::update().messages([Message { role, content }]))
}

/// Each of two nodes appends 1,024 random characters.
pub(crate) async fn chat(place: &Place, turns: u64) -> Result<Sample> {
    let mut random = fastrand::Rng::with_seed(0);
    let texts: Vec<String> = (0..2 * turns)
        .map(|_| (0..1024).map(|_| random.alphanumeric()).collect())
        .collect();
    let mut graph = Graph::builder("chat");
    let nodes = [graph.node_named("n0", Speak), graph.node_named("n1", Speak)];
    graph.sequence(nodes);
    let thread = place
        .attach(graph.build()?.with_context(texts))?
        .thread("0");
    let mut times = Vec::new();
    for turn in 1..=turns {
        let start = Instant::now();
        ensure!(
            thread
                .start(Chat::update().turn(turn))
                .await?
                .state()
                .messages
                .len() as u64
                == 2 * turn
        );
        times.push(start.elapsed());
    }
    let tenth = (times.len() / 10).max(1);
    let mean = |times: &[Duration]| {
        (times.iter().sum::<Duration>().as_secs_f64() * 1e7 / tenth as f64).round() / 10.0
    };
    let more = json!({ "first_us_per_turn": mean(&times[..tenth]), "last_us_per_turn": mean(&times[times.len() - tenth..]) });
    Ok(Sample {
        elapsed: times.iter().sum(),
        units: turns,
        more,
    })
}

/// The physical limit of a durable step: a small append and a sync.
pub(crate) fn fdatasync(place: &Place, appends: u64) -> Result<Sample> {
    let mut file = std::fs::File::create(place.folder.path().join("log"))?;
    let start = Instant::now();
    for _ in 0..appends {
        file.write_all(&[0x55; 128])?;
        file.sync_data()?;
    }
    Ok(Sample::since(start, appends))
}
