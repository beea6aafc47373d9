//! What a tool can be given, can do and can give back.

use serde::{Deserialize, Serialize};
use stepgraph::{Answer, ErrorKind, MemoryCheckpointer, NodeResult, Question, State};
use stepgraph_agents::agent::Agent;
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::model::{Chat, Message, Part, Request, Scripted};
use stepgraph_agents::tool::{Tool, ToolContext, ToolOutput, tool};

use super::rig::{Bank, replying};
use super::{calling, results, said};
use crate::support::*;

#[derive(State, AgentState, Clone, Default)]
struct Shop {
    #[state(upsert)]
    messages: Vec<Message>,
    customer: String,
    #[state(append)]
    cart: Vec<String>,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = String)]
struct Colour;

/// Puts an item in the cart.
///
/// It asks for the colour.
#[tool(name = "add-item")]
async fn add(
    /// What to buy.
    r#type: String,
    count: Option<u32>,
    call: &ToolContext<Shop>,
) -> NodeResult<ToolOutput<Shop>> {
    let colour = call.context().interrupt("colour", Colour).await?;
    let item = format!(
        "{} {colour} {type} for {}",
        count.unwrap_or(1),
        call.state().customer
    );
    let output = ToolOutput::new("added").with_part(Part::image("image/png", vec![1, 2]));
    Ok(output.with_update(Shop::update().cart([item])))
}

/// Tells the time.
#[tool]
async fn clock() -> std::io::Result<u32> {
    Ok(12)
}

#[test]
fn the_macro_describes_a_tool_by_its_comments_and_parameters() {
    let spec = add().spec().clone();
    assert_eq!(spec.name, "add-item");
    assert_eq!(
        spec.description,
        "Puts an item in the cart.\n\nIt asks for the colour."
    );
    assert_eq!(spec.parameters["required"], json!(["type"]));
    assert_eq!(
        spec.parameters["properties"]["type"]["description"],
        "What to buy."
    );
}

#[tokio::test]
async fn a_tool_reads_and_updates_the_state_asks_and_returns_an_image() -> Result {
    let model = replying(calling([("add-item", json!({ "type": "hat" }))]));
    let graph = Agent::over::<Shop>(Chat::new(model.clone()))
        .instructions("Sell.")
        .prompt(|shop, _| Ok(format!("The cart has {} items.", shop.cart.len())))
        .tool(add().asks::<Colour>())
        .build("shop")?;
    let thread = graph
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    let input = Shop::update()
        .customer("Ada")
        .messages([Message::user("A hat")]);
    let asked = thread.start(input).await?.status().question::<Colour>()?;

    let done = thread
        .resume(Answer::json(asked.pending().id(), json!("red")))
        .await?;
    assert_eq!(done.state().cart, ["1 red hat for Ada"]);
    let request = &model.requests()[1];
    assert_eq!(
        request.messages[0].content,
        "Sell.\n\nThe cart has 1 items."
    );
    assert_eq!(
        request.messages[3].parts,
        [Part::image("image/png", vec![1, 2])]
    );
    Ok(())
}

#[tokio::test]
async fn a_tool_without_arguments_runs_however_that_is_written() -> Result {
    let unit = Tool::new("unit", "Takes ()", async |(): (), _| Ok(12));
    assert_eq!(unit.spec().parameters["type"], "object");
    let empty = [json!({}), json!(""), json!(null)];
    let calls = ["clock", "unit"]
        .into_iter()
        .flat_map(|name| empty.clone().map(|args| (name, args)));
    let model = replying(calling(calls.chain([("clock", json!({ "zone": "UTC" }))])));
    let graph = Agent::new(Chat::new(model))
        .tools([clock(), unit])
        .build("agent")?;

    let done = graph.run(said("Time?")).await?;
    let seen = results(&done.state().messages);
    assert_eq!(seen[..6], ["12"; 6]);
    assert!(seen[6].contains("unknown field `zone`"), "{seen:?}");
    assert!(done.state().messages[8].is_error);
    Ok(())
}

#[tokio::test]
async fn a_tool_calls_a_model_and_a_programmers_error_fails_the_run() -> Result {
    let inner = Scripted::new([Message::assistant("Bonjour")]);
    let translator = Chat::new(inner.clone());
    let translate = Tool::new("translate", "Translates", move |(): (), call| {
        let translator = translator.clone();
        async move {
            let request = Request::instruct("Translate", "Hello");
            let reply = translator.reply(call.context(), "reply", &request).await?;
            let polite = call.context().get::<bool>()?;
            Ok(format!("{} {polite}", reply.message.content))
        }
    });
    let model = replying(calling([("translate", json!({}))]));
    let thread = Bank::default().deploy(Agent::new(Chat::new(model)).tool(translate))?;

    let error = thread.start(said("Go")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
    let done = thread.proceed().context(true).await?;
    assert_eq!(results(&done.state().messages), ["Bonjour true"]);
    assert_eq!(inner.requests().len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_tool_ends_the_turn_once_its_siblings_have_finished() -> Result {
    let bank = Bank::default();
    let close = Tool::from_fn("close", "Closes", async |(), _: ToolContext| {
        Ok(ToolOutput::new("Goodbye").end_turn())
    });
    let model = replying(calling([
        ("close", json!({})),
        ("pay", json!({ "cents": 5 })),
    ]));
    let thread = bank.deploy(Agent::new(Chat::new(model.clone())).tools([close, bank.pay()]))?;

    for turn in 1..=2 {
        let done = thread.start(said("Bye")).await?;
        assert_eq!(done.state().answer().unwrap().content, "Goodbye");
        assert_eq!(
            (model.requests().len(), bank.payments().len()),
            (turn, turn)
        );
    }
    Ok(())
}

#[tokio::test]
async fn rounds_are_limited_for_each_input_on_a_state_that_does_not_count_them() -> Result {
    let model = Scripted::from_fn(|_| Ok(calling([("clock", json!({}))])));
    let agent = Agent::over::<Shop>(Chat::new(model.clone()))
        .tool(clock())
        .max_rounds(3);
    let thread = agent
        .build("shop")?
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    for turn in 1..=2 {
        assert!(
            thread
                .start(Shop::update().messages([Message::user("Go")]))
                .await?
                .is_done()
        );
        assert_eq!(model.requests().len(), 3 * turn);
    }
    Ok(())
}
