//! sled's log file, as a row of segments.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::cursor::Cursor;
use super::message::{Message, find_intact};
use super::page::Fragment;

/// The name of the log file in sled's folder.
pub(crate) const LOG_FILE: &str = "db";

pub(crate) const SEGMENT_SIZE: u64 = 512 << 10;
pub(super) const SEGMENT_HEADER_SIZE: usize = 20;

/// The log file, open for reading, with the segments that were found in it.
pub(crate) struct LogFile {
    folder: PathBuf,
    file: File,
    length: u64,
    /// The segments by their number, which is their position divided by [`SEGMENT_SIZE`].
    pub(super) segments: BTreeMap<u64, Segment>,
    /// The latest position that a segment's header records as written. sled takes all segments
    /// before the one with this position to be whole.
    pub(super) last_written: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub offset: u64,
    /// If this is false, the segment's number was taken from one of its messages.
    pub has_header: bool,
}

impl LogFile {
    /// Opens the log in sled's folder, and reads the header of every segment.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let file = File::open(folder.join(LOG_FILE))?;
        let mut log = Self {
            folder: folder.into(),
            length: file.metadata()?.len(),
            file,
            segments: BTreeMap::new(),
            last_written: 0,
        };
        let mut headless = Vec::new();
        for offset in (0..log.length).step_by(SEGMENT_SIZE as usize) {
            match decode_header(&log.read(offset, SEGMENT_HEADER_SIZE as u64)?) {
                Some((position, last_written)) => {
                    let segment = Segment {
                        offset,
                        has_header: true,
                    };
                    log.segments.insert(position / SEGMENT_SIZE, segment);
                    log.last_written = log.last_written.max(last_written);
                }
                None => headless.push(offset),
            }
        }
        for offset in headless {
            log.identify_segment(offset)?;
        }
        Ok(log)
    }

    /// Finds the number of a segment that has no valid header. Most such segments are only zeros.
    fn identify_segment(&mut self, offset: u64) -> io::Result<()> {
        let bytes = self.read(offset, SEGMENT_SIZE)?;
        // The bound saves computing checksums of bytes that only look like a message.
        let last_known = self.segments.keys().next_back().copied().unwrap_or(0);
        let bound = last_known + self.length.div_ceil(SEGMENT_SIZE);
        if let Some((_, message)) = find_intact(&bytes, |number| number <= bound) {
            self.segments.entry(message.segment).or_insert(Segment {
                offset,
                has_header: false,
            });
        }
        Ok(())
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    /// Reads `size` bytes, or fewer if the file ends sooner.
    pub(super) fn read(&self, offset: u64, size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; size.min(self.length.saturating_sub(offset)) as usize];
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Returns the body of a fragment of `page`, or `None` if it is damaged or missing.
    pub(super) fn read_body(&self, page: u64, fragment: &Fragment) -> io::Result<Option<Vec<u8>>> {
        if let Some(blob) = fragment.blob {
            return self.read_blob(blob);
        }
        let bytes = self.read(fragment.offset, fragment.size)?;
        Ok(body_of(page, fragment, &bytes).map(<[u8]>::to_vec))
    }

    /// Returns the body in a blob's file, which follows a CRC-32 and a byte for its kind.
    pub(super) fn read_blob(&self, blob: u64) -> io::Result<Option<Vec<u8>>> {
        let file = match fs::read(self.blob_path(blob)) {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        let mut cursor = Cursor(&file);
        let is_intact = cursor.u32() == Some(crc32fast::hash(cursor.0)) && cursor.byte().is_some();
        Ok(is_intact.then(|| cursor.0.to_vec()))
    }

    pub(super) fn blob_path(&self, blob: u64) -> PathBuf {
        self.folder.join("blobs").join(blob.to_string())
    }
}

/// Returns the body of the message at the start of `bytes`, if it is that fragment of `page`.
pub(super) fn body_of<'a>(page: u64, fragment: &Fragment, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let message = Message::parse(bytes)?;
    let is_expected = message.page == page && message.segment == fragment.position / SEGMENT_SIZE;
    (is_expected && message.is_intact()).then_some(message.body)
}

/// Returns the segment's position, and the last position that had been written when it was begun.
fn decode_header(header: &[u8]) -> Option<(u64, u64)> {
    // sled inverts these bits, so that a header of zeros is not valid.
    const MASK: u64 = i64::MAX as u64;
    let mut cursor = Cursor(header);
    if !cursor.u32()? != crc32fast::hash(cursor.0) {
        return None;
    }
    let position = cursor.u64()? ^ MASK;
    // The first segment has -1 here.
    let last_written = ((cursor.u64()? ^ MASK) as i64).max(0);
    Some((position, last_written as u64))
}
