//! The formats, as bincode's decoding contexts: `Decode<V1>` reads format 1.

use bincode::error::DecodeError;

/// Format 1, which stores every struct's fields by position.
pub(crate) struct V1;

/// Format 2, which tags the fields of every struct that may grow.
pub(crate) struct V2;

/// What a decoder reports for a tag that its table lacks.
pub(super) const UNKNOWN_TAG: &str = "an unknown field or variant";

impl V2 {
    #[cold]
    pub(crate) fn unknown_tag() -> DecodeError {
        DecodeError::Other(UNKNOWN_TAG)
    }

    /// Whether a field holds its default, and so is left out.
    #[inline(always)]
    pub(crate) fn is_left_out<T: Default + PartialEq>(field: &T) -> bool {
        *field == T::default()
    }
}
