//! Backing up and restoring a sled database.

use std::fs;
use std::path::{Path, PathBuf};

use stepgraph::store::StoreBackend;

use crate::sled_support::*;
use crate::support::*;

/// Paths for a database, its backup and the restored database.
fn paths(folder: &tempfile::TempDir) -> [PathBuf; 3] {
    ["database", "backup", "restored"].map(|name| folder.path().join(name))
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

#[tokio::test]
async fn a_backup_of_an_open_or_a_closed_database_restores_whole() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let [folder, file, target] = paths(&temporary);
    let database = SledCheckpointer::open(&folder)?;
    fill(&database, 0..20).await?;
    let expected = Contents::of(&database).await?;
    assert_eq!(database.backup(&file).await?, file.metadata()?.len());
    let restored = SledCheckpointer::restore(&file, &target, |_| {})?;
    assert_eq!((restored.threads, restored.items), (20, 5));
    assert!(Contents::at(&target).await? == expected);

    let error = database.backup(&file).await.unwrap_err();
    assert!(error.to_string().ends_with("already exists"), "{error}");
    for taken in [&folder, &target] {
        let error = SledCheckpointer::restore(&file, taken, |_| {}).unwrap_err();
        assert!(error.to_string().contains("already holds a database"));
    }

    drop(database);
    let second = temporary.path().join("second");
    SledCheckpointer::backup_folder(&folder, &second, |_| {})?;
    assert!(fs::read(second)? == fs::read(file)?);
    assert_eq!(names_in(&folder)?, ["data", "stepgraph.lock"]);
    Ok(())
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn a_backup_through_the_socket_is_of_one_instant_while_writes_go_on() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let [folder, file, target] = paths(&temporary);
    // This is too long for a socket's address.
    let folder = folder.join("x".repeat(120));
    let database = SledCheckpointer::open(&folder)?;
    for key in 0..40 {
        database.put(&[b'm', key], vec![key; 100_000], None).await?;
    }

    // Each round changes the first key, then the last, and then removes one in the middle.
    let mut states = Vec::new();
    let mut round = 0;
    let mut write_round = async || {
        round += 1;
        for key in [b"a", b"z"] {
            database.put(key, vec![round; 5000], None).await?;
            states.push(Contents::of(&database).await?);
        }
        database.remove(&[b'm', round]).await?;
        states.push(Contents::of(&database).await?);
        anyhow::Ok(())
    };
    let runtime = tokio::runtime::Handle::current();
    tokio::task::block_in_place(|| {
        SledCheckpointer::backup_folder(&folder, &file, |_| {
            runtime.block_on(write_round()).unwrap();
        })
    })?;

    SledCheckpointer::restore(&file, &target, |_| {})?;
    let restored = Contents::at(&target).await?;
    assert!(restored.items[&b"a"[..]][0] > 1, "writes went on meanwhile");
    assert!(states.contains(&restored));
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn closing_the_database_ends_a_backup_and_leaves_no_file() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let [folder, file, _] = paths(&temporary);
    let database = SledCheckpointer::open(&folder)?;
    database.put(b"key", vec![1; 4_000_000], None).await?;
    let mut database = Some(database);
    let error = SledCheckpointer::backup_folder(&folder, &file, |_| database = None).unwrap_err();
    assert!(error.to_string().ends_with("cut short"), "{error}");
    assert_eq!(names_in(temporary.path())?, ["database"]);
    SledCheckpointer::open_existing(&folder)?;
    Ok(())
}

#[tokio::test]
async fn a_backup_that_is_cut_or_altered_is_refused() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let [folder, file, target] = paths(&temporary);
    let database = SledCheckpointer::open(&folder)?;
    database.put(b"key", vec![1; 20], None).await?;
    database.backup(&file).await?;
    let whole = fs::read(&file)?;

    let mut variants = vec![[&whole[..], &[0]].concat()];
    for place in 0..whole.len() {
        variants.push(whole[..place].to_vec());
        variants.push(whole.clone());
        variants.last_mut().unwrap()[place] ^= 1 << (place % 8);
    }
    for variant in variants {
        fs::write(&file, variant)?;
        assert!(SledCheckpointer::restore(&file, &target, |_| {}).is_err());
        assert!(!target.exists());
    }
    Ok(())
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn encrypted_data_stays_encrypted() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let [folder, file, target] = paths(&temporary);
    let database = SledCheckpointer::open(&folder)?;
    let thread = graph(Encrypted::new(database.clone(), &[1; 32])).thread("visible");
    thread.start(item("top secret")).await?;
    database.backup(&file).await?;
    let backup = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
    assert!(backup.contains("visible") && !backup.contains("top secret"));

    SledCheckpointer::restore(&file, &target, |_| {})?;
    let salvaged = temporary.path().join("salvaged");
    SledCheckpointer::salvage(&target, &salvaged, |_| {})?;
    let encrypted = Encrypted::new(SledCheckpointer::open(&salvaged)?, &[1; 32]);
    let status = graph(encrypted).thread("visible").status().await?;
    assert_eq!(status.state().items[0], "top secret");
    Ok(())
}
