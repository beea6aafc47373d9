//! The buffer that a value is encoded into.
//!
//! serde encodes a nested value by recursion, so a very deep value would overflow the stack before
//! its depth could be checked. [`Sink`] checks the depth while the bytes arrive, and stops the
//! encoder with an error.

use std::io;

use smallvec::SmallVec;

use super::scan::{DepthTracker, MAX_DEPTH};

/// The bytes of an encoded value. A small value needs no allocation.
pub(super) type Bytes = SmallVec<[u8; 24]>;

/// The depth is checked whenever more than this many bytes are unchecked. Each level of nesting
/// takes at least one byte, so this bounds how far past the limit the encoder can recurse.
const CHECK_INTERVAL: usize = 2 * MAX_DEPTH;

/// Collects the encoder's output for one value, and refuses more once the value is too deep.
pub(super) struct Sink {
    pub bytes: Bytes,
    depth: DepthTracker,
    /// Whether a write was refused because the value is too deep.
    refused: bool,
}

impl Sink {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            bytes: Bytes::new(),
            depth: DepthTracker::default(),
            refused: false,
        }
    }

    /// Returns whether the value is nested too deeply. Call it when the encoder has returned.
    #[inline(always)]
    pub(super) fn is_too_deep(&mut self) -> bool {
        if self.refused {
            return true;
        }
        // Each level takes at least one byte, so a short value needs no scan.
        self.bytes.len() > MAX_DEPTH && !self.depth.is_within_limit(&self.bytes)
    }
}

impl io::Write for Sink {
    #[inline]
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        match more {
            // Markers and small numbers are single bytes, and pushing is cheaper than extending.
            [byte] => self.bytes.push(*byte),
            _ => self.bytes.extend_from_slice(more),
        }
        let check_is_due = self.bytes.len() > self.depth.scanned() + CHECK_INTERVAL;
        if check_is_due && !self.depth.is_within_limit(&self.bytes) {
            self.refused = true;
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(more.len())
    }

    // `write` always takes every byte, so the loop of the default method is not needed.
    #[inline]
    fn write_all(&mut self, more: &[u8]) -> io::Result<()> {
        self.write(more).map(|_length| ())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
