//! Getting the text out of a text, docx or PDF file.

use std::io::{Cursor, Read};

use quick_xml::events::Event;

pub(super) const MAX_BYTES: usize = 16 << 20;

/// A page of a PDF with fewer letters holds only a number or a scanner's stamp.
const MIN_PAGE_LETTERS: usize = 20;

const SUPPORTED: &str = "save it as text, docx or PDF, or paste its text";
const PICTURE: &str = "it is a picture, and text in pictures is not read; paste the text";

/// Why a file cannot be read.
pub(super) type Cause = String;

/// The file's text, and what of it could not be read. Its first bytes tell the format.
pub(super) fn text_of(bytes: &[u8]) -> Result<(String, Option<Cause>), Cause> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is too large, over {} MiB", MAX_BYTES >> 20));
    }
    Ok(match bytes {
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
    })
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

fn damaged_docx(error: impl std::fmt::Display) -> Cause {
    format!("it is a damaged docx file ({error})")
}

/// The XML of a docx file's body.
fn docx_xml(bytes: &[u8]) -> Result<String, Cause> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged_docx)?;
    let Ok(document) = archive.by_name("word/document.xml") else {
        return Err(format!(
            "it is an archive, such as HWPX, and no docx file; {SUPPORTED}"
        ));
    };
    let mut xml = String::new();
    let length = document.take(MAX_BYTES as u64 + 1).read_to_string(&mut xml);
    if length.map_err(damaged_docx)? > MAX_BYTES {
        return Err(format!(
            "it is too large, over {} MiB unpacked",
            MAX_BYTES >> 20
        ));
    }
    Ok(xml)
}

/// A line for each paragraph or table row, with a bar between cells.
fn docx_text(bytes: &[u8]) -> Result<String, Cause> {
    let xml = docx_xml(bytes)?;
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut text = String::new();
    // Deleted text and field codes are in other elements than `t`.
    let mut in_text = false;
    loop {
        match reader.read_event().map_err(damaged_docx)? {
            Event::Start(tag) => in_text = tag.local_name().as_ref() == "t",
            Event::Text(run) if in_text => text.push_str(&run),
            Event::GeneralRef(name) if in_text => {
                let reference = format!("&{};", &*name);
                text.push_str(&quick_xml::escape::unescape(&reference).map_err(damaged_docx)?);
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
