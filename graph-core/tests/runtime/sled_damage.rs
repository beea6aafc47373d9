//! Damage to a sled database's files, the crashes that must not be taken for it, and its marker.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use stepgraph::store::StoreBackend;

use crate::sled_support::*;
use crate::support::*;

/// Salvaging is slow in a debug build, so only one in this many damaged folders is salvaged.
const SALVAGE_EVERY: usize = 7;

/// A database of 200 threads, which was reopened once on the way.
struct Sample {
    contents: Contents,
    killed: Files,
    closed: Files,
}

async fn sample() -> Result<&'static Sample> {
    static SAMPLE: tokio::sync::OnceCell<Sample> = tokio::sync::OnceCell::const_new();
    let build = async || {
        let folder = tempfile::tempdir()?;
        fill(&SledCheckpointer::open(&folder)?, 0..80).await?;
        let database = SledCheckpointer::open(&folder)?;
        fill(&database, 80..190).await?;
        drop(database);
        let database = SledCheckpointer::open(&folder)?;
        fill(&database, 190..200).await?;
        let contents = Contents::of(&database).await?;
        let killed = Files::read(folder.path())?;
        drop(database);
        let closed = Files::read(folder.path())?;
        anyhow::Ok(Sample {
            contents,
            killed,
            closed,
        })
    };
    SAMPLE.get_or_try_init(build).await
}

/// How a number of trials went.
#[derive(Debug, Default)]
struct Tally {
    /// Opening reported the damage.
    found: usize,
    /// The database opened with all of its contents, since nothing that it needs was hit.
    harmless: usize,
    /// The database opened without some of its contents.
    missed: usize,
    /// For each that was salvaged, how many threads were saved exactly as they were.
    saved: Vec<usize>,
}

impl Tally {
    /// Opens damaged files, and salvages them if they are refused.
    async fn try_opening(&mut self, mut files: Files, expected: &Contents) -> Result<()> {
        let folder = files.write()?;
        let error = match SledCheckpointer::open(&folder) {
            Ok(database) if Contents::of(&database).await? == *expected => {
                self.harmless += 1;
                return Ok(());
            }
            Ok(_) => {
                self.missed += 1;
                return Ok(());
            }
            Err(error) => error,
        };
        assert_eq!(error.kind(), ErrorKind::Damaged, "{error}");
        assert!(error.to_string().contains("stepgraph threads salvage"));
        self.found += 1;
        if self.found % SALVAGE_EVERY == 1 || std::env::var_os("STEPGRAPH_SALVAGE_ALL").is_some() {
            self.saved.push(salvage(folder.path(), expected).await?);
        }

        *files.file("stepgraph.lock") = std::process::id().to_string().into();
        assert!(Files::read(folder.path())? == files, "the files changed");
        Ok(())
    }

    fn print(&mut self, title: &str) {
        self.saved.sort_unstable();
        println!("{title}: {self:?}");
    }
}

/// Salvages a folder, checks the report against the result, and returns how many threads are as
/// they were.
async fn salvage(folder: &Path, expected: &Contents) -> Result<usize> {
    let target = tempfile::tempdir()?;
    let report = SledCheckpointer::salvage(folder, &target, |_| {})?;
    assert!(!report.damage.is_empty());
    let database = SledCheckpointer::open_existing(&target)?;
    let salvaged = Contents::of(&database).await?;
    assert_eq!(report.threads, salvaged.threads.len() as u64);
    assert_eq!(report.items, salvaged.items.len() as u64);
    assert!(
        report.has_untraced_loss || salvaged == *expected,
        "{report:?}"
    );

    let mut unchanged = 0;
    for (id, thread) in &salvaged.threads {
        assert!(!report.lost_threads.contains(id));
        if expected.threads[id] == *thread {
            unchanged += 1;
        } else {
            // It is as it was at an earlier write.
            Archive::new(database.clone()).verify(id).await?;
        }
    }
    for (key, value) in &salvaged.items {
        assert!(expected.items[key] == *value);
    }
    Ok(unchanged)
}

/// Flips one bit, or cuts the file, at a random place before its unused zeros.
fn spoil(file: &mut Vec<u8>, trial: usize, random: &mut Rng) {
    let used = file.iter().rposition(|&byte| byte != 0).unwrap();
    let place = random.usize(..=used);
    if trial.is_multiple_of(2) {
        file[place] ^= 1 << random.u8(..8);
    } else {
        file.truncate(place);
    }
}

