//! Measures on public data: denials, and pairs from the interaction tables.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use csv::StringRecord;
use fastrand::Rng;
use stepgraph_agents::medical::{AlertKind, Assistant, Parts};

use crate::setup::assistant;

/// The names of two drugs.
type Pair = [String; 2];

/// The rows of a table that may be gzipped, with its header.
fn rows(path: &Path, delimiter: u8) -> Result<Vec<StringRecord>> {
    let file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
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

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The F1 of "negated". The kit's columns are a number, a concept, a sentence and the label.
pub(crate) fn denials(kit: &Path) -> Result<f64> {
    let rows = rows(kit, b'\t')?;
    anyhow::ensure!(
        rows.iter().all(|row| row.len() >= 4),
        "a row of the kit lacks a column"
    );
    // As in NegEx's own test, the concepts are given. Here they are given as an ontology.
    let mut ontology = String::new();
    for row in &rows {
        let name = single_spaced(&row[1]).to_lowercase();
        ontology += &format!("[Term]\nid: SYMP:{}\nname: {name}\n", &row[0]);
    }
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("concepts.obo"), ontology)?;
    let assistant = assistant(Some(folder.path().into()), Parts::default())?;

    let mut right = 0;
    let mut missed = 0;
    let mut wrong = 0;
    for row in &rows {
        // The kit writes the concept in capitals within its sentence.
        let concept = single_spaced(&row[1]).to_uppercase();
        let sentence = single_spaced(&row[2]);
        let label = row[3].trim();
        let is_denied = assistant.extract(&sentence)?.iter().any(|mention| {
            let is_concept = mention.text.contains(&concept) || concept.contains(&mention.text);
            is_concept && mention.negated
        });
        let should_be_denied = label == "Negated";
        match (is_denied, should_be_denied) {
            (true, true) => right += 1,
            (false, true) => missed += 1,
            (true, false) => wrong += 1,
            (false, false) => {}
        }
        if is_denied != should_be_denied {
            eprintln!("{concept} is {label} in: {sentence}");
        }
    }
    let f1 = f64::from(2 * right) / f64::from(2 * right + missed + wrong);
    println!(
        "denials: {right} right, {missed} missed, {wrong} wrong in {} rows; F1 {f1:.3}",
        rows.len()
    );
    Ok(f1)
}

/// Draws `count` pairs from each table. Returns the lower of the tables' shares of pairs that
/// alert in the turn of the second drug.
pub(crate) async fn pairs(data: &Path, count: usize) -> Result<f64> {
    let interactions = data.join("interactions");
    let tables = [
        ("DDInter", major_pairs(&interactions)?),
        ("DUR", banned_pairs(&interactions)?),
    ];
    let brands = brands(data)?;
    let assistant = assistant(Some(data.into()), Parts::default())?;
    let mut random = Rng::with_seed(0);
    let mut lowest: f64 = 1.0;
    for (table, all) in tables {
        let drawn = random.choose_multiple(all, count);
        let mut alerted = 0;
        for (number, pair) in drawn.iter().enumerate() {
            let turns = pair
                .each_ref()
                .map(|drug| sentence(drug, &brands, &mut random));
            if alerts_at_last(&assistant, &format!("{table}{number}"), &turns).await? {
                alerted += 1;
            } else {
                eprintln!("no alert for {pair:?}");
            }
        }
        let tried = drawn.len();
        println!("{table}: {alerted} of {tried} pairs alert in the second drug's turn");
        lowest = lowest.min(f64::from(alerted) / tried.max(1) as f64);
    }
    Ok(lowest)
}

/// DDInter's major pairs.
fn major_pairs(folder: &Path) -> Result<BTreeSet<Pair>> {
    let mut pairs = BTreeSet::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with("ddinter_") {
            continue;
        }
        for row in rows(&entry.path(), b',')? {
            if row.get(4) == Some("Major") {
                pairs.insert([row[1].to_owned(), row[3].to_owned()]);
            }
        }
    }
    Ok(pairs)
}

/// The pairs of Korea's DUR list.
fn banned_pairs(folder: &Path) -> Result<BTreeSet<Pair>> {
    let rows = rows(&folder.join("dur_combination.csv"), b',')?;
    let pairs = rows
        .iter()
        .skip(1)
        .map(|row| [as_typed(&row[1]), as_typed(&row[2])]);
    Ok(pairs.collect())
}

/// A cell of the DUR list as a patient would type it: without its remarks, and with "and" for "+".
fn as_typed(cell: &str) -> String {
    let mut ingredients = Vec::new();
    for part in cell.split('+') {
        let name = part.split('(').next().unwrap_or(part);
        ingredients.push(name.replace("함유제제", "").trim().to_owned());
    }
    ingredients.join(" and ")
}

/// The brands of each drug that has any, by its name in lower case.
fn brands(data: &Path) -> Result<HashMap<String, Vec<String>>> {
    let mut brands = HashMap::new();
    for row in rows(
        &data.join("terminology/drugs_dictionary_medlineplus.csv"),
        b',',
    )? {
        if !row[2].is_empty() {
            let names = row[2].split('|').map(String::from).collect();
            brands.insert(row[1].to_lowercase(), names);
        }
    }
    Ok(brands)
}

/// One of three ways to say that the drug is taken. Half the drugs that have a brand go by it.
fn sentence(drug: &str, brands: &HashMap<String, Vec<String>>, random: &mut Rng) -> String {
    let mut name = drug;
    if let Some(brands) = brands.get(&drug.to_lowercase())
        && random.bool()
        && let Some(brand) = random.choice(brands)
    {
        name = brand;
    }
    match random.usize(..3) {
        0 => format!("I take {name}."),
        1 => format!("My doctor added {name} last week."),
        _ => format!("{name} 복용 중이에요"),
    }
}

/// Whether the last of the turns raises an interaction.
async fn alerts_at_last(assistant: &Assistant, thread: &str, turns: &[String]) -> Result<bool> {
    let mut alerts = Vec::new();
    for turn in turns {
        alerts = assistant.ask(thread, turn).await?.alerts;
    }
    Ok(alerts
        .iter()
        .any(|alert| alert.kind == AlertKind::Interaction))
}
