//! The write-ahead log, which makes a small commit durable with one write and one sync.
//!
//! The file has a fixed size and is filled with zeros when it is made, so a sync never has to record
//! a new length. Its header also says how much of sled's log is on the disk, which is the evidence
//! that tells damage from a crash. The header is stored twice, within the first sector.
//!
//! Frames follow from [`FIRST_FRAME`] on, one for each commit. A frame is the header's epoch, the
//! payload's length, a CRC-32, the commit's edits, and zeros up to a multiple of eight bytes. Once
//! sled has all of them on the disk, the header gets a new epoch and the frames no longer count.
//!
//! After a frame is synced, an empty frame is written behind it, and the next commit overwrites
//! that. So an unreadable frame that has a valid one anywhere behind it was acknowledged and is
//! damaged, and one that has none was torn by a crash. All numbers are little-endian.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::edits::{self, Edit};

const FILE_SIZE: usize = 512 << 10;
const HEADER_SIZE: usize = 28;
/// The header has a block of the file system to itself, so that a commit does not write it again.
const FIRST_FRAME: usize = 4096;
const FRAME_HEADER_SIZE: usize = 16;
const ALIGNMENT: usize = 8;

/// The most bytes of edits in one frame. Writing a larger commit twice would cost more than it saves.
pub(super) const MAX_PAYLOAD: usize = FILE_SIZE / 4;

/// What the log says about sled's file.
#[derive(Clone, Copy)]
pub(super) struct Header {
    /// A random number, which the frames that count begin with.
    epoch: u64,
    /// sled's log is on the disk up to this position.
    pub synced: u64,
    /// The length of sled's file, if the database was closed and has not been opened since.
    pub closed_length: Option<u64>,
}

/// What was found in the file.
#[derive(Default)]
pub(super) struct Contents {
    /// This is `None` only if there is a `problem`.
    pub header: Option<Header>,
    /// The edits of all the readable commits, in order.
    pub edits: Vec<Edit>,
    /// How the file is damaged, if it is.
    pub problem: Option<String>,
}

/// The log, open for writing. `DurableSled` owns it.
pub(super) struct Wal {
    file: File,
    epoch: u64,
    /// The offset of the next frame.
    end: usize,
    /// Holds a frame while it is written. It is kept for its capacity.
    frame: Vec<u8>,
}

impl Wal {
    /// Makes an empty log for a sled log that is on the disk up to `synced`.
    pub(super) fn create(path: &Path, synced: u64) -> io::Result<Self> {
        let mut file = File::create(path)?;
        // Linux caches a file in pieces as large as the writes that made it, and a small write to a
        // large piece costs more.
        for _ in 0..FILE_SIZE / FIRST_FRAME {
            file.write_all(&[0; FIRST_FRAME])?;
        }
        Self::start(file, synced)
    }

    /// Opens an existing log, and discards its frames.
    pub(super) fn reopen(path: &Path, synced: u64) -> io::Result<Self> {
        Self::start(File::options().write(true).open(path)?, synced)
    }

    fn start(file: File, synced: u64) -> io::Result<Self> {
        let mut wal = Self {
            file,
            epoch: 0,
            end: FIRST_FRAME,
            frame: Vec::new(),
        };
        wal.clear(synced)?;
        Ok(wal)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.end == FIRST_FRAME
    }

    /// Returns whether a frame with this many bytes of edits fits, with the empty frame behind it.
    pub(super) fn has_room(&self, payload_size: usize) -> bool {
        self.end + frame_size(payload_size) + frame_size(0) <= FILE_SIZE
    }

    /// Adds a commit for which there is room, and returns once it is on the disk.
    pub(super) fn append(&mut self, edits: &[Edit]) -> io::Result<()> {
        self.write_frame(edits)?;
        self.file.sync_data()?;
        self.end += self.frame.len();
        self.write_frame(&[])
    }

    /// Discards the frames, which sled must have on the disk before the position `synced`.
    pub(super) fn clear(&mut self, synced: u64) -> io::Result<()> {
        self.epoch = crate::random::token();
        self.end = FIRST_FRAME;
        self.write_header(synced, None)?;
        self.file.sync_data()
    }

