//! A graph as a node of another.
//!
//! The subgraph gets a driver of its own, which logs in the parent's thread under the path of the
//! node's task. When that task runs again, the subgraph goes on from what it has logged.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::driver::{Driver, Halt};
use super::graph::Graph;
use crate::error::{Error, NodeResult, Result};
use crate::graph::{
    AnyNode, Body, IntoNode, Outline, Output, SubgraphBody, SubgraphView, Topology, take_input,
};
use crate::machine::{self, Machine};
use crate::node::{Context, GraphScope, Next, Payload, START};
use crate::record::{CommitCause, Progress, SubgraphProgress, TaskRecord};
use crate::state::State;
use crate::value::Data;

/// The body of a node that runs a graph with state `C`, in a parent with state `S`.
struct SubgraphNode<S: State, C: State> {
    graph: Arc<Topology<C>>,
    /// The subgraph begins with its parent's state, which therefore need not be stored again.
    shares_state: bool,
    enter: EnterFn<S, C>,
    leave: LeaveFn<S, C>,
}

/// Makes the subgraph's first state from the parent's state and the task's input.
type EnterFn<S, C> = Box<dyn Fn(&Arc<S>, Option<&Payload>) -> Result<Arc<C>> + Send + Sync>;

/// Makes the node's update from the parent's state, the task's input, the subgraph's last state and,
/// if the state is shared, the subgraph's combined updates.
type LeaveFn<S, C> = Box<
    dyn Fn(&S, Option<&Payload>, &C, <C as State>::Update) -> Result<<S as State>::Update>
        + Send
        + Sync,
>;

/// A subgraph with its parent's state. Its nodes' updates reach the parent as one, when it ends.
impl<S: State> IntoNode<S> for Graph<S> {
    type Input = ();
    type Route = ();

    fn into_node(self) -> AnyNode<S> {
        self.node_from(SubgraphNode {
            graph: self.topology.clone(),
            shares_state: true,
            enter: Box::new(|state, _| Ok(state.clone())),
            leave: Box::new(|_, _, _, combined_update| Ok(combined_update)),
        })
    }
}

impl<C: State> Graph<C> {
    /// Makes this graph a node of a graph with another state.
    ///
    /// `enter` makes its first state, and `leave` turns its last state into the parent's update.
    pub fn mapped<S: State>(
        &self,
        enter: impl Fn(&S) -> C + Send + Sync + 'static,
        leave: impl Fn(&C) -> S::Update + Send + Sync + 'static,
    ) -> AnyNode<S> {
        self.mapped_with_input(
            move |state, ()| enter(state),
            move |_, (), last| leave(last),
        )
    }

    /// Like [`mapped`](Self::mapped), for the target of a fan-out. Both functions see the parent's
    /// state and the task's input.
    pub fn mapped_with_input<S: State, I: Data>(
        &self,
        enter: impl Fn(&S, I) -> C + Send + Sync + 'static,
        leave: impl Fn(&S, I, &C) -> S::Update + Send + Sync + 'static,
    ) -> AnyNode<S, I> {
        self.node_from(SubgraphNode {
            graph: self.topology.clone(),
            shares_state: false,
            enter: Box::new(move |state, input| Ok(Arc::new(enter(state, take_input(input)?)))),
            leave: Box::new(move |state, input, last, _| {
                Ok(leave(state, take_input(input)?, last))
            }),
        })
    }

    fn node_from<S: State, I: Data>(&self, body: SubgraphNode<S, C>) -> AnyNode<S, I> {
        AnyNode::new(self.name(), body, self.topology.outline.exit_type)
    }
}

impl<S: State, C: State> SubgraphNode<S, C> {
    async fn run(
        &self,
        parent: &Arc<S>,
        input: Option<&Payload>,
        ctx: &Context,
    ) -> NodeResult<Output<S>> {
        let mut driver = self.make_driver(parent, input, ctx)?;
        let halt = driver.drive().await;
        // With no events to send, the last commit can wait for the parent's next write.
        if !driver.unsent_events.is_empty() {
            driver.publish().await?;
        }
        if let Halt::Paused(pause) = halt? {
            return ctx.attempt.pause(pause).await;
        }
        let combined_update = driver.combined_update.unwrap_or_default();
        let update = (self.leave)(parent, input, &driver.state, combined_update)?;
        Ok((update, Next::Routes(driver.machine.exits)))
    }

