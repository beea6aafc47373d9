//! The workflow and the graph that carry a program out.

use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use stepgraph::wait::{First, after, answer, signal};

use super::program::{Op, Program, Winner};
use super::world::World;
use crate::support::*;

/// Later than any test moves its clock.
pub(super) const NEVER: Duration = Duration::from_secs(1_000_000);

/// The only question that is answered.
pub(super) const ANSWERED: &str = "answer this";

#[derive(Signal, Serialize, Deserialize)]
pub(super) struct Numbered(pub u32);

#[derive(Signal, Serialize, Deserialize)]
struct NeverSent;

/// A program, and the label under which it runs as one task.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Job {
    pub label: String,
    pub program: Program,
}

impl Job {
    fn new(label: &str, program: &Program) -> Self {
        Self {
            label: label.into(),
            program: program.clone(),
        }
    }
}

pub(super) static TASK: LazyLock<Workflow<Job, String>> = LazyLock::new(task);

#[workflow]
async fn task(job: Job, ctx: &Context) -> NodeResult<String> {
    run_task(&job, ctx).await
}

#[derive(State, Clone, Default)]
struct Pair {
    label: String,
    jobs: [Job; 2],
    #[state(append)]
    traces: Vec<String>,
}

static PAIR: LazyLock<Graph<Pair>> = LazyLock::new(|| {
    let node = |graph: &mut Builder<Pair>, name, index: usize| {
        let node = graph.node_fn(name, move |pair, ctx| async move {
            Ok(Pair::update().traces([run_task(&pair.jobs[index], &ctx).await?]))
        });
        graph.edge(START, node).configure(node).strict_replay();
    };
    built("pair", |graph| {
        node(graph, "left", 0);
        let subgraph = graph.node(built("subgraph", |graph| node(graph, "right", 1)));
        let cleanup = graph.node_fn("cleanup", |pair, ctx| async move {
            let clean =
                |_| async { Ok(world(&ctx).0.lock().cleaned_up.insert(pair.label.clone())) };
            ctx.step("clean", clean).await?;
            Ok(Pair::update())
        });
        graph.edge(START, subgraph).on_cancel(cleanup);
    })
});

fn world(ctx: &Context) -> &World {
    ctx.get().expect("the process adds it")
}

async fn run_task(job: &Job, ctx: &Context) -> NodeResult<String> {
    let trace = run_all(&job.program, &job.label, &job.label, ctx).await?;
    world(ctx).0.lock().returned.insert(job.label.clone());
    Ok(trace)
}

/// Returns a trace of what the operations gave.
fn run_all<'a>(
    program: &'a Program,
    task: &'a str,
    label: &'a str,
    ctx: &'a Context,
) -> BoxFuture<'a, NodeResult<String>> {
    Box::pin(async move {
        let mut traces = Vec::new();
        for (index, op) in program.0.iter().enumerate() {
            let label = format!("{label}.{index}");
            traces.push(run(op, task, &label, &ctx.scope(index.to_string())).await?);
        }
        Ok(format!("({})", traces.join(" ")))
    })
}