    /// Updates the header without a sync. If that is lost, the earlier header is still true.
    pub(super) fn write_header(&self, synced: u64, closed_length: Option<u64>) -> io::Result<()> {
        let numbers = [self.epoch, synced, closed_length.unwrap_or(0)];
        let mut header = numbers.map(u64::to_le_bytes).concat();
        header.extend_from_slice(&crc32fast::hash(&header).to_le_bytes());
        write_at(&self.file, &header.repeat(2), 0)
    }

    fn write_frame(&mut self, edits: &[Edit]) -> io::Result<()> {
        let frame = &mut self.frame;
        frame.clear();
        frame.resize(FRAME_HEADER_SIZE, 0);
        for edit in edits {
            edit.encode(frame);
        }
        let (header, payload) = frame.split_at_mut(FRAME_HEADER_SIZE);
        let payload_size = payload.len();
        header[..8].copy_from_slice(&self.epoch.to_le_bytes());
        header[8..12].copy_from_slice(&(payload_size as u32).to_le_bytes());
        header[12..].copy_from_slice(&checksum(self.end, payload).to_le_bytes());
        frame.resize(frame_size(payload_size), 0);
        write_at(&self.file, frame, self.end as u64)
    }
}

/// Reads the log at `path`, without changing it.
pub(super) fn read(path: &Path) -> io::Result<Contents> {
    let mut contents = Contents::default();
    let file = match fs::read(path) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            contents.problem = Some("the file is missing".into());
            return Ok(contents);
        }
        Err(error) => return Err(error),
    };
    contents.header = file.chunks(HEADER_SIZE).take(2).find_map(decode_header);
    match contents.header {
        Some(header) => read_frames(&file, header.epoch, &mut contents),
        None => contents.problem = Some("its header cannot be read".into()),
    }
    if file.len() < FILE_SIZE {
        contents.problem = Some("the file is cut short".into());
    }
    Ok(contents)
}

fn read_frames(file: &[u8], epoch: u64, contents: &mut Contents) {
    let epoch = epoch.to_le_bytes();
    let mut expected = FIRST_FRAME;
    let mut offset = FIRST_FRAME;
    while offset < file.len() {
        let Some((edits, size)) = decode_frame(file, offset, &epoch) else {
            offset += ALIGNMENT;
            continue;
        };
        if offset != expected {
            let problem = format!("acknowledged writes cannot be read at byte {expected}");
            contents.problem.get_or_insert(problem);
        }
        contents.edits.extend(edits);
        offset += size;
        expected = offset;
    }
}

/// Returns the edits and the size of the frame at `offset`, if a valid one begins there.
fn decode_frame(file: &[u8], offset: usize, epoch: &[u8]) -> Option<(Vec<Edit>, usize)> {
    let rest = file[offset..].strip_prefix(epoch)?;
    let (length, rest) = rest.split_first_chunk()?;
    let (stored_checksum, rest) = rest.split_first_chunk()?;
    let payload = rest.get(..u32::from_le_bytes(*length) as usize)?;
    if checksum(offset, payload) != u32::from_le_bytes(*stored_checksum) {
        return None;
    }
    Some((edits::decode(payload)?, frame_size(payload.len())))
}

fn decode_header(bytes: &[u8]) -> Option<Header> {
    let (numbers, stored_checksum) = bytes.split_last_chunk()?;
    if crc32fast::hash(numbers) != u32::from_le_bytes(*stored_checksum) {
        return None;
    }
    let (&[epoch, synced, closed_length], []) = numbers.as_chunks() else {
        return None;
    };
    let closed_length = u64::from_le_bytes(closed_length);
    Some(Header {
        epoch: u64::from_le_bytes(epoch),
        synced: u64::from_le_bytes(synced),
        closed_length: (closed_length > 0).then_some(closed_length),
    })
}

fn frame_size(payload_size: usize) -> usize {
    (FRAME_HEADER_SIZE + payload_size).next_multiple_of(ALIGNMENT)
}

/// The checksum covers the offset, so that a frame is valid in its own place only.
fn checksum(offset: usize, payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(offset as u32);
    hasher.update(payload);
    hasher.finalize()
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
