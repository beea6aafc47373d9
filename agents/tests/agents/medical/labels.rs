//! The medical assistant on made-up drug labels.

use stepgraph_agents::medical::{AlertKind, Assistant, Kind, Reply};

use super::packing::{gzip, workbook, zip};
use super::support::{assistant, play};
use crate::support::{Result, folder, json};

const SPL: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<document xmlns="urn:hl7-org:v3"><code code="34391-3"/>
<author><name>Maker</name></author>
<component><structuredBody>
<component><section><code code="48780-1"/><subject><manufacturedProduct><manufacturedProduct>
  <name>GAMMORA</name>
  <asEntityWithGeneric><genericMedicine><name>gammexine</name></genericMedicine></asEntityWithGeneric>
  <ingredient classCode="IACT"><ingredientSubstance><name>STARCH</name></ingredientSubstance></ingredient>
  <ingredient classCode="ACTIB"><ingredientSubstance><name>GAMMEXINE TARTRATE</name></ingredientSubstance></ingredient>
  </manufacturedProduct><consumedIn><routeCode displayName="ORAL"/></consumedIn>
</manufacturedProduct></subject></section></component>
<component><section><code code="34068-7"/><title>2 DOSAGE AND ADMINISTRATION</title>
  <component><section><code code="42229-5"/><title>2.1 Adults</title>
    <text><paragraph>The recommended dose is <content>5 mg</content>
      once daily [see <linkHtml>Warnings (5.1)</linkHtml>].</paragraph></text></section></component>
  <component><section><code code="42229-5"/><title>2.2 Renal Impairment</title>
    <text><table><tbody><tr><td><paragraph>Clearance &lt; 30</paragraph></td><td>2 mg</td></tr></tbody></table></text>
  </section></component>
</section></component>
<component><section><code code="34070-3"/><text><paragraph>Do not use with:</paragraph>
  <list><item>lithium</item><item>digoxin</item></list></text></section></component>
<component><section><code code="34090-1"/><text>It is absorbed slowly.</text>
  <component><section><code code="43679-0"/><text>It blocks the gamma receptor.</text></section></component>
</section></component>
</structuredBody></component></document>"#;

fn openfda() -> Vec<u8> {
    let product = |generic: &str, brand: &str, substances: &[&str], route: &str| json!({ "generic_name": [generic], "brand_name": [brand], "substance_name": substances, "route": [route] });
    let labels = json!({ "meta": { "results": { "total": 6 } }, "results": [
        {
            "openfda": product("ALPHAZINE HYDROCHLORIDE", "Alphexor", &["ALPHAZINE HYDROCHLORIDE"], "ORAL"),
            "version": "3",
            "indications_and_usage": ["1 INDICATIONS AND USAGE Alphazine is indicated for gout ( 1 )."],
            "dosage_and_administration": ["The usual dose is 10 mg daily. 2.2 Meals Take it with food. 2.3 Ending Taper over a week."],
            "adverse_reactions": ["The most common adverse reaction is nausea. 6.2 Later Reports Alopecia has been reported."],
            "contraindications": ["Hypersensitivity to alphazine or aspirin. Concomitant use of MAO inhibitors."],
            "drug_interactions": ["Avoid concomitant use with warfarin. Alphazine may increase the levels of digoxin. \
                No clinically significant interaction was seen with metformin or naproxen. NSAIDs may reduce its effect. \
                It did not affect lithium, but clopidogrel should be avoided. Alcohol adds to its effect."],
            "pregnancy": ["It can harm the fetus in pregnancy."],
            "overdosage": ["Overdose causes drowsiness."],
            "description": ["Each tablet contains lactose."],
            "how_supplied": ["Blue, round tablets. Store at room temperature."]
        },
        {
            "openfda": product("BETAMOL AND DELTINOL", "Duobetal", &["BETAMOL", "DELTINOL"], "ORAL"),
            "indications_and_usage": ["Duobetal is indicated for migraine."]
        },
        {
            "openfda": product("EPSILOXIN", "Relief", &["EPSILOXIN"], "OPHTHALMIC"),
            "dosage_and_administration": ["Instill one drop daily."]
        },
        {
            "openfda": { "generic_name": ["ZETAPROFEN"], "brand_name": ["Quiet Night Zzzleep"], "product_type": ["HUMAN OTC DRUG"] },
            "purpose": ["Sleep aid"], "do_not_use": ["Do not use if you have glaucoma."]
        },
        {
            "openfda": { "generic_name": ["WARFARIN"], "product_type": ["HUMAN OTC DRUG"], "product_ndc": ["0-0"] },
            "indications_and_usage": ["A homeopathic remedy."]
        },
        { "openfda": {}, "warnings": ["Of an unknown product."] },
        { "warnings": ["Of another."] }
    ]});
    labels.to_string().into()
}

