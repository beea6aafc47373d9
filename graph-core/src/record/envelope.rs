//! The envelope of every stored item: one byte of format version, four of checksum, then the item
//! in bincode. [`seal`] puts an item in its envelope, and [`unseal`] checks it and takes it out.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use bincode::error::EncodeError;
use bincode::{Decode, Encode};

use crate::error::{Error, ErrorKind, Result};

pub(crate) const FORMAT: u8 = 1;

/// The most that one record, and so one task's update or one step's result, may take.
pub(crate) const MAX_RECORD: usize = 64 << 20;

/// The most that a whole state may take. Its snapshot spans records.
pub(crate) const MAX_SNAPSHOT: usize = 1 << 30;

const HEADER: usize = 5;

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
    let start = out.len();
    out.extend_from_slice(&[FORMAT, 0, 0, 0, 0]);
    let written = bincode::encode_into_writer(item, Append(out), CONFIG);
    let size = out.len() - start;
    if written.is_err() || size > limit {
        out.truncate(start);
        let message = format!(
            "{size} bytes are too many to store at once; the limit is {} MiB",
            limit >> 20
        );
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    let sum = checksum(FORMAT, number, &out[start + HEADER..]);
    out[start + 1..start + HEADER].copy_from_slice(&sum);
    Ok(())
}

/// Decodes the item that was sealed as record `number`.
pub(crate) fn unseal<T: Decode<()>>(bytes: &[u8], number: u64) -> Result<T> {
    let Some((&[format, ref sum @ ..], body)) = bytes.split_first_chunk::<HEADER>() else {
        return Err(Error::damaged("is cut short"));
    };
    if *sum != checksum(format, number, body) {
        return Err(Error::damaged(
            "fails its checksum: it is damaged, or encrypted and no key was given",
        ));
    }
    if format != FORMAT {
        let message =
            format!("has format {format}, and this version of stepgraph reads format {FORMAT}");
        return Err(Error::new(ErrorKind::NewerFormat, message));
    }
    match bincode::decode_from_slice(body, CONFIG) {
        Ok((item, used)) if used == body.len() => Ok(item),
        Ok(_) => Err(Error::damaged("has bytes left over")),
        Err(cause) => Err(Error::damaged("cannot be decoded").caused_by(cause.to_string())),
    }
}

/// Gives altered bytes a valid checksum, so that tests reach the decoder behind it.
#[cfg(test)]
pub(crate) fn reseal(bytes: &mut [u8], number: u64) {
    if let Some(([format, sum @ ..], body)) = bytes.split_first_chunk_mut::<HEADER>() {
        *sum = checksum(*format, number, body);
    }
}
