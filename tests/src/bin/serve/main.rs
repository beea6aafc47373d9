//! A server of small graphs, for the client, browser, replica and load tests. It prints its address.

mod showcase;

use std::io::Write;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::Parser;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use stepgraph::{
    Clock, Context, END, Graph, NodeResult, PostgresCheckpointer, Question, START, Signal,
    SledCheckpointer, State, node,
};
use stepgraph_agents::agent::{Agent, ApproveCall};
use stepgraph_agents::model::{
    Chat, Message, Model, ModelError, Reply, Request, Role, Scripted, Tokens, ToolCall,
};
use stepgraph_agents::tool::Tool;
use stepgraph_server::{ApiKeys, Call, Limits, Server};

/// sled copies a page for each write, and with the system's allocator that is a third of a server's work.
/// A debug build would compile this one without optimisation, and be slower for it.
#[cfg(not(debug_assertions))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// A folder, or a PostgreSQL URL
    db: String,
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Let in `ada` and `bo`, each with the key `<name>-0123456789abcdef`
    #[arg(long)]
    keys: bool,
    /// Allow only three runs a thread
    #[arg(long)]
    tight: bool,
    /// Also serve `tally`, a graph whose reducer can overflow
    #[arg(long)]
    with_tally: bool,
    /// Serve under this path, as a program with routes of its own would
    #[arg(long)]
    nest: Option<String>,
    /// Set the server's clock ahead by this many milliseconds, or back if negative
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    skew: i64,
    /// Also serve `mailbox`, a graph that waits for signals
    #[arg(long)]
    with_mailbox: bool,
    /// Also serve this many copies of `count`
    #[arg(long, default_value_t = 0)]
    more_graphs: usize,
    /// Also serve graphs that have all that the inspector can show
    #[arg(long)]
    showcase: bool,
    /// The seconds of silence after which a replica loses its runs. Tests wait for it, so it is short
    #[arg(long, default_value_t = 3)]
    silence: u64,
}

/// The system's clock, moved by some milliseconds.
struct Skewed(i64);

#[stepgraph::async_trait]
impl Clock for Skewed {
    fn now(&self) -> SystemTime {
        let offset = Duration::from_millis(self.0.unsigned_abs());
        if self.0 < 0 {
            SystemTime::now() - offset
        } else {
            SystemTime::now() + offset
        }
    }

    async fn sleep_until(&self, time: SystemTime) {
        tokio::time::sleep(time.duration_since(self.now()).unwrap_or_default()).await;
    }
}

#[derive(State, Clone, Default)]
struct Work {
    /// How many steps to take, and the milliseconds that each takes.
    #[state(per_run)]
    steps: u32,
    #[state(per_run)]
    pause: u64,
    #[state(per_run)]
    tag: String,
    #[state(per_run)]
    taken: u32,
    #[state(append)]
    log: Vec<String>,
    answer: Option<bool>,
    seen: Json,
}

#[node]
async fn step(work: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    if work.pause > 0 {
        tokio::time::sleep(Duration::from_millis(work.pause)).await;
    }
    if work.tag == "fail" {
        return Err("it was told to fail".into());
    }
    if work.tag == "crash" {
        std::process::exit(3);
    }
    ctx.emit("progress", &json!({ "taken": work.taken }))
        .await?;
    Ok(Work::update()
        .taken(work.taken + 1)
        .log([format!("{}{}", work.tag, work.taken + 1)]))
}

