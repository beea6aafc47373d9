//! Showing a file to the model, a page at a time.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Result, State};

use super::path::FilePath;
use super::refusal::refusal;
use super::text::Text;
use crate::model::Part;
use crate::tool::ToolOutput;

/// The most text that one call of a file tool returns.
pub(crate) const MAX_PAGE_BYTES: usize = 40_000;
const DEFAULT_LINES: usize = 500;
/// Some providers refuse a larger image, and would then refuse every later request of the thread.
const MAX_IMAGE_BYTES: usize = 3_750_000;

/// The part of a text file that the model asks for.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Window {
    /// How many lines to skip. The default is 0.
    offset: Option<usize>,
    /// The most lines to show. The default is 500.
    limit: Option<usize>,
    /// How many characters of the first line to skip, to go on in a line that was cut.
    column: Option<usize>,
}

/// Shows a page of a text file with line numbers, or a whole image or PDF as a part.
pub(crate) fn show<S: State>(
    path: &FilePath,
    bytes: Vec<u8>,
    window: &Window,
) -> Result<ToolOutput<S>> {
    if let Some(part) = part_of(path.name(), &bytes)? {
        let output = ToolOutput::new(format!(
            "{path} has {} bytes, and is attached.",
            bytes.len()
        ));
        return Ok(output.with_part(part));
    }
    let Some(text) = Text::decode(&bytes) else {
        return Err(refusal(format!(
            "{path} is a binary file; only text, PNG, JPEG, GIF, WebP and PDF can be read"
        )));
    };
    let mut page = page(text.as_str(), window)?;
    if text.is_lossy {
        page.push_str("[The file is not valid UTF-8. Its other bytes are shown as \u{fffd}.]\n");
    }
    Ok(ToolOutput::new(page))
}

/// Returns `None` for anything but an image or a PDF.
pub(crate) fn part_of(name: &str, bytes: &[u8]) -> Result<Option<Part>> {
    if bytes.starts_with(b"%PDF-") {
        return Ok(Some(Part::file(name, "application/pdf", bytes)));
    }
    let Some(mime) = image_type(bytes) else {
        return Ok(None);
    };
    if bytes.len() > MAX_IMAGE_BYTES {
        return Err(refusal(format!(
            "{name} has {} bytes, and an image may have {MAX_IMAGE_BYTES}",
            bytes.len()
        )));
    }
    Ok(Some(Part::image(mime, bytes)))
}

/// Goes by the content, because providers refuse an image whose stated type is wrong.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => None,
    }
}

fn page(text: &str, window: &Window) -> Result<String> {
    let offset = window.offset.unwrap_or(0);
    let limit = window.limit.unwrap_or(DEFAULT_LINES);
    let total = text.lines().count();
    if total == 0 {
        return Ok("[The file is empty.]\n".into());
    }
    if offset >= total || limit == 0 {
        return Err(refusal(format!(
            "no line is in that range; the file has {total} lines"
        )));
    }

    let mut page = String::new();
    let mut column = window.column.unwrap_or(0);
    let mut next = offset;
    for line in text.lines().skip(offset).take(limit) {
        let start = line.char_indices().nth(column).map(|(at, _)| at);
        let line = &line[start.unwrap_or(line.len())..];
        let number = next + 1;
        if page.len() + line.len() > MAX_PAGE_BYTES {
            if !page.is_empty() {
                break;
            }
            let shown = &line[..line.floor_char_boundary(MAX_PAGE_BYTES)];
            let column = column + shown.chars().count();
            return Ok(format!(
                "{number}\t{shown}\n[The line is cut. Go on with offset {next} and column {column}.]\n"
            ));
        }
        let _ = writeln!(page, "{number}\t{line}");
        column = 0;
        next += 1;
    }
    if next < total {
        let _ = writeln!(
            page,
            "[The file has {total} lines. Go on with offset {next}.]"
        );
    }
    Ok(page)
}
