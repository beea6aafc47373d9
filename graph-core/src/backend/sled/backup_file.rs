//! The format of a backup, which is the same in a file and on the backup socket.
//!
//! A backup is [`MAGIC`], the database's format in four bytes, and blocks. A block is a tag, the
//! payload's length in four bytes, the payload, and the CRC-32 of all tags, lengths and payloads so
//! far. So no block can be altered, dropped or moved unnoticed. A whole backup ends with the block
//! [`END`]. Numbers are little-endian.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use super::edits::{self, Edit};
use super::files::sync_parent;
use super::layout::FORMAT;
use crate::error::{Error, ErrorKind, Result};

const MAGIC: &[u8; 17] = b"stepgraph backup\n";

/// The payload is a row of edits.
const EDITS: u8 = 1;
/// There is no payload, and nothing follows.
const END: u8 = 2;
/// The payload is an index into `FAILURE_KINDS`, and the message of the error that ended the backup.
const FAILURE: u8 = 3;
const FAILURE_KINDS: [ErrorKind; 3] = [ErrorKind::Storage, ErrorKind::Damaged, ErrorKind::Busy];

/// A block is written once its payload has this many bytes.
const BLOCK_SIZE: usize = 256 << 10;
/// A longer block can only come from damage, and is not read into memory.
const MAX_BLOCK_SIZE: u32 = 16 << 20;

/// Takes the edits of a backup, some at a time.
pub(super) type Output<'a> = &'a mut dyn FnMut(&[Edit]) -> Result<()>;

/// Writes a backup to a stream.
pub(super) struct Encoder<W> {
    output: W,
    hasher: crc32fast::Hasher,
    /// The payload of the next block.
    payload: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(mut output: W) -> Result<Self> {
        let start = [&MAGIC[..], &FORMAT.to_le_bytes()].concat();
        output.write_all(&start).map_err(write_error)?;
        Ok(Self {
            output,
            hasher: crc32fast::Hasher::new(),
            payload: Vec::new(),
        })
    }

    pub(super) fn add(&mut self, edits: &[Edit]) -> Result<()> {
        for edit in edits {
            edit.encode(&mut self.payload);
            if self.payload.len() >= BLOCK_SIZE {
                self.write_block(EDITS)?;
            }
        }
        Ok(())
    }

    /// Ends the backup. It is whole if `outcome` is a success, and passes on the error otherwise.
    pub(super) fn finish(mut self, outcome: Result<()>) -> Result<()> {
        if let Err(error) = outcome {
            let kind = FAILURE_KINDS.iter().position(|&kind| kind == error.kind());
            self.payload = vec![kind.unwrap_or(0) as u8];
            self.payload.extend(error.to_string().into_bytes());
            return self.write_block(FAILURE);
        }
        self.write_block(EDITS)?;
        self.write_block(END)
    }

    fn write_block(&mut self, tag: u8) -> Result<()> {
        let mut block = vec![tag];
        block.extend_from_slice(&(self.payload.len() as u32).to_le_bytes());
        block.append(&mut self.payload);
        self.hasher.update(&block);
        block.extend_from_slice(&self.hasher.clone().finalize().to_le_bytes());
        self.output.write_all(&block).map_err(write_error)
    }
}

