//! Each top-level module uses only those that `lib.rs` declares above it.

use super::source::{Module, first_segment};

/// Says where a module of the crate `root` uses one that is declared after it.
fn uses_of_later_modules(root: &Module) -> Vec<String> {
    let mut found = Vec::new();
    for (position, layer) in root.children.iter().enumerate() {
        let later_layers = &root.children[position + 1..];
        for module in layer.with_descendants() {
            for path in module.absolute_paths() {
                if later_layers.iter().any(|later| reaches(root, &path, later)) {
                    found.push(format!("`{}` uses `{path}`", module.path));
                }
            }
        }
    }
    found
}

/// Whether the absolute `path` leads into `layer`, directly or through a re-export in `lib.rs`.
fn reaches(root: &Module, path: &str, layer: &Module) -> bool {
    // A glob or an alias of the root brings every layer within reach.
    if path == "crate" {
        return true;
    }
    let Some(from_root) = path.strip_prefix("crate::") else {
        return false;
    };
    let name = first_segment(from_root);
    if root.child(name).is_some() {
        return name == layer.name();
    }
    root.imports.iter().any(|reexport| {
        let source = reexport.path.trim_start_matches("crate::");
        let source = source.trim_start_matches("self::");
        let may_give_name = reexport.name == name || reexport.name == "*";
        may_give_name && first_segment(source) == layer.name()
    })
}

#[test]
fn each_module_uses_only_those_above_it() {
    let root = Module::read_crate();
    assert!(root.child("runtime").is_some());
    let found = uses_of_later_modules(&root);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

/// A crate of three layers, with `code` in the middle one.
fn sample(code: &str) -> Module {
    let source = format!("mod low {{}} mod middle {{ {code} }} mod high {{}} pub use high::Top;");
    Module::parse("crate", &source)
}

#[test]
fn a_use_of_a_later_module_is_found_however_it_is_written() {
    for code in [
        "use crate::high::Top;",
        "use crate::high;",
        "use crate::{low::Bottom, high::{Top}};",
        "use crate::high::*;",
        "use crate::Top;",
        "use crate::*;",
        "use super::high::Top;",
        "mod inner { use super::super::high::Top; }",
        "fn f(_: Vec<crate::high::Top>) {}",
        "fn f() { vec![crate::high::Top::new()]; }",
    ] {
        assert_eq!(uses_of_later_modules(&sample(code)).len(), 1, "{code}");
    }
}

#[test]
fn earlier_modules_comments_and_tests_may_be_used() {
    for code in [
        "use crate::{low::Bottom, middle::Own};",
        "mod high {} mod inner { use super::high::Own; }",
        "/// See [`crate::high::Top`].\nfn f() {}",
        "#[cfg(test)] mod tests { use crate::high::Top; }",
    ] {
        assert!(uses_of_later_modules(&sample(code)).is_empty(), "{code}");
    }
}
