//! Listing the files of the data folder.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use stepgraph::NodeResult;
use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};

/// A year of all apartment leases in the country is about 200 MB.
const MAX_FILE: u64 = 1 << 30;

/// Files that systems leave behind, besides those whose names begin with `.` or `~`.
const CLUTTER: [&str; 3] = ["thumbs.db", "desktop.ini", "__macosx"];

/// A file, or something in a folder that could not be listed.
pub(super) struct Entry {
    /// The path within the data folder.
    pub name: String,
    path: PathBuf,
    /// Why it could not be listed.
    error: Option<String>,
}

impl Entry {
    pub(super) fn contents(&self) -> NodeResult<Vec<u8>> {
        if self.size()? > MAX_FILE {
            return Err("is larger than 1 GiB; split it".into());
        }
        Ok(std::fs::read(&self.path)?)
    }

    /// The first bytes, which are enough to tell what the file is.
    pub(super) fn opening(&self) -> NodeResult<Vec<u8>> {
        self.size()?;
        let mut bytes = Vec::new();
        let file = std::fs::File::open(&self.path)?;
        file.take(128).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Fails for anything but a regular file, since opening a pipe could wait for ever.
    fn size(&self) -> NodeResult<u64> {
        if let Some(error) = &self.error {
            return Err(error.as_str().into());
        }
        let metadata = self.path.metadata()?;
        if !metadata.is_file() {
            return Err("is not a regular file".into());
        }
        Ok(metadata.len())
    }

    /// A text that changes when the file is renamed or written, or its permissions change.
    pub(super) fn stamp(&self) -> String {
        let metadata = self.path.metadata().ok();
        let state = metadata.map(|file| (file.len(), file.modified().ok(), file.permissions()));
        format!("{:?} {state:?}", self.name)
    }
}

/// The files at any depth in one of the data folder's folders, by name. There is at least one.
pub(super) fn files_in(root: &Path, folder: &str) -> NodeResult<Vec<Entry>> {
    let folder = root.join(folder);
    if let Err(error) = std::fs::read_dir(&folder) {
        return Err(format!("cannot read {}: {error}", folder.display()).into());
    }
    let entries = list(root, WalkDir::new(&folder));
    if entries.is_empty() {
        return Err(format!("{} has no files", folder.display()).into());
    }
    Ok(entries)
}

/// The files in the data folder itself.
pub(super) fn files_at_top(root: &Path) -> Vec<Entry> {
    list(root, WalkDir::new(root).max_depth(1))
}

fn list(root: &Path, walk: WalkDir) -> Vec<Entry> {
    let walk = walk.min_depth(1).follow_links(true).sort_by_file_name();
    let mut entries = Vec::new();
    for found in walk.into_iter().filter_entry(is_wanted) {
        let (path, error) = match found {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => (entry.into_path(), None),
            Err(error) => {
                let why = match error.io_error() {
                    Some(cause) => format!("cannot be opened: {cause}"),
                    None => "is a link to a folder that holds it".into(),
                };
                (error.path().unwrap_or(root).to_owned(), Some(why))
            }
        };
        let within = path.strip_prefix(root).unwrap_or(&path);
        // macOS keeps Hangul names decomposed.
        let name = within.to_string_lossy().nfc().collect();
        entries.push(Entry { name, path, error });
    }
    entries
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    !name.starts_with(['.', '~']) && !CLUTTER.contains(&name.as_str())
}
