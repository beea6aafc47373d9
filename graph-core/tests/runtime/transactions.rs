//! Conditional writes to the store, and waiting for an item to change.

use std::time::UNIX_EPOCH;

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use stepgraph::store::{Embedder, Item, Version};

use crate::support::*;

const N: &[&str] = &["n"];

/// Less than the time after which a wait reads its item unprompted.
const PROMPTLY: Duration = Duration::from_secs(20);

/// Runs every check on two tenants of `store`, whose clock stands still.
pub(crate) async fn check_transactions(store: Store) -> Result<()> {
    let clock = ManualClock::new(UNIX_EPOCH + 1000 * SECOND);
    let store = store.with_clock(clock.clone());
    let store = store.within(&[&fastrand::u64(..).to_string()])?;
    let (ada, bob) = (store.within(&["ada"])?, store.within(&["bob"])?);
    no_increment_is_lost(&ada).await?;
    assert_eq!(store.get(&["ada", "n"], "count").await?, Some(40));
    assert!(bob.put_if_absent(N, "count", &0).await?);
    a_version_is_never_given_twice(&ada).await?;
    all_conditions_must_hold(&ada).await?;
    an_expired_item_is_absent(&ada, &clock).await?;
    a_wait_ends_at_a_put_an_expiry_or_a_delete(&ada, &clock).await?;

    ada.put_for(N, "old", &1, SECOND).await?;
    bob.put_for(N, "old", &1, SECOND).await?;
    clock.advance(SECOND);
    assert_eq!((bob.sweep().await?, ada.sweep().await?), (1, 1));
    Ok(())
}

async fn version(store: &Store, key: &str) -> Result<Version> {
    Ok(store.item(N, key).await?.unwrap().version())
}

async fn no_increment_is_lost(store: &Store) -> Result<()> {
    let increment = async || loop {
        store.put_if_absent(N, "count", &0).await?;
        let item = store.item(N, "count").await?.unwrap();
        tokio::task::yield_now().await;
        let count = item.value::<u64>()? + 1;
        if store
            .compare_and_set(N, "count", item.version(), &count)
            .await?
        {
            return anyhow::Ok(());
        }
    };
    for _ in 0..5 {
        try_join_all((0..8).map(|_| increment())).await?;
    }
    Ok(())
}

async fn a_version_is_never_given_twice(store: &Store) -> Result<()> {
    store.put(N, "same", "a").await?;
    let first = version(store, "same").await?;
    assert_eq!(first.to_string().parse::<Version>()?, first);
    assert!(store.compare_and_set(N, "same", first, "a").await?);
    assert!(!store.compare_and_set(N, "same", first, "b").await?);
    assert!(!store.compare_and_set(N, "missing", first, "b").await?);
    Ok(())
}

async fn all_conditions_must_hold(store: &Store) -> Result<()> {
    #[derive(Serialize)]
    struct Backwards {
        b: u8,
        a: u8,
    }
    store.put(N, "from", &Backwards { b: 2, a: 1 }).await?;
    let move_if = |expected, absent| {
        let tested = store.transaction().if_value(N, "from", &expected);
        tested
            .if_absent(N, absent)
            .delete(N, "from")
            .put(N, "to", &3)
    };
    assert!(!move_if(json!({ "a": 1 }), "to").await?);
    assert!(!move_if(json!({ "a": 1, "b": 2 }), "count").await?);
    assert!(store.item(N, "to").await?.is_none());
    assert!(move_if(json!({ "a": 1, "b": 2 }), "to").await?);
    assert!(store.item(N, "from").await?.is_none());
    assert_eq!(store.get(N, "to").await?, Some(3));
    Ok(())
}

async fn an_expired_item_is_absent(store: &Store, clock: &ManualClock) -> Result<()> {
    let take = |holder| {
        let if_free = store.transaction().if_absent(N, "lease");
        if_free.put_for(N, "lease", holder, SECOND)
    };
    assert!(take("first").await?);
    assert!(!take("second").await?);
    let held = version(store, "lease").await?;
    clock.advance(SECOND);
    assert!(!store.compare_and_set(N, "lease", held, "first").await?);
    assert!(take("second").await?);
    store.delete(N, "lease").await?;
    Ok(())
}

