//! The names of the complexes and buildings that have deals, with their addresses.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};

use crate::estate::domain::{Property, Region};

/// In the order of their discriminants.
pub(super) const PROPERTIES: [Property; 4] = [
    Property::Apartment,
    Property::Rowhouse,
    Property::Officetel,
    Property::House,
];

/// Every named building. There are tens of thousands, and a process may load them for a single
/// turn, so they are kept as one text and not as a string each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::estate) struct Complexes {
    places: Vec<Region>,
    /// A line for each: the place's index, the property type's index, deals, lot and name.
    lines: String,
}

/// One name at one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::estate) struct Complex<'a> {
    /// As in `Deal::name`.
    pub name: &'a str,
    /// As in `Address`.
    pub place: &'a Region,
    pub lot: &'a str,
    pub property: Property,
    /// How many rows the files have for it, of all deal types.
    pub deals: usize,
}

impl Complexes {
    pub(super) fn new(places: Vec<Region>) -> Self {
        Self {
            places,
            lines: String::new(),
        }
    }

    /// Neither `lot` nor `name` may hold a tab or a line break.
    pub(super) fn add(
        &mut self,
        place: usize,
        property: Property,
        deals: usize,
        lot: &str,
        name: &str,
    ) {
        let property = property as usize;
        // Writing to a string cannot fail.
        let _ = writeln!(self.lines, "{place}\t{property}\t{deals}\t{lot}\t{name}");
    }

    pub(super) fn append(&mut self, other: &Self) {
        let offset = self.places.len();
        self.places.extend_from_slice(&other.places);
        for line in other.lines.split_terminator('\n') {
            if let Some((place, rest)) = line.split_once('\t')
                && let Ok(place) = place.parse::<usize>()
            {
                let _ = writeln!(self.lines, "{}\t{rest}", offset + place);
            }
        }
    }

    /// All of them. [`Self::named`] is much quicker for finding a few.
    pub(in crate::estate) fn iter(&self) -> impl Iterator<Item = Complex<'_>> {
        self.named(|_| true)
    }

    /// Those whose name `is_wanted` accepts.
    pub(in crate::estate) fn named(
        &self,
        mut is_wanted: impl FnMut(&str) -> bool,
    ) -> impl Iterator<Item = Complex<'_>> {
        self.lines.split_terminator('\n').filter_map(move |line| {
            let (head, name) = line.rsplit_once('\t')?;
            if !is_wanted(name) {
                return None;
            }
            let mut fields = head.split('\t');
            let mut number = || fields.next()?.parse::<usize>().ok();
            let place = number()?;
            let property = number()?;
            let deals = number()?;
            Some(Complex {
                name,
                place: self.places.get(place)?,
                lot: fields.next()?,
                property: *PROPERTIES.get(property)?,
                deals,
            })
        })
    }
}