async fn run(op: &Op, task: &str, label: &str, ctx: &Context) -> NodeResult<String> {
    let world = world(ctx);
    let trace = match op {
        Op::Step => step(ctx, "step", label).await?,
        Op::Undoable => undoable(ctx, task, label).await?,
        Op::Declined => declined(ctx, label).await?,
        Op::Fail => return Err(format!("{label} failed").into()),
        Op::Ask => ctx.interrupt("ask", ask(ANSWERED)).await?,
        Op::Sleep => ctx.sleep("sleep", SECOND).await.map(|()| "slept".into())?,
        Op::Signal => {
            world.take(label, vec![ctx.signal::<Numbered>("signal").await?.0]);
            "signal".into()
        }
        Op::Take => {
            let signals = ctx.take_signals::<Numbered>("take").await?;
            world.take(label, signals.into_iter().map(|signal| signal.0).collect());
            "took".into()
        }
        Op::First(winner) => first(ctx, label, *winner).await?,
        Op::Join(left, right) => {
            let labels = [format!("{label}l"), format!("{label}r")];
            let scopes = [ctx.scope("left"), ctx.scope("right")];
            let (left, right) = tokio::join!(
                run_all(left, task, &labels[0], &scopes[0]),
                run_all(right, task, &labels[1], &scopes[1]),
            );
            left? + &right?
        }
        Op::Call { body, is_caught } => match ctx.call("call", &*TASK, Job::new(label, body)).await
        {
            Ok(trace) => {
                world.see(label);
                trace
            }
            Err(_) if *is_caught => step(ctx, "caught", &format!("{label} caught")).await?,
            Err(error) => return Err(error.into()),
        },
        Op::CallGraph(left, right) => {
            let jobs = [
                Job::new(&format!("{label}l"), left),
                Job::new(&format!("{label}r"), right),
            ];
            let pair = ctx
                .call("pair", &*PAIR, Pair::update().label(label).jobs(jobs))
                .await?;
            pair.jobs.iter().for_each(|job| world.see(&job.label));
            world.see(label);
            pair.traces.concat()
        }
        Op::Child { body, is_detached } => child(ctx, Job::new(label, body), *is_detached).await?,
    };
    Ok(trace)
}

fn applying<'a>(ctx: &'a Context, key: &str, label: &'a str) -> StepCall<'a, String> {
    ctx.step(key, move |step| async move {
        world(ctx).apply(label, step.idempotency_key());
        // A crash or a cancel can come between the effect and its record.
        tokio::task::yield_now().await;
        Ok(label.to_owned())
    })
}

async fn step(ctx: &Context, key: &str, label: &str) -> NodeResult<String> {
    let result = applying(ctx, key, label).await?;
    world(ctx).see(label);
    Ok(result)
}

async fn undoable(ctx: &Context, task: &str, label: &str) -> NodeResult<String> {
    let outside = world(ctx).clone();
    outside.0.lock().undoable.insert(label.into(), task.into());
    let undo = move |label: String, step: Step| {
        outside.apply(&format!("undo {label}"), step.idempotency_key());
        outside.undo(&label);
        async { Ok(()) }
    };
    let result = applying(ctx, "step", label).undo(undo).await?;
    world(ctx).see(label);
    Ok(result)
}

async fn declined(ctx: &Context, label: &str) -> NodeResult<String> {
    let fallback = format!("{label} fallback");
    let charge = |_| async {
        if world(ctx).has_applied(&fallback) {
            Ok(())
        } else {
            Err("declined".into())
        }
    };
    match ctx.step("charge", charge).await {
        Ok(()) => step(ctx, "ship", &format!("{label} shipped after its fallback")).await,
        Err(_) => step(ctx, "fallback", &fallback).await,
    }
}

async fn first(ctx: &Context, label: &str, winner: Winner) -> NodeResult<String> {
    let question = if winner == Winner::Answer {
        ANSWERED
    } else {
        "ignore this"
    };
    let message = match winner {
        Winner::Signal => signal::<Numbered>().map(|signal| signal.0),
        _ => signal::<NeverSent>().map(|_| 0),
    };
    let timeout = if winner == Winner::Timer {
        SECOND
    } else {
        NEVER
    };
    Ok(
        match ctx
            .first("first", (answer(ask(question)), message, after(timeout)))
            .await?
        {
            First::A(text) => text,
            First::B(number) => {
                world(ctx).take(label, vec![number]);
                "signal".into()
            }
            First::C(()) => "timer".into(),
        },
    )
}

async fn child(ctx: &Context, job: Job, is_detached: bool) -> NodeResult<String> {
    let label = job.label.clone();
    let mut spawn = ctx.spawn("child", &*TASK, job);
    if is_detached {
        spawn = spawn.detached().id(format!("detached {label}"));
    }
    let child = spawn.await?;
    Ok(
        match ctx.first("end", (child.ended(), after(NEVER))).await? {
            First::A(Ok(trace)) => {
                world(ctx).see(&label);
                trace
            }
            First::A(Err(_)) => "the child failed".into(),
            First::B(()) => "the child never ended".into(),
        },
    )
}
