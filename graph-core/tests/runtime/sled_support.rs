//! Shorthands for the tests that copy and alter a sled database's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use stepgraph::checkpoint::Records;
use stepgraph::store::StoreBackend;

use crate::support::*;

/// All that a database holds.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Contents {
    pub threads: BTreeMap<String, (Summary, Records)>,
    pub items: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Contents {
    pub(crate) async fn of(database: &SledCheckpointer) -> Result<Self> {
        let mut threads = BTreeMap::new();
        for summary in database.list(&Query::new()).await? {
            let records = database.read(summary.id(), 0..u64::MAX).await?;
            threads.insert(summary.id().to_owned(), (summary, records));
        }
        let items = database.scan(&[], &[u8::MAX], usize::MAX).await?;
        let items = items.into_iter().collect();
        Ok(Self { threads, items })
    }

    pub(crate) async fn at(folder: &Path) -> Result<Self> {
        Self::of(&SledCheckpointer::open_existing(folder)?).await
    }
}

/// The files below a folder, by their relative paths. Taken from an open database, it is what
/// `kill -9` would leave.
#[derive(Clone, PartialEq)]
pub(crate) struct Files(pub BTreeMap<PathBuf, Vec<u8>>);

impl Files {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut unread = vec![folder.to_owned()];
        while let Some(path) = unread.pop() {
            if path.is_dir() {
                for entry in fs::read_dir(path)? {
                    unread.push(entry?.path());
                }
            } else if path.is_file() {
                files.insert(path.strip_prefix(folder)?.to_owned(), fs::read(path)?);
            }
        }
        Ok(Self(files))
    }

    pub(crate) fn write(&self) -> Result<tempfile::TempDir> {
        let folder = tempfile::tempdir()?;
        for (path, bytes) in &self.0 {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(path, bytes)?;
        }
        Ok(folder)
    }

    /// Returns the bytes of the one file whose name begins with `name`.
    pub(crate) fn file(&mut self, name: &str) -> &mut Vec<u8> {
        let mut files = self.0.iter_mut();
        let found = files.find(|(path, _)| {
            let file_name = path.file_name().unwrap();
            file_name.to_string_lossy().starts_with(name)
        });
        found.unwrap().1
    }
}

pub(crate) fn graph(checkpointer: impl Checkpointer) -> Graph<Log> {
    built("simple", line(&["a", "b"]))
        .with_context(Calls::default())
        .with_checkpointer(checkpointer)
}

pub(crate) fn text(random: &mut fastrand::Rng, length: usize) -> String {
    let unit = format!("{:016x}", random.u64(..));
    unit.repeat(length / unit.len() + 1)
}

/// Adds threads with these numbers, and an item for every fourth.
pub(crate) async fn fill(database: &SledCheckpointer, numbers: std::ops::Range<u64>) -> Result<()> {
    let graph = graph(database.clone());
    for number in numbers {
        let mut random = fastrand::Rng::with_seed(number);
        let id = format!("thread-{}", random.u32(..));
        let length = if number % 40 == 0 { 9000 } else { 600 };
        let value = text(&mut random, length);
        graph.thread(&id).start(item(&value)).await?;
        if number % 4 == 0 {
            database.store().put(&["notes"], &id, &value).await?;
        }
    }
    Ok(())
}

/// Returns the files of a closed database's entries, written as release 1 wrote them: straight into
/// `data`, in flushed batches.
pub(crate) fn in_format_1(files: &Files) -> Result<Files> {
    let source = files.write()?;
    let source_db = open_sled(&source.path().join("data/sled"))?;
    let target = tempfile::tempdir()?;
    fs::write(target.path().join("stepgraph.lock"), "")?;
    drop(open_sled(&target.path().join("data"))?);
    let target_db = open_sled(&target.path().join("data"))?;

    let entries = source_db.iter().collect::<Result<Vec<_>, _>>()?;
    for group in entries.chunks(2) {
        let mut batch = sled::Batch::default();
        for (key, value) in group {
            batch.insert(key, value);
        }
        target_db.apply_batch(batch)?;
        target_db.flush()?;
    }
    Files::read(target.path())
}

/// Opens a folder as release 1 opens its `data`, and waits for an earlier opening to let go.
pub(crate) fn open_sled(path: &Path) -> sled::Result<sled::Db> {
    if let Ok(file) = fs::File::open(path.join("db")) {
        file.lock()?;
        file.unlock()?;
    }
    sled::Config::new().path(path).flush_every_ms(None).open()
}
