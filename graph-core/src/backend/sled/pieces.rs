//! Stores once what a thread's large records have in common, such as a file that is in a step's
//! result, in the update that follows, and in the snapshot of every fork.
//!
//! A large pack is cut into pieces at places that its content decides, so the same bytes give the same
//! pieces wherever they lie in a record. Each piece is a value of its own, under its length and
//! checksum, and the pack's key holds [`MARKER`] and the list of those ids. The pieces lie among
//! the thread's records, and go when those are deleted or rewritten, so nothing counts references.

use fastcdc::v2020::FastCDC;

use super::chunks::{self, Batch};
use super::keys;
use crate::error::{Error, Result};

/// A smaller pack is stored as it is.
const MIN_PACK: usize = 256 << 10;

/// A repeat costs the piece at each of its ends. But smaller pieces would share sled's pages, and
/// have them written again.
const MIN_PIECE: usize = 16 << 10;
const AVERAGE_PIECE: usize = 32 << 10;
const MAX_PIECE: usize = 128 << 10;

/// No pack begins with this, since it would be the length of a record of 4 GiB.
const MARKER: [u8; 4] = [0xFF; 4];

/// A piece's CRC-32 and length.
type PieceId = [u8; 8];

fn id_of(piece: &[u8]) -> PieceId {
    let checksum = u64::from(crc32fast::hash(piece));
    (checksum << 32 | piece.len() as u64).to_be_bytes()
}

/// Stages the pack whose last record has the number `last_number`.
pub(super) fn insert_pack(batch: &mut Batch<'_>, thread: &str, last_number: u64, pack: &[u8]) {
    let list = insert_pieces(batch, thread, pack);
    let key = keys::pack_key(thread, last_number);
    batch.insert(&key, list.as_deref().unwrap_or(pack));
}

/// Stages the pieces that the thread lacks, and returns the list of all. `None` means that the pack
/// has to be stored whole.
fn insert_pieces(batch: &mut Batch<'_>, thread: &str, pack: &[u8]) -> Option<Vec<u8>> {
    if pack.len() < MIN_PACK {
        return None;
    }
    let mut list = MARKER.to_vec();
    let mut new_keys = Vec::new();
    for chunk in FastCDC::new(pack, MIN_PIECE, AVERAGE_PIECE, MAX_PIECE) {
        let piece = &pack[chunk.offset..][..chunk.length];
        let id = id_of(piece);
        let key = keys::piece_key(thread, id);
        match batch.get(&key) {
            Ok(None) => {
                batch.insert(&key, piece);
                new_keys.push((key, piece.len()));
            }
            Ok(Some(stored)) if stored == piece => {}
            // Other bytes have the same id, or the stored piece cannot be read.
            _ => {
                for (key, length) in new_keys {
                    batch.remove(&key, length);
                }
                return None;
            }
        }
        list.extend_from_slice(&id);
    }
    Some(list)
}

/// Returns the pack that `stored`, the value of a pack's key, holds or lists the pieces of.
pub(super) fn read_pack(db: &sled::Db, thread: &str, stored: Vec<u8>) -> Result<Vec<u8>> {
    let Some(list) = stored.strip_prefix(&MARKER) else {
        return Ok(stored);
    };
    let lacks_piece = || Error::damaged("lacks a piece");
    let (ids, []) = list.as_chunks() else {
        return Err(lacks_piece());
    };
    let mut pack = Vec::new();
    for &id in ids {
        let piece = chunks::get(db, &keys::piece_key(thread, id))?;
        pack.extend_from_slice(&piece.ok_or_else(lacks_piece)?);
    }
    Ok(pack)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    fn noise(seed: u64) -> Vec<u8> {
        let mut bytes = vec![0; 1 << 20];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        bytes
    }

    /// Returns how many bytes the change has written.
    fn write(db: &sled::Db, change: impl FnOnce(&mut Batch<'_>)) -> usize {
        let mut batch = Batch::new(db);
        change(&mut batch);
        let edits = batch.into_edits();
        edits.iter().for_each(|edit| edit.apply(db).unwrap());
        let values = edits.iter().filter_map(|edit| edit.value.as_ref());
        values.map(|value| value.len()).sum()
    }

    fn read(db: &sled::Db, number: u64) -> Result<Vec<u8>> {
        let stored = chunks::get(db, &keys::pack_key("t", number))?;
        read_pack(db, "t", stored.unwrap())
    }

    fn key_of_last_piece(pack: &[u8]) -> (Vec<u8>, usize) {
        let pieces = FastCDC::new(pack, MIN_PIECE, AVERAGE_PIECE, MAX_PIECE);
        let last = &pack[pieces.last().unwrap().offset..];
        (keys::piece_key("t", id_of(last)), last.len())
    }

    #[test]
    fn a_repeat_at_another_offset_costs_little_and_a_lost_piece_is_damage() {
        let db = sled::Config::new().temporary(true).open().unwrap();
        let first = noise(1);
        let second = [b"a header", &first[..], b"a trailer"].concat();
        write(&db, |batch| insert_pack(batch, "t", 1, &first));
        let written = write(&db, |batch| insert_pack(batch, "t", 2, &second));
        assert!(written < 150_000, "{written}");
        assert!(read(&db, 1).unwrap() == first && read(&db, 2).unwrap() == second);

        let (key, length) = key_of_last_piece(&first);
        write(&db, |batch| batch.remove(&key, length));
        assert_eq!(read(&db, 1).unwrap_err().kind(), ErrorKind::Damaged);
    }

    #[test]
    fn other_bytes_under_the_same_id_are_not_taken_for_the_piece() {
        let db = sled::Config::new().temporary(true).open().unwrap();
        let pack = noise(2);
        let (key, length) = key_of_last_piece(&pack);
        write(&db, |batch| batch.insert(&key, &vec![0; length]));
        let written = write(&db, |batch| insert_pack(batch, "t", 1, &pack));
        assert!(read(&db, 1).unwrap() == pack);
        assert!(written < pack.len() + 100, "{written}");
    }
}
