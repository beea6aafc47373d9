//! All deals in memory, and the search over them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use crate::estate::need::{Deal, DealKind, MarketNeed, Property};
use crate::estate::region::Region;

/// Each address that has deals, with the kinds of property that it has them for.
pub(in crate::estate) type Places = Vec<(Region, BTreeSet<Property>)>;

#[derive(Default)]
pub(in crate::estate) struct Market {
    rows: Vec<Row>,
    places: indexmap::IndexSet<Region>,
    by_address: HashMap<String, Option<u32>>,
    names: HashSet<Arc<str>>,
    downloads: u32,
}

pub(super) struct Row {
    pub place: u32,
    pub property: Property,
    /// The day and the floor, if the file has them.
    pub detail: Option<(u8, i16)>,
    pub cancelled: bool,
    pub download: u32,
    pub deal: Deal,
}

/// Deals have no id, so rows that agree in all this may be one deal.
type Likeness = (u32, DealKind, u64, u64, u64, u32);

impl Market {
    pub(super) fn begin_download(&mut self) {
        self.downloads += 1;
    }

    pub(super) fn download(&self) -> u32 {
        self.downloads
    }

    pub(super) fn add(&mut self, row: Row) {
        self.rows.push(row);
    }

    /// `address` is a whole one, or a district's code that `town` completes.
    pub(super) fn place(&mut self, address: &str, town: &str) -> Option<u32> {
        let whole = if town.is_empty() {
            address.into()
        } else {
            std::borrow::Cow::from(format!("{address} {town}"))
        };
        if let Some(known) = self.by_address.get(&*whole) {
            return *known;
        }
        let written = Region::from_code(address).map_or_else(
            || whole.nfc().collect(),
            |district| format!("{district} {town}"),
        );
        let place =
            Region::from_address(&written).map(|region| self.places.insert_full(region).0 as u32);
        *self.by_address.entry(whole.into_owned()).or_insert(place)
    }

    pub(super) fn name(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.names.insert(name.clone());
            name
        })
    }

    pub(in crate::estate) fn places(&self) -> Places {
        let mut kinds = vec![BTreeSet::new(); self.places.len()];
        self.rows
            .iter()
            .for_each(|row| _ = kinds[row.place as usize].insert(row.property));
        self.places.iter().cloned().zip(kinds).collect()
    }

    /// The deals that stand, cheapest first.
    pub(in crate::estate) fn search(&self, need: &MarketNeed) -> Vec<Deal> {
        let inside: Vec<_> = self
            .places
            .iter()
            .map(|place| need.region.contains(place))
            .collect();
        let mut alike = HashMap::<Likeness, Vec<&Row>>::new();
        for row @ Row { deal, .. } in self.rows.iter().filter(|row| inside[row.place as usize]) {
            if row.property == need.property
                && need.deal.is_none_or(|kind| kind == deal.kind)
                && need.bounds.hold(deal)
            {
                // Some files round areas to two places.
                let key = (
                    row.place,
                    deal.kind,
                    deal.price,
                    deal.rent,
                    (deal.area + 50) / 100,
                    deal.month,
                );
                alike.entry(key).or_default().push(row);
            }
        }
        let mut deals: Vec<_> = alike.into_values().flat_map(standing).collect();
        deals.sort_by(|a, b| {
            (a.price, a.rent, a.area, a.month, &a.name)
                .cmp(&(b.price, b.rent, b.area, b.month, &b.name))
        });
        deals
    }
}

/// Of rows that look alike, those that are deals of their own and not cancelled.
///
/// Within a download, equal rows are different deals. Across downloads they are the same ones, so
/// the download with the most counts, as does the one that knows of the most cancellations.
fn standing(rows: Vec<&Row>) -> Vec<Deal> {
    let mut by_detail = BTreeMap::<_, BTreeMap<u32, Vec<&Row>>>::new();
    rows.into_iter().for_each(|row| {
        by_detail
            .entry(row.detail)
            .or_default()
            .entry(row.download)
            .or_default()
            .push(row)
    });
    let (mut deals, mut seen) = (Vec::new(), 0);
    // Rows without a day come last: they add only what the others do not account for.
    for (detail, downloads) in by_detail.iter().rev() {
        let cancelled = downloads
            .values()
            .map(|rows| rows.iter().filter(|row| row.cancelled).count())
            .max()
            .unwrap_or(0);
        let mut most = downloads
            .values()
            .max_by_key(|rows| rows.len())
            .cloned()
            .unwrap_or_default();
        most.sort_by_key(|row| !row.cancelled);
        let accounted = if detail.is_none() {
            cancelled.max(seen)
        } else {
            cancelled
        };
        deals.extend(most.iter().skip(accounted).map(|row| row.deal.clone()));
        seen += most.len();
    }
    deals
}
