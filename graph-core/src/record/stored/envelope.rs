//! The envelope of every stored item: one byte of format version, four of checksum, then the item
//! in bincode. [`seal`] puts an item in its envelope, and [`unseal`] checks it and takes it out.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use bincode::error::{DecodeError, EncodeError};
use bincode::{Decode, Encode};

use super::formats::{UNKNOWN_TAG, V1, V2};
use crate::error::{Error, ErrorKind, Result};

/// The format that is written.
pub(crate) const FORMAT: u8 = 2;

/// The most that one record, and so one task's update or one step's result, may take.
pub(crate) const MAX_RECORD: usize = 64 << 20;

/// The most that a whole state may take. Its snapshot spans records.
pub(crate) const MAX_SNAPSHOT: usize = 1 << 30;

const HEADER_SIZE: usize = 5;

// Without a limit, a corrupt length makes bincode allocate until the process aborts. The limit
// applies to decoded sizes, which exceed the stored ones, so it is twice our own.
const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 2 * MAX_SNAPSHOT - 1 }>> =
    bincode::config::standard().with_limit();

/// Lets bincode write to the end of an existing buffer.
struct Append<'a>(&'a mut Vec<u8>);

impl bincode::enc::write::Writer for Append<'_> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        match bytes {
            // Most writes are one byte, for which a copy is slow.
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }
}

/// Appends the bytes of `item`, with no envelope.
#[inline]
pub(super) fn append(item: &impl Encode, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    bincode::encode_into_writer(item, Append(out), CONFIG)
}

/// Covers the record's number too, so that a record in the wrong place is noticed.
fn checksum(format: u8, number: u64, body: &[u8]) -> [u8; 4] {
    let seed = number as u32 ^ (u32::from(format) << 24);
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}

/// Appends `item` to `out` as record `number`. If it would take more than `limit` bytes, `out` is
/// left as it was.
pub(crate) fn seal(item: &impl Encode, number: u64, limit: usize, out: &mut Vec<u8>) -> Result<()> {
    seal_with(number, limit, out, |out| append(item, out))
}

/// As [`seal`], for the item that `write` appends.
#[inline]
pub(super) fn seal_with(
    number: u64,
    limit: usize,
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), EncodeError>,
) -> Result<()> {
    let start = out.len();
    out.extend_from_slice(&[FORMAT, 0, 0, 0, 0]);
    let written = write(out);
    let size = out.len() - start;
    if written.is_err() || size > limit {
        out.truncate(start);
        return Err(too_large(size, limit));
    }
    let sum = checksum(FORMAT, number, &out[start + HEADER_SIZE..]);
    out[start + 1..start + HEADER_SIZE].copy_from_slice(&sum);
    Ok(())
}

#[cold]
fn too_large(size: usize, limit: usize) -> Error {
    let mebibytes = limit >> 20;
    let message =
        format!("{size} bytes are too many to store at once; the limit is {mebibytes} MiB");
    Error::new(ErrorKind::TooLarge, message)
}

/// Decodes the item that was sealed as record `number`, in any format.
pub(crate) fn unseal<T: Decode<V1> + Decode<V2>>(bytes: &[u8], number: u64) -> Result<T> {
    if bytes.first() != Some(&1) {
        return unseal_v2(bytes, number);
    }
    let (_, body) = open(bytes, number)?;
    decode(body, V1).map_err(undecodable)
}

/// Decodes an item of a kind that format 1 did not have.
pub(crate) fn unseal_v2<T: Decode<V2>>(bytes: &[u8], number: u64) -> Result<T> {
    let (format, body) = open(bytes, number)?;
    if format != FORMAT {
        let message = format!(
            "has format {format}, and this version of stepgraph reads formats up to {FORMAT}"
        );
        return Err(Error::new(ErrorKind::NewerFormat, message));
    }
    decode(body, V2).map_err(|cause| match cause {
        // The checksum is right, so a later version wrote the tag.
        DecodeError::Other(UNKNOWN_TAG) => {
            let message = "holds something that a later version of stepgraph added";
            Error::new(ErrorKind::NewerFormat, message)
        }
        _ => undecodable(cause),
    })
}

/// Fails if the item that was sealed as record `number` is damaged, without decoding it.
pub(crate) fn check_seal(bytes: &[u8], number: u64) -> Result<()> {
    open(bytes, number).map(drop)
}

/// Checks the envelope, and returns the format and the body.
fn open(bytes: &[u8], number: u64) -> Result<(u8, &[u8])> {
    let Some((&[format, ref sum @ ..], body)) = bytes.split_first_chunk::<HEADER_SIZE>() else {
        return Err(Error::damaged("is cut short"));
    };
    if *sum != checksum(format, number, body) {
        return Err(Error::damaged(
            "fails its checksum: it is damaged, or encrypted and no key was given",
        ));
    }
    Ok((format, body))
}

fn decode<Format, T: Decode<Format>>(body: &[u8], format: Format) -> Result<T, DecodeError> {
    let (item, used) = bincode::decode_from_slice_with_context(body, CONFIG, format)?;
    if used != body.len() {
        return Err(DecodeError::Other("bytes are left over"));
    }
    Ok(item)
}

fn undecodable(cause: DecodeError) -> Error {
    Error::damaged("cannot be decoded").caused_by(cause.to_string())
}

/// Gives altered bytes a valid checksum, so that tests reach the decoder behind it.
#[cfg(test)]
pub(crate) fn reseal(bytes: &mut [u8], number: u64) {
    if let Some(([format, sum @ ..], body)) = bytes.split_first_chunk_mut::<HEADER_SIZE>() {
        *sum = checksum(*format, number, body);
    }
}
