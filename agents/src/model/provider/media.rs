//! Which pictures and files each wire takes.

use super::target::Wire;
use crate::model::part::Media;

/// Whether the wire has a place for this picture or file.
pub(super) fn carries(wire: Wire, media: &Media, is_image: bool) -> bool {
    if media.url().is_some() {
        return match wire {
            Wire::Anthropic => {
                is_image || media.mime().is_none_or(|mime| mime == "application/pdf")
            }
            Wire::Responses | Wire::Gemini => true,
            Wire::Completions => is_image,
            Wire::Ollama | Wire::Delegated => false,
        };
    }
    let mime = media.mime().unwrap_or_default();
    match mime {
        _ if wire == Wire::Delegated => false,
        "image/png" | "image/jpeg" | "image/webp" => true,
        "image/gif" => !matches!(wire, Wire::Gemini | Wire::Ollama),
        "application/pdf" => wire != Wire::Ollama && !is_image,
        "image/heic" | "image/heif" => wire == Wire::Gemini,
        _ => wire == Wire::Gemini && (mime.starts_with("audio/") || mime.starts_with("video/")),
    }
}

/// The content of a text file.
pub(super) fn text_of(media: &Media) -> Option<&str> {
    let mime = media.mime()?.split(';').next()?;
    let is_text = mime.starts_with("text/")
        || ["json", "/xml", "+xml", "yaml"]
            .iter()
            .any(|end| mime.ends_with(end));
    str::from_utf8(media.bytes().filter(|_| is_text)?).ok()
}
