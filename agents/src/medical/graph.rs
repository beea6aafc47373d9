//! The assistant as a graph:
//!
//! ```text
//! extract → update_profile → check_safety → build_context → decide → reuse tiers → search
//!                                 └─ emergency ───────────────┴─ no needs ─────────────┤
//!                        remember ← respond ← prune ← weigh, in parallel ← expand ←────┘
//! ```

use stepgraph::{Graph, Result};

use super::causes;
use super::library::Library;
use super::nodes::{
    CheckSafety, Decide, Expand, Extract, Prune, Respond, Shared, UpdateProfile, Weigh,
    WholeHistory,
};
use super::state::Consultation;
use crate::reuse::{Policy, Reuse};

pub(super) const NAME: &str = "medical";

pub(super) fn build(shared: Shared) -> Result<Graph<Consultation>> {
    let policy = Policy {
        ask: false,
        enabled: shared.parts.adaptive_search,
        ..Policy::default()
    };
    let reuse = Reuse::new(Library::new(shared.knowledge.clone())).policy(policy);

    let mut graph = Graph::builder(NAME);
    graph.describe(
        "Gives medical information, and warns of dangers in what you tell it. It is no doctor.",
    );
    for example in [
        "I take warfarin. Can I take aspirin?",
        "3일째 머리가 아파요",
    ] {
        graph.example(serde_json::json!({ "messages": example }));
    }
    let extract = graph.node(Extract);
    let update = graph.node(UpdateProfile);
    let check = graph.node(CheckSafety);
    let context = if shared.parts.tree {
        graph.node(shared.memory.context_node())
    } else {
        graph.node(WholeHistory)
    };
    let decide = graph.node(Decide);
    let tiers = reuse.tiers(&mut graph);
    let search = graph.node(reuse.search()?);
    let weigh = graph.node(Weigh);
    let expand = graph.node(Expand);
    let prune = graph.node(Prune);
    let respond = graph.node(Respond);
    let remember = graph.node(shared.memory.remember_node());

    graph.sequence([extract, update, check]);
    graph.conditional(check, Consultation::is_emergency, |is_emergency| {
        if is_emergency { expand } else { context }.into()
    });
    graph.edge(context, decide);
    let has_needs = |state: &Consultation| !state.plan.decisions().is_empty();
    graph.conditional(decide, has_needs, |has_needs| {
        if has_needs { tiers.first } else { expand }.into()
    });
    graph.edge(tiers.last, search).edge(search, expand);

    let knowledge = shared.knowledge.clone();
    let width = if shared.parts.thoughts { usize::MAX } else { 1 };
    graph.fan_out(expand, weigh, move |state| {
        let causes = causes::expand(&knowledge, state.patient().profile);
        causes.into_iter().take(width)
    });
    graph.edge(expand, prune).configure(prune).defer();
    graph.edge(prune, respond).edge(respond, remember);
    Ok(graph.build()?.with_context(shared))
}
