//! The medical assistant on a data folder of small made-up tables.

use stepgraph_agents::medical::AlertKind::Interaction;

use super::support::{assert_alerts, assistant, play};
use crate::support::{Result, folder, json};

const PAIRS: &[u8] = b"\xef\xbb\xbfDrug_A,Drug_B,Level\r\nAlphazine (topical),Betamol sulfate,Major\r\nAlphazine,Gammex,Minor\r\n";

#[tokio::test]
async fn a_data_folder_adds_pairs_brands_combinations_concepts_and_passages() -> Result {
    let page = json!({ "focus": "Gout", "qtype": "information", "url": "u", "answer": "Gout hurts. Stop taking it. It passes." });
    let data = folder(&[
        ("a/pairs.csv", PAIRS),
        (
            "a/dur.csv",
            b"DUR list, 2024\n\nIngredient 1;Ingredient 2\nDeltine + Epsilol;Gammex\n",
        ),
        (
            "names.tsv",
            b"Common name\tSynonyms\nBetamol Injection\tBetrex|Aim\n",
        ),
        (
            "s.obo",
            b"[Term]\nid: SYMP:1\nname: headache\nxref: UMLS_CUI:C1\n",
        ),
        ("pages.jsonl", page.to_string().as_bytes()),
        ("notes.csv", b"what,else\n"),
    ]);
    let assistant = assistant(|settings| settings.data = Some(data.path().into()))?;
    let cases = [
        ("I use alphazine|I take Betrex", Some(Interaction)),
        ("I use alphazine|My aim is to get well", None),
        (
            "I take Gammex and alphazine|I take deltine|And epsilol",
            Some(Interaction),
        ),
    ];
    assert_alerts(&assistant, &cases).await?;
    let mention = json!(assistant.extract("머리가  아프진 않아요")?[0]);
    assert_eq!(
        json!([
            mention["text"],
            mention["negated"],
            mention["concept"],
            mention["cui"]
        ]),
        json!(["머리가  아프", true, "SYMP:1", "C1"])
    );
    let replies = play(&assistant, "What is gout?|What is gout again?").await?;
    assert!(replies[0].retrieved && !replies[1].retrieved && replies[0].profile.facts.is_empty());
    assert_eq!(replies[1].citations[0].text, "Gout hurts. It passes.");
    assert!(replies[0].warnings[0].contains("notes.csv: left out"));
    Ok(())
}

#[test]
fn a_table_that_cannot_be_read_whole_is_refused() {
    for (bytes, cause) in [
        (&[PAIRS, b"A,B,Grave"].concat(), "row 4: the level `Grave`"),
        (&[PAIRS, b"\xb0\xa1"].concat(), "not UTF-8"),
        (
            &b"what,else\n".to_vec(),
            "its header is not one that I know",
        ),
        (
            &"ingredient,age,age_unit,comparison\nA,NaN,세,미만".into(),
            "row 2: the age `NaN`",
        ),
    ] {
        let data = folder(&[("pairs.csv", bytes)]);
        let error = assistant(|settings| settings.data = Some(data.path().into()))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("pairs.csv") && error.contains(cause),
            "{error}"
        );
    }
}
