//! The places and buildings that rows name. Each is worked out once, and its deals share it.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use super::cells;
use super::codes::Codes;
use super::columns::{Cells, Column};
use crate::estate::domain::{Address, Region};

pub(super) struct Building {
    /// An index into [`Buildings::places`].
    pub place: u32,
    pub name: Arc<str>,
    pub address: Arc<Address>,
}

#[derive(Default)]
pub(super) struct Buildings {
    pub codes: Codes,
    pub places: IndexSet<Region>,
    /// A building that two files spell differently is here twice.
    pub all: Vec<Building>,
    /// Indices into `places` and `all`, by the cells as they are written.
    place_by_cells: HashMap<String, u32>,
    building_by_cells: HashMap<String, u32>,
    /// Reused for each row's key.
    key: String,
}

impl Buildings {
    /// The index of a row's building. `None` if its place is unknown.
    pub(super) fn find(&mut self, cells: &Cells<'_>) -> Option<u32> {
        self.key.clear();
        for cell in cells.of_building() {
            if !cell.is_empty() {
                self.key.push_str(cell);
            }
            self.key.push('\t');
        }
        if let Some(known) = self.building_by_cells.get(&self.key) {
            return Some(*known);
        }
        let place = self.place(cells)?;
        let lot = cells::lot(
            &tidy(cells.get(Column::Lot)),
            cells.get(Column::MainLot),
            cells.get(Column::SubLot),
            cells.get(Column::LotKind),
        );
        let address = Address {
            place: self.places[place as usize].clone(),
            lot,
        };
        let index = self.all.len() as u32;
        self.all.push(Building {
            place,
            name: tidy(cells.get(Column::Name)).into(),
            address: Arc::new(address),
        });
        self.building_by_cells.insert(self.key.clone(), index);
        Some(index)
    }

    fn place(&mut self, cells: &Cells<'_>) -> Option<u32> {
        let address = cells.get(Column::Address);
        let district = cells.get(Column::District);
        let town = cells.get(Column::Town);
        let key = format!("{address}\t{district}\t{town}");
        if let Some(known) = self.place_by_cells.get(&key) {
            return Some(*known);
        }
        let mut written = match (address, district) {
            ("", "") => return None,
            ("", district) => format!("서울특별시 {district}"),
            _ => match self.codes.district(address) {
                Some(district) => district.to_string(),
                None => address.into(),
            },
        };
        // Some people add a column with the town that the address already ends in.
        if !written.ends_with(&format!(" {town}")) {
            written = format!("{written} {town}");
        }
        let region = Region::from_address(&tidy(&written))?;
        let index = self.places.insert_full(region).0 as u32;
        self.place_by_cells.insert(key, index);
        Some(index)
    }
}

/// Composes Hangul, and puts the text on one line.
fn tidy(text: &str) -> Cow<'_, str> {
    // In UTF-8, each letter of decomposed Hangul begins with 0xE1.
    let mut bytes = text.as_bytes();
    while let [b' '..=0xE0 | 0xE2.., rest @ ..] = bytes {
        bytes = rest;
    }
    if bytes.is_empty() {
        return text.into();
    }
    let composed = text.nfc().map(|c| if c.is_control() { ' ' } else { c });
    Cow::Owned(composed.collect())
}
