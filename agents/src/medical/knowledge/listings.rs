//! The public tables, each known by its columns.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use stepgraph::NodeResult;

use super::{Id, Level, Lexicon, Lists};
use crate::medical::Kind;
use crate::medical::table::each;

#[derive(Clone, Copy)]
enum Layout {
    Pairs,
    Combinations,
    Ages,
    Pregnancy,
    SameEffect,
    OldAge,
    Classes,
    Symptoms,
    Brands,
}

/// In the order of reading: a generic name must be known before a brand can claim the word.
const LAYOUTS: [(Layout, &[&str]); 9] = [
    (Layout::Pairs, &["drug_a", "drug_b", "level"]),
    (Layout::Combinations, &["ingredient_1", "ingredient_2"]),
    (
        Layout::Ages,
        &["ingredient", "age", "age_unit", "comparison"],
    ),
    (Layout::Pregnancy, &["ingredient", "grade"]),
    (
        Layout::SameEffect,
        &["ingredient_en", "ingredient_ko", "group"],
    ),
    (Layout::OldAge, &["ingredient_en", "ingredient_ko"]),
    (Layout::Classes, &["drug_name", "type", "class"]),
    (Layout::Symptoms, &["disease_label", "symptom_label"]),
    (Layout::Brands, &["common name", "synonyms"]),
];

const MAX_TITLE_ROWS: usize = 20;

pub(super) struct Table {
    text: String,
    delimiter: u8,
    /// How many rows stand above the header.
    header: usize,
    layout: usize,
    columns: Vec<usize>,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.trim_start().as_bytes())
}

/// The layout that this header is of, and where its columns are.
fn layout_of(header: &csv::StringRecord) -> Option<(usize, Vec<usize>)> {
    let plain = |name: &str| name.to_lowercase().replace([' ', '_'], "");
    let column = |name: &&str| {
        header
            .iter()
            .position(|cell| plain(cell.trim()) == plain(name))
    };
    let fits = |(at, (_, names)): (usize, &(_, &[&str]))| {
        Some((at, names.iter().map(column).collect::<Option<_>>()?))
    };
    LAYOUTS.iter().enumerate().find_map(fits)
}

impl Table {
    pub(super) fn recognise(text: String) -> Option<Self> {
        // Spreadsheets write tabs or semicolons in some locales.
        let (delimiter, header, layout, columns) =
            [b',', b'\t', b';'].into_iter().find_map(|delimiter| {
                let rows = reader(&text, delimiter)
                    .into_records()
                    .take(MAX_TITLE_ROWS + 1)
                    .map_while(Result::ok);
                rows.enumerate().find_map(|(at, row)| {
                    layout_of(&row).map(|(layout, columns)| (delimiter, at, layout, columns))
                })
            })?;
        Some(Self {
            text,
            delimiter,
            header,
            layout,
            columns,
        })
    }

    pub(super) fn rank(&self) -> usize {
        self.layout
    }

    pub(super) fn read(&self, lexicon: &mut Lexicon, lists: &mut Lists) -> NodeResult<()> {
        let (mut rows, mut row) = (reader(&self.text, self.delimiter), csv::StringRecord::new());
        let mut sink = Sink {
            lexicon,
            lists,
            seen: HashMap::new(),
            brands: BTreeMap::new(),
        };
        let header = rows
            .records()
            .nth(self.header)
            .transpose()?
            .unwrap_or_default();
        for number in self.header + 2.. {
            if !rows.read_record(&mut row)? {
                break;
            }
            if row != header && row.iter().any(|cell| !cell.trim().is_empty()) {
                let cell = |at: usize| {
                    self.columns
                        .get(at)
                        .and_then(|&at| row.get(at))
                        .unwrap_or_default()
                        .trim()
                };
                let added = sink.add(LAYOUTS[self.layout].0, std::array::from_fn(cell));
                added.map_err(|why| format!("row {number}: {why}"))?;
            }
        }
        // One brand can name several products, and any of them may be meant.
        for (brand, mut ingredients) in sink.brands {
            ingredients.sort_unstable();
            ingredients.dedup();
            let product = lexicon.product(&ingredients);
            lexicon.add_word(&brand, product);
        }
        Ok(())
    }
}

struct Sink<'a> {
    lexicon: &'a mut Lexicon,
    lists: &'a mut Lists,
    /// DDInter names each drug hundreds of times.
    seen: HashMap<String, Id>,
    brands: BTreeMap<String, Vec<Id>>,
}

const NO_DRUG: &str = "a drug's name is missing";

