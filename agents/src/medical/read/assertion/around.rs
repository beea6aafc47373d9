//! The words that decide a term's status.

/// The words of its sentence on each side of a span's list. Other terms stand in them as runs of
/// `x`, so that the "no" of "no appetite" denies nothing else.
#[derive(Clone, Copy)]
pub(super) struct Around<'t> {
    pub before: &'t str,
    pub after: &'t str,
}
