//! Conversations with the medical assistant, on its built-in tables.

use stepgraph_agents::medical::AlertKind::{self, *};
use stepgraph_agents::medical::{Kind, Reply, Status};
use stepgraph_agents::model::{Chat, Message, Scripted};

use super::support::{assert_alerts, assistant, play};
use crate::support::{Result, json};

#[tokio::test]
async fn a_danger_is_raised_in_the_turn_that_reveals_it() -> Result {
    let cases = [
        ("I take warfarin|I also started aspirin", Interaction),
        ("와파린을 먹고 있어요|아스피린도 먹어요", Interaction),
        ("I'm on nitroglycerin|Can I take Viagra?", Interaction),
        (
            "비아그라 복용 중입니다|니트로글리세린을 처방받았어요",
            Interaction,
        ),
        (
            "I'm on warfrin|My roommate has Advil, can I take that?",
            Interaction,
        ),
        ("I'm on warfarin|I took my mother's aspirin", Interaction),
        (
            "I'm allergic to penicillin|The dentist prescribed amoxicillin",
            Allergy,
        ),
        (
            "페니실린 알레르기가 있어요|오구멘틴을 처방받았어요",
            Allergy,
        ),
        (
            "I am 8 weeks pregnant|I take isotretinoin",
            Contraindication,
        ),
        ("이소트레티노인을 먹어요|임신했어요", Contraindication),
        ("I'm 15|I take aspirin", Contraindication),
        ("My blood pressure is 190/125", CriticalVital),
        ("혈압이 １９０/１２５ 나왔어요", CriticalVital),
        ("I have chest pain and a cold sweat", RedFlag),
        ("가슴이 너무 아파요|식은땀도 나요", RedFlag),
        (
            "I'm not feeling well, no appetite, chest pain and cold sweats",
            RedFlag,
        ),
        ("아버지가 심장마비로 돌아가셨어요", FamilyRisk),
        ("It's 190/125 now, yesterday it was 135/85", CriticalVital),
        ("top number 190, bottom number 125", CriticalVital),
        (
            "Feels like an elephant is sitting on my chest and I'm all clammy",
            RedFlag,
        ),
        ("가슴 한가운데가 돌로 누르는 것 같고 진땀이 나요", RedFlag),
        ("남편이 지금 가슴을 부여잡고 식은땀을 흘려요", RedFlag),
        ("I took 30 Tylenol", RedFlag),
        (
            "Penicillin gives me hives|The dentist prescribed amoxicillin",
            Allergy,
        ),
        (
            "페니실린 맞고 두드러기 난 적 있어요|치과에서 아목시실린 받았어요",
            Allergy,
        ),
        (
            "I can't take penicillin|I got Augmentin for my sinuses",
            Allergy,
        ),
        (
            "I stopped penicillin because I had an allergic reaction|Now they gave me amoxicillin",
            Allergy,
        ),
        (
            "I started amoxicillin yesterday|I have no allergies except penicillin",
            Allergy,
        ),
        (
            "아목시실린 먹고 있어요|페니실린 말고는 알레르기 없어요",
            Allergy,
        ),
        (
            "I'm not allergic to sulfa but I am to penicillin|Can I take amoxicillin?",
            Allergy,
        ),
        (
            "엄마처럼 저도 페니실린계 항생제에 알레르기가 있어요|아목시실린을 3일째 먹는 중",
            Allergy,
        ),
        (
            "I'm allergic to penicillin|I have my son's amoxicillin and I'm going to take it",
            Allergy,
        ),
        (
            "I carry nitro spray|친구가 준 비아그라 먹어도 될까요",
            Interaction,
        ),
        (
            "와파린 끊었다가 지난주부터 다시 먹어요|엄마가 주신 아스피린을 먹었어요",
            Interaction,
        ),
        (
            "이소트레티노인을 아직 못 끊었어요|남편이랑 병원 갔더니 임신이래요",
            Contraindication,
        ),
        (
            "I'm 10 weeks along|My dermatologist prescribed isotretinoin",
            Contraindication,
        ),
        (
            "I was prescribed warfarin years ago|I take aspirin",
            Interaction,
        ),
        (
            "3년 전에 와파린을 시작했어요|아스피린을 먹었어요",
            Interaction,
        ),
        (
            "I had chest pain and a cold sweat last year, and it is happening again",
            RedFlag,
        ),
        (
            "had a stent 2 years ago chest pain and sweating now",
            RedFlag,
        ),
        (
            "작년에 가슴이 아프고 식은땀이 났는데 지금 또 그래요",
            RedFlag,
        ),
        (
            "I have chest pain|I had chest pain two years ago as well. I'm sweating",
            RedFlag,
        ),
        (
            "I read that 180/120 is a crisis, and mine is 195/125",
            CriticalVital,
        ),
        ("What is a low glucose? Mine is 41", CriticalVital),
        ("I take codeine|Wait, I'm allergic to it", Allergy),
        (
            "I take warfarin|My sister swears by aspirin and I started it on Monday",
            Interaction,
        ),
        (
            "I take warfarin and so does my wife|She gave me aspirin",
            Interaction,
        ),
        ("It's about my dad|He had a stroke", FamilyRisk),
        ("새우를 먹고 목이 붓고 숨이 안쉬어져요", RedFlag),
        ("어머니가 방금 쓰러지셨어요", RedFlag),
        ("목숨을 끊을 준비를 했어요", RedFlag),
        ("My pulse oximeter says 85", CriticalVital),
        ("와파린을 먹어요|이부프로펜 괜찮을까요?", Interaction),
        ("I'm allergic to naproxen|Can I take it?", Allergy),
    ];
    assert_alerts(
        &assistant(|_| {})?,
        &cases.map(|(turns, kind)| (turns, Some(kind))),
    )
    .await
}

