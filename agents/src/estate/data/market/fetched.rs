//! The names of towns and complexes that the API's replies have shown.
//!
//! The API cannot be asked for a name, so these are kept in the store. Once a district has been
//! searched, later messages can name its towns and complexes.

use std::time::Duration;

use stepgraph::store::Item;
use stepgraph::{NodeResult, Store};

use super::complexes::Complexes;
use super::rows::{Market, Places};
use crate::estate::domain::MarketNeed;

const NAMESPACE: [&str; 2] = ["estate", "fetched names"];
const LIFETIME: Duration = Duration::from_secs(90 * 86_400);

/// More than there are districts, for each property type and deal type.
const MAX_ITEMS: usize = 5000;

/// The stored names, an item for each search.
#[derive(Default)]
pub(in crate::estate) struct FetchedNames(Vec<Item>);

impl FetchedNames {
    pub(in crate::estate::data) async fn save(
        store: &Store,
        need: &MarketNeed,
        market: &Market,
    ) -> NodeResult<()> {
        // Searches in two towns of one district fetch the same deals.
        let codes = market.codes().covering(&need.region);
        let first = codes.first().copied().unwrap_or_default();
        let key = format!(
            "{first} {} {:?} {:?}",
            codes.len(),
            need.property,
            need.deal
        );
        let names = (market.places(), market.complexes());
        store.put_for(&NAMESPACE, &key, &names, LIFETIME).await?;
        Ok(())
    }

    pub(in crate::estate::data) async fn load(store: &Store) -> NodeResult<Self> {
        Ok(Self(store.search(&NAMESPACE).limit(MAX_ITEMS).await?))
    }

    /// A text that changes when the names may have.
    pub(in crate::estate) fn revision(&self) -> String {
        let versions: Vec<_> = self
            .0
            .iter()
            .map(|item| (item.key(), item.version()))
            .collect();
        format!("{versions:?}")
    }

    pub(in crate::estate) fn add_to(
        &self,
        places: &mut Places,
        complexes: &mut Complexes,
    ) -> NodeResult<()> {
        for item in &self.0 {
            let (more_places, more_complexes): (Places, Complexes) = item.value()?;
            places.extend(more_places);
            complexes.append(&more_complexes);
        }
        Ok(())
    }
}
