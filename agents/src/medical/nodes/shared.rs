//! What the nodes find in the run's context.

use std::sync::Arc;

use crate::medical::knowledge::Knowledge;
use crate::medical::state::Consultation;
use crate::medical::wording::Words;
use crate::medical::{Parts, Region};
use crate::memory::Memory;
use crate::model::Chat;

/// The assistant's settings and knowledge. None of it is stored with a thread.
#[derive(Clone)]
pub(in crate::medical) struct Shared {
    pub knowledge: Arc<Knowledge>,
    pub memory: Memory,
    pub model: Option<Chat>,
    pub region: Option<Region>,
    pub parts: Parts,
}

impl Shared {
    pub(in crate::medical) fn words(&self, state: &Consultation) -> Words<'_> {
        Words {
            lexicon: &self.knowledge.lexicon,
            korean: state.korean,
            region: self.region,
        }
    }
}
