//! Moving a large tool result out of the conversation and into a file.

use sha2::{Digest, Sha256};
use stepgraph::Result;

use super::folder::MAX_FILE_BYTES;
use super::path::FilePath;
use super::stored::{StoredFile, slot_of};
use crate::conversation::HasSlots;
use crate::tool::ToolOutput;

/// How much of each end of the result stays in the conversation, at most.
const PREVIEW_BYTES: usize = 1_000;

/// Puts the output's text in a file of the state under `folder`, and leaves both ends of it.
pub(super) fn move_to_file<S: HasSlots>(
    output: &mut ToolOutput<S>,
    folder: &FilePath,
    threshold: usize,
) -> Result<()> {
    let mut text = std::mem::take(&mut output.content);
    let size = text.len();
    let lines = text.lines().count();
    // A name from the content is the same after a crash, and never that of another result.
    let name = format!("{}.txt", hex::encode(&Sha256::digest(&text)[..8]));
    let path = folder.join(&FilePath::parse(&name)?);

    let preview = PREVIEW_BYTES.min(threshold / 2);
    let head = &text[..text.floor_char_boundary(preview)];
    let tail = &text[text.ceil_char_boundary(size - preview)..];
    let kept = if size > MAX_FILE_BYTES {
        format!("Its first {} MiB are", MAX_FILE_BYTES >> 20)
    } else {
        "All of it is".into()
    };
    output.content = format!(
        "[The result has {size} bytes in {lines} lines. {kept} in {path}, for read_file and grep. \
         Here are its beginning and its end.]\n{head}\n[…]\n{tail}"
    );
    text.truncate(text.floor_char_boundary(MAX_FILE_BYTES));
    slot_of(&path).set(&mut output.update, &StoredFile::Text(text))
}
