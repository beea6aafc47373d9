//! The version of an item, by which a write can tell that nobody has put it since it was read.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

const SIZE: usize = 16;

/// Identifies one put of an [`Item`](crate::store::Item). Versions can be compared only for
/// equality.
///
/// It is a hash of the item's value and times, so it is the same in every process and survives an
/// export. Two plain puts of one value in the same microsecond give the same version. A
/// [`Transaction`](crate::store::Transaction) always gives a new one.
///
/// As text it is 32 hexadecimal digits, which suits an HTTP `ETag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Version(#[serde(with = "hex")] [u8; SIZE]);

impl Version {
    /// Hashes an item's encoded value and its times, which are in microseconds.
    pub(super) fn of(value: &[u8], times: [u64; 3]) -> Self {
        let mut hash = Sha256::new();
        for time in times {
            hash.update(time.to_be_bytes());
        }
        hash.update(value);
        let mut version = [0; SIZE];
        version.copy_from_slice(&hash.finalize()[..SIZE]);
        Self(version)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match hex::FromHex::from_hex(text) {
            Ok(bytes) => Ok(Self(bytes)),
            Err(_) => Err(Error::usage("a version is 32 hexadecimal digits")),
        }
    }
}