async fn run_trials(files: &Files, name: &str, trials: usize) -> Result<Tally> {
    let mut random = Rng::with_seed(1);
    let mut tally = Tally::default();
    for trial in 0..trials {
        let mut files = files.clone();
        spoil(files.file(name), trial, &mut random);
        tally.try_opening(files, &sample().await?.contents).await?;
    }
    tally.print(name);
    Ok(tally)
}

#[tokio::test]
async fn damage_after_a_clean_stop_is_found_on_opening() -> Result<()> {
    let tally = run_trials(&sample().await?.closed, "db", 150).await?;
    assert_eq!(tally.missed, 0);
    assert!(tally.found >= 75, "every cut is found");
    assert!(tally.saved[tally.saved.len() / 2] > 50);
    Ok(())
}

#[tokio::test]
async fn damage_after_a_kill_is_found_on_opening() -> Result<()> {
    for name in ["db", "wal"] {
        let tally = run_trials(&sample().await?.killed, name, 20).await?;
        assert_eq!(tally.missed, 0);
        assert!(tally.found >= 10, "every cut is found");
    }
    Ok(())
}

#[tokio::test]
async fn the_last_acknowledged_write_before_a_kill_is_covered_too() -> Result<()> {
    for (length, name) in [(100, "wal"), (300_000, "db")] {
        let folder = tempfile::tempdir()?;
        let database = SledCheckpointer::open(&folder)?;
        database.put(b"key", vec![b'x'; length], None).await?;
        let mut files = Files::read(folder.path())?;
        let file = files.file(name);
        let place = file.windows(8).rposition(|bytes| bytes == b"xxxxxxxx");
        file[place.unwrap()] ^= 1;
        let error = SledCheckpointer::open(files.write()?).unwrap_err();
        let message = error.to_string();
        assert!(message.contains(&format!("{name}`, acknowledged writes cannot be read")));
    }
    Ok(())
}

#[tokio::test]
async fn any_file_may_be_missing_cut_or_flipped() -> Result<()> {
    let sample = sample().await?;
    let mut tally = Tally::default();
    for files in [&sample.closed, &sample.killed] {
        for path in files.0.keys().filter(|path| path.starts_with("data")) {
            let mut variants = [files.clone(), files.clone(), files.clone()];
            variants[0].0.remove(path);
            variants[1].0.get_mut(path).unwrap().truncate(30);
            variants[2].0.get_mut(path).unwrap()[10] ^= 4;
            for variant in variants {
                tally.try_opening(variant, &sample.contents).await?;
            }
        }
    }
    tally.print("all files");
    // sled can do without its snapshot and the header of an old segment, and the write-ahead log
    // has its header twice.
    assert!(tally.found >= 24 && tally.missed == 0);
    Ok(())
}

#[tokio::test]
async fn a_cut_between_two_segments_is_found() -> Result<()> {
    let sample = sample().await?;
    let mut tally = Tally::default();
    for files in [&sample.closed, &sample.killed] {
        for length in (0..files.clone().file("db").len()).step_by(512 << 10) {
            let mut files = files.clone();
            files.file("db").truncate(length);
            tally.try_opening(files, &sample.contents).await?;
        }
    }
    assert!(tally.found >= 4 && tally.missed == 0, "{tally:?}");
    Ok(())
}

#[tokio::test]
async fn most_damage_to_a_folder_of_release_1_is_found() -> Result<()> {
    let sample = sample().await?;
    let files = in_format_1(&sample.closed)?;
    assert!(Contents::at(files.write()?.path()).await? == sample.contents);
    let tally = run_trials(&files, "db", 40).await?;
    // Without a write-ahead log, a cut between two messages cannot be told from a crash.
    assert!(tally.missed <= 2, "{tally:?}");
    Ok(())
}

#[tokio::test]
async fn salvage_names_the_thread_that_it_leaves_out() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let database = SledCheckpointer::open(&folder)?;
    fill(&database, 1..20).await?;
    let last = graph(database.clone()).thread("victim");
    last.start(item("needle")).await?;
    drop((last, database));

    let mut files = Files::read(folder.path())?;
    let file = files.file("db");
    for place in 0..file.len() {
        if file[place..].starts_with(b"needle") {
            file[place] ^= 1;
        }
    }
    let (damaged, target) = (files.write()?, tempfile::tempdir()?);
    let report = SledCheckpointer::salvage(&damaged, &target, |_| {})?;
    assert!(report.lost_threads.contains(&"victim".into()), "{report:?}");
    assert_eq!(report.threads as usize + report.lost_threads.len(), 20);

    for (to, complaint) in [
        (target.path(), "already holds a database"),
        (&damaged.path().join("inner"), "must lie outside"),
    ] {
        let error = SledCheckpointer::salvage(&damaged, to, |_| {}).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    Ok(())
}

