//! Choosing between the Korean and the English wording.

/// Formats the Korean or the English text.
macro_rules! say {
    ($language:expr, $korean:literal, $english:literal) => {
        match $language {
            $crate::estate::language::Language::Korean => format!($korean),
            $crate::estate::language::Language::English => format!($english),
        }
    };
}
