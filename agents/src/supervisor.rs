//! Runs the teams that a turn wants, in the order of their dependencies.

use std::sync::Arc;

use serde_json::json;
use stepgraph::{
    AnyNode, Error, ErrorKind, Goto, Graph, Handle, IntoNode, NodeResult, START, State,
};

/// Builds a graph that runs teams: each a subgraph or node, with a test of whether it is wanted.
///
/// Teams run in rounds. A team's round is the one after the last of those that it follows, and the
/// wanted teams of a round run in parallel. The tests are asked just before the round, so they see
/// earlier teams' work. It emits `team_progress` with the teams that start, and at the end with none.
///
/// ```
/// use stepgraph::{AnyNode, State};
/// use stepgraph_agents::supervisor::Supervisor;
///
/// #[derive(State, Clone, Default)]
/// struct Job {
///     #[state(append)]
///     done: Vec<String>,
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> stepgraph::Result<()> {
/// let team = || AnyNode::<Job>::from_fn("", |_, (), ctx| async move { Ok(Job::update().done([ctx.node()])) });
/// let graph = Supervisor::new()
///     .team("write", team(), &["research"], |job| !job.done.is_empty())
///     .team("research", team(), &[], |_| true)
///     .build("teams")?;
/// assert_eq!(graph.run(Job::update()).await?.state().done, ["research", "write"]);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Supervisor<S: State> {
    teams: Vec<Team<S>>,
}

struct Team<S: State> {
    name: String,
    node: AnyNode<S>,
    after: Vec<String>,
    wanted: Wanted<S>,
}

/// A team whose node has been added to the graph.
struct AddedTeam<S> {
    name: String,
    handle: Handle,
    wanted: Wanted<S>,
}

type Wanted<S> = Box<dyn Fn(&S) -> bool + Send + Sync>;

impl<S: State> Supervisor<S> {
    /// One with no teams yet.
    pub fn new() -> Self {
        Self { teams: Vec::new() }
    }

    /// Adds a team, which runs after those in `after` if `wanted` then holds.
    pub fn team(
        mut self,
        name: &str,
        team: impl IntoNode<S, Input = (), Route = ()>,
        after: &[&str],
        wanted: impl Fn(&S) -> bool + Send + Sync + 'static,
    ) -> Self {
        let after = after.iter().map(ToString::to_string).collect();
        self.teams.push(Team {
            name: name.into(),
            node: team.into_node(),
            after,
            wanted: Box::new(wanted),
        });
        self
    }

    /// The graph, to run alone or as a node of another.
    pub fn build(self, name: &str) -> stepgraph::Result<Graph<S>> {
        let mut rounds = self.rounds()?;
        // The last round has no teams. Its dispatcher only reports that all are done.
        rounds.push(Vec::new());

        let mut graph = Graph::builder(name);
        let dispatchers: Vec<Handle<(), Goto>> = (0..rounds.len())
            .map(|number| graph.declare(&format!("dispatch_{number}")))
            .collect();
        graph.edge(START, dispatchers[0]);

        for (number, round) in rounds.into_iter().enumerate() {
            let next = dispatchers.get(number + 1).copied();
            let mut teams = Vec::new();
            for team in round {
                teams.push(AddedTeam {
                    handle: graph.node_named(&team.name, team.node),
                    name: team.name,
                    wanted: team.wanted,
                });
            }
            let mut targets = Vec::new();
            for team in &teams {
                graph.edge(team.handle, Goto::from_iter(next));
                targets.push(team.handle.id());
            }
            targets.extend(next.map(Handle::id));
            graph.may_go(dispatchers[number], targets);
            graph.define(dispatchers[number], dispatcher(teams, next));
        }
        graph.build()
    }

    /// Sorts the teams into rounds, each in the first round after all the teams that it follows.
    fn rounds(self) -> stepgraph::Result<Vec<Vec<Team<S>>>> {
        let mut waiting = self.teams;
        let mut rounds = Vec::<Vec<Team<S>>>::new();
        while let Some(first) = waiting.first().map(|team| team.name.clone()) {
            let placed = |name: &String| rounds.iter().flatten().any(|team| team.name == *name);
            let ready: Vec<_> = waiting
                .extract_if(.., |team| team.after.iter().all(placed))
                .collect();
            if ready.is_empty() {
                let message = format!(
                    "team `{first}` follows a team that is missing, or that follows it in turn"
                );
                return Err(Error::new(ErrorKind::InvalidGraph, message));
            }
            rounds.push(ready);
        }
        Ok(rounds)
    }
}

/// The node that starts a round's wanted teams, or goes to the `next` dispatcher if none is wanted.
fn dispatcher<S: State>(
    teams: Vec<AddedTeam<S>>,
    next: Option<Handle<(), Goto>>,
) -> AnyNode<S, (), Goto> {
    AnyNode::from_fn("", move |state: Arc<S>, (), ctx| {
        let mut handles = Vec::new();
        let mut names = Vec::new();
        for team in &teams {
            if (team.wanted)(&state) {
                handles.push(team.handle);
                names.push(team.name.clone());
            }
        }
        async move {
            if !names.is_empty() || next.is_none() {
                ctx.emit("team_progress", &json!({ "running": names }))
                    .await?;
            }
            let goto = if handles.is_empty() {
                Goto::from_iter(next)
            } else {
                Goto::from_iter(handles)
            };
            NodeResult::Ok((S::Update::default(), goto))
        }
    })
}

impl<S: State> Default for Supervisor<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: State> std::fmt::Debug for Supervisor<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Supervisor").finish_non_exhaustive()
    }
}
