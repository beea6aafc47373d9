//! `machine` and `progress` only compute: they do not wait, read a clock, draw a random number or do
//! I/O.
//!
//! They may name only what is listed here. The check reads their source alone and does not follow
//! calls, so add to the lists only what is itself pure.

use super::source::{Module, first_segment};

/// The paths that a pure module may use, each with all that lies beneath it.
const ALLOWED_PATHS: &[&str] = &[
    "crate::machine",
    "crate::progress",
    // Plain data.
    "crate::clock::Time",
    "crate::error",
    "crate::record",
    "crate::state",
    "crate::value::Value",
    // These two modules also run nodes, so their items are named one by one.
    "crate::graph::SubgraphView",
    "crate::graph::Topology",
    "crate::node::Goto",
    "crate::node::Jump",
    "crate::node::Next",
    "crate::node::NodeId",
    "crate::node::Pause",
    "crate::node::Payload",
    "crate::node::START",
    "std::borrow",
    "std::cmp",
    "std::collections",
    "std::fmt",
    "std::iter",
    "std::mem",
    "std::ops",
    "std::slice",
    "std::sync::Arc",
];

const ALLOWED_MACROS: &[&str] = &[
    "assert",
    "debug_assert",
    "debug_assert_eq",
    "format",
    "format_args",
    "matches",
    "unreachable",
    "vec",
];

/// Refused wherever they stand, even beneath an allowed path.
const REFUSED_WORDS: &[&str] = &[
    "async",
    "await",
    "extern",
    "static",
    "Checkpointer",
    "Clock",
    "Context",
    "Future",
    "Journal",
    // Their order of iteration is random.
    "HashMap",
    "HashSet",
];

/// What may start a path in lower case without being a crate.
const BUILT_IN_NAMES: &[&str] = &["bool", "char", "clippy", "str", "u8", "u32", "u64", "usize"];

fn is_allowed(path: &str) -> bool {
    let first = first_segment(path);
    // Imported names have been replaced, so this type is the prelude's, a parameter or the module's.
    if first.starts_with(char::is_uppercase) || BUILT_IN_NAMES.contains(&first) {
        return true;
    }
    ALLOWED_PATHS
        .iter()
        .any(|allowed| path == *allowed || path.starts_with(&format!("{allowed}::")))
}

/// Says what `parent` and its children use that the lists do not allow.
fn impurities(parent: &Module) -> Vec<String> {
    let mut found = Vec::new();
    for module in parent.with_descendants() {
        for path in module.absolute_paths() {
            if !is_allowed(&path) {
                found.push(format!("`{}` uses `{path}`", module.path));
            }
        }
        for name in &module.macro_calls {
            if !ALLOWED_MACROS.contains(&name.as_str()) {
                found.push(format!("`{}` uses `{name}!`", module.path));
            }
        }
        for word in &module.words {
            if REFUSED_WORDS.contains(&word.as_str()) {
                found.push(format!("`{}` uses `{word}`", module.path));
            }
        }
    }
    found
}

fn assert_pure(name: &str) {
    let root = Module::read_crate();
    let module = root.child(name).expect("a module of the crate");
    let found = impurities(module);
    assert!(
        found.is_empty(),
        "{}\nWhat is pure may join the lists in {}.",
        found.join("\n"),
        file!()
    );
}

#[test]
fn the_machine_is_pure() {
    assert_pure("machine");
}

#[test]
fn the_rules_of_progress_are_pure() {
    assert_pure("progress");
}

#[test]
fn impure_code_is_refused() {
    let samples = [
        ("use std::fs;", "std::fs"),
        ("use std::{mem, io::Write};", "std::io::Write"),
        ("use std::net as collections;", "std::net"),
        ("use std::*;", "std"),
        ("use std::sync::Mutex;", "std::sync::Mutex"),
        ("use tokio::sync::Notify;", "tokio::sync::Notify"),
        ("use crate::{error::Error, random};", "crate::random"),
        ("use crate::SystemClock;", "crate::SystemClock"),
        ("use crate::node::*;", "crate::node"),
        ("use crate::records::Log;", "crate::records::Log"),
        ("use super::log::Journal;", "crate::log::Journal"),
        ("mod inner { use super::super::clock; }", "crate::clock"),
        ("use crate::record::Checkpointer;", "Checkpointer"),
        ("use std::collections::HashMap;", "HashMap"),
        ("fn f(_: &dyn Clock) {}", "Clock"),
        ("fn f(_: &Context) {}", "Context"),
        ("fn f(_: Vec<std::time::Instant>) {}", "std::time::Instant"),
        ("fn f() { use std::thread; }", "std::thread"),
        ("fn f() { ::std::process::id(); }", "std::process::id"),
        ("fn f() { fastrand::u64(..); }", "fastrand::u64"),
        ("fn f() { vec![std::env::args(); 2]; }", "std::env::args"),
        ("fn f() { println!(); }", "println!"),
        ("fn f() { vec![dbg!(1)]; }", "dbg!"),
        ("thread_local! {}", "thread_local!"),
        ("#[tracing::instrument] fn f() {}", "tracing::instrument"),
        ("async fn f() {}", "async"),
        ("fn f() { async {}; }", "async"),
        ("fn f() { async || 1; }", "async"),
        ("fn f() { vec![g().await]; }", "await"),
        ("static COUNT: u32 = 0;", "static"),
        ("extern crate tokio as Pure;", "extern"),
    ];
    for (code, culprit) in samples {
        let found = impurities(&Module::parse("crate::machine", code)).join("\n");
        let expected = format!("uses `{culprit}`");
        assert!(found.contains(&expected), "{code} gave: {found}");
    }
}

#[test]
fn pure_code_is_accepted() {
    let code = r#"
        //! No tokio, no Clock and nothing async.
        use std::{collections::BTreeSet, mem};
        use crate::state::State;

        mod inner { use super::*; }

        fn f<S: State>(set: &mut BTreeSet<u32>, name: &'static str) -> S::Update {
            assert!(if !(set.is_empty()) { true } else { name != "std::fs" });
            inner::g(mem::take(set), u32::MAX, Vec::new())
        }

        #[cfg(test)]
        mod tests { use std::time::Instant; }
    "#;
    let found = impurities(&Module::parse("crate::machine", code));
    assert!(found.is_empty(), "{found:?}");
}
