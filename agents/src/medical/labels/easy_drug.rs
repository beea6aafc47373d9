//! e약은요, the Korean Ministry of Food and Drug Safety's leaflets for patients: a row for each product.

use csv::StringRecord;
use stepgraph::NodeResult;

use super::document::{Batch, Document, Publisher};
use super::names::without_brackets;
use super::tables::ROUTES;
use crate::medical::knowledge::{Grid, fold};

const PRODUCT: &str = "제품명";
const INGREDIENTS: &str = "주성분";

/// The columns' titles are questions. This is the part that tells each apart, and its section.
const QUESTIONS: [(&str, &str); 8] = [
    ("효능", "indications_and_usage"),
    ("어떻게사용", "dosage_and_administration"),
    ("반드시알아야", "warnings"),
    ("주의사항", "precautions"),
    ("약또는음식", "drug_interactions"),
    ("이상반응", "adverse_reactions"),
    ("보관", "storage_and_handling"),
    (INGREDIENTS, "active_ingredient"),
];

fn column(header: &StringRecord, title: &str) -> Option<usize> {
    let is_titled = |cell: &str| fold(cell).replace([' ', '_'], "").contains(title);
    header.iter().position(is_titled)
}

pub(in crate::medical) fn is_header(row: &StringRecord) -> bool {
    let titles = [PRODUCT, INGREDIENTS, "효능"];
    let columns = titles.map(|title| column(row, title));
    // With the wrong delimiter, all the titles are in one cell.
    !columns.contains(&None) && columns[0] != columns[1]
}

pub(in crate::medical) fn read(grid: &Grid) -> NodeResult<Batch> {
    let header = &grid.header;
    let product_column = column(header, PRODUCT).ok_or("it has no 제품명")?;
    let ingredients_column = column(header, INGREDIENTS).ok_or("it has no 주성분")?;
    let section_columns = QUESTIONS.map(|(title, section)| (section, column(header, title)));

    let mut batch = Batch::default();
    for row in grid.rows() {
        let product = row.cell(product_column);
        if product.is_empty() {
            batch.skipped += 1;
            continue;
        }
        let mut document = Document {
            publisher: Publisher::EasyDrug,
            brand: product.into(),
            ingredients: ingredients(row.cell(ingredients_column), product),
            ..Document::default()
        };
        // Only the product's name says what form it has.
        let name = without_brackets(product);
        document
            .routes
            .extend(ROUTES.iter().find(|route| route.cue.is_in(&name)));
        for (section, column) in section_columns {
            if let Some(column) = column {
                document.sections.insert(section, row.cell(column).into());
            }
        }
        batch.add(document);
    }
    batch.finish()
}

/// A product whose ingredients are not given stands for itself.
fn ingredients(cell: &str, product: &str) -> Vec<String> {
    let mut names = Vec::new();
    for name in without_brackets(cell).split([',', '|']) {
        if name.contains(char::is_alphabetic) {
            names.push(name.trim().to_owned());
        }
    }
    if names.is_empty() {
        names.push(without_brackets(product));
    }
    names
}
