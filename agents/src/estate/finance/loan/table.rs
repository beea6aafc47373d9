//! The dated table of mortgage limits, built in or from the data folder.

use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::Deserialize;
use stepgraph::{NodeError, NodeResult};

use crate::estate::domain::Region;

/// The file in the data folder that replaces the built-in table.
const FILE: &str = "loan_limits.json";
const MAX_BYTES: u64 = 1 << 20;

/// The limits for a buyer with no other home.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::estate) struct Limits {
    /// Of the measures, as 2025-10-15.
    pub(super) date: String,
    /// The percentage of income that payments may take.
    pub(super) dsr: f64,
    /// The first that holds a place counts.
    zones: Vec<Zone>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Zone {
    pub name: String,
    pub english_name: Option<String>,
    /// Addresses from the province down. With none, the zone is everywhere else.
    #[serde(default)]
    places: Vec<String>,
    /// The percentage of the price that may be lent.
    pub share: f64,
    #[serde(default)]
    caps: Vec<Cap>,
    /// The points added to the rate when income is tested.
    pub stress: f64,
    pub longest_years: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cap {
    /// The highest price that it holds for, included.
    up_to: Option<u64>,
    cap: u64,
}

impl Limits {
    /// The folder's table, or else the built-in one. The error names the file and what is wrong.
    pub(in crate::estate) fn load(folder: Option<&Path>) -> Result<Self, String> {
        let load = || {
            let own = folder.map(read_file).transpose()?.flatten();
            let text = own.as_deref().unwrap_or(include_str!("limits.json"));
            let limits: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
            limits.check()?;
            Ok(limits)
        };
        load().map_err(|error: NodeError| format!("{FILE}: {error}"))
    }

    fn check(&self) -> Result<(), String> {
        if self.date.trim().is_empty() || self.zones.is_empty() {
            return Err("needs a date and at least one zone".into());
        }
        if !(1.0..=100.0).contains(&self.dsr) {
            return Err("dsr must be a percentage from 1 to 100".into());
        }
        self.zones.iter().try_for_each(Zone::check)
    }

    /// The zones that a home in `region` may be in: several for 경기도, and all for no known place.
    pub(super) fn zones(&self, region: Option<&Region>) -> Vec<&Zone> {
        let Some(region) = region.and_then(|region| Region::from_address(&region.to_string()))
        else {
            return self.zones.iter().collect();
        };
        let mut zones = Vec::new();
        for zone in &self.zones {
            let places: Vec<_> = zone
                .places
                .iter()
                .filter_map(|place| Region::from_address(place))
                .collect();
            if places.is_empty() || places.iter().any(|place| place.contains(&region)) {
                zones.push(zone);
                break;
            }
            if places.iter().any(|place| region.contains(place)) {
                zones.push(zone);
            }
        }
        zones
    }

    /// The zone for all places that no other names.
    pub(super) fn elsewhere(&self) -> Vec<&Zone> {
        self.zones
            .iter()
            .filter(|zone| zone.places.is_empty())
            .take(1)
            .collect()
    }
}

/// Returns `None` if the folder has no table.
fn read_file(folder: &Path) -> NodeResult<Option<String>> {
    let file = match std::fs::File::open(folder.join(FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let mut text = String::new();
    if file.take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_BYTES {
        return Err("is larger than 1 MiB".into());
    }
    Ok(Some(text))
}

impl Zone {
    fn check(&self) -> Result<(), String> {
        let name = &self.name;
        let has_valid_share = self.share == 0.0 || (1.0..=100.0).contains(&self.share);
        if !has_valid_share || !(0.0..=20.0).contains(&self.stress) {
            return Err(format!(
                "{name}: share must be 0 or from 1 to 100, and stress from 0 to 20"
            ));
        }
        if !self
            .caps
            .is_sorted_by_key(|cap| cap.up_to.unwrap_or(u64::MAX))
        {
            return Err(format!("{name}: caps must be in rising order of up_to"));
        }
        for place in &self.places {
            if Region::from_address(place).is_none() {
                return Err(format!("{name}: `{place}` does not begin with a province"));
            }
        }
        Ok(())
    }

    /// The most that may be lent on a home of this price, whatever the share.
    pub(super) fn cap(&self, price: u64) -> Option<u64> {
        let cap = self
            .caps
            .iter()
            .find(|cap| cap.up_to.is_none_or(|top| price <= top));
        cap.map(|cap| cap.cap)
    }
}
