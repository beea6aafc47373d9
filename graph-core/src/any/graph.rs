//! A graph without its state's type.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value as Json;

use super::erased::{GraphHandle, Service};
use super::request::Action;
use super::run::AnyRun;
use super::schemas::ObjectSchema;
use super::thread::AnyThread;
use crate::checkpoint::Checkpointer;
use crate::clock::Clock;
use crate::error::Result;
use crate::graph::Diagram;
use crate::runtime::Graph;
use crate::state::State;
use crate::store::Store;
use crate::value::Data;
use crate::workflow::Workflow;

/// A [`Graph`] that takes and gives JSON. Make one with `From`. Clones are cheap and share everything.
///
/// Input and edits are in the JSON form of an [`Update`](crate::Update). See the
/// [module](crate::any) for an example.
#[derive(Clone)]
pub struct AnyGraph(GraphHandle);

impl<S: State> From<Graph<S>> for AnyGraph {
    fn from(graph: Graph<S>) -> Self {
        Self(GraphHandle {
            graph: Arc::new(graph),
            schemas: Arc::default(),
        })
    }
}

impl<I: Data, O: Data> From<Workflow<I, O>> for AnyGraph {
    fn from(workflow: Workflow<I, O>) -> Self {
        workflow.graph().clone().into()
    }
}

impl AnyGraph {
    /// Lets callers write only the `properties` of this JSON Schema, in input and in edits. New
    /// input must have the `required` ones.
    ///
    /// Values are checked against their fields' Rust types. The rest of the schema is for clients
    /// to read. It is an error if a property is not a stored field of the state.
    pub fn with_input_schema(mut self, schema: Json) -> Result<Self> {
        let schema = ObjectSchema::new(schema, &self.field_names()?)
            .map_err(|error| error.with_subject("the input schema"))?;
        Arc::make_mut(&mut self.0.schemas).input = Some(schema);
        Ok(self)
    }

    /// Shows only the `properties` of this JSON Schema, in statuses, events and history.
    ///
    /// The state's other fields are hidden in subgraphs too. It is an error if a property is not a
    /// stored field of the state.
    pub fn with_output_schema(mut self, schema: Json) -> Result<Self> {
        let fields = self.field_names()?;
        let schema = ObjectSchema::new(schema, &fields)
            .map_err(|error| error.with_subject("the output schema"))?;
        let schemas = Arc::make_mut(&mut self.0.schemas);
        schemas.hidden = &fields - &schema.properties;
        schemas.output = Some(schema);
        Ok(self)
    }

    /// Keeps threads in `checkpointer`, so that they can pause, resume and survive a crash.
    #[must_use]
    pub fn with_checkpointer(self, checkpointer: impl Checkpointer) -> Self {
        self.with(Service::Checkpointer(Arc::new(checkpointer)))
    }

    /// Gives nodes a store, through [`Context::store`](crate::Context::store).
    #[must_use]
    pub fn with_store(self, store: Store) -> Self {
        self.with(Service::Store(store))
    }

    /// Takes all time from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        self.with(Service::Clock(Arc::new(clock)))
    }

    /// The graph's name.
    pub fn name(&self) -> &str {
        &self.diagram().name
    }

    /// The graph's nodes and edges, for drawing it.
    pub fn diagram(&self) -> &Diagram {
        self.0.graph.diagram()
    }

    /// The diagram of a graph that this one has [declared](crate::Builder::calls) that it calls, at
    /// any depth.
    #[doc(hidden)]
    pub fn called_diagram(&self, name: &str) -> Option<&Diagram> {
        self.0
            .graph
            .declarations()
            .called
            .get(name)
            .map(|diagram| &**diagram)
    }

    /// The names of the signals that it has [declared](crate::Builder::receives).
    #[doc(hidden)]
    pub fn signal_names(&self) -> impl Iterator<Item = &str> {
        self.0.graph.declarations().signals.keys().copied()
    }

    /// Whether the question with this name can be answered as JSON.
    #[doc(hidden)]
    pub fn takes_answers_to(&self, question: &str) -> bool {
        self.0
            .graph
            .declarations()
            .answer_encoder(question)
            .is_some()
    }

    /// The schema that was given to [`with_input_schema`](Self::with_input_schema).
    pub fn input_schema(&self) -> Option<&Json> {
        self.0.schemas.input.as_ref().map(|schema| &schema.json)
    }

    /// The schema that was given to [`with_output_schema`](Self::with_output_schema).
    pub fn output_schema(&self) -> Option<&Json> {
        self.0.schemas.output.as_ref().map(|schema| &schema.json)
    }

    /// Whether the state has a field of this name or alias, whatever the schemas say.
    pub fn has_field(&self, name: &str) -> bool {
        self.0.graph.has_field(name)
    }

    /// The state of a thread that has had no input, with the fields of the output schema.
    pub fn defaults(&self) -> Result<Json> {
        Ok(self.0.schemas.shown(self.0.graph.defaults()?))
    }

    /// Checks that a caller may make this update. The error names the field that does not fit.
    pub fn check_update(&self, update: &Json) -> Result<()> {
        self.0.schemas.check_update(update)?;
        self.0.graph.check_update(update.clone())
    }

    /// The typed graph, if its state is `S`. The schemas do not apply to it.
    pub fn typed<S: State>(&self) -> Option<Graph<S>> {
        let graph: &dyn Any = &*self.0.graph;
        graph.downcast_ref().cloned()
    }

    /// The thread with this id: 1 to 255 bytes, no control characters, unique in its database.
    pub fn thread(&self, id: impl AsRef<str>) -> AnyThread {
        AnyThread::new(self.0.clone(), id.as_ref().into())
    }

    /// Runs the graph once, from the default state plus `input`, and stores nothing.
    pub fn run(&self, input: Json) -> AnyRun {
        AnyRun::new(self.0.clone(), None, Action::Start(input))
    }

    fn with(mut self, service: Service) -> Self {
        self.0.graph = self.0.graph.with(service);
        self
    }

    fn field_names(&self) -> Result<BTreeSet<String>> {
        let defaults = self.0.graph.defaults()?;
        let names = defaults.as_object().into_iter().flat_map(|all| all.keys());
        Ok(names.cloned().collect())
    }
}

impl std::fmt::Debug for AnyGraph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AnyGraph").field(&self.name()).finish()
    }
}
