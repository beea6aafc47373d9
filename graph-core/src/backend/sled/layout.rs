//! The files in a database's `data` folder, and the marker that says which format they have.
//!
//! | Format 1 | Format 2 | |
//! |---|---|---|
//! | | `conf` | The marker |
//! | | `wal` | The write-ahead log |
//! | `conf` | `sled/conf` | sled's settings, which never change |
//! | `db`, `snap.*`, `blobs` | `sled/db`, `sled/snap.*`, `sled/blobs` | sled's data |
//!
//! Release 1 hands `data` to sled, which reads `conf` before it touches anything else. The marker is
//! therefore a settings file that has the format's number as sled's version, and release 1 refuses
//! it with a message about versions. Later formats must keep the marker where it is.
//!
//! A folder of format 1 gets its write-ahead log and then its marker just before the first write.
//! sled has its files open at that time, so they are moved at the next opening.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files::sync_path;

/// The format that this version writes.
pub(super) const FORMAT: u32 = 2;

pub(super) const CONF_FILE: &str = "conf";
pub(super) const WAL_FILE: &str = "wal";
const SLED_DIR: &str = "sled";
/// Has sled's files while they are being moved, and is then renamed to `SLED_DIR`.
const MOVING_DIR: &str = "sled.moving";

/// What sled's settings begin with. The version, a newline and a CRC-32 follow.
const SETTINGS_START: &str = "segment_size: 524288\nuse_compression: false\nversion: ";
const SLED_VERSION: &str = "0.34";

/// The path of a `data` folder.
#[derive(Clone)]
pub(super) struct DataDir(pub PathBuf);

impl DataDir {
    /// Returns the number of the folder's format, or `None` if `conf` is missing or damaged.
    pub(super) fn format(&self) -> io::Result<Option<u32>> {
        let Some(version) = read_version(&self.0)? else {
            return Ok(None);
        };
        if version == SLED_VERSION {
            return Ok((!self.0.join(SLED_DIR).exists()).then_some(1));
        }
        let format = version.strip_suffix(".0");
        Ok(format.and_then(|format| format.parse().ok()))
    }

    /// Marks the folder with `format`, in one atomic step. The write-ahead log must exist.
    pub(super) fn write_marker(&self, format: u32) -> io::Result<()> {
        let new_marker = self.0.join("conf.new");
        fs::write(&new_marker, settings(&format!("{format}.0")))?;
        sync_path(&new_marker)?;
        sync_path(&self.0)?;
        fs::rename(new_marker, self.0.join(CONF_FILE))?;
        sync_path(&self.0)
    }

    pub(super) fn wal_file(&self) -> PathBuf {
        self.0.join(WAL_FILE)
    }

    /// Returns the folder that has sled's files now.
    pub(super) fn sled_dir(&self) -> PathBuf {
        let moved = self.0.join(SLED_DIR);
        if moved.exists() {
            moved
        } else {
            self.0.clone()
        }
    }

    /// Creates the folders of a new database.
    pub(super) fn create(&self) -> io::Result<()> {
        fs::create_dir_all(self.0.join(SLED_DIR))
    }

    /// Returns whether sled's settings are intact, or are not needed until its files are moved.
    pub(super) fn has_sled_settings(&self) -> io::Result<bool> {
        let moved = self.0.join(SLED_DIR);
        Ok(!moved.exists() || read_version(&moved)?.as_deref() == Some(SLED_VERSION))
    }

    /// Returns whether a crash stopped [`move_sled_files`](Self::move_sled_files) midway.
    pub(super) fn is_half_moved(&self) -> bool {
        self.0.join(MOVING_DIR).exists()
    }

    /// Moves sled's files to where format 2 has them, unless they are there. It can start from
    /// wherever a crash stopped an earlier call.
    pub(super) fn move_sled_files(&self) -> io::Result<()> {
        if self.0.join(SLED_DIR).exists() {
            return Ok(());
        }
        let moving = self.0.join(MOVING_DIR);
        fs::create_dir_all(&moving)?;
        for entry in fs::read_dir(&self.0)? {
            let name = entry?.file_name();
            if name == "db" || name == "blobs" || name.to_string_lossy().starts_with("snap.") {
                fs::rename(self.0.join(&name), moving.join(&name))?;
            }
        }
        fs::write(moving.join(CONF_FILE), settings(SLED_VERSION))?;
        sync_path(&moving.join(CONF_FILE))?;
        sync_path(&moving)?;
        fs::rename(moving, self.0.join(SLED_DIR))?;
        sync_path(&self.0)
    }
}

/// Returns the contents of a `conf` file with this version.
fn settings(version: &str) -> Vec<u8> {
    let text = format!("{SETTINGS_START}{version}\n");
    let checksum = crc32fast::hash(text.as_bytes());
    [text.as_bytes(), &checksum.to_le_bytes()].concat()
}

/// Returns the version in a folder's `conf`, or `None` if the file is missing or damaged.
fn read_version(folder: &Path) -> io::Result<Option<String>> {
    let file = match fs::read(folder.join(CONF_FILE)) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let text = String::from_utf8_lossy(file.get(SETTINGS_START.len()..).unwrap_or_default());
    let version = text.lines().next().unwrap_or_default();
    Ok((file == settings(version)).then(|| version.to_owned()))
}