/// Returns what a power cut may leave of a change to a file: each sector as it was, or as it became.
fn tear(before: &[u8], after: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut torn = before.to_vec();
    torn.resize(before.len().max(after.len()), 0);
    let share_written = [0.1, 0.5, 0.99][random.usize(..3)];
    for (old, new) in torn.chunks_mut(512).zip(after.chunks(512)) {
        if random.f64() < share_written {
            old[..new.len()].copy_from_slice(new);
        }
    }
    torn
}

#[tokio::test]
async fn a_power_cut_in_a_large_write_is_no_damage() -> Result<()> {
    let mut random = Rng::with_seed(2);
    let folder = tempfile::tempdir()?;
    let database = SledCheckpointer::open(&folder)?;
    // Few keys and large values make sled reuse its segments.
    for _ in 0..30 {
        let mut files = Files::read(folder.path())?;
        let before = Contents::of(&database).await?;
        let value = text(&mut random, 140_000).into_bytes();
        database.put(&[random.u8(..3)], value, None).await?;

        let mut written = Files::read(folder.path())?;
        *files.file("db") = tear(files.file("db"), written.file("db"), &mut random);
        let recovered = Contents::at(files.write()?.path()).await?;
        assert!(recovered == before || recovered == Contents::of(&database).await?);
    }
    Ok(())
}

#[tokio::test]
async fn a_crash_of_release_1_is_no_damage() -> Result<()> {
    let mut random = Rng::with_seed(5);
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("stepgraph.lock"), "")?;
    drop(open_sled(&folder.path().join("data"))?);
    let db = open_sled(&folder.path().join("data"))?;
    for round in 0..40 {
        let mut files = Files::read(folder.path())?;
        let mut batch = sled::Batch::default();
        for _ in 0..12 {
            batch.insert(&[b'x', random.u8(..40)], text(&mut random, 3000).as_bytes());
        }
        db.apply_batch(batch)?;
        db.flush()?;

        let mut written = Files::read(folder.path())?;
        let old_length = files.file("db").len();
        let mut torn = tear(files.file("db"), written.file("db"), &mut random);
        if round % 2 == 0 && torn.len() > old_length {
            // A full disk stops the file's growth at a block.
            let length = random.usize(old_length..torn.len()) / 4096 * 4096;
            torn.truncate(length.max(old_length));
        }
        *files.file("db") = torn;
        SledCheckpointer::open_existing(files.write()?.path())?;
    }
    Ok(())
}

#[tokio::test]
async fn a_power_cut_in_a_small_write_is_no_damage() -> Result<()> {
    let mut random = Rng::with_seed(3);
    let folder = tempfile::tempdir()?;
    let database = SledCheckpointer::open(&folder)?;
    for key in 0..20 {
        let mut files = Files::read(folder.path())?;
        let before = Contents::of(&database).await?;
        database.put(&[key], vec![1; 2000], None).await?;

        // The empty frame behind the write comes only after the sync, so it is left out.
        let mut written = Files::read(folder.path())?.file("wal").clone();
        let end = written.iter().rposition(|&byte| byte != 0).unwrap() / 8 * 8 + 8;
        written[end - 16..end].fill(0);
        *files.file("wal") = tear(files.file("wal"), &written, &mut random);
        let recovered = Contents::at(files.write()?.path()).await?;
        assert!(recovered == before || recovered == Contents::of(&database).await?);
    }
    Ok(())
}

