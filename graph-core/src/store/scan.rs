//! Reading all the items below a prefix, a page at a time.

use super::backend::StoreBackend;
use super::item::Item;
use super::key::{key_after, prefix_end};
use crate::error::Result;

/// How many items a scan asks of the back end at a time.
const PAGE_SIZE: usize = 256;

/// Calls `visit` with each encoded key that starts with `prefix` and with its item, expired or not,
/// in the order of the keys, until `visit` returns `false`.
pub(super) async fn visit_all(
    backend: &dyn StoreBackend,
    prefix: &[u8],
    mut visit: impl FnMut(&[u8], Item) -> bool,
) -> Result<()> {
    let end = prefix_end(prefix);
    let mut start = prefix.to_vec();
    loop {
        let page = backend.scan(&start, &end, PAGE_SIZE).await?;
        for (encoded_key, bytes) in &page {
            let wants_more = visit(encoded_key, Item::decode(encoded_key, bytes)?);
            if !wants_more {
                return Ok(());
            }
        }
        if page.len() < PAGE_SIZE {
            return Ok(());
        }
        let (last_key, _) = &page[PAGE_SIZE - 1];
        start = key_after(last_key);
    }
}
