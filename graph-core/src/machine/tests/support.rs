//! A state, and a stand-in for the driver.

use crate::error::Result;
use crate::graph::Topology;
use crate::machine::{ChangeLog, Machine, TaskResult};
use crate::record::{Commit, CommitCause, Frontier};
use crate::test_support::records::commit;
use crate::{AnyNode, Builder, Handle, Migration, Route, State};

#[derive(State, Clone, Debug, Default, PartialEq)]
#[state(migrations = migrations)]
pub(super) struct Notes {
    #[state(append)]
    pub log: Vec<String>,
    pub title: String,
}

fn migrations() -> Vec<Migration> {
    let migration = Migration::to(2)
        .rename("heading", "title")
        .input("worker", |text: String| text.len() as u32)
        .step("worker", "price", |dollars: u32| dollars * 100);
    vec![migration]
}

#[derive(Route)]
pub(super) enum Exit {
    Retry,
    GiveUp,
}

/// Begins a graph with these nodes, which need not be connected.
pub(super) fn graph_of<const N: usize>(names: [&str; N]) -> (Builder<Notes>, [Handle; N]) {
    let mut graph = Builder::new("test");
    graph.allow_unreachable();
    let nodes = names.map(|name| add_node(&mut graph, name));
    (graph, nodes)
}

pub(super) fn add_node<I: crate::Data>(graph: &mut Builder<Notes>, name: &str) -> Handle<I> {
    graph.node(AnyNode::from_fn(name, |_, _: I, _| async {
        Ok(Notes::update())
    }))
}

/// Drives a machine, and keeps the frontier that a reader of its commits would have.
pub(super) struct Walk {
    pub graph: Topology<Notes>,
    pub machine: Machine,
    pub state: Notes,
    pub frontier: Frontier,
}

impl Walk {
    /// Commits an empty input, so that the successors of `START` are due.
    pub(super) fn start(graph: Builder<Notes>) -> Self {
        let mut walk = Self {
            graph: graph.compile().unwrap(),
            machine: Machine::default(),
            state: Notes::default(),
            frontier: Frontier::default(),
        };
        let input = TaskResult::from_update(0, Notes::update());
        walk.commit(&mut [input]).unwrap();
        walk
    }

    /// The names of the due tasks' nodes, with spaces between them.
    pub(super) fn due(&self) -> String {
        let tasks = self.machine.due.iter();
        let names: Vec<&str> = tasks.map(|task| self.name(task.node)).collect();
        names.join(" ")
    }

    pub(super) fn name(&self, node: u32) -> &str {
        &self.graph.node(node).name
    }

    /// The result of a due task that adds its node's name to the log.
    pub(super) fn result(&self, task: u32) -> TaskResult<Notes> {
        let node = self.machine.due[task as usize].node;
        let update = Notes::update().log(vec![self.name(node).to_owned()]);
        TaskResult {
            task,
            ..TaskResult::from_update(node, update)
        }
    }

    pub(super) fn results(&self) -> Vec<TaskResult<Notes>> {
        let tasks = 0..self.machine.due.len() as u32;
        tasks.map(|task| self.result(task)).collect()
    }

    /// Commits `results`, and checks that the changes logged are enough to follow the machine.
    pub(super) fn commit(&mut self, results: &mut [TaskResult<Notes>]) -> Result<Commit> {
        let mut log = ChangeLog::default();
        self.machine
            .commit(&self.graph, &mut self.state, results, Some(&mut log))?;
        let mut record = commit(CommitCause::Step);
        record.frontier_changes = log.frontier;
        self.machine.store_due(&self.graph, &mut record.due)?;
        self.frontier.advance(&record);
        assert_eq!(self.machine.store(&self.graph)?, self.frontier);

        let loaded = Machine::load(&self.graph, &self.frontier)?;
        assert_eq!(loaded.store(&self.graph)?, self.frontier);
        Ok(record)
    }

    pub(super) fn step(&mut self) -> Commit {
        self.commit(&mut self.results()).unwrap()
    }

    /// Runs to the end, and returns what was due in each superstep.
    pub(super) fn finish(&mut self) -> Vec<String> {
        let mut supersteps = Vec::new();
        while !self.machine.due.is_empty() {
            supersteps.push(self.due());
            assert!(supersteps.len() < 20, "no end after {supersteps:?}");
            self.step();
        }
        supersteps
    }
}
