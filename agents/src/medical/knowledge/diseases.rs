//! DDInter 2.0's JSON file of the diseases that each drug can worsen.

use std::collections::BTreeMap;

use serde::Deserialize;
use stepgraph::NodeResult;

use super::drug_names::{NO_DRUG, names_a_drug};
use super::{Id, Lexicon, Lists};
use crate::medical::Kind;

/// A disease that DDInter 2.0 lists for a drug. Its severity is unreliable, so every row counts.
#[derive(Deserialize)]
pub(super) struct DiseaseRow {
    disease: String,
}

pub(super) fn check(diseases: &BTreeMap<String, Vec<DiseaseRow>>) -> NodeResult<()> {
    for (drug, rows) in diseases {
        if !names_a_drug(drug) {
            return Err(NO_DRUG.into());
        }
        if rows.iter().any(|row| row.disease.trim().is_empty()) {
            return Err(format!("a disease of {drug} has no name").into());
        }
    }
    Ok(())
}

pub(super) fn learn(
    diseases: Vec<(String, Vec<DiseaseRow>)>,
    lexicon: &mut Lexicon,
    lists: &mut Lists,
) {
    for (drug, rows) in diseases {
        let drug = lexicon.drug(&drug);
        for row in rows {
            let disease = disease_of(&row.disease, lexicon);
            lists.with_condition.entry(drug).or_default().push(disease);
        }
    }
}

/// MeSH headings are plural and inverted, as in "Arrhythmias, Cardiac".
fn disease_of(heading: &str, lexicon: &mut Lexicon) -> Id {
    let name = heading.rsplit(", ").collect::<Vec<_>>().join(" ");
    let singular = name.strip_suffix('s').unwrap_or(&name);
    match lexicon.find(&name).or_else(|| lexicon.find(singular)) {
        Some(known) => known,
        None => lexicon.concept(&name, Kind::Condition),
    }
}
