//! The subgraph that searches, and then analyses the results or works on a lease.

use std::sync::Arc;

use stepgraph::{Context, Graph, Node, NodeResult, Result, node};

use super::state::{Conversation, ConversationUpdate};
use crate::estate::finance::Limits;
use crate::estate::search::Sources;
use crate::reuse::Reuse;
use crate::supervisor::Supervisor;

pub(super) fn teams(sources: Arc<Sources>, reuse: &Reuse<Sources>) -> Result<Graph<Conversation>> {
    let has_needs = |state: &Conversation| !state.plan.decisions().is_empty();
    let is_question = |state: &Conversation| !state.is_about_a_contract();
    let is_contract = Conversation::is_about_a_contract;
    Supervisor::new()
        .team("search", reuse.search()?, &[], has_needs)
        .team("analysis", Analyse { sources }, &["search"], is_question)
        .team("document", Document, &["search"], is_contract)
        .build("teams")
}

#[derive(Node)]
#[node(state = Conversation)]
struct Analyse {
    sources: Arc<Sources>,
}

impl Analyse {
    async fn run(&self, state: &Conversation, _: &Context) -> NodeResult<ConversationUpdate> {
        let load_limits = || Limits::load(self.sources.data.folder());
        let findings = state.turn().analyse(load_limits);
        let mut focus = state.focus.clone();
        // A region without data must not inherit another's price.
        if !findings.market.is_empty() || focus.loan_is_placed {
            let last = findings.market.iter().rfind(|figures| figures.count > 0);
            focus.last_mean = last.map(|figures| figures.mean);
        }
        Ok(Conversation::update().focus(focus).findings(findings))
    }
}

#[node]
async fn document(state: &Conversation) -> NodeResult<ConversationUpdate> {
    Ok(Conversation::update().findings(state.turn().document()))
}
