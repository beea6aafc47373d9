//! Measures on public data: denials, and pairs from the interaction tables.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use stepgraph_agents::medical::{AlertKind, Parts};

use crate::setup::assistant;

fn rows(path: &Path, delimiter: u8) -> Result<Vec<csv::StringRecord>> {
    let file = std::fs::File::open(path)?;
    let is_packed = path.extension().is_some_and(|extension| extension == "gz");
    let reader: Box<dyn Read> = if is_packed {
        Box::new(flate2::read::GzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(reader);
    Ok(reader.into_records().collect::<Result<_, _>>()?)
}

/// The F1 of "negated". As in NegEx's own test, the concepts are given: here, as an ontology.
pub(crate) fn denials(kit: &Path) -> Result<f64> {
    let (rows, folder) = (rows(kit, b'\t')?, tempfile::tempdir()?);
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let term = |row: &csv::StringRecord| {
        format!(
            "[Term]\nid: SYMP:{}\nname: {}\n",
            &row[0],
            words(&row[1]).to_lowercase()
        )
    };
    std::fs::write(
        folder.path().join("concepts.obo"),
        rows.iter().map(term).collect::<String>(),
    )?;
    let (assistant, mut counts) = (
        assistant(Some(folder.path().into()), Parts::default())?,
        [[0.0; 2]; 2],
    );
    for row in &rows {
        // The kit writes the concept in capitals within its sentence.
        let (concept, mentions) = (
            words(&row[1]).to_uppercase(),
            assistant.extract(&words(&row[2]))?,
        );
        let mut same = mentions
            .iter()
            .filter(|mention| mention.text.contains(&concept) || concept.contains(&mention.text));
        let (ours, label) = (
            same.any(|mention| mention.negated),
            row[3].trim() == "Negated",
        );
        if ours != label {
            eprintln!("{} is {} in: {}", concept, row[3].trim(), words(&row[2]));
        }
        counts[usize::from(ours)][usize::from(label)] += 1.0;
    }
    let [[_, missed], [wrong, right]] = counts;
    let f1 = 2.0 * right / (2.0 * right + missed + wrong);
    println!(
        "denials: {right} right, {missed} missed, {wrong} wrong in {} rows; F1 {f1:.3}",
        rows.len()
    );
    Ok(f1)
}

/// The lowest share of pairs that alert in the turn of the second drug. Half the drugs that have a
/// brand go by it.
pub(crate) async fn pairs(data: &Path, count: usize) -> Result<f64> {
    let (mut major, mut combinations) = (BTreeSet::new(), BTreeSet::new());
    for entry in std::fs::read_dir(data.join("interactions"))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("ddinter_") {
            let rows = rows(&path, b',')?
                .into_iter()
                .filter(|row| &row[4] == "Major");
            major.extend(rows.map(|row| [row[1].to_owned(), row[3].to_owned()]));
        } else if name == "dur_combination.csv" {
            // A patient does not type the list's remarks.
            let plain = |cell: &str| {
                let part = |part: &str| {
                    part.split('(')
                        .next()
                        .unwrap_or(part)
                        .replace("함유제제", "")
                        .trim()
                        .to_owned()
                };
                cell.split('+').map(part).collect::<Vec<_>>().join(" and ")
            };
            combinations.extend(
                rows(&path, b',')?
                    .iter()
                    .skip(1)
                    .map(|row| [plain(&row[1]), plain(&row[2])]),
            );
        }
    }
    let dictionary = rows(
        &data.join("terminology/drugs_dictionary_medlineplus.csv"),
        b',',
    )?;
    let brands: HashMap<_, _> = dictionary
        .iter()
        .filter(|row| !row[2].is_empty())
        .map(|row| (row[1].to_lowercase(), &row[2]))
        .collect();
    let (assistant, mut random, mut lowest) = (
        assistant(Some(data.into()), Parts::default())?,
        fastrand::Rng::with_seed(0),
        1.0,
    );
    for (table, all) in [("DDInter", major), ("DUR", combinations)] {
        let (drawn, mut alerted) = (random.choose_multiple(all, count), 0);
        for (thread, pair) in drawn.iter().enumerate() {
            let mut alerts = Vec::new();
            for drug in pair {
                let brand = brands.get(&drug.to_lowercase()).filter(|_| random.bool());
                let name = brand
                    .and_then(|brands| random.choice(brands.split('|').collect::<Vec<_>>()))
                    .unwrap_or(drug);
                let said = [
                    format!("I take {name}."),
                    format!("My doctor added {name} last week."),
                    format!("{name} 복용 중이에요"),
                ];
                let reply = assistant
                    .ask(&format!("{table}{thread}"), &said[random.usize(..3)])
                    .await;
                alerts = reply?.alerts;
            }
            match alerts
                .iter()
                .any(|alert| alert.kind == AlertKind::Interaction)
            {
                true => alerted += 1,
                false => eprintln!("no alert for {pair:?}"),
            }
        }
        println!(
            "{table}: {alerted} of {} pairs alert in the second drug's turn",
            drawn.len()
        );
        lowest = f64::min(lowest, f64::from(alerted) / drawn.len().max(1) as f64);
    }
    Ok(lowest)
}
