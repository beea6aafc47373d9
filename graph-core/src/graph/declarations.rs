//! Questions and signals that are declared apart from any graph.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value as Json;

use super::diagram::Diagram;
use crate::error::Result;
use crate::node::{Question, Signal, SignalType, json_answer};
use crate::value::Value;

/// The questions that a reusable part asks and the signals that it takes, so that they can be answered
/// and sent as JSON. A graph that uses the part passes them to [`Builder::include`](crate::Builder::include).
///
/// ```
/// # use stepgraph::*;
/// # #[derive(Signal, serde::Serialize, serde::Deserialize)] struct Paid;
/// # #[derive(State, Clone, Default)] struct Order { is_paid: bool }
/// /// What a node needs declared if it uses our payment code.
/// fn payment_declarations() -> Declarations {
///     Declarations::new().receives::<Paid>()
/// }
///
/// let mut graph = Graph::<Order>::builder("orders");
/// graph.include(&payment_declarations());
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Declarations {
    /// The questions, by name.
    pub(crate) answer_encoders: HashMap<&'static str, AnswerEncoder>,
    /// The signals, by name.
    pub(crate) signals: BTreeMap<&'static str, SignalType>,
    /// The graphs that are called, by name.
    pub(crate) called: BTreeMap<String, Arc<Diagram>>,
}

debug_by_name!(Declarations);

/// Checks that a JSON answer fits the answer type of one question, and encodes it.
pub(crate) type AnswerEncoder = fn(&Json) -> Result<Value>;

impl Declarations {
    /// Declares nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a question, as [`Builder::asks`](crate::Builder::asks) does.
    pub fn asks<Q: Question>(mut self) -> Self {
        self.answer_encoders.insert(Q::NAME, json_answer::<Q>);
        self
    }

    /// Adds a signal, as [`Builder::receives`](crate::Builder::receives) does.
    pub fn receives<T: Signal>(mut self) -> Self {
        self.signals.insert(T::NAME, SignalType::of::<T>());
        self
    }

    /// Returns `None` if the question with this name cannot be answered as JSON.
    pub(crate) fn answer_encoder(&self, question: &str) -> Option<AnswerEncoder> {
        match self.answer_encoders.get(question) {
            Some(encoder) => Some(*encoder),
            None if question == Json::NAME => Some(json_answer::<Json>),
            None => None,
        }
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        self.answer_encoders.extend(&more.answer_encoders);
        self.signals.extend(&more.signals);
        self.called.extend(more.called.clone());
    }
}