#[tokio::test]
async fn one_crash_after_another_loses_nothing_and_salvage_agrees() -> Result<()> {
    let rounds = std::env::var("STEPGRAPH_CRASH_ROUNDS").map_or(Ok(12), |text| text.parse())?;
    let mut random = Rng::with_seed(4);
    let mut folder = tempfile::tempdir()?;
    for round in 0..rounds {
        // The database grows and shrinks in turn, so that sled both splits and merges its pages.
        let share_removed = [0.1, 0.1, 0.9, 0.9][round % 4];
        let database = SledCheckpointer::open(&folder)?;
        for _ in 0..random.usize(1..120) {
            let key = [random.u8(..60)];
            let max_length = if random.u8(..40) == 0 { 200_000 } else { 9000 };
            let length = random.usize(..max_length);
            if random.f64() < share_removed {
                database.remove(&key).await?;
            } else {
                let value = text(&mut random, length).into_bytes();
                database.put(&key, value, None).await?;
            }
        }
        let expected = Contents::of(&database).await?;
        let mut files = Files::read(folder.path())?;
        drop(database);
        if random.bool() {
            // The power fails while sled writes what it had kept in memory.
            let mut flushed = Files::read(folder.path())?;
            *files.file("db") = tear(files.file("db"), flushed.file("db"), &mut random);
        }
        assert!(Contents::at(files.write()?.path()).await? == expected);

        // The next round goes on from what the crash left.
        folder = files.write()?;
        let target = tempfile::tempdir()?;
        let report = SledCheckpointer::salvage(&folder, &target, |_| {})?;
        assert!(report.damage.is_empty(), "{report:?}");
        assert!(!report.has_untraced_loss, "{report:?}");
        assert!(Contents::at(target.path()).await? == expected);
    }
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn a_page_that_opening_did_not_check_is_damage_when_it_is_read() -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = temporary.path().join("database");
    let database = SledCheckpointer::open(&folder)?;
    database.put(b"key", b"needle".into(), None).await?;
    drop(database);

    let database = SledCheckpointer::open(&folder)?;
    let path = folder.join("data/sled/db");
    let mut file = std::fs::read(&path)?;
    let place = file.windows(6).rposition(|bytes| bytes == b"needle");
    file[place.unwrap()] ^= 1;
    std::fs::write(&path, file)?;

    let backup = temporary.path().join("backup");
    let errors = [
        database.get(b"key").await.unwrap_err(),
        database.backup(&backup).await.unwrap_err(),
        SledCheckpointer::backup_folder(&folder, &backup, |_| {}).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Damaged, "{error}");
        assert!(error.to_string().contains("stepgraph threads salvage"));
    }
    assert!(!backup.exists());
    Ok(())
}

#[tokio::test]
async fn a_snapshot_that_a_crash_cut_short_is_no_damage() -> Result<()> {
    let sample = sample().await?;
    let mut files = sample.killed.clone();
    let path = PathBuf::from("data/sled/snap.7000000000000000.generating");
    files.0.insert(path, vec![1; 5]);
    assert!(Contents::at(files.write()?.path()).await? == sample.contents);
    Ok(())
}

#[tokio::test]
async fn the_first_write_marks_a_folder_so_that_release_1_refuses_it() -> Result<()> {
    let sample = sample().await?;
    let folder = in_format_1(&sample.closed)?.write()?;
    let data = folder.path().join("data");
    assert!(Contents::at(folder.path()).await? == sample.contents);
    drop(open_sled(&data)?);

    let database = SledCheckpointer::open(&folder)?;
    database.put(b"new", vec![1], None).await?;
    let expected = Contents::of(&database).await?;
    let mut killed = Files::read(folder.path())?;
    drop(database);
    // The second round is after sled's files have been moved.
    for _ in 0..2 {
        let refusal = open_sled(&data).unwrap_err().to_string();
        assert!(refusal.contains("version 2.0"), "{refusal}");
        assert!(Contents::at(folder.path()).await? == expected);
    }

    assert!(Contents::at(killed.write()?.path()).await? == expected);
    // As a crash in the middle of the move leaves it.
    let log = killed.0.remove(Path::new("data/db")).unwrap();
    killed.0.insert("data/sled.moving/db".into(), log);
    assert!(Contents::at(killed.write()?.path()).await? == expected);
    Ok(())
}

#[tokio::test]
async fn a_later_format_is_refused() -> Result<()> {
    let mut files = sample().await?.closed.clone();
    let text = b"segment_size: 524288\nuse_compression: false\nversion: 3.0\n";
    let marker = [&text[..], &crc32fast::hash(text).to_le_bytes()].concat();
    files.0.insert("data/conf".into(), marker);
    let (folder, target) = (files.write()?, tempfile::tempdir()?);
    let errors = [
        SledCheckpointer::open(&folder).unwrap_err(),
        SledCheckpointer::compact(&folder, |_| {}).unwrap_err(),
        SledCheckpointer::salvage(&folder, &target, |_| {}).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::NewerFormat, "{error}");
    }
    Ok(())
}
