//! Patterns of paths.

use globset::{GlobBuilder, GlobMatcher};
use stepgraph::Result;

use super::path::{FilePath, MAX_PATH_BYTES};
use super::refusal::refusal;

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
