//! Files under one folder of the disk.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use cap_fs_ext::{DirExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, FileType, OpenOptions};
use stepgraph::{Error, ErrorKind, Result};

use super::listing::{Depth, Kind, Listing};
use super::path::FilePath;
use super::refusal::refusal;

/// The largest file that is read or written.
pub(crate) const MAX_FILE_BYTES: usize = 16 << 20;
/// The most entries that one listing or search looks at.
const MAX_ENTRIES: usize = 200_000;

/// An open folder, and the only code that touches the disk for an agent. Its methods block.
///
/// Every path is resolved from the folder's handle by `cap-std`, in the same operation that opens
/// it. So no path or link leads out, whatever is renamed meanwhile. A write follows no link at all,
/// so that it lands on the very path that a person has approved.
#[derive(Clone, Debug)]
pub(crate) struct Folder(Arc<Dir>);

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        match Dir::open_ambient_dir(path, cap_std::ambient_authority()) {
            Ok(dir) => Ok(Self(Arc::new(dir))),
            Err(cause) => {
                let message = format!("cannot open the folder {}", path.display());
                Err(Error::new(ErrorKind::NotFound, message).caused_by(cause))
            }
        }
    }

    /// Runs `work` on a thread that may block.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.clone();
        let joined = tokio::task::spawn_blocking(move || work(&folder)).await;
        joined
            .map_err(|cause| Error::new(ErrorKind::Node, "file work was lost").caused_by(cause))?
    }

    /// The path with its links followed. One that does not exist is returned as it is.
    pub(crate) fn resolve(&self, path: &FilePath) -> Result<FilePath> {
        let real = match self.0.canonicalize(on_disk(path)) {
            Ok(real) => real,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(path.clone()),
            Err(error) => return Err(failure(path, &error)),
        };
        let names: Vec<_> = real.iter().map(|name| name.to_string_lossy()).collect();
        FilePath::parse(&names.join("/"))
    }

    /// Returns `None` if there is no such file.
    pub(crate) fn read(&self, path: &FilePath) -> Result<Option<Vec<u8>>> {
        match self.read_regular_file(path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failure(path, &error)),
        }
    }

    fn read_regular_file(&self, path: &FilePath) -> io::Result<Vec<u8>> {
        // Merely opening a pipe or a device can have an effect, so the type is checked before. It
        // is checked after too, and the open does not wait, in case one is swapped in between.
        require_file(self.0.metadata(on_disk(path))?.file_type())?;
        let mut options = OpenOptions::new();
        options.read(true).nonblock(true);
        let file = self.0.open_with(on_disk(path), &options)?;
        let metadata = file.metadata()?;
        require_file(metadata.file_type())?;

        let limit = MAX_FILE_BYTES as u64;
        let mut bytes = Vec::new();
        if metadata.len() <= limit {
            file.take(limit + 1).read_to_end(&mut bytes)?;
        }
        if metadata.len() > limit || bytes.len() > MAX_FILE_BYTES {
            let mebibytes = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "it is larger than the limit of {mebibytes} MiB"
            )));
        }
        Ok(bytes)
    }

    /// Lists the shallowest entries first, follows no link, and does not go into `.git`.
    pub(crate) fn list(&self, path: &FilePath, depth: Depth) -> Result<Listing> {
        let mut listing = Listing::default();
        match self.0.metadata(on_disk(path)) {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(metadata) => {
                let kind = kind_of(metadata.file_type());
                listing.entries.insert(path.clone(), kind);
                return Ok(listing);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(listing),
            Err(error) => return Err(failure(path, &error)),
        }
        let mut folders = VecDeque::from([path.clone()]);
        while let Some(folder) = folders.pop_front() {
            let Ok(entries) = self.0.read_dir(on_disk(&folder)) else {
                listing.unreadable += 1;
                continue;
            };
            for entry in entries {
                if listing.entries.len() == MAX_ENTRIES {
                    listing.is_cut = true;
                    return Ok(listing);
                }
                let Some((name, kind)) = entry.ok().and_then(|entry| describe(&entry)) else {
                    listing.unreadable += 1;
                    continue;
                };
                if depth == Depth::All && kind == Kind::Folder && name.name() != ".git" {
                    folders.push_back(folder.join(&name));
                }
                listing.entries.insert(folder.join(&name), kind);
            }
        }
        Ok(listing)
    }

    /// Replaces or creates a file in one atomic step, with any folders above it.
    ///
    /// The content goes to a new file named after `token`, which is then renamed. So other hard
    /// links keep the old content, and a repeat with the same token tidies up after a crash.
    pub(crate) fn write(&self, path: &FilePath, bytes: &[u8], token: &str) -> Result<()> {
        let written = self.open_parent(path).and_then(|parent| {
            let temporary = format!(".stepgraph-{token}.tmp");
            let replaced = replace(&parent, path.name(), &temporary, bytes);
            if replaced.is_err() {
                // The first error is the one to report.
                let _ = parent.remove_file(&temporary);
            }
            replaced
        });
        written.map_err(|error| failure(path, &error))
    }

    pub(crate) fn remove(&self, path: &FilePath) -> Result<()> {
        let removed = self.open_parent(path).and_then(|parent| {
            require_file(parent.symlink_metadata(path.name())?.file_type())?;
            parent.remove_file(path.name())?;
            sync(&parent)
        });
        removed.map_err(|error| failure(path, &error))
    }

    /// Opens the folder that holds `path`, creating what is missing and following no link.
    fn open_parent(&self, path: &FilePath) -> io::Result<Dir> {
        let mut dir = self.0.try_clone()?;
        for name in path.parent().iter().flat_map(FilePath::names) {
            match dir.create_dir(name) {
                Ok(()) => sync(&dir)?,
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
            dir = dir.open_dir_nofollow(name)?;
        }
        Ok(dir)
    }
}

fn replace(parent: &Dir, name: &str, temporary: &str, bytes: &[u8]) -> io::Result<()> {
    let permissions = match parent.symlink_metadata(name) {
        Ok(metadata) => {
            require_file(metadata.file_type())?;
            Some(metadata.permissions())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if permissions.as_ref().is_some_and(|old| old.readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    // If a crash has left the temporary file and it cannot be removed, creating it reports that.
    let _ = parent.remove_file(temporary);
    let mut file = parent.open_with(temporary, OpenOptions::new().write(true).create_new(true))?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    parent.rename(temporary, parent, name)?;
    sync(parent)
}

/// Makes a change to the folder's entries durable. Only Unix needs and allows that.
fn sync(dir: &Dir) -> io::Result<()> {
    if cfg!(unix) {
        dir.open(".")?.sync_all()?;
    }
    Ok(())
}

fn on_disk(path: &FilePath) -> &str {
    if path.is_root() { "." } else { path.relative() }
}

/// Returns `None` for an entry whose name the model could not give back.
fn describe(entry: &cap_std::fs::DirEntry) -> Option<(FilePath, Kind)> {
    let name = FilePath::parse(entry.file_name().to_str()?).ok()?;
    Some((name, kind_of(entry.file_type().ok()?)))
}

fn kind_of(file_type: FileType) -> Kind {
    if file_type.is_file() {
        Kind::File
    } else if file_type.is_dir() {
        Kind::Folder
    } else if file_type.is_symlink() {
        Kind::Link
    } else {
        Kind::Special
    }
}

fn require_file(file_type: FileType) -> io::Result<()> {
    let problem = match kind_of(file_type) {
        Kind::File => return Ok(()),
        Kind::Folder => "it is a folder",
        Kind::Link => "it is a link",
        Kind::Special => "it is not a regular file",
    };
    Err(io::Error::other(problem))
}

fn failure(path: &FilePath, error: &io::Error) -> Error {
    refusal(format!("{path}: {error}"))
}
