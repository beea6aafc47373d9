//! The databases themselves.

use std::path::Path;

use stepgraph::testing::conformance::{check_checkpointer, check_store};

use crate::support::*;

fn files(path: &Path) -> Vec<u8> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .flat_map(|entry| files(&entry.path()))
            .collect(),
        Err(_) if path.is_file() => std::fs::read(path).unwrap(),
        // An open database has a socket.
        Err(_) => Vec::new(),
    }
}

fn holds(path: &Path, text: &str) -> bool {
    files(path)
        .windows(text.len())
        .any(|window| window == text.as_bytes())
}

fn simple(checkpointer: impl Checkpointer) -> Graph<Log> {
    built("simple", line(&["a"]))
        .with_context(Calls::default())
        .with_checkpointer(checkpointer)
}

pub(crate) async fn awkward_text_round_trips(
    checkpointer: impl Checkpointer + Clone,
) -> Result<()> {
    let (id, key) = (
        format!("it's {}", fastrand::u64(..)),
        "a \"quoted\" key'); --",
    );
    simple(checkpointer.clone())
        .thread(&id)
        .start(item("nul\0here"))
        .thread_metadata(key, "\0")
        .await?;
    assert_eq!(
        simple(checkpointer.clone())
            .thread(&id)
            .status()
            .await?
            .state()
            .items[0],
        "nul\0here"
    );
    assert_eq!(
        checkpointer.list(&Query::new().metadata(key, "\0")).await?[0].id(),
        id
    );
    assert!(checkpointer.delete(&id).await?);
    Ok(())
}

#[tokio::test]
async fn memory_conforms() -> Result<()> {
    let memory = MemoryCheckpointer::new();
    check_checkpointer(&memory).await;
    check_store(&memory).await;
    awkward_text_round_trips(memory).await
}

#[tokio::test]
async fn sled_conforms() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    check_checkpointer(&sled).await;
    check_store(&sled).await;
    awkward_text_round_trips(sled).await
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn encrypted_sled_conforms() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let encrypted = Encrypted::new(SledCheckpointer::open(folder.path())?, &[7; 32]);
    check_checkpointer(&encrypted).await;
    check_store(&encrypted).await;
    Ok(())
}

#[tokio::test]
async fn sled_never_writes_a_blob_file_which_it_would_not_sync() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    let thread = simple(sled.clone()).thread("t".repeat(255));
    for size in [30_000, 200, 2_000_000, 4096, 130_000] {
        thread
            .start(item("x".repeat(size)))
            .thread_metadata("big", &"m".repeat(16_000))
            .await?;
        sled.store()
            .put(&["n"], &format!("{size:0>390}"), &"x".repeat(size))
            .await?;
    }
    assert_eq!(
        std::fs::read_dir(folder.path().join("data/sled/blobs"))?.count(),
        0
    );
    Ok(())
}

#[test]
fn a_folder_that_is_held_or_foreign_is_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let held = SledCheckpointer::open(folder.path().join("db"))?;
    let message = SledCheckpointer::open(folder.path().join("db"))
        .unwrap_err()
        .to_string();
    assert!(
        message.ends_with(&format!("in use by process {}", std::process::id())),
        "{message}"
    );
    drop(held);
    SledCheckpointer::open(folder.path().join("db"))?;
    assert!(
        SledCheckpointer::open(folder.path())
            .unwrap_err()
            .to_string()
            .contains("holds other files")
    );
    assert_eq!(
        SledCheckpointer::open_existing(folder.path().join("no"))
            .unwrap_err()
            .kind(),
        ErrorKind::NotFound
    );
    Ok(())
}

#[tokio::test]
async fn compaction_returns_space_and_leaves_no_deleted_data() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    simple(sled.clone())
        .thread("gone")
        .start(item("top secret ".repeat(400_000)))
        .await?;
    simple(sled.clone())
        .thread("kept")
        .start(item("still here"))
        .await?;
    Archive::new(sled).delete("gone").await?;
    assert!(holds(folder.path(), "top secret"));
    let stepgraph::Compacted { before, after, .. } =
        SledCheckpointer::compact(folder.path(), |_| {})?;
    assert!(after < before / 4, "{before} became {after}");
    assert!(!holds(folder.path(), "top secret"));

    // As a crash between the two renames of the swap leaves it.
    std::fs::rename(folder.path().join("data"), folder.path().join("data.ready"))?;
    std::fs::create_dir(folder.path().join("data.old"))?;
    let status = simple(SledCheckpointer::open(folder.path())?)
        .thread("kept")
        .status()
        .await?;
    assert_eq!(status.state().items[0], "still here");
    Ok(())
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn encryption_hides_values_and_needs_the_right_key() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let sled = SledCheckpointer::open(folder.path())?;
    let locked = Encrypted::new(sled.clone(), &[1; 32]);
    simple(locked.clone())
        .thread("visible-id")
        .start(item("top secret"))
        .await?;
    locked.store().put(&["n"], "k", "top secret").await?;
    assert!(holds(folder.path(), "visible-id") && !holds(folder.path(), "top secret"));

    let wrong = Encrypted::new(sled.clone(), &[2; 32]);
    assert!(
        simple(wrong.clone())
            .thread("visible-id")
            .status()
            .await
            .unwrap_err()
            .to_string()
            .contains("key is wrong")
    );
    assert!(
        simple(sled)
            .thread("visible-id")
            .status()
            .await
            .unwrap_err()
            .to_string()
            .contains("no key was given")
    );
    let rotated = wrong.with_old_key(&[1; 32]);
    Archive::new(rotated.clone())
        .copy("visible-id", "copy")
        .await?;
    assert_eq!(
        simple(rotated).thread("copy").status().await?.state().items[0],
        "top secret"
    );
    Ok(())
}
