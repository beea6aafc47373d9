//! The names by which a model knows a server's tools.
//!
//! A name depends only on the server's name and the tool's, never on the other tools or on their
//! order, so that the calls in a stored thread mean the same after a restart.

use sha2::{Digest, Sha256};

/// Providers take names that match `[A-Za-z0-9_-]{1,64}`.
const MAX_LENGTH: usize = 64;
const SEPARATOR: &str = "__";

/// `server__tool`, or `tool` for a server without a name. If that is not legal, or another server
/// could come to the same, it is mended and ends in a hash of the two names.
pub(super) fn tool_name(server: Option<&str>, tool: &str) -> String {
    let joined = match server {
        Some(server) => format!("{server}{SEPARATOR}{tool}"),
        None => tool.to_owned(),
    };
    let is_legal = (1..=MAX_LENGTH).contains(&joined.len()) && joined.chars().all(is_allowed);
    let is_ambiguous = server.is_some_and(|name| name.contains(SEPARATOR) || name.ends_with('_'));
    if is_legal && !is_ambiguous {
        return joined;
    }

    let digest = Sha256::new()
        .chain_update(server.unwrap_or_default())
        .chain_update([0])
        .chain_update(tool)
        .finalize();
    let hash = hex::encode(&digest[..4]);
    let mended: String = joined
        .chars()
        .map(|letter| if is_allowed(letter) { letter } else { '_' })
        .take(MAX_LENGTH - hash.len() - 1)
        .collect();
    format!("{mended}_{hash}")
}

fn is_allowed(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn different_tools_get_different_legal_names() {
        let long = ["x".repeat(64), "x".repeat(65), "x".repeat(66)];
        let short = ["", "a", "a_", "_a", "a.", "a/", "a__a", "검색", "조회"];
        let words: Vec<&str> = long.iter().map(String::as_str).chain(short).collect();
        let mut seen = HashSet::new();
        for server in &words {
            for tool in &words {
                let name = tool_name(Some(server), tool);
                assert!(name.len() <= 64 && name.chars().all(is_allowed), "{name}");
                assert!(seen.insert(name), "{server}, {tool}");
            }
        }
    }

    /// Stored threads hold these names.
    #[test]
    fn names_do_not_change() {
        assert_eq!(tool_name(None, "get-sum"), "get-sum");
        assert_eq!(tool_name(Some("fs"), "read"), "fs__read");
        assert_eq!(tool_name(Some("fs"), "a.b"), "fs__a_b_748250f6");
    }
}