    /// A driver that goes on from what the subgraph has logged, or else from its beginning.
    fn make_driver(
        &self,
        parent: &Arc<S>,
        input: Option<&Payload>,
        ctx: &Context,
    ) -> Result<Driver<C>> {
        let recorded = ctx.attempt.recorded(|task| task.subgraph.clone());
        let (state, combined_update) = match &recorded {
            Some(recorded) => self.restore(parent, recorded)?,
            None => (self.begin(parent, input, ctx)?, C::Update::default()),
        };
        let recorded = recorded.unwrap_or_default();
        let mut driver = Driver::new(
            self.graph.clone(),
            GraphScope::inside(&ctx.attempt, self.graph.names.clone()),
            state,
            Machine::load(&self.graph, &recorded.frontier)?,
            recorded.step,
            ctx.env().settings.subgraph_step_limit,
        );
        driver.combined_update = self.shares_state.then_some(combined_update);
        if recorded.step == 0 {
            // An empty input makes the nodes after `START` due.
            driver.commit_update(CommitCause::Input, START.index, C::Update::default())?;
        }
        Ok(driver)
    }

    /// Makes and records the subgraph's first state.
    fn begin(&self, parent: &Arc<S>, input: Option<&Payload>, ctx: &Context) -> Result<Arc<C>> {
        let schema = &self.graph.schema;
        let state = (self.enter)(parent, input)?;
        let values = if self.shares_state {
            None
        } else {
            Some(schema.encode_to_store(&state, ctx.env().reads_back)?)
        };
        let version = schema.version();
        ctx.attempt.record(TaskRecord::Enter { version, values })?;
        Ok(state)
    }

    /// The subgraph's state as far as it has come, and the combined updates that led there.
    fn restore(&self, parent: &Arc<S>, recorded: &SubgraphProgress) -> Result<(Arc<C>, C::Update)> {
        let (mut state, update) = self.decode(parent, recorded)?;
        self.graph
            .schema
            .apply(Arc::make_mut(&mut state), &mut update.clone(), None)?;
        Ok((state, update))
    }

    /// The subgraph's first state, and its combined updates since.
    fn decode(&self, parent: &Arc<S>, recorded: &SubgraphProgress) -> Result<(Arc<C>, C::Update)> {
        let schema = &self.graph.schema;
        let state = match &recorded.start {
            Some(values) => Arc::new(schema.decode(values)?),
            None => (self.enter)(parent, None)?,
        };
        Ok((state, schema.decode_update(&recorded.writes)?))
    }
}

impl<S: State, C: State> Body<S> for SubgraphNode<S, C> {
    fn call<'a>(
        &'a self,
        state: &'a Arc<S>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<S>>> {
        Box::pin(self.run(state, input, ctx))
    }

    fn as_subgraph(&self) -> Option<&dyn SubgraphBody<S>> {
        Some(self)
    }
}

impl<S: State, C: State> SubgraphBody<S> for SubgraphNode<S, C> {
    fn outline(&self) -> &Outline {
        &self.graph.outline
    }

    fn upgrade(&self, path: &[u32], progress: &mut Progress) -> Result<()> {
        let Some(mut recorded) = progress.subgraph(path).cloned() else {
            return Ok(());
        };
        let schema = &self.graph.schema;
        let version = recorded.version;
        if recorded.start.is_none() != self.shares_state {
            return Err(Error::incompatible(
                "it has changed between a shared and a mapped state",
            ));
        }
        if let Some(values) = &mut recorded.start {
            schema.upgrade(version, values)?;
        }
        schema.upgrade_writes(version, &mut recorded.writes)?;
        machine::upgrade(&self.graph, version, path, &mut recorded.frontier, progress)?;
        recorded.version = schema.version();
        progress.tasks.entry(path.into()).or_default().subgraph = Some(Box::new(recorded));
        Ok(())
    }

    fn inspect(
        &self,
        parent: &Arc<S>,
        path: &[u32],
        node: &str,
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()> {
        let Some(recorded) = progress.subgraph(path) else {
            return Ok(());
        };
        // After an edit of a shared state, a reducer may fail on updates that it took before.
        let (start, update) = self.decode(parent, recorded)?;
        let state = Arc::new(
            self.graph
                .schema
                .apply_where_possible(&start, &mut [update]),
        );
        let due = recorded.frontier.due.iter();
        found.push(SubgraphView {
            node: node.into(),
            values: self.graph.schema.encode(&state)?,
            next: due.map(|task| task.node.clone()).collect(),
        });
        let machine = Machine::load(&self.graph, &recorded.frontier)?;
        let prefix = format!("{node}/");
        machine.inspect_subgraphs(&self.graph, &state, path, &prefix, progress, found)
    }
}
