//! Changes to sled's entries, as the write-ahead log and backups store them.
//!
//! An edit is stored as the key's length, the value's length, the key and the value. The lengths
//! take four bytes each, little-endian. A removal has [`REMOVED`] for the value's length.

use sled::IVec;

const REMOVED: u32 = u32::MAX;

/// Sets or removes one entry. Applying an edit twice does no harm.
#[derive(Clone)]
pub(super) struct Edit {
    pub key: Vec<u8>,
    /// The new value, or `None` if the entry is removed.
    pub value: Option<IVec>,
}

impl Edit {
    /// Returns how many bytes [`encode`](Self::encode) adds.
    pub(super) fn size(&self) -> usize {
        2 * size_of::<u32>() + self.key.len() + self.value.as_ref().map_or(0, |value| value.len())
    }

    pub(super) fn encode(&self, output: &mut Vec<u8>) {
        let value = self.value.as_deref();
        let value_length = value.map_or(REMOVED, |value| value.len() as u32);
        output.extend_from_slice(&(self.key.len() as u32).to_le_bytes());
        output.extend_from_slice(&value_length.to_le_bytes());
        output.extend_from_slice(&self.key);
        output.extend_from_slice(value.unwrap_or_default());
    }

    pub(super) fn apply(&self, db: &sled::Db) -> sled::Result<()> {
        match &self.value {
            Some(value) => db.insert(&self.key, value.clone())?,
            None => db.remove(&self.key)?,
        };
        Ok(())
    }
}

/// Decodes a row of edits, and returns `None` if the last is cut short.
pub(super) fn decode(mut bytes: &[u8]) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    while !bytes.is_empty() {
        let key_length = take_length(&mut bytes)?;
        let value_length = take_length(&mut bytes)?;
        let key = bytes.split_off(..key_length as usize)?.to_vec();
        let value = match value_length {
            REMOVED => None,
            length => Some(bytes.split_off(..length as usize)?.into()),
        };
        edits.push(Edit { key, value });
    }
    Some(edits)
}

fn take_length(bytes: &mut &[u8]) -> Option<u32> {
    let (length, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*length))
}
