//! Reading a lease from a text, docx or PDF file.
//!
//! A file's text travels in the message, between `<file name="…">` and `</file>`. What could not be
//! read is named in the tag's `unread`, so that the review can say so.

use std::borrow::Cow;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use quick_xml::events::Event;
use regex::Regex;
use stepgraph::{Error, ErrorKind, Result};
use unicode_normalization::UnicodeNormalization;

use crate::assistants::turn;
use crate::model::{Message, Part, Role};

const MAX_BYTES: usize = 16 << 20;
/// Leaves room for a question within the longest message.
const MAX_CHARACTERS: usize = 90_000;
/// A page of a PDF with fewer letters holds only a number or a scanner's stamp.
const MIN_PAGE_LETTERS: usize = 20;

const SUPPORTED: &str = "save it as text, docx or PDF, or paste its text";
const PICTURE: &str = "it is a picture, and text in pictures is not read; paste the text";

/// Why a file cannot be read.
type Cause = String;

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
            .map_err(|error| refusal(&path.to_string_lossy(), &error.to_string()))?;
        Self::from_bytes(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            &bytes,
        )
    }

    /// Reads a file's content. Its format is told from the bytes, and `name` is only for messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::decode(name, bytes).map_err(|cause| refusal(name, &cause))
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
        if bytes.len() > MAX_BYTES {
            return Err(format!("it is too large, over {} MiB", MAX_BYTES >> 20));
        }
        let (text, unread) = match bytes {
            [b'%', b'P', b'D', b'F', ..] => pdf_text(bytes)?,
            [b'P', b'K', 3, 4, ..] => (docx_text(bytes)?, None),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(format!(
                    "it is an HWP, old Word or password-protected file; {SUPPORTED}"
                ));
            }
            [b'{', b'\\', b'r', b't', b'f', ..] => return Err(format!("it is RTF; {SUPPORTED}")),
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => return Err(PICTURE.into()),
            _ => (plain_text(bytes)?, None),
        };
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

fn refusal(name: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Usage, format!("cannot read {name}: {cause}"))
}

fn plain_text(bytes: &[u8]) -> Result<String, Cause> {
    for encoding in [encoding_rs::UTF_8, encoding_rs::EUC_KR] {
        let (text, _, is_malformed) = encoding.decode(bytes);
        if !is_malformed && !text.contains('\0') {
            return Ok(text.into_owned());
        }
    }
    Err(format!("it is not text in UTF-8 or CP949; {SUPPORTED}"))
}

/// A line for each paragraph or table row, with a bar between cells.
fn docx_text(bytes: &[u8]) -> Result<String, Cause> {
    let damaged = |error: &dyn std::fmt::Display| format!("it is a damaged docx file ({error})");
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let Ok(document) = archive.by_name("word/document.xml") else {
        return Err(format!(
            "it is an archive, such as HWPX, and no docx file; {SUPPORTED}"
        ));
    };
    let mut xml = String::new();
    let length = document.take(MAX_BYTES as u64 + 1).read_to_string(&mut xml);
    if length.map_err(|error| damaged(&error))? > MAX_BYTES {
        return Err(format!(
            "it is too large, over {} MiB unpacked",
            MAX_BYTES >> 20
        ));
    }
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut text = String::new();
    // Deleted text and field codes are in other elements than `t`.
    let mut in_text = false;
    loop {
        match reader.read_event().map_err(|error| damaged(&error))? {
            Event::Start(tag) => in_text = tag.local_name().as_ref() == "t",
            Event::Text(run) if in_text => text.push_str(&run),
            Event::GeneralRef(name) if in_text => {
                let reference = format!("&{};", &*name);
                text.push_str(
                    &quick_xml::escape::unescape(&reference).map_err(|error| damaged(&error))?,
                );
            }
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "br" | "cr" => text.push('\n'),
                "tab" => text.push(' '),
                _ => {}
            },
            Event::End(tag) => {
                in_text = false;
                match tag.local_name().as_ref() {
                    "p" => text.push('\n'),
                    "tc" => {
                        text.truncate(text.trim_end().len());
                        text.push_str(" | ");
                    }
                    "tr" => {
                        text.truncate(text.trim_end_matches([' ', '|']).len());
                        text.push('\n');
                    }
                    _ => {}
                }
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

/// The text, and which pages have none that can be read.
fn pdf_text(bytes: &[u8]) -> Result<(String, Option<Cause>), Cause> {
    let document = lopdf::Document::load_mem(bytes)
        .map_err(|error| format!("it is a damaged or password-protected PDF ({error})"))?;
    if document.is_encrypted() {
        return Err("it is a password-protected PDF; save a copy without the password".into());
    }
    let mut text = String::new();
    let mut unread = Vec::new();
    for page in document.get_pages().into_keys() {
        let runs = document
            .extract_text_with_limit(&[page], MAX_BYTES)
            .unwrap_or_default();
        let letters = runs.chars().filter(|c| c.is_alphabetic()).count();
        if letters < MIN_PAGE_LETTERS || runs.matches('\u{fffd}').count() > letters / 10 {
            unread.push(page.to_string());
        } else {
            join_runs(&runs, &mut text);
        }
        if text.len() > MAX_BYTES {
            break;
        }
    }
    if text.is_empty() {
        return Err(
            "it is a PDF with no text that can be read, as a scan is; paste the text".into(),
        );
    }
    let cause = format!("no text on page {} (scanned or blank)", unread.join(", "));
    Ok((text, (!unread.is_empty()).then_some(cause)))
}

/// A PDF breaks its text wherever the font or the line changes, and some do so after every letter.
/// So the breaks are dropped, and clauses are told apart by their numbers and full stops.
fn join_runs(runs: &str, text: &mut String) {
    let mut follows_word = true;
    for run in runs.lines() {
        let is_word = run.chars().nth(1).is_some();
        if follows_word && is_word && !text.ends_with(' ') {
            text.push(' ');
        }
        text.push_str(run);
        follows_word = is_word;
    }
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
