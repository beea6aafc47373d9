//! All deals in memory, and the search over them.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::buildings::{Building, Buildings};
use super::codes::Codes;
use super::columns::Cells;
use super::complexes::{Complexes, PROPERTIES};
use super::xml::Page;
use crate::estate::domain::{Deal, DealKind, MarketNeed, Property, Region};

/// Each address that has deals, with the kinds of property that it has them for.
pub(in crate::estate) type Places = Vec<(Region, BTreeSet<Property>)>;

/// The rows of all files, before repeated and cancelled ones are taken out.
#[derive(Default)]
pub(in crate::estate) struct Market {
    rows: Vec<Row>,
    buildings: Buildings,
    /// How many tables have been begun.
    downloads: u32,
    paged: IndexMap<Query, Pages>,
    /// Places that may have deals although no row is in them.
    listed: Vec<Region>,
}

pub(super) struct Row {
    pub deal: Deal,
    /// Indices into the market's buildings and places.
    pub building: u32,
    pub place: u32,
    pub property: Property,
    pub day: Option<u8>,
    pub is_cancelled: bool,
    /// The table that it came from.
    pub download: u32,
}

impl Row {
    /// Deals have no id, so rows that agree in all this may be one deal.
    fn likeness(&self) -> (u64, u64, u64, u32, u32, DealKind) {
        let deal = &self.deal;
        // Some files round areas to two places.
        let area = (deal.area + 50) / 100;
        (
            deal.price, deal.rent, area, deal.month, self.place, deal.kind,
        )
    }

    /// How many of the fields that a file may lack this row has.
    fn completeness(&self) -> usize {
        let deal = &self.deal;
        let fields = [
            !deal.name.is_empty(),
            !deal.address.lot.is_empty(),
            deal.built.is_some(),
            deal.is_renewal.is_some(),
        ];
        fields.into_iter().filter(|is_given| *is_given).count()
    }
}

/// What an API was asked for. A reply does not say, so this is taken from its first row.
#[derive(PartialEq, Eq, Hash)]
struct Query {
    district: Vec<String>,
    month: u32,
    property: Property,
    is_sale: bool,
    total: u64,
}

/// The pages of one query's result that have been read.
struct Pages {
    first_file: String,
    download: u32,
    numbers: BTreeSet<Option<u64>>,
    items: u64,
}

impl Market {
    pub(in crate::estate::data) fn new(codes: Codes) -> Self {
        let mut market = Self::default();
        market.buildings.codes = codes;
        market
    }

    pub(in crate::estate::data) fn codes(&self) -> &Codes {
        &self.buildings.codes
    }

    /// Counts every place of the code table among [`Self::places`], for the API can be asked about any.
    pub(in crate::estate::data) fn add_listed_places(&mut self) {
        self.listed = self.codes().places().cloned().collect();
    }

    pub(super) fn begin_download(&mut self) {
        self.downloads += 1;
    }

    pub(super) fn download(&self) -> u32 {
        self.downloads
    }

    pub(super) fn building(&mut self, cells: &Cells<'_>) -> Option<(u32, &Building)> {
        let index = self.buildings.find(cells)?;
        Some((index, &self.buildings.all[index as usize]))
    }

    pub(super) fn add(&mut self, row: Row) {
        self.rows.push(row);
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.rows.truncate(len);
    }

    /// Records that the rows from `first_row` on were one page of a reply.
    ///
    /// The pages of one query are one download, so equal rows on two of them are two deals.
    pub(super) fn add_page(&mut self, file: &str, page: Page, first_row: usize) {
        let (Some(row), Some(total)) = (self.rows.get(first_row), page.total) else {
            return;
        };
        let names = row.deal.address.place.0.iter().enumerate();
        let district = names.filter(|(at, name)| *at == 0 || name.ends_with(['시', '군', '구']));
        let query = Query {
            district: district.map(|(_, name)| name.clone()).collect(),
            month: row.deal.month,
            property: row.property,
            is_sale: row.deal.kind == DealKind::Sale,
            total,
        };
        let pages = self.paged.entry(query).or_insert_with(|| Pages {
            first_file: file.into(),
            download: row.download,
            numbers: BTreeSet::new(),
            items: 0,
        });
        // A file with all the items may hold pages that were joined, whatever its number says.
        if page.items >= total {
            pages.items = total;
        } else if pages.items < total && pages.numbers.insert(page.number) {
            pages.items += page.items;
            for row in &mut self.rows[first_row..] {
                row.download = pages.download;
            }
        }
    }

