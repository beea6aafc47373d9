//! The values that a graph or a run gives to all of its nodes.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// The values that nodes read with [`Context::get`](crate::Context::get), by type. Of two values of
/// one type, the later one counts.
#[derive(Clone, Default)]
pub(crate) struct Extensions(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl Extensions {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        let (_, value) = self.0.iter().rfind(|(id, _)| *id == TypeId::of::<T>())?;
        value.downcast_ref()
    }
}
