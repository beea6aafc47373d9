//! A small state, and shorthands for graphs over it.

pub(crate) use std::sync::Arc;
pub(crate) use std::time::Duration;

pub(crate) use anyhow::Result;
use parking_lot::Mutex;
pub(crate) use serde::{Deserialize, Serialize};
pub(crate) use serde_json::json;
pub(crate) use stepgraph::*;

pub(crate) use crate::probe::Probe;

#[derive(State, Clone, Debug, Default, PartialEq)]
pub(crate) struct Log {
    #[state(append)]
    pub items: Vec<String>,
    pub value: i64,
}

#[derive(Question, Debug, Serialize, Deserialize)]
#[question(answer = String)]
pub(crate) struct Ask(pub String);

pub(crate) fn ask(text: &str) -> Ask {
    Ask(text.into())
}

#[derive(Signal, Debug, Serialize, Deserialize)]
pub(crate) struct Note(pub String);

pub(crate) fn note(text: &str) -> Note {
    Note(text.into())
}

pub(crate) fn item(text: impl Into<String>) -> LogUpdate {
    Log::update().items([text])
}

/// What really ran, since a right final state can hide a repeated effect.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    /// Returns how often it has now been called with this name.
    pub(crate) fn note(&self, name: &str) -> usize {
        self.0.lock().push(name.into());
        self.count(name)
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.0.lock().iter().filter(|call| *call == name).count()
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    /// Lets other tasks run until the call has been made.
    pub(crate) async fn wait_for(&self, name: &str, times: usize) {
        let made = async {
            while self.count(name) < times {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), made)
            .await
            .expect("the call should have been made");
    }
}

/// The graph's `Calls`.
pub(crate) fn calls(ctx: &Context) -> &Calls {
    ctx.get().expect("the rig adds it")
}

/// A step that notes its name and returns it.
pub(crate) fn effect<'a>(ctx: &'a Context, name: &'static str) -> StepCall<'a, String> {
    failing(ctx, name, 0)
}

/// An [`effect`] that fails the first few times.
pub(crate) fn failing<'a>(
    ctx: &'a Context,
    name: &'static str,
    times: usize,
) -> StepCall<'a, String> {
    ctx.step(name, move |_| async move {
        if calls(ctx).note(name) <= times {
            return Err("declined".into());
        }
        Ok(name.into())
    })
}

/// An [`effect`] whose undo notes `undo` and the name.
pub(crate) fn undoable<'a>(ctx: &'a Context, name: &'static str) -> StepCall<'a, String> {
    let calls = calls(ctx).clone();
    effect(ctx, name).undo(move |name, _| {
        calls.note(&format!("undo {name}"));
        async { Ok(()) }
    })
}

/// Notes a call when it is dropped.
pub(crate) struct OnDrop(pub Calls, pub &'static str);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.note(self.1);
    }
}

/// A node that notes its run and appends its name.
pub(crate) fn say(graph: &mut Builder<Log>, name: &'static str) -> Handle {
    graph.node_fn(name, move |_, ctx| async move {
        calls(&ctx).note(name);
        Ok(item(name))
    })
}

/// A node that asks its own name, and appends the answer.
pub(crate) fn asking(graph: &mut Builder<Log>, name: &'static str) -> Handle {
    graph.node_fn(name, move |_, ctx| async move {
        calls(&ctx).note(name);
        Ok(item(ctx.interrupt("ask", ask(name)).await?))
    })
}

/// A node that never ends, and notes when it starts and when it is dropped.
pub(crate) fn hanging(graph: &mut Builder<Log>, name: &'static str) -> Handle {
    graph.node_fn(name, move |_, ctx| async move {
        let _guard = OnDrop(calls(&ctx).clone(), "dropped");
        calls(&ctx).note(name);
        std::future::pending::<NodeResult<LogUpdate>>().await
    })
}

pub(crate) struct Rig<S: State = Log> {
    pub graph: Graph<S>,
    pub calls: Calls,
    pub probe: Probe,
    pub clock: ManualClock,
}

impl<S: State> Rig<S> {
    pub(crate) fn new(wire: impl FnOnce(&mut Builder<S>)) -> Self {
        Self::on(
            Probe::default(),
            Calls::default(),
            ManualClock::default(),
            wire,
        )
    }

    /// Another program on the same database.
    pub(crate) fn deploy<T: State>(&self, wire: impl FnOnce(&mut Builder<T>)) -> Rig<T> {
        Rig::on(
            self.probe.clone(),
            self.calls.clone(),
            self.clock.clone(),
            wire,
        )
    }

    fn on(
        probe: Probe,
        calls: Calls,
        clock: ManualClock,
        wire: impl FnOnce(&mut Builder<S>),
    ) -> Self {
        let graph = built("test", wire).with_checkpointer(probe.clone());
        Self {
            graph: graph.with_context(calls.clone()).with_clock(clock.clone()),
            calls,
            probe,
            clock,
        }
    }

    pub(crate) fn thread(&self) -> Thread<S> {
        self.graph.thread("t")
    }

    /// The thread as a new process would see it.
    pub(crate) fn restarted(&self) -> Thread<S> {
        self.probe.restart();
        self.graph
            .clone()
            .with_checkpointer(self.probe.clone())
            .thread("t")
    }

    pub(crate) fn start(&self) -> Run<S> {
        self.thread().start(Default::default())
    }

    /// Answers the one pending question after a restart.
    pub(crate) async fn answer(&self, text: &str) -> stepgraph::Result<Outcome<S>> {
        let thread = self.restarted();
        thread
            .resume(
                thread
                    .status()
                    .await?
                    .question::<Ask>()?
                    .answer(text.into()),
            )
            .await
    }

    /// Requires an error of this kind from a call that writes nothing, and returns its message.
    pub(crate) async fn refuses<T: std::fmt::Debug>(
        &self,
        kind: ErrorKind,
        call: impl IntoFuture<Output = stepgraph::Result<T>>,
    ) -> String {
        let writes = self.probe.writes();
        let error = call.await.expect_err("the call should be refused");
        assert_eq!(
            (error.kind(), self.probe.writes()),
            (kind, writes),
            "{error}"
        );
        error.to_string()
    }
}

impl Rig {
    /// A graph of one node, `only`.
    pub(crate) fn single<F>(body: impl Fn(Arc<Log>, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = NodeResult<LogUpdate>> + Send + 'static,
    {
        Self::new(|graph| {
            let only = graph.node_fn("only", body);
            graph.edge(START, only).asks::<Ask>();
        })
    }
}

pub(crate) fn built<S: State>(name: &str, wire: impl FnOnce(&mut Builder<S>)) -> Graph<S> {
    let mut graph = Graph::builder(name);
    wire(&mut graph);
    graph.build().expect("the graph should be valid")
}

/// Wires nodes in a line; a name that ends in `?` asks.
pub(crate) fn line(names: &'static [&'static str]) -> impl FnOnce(&mut Builder<Log>) {
    move |graph| {
        let node = |name: &&'static str| {
            if name.ends_with('?') {
                asking(graph, name)
            } else {
                say(graph, name)
            }
        };
        let nodes: Vec<_> = names.iter().map(node).collect();
        graph.sequence(nodes);
    }
}

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