/// Reads a backup from a stream, and passes its edits on. It succeeds only if the backup is whole.
pub(super) fn decode(input: impl Read, output: Output<'_>) -> Result<()> {
    let mut input = BufReader::new(input);
    read_start(&mut input)?;
    let mut hasher = crc32fast::Hasher::new();
    loop {
        let [tag, length @ ..] = read_array::<5>(&mut input)?;
        if u32::from_le_bytes(length) > MAX_BLOCK_SIZE {
            return Err(altered_error());
        }
        let mut payload = vec![0; u32::from_le_bytes(length) as usize];
        input.read_exact(&mut payload).map_err(read_error)?;
        for bytes in [&[tag][..], &length, &payload] {
            hasher.update(bytes);
        }
        if u32::from_le_bytes(read_array(&mut input)?) != hasher.clone().finalize() {
            return Err(altered_error());
        }
        match (tag, &payload[..]) {
            (EDITS, _) => output(&edits::decode(&payload).ok_or_else(altered_error)?)?,
            (END, []) if input.read(&mut [0]).map_err(read_error)? == 0 => return Ok(()),
            (FAILURE, [kind, message @ ..]) => {
                let kind = FAILURE_KINDS.get(usize::from(*kind));
                let kind = kind.copied().unwrap_or(ErrorKind::Storage);
                return Err(Error::new(kind, String::from_utf8_lossy(message)));
            }
            _ => return Err(altered_error()),
        }
    }
}

fn read_start(input: &mut impl Read) -> Result<()> {
    let mut magic = Vec::new();
    let mut start = input.take(MAGIC.len() as u64);
    start.read_to_end(&mut magic).map_err(read_error)?;
    if !MAGIC.starts_with(&magic) {
        return Err(Error::usage("it is not a backup of a stepgraph database"));
    }
    match u32::from_le_bytes(read_array(input)?) {
        FORMAT => Ok(()),
        format if format < FORMAT => Err(altered_error()),
        format => {
            let message = format!(
                "the backup has format {format}, and this version of stepgraph reads format {FORMAT}"
            );
            Err(Error::new(ErrorKind::NewerFormat, message))
        }
    }
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(read_error)?;
    Ok(bytes)
}

/// Reads the backup in a file, as [`decode`] does. Errors name the file.
pub(super) fn read(path: &Path, output: Output<'_>) -> Result<()> {
    File::open(path)
        .map_err(read_error)
        .and_then(|file| decode(file, output))
        .map_err(|error| error.with_subject(path.display()))
}

/// Writes the edits that `source` gives as a backup in a new file, and returns the file's size. The
/// file gets the name `path` only once it is on the disk and has been read back.
pub(super) fn write(path: &Path, source: impl FnOnce(Output<'_>) -> Result<()>) -> Result<u64> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::usage(format!("{} already exists", path.display())));
    }
    let mut partial_path = path.as_os_str().to_owned();
    partial_path.push(format!(".{:x}.partial", crate::random::token()));
    let partial_path = PathBuf::from(partial_path);
    let name_file = |cause| write_error(cause).with_subject(path.display());

    let file = create_private(&partial_path).map_err(name_file)?;
    let written = write_checked(&file, &partial_path, source).and_then(|()| {
        let size = file.metadata().map_err(name_file)?.len();
        link_or_rename(&partial_path, path).map_err(name_file)?;
        Ok(size)
    });
    // After a rename, there is nothing left to remove.
    let _ = fs::remove_file(&partial_path);
    sync_parent(path);
    written
}

fn write_checked(
    file: &File,
    path: &Path,
    source: impl FnOnce(Output<'_>) -> Result<()>,
) -> Result<()> {
    let mut encoder = Encoder::new(file)?;
    source(&mut |edits| encoder.add(edits))?;
    encoder.finish(Ok(()))?;
    file.sync_all().map_err(write_error)?;
    read(path, &mut |_| Ok(()))
}

/// Creates a file that only its owner can read, since it may lie outside the database's folder.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Gives a file the name `to`, which must be free. Only a link makes sure of that in one step, but
/// some file systems have no links.
fn link_or_rename(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        Err(_) if to.symlink_metadata().is_err() => fs::rename(from, to),
        linked => linked,
    }
}

fn altered_error() -> Error {
    Error::damaged("the backup fails its checksum")
}

fn read_error(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::damaged("the backup is cut short"),
        io::ErrorKind::NotFound => Error::new(ErrorKind::NotFound, "there is no such file"),
        _ => Error::storage("cannot read the backup", cause),
    }
}

fn write_error(cause: io::Error) -> Error {
    Error::storage("cannot write the backup", cause)
}
