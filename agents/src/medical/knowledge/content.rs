//! Finds out what a file is from its content, and parses it.

use std::collections::BTreeMap;

use csv::StringRecord;
use serde::Deserialize;
use serde::de::IgnoredAny;
use stepgraph::NodeResult;

use super::diseases::{self, DiseaseRow};
use super::grid::Grid;
use super::listings::{self, Table};
use super::lists::Page;
use super::obo;
use super::unpack::Unpacked;
use crate::medical::labels::{Batch, easy_drug, openfda, spl};

/// What a file, or a sheet of one, holds.
pub(super) enum Content {
    Table(Table),
    Ontology(Vec<obo::Term>),
    /// DDInter 2.0's diseases for each drug.
    Diseases(BTreeMap<String, Vec<DiseaseRow>>),
    Corpus {
        pages: Vec<Page>,
        checksum: u32,
    },
    Labels(Batch),
}

pub(super) fn parse(file: Unpacked) -> NodeResult<Vec<Content>> {
    match file {
        Unpacked::Workbook(bytes) => {
            let grids = Grid::from_workbook(&bytes, is_header)?;
            if grids.is_empty() {
                return Err("none of its sheets has a header that I know".into());
            }
            grids.into_iter().map(parse_grid).collect()
        }
        Unpacked::Other(bytes) => {
            let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
            if is_malformed {
                return Err(
                    "it is not UTF-8 text, an xlsx workbook, or a gzip or zip archive".into(),
                );
            }
            Ok(vec![parse_text(text.trim_start())?])
        }
    }
}

fn parse_text(text: &str) -> NodeResult<Content> {
    if text.is_empty() {
        return Err("it is empty".into());
    }
    if text.starts_with('<') {
        return Ok(Content::Labels(spl::read(text)?));
    }
    if text.starts_with('{') {
        return parse_json(text);
    }
    if let Some(grid) = Grid::from_text(text, is_header)? {
        return parse_grid(grid);
    }
    if text.contains("[Term]") {
        return Ok(Content::Ontology(obo::terms(text)?));
    }
    if text.starts_with('[') {
        let records = serde_json::from_str(text).map_err(bad_json)?;
        return Ok(Content::Labels(openfda::read(records)?));
    }
    Err("its header is not one that I know".into())
}

fn is_header(row: &StringRecord) -> bool {
    listings::is_header(row) || easy_drug::is_header(row)
}

fn parse_grid(grid: Grid) -> NodeResult<Content> {
    if grid.rows().next().is_none() {
        return Err("it has a header and no rows".into());
    }
    if easy_drug::is_header(&grid.header) {
        return Ok(Content::Labels(easy_drug::read(&grid)?));
    }
    Ok(Content::Table(Table::new(grid)?))
}

/// The members by which the kinds of JSON are told apart.
#[derive(Deserialize)]
struct Object<'a> {
    /// Of openFDA's downloads and of its API's replies.
    #[serde(borrow)]
    results: Option<Vec<openfda::Record<'a>>>,
    /// Of one of openFDA's labels, saved by itself.
    openfda: Option<IgnoredAny>,
    /// Of DDInter 2.0.
    interactions: Option<BTreeMap<String, Vec<DiseaseRow>>>,
    /// Of a page of the corpus.
    focus: Option<IgnoredAny>,
}

fn parse_json(text: &str) -> NodeResult<Content> {
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<Object<'_>>();
    let first = objects.next().ok_or("it is empty")?.map_err(bad_json)?;
    if first.focus.is_some() {
        return Ok(Content::Corpus {
            pages: json_lines(text)?,
            checksum: crc32fast::hash(text.as_bytes()),
        });
    }
    if first.openfda.is_some() {
        return Ok(Content::Labels(openfda::read(json_lines(text)?)?));
    }
    if let Some(mut records) = first.results {
        // Several pages of the API's replies may have been saved to one file.
        for page in objects {
            let more = page.map_err(bad_json)?.results;
            records.extend(more.ok_or("one of its replies has no `results`")?);
        }
        return Ok(Content::Labels(openfda::read(records)?));
    }
    let Some(by_drug) = first.interactions else {
        return Err("it is JSON, but not openFDA's labels, DDInter's diseases or a corpus".into());
    };
    if objects.next().is_some() {
        return Err("it goes on after the end of its JSON".into());
    }
    diseases::check(&by_drug)?;
    Ok(Content::Diseases(by_drug))
}

fn json_lines<'a, T: Deserialize<'a>>(text: &'a str) -> Result<Vec<T>, String> {
    let values = serde_json::Deserializer::from_str(text).into_iter();
    values.collect::<Result<_, _>>().map_err(bad_json)
}

fn bad_json(error: serde_json::Error) -> String {
    format!("its JSON is damaged or of an unknown form ({error})")
}
