//! The file `snap.*`, in which sled saves where its pages lie each time it is opened.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::cursor::Cursor;
use super::message::{Kind, MAX_HEADER_SIZE};
use super::page::{Fragment, Pages};

/// Ends the name of a snapshot until it is completely written.
const UNFINISHED_SUFFIX: &str = ".generating";

/// The pages as they were at one position in the log. The default is the beginning of the log.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub(super) position: u64,
    pub(super) pages: Pages,
}

impl Snapshot {
    /// Reads the latest snapshot in sled's folder, and returns `None` if it is damaged. If there is
    /// no snapshot, the log is read from its beginning, which gives the same pages.
    pub(crate) fn read(folder: &Path) -> io::Result<Option<Self>> {
        let paths = snapshot_paths(folder)?;
        match paths.iter().filter(|path| !is_unfinished(path)).max() {
            Some(path) => Ok(decode(&fs::read(path)?)),
            None => Ok(Some(Self::default())),
        }
    }
}

/// Removes the snapshots that a crash or a full disk cut short. sled would take one for the latest
/// snapshot, and refuse the database for ever after.
pub(crate) fn remove_unfinished_snapshots(folder: &Path) -> io::Result<()> {
    for path in snapshot_paths(folder)? {
        if is_unfinished(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn snapshot_paths(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("snap.") {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

fn is_unfinished(path: &Path) -> bool {
    path.to_string_lossy().ends_with(UNFINISHED_SUFFIX)
}

/// Decodes the file, which is the content, its length in eight bytes and its CRC-32.
fn decode(file: &[u8]) -> Option<Snapshot> {
    let (rest, checksum) = file.split_last_chunk()?;
    let (content, _length) = rest.split_last_chunk::<8>()?;
    if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let mut cursor = Cursor(content);
    // sled adds one to the position, so that 0 can stand for none.
    let position = cursor.u64()?.saturating_sub(1);
    let _active_segment = cursor.varint()?;
    let mut pages = Pages::new();
    while !cursor.is_empty() {
        pages.insert(pages.len() as u64, decode_page(&mut cursor)?);
    }
    Some(Snapshot { position, pages })
}

fn decode_page(cursor: &mut Cursor<'_>) -> Option<Vec<Fragment>> {
    let count = cursor.byte()?;
    if count == 0 {
        return Some(vec![decode_fragment(cursor, Kind::Free)?]);
    }
    let mut fragments = vec![decode_fragment(cursor, Kind::Page)?];
    for _ in 1..count {
        fragments.push(decode_fragment(cursor, Kind::Change)?);
    }
    Some(fragments)
}

fn decode_fragment(cursor: &mut Cursor<'_>, kind: Kind) -> Option<Fragment> {
    let position = cursor.u64()?;
    let is_blob = cursor.byte()? == 1;
    let offset = cursor.varint()?;
    let blob = if is_blob { Some(cursor.u64()?) } else { None };
    let size = match kind {
        Kind::Free => MAX_HEADER_SIZE as u64,
        _ => cursor.varint()?,
    };
    Some(Fragment {
        kind: Some(kind),
        position,
        offset,
        size,
        blob,
    })
}
