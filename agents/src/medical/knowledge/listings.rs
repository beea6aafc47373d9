//! The public tables, each known by its columns.

use std::collections::BTreeMap;
use std::ops::Range;

use csv::StringRecord;
use foldhash::HashMap;
use stepgraph::NodeResult;

use super::drug_names::{NO_DRUG, names_a_drug};
use super::grid::{Grid, Row};
use super::{Id, Level, Lexicon, Lists, fold};
use crate::medical::table::each;

/// In the order of learning: a generic name must be known before a brand can claim the word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

/// The titles of each layout's columns, in lower case and with only their letters and digits.
/// A header is of the first layout whose titles it has.
const LAYOUTS: [(Layout, &[&str]); 9] = [
    (Layout::Pairs, &["druga", "drugb", "level"]),
    (Layout::Combinations, &["ingredient1", "ingredient2"]),
    (
        Layout::Ages,
        &["ingredient", "age", "ageunit", "comparison"],
    ),
    (Layout::Pregnancy, &["ingredient", "grade"]),
    (
        Layout::SameEffect,
        &["ingredienten", "ingredientko", "group"],
    ),
    (Layout::OldAge, &["ingredienten", "ingredientko"]),
    (Layout::Classes, &["drugname", "type", "class"]),
    (Layout::Symptoms, &["diseaselabel", "symptomlabel"]),
    (Layout::Brands, &["commonname", "synonyms"]),
];

pub(super) fn is_header(row: &StringRecord) -> bool {
    layout_of(row).is_some()
}

/// The layout that this header is of, and where that layout's columns are.
fn layout_of(header: &StringRecord) -> Option<(Layout, Vec<usize>)> {
    let mut titles = Vec::new();
    for cell in header {
        titles.push(fold(cell).replace(|letter: char| !letter.is_alphanumeric(), ""));
    }
    let column_of = |wanted: &&str| titles.iter().position(|title| title == wanted);
    for (layout, wanted) in LAYOUTS {
        if let Some(columns) = wanted.iter().map(column_of).collect() {
            return Some((layout, columns));
        }
    }
    None
}

/// A table of which every row can be read.
pub(super) struct Table {
    grid: Grid,
    layout: Layout,
    columns: Vec<usize>,
}

