//! What the compiler says of likely mistakes, and the rules that the source keeps to.

mod structure;

/// `TRYBUILD=overwrite` writes the expected messages anew, as a new compiler may need.
#[test]
fn mistakes_are_reported_at_the_users_own_token() {
    trybuild::TestCases::new().compile_fail("tests/compile/*.rs");
}