impl Sink<'_> {
    fn drug(&mut self, name: &str) -> Result<Id, String> {
        if let Some(&id) = self.seen.get(name) {
            return Ok(id);
        }
        let id = self.lexicon.drug(name).ok_or(NO_DRUG)?;
        self.seen.insert(name.into(), id);
        Ok(id)
    }

    fn drugs(&mut self, name: &str) -> Result<Vec<Id>, String> {
        Ok(Some(self.lexicon.drugs(name))
            .filter(|all| !all.is_empty())
            .ok_or(NO_DRUG)?)
    }

    fn with_korean(&mut self, english: &str, korean: &str) -> Result<Id, String> {
        let ingredients = self.drugs(english)?;
        let id = self.lexicon.product(&ingredients);
        if !korean.is_empty() {
            self.lexicon.add_word(korean, id);
            self.lexicon[id].korean.get_or_insert(korean.into());
        }
        Ok(id)
    }

    fn add(&mut self, layout: Layout, [a, b, c, d]: [&str; 4]) -> Result<(), String> {
        match layout {
            Layout::Pairs => self.pair(a, b, c)?,
            Layout::Combinations => {
                let sides = [self.drugs(a)?, self.drugs(b)?];
                self.lists.covered.extend(sides.concat());
                self.lists.combinations.push(sides);
            }
            Layout::Ages => {
                let row = (self.drugs(a)?, ages(b, c, d)?);
                self.lists.by_age.push(row);
            }
            Layout::Pregnancy => {
                let drug = self.drugs(a)?;
                self.lists.in_pregnancy.push(drug);
            }
            Layout::SameEffect => {
                let id = self.with_korean(a, b)?;
                self.lists.same_effect.insert(id, c.into());
            }
            Layout::OldAge => {
                let id = self.with_korean(a, b)?;
                self.lists.in_old_age.insert(id);
            }
            Layout::Classes if b == "EPC" || b == "Chemical/Ingredient" => {
                self.class(a, c, b == "EPC")?
            }
            // The other types are as broad as "enzyme inhibitors".
            Layout::Classes => {}
            Layout::Symptoms => {
                if let Some((disease, symptom)) = self.lexicon.find(a).zip(self.lexicon.find(b)) {
                    self.lists
                        .symptoms
                        .entry(disease)
                        .or_default()
                        .push(symptom);
                }
            }
            Layout::Brands => {
                let ingredients = self.drugs(a)?;
                each(b).for_each(|brand| {
                    self.brands
                        .entry(super::fold(brand))
                        .or_default()
                        .extend(&ingredients)
                });
            }
        }
        Ok(())
    }

    fn pair(&mut self, a: &str, b: &str, level: &str) -> Result<(), String> {
        let (a, b) = (self.drug(a)?, self.drug(b)?);
        self.lists.covered.extend([a, b]);
        let is = |name: &str| level.eq_ignore_ascii_case(name);
        if is("major") || is("moderate") {
            let level = if is("major") {
                Level::Major
            } else {
                Level::Moderate
            };
            let known = self
                .lists
                .pairs
                .entry((a.min(b), a.max(b)))
                .or_insert(level);
            *known = level.max(*known);
        } else if !is("minor") && !is("unknown") {
            return Err(format!(
                "the level `{level}` is not Major, Moderate, Minor or Unknown"
            ));
        }
        Ok(())
    }

    fn class(&mut self, drug: &str, class: &str, is_established: bool) -> Result<(), String> {
        let id = self.drug(drug)?;
        let ours = self
            .lexicon
            .find(class)
            .filter(|&class| class != id && self.lexicon[class].kind == Kind::Medication);
        // Our own drugs keep their classes.
        if let Some(class) = ours.filter(|_| self.lexicon[id].parents.is_empty()) {
            self.lexicon[id].parents.push(class);
        }
        if is_established {
            self.lists.classes.entry(id).or_default().push(class.into());
        }
        Ok(())
    }
}

fn ages(age: &str, unit: &str, comparison: &str) -> Result<std::ops::Range<f64>, String> {
    let years = match super::fold(unit).as_str() {
        "" | "세" => 1.0,
        "개월" => 1.0 / 12.0,
        "주" => 1.0 / 52.0,
        _ => return Err(format!("the unit `{unit}` is not 세, 개월 or 주")),
    };
    let number = super::fold(age)
        .parse()
        .ok()
        .filter(|age: &f64| age.is_finite());
    let age = number.ok_or_else(|| format!("the age `{age}` is not a number"))?;
    match super::fold(comparison).as_str() {
        "미만" => Ok(0.0..age * years),
        "이하" => Ok(0.0..(age + 1.0) * years),
        "이상" => Ok(age * years..f64::MAX),
        _ => Err(format!(
            "the comparison `{comparison}` is not 미만, 이하 or 이상"
        )),
    }
}

/// DDInter 2.0's drugs with diseases. Its severities are unreliable, so every row counts.
pub(super) fn drugs_with_diseases(
    text: &str,
    lexicon: &mut Lexicon,
    lists: &mut Lists,
) -> NodeResult<()> {
    #[derive(Deserialize)]
    struct File {
        interactions: BTreeMap<String, Vec<Row>>,
    }
    #[derive(Deserialize)]
    struct Row {
        disease: String,
    }
    for (drug, rows) in serde_json::from_str::<File>(text)?.interactions {
        let drug = lexicon.drug(&drug).ok_or(NO_DRUG)?;
        for Row { disease } in rows {
            // MeSH headings are plural and inverted, as in "Arrhythmias, Cardiac".
            let words: Vec<_> = disease.rsplit(", ").collect();
            let name = words.join(" ");
            let known = lexicon
                .find(&name)
                .or_else(|| lexicon.find(name.strip_suffix('s')?));
            let disease = known.unwrap_or_else(|| lexicon.concept(&name, Kind::Condition));
            lists.with_condition.entry(drug).or_default().push(disease);
        }
    }
    Ok(())
}
