//! What the medical assistant reads in one message.

use stepgraph_agents::medical::{Assistant, Fact, Mention, Status};

use super::support::{assistant, play};
use crate::support::{Result, folder};

/// Checks the names that each text mentions, in order. A `-` marks a denied one.
fn assert_mentions(assistant: &Assistant, cases: &[(&str, &str)]) -> Result {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let names: Vec<_> = assistant.extract(text)?.iter().map(show_mention).collect();
        if names.join(", ") != *expected {
            wrong.push(format!("{text:?} gave {names:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

fn show_mention(mention: &Mention) -> String {
    let sign = if mention.negated { "-" } else { "" };
    format!("{sign}{}", mention.name)
}

/// Checks the facts that each text puts in a new profile, in the order of their names.
async fn assert_facts(cases: &[(&str, &str)]) -> Result {
    let assistant = assistant(|_| {})?;
    let mut wrong = Vec::new();
    for (thread, (text, expected)) in cases.iter().enumerate() {
        let reply = assistant.ask(&thread.to_string(), text).await?;
        let mut facts: Vec<_> = reply.profile.facts.iter().map(show_fact).collect();
        facts.sort();
        if facts.join(", ") != *expected {
            wrong.push(format!("{text:?} gave {facts:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

fn show_fact(fact: &Fact) -> String {
    let mut shown = fact.name.clone();
    if let Some(value) = &fact.value {
        shown += &format!(" {value}");
    }
    if let Some(days) = fact.days {
        shown += &format!(" {days}d");
    }
    if fact.status != Status::Present {
        shown += &format!(" {:?}", fact.status);
    }
    shown
}

#[tokio::test]
async fn readings_are_converted_to_one_unit() -> Result {
    assert_facts(&[
        ("102°F (38.9°C)", "temperature 38.9"),
        ("temp 101.3 F", "temperature 38.5"),
        ("체온 ３８.５℃", "temperature 38.5"),
        ("T 39,2", "temperature 39.2"),
        (
            "BP 90/60, HR 120, RR 28",
            "blood pressure 90/60, heart rate 120, respiratory rate 28",
        ),
        (
            "SpO2 88% T 39.2°C",
            "oxygen saturation 88, temperature 39.2",
        ),
        ("resting at 130 bpm", "heart rate 130"),
        ("glucose 3.1 mmol/L", "glucose 56"),
        ("my sugar is 2.8", "glucose 50"),
        ("my blood sugar is 25", "glucose 450"),
        ("glucose 25 mg/dL", "glucose 25"),
        ("glucose 2 hours after lunch was 180", "glucose 180"),
        ("혈당 25 나왔어요", "glucose 25"),
        ("creatinine 177 µmol/L", "creatinine 2"),
        ("cholesterol 6.2", "total cholesterol 240"),
        ("HbA1c 53 mmol/mol", "hba1c 7"),
        ("I weigh 180 pounds", "weight 81.6"),
        ("weighs 4.2 kg", "weight 4.2"),
        ("몸무게 14kg", "weight 14"),
        ("체중이 5kg 빠졌어요", "weight loss"),
        ("I take sugar in my tea at 3", ""),
        ("It is 33 degrees outside", ""),
    ])
    .await
}

#[test]
fn inability_is_not_denial() -> Result {
    let cases = [
        ("I can't catch my breath", "shortness of breath"),
        ("I cannot take a deep breath", "shortness of breath"),
        ("I can't stop vomiting", "vomiting"),
        ("no feeling in my foot", "numbness"),
        ("I can't feel my feet", "numbness"),
        ("The fever won't go down", "fever"),
        ("Headache: no better", "headache"),
        ("숨을 못 쉬겠어요", "shortness of breath"),
        ("숨을 쉴 수가 없어요", "shortness of breath"),
        ("열이 안 떨어져요", "fever"),
        ("기침이 안 나아요", "cough"),
        ("기침은 안 나요", "-cough"),
        ("I can't see any rash", "-rash"),
        ("I can't exercise", "-exercise"),
    ];
    assert_mentions(&assistant(|_| {})?, &cases)
}

#[test]
fn denial_holds_over_a_line_break_and_down_a_list() -> Result {
    let cases = [
        ("I have no:\n- fever\n- chest pain", "-fever, -chest pain"),
        ("I have no\n* fever\n* chest pain", "-fever, -chest pain"),
        ("Denies:\n\n1. fever\n2. cough", "-fever, -cough"),
        (
            "I don't have any\nchest pain or\nfever",
            "-chest pain, -fever",
        ),
        ("Symptoms I don't have:\nfever\ncough", "-fever, -cough"),
        ("I have no:\n- fever\nI have:\n- cough", "-fever, cough"),
        ("I have no:\n- fever\n\nchest pain", "-fever, chest pain"),
        ("I have no:\n- fever\n- but a cough", "-fever, cough"),
        ("No fever\nchest pain", "-fever, chest pain"),
        ("no\nchest pain", "chest pain"),
        ("fever: no\ncough: yes\nrash - none", "-fever, cough, -rash"),
        ("fever: no, cough: yes", "-fever, cough"),
        (
            "없는 증상: 열, 기침. 있는 증상: 두통",
            "-fever, -cough, headache",
        ),
        ("없는 증상:\n- 발열\n- 흉통", "-fever, -chest pain"),
        ("발열: 없음\n기침: 있음", "-fever, cough"),
        ("열이나\n기침은 없어요", "-fever, -cough"),
    ];
    assert_mentions(&assistant(|_| {})?, &cases)
}

#[test]
fn a_misspelt_drug_is_matched_and_an_unknown_one_is_kept() -> Result {
    let cases = [
        ("what is metforman for", "metformin"),
        ("Does asprin mix with warfrin?", "aspirin, warfarin"),
        ("amoxacilin, since Monday", "amoxicillin"),
        ("side effects of zanax", "alprazolam"),
        ("타이래놀을 먹었어요", "acetaminophen"),
        ("와파링 복용 중이에요", "warfarin"),
        ("I take nimodipine", "nimodipine"),
        ("I'm on lansoprazole", "lansoprazole"),
        ("I take prednisolne", "prednisolne"),
        ("What is zorblax for?", "zorblax"),
        ("I take collagen", "collagen"),
        ("I'm on holiday and I take notes", ""),
        ("What is the ambient noise at the station?", ""),
        ("I take aspiring actors on", ""),
        ("하루나 이틀 먹어도 수면에 괜찮나요", ""),
    ];
    assert_mentions(&assistant(|_| {})?, &cases)
}

#[test]
fn a_site_and_a_complaint_make_a_symptom() -> Result {
    let cases = [
        ("my ankle is itchy and swollen", "itching, leg swelling"),
        ("stabbing, crushing chest pain", "chest pain"),
        ("my balance is poor", "unsteadiness"),
        ("I have trouble remembering", "memory loss"),
        ("I can't remember the name", ""),
        ("무릎이 못 참을 만큼 아파요", "knee pain"),
        ("I feel lethargic and irritable", "fatigue, irritability"),
        ("I have diarhea", "diarrhea"),
        ("I don't drink or smoke", "-alcohol, -smoking"),
        ("I drink water", ""),
    ];
    assert_mentions(&assistant(|_| {})?, &cases)
}

#[tokio::test]
async fn the_pain_is_the_one_that_was_named_before() -> Result {
    let replies = play(&assistant(|_| {})?, "My knee hurts|The pain is 6/10").await?;
    let facts = &replies[1].profile.facts;
    assert_eq!(facts.len(), 1);
    assert_eq!(facts[0].name, "knee pain");
    assert_eq!(facts[0].intensity, Some(6));
    Ok(())
}

/// An ontology with a few of the everyday words that the real ones have.
const ONTOLOGY: &[u8] = b"[Term]\nid: SYMP:1\nname: syncope\nsynonym: \"faint\" EXACT []\n\
    [Term]\nid: SYMP:2\nname: boil\n[Term]\nid: SYMP:3\nname: paralysis\n\
    [Term]\nid: SYMP:4\nname: dehydration\n[Term]\nid: SYMP:5\nname: lameness\n";

#[test]
fn everyday_words_name_nothing_medical() -> Result {
    let data = folder(&[("symptoms.obo", ONTOLOGY)]);
    let cases = [
        ("There is high pressure at work", ""),
        ("It's a high-pressure sales role", ""),
        ("The tea was too weak", ""),
        ("That is a weak excuse", ""),
        ("I had a cold drink", ""),
        ("I have piles of work", ""),
        ("It was a stroke of luck", ""),
        ("I like to stroke the cat", ""),
        ("Traffic congestion made me late", ""),
        ("Gas prices are up", ""),
        ("It was a rash decision", ""),
        ("a rash promise", ""),
        ("I'm confused about the dose", ""),
        ("I'm tired of waiting", ""),
        ("The wifi is unresponsive", ""),
        ("The roof collapsed", ""),
        ("The photo is blurry", ""),
        ("Should I boil the water?", ""),
        ("It is analysis paralysis", ""),
        ("That was a lame joke", ""),
        ("I hope it works out fine", ""),
        ("a faint rash", "rash"),
        ("weak coffee", "coffee"),
        ("열 시에 갈게요", ""),
        ("일이 술술 풀려요", ""),
        ("양치질을 했어요", ""),
        ("머리 감기가 귀찮아요", ""),
        ("운동화를 샀어요", ""),
        ("가래떡을 먹었어요", ""),
        ("기침 없이 열만 나요", "-cough, fever"),
    ];
    assert_mentions(
        &assistant(|settings| settings.data = Some(data.path().into()))?,
        &cases,
    )
}

#[test]
fn the_same_words_keep_their_medical_sense() -> Result {
    let data = folder(&[("symptoms.obo", ONTOLOGY)]);
    let cases = [
        ("It is the first time with high pressure", "hypertension"),
        ("I had a stroke at work", "stroke"),
        ("stroke symptoms", "stroke"),
        ("I feel weak today", "weakness"),
        ("I caught a cold last week", "common cold"),
        ("My piles are back", "hemorrhoids"),
        ("The rash spreads at night", "rash"),
        ("rash fever cough", "rash, fever, cough"),
        ("Grandma is confused about where she is", "confusion"),
        ("He is unresponsive", "fainting"),
        ("I feel faint", "fainting"),
        ("I have a boil on my neck", "boil"),
        ("I think I'm dehydrated", "dehydration"),
        ("치질이 있어요", "hemorrhoids"),
        ("감기에 걸렸어요", "common cold"),
    ];
    assert_mentions(
        &assistant(|settings| settings.data = Some(data.path().into()))?,
        &cases,
    )
}
