//! What the phases of a reading hand to each other: the sums, and the message's setting.

use std::ops::Range;

use super::lexicon::Class;
use super::scan::Scan;
use crate::estate::finance::figures::{Figures, Role};

/// A smaller income is a month's, and a smaller sum is no loan and no price.
pub(super) const LEAST_LARGE: u64 = 10_000_000;

/// A sum and what it is.
#[derive(Clone, Debug)]
pub(super) struct Stated {
    pub role: Option<Role>,
    pub won: u64,
    pub span: Range<usize>,
    /// The index of its label.
    pub label: Option<usize>,
    /// It is the figure being corrected, as 1억 is in "1억이 아니라 2억".
    pub rejected: bool,
    /// It is known for what it is, and no formula uses it: a fee, or a lien's unpaid balance.
    pub aside: bool,
}

impl Stated {
    pub(super) fn label_class(&self, scan: &Scan<'_>) -> Option<Class> {
        self.label.map(|at| scan.labels[at].class)
    }

    /// Whether it has a role, or is known to need none.
    pub(super) fn is_explained(&self) -> bool {
        self.role.is_some() || self.aside
    }

    /// Whether it has no role, and was not taken back.
    pub(super) fn is_unplaced(&self) -> bool {
        self.role.is_none() && !self.rejected
    }
}

/// What the message is about, and what came before it.
pub(super) struct Setting<'a> {
    pub earlier: &'a Figures,
    pub risk: bool,
    pub loan: bool,
    /// Whether the last turn had the same subject.
    pub goes_on: bool,
}
