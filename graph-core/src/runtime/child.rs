//! Threads that a node starts and may wait for.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::callable::Callable;
use super::execute::execute;
use super::graph::Graph;
use super::request::{RunKind, RunRequest};
use super::signal::SendSignal;
use crate::checkpoint::check_thread_id;
use crate::error::{Error, ErrorKind, Result};
use crate::log::InternalLogs;
use crate::node::alternative::Alternative;
use crate::node::{Context, Key, Signal, Step};
use crate::record::{Awaited, ChildLink, Ending, Fields, TaskRecord, Wait};
use crate::state::{Schema, State};

/// How much of its graph's name a child's id may begin with.
const MAX_NAME_IN_ID: usize = 200;

/// Put in a run's [context](crate::Run::context), this text begins the id of every child that the run
/// starts, whether the node names the child or not. It keeps a tenant's children among its threads.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct ChildPrefix(String);

impl ChildPrefix {
    /// The prefix counts towards the 255 bytes of an id.
    pub fn new(prefix: impl Into<String>) -> Self {
        Self(prefix.into())
    }
}

/// A child that is started when it is awaited.
#[must_use = "a child is not started until it is awaited"]
pub struct Spawn<'a, C: Callable> {
    ctx: &'a Context,
    key: Key,
    graph: Graph<C::State>,
    input: <C::State as State>::Update,
    id: Option<String>,
    is_detached: bool,
    is_irreversible: bool,
}

debug_by_name!(Spawn<'a, C>, ['a, C: Callable]);

/// A thread that this node has started, whose result is a `T`.
pub struct Child<T> {
    ctx: Context,
    /// The key with which it was started.
    key: Key,
    id: String,
    graph: String,
    /// Makes the result from the version of the child's state, and its fields.
    decode: fn(u32, Fields) -> Result<T>,
}

debug_by_name!(Child<T>, [T]);

impl Context {
    /// Starts a graph or a workflow as a thread of its own, exactly once.
    ///
    /// The child is stored in this thread's checkpointer, and is run by an engine that has its graph.
    /// Cancelling this thread cancels it too, unless it is [detached](Spawn::detached).
    ///
    /// ```
    /// # use stepgraph::{Context, Graph, NodeResult, State};
    /// # #[derive(State, Clone, Default)] struct Parcel { address: String, tracking: String }
    /// # async fn node(ctx: &Context, shipping: &Graph<Parcel>) -> NodeResult<String> {
    /// let child = ctx.spawn("ship", shipping, Parcel::update().address("Seoul")).await?;
    /// let parcel = child.result().await?;
    /// # Ok(parcel.tracking) }
    /// ```
    pub fn spawn<C: Callable>(
        &self,
        key: impl Into<Key>,
        child: &C,
        input: C::Input,
    ) -> Spawn<'_, C> {
        Spawn {
            ctx: self,
            key: key.into(),
            graph: child.graph().clone(),
            input: C::to_update(input),
            id: None,
            is_detached: false,
            is_irreversible: false,
        }
    }
}

