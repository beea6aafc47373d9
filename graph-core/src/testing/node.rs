//! Runs one node alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::backend::MemoryCheckpointer;
use crate::clock::{Clock, SystemClock};
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Answer, Given, Node, Question, START};
use crate::runtime::{Graph, Run};
use crate::state::State;
use crate::store::Store;
use crate::value::Value;

/// Runs one node with scripted answers, and gives back what it returns.
///
/// The node pauses and runs again as it would in a graph, so a test can see that its effects are
/// not repeated. Timers and unanswered deadlines pass at once. The node's own retries do not apply.
///
/// ```
/// # use stepgraph::{Context, NodeResult, Question, State, node};
/// # #[derive(State, Clone, Default)]
/// # struct Order { approved: bool }
/// # #[derive(Question, serde::Serialize, serde::Deserialize)]
/// # #[question(answer = bool)]
/// # struct Approve;
/// #[node]
/// async fn review(_: &Order, ctx: &Context) -> NodeResult<OrderUpdate> {
///     Ok(Order::update().approved(ctx.interrupt("approve", Approve).await?))
/// }
///
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// let test = stepgraph::testing::NodeTest::new(Review).answer::<Approve>("approve", true);
/// let update = test.run(Order::default(), ()).await?;
/// assert_eq!(update.approved.value(), Some(&true));
/// # Ok(()) }
/// ```
#[must_use]
pub struct NodeTest<N: Node> {
    node: N,
    answers: HashMap<String, (&'static str, Result<Value>)>,
    store: Store,
    context: Vec<Prepare<N::State>>,
}

debug_by_name!(NodeTest<N>, [N: Node]);

type Prepare<S> = Box<dyn FnOnce(Graph<S>) -> Graph<S> + Send>;

impl<N: Node> NodeTest<N> {
    /// A test of `node`, with an empty store.
    pub fn new(node: N) -> Self {
        Self {
            node,
            answers: HashMap::new(),
            store: MemoryCheckpointer::new().store(),
            context: Vec::new(),
        }
    }

    /// Answers the question that the node asks under `key`.
    pub fn answer<Q: Question>(mut self, key: impl Into<crate::Key>, answer: Q::Answer) -> Self {
        self.answers
            .insert(key.into().0, (Q::NAME, Value::encode(&answer)));
        self
    }

    /// Gives the node a value for [`Context::get`](crate::Context::get).
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.context
            .push(Box::new(|graph| graph.with_context(value)));
        self
    }

    /// Gives the node this store.
    pub fn store(self, store: Store) -> Self {
        Self { store, ..self }
    }

    /// Runs the node. A question with no answer and no deadline is an error, as is an answer left over.
    pub async fn run(mut self, state: N::State, input: N::Input) -> Result<N::Output> {
        let (name, output) = (self.node.name(), Arc::new(Mutex::new(None)));
        let shared = Arc::new((self.node, state, input, output.clone()));
        let mut builder = Graph::<N::State>::builder("test");
        let node = builder.node_fn(&name, move |_, ctx| {
            let shared = shared.clone();
            async move {
                let (node, state, input, output) = &*shared;
                let returned = node.call(state, input.clone(), &ctx).await?;
                *output.lock() = Some(returned);
                Ok(<N::State as State>::Update::default())
            }
        });
        builder.edge(START, node);
        let clock = Skipping::default();
        let graph = builder
            .build()?
            .with_checkpointer(MemoryCheckpointer::new());
        let graph = graph.with_store(self.store).with_clock(clock.clone());
        let thread = self
            .context
            .into_iter()
            .fold(graph, |graph, prepare| prepare(graph))
            .thread("test");

        let mut run: Run<_> = thread.start(Default::default());
        loop {
            let outcome = run.await?;
            let (status, questions) = (outcome.status(), outcome.status().questions());
            let mut answers = Vec::new();
            for question in &questions {
                if let Some((name, value)) = self.answers.remove(question.key()) {
                    let other = || {
                        Error::usage(format!(
                            "`{}` asks a `{}`, not a `{name}`",
                            question.key(),
                            question.name()
                        ))
                    };
                    let value = if name == question.name() {
                        value
                    } else {
                        Err(other())
                    };
                    answers.push(Answer {
                        id: question.id(),
                        given: Given::Typed(value),
                    });
                }
            }
            run = match (status.wake_at(), questions.first()) {
                _ if !answers.is_empty() => thread.resume_all(answers),
                (Some(time), _) => {
                    clock.skip_to(time);
                    thread.proceed()
                }
                (None, Some(open)) => {
                    return Err(Error::new(
                        ErrorKind::Pending,
                        format!("no answer is scripted for `{}`", open.key()),
                    ));
                }
                (None, None) => break,
            };
        }
        match (self.answers.keys().min(), output.lock().take()) {
            (None, Some(output)) => Ok(output),
            (key, _) => Err(Error::new(
                ErrorKind::NotAsked,
                format!("the node never asked {key:?}"),
            )),
        }
    }
}

/// Real time, so that backoff and timeouts work, which can also jump ahead.
#[derive(Clone, Default)]
struct Skipping(Arc<Mutex<Duration>>);

impl Skipping {
    fn skip_to(&self, time: SystemTime) {
        let ahead = time.duration_since(self.now()).unwrap_or_default();
        *self.0.lock() += ahead;
    }
}

#[async_trait]
impl Clock for Skipping {
    fn now(&self) -> SystemTime {
        SystemClock.now() + *self.0.lock()
    }

    async fn sleep_until(&self, time: SystemTime) {
        tokio::time::sleep(time.duration_since(self.now()).unwrap_or_default()).await;
    }
}
