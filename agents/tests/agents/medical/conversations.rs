//! Conversations with the medical assistant, on its built-in tables.

use stepgraph_agents::medical::{Kind, Reply, Status};
use stepgraph_agents::model::{Chat, Message, Scripted};

use super::support::{assistant, play};
use crate::support::{Result, json};

#[tokio::test]
async fn the_reference_conversation_works_in_both_languages() -> Result {
    let english = "65, male, headache for 3 days, blood pressure 140/90\
        |About 7 out of 10; it is the first time with high pressure; aspirin 100 mg daily\
        |Father died of a heart attack; worse in the morning; no exercise, salty food\
        |Which clinic, and should I change my medicine?|What should I watch for until then?";
    let korean = "65세 남자인데 사흘째 머리가 아프고 혈압은 140에 90이에요\
        |7점쯤이요. 혈압 높은 건 처음이고 아스피린 100mg 매일 먹습니다\
        |아버지가 심근경색으로 돌아가셨고, 아침에 더 심해요. 운동은 안 하고 짜게 먹어요\
        |어느 과에 가야 하나요? 약을 바꿔야 할까요?|그때까지 뭘 조심해야 하나요?";
    let assistant = assistant(|_| {})?;
    for (turns, plan, watch) in [
        (
            english,
            ["cardiology", "24-hour", "ECG", "two weeks"],
            ["119", "aspirin", "salt", "log"],
        ),
        (
            korean,
            ["순환기내과", "24시간", "심전도", "2주"],
            ["119", "아스피린", "소금", "기록"],
        ),
    ] {
        let replies = play(&assistant, turns).await?;
        let each = |get: fn(&Reply) -> f64| replies.iter().map(get).collect::<Vec<_>>();
        assert_eq!(
            each(|reply| reply.profile.completeness),
            [0.3, 0.6, 0.85, 0.85, 0.875]
        );
        assert_eq!(
            each(|reply| reply.retrieved.into()),
            [0.0, 0.0, 1.0, 1.0, 0.0]
        );
        assert_eq!(
            each(|reply| reply.alerts.len() as f64),
            [0.0, 0.0, 1.0, 0.0, 0.0]
        );
        assert!(each(|reply| reply.profile.urgency)[..3].is_sorted_by(|a, b| a < b));
        let fact = |name| {
            replies[4]
                .profile
                .facts
                .iter()
                .find(|fact| fact.name == name)
                .unwrap()
        };
        assert_eq!(
            (fact("headache").days, fact("headache").intensity),
            (Some(3), Some(7))
        );
        assert_eq!(fact("headache").patterns, ["morning"]);
        assert_eq!(
            (
                fact("hypertension").status,
                fact("myocardial infarction").kind
            ),
            (Status::Suspected, Kind::Family)
        );
        assert_eq!(
            (fact("aspirin").dose.as_deref(), fact("aspirin").per_day),
            (Some("100 mg"), Some(1))
        );
        assert_eq!(replies[2].hypotheses[0].name, "pressure-related headache");
        assert!(replies[0].hypotheses[0].confidence < replies[2].hypotheses[0].confidence);
        assert!(
            plan.iter().all(|part| replies[3].text.contains(part)),
            "{}",
            replies[3].text
        );
        assert!(
            watch.iter().all(|part| replies[4].text.contains(part)),
            "{}",
            replies[4].text
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_users_threads_share_what_safety_needs_and_other_users_see_none_of_it() -> Result {
    let assistant = assistant(|_| {})?;
    assistant
        .ask("old", "I have a headache")
        .user("ada")
        .await?;
    assistant
        .ask("first", "I'm allergic to penicillin, and I take warfarin")
        .user("ada")
        .await?;
    for (thread, user, alerts) in [
        ("old", Some("ada"), 1),
        ("bo", Some("bo"), 0),
        ("nobody", None, 0),
    ] {
        assert_eq!(
            assistant
                .ask(thread, "Can I take amoxicillin?")
                .user(user)
                .await?
                .alerts
                .len(),
            alerts
        );
    }
    assistant
        .ask("second", "I no longer take warfarin")
        .user("ada")
        .await?;
    assert!(
        assistant
            .ask("first", "I take aspirin")
            .await?
            .alerts
            .is_empty()
    );
    assert!(
        assistant
            .ask("first", "Hello")
            .user("bo")
            .await
            .unwrap_err()
            .to_string()
            .contains("another user")
    );
    Ok(())
}

#[tokio::test]
async fn a_correction_is_kept_and_an_unknown_drug_is_named() -> Result {
    let replies = play(
        &assistant(|_| {})?,
        "I'm 45 and I take Zorblax 10 mg|Sorry, I'm 54 not 45",
    )
    .await?;
    assert!(
        replies[0].unchecked == ["zorblax"]
            && replies[0].text.contains("Most drugs are not covered")
    );
    let profile = json!(replies[1].profile);
    assert_eq!(
        (
            &profile["facts"][0]["value"],
            &profile["replaced"][0]["value"]
        ),
        (&json!("54"), &json!("45"))
    );
    Ok(())
}

#[tokio::test]
async fn a_misspelt_drug_is_matched_and_the_match_is_said() -> Result {
    let replies = play(&assistant(|_| {})?, "I take warfrin").await?;
    assert!(
        replies[0].text.contains("I read \"warfrin\" as warfarin"),
        "{}",
        replies[0].text
    );
    Ok(())
}

#[tokio::test]
async fn an_answer_recalls_the_facts_that_bear_on_it() -> Result {
    let turns =
        "I'm 70, and I have asthma|I'm allergic to penicillin|I'm a teacher|Can I take loratadine?";
    let replies = play(&assistant(|_| {})?, turns).await?;
    let recalled = replies[3]
        .text
        .lines()
        .find(|line| line.contains("bear on it"))
        .unwrap();
    for fact in ["age 70", "asthma", "penicillin allergy"] {
        assert!(recalled.contains(fact), "{recalled}");
    }
    assert!(!recalled.contains("teacher"), "{recalled}");
    Ok(())
}

#[tokio::test]
async fn framingham_gives_the_papers_two_examples() -> Result {
    for (said, risk) in [
        (
            "I'm a 61 year old woman and I smoke. Cholesterol 180, HDL 47, BP 124/80",
            "10.5%",
        ),
        (
            "53, male, with diabetes, on lisinopril. I don't smoke. Cholesterol 161, HDL 55, BP 125/80",
            "15.6%",
        ),
    ] {
        let text = &play(&assistant(|_| {})?, said).await?[0].text;
        assert!(text.contains(risk), "{text}");
    }
    Ok(())
}

#[tokio::test]
async fn a_model_adds_words_but_cannot_advise_or_hide_an_alert() -> Result {
    let heard = json!({ "terms": [{ "phrase": "rat poison pills", "name": "warfarin" }, { "phrase": "absent", "name": "fever" }] });
    let script = [
        &*heard.to_string(),
        "You should stop taking them.",
        "not json",
    ]
    .map(Message::assistant);
    let assistant =
        assistant(|settings| settings.model = Some(Chat::new(Scripted::new(script)).attempts(1)))?;
    let replies = play(&assistant, "I'm on those rat poison pills|I take aspirin").await?;
    assert!(
        !replies[0].text.contains("stop taking")
            && replies[0].warnings[0].contains("respond fell back")
    );
    assert!(
        replies[0]
            .profile
            .facts
            .iter()
            .all(|fact| fact.name != "fever")
    );
    assert!(
        replies[1].alerts[0].about == ["warfarin", "aspirin"]
            && replies[1].warnings[0].contains("extract fell back")
    );
    Ok(())
}

#[tokio::test]
async fn no_text_makes_it_panic_and_overlong_text_is_refused() -> Result {
    let pieces = [
        "no ",
        "머리",
        "가 아프",
        "고 ",
        "İ",
        "ß",
        "㎎",
        "ﬃ",
        "warfarin",
        " 140/90",
        "7점",
        ". ",
        ", ",
        "my father ",
        "\u{1100}\u{1161}",
        "\u{200b}",
        "😀",
        "-",
        "allergic to ",
        "taking ",
        "열",
        " 38.5",
        "days",
        "\n",
        "ｐａｉｎ",
        "can't ",
        "breathe ",
        "she ",
        "안 ",
        "숨이 ",
        "만약 ",
        "엄마가 ",
        "history of ",
        "years ago ",
        ":\n",
        "or ",
        "chest ",
        "blood ",
    ];
    let (assistant, mut random) = (assistant(|_| {})?, fastrand::Rng::with_seed(0));
    for case in 0..300 {
        let text: String = (0..random.usize(1..40))
            .map(|_| pieces[random.usize(..pieces.len())])
            .chain(["x"])
            .collect();
        assistant.extract(&text)?;
        assistant.ask(&(case / 10).to_string(), &text).await?;
    }
    assert!(
        assistant
            .ask("t", &"a".repeat(20_001))
            .await
            .unwrap_err()
            .to_string()
            .contains("20000")
    );
    assistant.ask("t", &"a".repeat(20_000)).user("u").await?;
    Ok(())
}