impl<C: Callable> Spawn<'_, C> {
    /// Gives the child this id, which must not be in use. By default it gets one that is its own.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(format!("{}{}", self.prefix(), id.into()));
        self
    }

    /// Lets the child go on when this thread is cancelled.
    pub fn detached(mut self) -> Self {
        self.is_detached = true;
        self
    }

    /// Makes the child's start a [point of no return](crate::StepCall::irreversible): from then on the
    /// task's earlier steps are never undone, and the child is [detached](Self::detached).
    pub fn irreversible(mut self) -> Self {
        self.is_irreversible = true;
        self.detached()
    }

    async fn start(self) -> Result<Child<C::Output>> {
        let logs = stored_logs(self.ctx)?;
        let this = &self;
        let create = |step: Step| async move { Ok(this.create(logs, &step).await?) };
        let mut step = self.ctx.step(self.key.clone(), create);
        if self.is_irreversible {
            step = step.irreversible();
        }
        let id = step.await?;
        Ok(Child {
            ctx: self.ctx.clone(),
            key: self.key,
            id,
            graph: self.graph.name().into(),
            decode: |version, mut fields| {
                C::to_output(Schema::new().upgrade(version, &mut fields)?)
            },
        })
    }

    /// Returns the child's id. After a crash it finds the child that it has already made.
    async fn create(&self, logs: &InternalLogs, step: &Step) -> Result<String> {
        let link = self.record_link(step).await?;
        let env = self.ctx.env();
        let parent = env.journal.header().as_parent_of(&link);

        let graph = self.graph.clone().with_logs_and_clock(logs, &env.clock);
        let kind = RunKind::Start(self.input.clone());
        let mut request = RunRequest::new(&graph, Some(Arc::from(&*link.id)), kind);
        request.options.if_unchanged = Some(None);
        request.options.parent = Some(parent.clone());
        match execute(request).await {
            Ok(_) => Ok(link.id),
            Err(error) if error.kind() == ErrorKind::Busy => {
                let existing = logs.reader(&link.id).existing_summary().await?;
                if existing.header.parent != Some(parent) {
                    let message = format!("the thread `{}` already exists", link.id);
                    return Err(Error::new(ErrorKind::Duplicate, message));
                }
                Ok(link.id)
            }
            Err(error) => Err(error),
        }
    }

    /// The parent knows of the child before it exists, so that a cancel cannot miss it.
    async fn record_link(&self, step: &Step) -> Result<ChildLink> {
        let attempt = &self.ctx.attempt;
        let key = self.ctx.scoped(self.key.clone()).0;
        let recorded = attempt.recorded(|progress| progress.children.get(&key).cloned());
        let child = match recorded {
            Some(child) if self.id.as_ref().is_none_or(|id| *id == child.id) => child,
            _ => self.new_link(step.idempotency_key())?,
        };
        attempt.record(TaskRecord::Spawn {
            key,
            child: child.clone(),
        })?;
        attempt.flush().await?;
        Ok(child)
    }

    fn prefix(&self) -> &str {
        let prefix = self.ctx.env().extensions.get::<ChildPrefix>();
        prefix.map_or("", |prefix| &prefix.0)
    }

    fn new_link(&self, token: String) -> Result<ChildLink> {
        let graph = self.graph.name();
        let prefix = self.prefix();
        let room = MAX_NAME_IN_ID.saturating_sub(prefix.len());
        let short_name = &graph[..graph.floor_char_boundary(room)];
        let id = self
            .id
            .clone()
            .unwrap_or_else(|| format!("{prefix}{short_name}-{token}"));
        check_thread_id(&id)?;
        Ok(ChildLink {
            id,
            graph: graph.into(),
            version: self.graph.topology.schema.version(),
            token,
            is_detached: self.is_detached,
        })
    }
}

impl<'a, C: Callable + 'a> IntoFuture for Spawn<'a, C> {
    type Output = Result<Child<C::Output>>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
}

impl<T: 'static> Child<T> {
    /// The id of its thread.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Waits for the child to end. It is an error if it has failed, or was cancelled or deleted.
    pub async fn result(&self) -> Result<T> {
        let key = Key(format!("{}#result", self.key));
        self.ctx.wait_for(key, self.ended()).await?
    }

    /// Its end as an alternative for [`Context::first`], which gives what [`result`](Self::result)
    /// would. The child goes on if another alternative wins.
    pub fn ended(&self) -> Alternative<Result<T>> {
        let id = self.id.clone();
        let decode = self.decode;
        let read = move |wait: &Wait| match wait.ending.clone() {
            Some(Ending::Done { version, values }) => decode(version, values).map(Ok),
            Some(Ending::Failed(message)) => {
                let message = format!("the child `{id}` has failed: {message}");
                Ok(Err(Error::new(ErrorKind::Node, message)))
            }
            Some(Ending::Cancelled) => {
                let message = format!("the child `{id}` was cancelled");
                Ok(Err(Error::new(ErrorKind::Cancelled, message)))
            }
            None => Err(Error::damaged("is missing")),
        };
        Alternative::awaiting(Awaited::Child(self.id.clone()), read)
    }

    /// Sends the child a signal, once, as a step under `key`.
    pub fn signal<S: Signal>(
        &self,
        key: impl Into<Key>,
        signal: S,
    ) -> impl Future<Output = Result<()>> + Send {
        let key = key.into();
        let env = self.ctx.env();
        let logs = stored_logs(&self.ctx);
        let send = SendSignal::typed(logs, &self.graph, &self.id, &env.clock, &signal);
        async move {
            let once = |step: Step| {
                let sent = send.clone().id(step.idempotency_key());
                async move { Ok(sent.await.map(drop)?) }
            };
            self.ctx.step(key, once).await
        }
    }

    /// Cancels the child, as a step. Its [`result`](Self::result) then says how it ended.
    pub async fn cancel(&self) -> Result<()> {
        let logs = stored_logs(&self.ctx)?;
        let cancel = |_| async {
            if let Some(summary) = logs.reader(&self.id).summary().await? {
                logs.cancel(summary, false, self.ctx.env().now()).await?;
            }
            Ok(())
        };
        self.ctx.step(format!("{}#cancel", self.key), cancel).await
    }
}

fn stored_logs(ctx: &Context) -> Result<&InternalLogs> {
    let logs = ctx.env().logs.as_ref();
    logs.ok_or_else(|| Error::usage("a child needs a parent with a thread and a checkpointer"))
}
