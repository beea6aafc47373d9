//! A scenario as data.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use stepgraph::State;

#[derive(State, Clone, Debug, Default)]
pub struct Tally {
    #[state(append)]
    pub log: Vec<String>,
    #[state(add)]
    pub total: i64,
    pub value: i64,
}

#[derive(Clone, Deserialize)]
pub struct Scenario {
    pub id: String,
    pub recursion_limit: u64,
    pub graph: GraphSpec,
    pub ops: Vec<Op>,
}

/// A scenario with LangGraph's results.
#[derive(Deserialize)]
pub struct Case {
    #[serde(flatten)]
    pub scenario: Scenario,
    pub expected: Vec<serde_json::Map<String, Json>>,
}

pub fn cases() -> Vec<Case> {
    let parse = |line| serde_json::from_str(line).expect("the committed scenarios are valid");
    include_str!("../../data/scenarios.jsonl")
        .lines()
        .map(parse)
        .collect()
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct GraphSpec {
    pub nodes: Vec<NodeSpec>,
    pub edges: Vec<(String, String)>,
    pub joins: Vec<JoinSpec>,
    pub branches: BTreeMap<String, RouteSpec>,
    pub interrupt_before: Vec<String>,
    pub interrupt_after: Vec<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub name: String,
    pub defer: bool,
    pub add: i64,
    pub set: Option<i64>,
    pub interrupts: u32,
    pub fail: u32,
    pub goto: Option<RouteSpec>,
    pub subgraph: Option<GraphSpec>,
}

#[derive(Clone, Deserialize)]
pub struct JoinSpec {
    pub from: Vec<String>,
    pub to: String,
}

#[derive(Clone, Deserialize)]
pub struct RouteSpec {
    #[serde(rename = "if")]
    test: Option<Test>,
    then: Vec<Target>,
    #[serde(default, rename = "else")]
    otherwise: Vec<Target>,
}

#[derive(Clone, Deserialize)]
struct Test {
    field: String,
    #[serde(rename = "mod")]
    modulus: i64,
    lt: i64,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Target {
    Name(String),
    Send { send: String, arg: i64 },
}

impl RouteSpec {
    pub fn choose(&self, total: i64, value: i64) -> &[Target] {
        let holds = |test: &Test| {
            (if test.field == "total" { total } else { value }) % test.modulus < test.lt
        };
        if self.test.as_ref().is_none_or(holds) {
            &self.then
        } else {
            &self.otherwise
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Invoke {
        input: Json,
    },
    Continue,
    Resume {
        value: String,
    },
    ResumeMap {
        answers: BTreeMap<String, String>,
    },
    Replay {
        checkpoint: usize,
    },
    UpdateState {
        update: Json,
        as_node: String,
        checkpoint: Option<usize>,
    },
    GetState,
    History,
}
