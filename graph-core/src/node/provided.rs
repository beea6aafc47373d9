//! The values that a part of a node hands to the code and the graphs that it runs.

use std::any::Any;
use std::sync::Arc;

/// What [`Context::with_value`](crate::Context::with_value) has added, the latest first.
///
/// It is a list whose tail is shared, so adding a value changes no other context.
#[derive(Clone, Default)]
pub(crate) struct Provided(Option<Arc<Link>>);

struct Link {
    value: Box<dyn Any + Send + Sync>,
    earlier: Provided,
}

impl Provided {
    pub(super) fn with<T: Send + Sync + 'static>(&self, value: T) -> Self {
        Self(Some(Arc::new(Link {
            value: Box::new(value),
            earlier: self.clone(),
        })))
    }

    pub(super) fn get<T: 'static>(&self) -> Option<&T> {
        let mut links = std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref());
        links.find_map(|link| link.value.downcast_ref())
    }
}
