//! How a list of deals is stored, for `#[serde(with)]`.
//!
//! A thread holds thousands, so each building is written once and each deal is a tuple that points
//! to its building. Release 1 stored a plain list of six-item tuples, which still loads.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::deal::{Address, Deal, DealKind};
use super::region::Region;

/// The kind, price, rent, area, month and name, which are all that release 1 stored.
type Basics = (DealKind, u64, u64, u64, u32, Arc<str>);

/// The same, but with the building's index for the name, and then the [`Details`].
type Row = (DealKind, u64, u64, u64, u32, usize, Details);

/// The floor, the year built and whether it is a renewal.
type Details = (Option<i16>, Option<u16>, Option<bool>);

#[derive(Serialize, Deserialize)]
struct Table {
    places: Vec<Region>,
    /// The name, the index of the place, and the lot.
    buildings: Vec<(Arc<str>, usize, String)>,
    rows: Vec<Row>,
}

impl Table {
    fn new(deals: &[Deal]) -> Self {
        let mut places = IndexSet::<&Region>::new();
        let mut buildings = Vec::new();
        // Deals in one building share its name and address, so comparing pointers is enough.
        let mut seen = IndexSet::<_, foldhash::fast::RandomState>::default();
        let mut rows = Vec::with_capacity(deals.len());
        for deal in deals {
            let pointers = (deal.name.as_ptr(), Arc::as_ptr(&deal.address));
            let (building, is_new) = seen.insert_full(pointers);
            if is_new {
                let (place, _) = places.insert_full(&deal.address.place);
                buildings.push((deal.name.clone(), place, deal.address.lot.clone()));
            }
            let details = (deal.floor, deal.built, deal.is_renewal);
            rows.push((
                deal.kind, deal.price, deal.rent, deal.area, deal.month, building, details,
            ));
        }
        Self {
            places: places.into_iter().cloned().collect(),
            buildings,
            rows,
        }
    }

    /// `None` if an index points to nothing.
    fn into_deals(self) -> Option<Vec<Deal>> {
        let mut buildings = Vec::with_capacity(self.buildings.len());
        for (name, place, lot) in self.buildings {
            let place = self.places.get(place)?.clone();
            buildings.push((name, Arc::new(Address { place, lot })));
        }
        let mut deals = Vec::with_capacity(self.rows.len());
        for (kind, price, rent, area, month, building, details) in self.rows {
            let (name, address) = buildings.get(building)?.clone();
            let basics = (kind, price, rent, area, month, name);
            deals.push(deal(basics, details, address));
        }
        Some(deals)
    }
}

fn deal(basics: Basics, details: Details, address: Arc<Address>) -> Deal {
    let (kind, price, rent, area, month, name) = basics;
    let (floor, built, is_renewal) = details;
    Deal {
        price,
        rent,
        area,
        month,
        name,
        kind,
        floor,
        built,
        is_renewal,
        address,
    }
}

/// Reads a [`Table`], or release 1's list.
struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Vec<Deal>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a table or a list of deals")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<Deal>, A::Error> {
        let table = Table::deserialize(MapAccessDeserializer::new(map))?;
        let deals = table.into_deals();
        deals.ok_or_else(|| Error::custom("a stored deal has no building"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Deal>, A::Error> {
        let rows = Vec::<Basics>::deserialize(SeqAccessDeserializer::new(list))?;
        let unknown = Arc::new(Address::default());
        let without_details = |row| deal(row, (None, None, None), unknown.clone());
        Ok(rows.into_iter().map(without_details).collect())
    }
}

pub(super) fn serialize<S: Serializer>(deals: &[Deal], serializer: S) -> Result<S::Ok, S::Error> {
    Table::new(deals).serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<Vec<Deal>>, D::Error> {
    deserializer.deserialize_any(EitherForm).map(Arc::new)
}
