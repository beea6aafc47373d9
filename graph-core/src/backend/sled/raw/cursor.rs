//! Decodes the numbers and strings in sled's files.

/// The bytes that are still to be read. Each method returns `None` if there are too few.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    pub(super) fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.take(8)?.try_into().ok()?))
    }

    /// Reads a number of one to nine bytes, whose first byte says how many follow.
    pub(super) fn varint(&mut self) -> Option<u64> {
        let first = u64::from(self.byte()?);
        match first {
            0..=240 => Some(first),
            241..=248 => Some(240 + 256 * (first - 241) + u64::from(self.byte()?)),
            249 => Some(2288 + 256 * u64::from(self.byte()?) + u64::from(self.byte()?)),
            _ => {
                let bytes = self.take(first - 247)?;
                let mut number = [0; 8];
                number[..bytes.len()].copy_from_slice(bytes);
                Some(u64::from_le_bytes(number))
            }
        }
    }

    /// Reads a length, and then that many bytes.
    pub(super) fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }
}
