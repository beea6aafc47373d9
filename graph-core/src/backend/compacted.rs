//! What compacting a database reports.

/// The size of a database before and after its compaction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compacted {
    /// How many bytes the database took before it was compacted.
    pub before: u64,
    /// How many bytes the database takes now.
    pub after: u64,
}
