//! The agent and the assistants, run against each wire.

use stepgraph::{Event, MemoryCheckpointer, Topic};
use stepgraph_agents::agent::Agent;
use stepgraph_agents::conversation::AgentState;
use stepgraph_agents::model::{Chat, ModelError, ModelErrorKind};

use super::mock::{End, Mock, Say, THOUGHT, Wire};
use crate::agent::{halve, results, said};
use crate::support::{Result, json};

#[tokio::test]
async fn the_agent_thinks_and_calls_tools_until_its_last_round() -> Result {
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| match asked.callable.first() {
            Some(tool) => Say::default()
                .call(tool, json!({ "n": 8 }))
                .call(tool, json!({ "n": 3 })),
            None => Say::text("Four."),
        })
        .await;
        let agent = Agent::new(Chat::new(mock.provider.clone())).instructions("Be brief.");
        let graph = agent.tools([halve()]).max_rounds(3).build("agent")?;
        let thread = graph
            .with_checkpointer(MemoryCheckpointer::new())
            .thread("t");
        thread.start(said("Halve 8 and 3.")).await?;
        let outcome = thread.start(said("Again.")).await?;

        let messages = &outcome.state().messages;
        assert_eq!(messages.last().unwrap().content, "Four.");
        assert_eq!(
            results(messages)
                .iter()
                .filter(|result| **result == "4")
                .count(),
            4
        );
        let rounds: Vec<_> = mock
            .asked()
            .iter()
            .map(|asked| (asked.thoughts, asked.results))
            .collect();
        assert_eq!(
            rounds,
            [(0, 0), (1, 2), (2, 4), (3, 4), (4, 6), (5, 8)],
            "{wire:?}"
        );
        assert_eq!(outcome.state().usage.input, 600);
    }
    Ok(())
}

#[tokio::test]
async fn reasoning_and_calls_are_streamed() -> Result {
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| match asked.results {
            0 => Say::default()
                .call("halve", json!({ "n": 8 }))
                .call("halve", json!({ "n": 6 })),
            _ => Say::text("Done."),
        })
        .await;
        let graph = Agent::new(Chat::new(mock.provider.clone()))
            .tools([halve()])
            .build("agent")?;
        let mut events = graph.run(said("Halve 8 and 6.")).stream(&[Topic::Tokens]);
        let mut thoughts = Vec::new();
        let mut args = [String::new(), String::new()];
        while let Some(event) = events.next().await {
            let Event::Chunk { data, .. } = event? else {
                continue;
            };
            thoughts.extend(
                data["additional_kwargs"]["reasoning_content"]
                    .as_str()
                    .map(String::from),
            );
            let call = &data["tool_call_chunks"][0];
            if let Some(index) = call["index"].as_u64() {
                args[index as usize] += call["args"].as_str().unwrap();
            }
        }
        assert_eq!(
            (thoughts.len(), thoughts.concat()),
            (4, THOUGHT.repeat(2)),
            "{wire:?}"
        );
        assert_eq!(args, [r#"{"n":8}"#, r#"{"n":6}"#], "{wire:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_reply_that_is_cut_short_fails_the_agent() -> Result {
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |_| {
            Say::text("Take half of the ta").ending(End::Length)
        })
        .await;
        let graph = Agent::new(Chat::new(mock.provider.clone())).build("agent")?;
        let error = graph.run(said("How much?")).await.unwrap_err();
        assert_eq!(
            error.downcast_ref().map(ModelError::kind),
            Some(ModelErrorKind::Length)
        );
    }
    Ok(())
}

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
enum Parity {
    /// It can be halved.
    Even,
    /// It cannot.
    Odd,
}

#[tokio::test]
async fn the_agent_gives_a_typed_result() -> Result {
    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| match asked.results {
            0 => Say::default().call("halve", json!({ "n": 8 })),
            1 => Say::default().call("final_result", json!({ "result": "Whole" })),
            _ => Say::default().call("final_result", json!({ "result": "Even" })),
        })
        .await;
        let agent = Agent::new(Chat::new(mock.provider.clone())).tools([halve()]);
        let graph = agent.output::<Parity>().max_rounds(3).build("agent")?;
        let outcome = graph.run(said("Is 8 even?")).await?;
        assert_eq!(outcome.state().output::<Parity>()?, Parity::Even);
        assert_eq!(mock.asked().len(), 3);
    }
    Ok(())
}

#[cfg(feature = "estate")]
#[tokio::test]
async fn the_estate_assistant_never_falls_back() -> Result {
    use crate::estate::support::{Intent, Talk};

    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| match &asked.schema {
            Some(schema) if schema.to_string().contains("loan_consult") => {
                Say::text(r#"{"intent": "loan_consult"}"#)
            }
            Some(_) => Say::text(r#"{"score": 0.5}"#),
            None if asked.body.to_string().contains("Sum up") => {
                Say::text("금리는 3.60%부터입니다.")
            }
            None => Say::text("집을 찾았습니다."),
        })
        .await;
        let mut talk =
            Talk::new(|settings| settings.model = Some(Chat::new(mock.provider.clone())));
        for message in ["5억 전세자금 대출", "5.5억으로 올리면?", "음..."] {
            let reply = talk.ask(message).await?;
            assert!(
                !talk.saw("fallback"),
                "{wire:?}, {message}: {:?}",
                talk.events
            );
            assert_eq!(reply.intent, Intent::LoanConsult);
            assert!(
                reply.text.starts_with("금리는 3.60%부터입니다."),
                "{}",
                reply.text
            );
        }
        let asked = mock.asked();
        for task in ["Classify", "Judge", "Sum up"] {
            assert!(
                asked
                    .iter()
                    .any(|asked| asked.body.to_string().contains(task)),
                "{task}"
            );
        }
    }
    Ok(())
}

#[cfg(feature = "medical")]
#[tokio::test]
async fn the_medical_assistant_never_falls_back() -> Result {
    use stepgraph_agents::medical::{Assistant, Settings};

    for wire in Wire::ALL {
        let mock = Mock::start(wire, |asked| match asked.schema {
            Some(_) => {
                Say::text(r#"{"terms": [{"phrase": "rat poison pills", "name": "warfarin"}]}"#)
            }
            None => Say::text("Thank you for telling me."),
        })
        .await;
        let mut settings = Settings::default();
        settings.model = Some(Chat::new(mock.provider.clone()));
        let assistant = Assistant::new(settings, MemoryCheckpointer::new())?;
        let reply = assistant.ask("t", "I'm on those rat poison pills").await?;
        assert_eq!(reply.warnings, [""; 0], "{wire:?}");
        assert!(
            reply.text.starts_with("Thank you for telling me."),
            "{}",
            reply.text
        );
        assert!(
            reply
                .profile
                .facts
                .iter()
                .any(|fact| fact.name == "warfarin")
        );
        assert_eq!(mock.asked().len(), 2);
    }
    Ok(())
}
