//! Files that the person sends with a message.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use stepgraph_agents::middleware::Files;
use stepgraph_agents::model::{Message, Part};

const MAX_BYTES: usize = 16 << 20;
/// More than this fills most models' context by itself.
const MAX_TEXT_BYTES: usize = 1 << 20;

pub(super) enum Attachment {
    /// An image or a PDF.
    Part(Part),
    /// Text goes into the message itself, because every model takes that.
    Text { name: String, text: String },
}

impl Attachment {
    pub(super) fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        paths.iter().map(|path| Self::read(path)).collect()
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::decode(path).map_err(|error| anyhow!("cannot attach {}: {error}", path.display()))
    }

    fn decode(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path)?;
        file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "it is over {} MiB",
            MAX_BYTES >> 20
        );
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(part) = Files::part_of(&name, &bytes)? {
            return Ok(Self::Part(part));
        }
        let (text, _, is_lossy) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(
            !is_lossy && !text.contains('\0'),
            "it is not PNG, JPEG, GIF, WebP, PDF or text in UTF-8"
        );
        ensure!(
            text.len() <= MAX_TEXT_BYTES,
            "its text is over {} MiB; with --files the agent reads it in pages",
            MAX_TEXT_BYTES >> 20
        );
        Ok(Self::Text {
            name: name.into(),
            text: text.into(),
        })
    }
}

pub(super) fn message(text: &str, attachments: &[Attachment]) -> Message {
    let mut message = Message::user(text);
    for attachment in attachments {
        match attachment {
            Attachment::Part(part) => message.parts.push(part.clone()),
            Attachment::Text { name, text } => {
                message.content += &format!("\n\n<file name={name:?}>\n{text}\n</file>");
            }
        }
    }
    message
}
