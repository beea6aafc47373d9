//! The state of a workflow's thread.

use serde::de::value::{Error as DeserializeError, UnitDeserializer};
use serde::{Deserialize, Serialize};

use crate::state::{Change, Lens, Reducer, Schema, State, Update};
use crate::value::Data;

/// The state of a [`Workflow`](crate::Workflow)'s thread. It is stored as the fields `input`,
/// `output` and `finished`.
#[derive(Clone, Debug)]
pub struct WorkflowState<I, O> {
    input: Slot<I>,
    output: Slot<O>,
    pub(super) finished: bool,
}

/// The update with which a [`Workflow`](crate::Workflow)'s thread starts. Make one from the input
/// with [`new`](Self::new), or from the JSON `{"input": …}`.
#[derive(Clone)]
pub struct WorkflowUpdate<I, O> {
    input: Change<Slot<I>>,
    output: Change<Slot<O>>,
    finished: Change<bool>,
}

debug_by_name!(WorkflowUpdate<I, O>, [I, O]);

/// A value that may be missing. It is stored as the value itself or as null, so one that is null
/// itself, such as `()`, reads back as missing and is made anew.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
struct Slot<T>(Option<T>);

impl<T: Data> Slot<T> {
    fn get(&self) -> Option<T> {
        let from_null = || T::deserialize(UnitDeserializer::<DeserializeError>::new()).ok();
        self.0.clone().or_else(from_null)
    }
}

impl<I: Data, O: Data> WorkflowState<I, O> {
    /// The input of the latest start or, in a workflow that repeats, of the current round.
    pub fn input(&self) -> Option<I> {
        self.input.get()
    }

    /// What the function returned, once it has.
    pub fn output(&self) -> Option<O> {
        self.output.get().filter(|_| self.finished)
    }
}

impl<I, O> Default for WorkflowState<I, O> {
    fn default() -> Self {
        Self {
            input: Slot(None),
            output: Slot(None),
            finished: false,
        }
    }
}

impl<I, O> Default for WorkflowUpdate<I, O> {
    fn default() -> Self {
        Self {
            input: Change::default(),
            output: Change::default(),
            finished: Change::default(),
        }
    }
}

impl<I, O> WorkflowUpdate<I, O> {
    /// The update that starts the workflow with `input`.
    pub fn new(input: I) -> Self {
        let mut update = Self::default();
        update.input.set(Slot(Some(input)));
        update
    }

    pub(super) fn finish(output: O) -> Self {
        let mut update = Self::default();
        update.output.set(Slot(Some(output)));
        update.finished.set(true);
        update
    }
}

impl<I: Data, O: Data> Update for WorkflowUpdate<I, O> {
    type State = WorkflowState<I, O>;
}

impl<I: Data, O: Data> State for WorkflowState<I, O> {
    type Update = WorkflowUpdate<I, O>;

    fn describe(schema: &mut Schema<Self>) {
        let in_state = Lens::<Self, _>::new(|s| &s.input, |s| &mut s.input);
        let in_update = Lens::<Self::Update, _>::new(|u| &u.input, |u| &mut u.input);
        schema
            .field("input", Reducer::replace(), in_state, in_update)
            .per_run();

        let in_state = Lens::<Self, _>::new(|s| &s.output, |s| &mut s.output);
        let in_update = Lens::<Self::Update, _>::new(|u| &u.output, |u| &mut u.output);
        schema
            .field("output", Reducer::replace(), in_state, in_update)
            .per_run();

        let in_state = Lens::<Self, _>::new(|s| &s.finished, |s| &mut s.finished);
        let in_update = Lens::<Self::Update, _>::new(|u| &u.finished, |u| &mut u.finished);
        schema
            .field("finished", Reducer::replace(), in_state, in_update)
            .per_run();
    }
}
