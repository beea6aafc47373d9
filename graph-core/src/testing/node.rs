//! Runs one node alone, for a unit test.
//!
//! The node runs in a real graph of one node, on an in-memory checkpointer, so that it pauses and
//! resumes exactly as it would in production. The test plays the outside world: each time that the
//! run pauses, it gives the scripted answers or moves the clock on, until the node returns.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::backend::MemoryCheckpointer;
use crate::clock::{Clock, SystemClock};
use crate::error::{Error, ErrorKind, Result};
use crate::node::{Answer, AnswerValue, Node, PendingQuestion, Question, START, Signal};
use crate::runtime::{Graph, SendSignal, Thread};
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
    /// The answers that have yet to be given, by the key of their question.
    answers: HashMap<String, ScriptedAnswer>,
    /// One function for each call to [`signal`](Self::signal), which sends it to the thread.
    signals: Vec<SignalSender<N::State>>,
    store: Store,
    /// One function for each call to [`context`](Self::context), which gives its value to the graph.
    context_setters: Vec<ContextSetter<N::State>>,
}

debug_by_name!(NodeTest<N>, [N: Node]);

type ContextSetter<S> = Box<dyn FnOnce(Graph<S>) -> Graph<S> + Send>;

type SignalSender<S> = Box<dyn FnOnce(&Thread<S>) -> SendSignal + Send>;

/// Where the graph's one node leaves the output of the node under test, once that has returned.
type OutputSlot<N> = Arc<Mutex<Option<<N as Node>::Output>>>;

impl<N: Node> NodeTest<N> {
    /// Creates a test of `node`, with no answers and an empty store.
    pub fn new(node: N) -> Self {
        Self {
            node,
            answers: HashMap::new(),
            signals: Vec::new(),
            store: MemoryCheckpointer::new().store(),
            context_setters: Vec::new(),
        }
    }

    /// Scripts the answer to the question that the node asks under `key`.
    pub fn answer<Q: Question>(mut self, key: impl Into<crate::Key>, answer: Q::Answer) -> Self {
        let key = key.into().0;
        let scripted = ScriptedAnswer {
            question_name: Q::NAME,
            value: Value::encode(&answer),
        };
        self.answers.insert(key, scripted);
        self
    }

    /// Puts a signal in the thread's inbox before the node begins.
    pub fn signal<T: Signal>(mut self, signal: T) -> Self {
        self.signals.push(Box::new(|thread| thread.signal(signal)));
        self
    }

    /// Gives the node a value for [`Context::get`](crate::Context::get).
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.context_setters
            .push(Box::new(|graph| graph.with_context(value)));
        self
    }

    /// Gives the node `store` in place of an empty one.
    pub fn store(self, store: Store) -> Self {
        Self { store, ..self }
    }

    /// Runs the node on `state` and `input` until it returns.
    ///
    /// It is an error if the node asks a question that has neither a scripted answer nor a
    /// deadline, or if it returns without having asked for one of the scripted answers.
    pub async fn run(mut self, state: N::State, input: N::Input) -> Result<N::Output> {
        let output = Arc::new(Mutex::new(None));
        let clock = SkippingClock::default();
        let mut graph = single_node_graph(self.node, state, input, Arc::clone(&output))?
            .with_checkpointer(MemoryCheckpointer::new())
            .with_store(self.store)
            .with_clock(clock.clone());
        for set_context in self.context_setters {
            graph = set_context(graph);
        }

        let thread = graph.thread("test");
        for send in self.signals {
            send(&thread).await?;
        }
        run_to_end(&thread, &mut self.answers, &clock).await?;

        if let Some(unused_key) = self.answers.keys().min() {
            let message = format!("the node never asked `{unused_key}`");
            return Err(Error::new(ErrorKind::NotAsked, message));
        }
        let output = output.lock().take();
        output.ok_or_else(|| Error::new(ErrorKind::Pending, "the node never returned"))
    }
}

/// The node under test, with the arguments that each of its attempts gets.
struct NodeCall<N: Node> {
    node: N,
    state: N::State,
    input: N::Input,
    output: OutputSlot<N>,
}

