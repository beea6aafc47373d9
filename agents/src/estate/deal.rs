//! One reported sale or lease, and how lists of them are stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::region::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum DealKind {
    Sale,
    Jeonse,
    Monthly,
}

/// Where a building stands. Two complexes of one name differ in this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Address {
    /// From the province down to the 동 or 리. Empty in evidence that release 1 stored.
    pub place: Region,
    /// The 번지, such as `316` or `602-1`. Empty if the file does not give it.
    pub lot: String,
}

/// A deal. A field that is `None` was missing from its file, so no filter on that field holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deal {
    /// The price, or a lease's deposit, in won. It is first so that deals sort cheapest first.
    pub price: u64,
    pub rent: u64,
    /// The exclusive area, in ten-thousandths of a square metre.
    pub area: u64,
    /// As 202605.
    pub month: u32,
    /// The complex or building, as the file spells it. It may be empty.
    pub name: Arc<str>,
    pub kind: DealKind,
    /// Under 1 in a basement.
    pub floor: Option<i16>,
    /// The year in which the building was finished.
    pub built: Option<u16>,
    /// 계약구분: whether a lease renews an earlier one. Sales have none, and many leases do not say.
    pub is_renewal: Option<bool>,
    pub address: Arc<Address>,
}

/// Stores a list of deals, for `#[serde(with)]`.
///
/// A thread holds thousands, so each building is written once and each deal is a tuple that points
/// to its building. Release 1 stored a plain list of six-item tuples, which still loads.
pub(super) mod stored {
    use std::sync::Arc;

    use indexmap::IndexSet;
    use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
    use serde::de::{Error, MapAccess, SeqAccess, Visitor};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Address, Deal, DealKind, Region};

    /// The kind, price, rent, area, month and name.
    type OldRow = (DealKind, u64, u64, u64, u32, Arc<str>);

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
                let (floor, built, is_renewal) = details;
                deals.push(Deal {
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
                });
            }
            Some(deals)
        }
    }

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
            let rows = Vec::<OldRow>::deserialize(SeqAccessDeserializer::new(list))?;
            let unknown = Arc::new(Address::default());
            let deal = |(kind, price, rent, area, month, name)| Deal {
                price,
                rent,
                area,
                month,
                name,
                kind,
                floor: None,
                built: None,
                is_renewal: None,
                address: unknown.clone(),
            };
            Ok(rows.into_iter().map(deal).collect())
        }
    }

    pub(in crate::estate) fn serialize<S: Serializer>(
        deals: &[Deal],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        Table::new(deals).serialize(serializer)
    }

    pub(in crate::estate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<Vec<Deal>>, D::Error> {
        deserializer.deserialize_any(EitherForm).map(Arc::new)
    }
}
