//! The names under which a task records its work.

use std::fmt::Display;

/// Names a step, wait or call within one task: `"price"`, or `("draft", round)` in a loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) String);

impl From<&str> for Key {
    fn from(key: &str) -> Self {
        Self(key.into())
    }
}

impl From<String> for Key {
    fn from(key: String) -> Self {
        Self(key)
    }
}

impl<A: Display, B: Display> From<(A, B)> for Key {
    fn from((a, b): (A, B)) -> Self {
        Self(format!("{a}/{b}"))
    }
}

impl<A: Display, B: Display, C: Display> From<(A, B, C)> for Key {
    fn from((a, b, c): (A, B, C)) -> Self {
        Self(format!("{a}/{b}/{c}"))
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
