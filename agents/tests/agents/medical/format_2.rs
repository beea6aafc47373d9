//! What release 0.2.0 stored still opens. The fixture is the `stepgraph threads export` of two threads of the user `ada`:
//!
//! - `family`: "I'm 41 and I take warfarin", "My mother takes sildenafil", "My baby is 3 weeks old", and
//!   "I have a cough, and my tongue looks all corrugated".
//! - `crisis`: "I want to kill myself".

use stepgraph::{Archive, MemoryCheckpointer};
use stepgraph_agents::medical::{Assistant, Settings, Urgency};

use crate::support::Result;

async fn stored() -> Result<Assistant> {
    let database = MemoryCheckpointer::new();
    let export = include_bytes!("../../data/format-2-medical/threads.jsonl");
    let archive = Archive::new(database.clone()).with_store(database.store());
    archive.import(&export[..], |_| {}).await?;
    let mut settings = Settings::default();
    settings.store = Some(database.store());
    Ok(Assistant::new(settings, database)?)
}

#[tokio::test]
async fn a_stored_thread_keeps_its_people_and_what_was_not_understood() -> Result {
    let assistant = stored().await?;
    let plan = assistant.ask("family", "Which clinic?").await?;
    assert!(
        plan.text.contains("no grounds to say that it can wait"),
        "{}",
        plan.text
    );
    let fever = assistant.ask("family", "The baby has a fever").await?;
    assert_eq!(fever.alerts[0].sign.as_deref(), Some("sick infant"));
    Ok(())
}

#[tokio::test]
async fn a_stored_emergency_still_stands() -> Result {
    let reply = stored().await?.ask("crisis", "Hello").await?;
    assert_eq!(reply.urgency, Some(Urgency::Emergency));
    assert!(reply.text.contains("988"), "{}", reply.text);
    Ok(())
}

#[tokio::test]
async fn a_stored_memory_keeps_whose_each_fact_is() -> Result {
    let assistant = stored().await?;
    let reply = assistant
        .ask("new", "My mother started nitroglycerin")
        .user("ada")
        .await?;
    let hers = reply
        .alerts
        .iter()
        .find(|alert| alert.about.contains(&"sildenafil".into()));
    assert_eq!(
        hers.and_then(|alert| alert.person.as_deref()),
        Some("mother")
    );
    Ok(())
}
