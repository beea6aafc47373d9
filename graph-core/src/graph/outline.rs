//! The facts about a graph that do not depend on the type of its state.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value as Json;

use super::diagram::Diagram;
use crate::error::Result;
use crate::node::{RouteType, SignalType};
use crate::value::Value;

/// What a parent graph needs to know of a subgraph.
///
/// The two may have different states, so the parent cannot name the type of the subgraph's topology.
/// It reads the outline instead. A builder fills in its outline, and compiling completes it.
#[derive(Default)]
pub(crate) struct Outline {
    /// The graph's name and shape.
    pub diagram: Diagram,
    /// The route type of the graph's exits, if it has any.
    pub exit_type: Option<RouteType>,
    /// The questions that this graph and its subgraphs declare, by name.
    pub answer_encoders: HashMap<&'static str, AnswerEncoder>,
    /// The signals that they declare, by name.
    pub signals: BTreeMap<&'static str, SignalType>,
    /// How many levels of subgraphs the graph contains. This is 0 if it has none.
    pub depth: usize,
}

impl Outline {
    /// Adds the questions and signals that a graph inside this one declares.
    pub(crate) fn include_declarations(&mut self, inner: &Self) {
        self.answer_encoders.extend(&inner.answer_encoders);
        self.signals.extend(&inner.signals);
    }
}

/// Checks that a JSON answer fits the answer type of one question, and encodes it.
pub(crate) type AnswerEncoder = fn(&Json) -> Result<Value>;