fn count(name: &str) -> stepgraph::Result<Graph<Work>> {
    let mut graph = Graph::builder(name);
    let step = graph.node(Step);
    graph.edge(START, step).conditional(
        step,
        |work: &Work| work.taken < work.steps,
        |more| if more { step.into() } else { END },
    );
    graph.build()
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Approve {
    tag: String,
}

/// With a `pause`, that is how long the question waits.
#[node]
async fn review(work: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let question = ctx.interrupt(
        "approve",
        Approve {
            tag: work.tag.clone(),
        },
    );
    let answer = if work.pause > 0 {
        question
            .or_after(Duration::from_millis(work.pause), false)
            .await?
    } else {
        question.await?
    };
    Ok(Work::update().answer(Some(answer)))
}

/// Shows what a run's nodes are given.
#[node]
async fn look(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let (call, note) = (
        ctx.get::<Call>()?,
        ctx.store()?.get::<Json>(&["notes"], "first").await?,
    );
    Ok(Work::update().seen(json!({ "owner": call.owner, "model": call.configurable.get("model"), "context": call.context, "note": note })))
}

fn approval() -> stepgraph::Result<Graph<Work>> {
    let mut graph = Graph::builder("approval");
    let draft = graph.node_fn("draft", |_, _| async { Ok(Work::update().log(["draft"])) });
    let nodes = [draft, graph.node(Review), graph.node(Look)];
    graph.sequence(nodes).asks::<Approve>();
    graph.build()
}

#[derive(Signal, Serialize, Deserialize)]
struct Note {
    text: String,
}

#[node]
async fn receive(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let note: Note = ctx.signal("note").await?;
    Ok(Work::update().log([note.text]))
}

/// Logs the texts of as many signals as `steps` says.
fn mailbox() -> stepgraph::Result<Graph<Work>> {
    let mut graph = Graph::builder("mailbox");
    let receive = graph.node(Receive);
    graph.edge(START, receive).receives::<Note>().conditional(
        receive,
        |work: &Work| work.log.len() < work.steps as usize,
        |more| if more { receive.into() } else { END },
    );
    graph.build()
}

fn nested() -> stepgraph::Result<Graph<Work>> {
    let mut graph = Graph::builder("nested");
    let nodes = [graph.node(count("count")?), graph.node(approval()?)];
    graph.sequence(nodes);
    graph.build()
}

#[derive(State, Clone, Default)]
struct Tally {
    #[state(add)]
    total: u8,
}

/// Two parallel tasks add 100 each, which overflows unless the total is small.
fn tally() -> stepgraph::Result<Graph<Tally>> {
    let mut graph = Graph::builder("tally");
    for name in ["left", "right"] {
        let add = graph.node_fn(name, |_, _| async { Ok(Tally::update().total(100)) });
        graph.edge(START, add);
    }
    graph.build()
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u64,
}

/// Begins a reply to "hang" and never ends it. The inner model answers all else.
struct Hanging(Scripted);

#[stepgraph::async_trait]
impl Model for Hanging {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        if request
            .messages
            .last()
            .is_some_and(|last| last.content == "hang")
        {
            tokens.send("Let me").await;
            std::future::pending::<()>().await;
        }
        self.0.reply(request, tokens).await
    }
}

/// Echoes, or asks to refund when told to.
fn chat() -> stepgraph::Result<Graph<impl State>> {
    let model = Scripted::from_fn(|request| {
        Ok(match request.messages.last() {
            Some(last) if last.role == Role::User && last.content == "refund twice" => {
                Message::assistant("")
                    .calling(ToolCall::new("refund", json!({ "cents": 1 })))
                    .calling(ToolCall::new("refund", json!({ "cents": 2 })))
            }
            Some(last) if last.role == Role::User && last.content.contains("refund") => {
                let is_polite = last.content.contains("please");
                Message::assistant(if is_polite { "One moment." } else { "" })
                    .calling(ToolCall::new("refund", json!({ "cents": 1250 })))
            }
            last => Message::assistant(format!(
                "You said {}",
                last.map_or("", |last| &last.content)
            )),
        })
    });
    let refund = Tool::new("refund", "Pays money back", async |Refund { cents }, _| {
        Ok(format!("paid {cents}"))
    });
    Agent::new(Chat::new(Hanging(model)))
        .tools([refund.needs_approval()])
        .build("chat")
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments {
        db,
        port,
        keys,
        tight,
        with_tally,
        nest,
        skew,
        with_mailbox,
        more_graphs,
        showcase,
        silence,
    } = Arguments::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .init();
    let mut server = if db.starts_with("postgres") {
        let database = PostgresCheckpointer::connect(&db).await?;
        Server::new(database.clone(), database.store()).replicated(&database)
    } else {
        let database = SledCheckpointer::open(db)?;
        Server::new(database.clone(), database.store())
    };
    if keys {
        let mut keys = ApiKeys::new();
        ["ada", "bo"]
            .iter()
            .try_for_each(|owner| keys.add(owner, &format!("{owner}-0123456789abcdef")))?;
        server = server.authenticator(keys);
    }
    let mut limits = Limits::default();
    limits.silence = Duration::from_secs(silence);
    limits.runs_per_thread = if tight { 3 } else { limits.runs_per_thread };
    server = server
        .graph(count("count")?)
        .graph(approval()?)
        .graph(nested()?)
        .graph(chat()?)
        .clock(Skewed(skew))
        .limits(limits);
    if with_mailbox {
        server = server.graph(mailbox()?);
    }
    for number in 0..more_graphs {
        server = server.graph(count(&format!("count-{number}"))?);
    }
    if showcase {
        let graphs = showcase::graphs()?.into_iter();
        server = graphs
            .fold(server, Server::any_graph)
            .question::<showcase::AcceptRisk>();
    }
    if with_tally {
        server = server.graph(tally()?);
    }
    server = server
        .question::<Approve>()
        .question::<ApproveCall>()
        .allow_origin("http://localhost:5173");
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    writeln!(
        std::io::stdout(),
        "serving on http://{}",
        listener.local_addr()?
    )?;
    match nest {
        None => server.serve(listener).await?,
        Some(path) => {
            let service = server.start().await?;
            axum::serve(listener, axum::Router::new().nest(&path, service.router())).await?;
        }
    }
    Ok(())
}
