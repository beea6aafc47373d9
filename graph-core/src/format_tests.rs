//! Every tag of every stored table has pinned bytes.
//!
//! The samples and files that a release has pinned never change. A new tag gets a new file.

use std::path::Path;

use crate::test_support::tags;
use crate::{engine, flow, log};

#[test]
fn every_stored_tag_has_pinned_bytes() {
    let pinned = tags::written_by(|| {
        log::tests::check_pinned_records();
        log::format_tests::check_pinned_summaries();
        log::format_tests::check_pinned_inbox();
        flow::format_tests::check_pinned_line();
        engine::format_tests::check_pinned_queue();
        engine::format_tests::check_pinned_schedule();
    });
    let declared = tags::declared_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let unpinned: Vec<_> = declared.difference(&pinned).collect();
    assert!(unpinned.is_empty(), "no fixture has {unpinned:?}");
    assert_eq!(pinned, declared, "a table was not found in the source");
}
