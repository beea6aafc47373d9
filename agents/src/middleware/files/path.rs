//! Paths as the model writes them, and patterns of them.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};
use stepgraph::{Error, ErrorKind, Result};

const MAX_PATH_BYTES: usize = 1024;

/// An error that the model, or the caller, can mend by asking for something else.
pub(crate) fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

/// Takes a [`refusal`] out of the errors, so that its words reach the model without a step's key.
pub(crate) fn catch_refusal<T>(result: Result<T>) -> Result<std::result::Result<T, String>> {
    match result {
        Err(error) if error.kind() == ErrorKind::InvalidValue => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}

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

/// A glob. One without a slash matches a name at any depth, and any other matches a whole path.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(GlobMatcher);

impl Pattern {
    pub(crate) fn new(glob: &str) -> Result<Self> {
        Self::build(glob, false)
    }

    /// For rules of access, because many file systems open `.ENV` as `.env`.
    pub(crate) fn ignoring_case(glob: &str) -> Result<Self> {
        Self::build(glob, true)
    }

    fn build(glob: &str, ignores_case: bool) -> Result<Self> {
        // globset panics on a glob whose regular expression is too large or too deeply nested.
        if glob.len() > MAX_PATH_BYTES || glob.matches('{').count() > 32 {
            return Err(refusal(format!(
                "a pattern has at most {MAX_PATH_BYTES} bytes and 32 pairs of braces"
            )));
        }
        let trimmed = glob.trim_end_matches('/');
        let whole = if trimmed.contains('/') {
            trimmed
                .trim_start_matches("./")
                .trim_start_matches('/')
                .into()
        } else {
            format!("**/{trimmed}")
        };
        let built = GlobBuilder::new(&whole)
            .literal_separator(true)
            .case_insensitive(ignores_case)
            .build()
            .map_err(|error| refusal(format!("the pattern `{glob}`: {}", error.kind())))?;
        Ok(Self(built.compile_matcher()))
    }

    pub(crate) fn matches(&self, path: &FilePath) -> bool {
        self.0.is_match(path.relative())
    }
}