/// What one row says.
enum Listing<'a> {
    /// The level is `None` for a minor or unknown interaction.
    Pair([&'a str; 2], Option<Level>),
    Combination([&'a str; 2]),
    Ages(&'a str, Range<f64>),
    Pregnancy(&'a str),
    SameEffect {
        drug: &'a str,
        korean: &'a str,
        group: &'a str,
    },
    OldAge {
        drug: &'a str,
        korean: &'a str,
    },
    Class {
        drug: &'a str,
        class_type: &'a str,
        class: &'a str,
    },
    Symptom {
        disease: &'a str,
        symptom: &'a str,
    },
    Brands {
        drug: &'a str,
        brands: &'a str,
    },
}

impl Table {
    /// Fails on the first row that cannot be read, since the rows around it are then in doubt too.
    pub(super) fn new(grid: Grid) -> NodeResult<Self> {
        let (layout, columns) =
            layout_of(&grid.header).ok_or("its header is not one that I know")?;
        let table = Self {
            grid,
            layout,
            columns,
        };
        for row in table.grid.rows() {
            if let Err(cause) = table.listing(row) {
                return Err(format!("row {}: {cause}", row.number).into());
            }
        }
        Ok(table)
    }

    fn listing<'a>(&self, row: Row<'a>) -> Result<Listing<'a>, String> {
        let cell = |index: usize| row.cell(self.columns[index]);
        let drug = |index: usize| match cell(index) {
            name if names_a_drug(name) => Ok(name),
            _ => Err(NO_DRUG),
        };
        Ok(match self.layout {
            Layout::Pairs => Listing::Pair([drug(0)?, drug(1)?], level(cell(2))?),
            Layout::Combinations => Listing::Combination([drug(0)?, drug(1)?]),
            Layout::Ages => Listing::Ages(drug(0)?, ages(cell(1), cell(2), cell(3))?),
            Layout::Pregnancy => Listing::Pregnancy(drug(0)?),
            Layout::SameEffect => Listing::SameEffect {
                drug: drug(0)?,
                korean: cell(1),
                group: cell(2),
            },
            Layout::OldAge => Listing::OldAge {
                drug: drug(0)?,
                korean: cell(1),
            },
            Layout::Classes => Listing::Class {
                drug: drug(0)?,
                class_type: cell(1),
                class: cell(2),
            },
            Layout::Symptoms => Listing::Symptom {
                disease: cell(0),
                symptom: cell(1),
            },
            Layout::Brands => Listing::Brands {
                drug: drug(0)?,
                brands: cell(1),
            },
        })
    }
}

fn level(written: &str) -> Result<Option<Level>, String> {
    let is = |name: &str| written.eq_ignore_ascii_case(name);
    if is("major") {
        Ok(Some(Level::Major))
    } else if is("moderate") {
        Ok(Some(Level::Moderate))
    } else if is("minor") || is("unknown") {
        Ok(None)
    } else {
        Err(format!(
            "the level `{written}` is not Major, Moderate, Minor or Unknown"
        ))
    }
}

/// The ages in years that a row of Korea's list means, such as 12 세 미만.
fn ages(age: &str, unit: &str, comparison: &str) -> Result<Range<f64>, String> {
    let years_per_unit = match fold(unit).as_str() {
        "" | "세" => 1.0,
        "개월" => 1.0 / 12.0,
        "주" => 1.0 / 52.0,
        _ => return Err(format!("the unit `{unit}` is not 세, 개월 or 주")),
    };
    let count = match fold(age).parse::<f64>() {
        Ok(count) if count.is_finite() => count,
        _ => return Err(format!("the age `{age}` is not a number")),
    };
    match fold(comparison).as_str() {
        "미만" => Ok(0.0..count * years_per_unit),
        "이하" => Ok(0.0..(count + 1.0) * years_per_unit),
        "이상" => Ok(count * years_per_unit..f64::MAX),
        _ => Err(format!(
            "the comparison `{comparison}` is not 미만, 이하 or 이상"
        )),
    }
}

pub(super) fn learn(mut tables: Vec<Table>, lexicon: &mut Lexicon, lists: &mut Lists) {
    tables.sort_by_key(|table| table.layout);
    let mut learner = Learner {
        lexicon,
        lists,
        known_drugs: HashMap::default(),
        brands: BTreeMap::new(),
    };
    for table in &tables {
        for row in table.grid.rows() {
            // `Table::new` has seen that every row gives a listing.
            if let Ok(listing) = table.listing(row) {
                learner.add(listing);
            }
        }
    }
    learner.add_brands();
}

/// Adds the tables' listings to the lexicon and the lists.
struct Learner<'a> {
    lexicon: &'a mut Lexicon,
    lists: &'a mut Lists,
    /// The names met so far, as written. DDInter names each drug hundreds of times.
    known_drugs: HashMap<&'a str, Id>,
    /// The ingredients of all the products that each brand names.
    brands: BTreeMap<String, Vec<Id>>,
}

impl<'a> Learner<'a> {
    fn add(&mut self, listing: Listing<'a>) {
        match listing {
            Listing::Pair(drugs, level) => self.add_pair(drugs, level),
            Listing::Combination(drugs) => {
                let sides = drugs.map(|drug| self.lexicon.drugs(drug));
                self.lists.covered.extend(sides.iter().flatten());
                self.lists.combinations.push(sides);
            }
            Listing::Ages(drug, ages) => self.lists.by_age.push((self.lexicon.drugs(drug), ages)),
            Listing::Pregnancy(drug) => self.lists.in_pregnancy.push(self.lexicon.drugs(drug)),
            Listing::SameEffect {
                drug,
                korean,
                group,
            } => {
                let id = self.drug_with_korean_name(drug, korean);
                self.lists.same_effect.insert(id, group.into());
            }
            Listing::OldAge { drug, korean } => {
                let id = self.drug_with_korean_name(drug, korean);
                self.lists.in_old_age.insert(id);
            }
            Listing::Class {
                drug,
                class_type,
                class,
            } => self.add_class(drug, class_type, class),
            Listing::Symptom { disease, symptom } => {
                if let Some(disease) = self.lexicon.find(disease)
                    && let Some(symptom) = self.lexicon.find(symptom)
                {
                    self.lists
                        .symptoms
                        .entry(disease)
                        .or_default()
                        .push(symptom);
                }
            }
            Listing::Brands { drug, brands } => {
                let ingredients = self.lexicon.drugs(drug);
                for brand in each(brands) {
                    self.brands
                        .entry(fold(brand))
                        .or_default()
                        .extend(&ingredients);
                }
            }
        }
    }

    fn drug(&mut self, written: &'a str) -> Id {
        let known = self.known_drugs.entry(written);
        *known.or_insert_with(|| self.lexicon.drug(written))
    }

    fn drug_with_korean_name(&mut self, english: &str, korean: &str) -> Id {
        let ingredients = self.lexicon.drugs(english);
        let id = self.lexicon.product(&ingredients);
        if !korean.is_empty() {
            self.lexicon.add_korean_name(korean, id);
        }
        id
    }

    fn add_pair(&mut self, drugs: [&'a str; 2], level: Option<Level>) {
        let [a, b] = drugs.map(|drug| self.drug(drug));
        self.lists.covered.insert(a);
        self.lists.covered.insert(b);
        if let Some(level) = level {
            // Several forms of a drug are one drug here, and the gravest level stands.
            let known = self
                .lists
                .pairs
                .entry((a.min(b), a.max(b)))
                .or_insert(level);
            *known = level.max(*known);
        }
    }

    fn add_class(&mut self, drug: &'a str, class_type: &str, class: &str) {
        // EPC is FDA's established class. The other types are as broad as "enzyme inhibitors".
        let is_established = class_type.eq_ignore_ascii_case("EPC");
        if !is_established && !class_type.eq_ignore_ascii_case("Chemical/Ingredient") {
            return;
        }
        let id = self.drug(drug);
        self.lexicon.add_class(id, class);
        if is_established {
            self.lists.classes.entry(id).or_default().push(class.into());
        }
    }

    /// One brand can name several products, and any of them may be meant.
    fn add_brands(self) {
        for (brand, mut ingredients) in self.brands {
            ingredients.sort_unstable();
            ingredients.dedup();
            let product = self.lexicon.product(&ingredients);
            self.lexicon.add_word(&brand, product);
        }
    }
}