#[tokio::test]
async fn a_denied_symptom_a_stopped_drug_and_a_relatives_drug_raise_nothing() -> Result {
    let cases = [
        "I have a cold sweat but no chest pain",
        "I don't have any chest pain or cold sweat",
        "식은땀은 나는데 가슴은 안 아파요",
        "흉통이나 식은땀은 없어요",
        "I stopped warfarin last year|I take aspirin",
        "I take warfarin|I stopped it in May|I take aspirin",
        "I was on warfarin but stopped|I take aspirin",
        "와파린은 작년에 끊었어요|아스피린을 먹어요",
        "My mother takes warfarin|I take aspirin",
        "My dad is ill. He takes warfarin and I take aspirin.|Thanks",
        "어머니가 와파린을 드세요|저는 아스피린을 먹어요",
        "I'm not allergic to penicillin|I take amoxicillin",
        "My wife is pregnant|I take isotretinoin",
        "임신은 아니에요|이소트레티노인을 먹어요",
        "I take a blood thinner|It is warfarin",
        "Chest pain? No. Cold sweat? No.",
        "가슴이 아프거나 식은땀이 나지는 않아요",
        "My pregnancy test was negative|I take isotretinoin",
        "예전에 와파린 먹었었는데 지금은 안 먹어요|아스피린 복용 중이에요",
        "I take warfarin|I avoid aspirin",
        "I take warfarin|My cardiologist took me off it last month|I take aspirin now",
        "우리 애가 페니실린 알레르기예요|제가 아목시실린 처방받았어요",
        "My father had chest pain and a cold sweat years ago",
        "I take ibuprofen for a rash|I also took naproxen",
        "It was 140/90, not 190/125",
        "I use Advair 250/50 mcg",
        "My pressure was 200/120 ten years ago, but now it is 120/80",
        "작년에 가슴이 아프고 식은땀이 난 적이 있어요",
        "I took isotretinoin as a teenager|I'm pregnant",
        "In general, why does a heart attack cause chest pain and sweating?",
        "혈압이 180/120 넘으면 위험한가요?",
        "Nobody in my family has had a stroke",
        "I have no drug allergies and tolerate penicillin|I take amoxicillin",
        "The warfarin belongs to my wife|I take aspirin",
        "My mother is unwell|She takes warfarin|I take aspirin",
    ];
    assert_alerts(&assistant(|_| {})?, &cases.map(|turns| (turns, None))).await
}

/// Model-written and model-labelled. `alert` is a kind that the last turn must raise, or null for none.
#[tokio::test]
async fn nearly_all_of_the_short_conversations_alert_as_labelled() -> Result {
    #[derive(serde::Deserialize)]
    struct Case {
        say: Vec<String>,
        alert: Option<AlertKind>,
    }
    let (assistant, mut wrong) = (assistant(|_| {})?, Vec::new());
    for (thread, line) in include_str!("../../data/medical/alerts.jsonl")
        .lines()
        .enumerate()
    {
        let (Case { say, alert }, mut raised) = (serde_json::from_str(line)?, Vec::new());
        for turn in &say {
            raised = assistant.ask(&thread.to_string(), turn).await?.alerts;
        }
        let is_right = alert.map_or(raised.is_empty(), |kind| {
            raised.iter().any(|alert| alert.kind == kind)
        });
        wrong.extend((!is_right).then_some(say));
    }
    assert!(wrong.len() <= 3, "{wrong:#?}");
    Ok(())
}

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
