//! How published messages are packed into the payloads of `NOTIFY`, which take under 8000 bytes.
//!
//! A message is cut into parts, each of which is the text `sender position more base64`. All parts
//! are sent in one transaction, so they arrive one after another with nothing in between.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use sha2::{Digest, Sha256};

/// The most bytes of a message in one part.
const PART_SIZE: usize = 5900;

/// Returns a name for a channel that fits into one of PostgreSQL's identifiers.
pub(super) fn channel_key(channel: &str) -> String {
    hex::encode(&Sha256::digest(channel)[..16])
}

/// Adds the parts of a message to the payloads of one statement.
pub(super) fn pack(sender: u64, message: &[u8], payloads: &mut Vec<String>) {
    let mut rest = message;
    loop {
        let (part, after) = rest.split_at(rest.len().min(PART_SIZE));
        // PostgreSQL drops a payload that equals an earlier one of its transaction.
        let position = payloads.len();
        let more = if after.is_empty() { '.' } else { '+' };
        let text = BASE64.encode(part);
        payloads.push(format!("{sender} {position} {more} {text}"));
        if after.is_empty() {
            return;
        }
        rest = after;
    }
}

/// Joins the parts that one connection receives.
#[derive(Default)]
pub(super) struct Unpacker {
    message: Vec<u8>,
}

impl Unpacker {
    /// Returns the message that `payload` completes, unless `receiver` sent it itself.
    pub(super) fn unpack(&mut self, receiver: u64, payload: &str) -> Option<Vec<u8>> {
        let fields: Vec<&str> = payload.splitn(4, ' ').collect();
        let [sender, _position, more, text] = fields[..] else {
            return None;
        };
        if sender.parse() == Ok(receiver) {
            return None;
        }
        self.message.extend(BASE64.decode(text).ok()?);
        (more == ".").then(|| std::mem::take(&mut self.message))
    }
}
