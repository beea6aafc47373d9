//! Where the user is, which decides whom they are told to call.

/// A country whose emergency numbers the assistant knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Region {
    /// 119 for an ambulance or a poisoning, 109 in a crisis, and 112 for the police.
    Korea,
    /// 911, 988 in a crisis, and Poison Control.
    UnitedStates,
}