fn leaflets() -> Vec<u8> {
    workbook(&[
        &[
            "제품명",
            "주성분",
            "이 약의 효능은 무엇입니까?",
            "이 약은 어떻게 사용합니까?",
            "이 약을 사용하는 동안 주의해야 할 약 또는 음식은 무엇입니까?",
            "이 약은 어떻게 보관해야 합니까?",
        ],
        &[
            "가나펜톡정200밀리그램(이부프로펜)",
            "이부프로펜",
            "두통에 사용합니다.",
            "1회 1정 복용합니다.",
            "",
            "실온에서 보관하십시오.",
        ],
        &[
            "가나펜톡콜드캡슐",
            "아세트아미노펜,클로르페니라민말레산염,생강",
            "감기에 사용합니다.",
            "1회 2캡슐 복용합니다.",
        ],
        &[
            "다리아정",
            "라마바사틴염산염",
            "부기에 사용합니다.",
            "",
            "리튬과 함께 복용하지 마십시오.와파린 복용 시 의사와 상의하십시오.",
        ],
        &["마바쿨톡정", "나프록센", "치통에 사용합니다."],
        &["마바쿨톡겔", "리도카인", "가려움에 사용합니다."],
    ])
}

/// All three forms, packed as their publishers pack them.
fn with_labels() -> Result<Assistant> {
    let dailymed = zip(&[("label.xml", SPL.as_bytes()), ("box.jpg", b"\xff\xd8")]);
    let data = folder(&[
        (
            "drug-label.json.zip",
            &zip(&[("drug-label.json", &openfda())]),
        ),
        ("dailymed.zip", &zip(&[("prescription/one.zip", &dailymed)])),
        ("e약은요.xlsx", &leaflets()),
    ]);
    assistant(|settings| settings.data = Some(data.path().into()))
}

/// As "drug: section", or empty.
fn cited(reply: &Reply) -> String {
    match &reply.label {
        Some(label) => format!("{}: {}", label.drug, label.section),
        None => String::new(),
    }
}

