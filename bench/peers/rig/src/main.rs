//! The tool loop of `bench/agent` in Rig, which stores nothing. It prints one JSON line.
//!
//! Rig's ready mock model keeps every request, so this has a model of its own that keeps none.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rig_agent::AgentBuilder;
use rig_agent::completion::{CompletionRequest, CompletionResponse, Usage};
use rig_agent::tool::{Tool, ToolContext};
use rig_core::driver::{Exchange, Model, Opened, Opening, Transport};
use rig_core::message::{AssistantContent, Origin, ToolCall, ToolFunction, ToolName};
use rig_core::test_utils::{MockFrame, MockScript};
use serde_json::{Value as Json, json};

const ROUNDS: usize = 200;
const REPEATS: usize = 21;
const ENTRY_BYTES: usize = 500;

#[derive(Clone)]
struct InstantModel;

impl Transport<MockScript> for InstantModel {
    fn send(&self, request: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        let round = request.chat_history.len() / 2;
        let content = if round == ROUNDS {
            AssistantContent::text("Done.")
        } else {
            let name = ToolName::new(Lookup::NAME).expect("a legal name");
            let function = ToolFunction::new(name, json!({ "n": round }));
            AssistantContent::ToolCall(ToolCall::from_wire(format!("call_{round}"), function))
        };
        let origin = Origin::new("mock.script", "instant", "mock-model");
        let response = CompletionResponse::new(vec![content], Usage::default(), origin, Json::Null);
        let frames = [Ok(MockFrame::Response(Box::new(response)))];
        Opening::ready(Opened::new(futures_util::stream::iter(frames)))
    }
}

struct Lookup(Arc<[String]>);

#[derive(serde::Deserialize)]
struct LookupArguments {
    n: usize,
}

impl Tool for Lookup {
    const NAME: &'static str = "lookup";
    type Args = LookupArguments;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        "Returns an entry.".into()
    }

    fn parameters(&self) -> Json {
        json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] })
    }

    async fn call(&self, _: &mut ToolContext, arguments: Self::Args) -> Result<String, Infallible> {
        Ok(self.0[arguments.n].clone())
    }
}

fn entry(n: usize) -> String {
    let mut state = n as u64 + 1;
    let next_letter = |_| {
        state = state * 48_271 % 2_147_483_647;
        char::from(b'a' + (state % 26) as u8)
    };
    (0..ENTRY_BYTES).map(next_letter).collect()
}

async fn sample(entries: &Arc<[String]>) -> Duration {
    let agent = AgentBuilder::new(Model::new(MockScript::new("instant"), InstantModel))
        .default_max_turns(ROUNDS + 1)
        .tool(Lookup(entries.clone()))
        .build();

    let start = Instant::now();
    let response = agent.prompt("Look up every entry.").await;
    let elapsed = start.elapsed();

    let messages = response.expect("an answer").messages;
    let texts: Vec<String> = messages
        .iter()
        .map(|each| json!(each).to_string())
        .collect();
    assert_eq!(texts.len(), 2 * ROUNDS + 2);
    assert!(texts[2 * ROUNDS + 1].contains("Done."));
    for (round, entry) in entries.iter().enumerate() {
        assert!(texts[2 * round + 2].contains(entry));
    }
    elapsed
}

async fn median_ms() -> f64 {
    let entries = (0..ROUNDS).map(entry).collect();
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        times.push(sample(&entries).await);
    }
    times.sort();
    times[REPEATS / 2].as_secs_f64() * 1e3
}

/// Rig gets the better of tokio's two runtimes.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut best = f64::INFINITY;
    for mut builder in [
        tokio::runtime::Builder::new_current_thread(),
        tokio::runtime::Builder::new_multi_thread(),
    ] {
        let runtime = builder.enable_all().build()?;
        best = best.min(runtime.block_on(runtime.spawn(median_ms()))?);
    }
    println!("{}", json!({ "ms": best }));
    Ok(())
}
