//! The text of a file, apart from its encoding and its line endings.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use stepgraph::Result;

use super::refusal::refusal;

/// A decoded file. The model reads and writes `\n` and no byte order mark, and what it writes is
/// put back in the file's own form.
pub(crate) struct Text {
    /// The text, with the file's own line endings.
    content: String,
    /// The encoding that the byte order mark names, if there is one.
    marked_as: Option<&'static Encoding>,
    /// Whether some bytes were not valid, and were replaced.
    pub(crate) is_lossy: bool,
}

impl Text {
    /// Returns `None` for a binary file, which is one with a NUL character.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (content, _, is_lossy) = UTF_8.decode(bytes);
        if content.contains('\0') {
            return None;
        }
        Some(Self {
            content: content.into_owned(),
            marked_as: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
            is_lossy,
        })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.content
    }

    /// The bytes of a file that has this one's form and `content` in place of its text.
    pub(crate) fn rewritten(&self, content: &str) -> Vec<u8> {
        if ends_line_with_crlf(&self.content) == Some(true) {
            return self.encode(&with_lf(content).replace('\n', "\r\n"));
        }
        self.encode(content)
    }

    /// The bytes of the file with `old` replaced by `new`, and the number of replacements. All
    /// other bytes stay as they are, even in a file that mixes line endings.
    pub(crate) fn edited(
        &self,
        old: &str,
        new: &str,
        replace_all: bool,
        max_bytes: usize,
    ) -> Result<(Vec<u8>, usize)> {
        if self.is_lossy {
            return Err(refusal(
                "the file is not valid UTF-8, so an edit would damage it",
            ));
        }
        let old = with_lf(old);
        let new = with_lf(new);
        if old == new {
            return Err(refusal("`old_string` and `new_string` are the same"));
        }
        let starts = find_matches(&with_lf(&self.content), &old, replace_all)?;
        if starts.len().saturating_mul(new.len()) > max_bytes {
            return Err(refusal(format!(
                "the file would pass the limit of {max_bytes} bytes"
            )));
        }

        // Where each line break that lost its `\r` is in the text that was searched.
        let crlfs = self.content.match_indices("\r\n").enumerate();
        let shortened: Vec<usize> = crlfs.map(|(lost, (at, _))| at - lost).collect();
        let in_file = |offset: usize| offset + shortened.partition_point(|&at| at < offset);

        let new_with_crlf = new.replace('\n', "\r\n");
        let file_has_crlf = ends_line_with_crlf(&self.content).unwrap_or(false);
        let mut edited = String::new();
        let mut copied = 0;
        for &start in &starts {
            let replaced = in_file(start)..in_file(start + old.len());
            let has_crlf = ends_line_with_crlf(&self.content[replaced.clone()]);
            edited.push_str(&self.content[copied..replaced.start]);
            if has_crlf.unwrap_or(file_has_crlf) {
                edited.push_str(&new_with_crlf);
            } else {
                edited.push_str(&new);
            }
            copied = replaced.end;
        }
        edited.push_str(&self.content[copied..]);
        Ok((self.encode(&edited), starts.len()))
    }

    fn encode(&self, content: &str) -> Vec<u8> {
        let Some(encoding) = self.marked_as else {
            return content.into();
        };
        let marked = format!("\u{feff}{}", content.trim_start_matches('\u{feff}'));
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into()
        }
    }
}

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Whether the first line ends with CRLF. It is `None` if the text has no line break.
fn ends_line_with_crlf(text: &str) -> Option<bool> {
    let (line, _) = text.split_once('\n')?;
    Some(line.ends_with('\r'))
}

/// Where `old` begins. Unless `replace_all`, it must be in one place only.
fn find_matches(text: &str, old: &str, replace_all: bool) -> Result<Vec<usize>> {
    if old.is_empty() {
        return Err(refusal("`old_string` is empty; use write_file"));
    }
    let starts: Vec<usize> = text.match_indices(old).map(|(at, _)| at).collect();
    let Some(&first) = starts.first() else {
        return Err(refusal(
            "`old_string` is not in the file; read it again, and copy the text without line numbers",
        ));
    };
    // Searching from the end also finds a second match that overlaps the first.
    if !replace_all && text.rfind(old) != Some(first) {
        return Err(refusal(
            "`old_string` is in the file more than once; give more of the text around it, or set `replace_all`",
        ));
    }
    Ok(starts)
}
