//! A graph as a node of another.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::driver::{Driver, Halt};
use super::graph::Graph;
use super::nested;
use crate::error::{Error, NodeResult, Result};
use crate::graph::{
    AnyNode, Body, IntoNode, Outline, Output, SubgraphBody, SubgraphView, Topology, take_input,
};
use crate::machine::Machine;
use crate::node::{Context, GraphScope, Next, Pause, Payload, START};
use crate::record::{CommitCause, Progress, SubgraphProgress};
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
        let driver = Box::new(self.make_driver(parent, input, ctx)?);
        if ctx.attempt.is_unwinding() {
            let in_flight = ctx.attempt.begin_call();
            let pause = nested::in_own_task(ctx.env(), Box::pin(unwind(driver))).await;
            drop(in_flight);
            return match pause {
                Ok(pause) => ctx.attempt.pause(pause).await,
                Err(error) => ctx.attempt.abort(error).await,
            };
        }
        let (halt, driver) = nested::in_own_task(ctx.env(), Box::pin(drive(driver))).await?;
        if let Halt::Paused(pause) = halt {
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
        let recorded = ctx.attempt.recorded(|progress| progress.subgraph.clone());
        let scope = GraphScope::inside(&ctx.attempt, self.graph.names.clone());
        let (state, combined_update) = match &recorded {
            Some(recorded) => self.restore(parent, recorded)?,
            None => {
                let state = (self.enter)(parent, input)?;
                let own_state = (!self.shares_state).then_some(&*state);
                nested::record_entry(&self.graph, &scope, own_state)?;
                (state, C::Update::default())
            }
        };
        let recorded = recorded.unwrap_or_default();
        let mut driver = Driver::nested(&self.graph, scope, state, &recorded)?;
        driver.combined_update = self.shares_state.then_some(combined_update);
        if recorded.step == 0 {
            // An empty input makes the nodes after `START` due.
            driver.commit_update(CommitCause::Input, START.index, C::Update::default())?;
        }
        Ok(driver)
    }

    fn restore(&self, parent: &Arc<S>, recorded: &SubgraphProgress) -> Result<(Arc<C>, C::Update)> {
        nested::restore(&self.graph, recorded, || (self.enter)(parent, None))
    }
}

async fn drive<C: State>(mut driver: Box<Driver<C>>) -> Result<(Halt, Box<Driver<C>>)> {
    let halt = driver.drive().await;
    // With no events to send, the last commit can wait for the parent's next write.
    if !driver.unsent_events.is_empty() {
        driver.publish().await?;
    }
    Ok((halt?, driver))
}

/// Unwinds the subgraph. It has no result afterwards, so its node pauses in any case.
async fn unwind<C: State>(mut driver: Box<Driver<C>>) -> Result<Pause> {
    let halt = driver.unwind().await?;
    driver.publish().await?;
    match halt {
        Halt::Paused(pause) => Ok(pause),
        Halt::Done => Ok(Pause::Waiting),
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
        let recorded = progress.subgraph(path);
        if recorded.is_some_and(|recorded| recorded.start.is_none() != self.shares_state) {
            return Err(Error::incompatible(
                "it has changed between a shared and a mapped state",
            ));
        }
        nested::upgrade(&self.graph, path, progress)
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
        let (start, update) = nested::decode(&self.graph, recorded, || (self.enter)(parent, None))?;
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
