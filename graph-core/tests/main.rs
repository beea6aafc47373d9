//! What the compiler says of likely mistakes, and the order of the modules.

use std::path::Path;

/// `TRYBUILD=overwrite` writes the expected messages anew, as a new compiler may need.
#[test]
fn mistakes_are_reported_at_the_users_own_token() {
    trybuild::TestCases::new().compile_fail("tests/compile/*.rs");
}

fn source(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| source(&entry.unwrap().path()))
            .collect(),
        Err(_) if path.ends_with("tests.rs") => String::new(),
        Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
    }
}

#[test]
fn each_module_uses_only_those_above_it() {
    let declared = include_str!("../src/lib.rs").lines();
    let modules: Vec<_> = declared
        .filter_map(|line| {
            line.trim_start_matches("pub ")
                .strip_prefix("mod ")?
                .strip_suffix(';')
        })
        .collect();
    assert!(modules.len() > 10);
    for (position, module) in modules.iter().enumerate() {
        let text = source(&Path::new("src").join(module))
            + &source(&Path::new("src").join(format!("{module}.rs")));
        let code: String = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        assert!(!code.is_empty(), "`{module}` was not found");
        for later in &modules[position + 1..] {
            assert!(
                !code.contains(&format!("crate::{later}::")),
                "`{module}` uses `{later}`"
            );
        }
        if *module == "machine" {
            assert!(
                !["tokio", "async ", "Clock", "Checkpointer"]
                    .iter()
                    .any(|word| code.contains(word))
            );
        }
    }
}
