//! The nodes and edges of the graph.

use std::sync::Arc;

use serde_json::json;
use stepgraph::{Graph, Result, START};

use super::respond::Respond;
use super::state::Conversation;
use super::teams::teams;
use super::understand::Understand;
use crate::estate::search::Sources;
use crate::memory::Memory;
use crate::model::Chat;
use crate::reuse::Reuse;

const NAME: &str = "estate";

const DESCRIPTION: &str =
    "Answers questions on Korean housing: prices, loans, a deposit's risk, leases and the law.";

const EXAMPLES: [&str; 3] = [
    "강남구 아파트 전세 시세",
    "전세 계약 갱신을 요구할 수 있나요?",
    "Compare apartment prices in Seocho and Songpa",
];

pub(in crate::estate) fn build(
    sources: Arc<Sources>,
    reuse: Reuse<Sources>,
    model: Option<Chat>,
) -> Result<Graph<Conversation>> {
    let mut memory = Memory::new(NAME);
    if let Some(model) = &model {
        memory = memory.summarizer(model.clone());
    }

    let mut graph = Graph::builder(NAME);
    graph.describe(DESCRIPTION);
    for example in EXAMPLES {
        graph.example(json!({ "messages": example }));
    }
    let respond = graph.node(Respond {
        is_sample: sources.data.is_sample(),
        model: model.clone(),
    });
    let remember = graph.node(memory.remember_node());
    let understand = graph.node(Understand {
        sources: sources.clone(),
        model: model.clone(),
        memory: memory.clone(),
    });
    let tiers = reuse.tiers(&mut graph);
    let teams = graph.node(teams(sources, &reuse)?);

    // Only a model reads the context.
    if model.is_some() {
        let context = graph.node(memory.context_node());
        graph.edge(START, context).edge(context, understand);
    } else {
        graph.edge(START, understand);
    }
    graph.conditional(understand, has_work, |has_work| {
        if has_work { tiers.first } else { respond }.into()
    });
    graph.edge(tiers.last, teams);
    graph.edge(teams, respond);
    graph.edge(respond, remember);
    graph.build()
}

fn has_work(state: &Conversation) -> bool {
    !state.understanding.asks_place && state.understanding.intent.is_answerable()
}
