//! One profile for each person.

use stepgraph_agents::medical::AlertKind::{Contraindication, Interaction};
use stepgraph_agents::medical::{Profile, Reply};

use super::support::{assert_alerts, assistant, play};
use crate::support::Result;

/// Each fact's value, or else its name.
fn facts(profile: &Profile) -> Vec<&str> {
    let facts = profile.facts.iter();
    facts
        .map(|fact| fact.value.as_deref().unwrap_or(&fact.name))
        .collect()
}

fn people(reply: &Reply) -> Vec<(&str, Vec<&str>)> {
    let people = reply.people.iter();
    people
        .map(|person| (&*person.name, facts(&person.profile)))
        .collect()
}

#[tokio::test]
async fn each_persons_facts_are_theirs() -> Result {
    let turns = "I'm 41 and I take warfarin|My 6-year-old daughter has a cough|My mother takes metformin|My son is 9";
    let reply = play(&assistant(|_| {})?, turns).await?.pop().unwrap();
    assert_eq!(facts(&reply.profile), ["41", "warfarin"]);
    assert_eq!(
        people(&reply),
        [
            ("daughter", vec!["6", "cough"]),
            ("mother", vec!["metformin"]),
            ("son", vec!["9"])
        ]
    );
    Ok(())
}

#[tokio::test]
async fn a_message_that_names_nobody_is_about_the_patient() -> Result {
    let assistant = assistant(|_| {})?;
    let reply = play(
        &assistant,
        "아이가 5살인데 기침을 해요|콧물도 나요|저는 두통이 있어요",
    )
    .await?
    .pop()
    .unwrap();
    assert_eq!(
        people(&reply),
        [("child", vec!["5", "cough", "runny nose"])]
    );
    assert_eq!(
        (facts(&reply.profile), reply.person),
        (vec!["headache"], None)
    );

    let reply = play(&assistant, "My baby has a cough|My son also has a rash")
        .await?
        .pop()
        .unwrap();
    assert_eq!(people(&reply), [("son", vec!["cough", "rash"])]);
    assert_eq!(reply.person.as_deref(), Some("son"));
    Ok(())
}

#[tokio::test]
async fn two_children_are_kept_apart() -> Result {
    let assistant = assistant(|_| {})?;
    let reply = play(&assistant, "My son is 8|My baby has a cough")
        .await?
        .pop()
        .unwrap();
    assert_eq!(
        people(&reply),
        [("son", vec!["8"]), ("baby", vec!["cough"])]
    );
    let reply = play(&assistant, "My son is 3|My older son has a cough|He is 9")
        .await?
        .pop()
        .unwrap();
    assert_eq!(
        people(&reply),
        [("son", vec!["3"]), ("older son", vec!["cough", "9"])]
    );
    Ok(())
}

#[tokio::test]
async fn a_persons_facts_are_checked_against_each_other_and_nobody_elses() -> Result {
    let cases = [
        (
            "I'm 40|My son is 6 and has a fever|Can I give him aspirin?",
            Some(Contraindication),
        ),
        ("My son is 6 and has a fever|Can I take aspirin?", None),
        (
            "My mother takes warfarin|She started ibuprofen",
            Some(Interaction),
        ),
        (
            "어머니가 와파린을 드세요|아스피린도 드시고 계세요",
            Some(Interaction),
        ),
        ("My mother takes warfarin|My father takes ibuprofen", None),
        (
            "My wife is pregnant|She takes lisinopril",
            Some(Contraindication),
        ),
        ("My wife is pregnant|I take lisinopril", None),
        (
            "My son is 4|Can I give him my aspirin?",
            Some(Contraindication),
        ),
        (
            "My wife takes warfarin|We are trying for a baby",
            Some(Contraindication),
        ),
        (
            "I take warfarin|아들이 기침을 해요|아스피린 먹어도 될까요?",
            Some(Interaction),
        ),
        ("I take warfarin|My husband hit his head", None),
        (
            "I take isotretinoin|We are trying for a baby",
            Some(Contraindication),
        ),
    ];
    assert_alerts(&assistant(|_| {})?, &cases).await
}

#[tokio::test]
async fn a_users_later_threads_remember_whose_each_fact_is() -> Result {
    let assistant = assistant(|_| {})?;
    assistant
        .ask("first", "My mother takes warfarin")
        .user("ada")
        .await?;
    let own = assistant
        .ask("second", "Can I take aspirin?")
        .user("ada")
        .await?;
    assert!(own.alerts.is_empty(), "{}", own.text);
    let hers = assistant
        .ask("third", "My mum started aspirin")
        .user("ada")
        .await?;
    assert_eq!(hers.alerts[0].person.as_deref(), Some("mother"));
    assert!(hers.text.contains("(your mother)"), "{}", hers.text);
    Ok(())
}
