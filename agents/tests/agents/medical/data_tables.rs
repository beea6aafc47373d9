//! The medical assistant on a data folder of small made-up tables.

use stepgraph_agents::medical::AlertKind::Interaction;

use super::packing::{gzip, workbook, zip};
use super::support::{assert_alerts, assistant, play};
use crate::support::{Result, folder, json};

const PAIRS: &[u8] = b"\xef\xbb\xbfDrug_A,Drug_B,Level\r\nAlphazine (topical),Betamol sulfate,Major\r\nAlphazine,Gammex,Minor\r\n";

#[tokio::test]
async fn a_data_folder_adds_pairs_brands_combinations_concepts_and_passages() -> Result {
    let page = json!({ "focus": "Gout", "qtype": "information", "url": "u", "answer": "Gout hurts. Stop taking it. Beer is probably safe. It passes." });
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
    assert!(replies[0].warnings[0].contains("notes.csv was not used"));
    Ok(())
}

/// A table that is always readable, to stand beside the file under test.
const OTHER: (&str, &[u8]) = ("other.csv", b"Drug_A,Drug_B,Level\nDeltine,Epsilol,Major\n");

#[tokio::test]
async fn a_bad_file_is_named_and_wholly_left_out_and_the_others_are_used() -> Result {
    let packed = gzip(PAIRS);
    let deep_xml = format!("<document>{}", "<a>".repeat(200));
    let deep_json = format!("{{\"interactions\":{}", "[".repeat(100_000));
    let cases: Vec<(Vec<u8>, &str)> = vec![
        ([PAIRS, b"A,B,Grave"].concat(), "row 4: the level `Grave`"),
        (
            [PAIRS, b"(none),B,Major"].concat(),
            "row 4: a drug's name is missing",
        ),
        ([PAIRS, b"A,B,Minor,Major"].concat(), "row 4 has more cells"),
        ([PAIRS, b"\xb0\xa1"].concat(), "not UTF-8"),
        (
            b"ingredient,grade,detail\nA,1,\"open\nB,1,lost\n".into(),
            "row 2 has a quotation mark",
        ),
        (
            "ingredient,age,age_unit,comparison\nA,NaN,세,미만".into(),
            "row 2: the age `NaN`",
        ),
        (b"Drug_A,Drug_B,Level\n".into(), "no rows"),
        (b"what,else\n".into(), "its header is not one that I know"),
        (Vec::new(), "it is empty"),
        (b"[Term]\nid: X:1\n".into(), "term 1 lacks"),
        (br#"{"focus": "Gout"}"#.into(), "missing field"),
        (
            br#"{"error": {"code": "NOT_FOUND"}}"#.into(),
            "it is JSON, but not",
        ),
        (
            br#"{"results": [{"warnings": ["cut"#.into(),
            "JSON is damaged",
        ),
        (
            br#"{"results": [{"warnings": 5}]}"#.into(),
            "label 1: its `warnings`",
        ),
        (deep_json.into(), "JSON is damaged"),
        (b"<html></html>".into(), "not a label"),
        (b"<document><section>".into(), "cut short"),
        (b"<document>&secret;</document>".into(), "not well-formed"),
        (deep_xml.into(), "nest more than 100 deep"),
        (packed[..packed.len() - 12].into(), "damaged archive"),
        (b"PK\x03\x04 and no more".into(), "damaged archive"),
        (gzip(&gzip(&gzip(&packed))), "more than 3 archives"),
        (
            gzip(&gzip(&vec![b' '; 1 << 20]).repeat(16)),
            "100 times its size",
        ),
        (workbook(&[&["what", "else"]]), "none of its sheets"),
    ];
    let names: Vec<_> = (0..cases.len())
        .map(|index| format!("bad-{index:02}.csv"))
        .collect();
    let mut files = vec![OTHER];
    for (name, (bytes, _)) in names.iter().zip(&cases) {
        files.push((name, bytes));
    }
    let data = folder(&files);
    let assistant = assistant(|settings| settings.data = Some(data.path().into()))?;

    let reply = assistant.ask("other", "I take deltine and epsilol").await?;
    assert_eq!(reply.alerts[0].kind, Interaction);
    assert_eq!(reply.warnings.len(), cases.len(), "{:#?}", reply.warnings);
    for (index, (_, cause)) in cases.iter().enumerate() {
        let warning = &reply.warnings[index];
        assert!(
            warning.contains(&format!("{} was not used", names[index])),
            "{warning}"
        );
        assert!(warning.contains(cause), "{warning} lacks {cause}");
    }
    let reply = assistant.ask("bad", "I take alphazine and betamol").await?;
    assert!(
        reply.alerts.is_empty(),
        "the rows above a bad one were used"
    );
    Ok(())
}

#[tokio::test]
async fn a_table_is_known_by_its_content_however_it_is_named_and_packed() -> Result {
    let sheet = workbook(&[
        &["Pairs"],
        &["Drug A", "Drug B", "Level"],
        &["Alphazine", "Betamol", "Major"],
    ]);
    let archive = zip(&[("__MACOSX/._a.csv", b"junk"), ("in/a.csv", &gzip(PAIRS))]);
    for bytes in [PAIRS, &gzip(PAIRS), &archive, &sheet] {
        let data = folder(&[("download (1)", bytes), ("README.md", b"About the data")]);
        let assistant = assistant(|settings| settings.data = Some(data.path().into()))?;
        let reply = assistant
            .ask("thread", "I take alphazine and betamol")
            .await?;
        assert_eq!(reply.alerts[0].kind, Interaction);
        assert_eq!(reply.warnings, [""; 0]);
    }
    Ok(())
}

#[test]
fn a_folder_with_nothing_usable_is_an_error_that_names_the_cause() {
    let data = folder(&[("pairs.csv", &[PAIRS, b"A,B,Grave"].concat())]);
    let result = assistant(|settings| settings.data = Some(data.path().into()));
    let error = result.unwrap_err().to_string();
    assert!(
        error.contains("pairs.csv") && error.contains("row 4"),
        "{error}"
    );
}