/// Each case is a question, what the reply cites, and a part of its text.
async fn assert_answers(cases: &[(&str, &str, &str)]) -> Result {
    let assistant = with_labels()?;
    let mut wrong = Vec::new();
    for (question, citation, text) in cases {
        let reply = assistant.ask(question, question).await?;
        if cited(&reply) != *citation || !reply.text.contains(text) {
            wrong.push(format!(
                "{question} cited `{}`: {}",
                cited(&reply),
                reply.text
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[tokio::test]
async fn each_kind_of_question_is_answered_from_its_section() -> Result {
    let dosage = "alphazine: dosage_and_administration";
    assert_answers(&[
        (
            "What is Alphexor for?",
            "alphazine: indications_and_usage",
            "“Alphazine is indicated for gout.”",
        ),
        (
            "How much alphazine is usual?",
            dosage,
            "“The usual dose is 10 mg daily.”",
        ),
        (
            "Do I take alphazine on an empty stomach?",
            dosage,
            "with food",
        ),
        (
            "How do I come off alphazine?",
            dosage,
            "Taper over a week.” These are the label's words",
        ),
        (
            "alphazine side effects",
            "alphazine: adverse_reactions",
            "nausea",
        ),
        (
            "Does alphazine make your hair fall out?",
            "alphazine: adverse_reactions",
            "Alopecia",
        ),
        (
            "Can alphazine cause insomnia?",
            "alphazine: adverse_reactions",
            "nothing on insomnia",
        ),
        (
            "I take alphazine. Can I drink wine?",
            "alphazine: drug_interactions",
            "“Alcohol adds",
        ),
        (
            "Can I take digoxin with alphazine?",
            "alphazine: drug_interactions",
            "levels of digoxin",
        ),
        (
            "Is alphazine safe in pregnancy?",
            "alphazine: pregnancy",
            "fetus",
        ),
        (
            "Who should not take alphazine?",
            "alphazine: contraindications",
            "Hypersensitivity",
        ),
        (
            "Is there an antidote for alphazine?",
            "alphazine: overdosage",
            "poison line",
        ),
        (
            "What are the ingrediants of alphazine?",
            "alphazine: description",
            "lactose",
        ),
        (
            "What does alphazine look like?",
            "alphazine: how_supplied",
            "Blue",
        ),
        (
            "Does alphazine go in the fridge?",
            "alphazine: how_supplied",
            "“Store at",
        ),
        (
            "알려주세요, alphazine 부작용이 뭔가요?",
            "alphazine: adverse_reactions",
            "「이상반응」",
        ),
        ("What is zetaprofen?", "zetaprofen: purpose", "Sleep aid"),
        (
            "Can I take zetaprofen with glaucoma?",
            "zetaprofen: do_not_use",
            "glaucoma.”",
        ),
    ])
    .await
}

#[tokio::test]
async fn spl_keeps_its_nested_sections_lists_and_tables() -> Result {
    let dosage = "gammexine: dosage_and_administration";
    assert_answers(&[
        (
            "What is the dose of Gammora?",
            dosage,
            "“Adults: The recommended dose is 5 mg once daily.”",
        ),
        (
            "What is the gammexine dose for weak kidneys?",
            dosage,
            "“Renal Impairment: Clearance < 30 | 2 mg”",
        ),
        (
            "How does gammexine work?",
            "gammexine: mechanism_of_action",
            "“It blocks the gamma receptor.”",
        ),
        (
            "Can I take gammexine with digoxin?",
            "gammexine: contraindications",
            "“Do not use with: digoxin”",
        ),
    ])
    .await
}

#[tokio::test]
async fn korean_products_are_found_by_their_short_names() -> Result {
    assert_answers(&[
        (
            "가나펜톡은 몇 알 먹나요?",
            "ibuprofen: dosage_and_administration",
            "“1회 1정 복용합니다.”",
        ),
        (
            "이부프로펜 보관법",
            "ibuprofen: storage_and_handling",
            "실온",
        ),
        (
            "가나펜톡콜드는 무슨 약이에요?",
            "acetaminophen and chlorpheniramine and 생강: indications_and_usage",
            "감기에",
        ),
        ("마바쿨톡 효능 알려줘", "", "어느 제품인가요?"),
    ])
    .await
}

#[tokio::test]
async fn no_other_drugs_label_is_cited() -> Result {
    assert_answers(&[
        (
            "What is Duobetal for?",
            "betamol and deltinol: indications_and_usage",
            "migraine",
        ),
        (
            "What is betamol/deltinol for?",
            "betamol and deltinol: indications_and_usage",
            "migraine",
        ),
        ("What is betamol for?", "", "no official label for betamol"),
        ("What is alphazine/digoxin for?", "", "no official label"),
        (
            "What is Alphexor PM for?",
            "",
            "no official label for alphexor pm",
        ),
        (
            "What is the dose of gammexine succinate?",
            "",
            "another form",
        ),
        ("What is the dose of epsiloxin tablets?", "", "another form"),
        (
            "What is the dose of epsiloxin?",
            "epsiloxin: dosage_and_administration",
            "only for one form",
        ),
        (
            "What is warfarin for?",
            "",
            "no official label for warfarin",
        ),
        (
            "I take alphazine. What is digoxin for?",
            "",
            "no official label for digoxin",
        ),
        ("How is gammexine stored?", "", "nothing on how to store it"),
        ("How much does alphazine cost?", "", "nothing on prices"),
    ])
    .await
}

#[tokio::test]
async fn a_message_that_asks_nothing_about_a_medicine_quotes_nothing() -> Result {
    let assistant = with_labels()?;
    for message in [
        "alphazine 10 mg twice a day",
        "I stopped alphazine because of side effects.",
        "I take alphazine. What is gout?",
        "I'm on alphazine, what should I do?",
        "가나펜톡을 먹고 있어요",
    ] {
        let reply = assistant.ask(message, message).await?;
        assert_eq!(cited(&reply), "", "{message}");
    }
    Ok(())
}

#[test]
fn names_become_words_unless_they_are_everyday_ones() -> Result {
    let assistant = with_labels()?;
    let drugs = |text| -> Result<Vec<String>> {
        let mut mentions = assistant.extract(text)?;
        mentions.retain(|mention| mention.kind == Kind::Medication);
        Ok(mentions.into_iter().map(|mention| mention.name).collect())
    };
    assert_eq!(
        drugs("I take Gammora and Alphexor")?,
        ["gammexine", "alphazine"]
    );
    assert_eq!(
        drugs("가나펜톡정과 다리아정을 먹어요")?,
        ["ibuprofen", "라마바사틴"]
    );
    assert_eq!(
        drugs("I take a walk for relief and a quiet night")?,
        [""; 0]
    );
    assert_eq!(drugs("다리아파서 생강차를 마셔요")?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn labels_fill_holes_in_the_interaction_tables() -> Result {
    let assistant = with_labels()?;
    // The two drugs, whether they alert, and what is quoted.
    let cases = [
        (
            "I take alphazine|I take warfarin",
            true,
            Some("“Avoid concomitant use with warfarin.”"),
        ),
        (
            "I take phenelzine|I take alphazine",
            true,
            Some("MAO inhibitors"),
        ),
        (
            "I take alphazine|I take clopidogrel",
            true,
            Some("should be avoided"),
        ),
        (
            "I take gammexine|I take lithium",
            true,
            Some("Do not use with: lithium"),
        ),
        (
            "다리아정을 먹어요|리튬도 먹어요",
            true,
            Some("“리튬과 함께 복용하지 마십시오.”"),
        ),
        (
            "다리아정을 먹어요|와파린도 먹어요",
            false,
            Some("상의하십시오"),
        ),
        (
            "I take alphazine|I take digoxin",
            false,
            Some("levels of digoxin"),
        ),
        (
            "I take alphazine|I take aspirin",
            false,
            Some("NSAIDs may reduce"),
        ),
        ("I take alphazine|I take naproxen", false, None),
        ("I take alphazine|I take metformin", false, None),
        ("I take alphazine|I take lithium", false, None),
    ];
    for (turns, alerts, quoted) in cases {
        let reply = play(&assistant, turns).await?.remove(1);
        let has_alert = reply
            .alerts
            .iter()
            .any(|alert| alert.kind == AlertKind::Interaction);
        assert_eq!(has_alert, alerts, "{turns}: {}", reply.text);
        match quoted {
            Some(text) => assert!(reply.text.contains(text), "{turns}: {}", reply.text),
            None => assert!(!reply.text.contains("label for"), "{turns}: {}", reply.text),
        }
    }
    Ok(())
}

#[tokio::test]
async fn labels_that_name_no_drug_are_counted_in_a_warning() -> Result {
    let data = folder(&[("labels", &gzip(&openfda()))]);
    let assistant = assistant(|settings| settings.data = Some(data.path().into()))?;
    let reply = assistant.ask("thread", "What is alphazine?").await?;
    assert_eq!(cited(&reply), "alphazine: indications_and_usage");
    assert_eq!(reply.warnings.len(), 1);
    assert!(reply.warnings[0].contains("labels: 2 of its labels were not used"));
    Ok(())
}
