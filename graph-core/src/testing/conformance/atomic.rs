//! The rules for what a store's back end may leave to the default methods: conditional writes,
//! watches, and sweeps of a range. One that keeps the defaults passes them.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::data::{random_bytes, time_at};
use crate::error::{ErrorKind, Result};
use crate::record::Id;
use crate::store::{AtomicWrite, StoreBackend, Watch};

/// How long a change may take to arrive before it counts as never reported.
const PATIENCE: Duration = Duration::from_secs(60);

/// The back end under test, and three keys in byte order. Each check leaves them without values.
pub(super) struct Suite<'a> {
    store: &'a dyn StoreBackend,
    keys: [Vec<u8>; 3],
}

impl<'a> Suite<'a> {
    pub(super) fn new(store: &'a dyn StoreBackend) -> Self {
        let prefix = Id::random();
        let keys = ["a", "a\0", "b"].map(|name| format!("conformance-{prefix}\x01{name}").into());
        Self { store, keys }
    }

    pub(super) async fn run(&self) -> Result<()> {
        self.a_sweep_of_a_range_takes_what_has_expired_there()
            .await?;
        let has_write_if = self.write_if_works_or_is_refused().await?;
        if has_write_if {
            self.a_write_is_all_or_nothing().await?;
            self.of_rivals_one_wins().await?;
        }
        self.puts_are_reported_once().await?;
        self.watches_see_changes(has_write_if).await
    }

    async fn a_sweep_of_a_range_takes_what_has_expired_there(&self) -> Result<()> {
        let [a, b, c] = &self.keys;
        self.store.put(a, vec![1], Some(time_at(5))).await?;
        self.store.put(b, vec![2], Some(time_at(6))).await?;
        self.store.sweep_range(a, c, time_at(5)).await?;
        let rule = "a sweep of a range takes what has expired there";
        assert_eq!(self.values().await?, [None, Some(vec![2]), None], "{rule}");
        self.clear().await
    }

    /// Returns whether the back end implements `write_if`.
    async fn write_if_works_or_is_refused(&self) -> Result<bool> {
        let key = &self.keys[0];
        let mut write = AtomicWrite::new();
        write.put(key, vec![1], None);
        let result = self.store.write_if(&write).await;
        let existed = self.store.remove(key).await?;
        match result {
            Err(error) if error.kind() == ErrorKind::Usage => {
                assert!(!existed, "a write that is refused changes nothing");
                Ok(false)
            }
            result => {
                assert!(result? && existed, "a write with no conditions is made");
                Ok(true)
            }
        }
    }

    async fn a_write_is_all_or_nothing(&self) -> Result<()> {
        let [a, b, c] = &self.keys;
        let large = random_bytes(20_000);
        self.store.put(b, large.clone(), None).await?;

        let mut write = AtomicWrite::new();
        write.put(a, vec![1], Some(time_at(5)));
        write.remove(b);
        let unmet = [(b, None), (b, Some(vec![9])), (c, Some(Vec::new()))];
        for (key, value) in unmet {
            let mut write = write.clone();
            write.expect(key, value);
            let is_written = self.store.write_if(&write).await?;
            assert!(!is_written, "one unmet condition refuses a write");
            let is_unchanged = self.values().await? == [None, Some(large.clone()), None];
            assert!(is_unchanged, "a refused write changes nothing");
        }

        write.expect(a, None);
        write.expect(b, Some(large));
        write.expect(c, None);
        let is_written = self.store.write_if(&write).await?;
        assert!(is_written, "a write whose conditions hold is made");
        let rule = "a write makes all of its changes, and no others";
        assert_eq!(self.values().await?, [Some(vec![1]), None, None], "{rule}");

        let mut test_only = AtomicWrite::new();
        test_only.expect(a, Some(vec![1]));
        let is_written = self.store.write_if(&test_only).await?;
        let is_kept = self.store.get(a).await?.is_some();
        assert!(is_written && is_kept, "a condition changes nothing");

        let swept = self.store.sweep(time_at(5)).await?;
        assert_eq!(swept, 1, "a write sets the time of expiry");
        Ok(())
    }

    /// Each rival puts one key on condition that all are absent, so they conflict over keys that
    /// they only test as well as over those that they change.
    async fn of_rivals_one_wins(&self) -> Result<()> {
        for _ in 0..10 {
            let mut rivals = Vec::new();
            for (number, key) in (0..9).zip(self.keys.iter().cycle()) {
                let mut write = AtomicWrite::new();
                for absent in &self.keys {
                    write.expect(absent, None);
                }
                write.put(key, vec![number], None);
                rivals.push(write);
            }
            let writes = rivals.iter().map(|write| self.store.write_if(write));
            let results = try_join_all(writes).await?;
            let winners = (0..9).filter(|&number| results[usize::from(number)]);
            let winners: Vec<_> = winners.map(|number| vec![number]).collect();
            assert_eq!(winners.len(), 1, "exactly one of several writers wins");
            let stored: Vec<_> = self.values().await?.into_iter().flatten().collect();
            assert_eq!(stored, winners, "only its value stays");
            self.clear().await?;
        }
        Ok(())
    }

    async fn puts_are_reported_once(&self) -> Result<()> {
        let [a, b, c] = &self.keys;
        self.store.put(b, vec![1], None).await?;
        // Only stepgraph's own back ends keep track of puts. Searches in the others use no index.
        let Some(mut puts) = self.store.puts_since(a, None).await? else {
            return self.clear().await;
        };
        assert_eq!(puts.keys, None, "with no cursor, every key is to be read");
        // The first key is a prefix of the second, and not of the third.
        for (key, expected) in [(a, Some(a)), (b, Some(b)), (c, None)] {
            self.store.put(key, vec![2], None).await?;
            let next = self.store.puts_since(a, Some(&puts.cursor)).await?;
            puts = next.expect("a back end keeps track of puts always or never");
            let expected = Vec::from_iter(expected.cloned());
            assert_eq!(puts.keys, Some(expected), "a put is reported once");
        }
        self.clear().await
    }

    async fn watches_see_changes(&self, has_write_if: bool) -> Result<()> {
        let key = &self.keys[0];
        // Watches are optional: the store polls a back end that has none.
        let Some(watch) = self.store.watch(key) else {
            return Ok(());
        };
        self.store.put(key, vec![1], None).await?;
        assert!(wakes(Some(watch)).await, "a watch sees a put");

        if has_write_if {
            let watch = self.store.watch(key);
            let mut write = AtomicWrite::new();
            write.put(key, vec![2], None);
            self.store.write_if(&write).await?;
            assert!(wakes(watch).await, "a watch sees a conditional write");
        }

        let watch = self.store.watch(key);
        self.store.remove(key).await?;
        assert!(wakes(watch).await, "a watch sees a removal");
        Ok(())
    }

    async fn values(&self) -> Result<Vec<Option<Vec<u8>>>> {
        try_join_all(self.keys.iter().map(|key| self.store.get(key))).await
    }

    async fn clear(&self) -> Result<()> {
        try_join_all(self.keys.iter().map(|key| self.store.remove(key))).await?;
        Ok(())
    }
}

async fn wakes(watch: Option<Watch>) -> bool {
    let Some(mut watch) = watch else {
        return false;
    };
    let changed = tokio::time::timeout(PATIENCE, watch.changed());
    changed.await.is_ok()
}
