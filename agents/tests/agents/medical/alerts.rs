//! Which short conversations raise an alert, and which do not.

use stepgraph_agents::medical::AlertKind::{self, *};

use super::support::{assert_alerts, assistant};
use crate::support::Result;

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
