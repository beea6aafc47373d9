//! Paths as the model writes them.

use std::fmt;

use stepgraph::Result;

use super::refusal::refusal;

pub(super) const MAX_PATH_BYTES: usize = 1024;

/// A path below the root of the agent's files, such as `/src/main.rs`.
///
/// It begins with a slash, and has no empty, `.` or `..` component. So two spellings of one path
/// are equal, and none names anything above the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FilePath(String);

impl FilePath {
    pub(crate) fn root() -> Self {
        Self("/".into())
    }

    /// Reads a path. With or without a leading slash, it begins at the root.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_PATH_BYTES {
            return Err(refusal(format!(
                "a path has at most {MAX_PATH_BYTES} bytes"
            )));
        }
        // Windows reads a backslash as a separator, which would get round the rules of access.
        if text.contains(|character: char| character.is_control() || character == '\\') {
            return Err(refusal(format!(
                "the path {text:?} has a backslash or a control character; separate names with `/`"
            )));
        }
        let mut names = Vec::new();
        for name in text.split('/') {
            match name {
                "" | "." => {}
                ".." => {
                    if names.pop().is_none() {
                        return Err(refusal(format!("{text} leads out of the root, `/`")));
                    }
                }
                _ => names.push(name),
            }
        }
        Ok(Self(format!("/{}", names.join("/"))))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0 == "/"
    }

    /// The path without its leading slash. It is empty for the root.
    pub(crate) fn relative(&self) -> &str {
        &self.0[1..]
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The last name. It is empty for the root.
    pub(crate) fn name(&self) -> &str {
        self.names().last().unwrap_or_default()
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        match self.0.rsplit_once('/')? {
            (_, "") => None,
            ("", _) => Some(Self::root()),
            (parent, _) => Some(Self(parent.into())),
        }
    }

    /// The path itself, and then each folder above it up to the root.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Takes `rest` to begin at this path in place of the root.
    pub(crate) fn join(&self, rest: &Self) -> Self {
        match (self.is_root(), rest.is_root()) {
            (true, _) => rest.clone(),
            (_, true) => self.clone(),
            _ => Self(format!("{self}{rest}")),
        }
    }

    /// The reverse of [`join`](Self::join). It is `None` unless the path is `folder` or is below it.
    pub(crate) fn below(&self, folder: &Self) -> Option<Self> {
        if folder.is_root() {
            return Some(self.clone());
        }
        match self.0.strip_prefix(&folder.0)? {
            "" => Some(Self::root()),
            rest if rest.starts_with('/') => Some(Self(rest.into())),
            _ => None,
        }
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
