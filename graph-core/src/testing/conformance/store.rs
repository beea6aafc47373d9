//! The rules for a store's back end. Each assertion's message states the rule that it checks.

use super::atomic;
use super::data::{random_bytes, time_at};
use crate::error::Result;
use crate::record::Id;
use crate::store::StoreBackend;

/// Checks that a store's back end keeps, scans, sweeps and removes values as the store expects,
/// and that its conditional writes and watches work if it has them.
///
/// # Panics
///
/// Panics at the first rule that the back end breaks, with a message that names the rule.
pub async fn check_store(store: &impl StoreBackend) {
    let suite = Suite::new(store);
    suite.run().await.expect("no call should fail");
    let suite = atomic::Suite::new(store);
    suite.run().await.expect("no call should fail");
}

/// The back end under test, and the keys that the checks use.
///
/// The checks run in order, and each relies on the values that those before it left.
struct Suite<'a> {
    store: &'a dyn StoreBackend,
    /// Begins every key, and is random so that no other data in the database is touched.
    prefix: Vec<u8>,
    /// The keys in byte order. They have zero bytes, are prefixes of one another, are not all
    /// UTF-8, and come close to the limit of length.
    keys: [Vec<u8>; 8],
}

impl<'a> Suite<'a> {
    fn new(store: &'a dyn StoreBackend) -> Self {
        let prefix = format!("conformance-{}\x01", Id::random()).into_bytes();
        let names: [&[u8]; 8] = [
            b"a",
            b"a\0",
            b"a\0\0",
            b"a\0b",
            b"a\x01",
            b"ab",
            "é".as_bytes(),
            &[0xF0; 350],
        ];
        let keys = names.map(|name| [&prefix, name].concat());
        Self {
            store,
            prefix,
            keys,
        }
    }

    async fn run(&self) -> Result<()> {
        self.values_of_any_size_come_back().await?;
        self.scans_are_ordered_and_bounded().await?;
        self.a_sweep_removes_what_has_expired().await?;
        self.remove_takes_one_key().await
    }

    async fn values_of_any_size_come_back(&self) -> Result<()> {
        // With its expiry time, a value of 4088 bytes just fills one of sled's chunks.
        let sizes = [1, 4088, 4089, 9000, 300_000, 2, 3, 4];
        // The keys are put in reverse, so that a scan in the order of insertion would be wrong.
        for (key, size) in self.keys.iter().zip(sizes).rev() {
            assert_eq!(self.store.get(key).await?, None, "a new key has no value");
            self.store.put(key, random_bytes(size), None).await?;
            let stored = self.store.get(key).await?;
            assert!(
                stored == Some(random_bytes(size)),
                "values of any size come back"
            );
        }
        Ok(())
    }

    async fn scans_are_ordered_and_bounded(&self) -> Result<()> {
        let keys = &self.keys;
        // This key has the largest value so far.
        self.store.put(&keys[4], vec![7], None).await?;

        let end = [&self.prefix[..], b"\xFF"].concat();
        let all = self.store.scan(&self.prefix, &end, usize::MAX).await?;
        let scanned_keys = all.iter().map(|(key, _)| key);
        assert!(scanned_keys.eq(keys), "a scan is in byte order");
        let (_, replaced_value) = &all[4];
        assert_eq!(
            *replaced_value,
            [7],
            "a shorter value replaces a longer one"
        );

        let bounded = self.store.scan(&keys[1], &keys[3], 9).await?;
        assert!(bounded == all[1..3], "a scan has its start but not its end");
        let limited = self.store.scan(&keys[1], &keys[6], 3).await?;
        assert!(limited == all[1..4], "a scan has a limit");
        Ok(())
    }

    async fn a_sweep_removes_what_has_expired(&self) -> Result<()> {
        let keys = &self.keys;
        let now = time_at(5);
        let later = time_at(6);
        self.store.put(&keys[0], vec![1], Some(now)).await?;
        self.store.put(&keys[1], vec![1], Some(later)).await?;
        // Putting a key again without an expiry time must cancel the earlier one.
        self.store.put(&keys[2], vec![1], Some(now)).await?;
        self.store.put(&keys[2], vec![1], None).await?;

        let removed = self.store.sweep(now).await?;
        assert_eq!(removed, 1, "a sweep removes what has expired, and no more");
        Ok(())
    }

    /// Also cleans up, by removing every key that the sweep left.
    async fn remove_takes_one_key(&self) -> Result<()> {
        let swept_key_existed = self.store.remove(&self.keys[0]).await?;
        assert!(
            !swept_key_existed,
            "remove reports a key that was not there"
        );
        for key in &self.keys[1..] {
            let existed = self.store.remove(key).await?;
            assert!(
                existed,
                "remove reports a key that was there, and takes no other"
            );
            assert_eq!(
                self.store.get(key).await?,
                None,
                "a removed key has no value"
            );
        }
        Ok(())
    }
}
