//! One reported sale or lease.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::region::Region;

/// Square metres in one 평.
pub(in crate::estate) const PYEONG: f64 = 400.0 / 121.0;

/// Areas are whole numbers of this fraction of a square metre, which is as fine as the files are.
pub(in crate::estate) const AREA_UNIT: f64 = 10_000.0;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub(in crate::estate) enum Property {
    #[default]
    Apartment,
    Rowhouse,
    Officetel,
    House,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::estate) enum DealKind {
    Sale,
    Jeonse,
    Monthly,
}

/// Where a building stands. Two complexes of one name differ in this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::estate) struct Address {
    /// From the province down to the 동 or 리. Empty in evidence that release 1 stored.
    pub place: Region,
    /// The 번지, such as `316` or `602-1`. Empty if the file does not give it.
    pub lot: String,
}

/// A deal. A field that is `None` was missing from its file, so no filter on that field holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::estate) struct Deal {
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
