//! What the compiler says of likely mistakes with the agents' macros. The runtime's are tested with it.

/// `TRYBUILD=overwrite` writes the expected messages anew, as a new compiler may need.
#[test]
fn mistakes_are_reported_at_the_users_own_token() {
    trybuild::TestCases::new().compile_fail("tests/compile/*.rs");
}
