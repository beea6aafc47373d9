//! Where the messages that make up each of sled's pages lie.

use std::collections::BTreeMap;

use super::message::Kind;

/// sled's first two pages hold its own settings, and are no part of the tree.
pub(super) const FIRST_TREE_PAGE: u64 = 2;

/// The live fragments of each page by the page's id, the oldest first.
pub(super) type Pages = BTreeMap<u64, Vec<Fragment>>;

/// One message that is part of a page.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    /// The message's kind, or `None` if it is damaged.
    pub kind: Option<Kind>,
    pub position: u64,
    pub offset: u64,
    pub size: u64,
    /// The number of the file in `blobs` that has the body, if it is not in the log.
    pub blob: Option<u64>,
}

/// Adds a fragment to a page, and forgets those that it replaces.
pub(super) fn add_fragment(pages: &mut Pages, page: u64, fragment: Fragment) {
    let fragments = pages.entry(page).or_default();
    if is_free(fragments) || matches!(fragment.kind, Some(Kind::Page | Kind::Free)) {
        fragments.clear();
    }
    fragments.push(fragment);
}

pub(super) fn is_free(fragments: &[Fragment]) -> bool {
    matches!(fragments, [only] if only.kind == Some(Kind::Free))
}

/// Returns whether the fragments begin with a whole page, to which the others can be applied.
pub(super) fn has_base(fragments: &[Fragment]) -> bool {
    matches!(fragments, [first, ..] if first.kind == Some(Kind::Page))
}
