//! What `write_file`, `edit_file` and `delete_file` make of a file. Nothing here does I/O.

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::Result;

use super::folder::MAX_FILE_BYTES;
use super::path::FilePath;
use super::refusal::refusal;
use super::text::Text;
use crate::model::ToolCall;

pub(super) const WRITE_FILE: &str = "write_file";
pub(super) const EDIT_FILE: &str = "edit_file";
pub(super) const DELETE_FILE: &str = "delete_file";

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    /// The file, such as `/notes/plan.md`.
    #[serde(alias = "file_path")]
    path: String,
    /// All of its text.
    content: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct EditFile {
    /// The file.
    #[serde(alias = "file_path")]
    path: String,
    /// The exact text to replace, without line numbers.
    old_string: String,
    /// The text to put in its place.
    new_string: String,
    /// Replace it wherever it is. Otherwise it must be in one place only.
    replace_all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteFile {
    /// The file.
    #[serde(alias = "file_path")]
    path: String,
}

pub(super) enum Change {
    Write(WriteFile),
    Edit(EditFile),
    Delete(DeleteFile),
}

/// A file after a change.
pub(super) struct Changed {
    /// `None` if the file is to be deleted.
    pub(super) content: Option<Vec<u8>>,
    /// What the model is told.
    pub(super) report: String,
}

impl Change {
    /// Returns `None` for a call of another tool, and for one whose arguments do not fit.
    pub(super) fn of(call: &ToolCall) -> Option<Self> {
        let change = match call.name.as_str() {
            WRITE_FILE => WriteFile::deserialize(&call.args).map(Self::Write),
            EDIT_FILE => EditFile::deserialize(&call.args).map(Self::Edit),
            DELETE_FILE => DeleteFile::deserialize(&call.args).map(Self::Delete),
            _ => return None,
        };
        change.ok()
    }

    pub(super) fn path(&self) -> Result<FilePath> {
        let (Self::Write(WriteFile { path, .. })
        | Self::Edit(EditFile { path, .. })
        | Self::Delete(DeleteFile { path })) = self;
        let path = FilePath::parse(path)?;
        if path.is_root() {
            return Err(refusal("/ is a folder"));
        }
        Ok(path)
    }

    pub(super) fn is_edit(&self) -> bool {
        matches!(self, Self::Edit(_))
    }

    /// Applies the change to the file's content, which is `None` if there is no file.
    pub(super) fn apply(&self, current: Option<&[u8]>) -> Result<Changed> {
        let path = self.path()?;
        let (content, report) = match (self, current) {
            (Self::Write(write), None) => (
                Some(write.content.clone().into()),
                format!("Created {path}."),
            ),
            (Self::Write(write), Some(bytes)) => {
                let content = match Text::decode(bytes) {
                    Some(text) => text.rewritten(&write.content),
                    None => write.content.clone().into(),
                };
                (Some(content), format!("Replaced {path}."))
            }
            (_, None) => return Err(refusal(format!("there is no file {path}"))),
            (Self::Edit(edit), Some(bytes)) => {
                let (content, count) = edit.apply(bytes)?;
                let places = if count == 1 { "place" } else { "places" };
                (Some(content), format!("Edited {path} in {count} {places}."))
            }
            (Self::Delete(_), Some(_)) => (None, format!("Deleted {path}.")),
        };
        check_size(content.as_ref().map_or(0, Vec::len))?;
        Ok(Changed { content, report })
    }
}

impl EditFile {
    fn apply(&self, bytes: &[u8]) -> Result<(Vec<u8>, usize)> {
        let text = Text::decode(bytes).ok_or_else(|| refusal("a binary file cannot be edited"))?;
        let replace_all = self.replace_all == Some(true);
        text.edited(
            &self.old_string,
            &self.new_string,
            replace_all,
            MAX_FILE_BYTES,
        )
    }
}

pub(super) fn check_size(size: usize) -> Result<()> {
    if size > MAX_FILE_BYTES {
        return Err(refusal(format!(
            "the file would have {size} bytes, and the limit is {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    Ok(())
}
