//! Tools that the model is told of only once it has searched for them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Context, NodeResult};

use super::{Middleware, ModelCall};
use crate::bm25::Index;
use crate::conversation::{HasSlots, Slot};
use crate::memory::terms;
use crate::tool::{IntoTool, Tool, ToolContext, ToolOutput};

const TOOL: &str = "search_tools";
const DESCRIPTION: &str =
    "Finds more tools by words of their names and descriptions. You can call those that it finds.";

const MOST_FOUND: usize = 5;

/// BM25's usual value.
const LENGTH_PENALTY: f32 = 0.75;

/// Has a member for each tool that the thread has found.
const FOUND: Slot<bool> = Slot::new("found_tools");

/// Gives the agent tools that are left out of requests until the model finds them with `search_tools`.
///
/// A search matches words, and finds at most five tools. They are offered for the rest of the thread.
/// It saves tokens and guards nothing: a tool that was not offered still runs if the model calls it.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::SearchTools;
///
/// # let chat = Chat::new(Scripted::new([]));
/// # let many_tools: Vec<stepgraph_agents::tool::Tool> = Vec::new();
/// let agent = Agent::new(chat).with(SearchTools::among(many_tools));
/// ```
#[must_use]
pub struct SearchTools<S: HasSlots> {
    tools: Vec<Tool<S>>,
    names: BTreeSet<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A few words for what you want to do.
    query: String,
}

/// An index of the tools' words. A tool's position is its number in the index.
#[derive(Default)]
struct Catalogue {
    names: Vec<String>,
    numbers_of_terms: HashMap<String, usize>,
    index: Index,
}

impl<S: HasSlots> SearchTools<S> {
    /// Adds these tools to the agent, to be found.
    pub fn among(tools: impl IntoIterator<Item = impl IntoTool<S>>) -> Self {
        let tools: Vec<_> = tools.into_iter().map(IntoTool::into_tool).collect();
        let names = tools.iter().map(|tool| tool.spec().name.clone()).collect();
        Self { tools, names }
    }
}

impl Catalogue {
    fn add(&mut self, name: &str, description: &str) {
        let mut numbers = Vec::new();
        for term in terms(&format!("{name} {description}")) {
            let next = self.numbers_of_terms.len();
            numbers.push(*self.numbers_of_terms.entry(term).or_insert(next));
        }
        self.index.add(self.names.len(), &numbers);
        self.names.push(name.into());
    }

    fn search(&self, query: &str) -> Vec<&str> {
        let terms = terms(query);
        let known = terms
            .iter()
            .filter_map(|term| self.numbers_of_terms.get(term));
        let scores = self.index.scores(&known.copied().collect(), LENGTH_PENALTY);
        let mut found: Vec<_> = scores
            .into_iter()
            .zip(&self.names)
            .filter(|(score, _)| *score > 0.0)
            .collect();
        found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        found
            .into_iter()
            .take(MOST_FOUND)
            .map(|(_, name)| name.as_str())
            .collect()
    }
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for SearchTools<S> {
    fn tools(&self) -> Vec<Tool<S>> {
        let mut catalogue = Catalogue::default();
        for tool in &self.tools {
            catalogue.add(&tool.spec().name, &tool.spec().description);
        }
        let catalogue = Arc::new(catalogue);
        let search = move |Search { query }, _: ToolContext<S>| async move {
            let found = catalogue.search(&query);
            if found.is_empty() {
                return Ok(ToolOutput::<S>::new("No tool matches. Try other words."));
            }
            let mut output = ToolOutput::new(format!("You can now call: {}", found.join(", ")));
            for name in found {
                FOUND.at(name).set(&mut output.update, &true)?;
            }
            Ok(output)
        };
        let mut tools = vec![Tool::from_fn(TOOL, DESCRIPTION, search)];
        tools.extend(self.tools.iter().cloned());
        tools
    }

    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        _: &Context,
    ) -> NodeResult<()> {
        let found: BTreeSet<&str> = FOUND.names(state).into_iter().collect();
        let tools = &mut call.request.tools;
        tools.retain(|tool| !self.names.contains(&tool.name) || found.contains(&*tool.name));
        Ok(())
    }
}

impl<S: HasSlots> std::fmt::Debug for SearchTools<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SearchTools").field(&self.names).finish()
    }
}
