//! A graph as a node of another. It runs under the same driver and logs in its parent's thread.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Graph;
use super::driver::Driver;
use crate::error::{NodeResult, Result};
use crate::graph::{
    AnyNode, Body, IntoNode, Nested, Outline, Output, SubgraphView, Topology, take_input,
};
use crate::machine::{self, Machine};
use crate::node::{Context, Next, Payload, Scope};
use crate::record::{self, Cause, Entry, Progress, Record};
use crate::state::State;
use crate::value::Data;

/// `C` is the child's state.
struct Subgraph<S: State, C: State> {
    graph: Arc<Topology<C>>,
    /// The child begins with its parent's state, which thus need not be stored again.
    shares_state: bool,
    enter: Enter<S, C>,
    /// Is given the child's final state, and all its updates as one if it shares the state.
    leave: Leave<S, C>,
}

type Enter<S, C> = Box<dyn Fn(&Arc<S>, Option<&Payload>) -> Result<Arc<C>> + Send + Sync>;
type Leave<S, C> = Box<
    dyn Fn(&S, Option<&Payload>, &C, <C as State>::Update) -> Result<<S as State>::Update>
        + Send
        + Sync,
>;

/// A subgraph with its parent's state. Its nodes' updates reach the parent as one, when it ends.
impl<S: State> IntoNode<S> for Graph<S> {
    type Input = ();
    type Route = ();

    fn into_node(self) -> AnyNode<S> {
        self.nest(
            true,
            Box::new(|state, _| Ok(state.clone())),
            Box::new(|_, _, _, updates| Ok(updates)),
        )
    }
}

impl<C: State> Graph<C> {
    /// This graph as a node of one with another state.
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

    /// The same as the target of a fan-out. Both functions see the parent's state and the input.
    pub fn mapped_with_input<S: State, I: Data>(
        &self,
        enter: impl Fn(&S, I) -> C + Send + Sync + 'static,
        leave: impl Fn(&S, I, &C) -> S::Update + Send + Sync + 'static,
    ) -> AnyNode<S, I> {
        let enter: Enter<S, C> =
            Box::new(move |state, input| Ok(Arc::new(enter(state, take_input(input)?))));
        self.nest(
            false,
            enter,
            Box::new(move |state, input, last, _| Ok(leave(state, take_input(input)?, last))),
        )
    }

    fn nest<S: State, I: Data>(
        &self,
        shares_state: bool,
        enter: Enter<S, C>,
        leave: Leave<S, C>,
    ) -> AnyNode<S, I> {
        let subgraph = Subgraph {
            graph: self.topology.clone(),
            shares_state,
            enter,
            leave,
        };
        AnyNode::new(self.name(), subgraph, self.topology.outline.exit_type)
    }
}

impl<S: State, C: State> Subgraph<S, C> {
    /// The child's state as far as it has come, and the updates that led there.
    fn restore(&self, parent: &Arc<S>, saved: &record::Subgraph) -> Result<(Arc<C>, C::Update)> {
        let schema = &self.graph.schema;
        let mut state = match &saved.start {
            Some(values) => Arc::new(schema.decode(values)?),
            None => (self.enter)(parent, None)?,
        };
        let updates = schema.decode_update(&saved.writes)?;
        schema.apply(Arc::make_mut(&mut state), &mut updates.clone(), None)?;
        Ok((state, updates))
    }

    fn driver(&self, parent: &Arc<S>, input: Option<&Payload>, ctx: &Context) -> Result<Driver<C>> {
        let schema = &self.graph.schema;
        let saved = ctx.recall(|task| task.subgraph.clone());
        let (state, updates) = match &saved {
            Some(saved) => self.restore(parent, saved)?,
            None => ((self.enter)(parent, input)?, C::Update::default()),
        };
        let scope = Scope::under(ctx, self.graph.names.clone());
        if saved.is_none() {
            let values = (!self.shares_state)
                .then(|| schema.encode(&state))
                .transpose()?;
            scope.push(Record::Task {
                path: ctx.path(),
                entry: Entry::Enter {
                    version: schema.version(),
                    values,
                },
            })?;
        }
        let saved = saved.unwrap_or_default();
        let (machine, limit) = (
            Machine::load(&self.graph, &saved.frontier)?,
            ctx.host().settings.subgraph_step_limit,
        );
        let mut driver = Driver::new(self.graph.clone(), scope, state, machine, saved.step, limit);
        driver.collected = self.shares_state.then_some(updates);
        if saved.step == 0 {
            driver.commit_lone(Cause::Input, 0, C::Update::default())?;
        }
        Ok(driver)
    }
}

impl<S: State, C: State> Body<S> for Subgraph<S, C> {
    fn call<'a>(
        &'a self,
        state: &'a Arc<S>,
        input: Option<&'a Payload>,
        ctx: &'a Context,
    ) -> BoxFuture<'a, NodeResult<Output<S>>> {
        Box::pin(async move {
            let mut driver = self.driver(state, input, ctx)?;
            let stopped = driver.drive().await;
            if !driver.events.is_empty() {
                ctx.host().journal.settle().await?;
                driver.announce().await;
            }
            if let Some(why) = stopped? {
                return ctx.pause(why).await;
            }
            let update = (self.leave)(
                state,
                input,
                &driver.state,
                driver.collected.unwrap_or_default(),
            )?;
            Ok((update, Next::Routes(driver.machine.exits)))
        })
    }

    fn nested(&self) -> Option<&dyn Nested<S>> {
        Some(self)
    }
}

impl<S: State, C: State> Nested<S> for Subgraph<S, C> {
    fn outline(&self) -> &Outline {
        &self.graph.outline
    }

    fn upgrade(&self, path: &[u32], progress: &mut Progress) -> Result<()> {
        let Some(mut saved) = progress.subgraph(path).cloned() else {
            return Ok(());
        };
        let (schema, version) = (&self.graph.schema, saved.version);
        if saved.start.is_none() != self.shares_state {
            return Err(crate::error::Error::incompatible(
                "it has changed between a shared and a mapped state",
            ));
        }
        if let Some(values) = &mut saved.start {
            schema.upgrade(version, values)?;
        }
        schema.upgrade_writes(version, &mut saved.writes)?;
        machine::upgrade(&self.graph, version, path, &mut saved.frontier, progress)?;
        saved.version = schema.version();
        progress.tasks.entry(path.into()).or_default().subgraph = Some(Box::new(saved));
        Ok(())
    }

    fn inspect(
        &self,
        parent: &Arc<S>,
        (path, node): (&[u32], &str),
        progress: &Progress,
        found: &mut Vec<SubgraphView>,
    ) -> Result<()> {
        let Some(saved) = progress.subgraph(path) else {
            return Ok(());
        };
        let (state, _) = self.restore(parent, saved)?;
        let next = saved
            .frontier
            .due
            .iter()
            .map(|due| due.node.clone())
            .collect();
        found.push(SubgraphView {
            node: node.into(),
            values: self.graph.schema.encode(&state)?,
            next,
        });
        let machine = Machine::load(&self.graph, &saved.frontier)?;
        machine.inspect(
            &self.graph,
            &state,
            (path, &format!("{node}/")),
            progress,
            found,
        )
    }
}