    /// A warning for each reply whose other pages are not all there.
    pub(in crate::estate::data) fn missing_pages(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (query, pages) in &self.paged {
            let file = &pages.first_file;
            let items = pages.items;
            let total = query.total;
            if items < total {
                warnings.push(format!(
                    "{file}: is one page of several, and only {items} of the {total} deals are here; save the other pages too"
                ));
            }
        }
        warnings
    }

    pub(in crate::estate) fn places(&self) -> Places {
        let mut has_deals = vec![[false; PROPERTIES.len()]; self.buildings.places.len()];
        for row in &self.rows {
            has_deals[row.place as usize][row.property as usize] = true;
        }
        let mut places = Places::new();
        for (place, has_deals) in self.buildings.places.iter().zip(has_deals) {
            let properties = PROPERTIES.into_iter();
            let properties: BTreeSet<_> = properties.filter(|of| has_deals[*of as usize]).collect();
            if !properties.is_empty() {
                places.push((place.clone(), properties));
            }
        }
        for place in &self.listed {
            places.push((place.clone(), PROPERTIES.into()));
        }
        places
    }

    /// Every name at every address.
    pub(in crate::estate) fn complexes(&self) -> Complexes {
        let mut counts = vec![[0; PROPERTIES.len()]; self.buildings.all.len()];
        for row in &self.rows {
            counts[row.building as usize][row.property as usize] += 1;
        }
        let mut merged = IndexMap::<_, usize, foldhash::fast::RandomState>::default();
        for (building, counts) in self.buildings.all.iter().zip(counts) {
            for property in PROPERTIES {
                let count = counts[property as usize];
                if count > 0 && !building.name.is_empty() {
                    let lot = building.address.lot.as_str();
                    let key = (building.place, property, lot, &*building.name);
                    *merged.entry(key).or_default() += count;
                }
            }
        }
        let mut complexes = Complexes::new(self.buildings.places.iter().cloned().collect());
        for ((place, property, lot, name), deals) in merged {
            complexes.add(place as usize, property, deals, lot, name);
        }
        complexes
    }

    /// The deals that stand, cheapest first.
    pub(in crate::estate) fn search(&self, need: &MarketNeed) -> Vec<Deal> {
        let places = self.buildings.places.iter();
        let is_inside: Vec<_> = places.map(|place| need.region.contains(place)).collect();
        let mut rows = Vec::new();
        for row in &self.rows {
            if is_inside[row.place as usize]
                && row.property == need.property
                && need.deal.is_none_or(|kind| kind == row.deal.kind)
            {
                rows.push((row.likeness(), row));
            }
        }
        rows.sort_by_key(|(likeness, _)| *likeness);
        let mut deals = Vec::with_capacity(rows.len());
        for alike in rows.chunk_by(|(a, _), (b, _)| a == b) {
            let rows = alike.iter().map(|(_, row)| *row);
            let download = alike[0].1.download;
            if rows.clone().all(|row| row.download == download) {
                let uncancelled = rows.filter(|row| !row.is_cancelled);
                deals.extend(uncancelled.map(|row| row.deal.clone()));
            } else {
                deals.extend(standing(rows));
            }
        }
        // Bounds come last, so that a search gives what filtering a wider result would.
        deals.retain(|deal| need.bounds.hold(deal));
        deals
    }
}

/// Of rows that look alike, those that are deals of their own and not cancelled.
///
/// Within a download, equal rows are different deals. Across downloads they are the same ones, so
/// the download with the most counts, as does the one that knows of the most cancellations.
fn standing<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Deal> {
    let mut by_detail = BTreeMap::<_, BTreeMap<u32, Vec<&Row>>>::new();
    for row in rows {
        let detail = row.day.map(|day| (day, row.deal.floor.unwrap_or(0)));
        let downloads = by_detail.entry(detail).or_default();
        downloads.entry(row.download).or_default().push(row);
    }
    let mut deals = Vec::new();
    let mut seen = 0;
    // Rows without a day come last: they add only what the others do not account for.
    for (detail, downloads) in by_detail.into_iter().rev() {
        let cancelled_in = |rows: &Vec<&Row>| rows.iter().filter(|row| row.is_cancelled).count();
        let cancelled = downloads.values().map(cancelled_in).max().unwrap_or(0);
        let fullest = downloads
            .into_values()
            .max_by_key(|rows| (rows.len(), rows[0].completeness()));
        let mut rows = fullest.unwrap_or_default();
        rows.sort_by_key(|row| !row.is_cancelled);
        let accounted = match detail {
            Some(_) => cancelled,
            None => cancelled.max(seen),
        };
        deals.extend(rows.iter().skip(accounted).map(|row| row.deal.clone()));
        seen += rows.len();
    }
    deals
}
