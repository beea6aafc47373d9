//! A lease that comes as a file.
//!
//! A file's text travels in the message, between `<file name="…">` and `</file>`. What could not be
//! read is named in the tag's `unread`, so that the review can say so.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use stepgraph::{Error, ErrorKind, Result};
use unicode_normalization::UnicodeNormalization;

use super::formats::{Cause, MAX_BYTES, text_of};
use crate::assistants::turn;
use crate::model::{Message, Part, Role};

/// Leaves room for a question within the longest message.
const MAX_CHARACTERS: usize = 90_000;

/// The text of a lease, from a text, docx or PDF file of up to 16 MiB and 90,000 characters.
///
/// A text file is UTF-8, UTF-16 with a byte order mark, or CP949. Scans are not read.
///
/// ```
/// use stepgraph_agents::estate::LeaseFile;
///
/// let lease = LeaseFile::from_bytes("lease.txt", b"The term is one year.")?;
/// let mut message = String::from("Please review my lease.");
/// lease.attach_to(&mut message);
/// # Ok::<(), stepgraph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeaseFile {
    name: String,
    text: String,
    unread: Option<Cause>,
}

impl LeaseFile {
    /// Reads a file. The error names the file and the cause.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| cannot_read(&path.to_string_lossy(), &error.to_string()))?;
        Self::from_bytes(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            &bytes,
        )
    }

    /// Reads a file's content. Its format is told from the bytes, and `name` is only for messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::decode(name, bytes).map_err(|cause| cannot_read(name, &cause))
    }

    /// Adds the lease to a message, which then asks for its review.
    pub fn attach_to(&self, message: &mut String) {
        let quoted = |text: &str| text.replace(['"', '\n', '\r'], "'");
        message.push_str(&format!("\n<file name=\"{}\"", quoted(&self.name)));
        if let Some(cause) = &self.unread {
            message.push_str(&format!(" unread=\"{}\"", quoted(cause)));
        }
        let text = self.text.replace("</file>", "");
        message.push_str(&format!(">\n{text}\n</file>"));
    }

    fn decode(name: &str, bytes: &[u8]) -> Result<Self, Cause> {
        let (text, unread) = text_of(bytes)?;
        if !text.contains(char::is_alphabetic) {
            return Err("it has no text: it is empty, or holds only pictures".into());
        }
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!("it is too long, over {MAX_CHARACTERS} characters"));
        }
        Ok(Self {
            name: name.into(),
            text: text
                .replace("\r\n", "\n")
                .replace('\r', "\n")
                .nfc()
                .collect(),
            unread,
        })
    }
}

fn cannot_read(name: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Usage, format!("cannot read {name}: {cause}"))
}

/// The new message's text with that of its files. A message with a file needs no words of its own.
pub(in crate::estate) fn checked_text(messages: &[Message], limit: usize) -> Result<Cow<'_, str>> {
    match messages.last() {
        Some(message)
            if message.role == Role::User
                && message.parts.iter().any(|part| part.media().is_some()) =>
        {
            turn::within(&message.content, limit)?;
            Ok(text_with_files(message))
        }
        _ => turn::checked(messages, limit).map(Cow::from),
    }
}

/// A message's text, with that of the files among its parts. Bytes at a URL are never fetched.
fn text_with_files(message: &Message) -> Cow<'_, str> {
    let mut text = Cow::from(&message.content);
    for media in message.parts.iter().filter_map(Part::media) {
        let name = media.name().unwrap_or("attachment");
        let file = match media.bytes() {
            _ if text.chars().count() > MAX_CHARACTERS => {
                Err("the message is too long with it".into())
            }
            Some(bytes) => LeaseFile::decode(name, bytes),
            None => Err("it is a link, which is not followed; send the file itself".into()),
        };
        let file = file.unwrap_or_else(|cause| LeaseFile {
            name: name.into(),
            text: String::new(),
            unread: Some(cause),
        });
        file.attach_to(text.to_mut());
    }
    text
}

/// A file within a message.
pub(super) struct Block {
    pub text: Range<usize>,
    /// The file's name, and what of it could not be read.
    pub unread: Option<String>,
}

/// Where the person's own words end, and the files after them.
pub(super) fn blocks(message: &str) -> (usize, Vec<Block>) {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\n<file name="([^"]*)"(?: unread="([^"]*)")?>\n((?s).*?)\n</file>"#;
        Regex::new(pattern).expect("valid")
    });
    let mut own_end = message.len();
    let mut blocks = Vec::new();
    if !message.trim_end().ends_with("</file>") {
        return (own_end, blocks);
    }
    for block in BLOCK.captures_iter(message) {
        own_end = own_end.min(block.get_match().start());
        let unread = block
            .get(2)
            .map(|cause| format!("{}: {}", &block[1], cause.as_str()));
        let text = block.get(3).map_or(0..0, |text| text.range());
        blocks.push(Block { text, unread });
    }
    (own_end, blocks)
}