/// Builds a graph whose only node calls `node` and puts what it returns into `output`.
///
/// `node` cannot be added to the graph itself. The graph would then apply its update and follow its
/// route, whereas the test wants to see them.
fn single_node_graph<N: Node>(
    node: N,
    state: N::State,
    input: N::Input,
    output: OutputSlot<N>,
) -> Result<Graph<N::State>> {
    let name = node.name();
    let call = Arc::new(NodeCall {
        node,
        state,
        input,
        output,
    });
    let mut builder = Graph::<N::State>::builder("test");
    let wrapper = builder.node_fn(&name, move |_, ctx| {
        let call = Arc::clone(&call);
        async move {
            let returned = call
                .node
                .call(&call.state, call.input.clone(), &ctx)
                .await?;
            *call.output.lock() = Some(returned);
            Ok(<N::State as State>::Update::default())
        }
    });
    builder.edge(START, wrapper);
    builder.build()
}

/// Starts the thread, and resumes it after each pause until it waits for nothing more. Each answer
/// that is given is removed from `script`.
async fn run_to_end<S: State>(
    thread: &Thread<S>,
    script: &mut HashMap<String, ScriptedAnswer>,
    clock: &SkippingClock,
) -> Result<()> {
    let mut run = thread.start(S::Update::default());
    loop {
        let outcome = run.await?;
        let status = outcome.status();
        let questions = status.questions();
        let mut answers = Vec::new();
        for question in &questions {
            if let Some(scripted) = script.remove(question.key()) {
                answers.push(scripted.into_answer(question));
            }
        }

        if !answers.is_empty() {
            run = thread.resume_all(answers);
        } else if let Some(time) = status.wake_at() {
            clock.skip_to(time);
            run = thread.proceed();
        } else if let Some(unanswered) = questions.first() {
            let message = format!("no answer is scripted for `{}`", unanswered.key());
            return Err(Error::new(ErrorKind::Pending, message));
        } else if let Some(wait) = status.waits().first() {
            let message = format!(
                "`{}` waits for {}, which never comes",
                wait.key, wait.reason
            );
            return Err(Error::new(ErrorKind::Pending, message));
        } else {
            return Ok(());
        }
    }
}

/// An answer that waits for the node to ask its question.
struct ScriptedAnswer {
    /// The name of the type of question that the test expects.
    question_name: &'static str,
    /// The encoded answer. If encoding failed, the error is reported when the answer is given.
    value: Result<Value>,
}

impl ScriptedAnswer {
    /// Addresses the answer to `question`. If that is of another type than the test expects, the
    /// answer carries an error, with which the run then fails.
    fn into_answer(self, question: &PendingQuestion) -> Answer {
        let value = if self.question_name == question.name() {
            self.value
        } else {
            Err(Error::usage(format!(
                "`{}` asks a `{}`, not a `{}`",
                question.key(),
                question.name(),
                self.question_name
            )))
        };
        Answer {
            id: question.id(),
            value: AnswerValue::Typed(value),
        }
    }
}

/// A clock that runs in real time, so that backoff and timeouts work, and that can also jump ahead
/// to a timer or deadline. Clones share one time.
#[derive(Clone, Default)]
struct SkippingClock {
    /// How far the clock is ahead of the system's.
    offset: Arc<Mutex<Duration>>,
}

impl SkippingClock {
    /// Moves the clock on to `time`, unless that has already passed.
    fn skip_to(&self, time: SystemTime) {
        let remaining = self.time_until(time);
        *self.offset.lock() += remaining;
    }

    fn time_until(&self, time: SystemTime) -> Duration {
        time.duration_since(self.now()).unwrap_or_default()
    }
}

#[async_trait]
impl Clock for SkippingClock {
    fn now(&self) -> SystemTime {
        SystemClock.now() + *self.offset.lock()
    }

    async fn sleep_until(&self, time: SystemTime) {
        tokio::time::sleep(self.time_until(time)).await;
    }
}
