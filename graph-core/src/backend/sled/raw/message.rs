//! One message in sled's log: a CRC-32, its kind, its length, its segment's number, a page's id and
//! a body.

use super::cursor::Cursor;

/// The longest header. No message begins with less room than this left in its segment.
pub(super) const MAX_HEADER_SIZE: usize = 32;

/// What a message says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Nothing: sled reserved the space and did not use it.
    Cancelled,
    /// The rest of the segment is padding.
    Padding,
    /// An atomic batch begins. The body is the position of its last byte.
    Batch,
    /// The page is no longer in use.
    Free,
    /// The body is the whole page.
    Page,
    /// The body is one change to the page.
    Change,
}

impl Kind {
    fn from_tag(tag: u8) -> Option<Self> {
        match tag {
            1 => Some(Self::Cancelled),
            2 => Some(Self::Padding),
            3 => Some(Self::Batch),
            4 => Some(Self::Free),
            5..=9 => Some(Self::Page),
            10 | 11 => Some(Self::Change),
            _ => None,
        }
    }
}

pub(super) struct Message<'a> {
    pub kind: Kind,
    /// Whether the body is only the number of a file in `blobs`, which has the real body.
    pub is_blob: bool,
    pub segment: u64,
    pub page: u64,
    pub body: &'a [u8],
    checksum: u32,
    /// The header, without the checksum at its start.
    header: &'a [u8],
}

impl<'a> Message<'a> {
    /// Reads the message at the start of `bytes`, without checking its checksum.
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let checksum = cursor.u32()?;
        let tag = cursor.byte()?;
        let kind = Kind::from_tag(tag)?;
        let length = cursor.varint()?;
        let segment = cursor.varint()?;
        let page = cursor.varint()?;
        let header = &bytes[size_of::<u32>()..bytes.len() - cursor.0.len()];
        Some(Self {
            kind,
            is_blob: matches!(tag, 7 | 9 | 11),
            segment,
            page,
            body: cursor.take(length)?,
            checksum,
            header,
        })
    }

    pub(super) fn is_intact(&self) -> bool {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.body);
        hasher.update(self.header);
        !hasher.finalize() == self.checksum
    }

    /// Returns how many bytes the message takes in the log.
    pub(super) fn size(&self) -> usize {
        size_of::<u32>() + self.header.len() + self.body.len()
    }

    /// Returns the number in the body of a batch's or a blob's message.
    pub(super) fn number(&self) -> u64 {
        Cursor(self.body).u64().unwrap_or_default()
    }
}

/// Returns whether `bytes` are the beginning of a message, and not all of it.
pub(super) fn is_partial(bytes: &[u8]) -> bool {
    match bytes.get(size_of::<u32>()) {
        Some(&tag) => Kind::from_tag(tag).is_some() && Message::parse(bytes).is_none(),
        None => !bytes.is_empty(),
    }
}

/// Returns the first intact message in `bytes` whose segment's number passes `test`, and its index.
pub(super) fn find_intact(
    bytes: &[u8],
    test: impl Fn(u64) -> bool,
) -> Option<(usize, Message<'_>)> {
    // The unused part of a segment is zeros, and a message's kind never is.
    const ZEROS: [u8; 1024] = [0; 1024];
    let mut end = bytes.len();
    while bytes[..end].ends_with(&ZEROS) {
        end -= ZEROS.len();
    }
    (0..end).find_map(|index| {
        let message = Message::parse(&bytes[index..])?;
        (test(message.segment) && message.is_intact()).then_some((index, message))
    })
}