async fn a_wait_ends_at_a_put_an_expiry_or_a_delete(
    store: &Store,
    clock: &ManualClock,
) -> Result<()> {
    let put = async { Ok(store.put_for(N, "watched", &1, SECOND).await?) };
    let item = change_seen(store, None, put).await?.unwrap();
    let at_once = store.wait_for_change(N, "watched", None).await?;
    assert_eq!(at_once.unwrap().version(), item.version());

    let expire = async {
        clock.advance(SECOND);
        Ok(())
    };
    assert!(
        change_seen(store, Some(item.version()), expire)
            .await?
            .is_none()
    );

    store.put(N, "watched", &2).await?;
    let seen = version(store, "watched").await?;
    let delete = async { Ok(store.delete(N, "watched").await.map(drop)?) };
    assert!(change_seen(store, Some(seen), delete).await?.is_none());
    Ok(())
}

/// Waits for the item `watched`, checks that the wait does not end by itself, and then makes `change`.
pub(crate) async fn change_seen(
    store: &Store,
    seen: Option<Version>,
    change: impl Future<Output = Result<()>>,
) -> Result<Option<Item>> {
    let mut wait = store.wait_for_change(N, "watched", seen).boxed();
    let too_early = tokio::time::timeout(Duration::from_millis(50), &mut wait).await;
    assert!(too_early.is_err(), "nothing has changed yet");
    change.await?;
    Ok(tokio::time::timeout(PROMPTLY, wait).await??)
}

#[tokio::test]
async fn transactions_hold_in_memory() -> Result<()> {
    check_transactions(MemoryCheckpointer::new().store()).await
}

#[tokio::test]
async fn transactions_hold_on_sled() -> Result<()> {
    let folder = tempfile::tempdir()?;
    check_transactions(SledCheckpointer::open(&folder)?.store()).await
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn transactions_hold_under_encryption() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let encrypted = Encrypted::new(SledCheckpointer::open(&folder)?, &[7; 32]);
    check_transactions(encrypted.store()).await
}

#[tokio::test]
async fn a_bad_transaction_is_refused_and_changes_nothing() -> Result<()> {
    let store = MemoryCheckpointer::new().store();
    let begun = || store.transaction().put(N, "k", &1);
    let too_many = (0..1000).fold(begun(), |all, key| all.if_absent(N, &key.to_string()));
    let tenant = store.within(&[&"t".repeat(390)])?;
    let too_long = tenant.transaction().put(N, "k", &1).delete(N, "a long key");
    for (transaction, kind) in [
        (begun().delete(N, "k"), ErrorKind::Usage),
        (begun().if_absent(&[""], "k"), ErrorKind::Usage),
        (too_many, ErrorKind::TooLarge),
        (too_long, ErrorKind::TooLarge),
    ] {
        assert_eq!(transaction.await.unwrap_err().kind(), kind);
    }
    assert!(store.search(&[]).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn only_values_that_are_put_with_an_embedder_reach_it() -> Result<()> {
    struct Noting(Calls);

    #[async_trait]
    impl Embedder for Noting {
        async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
            Ok(texts
                .iter()
                .map(|text| vec![self.0.note(text) as f32])
                .collect())
        }
    }
    let calls = Calls::default();
    let store = MemoryCheckpointer::new().store();
    let store = store.with_embedder(Noting(calls.clone()));
    assert!(store.put_if_absent(N, "a", "kept").await?);
    assert!(!store.put_if_absent(N, "a", "refused").await?);
    let private = store.clone().without_embedder();
    private.put(N, "b", "private").await?;
    assert_eq!(calls.all(), ["kept"]);
    let ranked = store.search(N).similar_to("query").await?;
    assert!(ranked.iter().map(Item::score).eq([Some(1.0), None]));
    Ok(())
}
