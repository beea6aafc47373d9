//! What a thread keeps of its messages: the subject of the talk, and the reading of the last one.

use serde::{Deserialize, Serialize};

use crate::estate::Intent;
use crate::estate::domain::{
    Bounds, Conditions, DealKind, LoanKind, Property, Region, Target, View,
};
use crate::estate::finance::Figures;
use crate::estate::law::Question;
use crate::estate::lease::Lease;
use crate::estate::text::Language;

/// What the conversation is about, for follow-ups to inherit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Focus {
    pub intent: Intent,
    regions: Vec<Region>,
    complexes: Vec<Target>,
    /// Places within the targets that are left out.
    pub excluded: Vec<Target>,
    pub property: Property,
    pub deal: Option<DealKind>,
    conditions: Conditions,
    /// The conditions of a thread from release 1.
    #[serde(skip_serializing_if = "is_open")]
    bounds: Bounds,
    pub view: View,
    pub loan: Option<LoanKind>,
    /// The person's own figures, for risk and loans.
    pub figures: Figures,
    /// The deposit and rent of a lease that is being drafted.
    pub amount: Option<u64>,
    pub rent: Option<u64>,
    /// Whether the last loan question was about the targets.
    pub loan_is_placed: bool,
    /// The last question of law.
    pub question: Option<Question>,
    /// The lease under review.
    pub lease: Option<Lease>,
    /// What "this price" means.
    pub last_mean: Option<u64>,
    /// Whether the last question waits for its place to be named.
    pub awaits_place: bool,
    /// The places from which the person was asked to choose.
    pub choices: Vec<Target>,
    /// In a thread from release 1, a message that waits for a place where it has `@`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unplaced: Option<String>,
}

fn is_open(bounds: &Bounds) -> bool {
    bounds.is_open()
}

impl Focus {
    /// The places and complexes that the talk is about.
    pub(in crate::estate) fn targets(&self) -> Vec<Target> {
        let places = self.regions.iter().cloned().map(Target::from);
        places.chain(self.complexes.iter().cloned()).collect()
    }

    pub(super) fn set_targets(&mut self, targets: Vec<Target>) {
        let (complexes, places): (_, Vec<_>) = targets
            .into_iter()
            .partition(|target| target.complex.is_some());
        self.complexes = complexes;
        self.regions = places.into_iter().map(|place| place.region).collect();
    }

    pub(in crate::estate) fn conditions(&self) -> Conditions {
        if self.bounds.is_open() {
            self.conditions.clone()
        } else {
            Conditions::from_bounds(self.bounds)
        }
    }

    pub(super) fn set_conditions(&mut self, conditions: Conditions) {
        self.conditions = conditions;
        self.bounds = Bounds::default();
    }

    /// What a user's next conversation begins with. It holds none of their own figures.
    pub(in crate::estate) fn interest(&self) -> Self {
        Self {
            regions: self.regions.clone(),
            complexes: self.complexes.clone(),
            property: self.property,
            deal: self.deal,
            ..Self::default()
        }
    }
}

/// How the last message was read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::estate) struct Understanding {
    pub intent: Intent,
    pub language: Language,
    /// Whether the answer assesses the deposit's risk, and the yield.
    pub risk: bool,
    pub invest: bool,
    /// Whether it asks a question of law, which is then the focus's.
    pub legal: bool,
    /// Whether it asks for prices. Otherwise they are only context.
    pub market: bool,
    /// The kinds of deal that it asks about besides the focus's.
    pub other_deals: Vec<DealKind>,
    /// The person's words that are not applied.
    pub unapplied: Vec<String>,
    /// Those of them that are names which the data does not know.
    pub unknown_names: Vec<String>,
    /// Whether the answer has to ask for a place.
    pub asks_place: bool,
}
