//! Reading the file that `stepgraph serve --api-keys` names.
//!
//! Each line has an owner and a key, separated by white space. Blank lines and lines that begin with
//! `#` are skipped. An error gives the number of a line and never its text, which holds a key.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use stepgraph_server::ApiKeys;

/// Reads the keys. A file with none is an error, since nobody could then use the server.
pub(crate) fn read(path: &Path, metrics_readers: &[String]) -> Result<ApiKeys> {
    let bytes =
        std::fs::read(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    // Decoding obeys a byte order mark, and turns bad bytes into the replacement character.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(&bytes);

    let mut keys = ApiKeys::new();
    let mut has_keys = false;
    for (index, line) in text.lines().enumerate() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        add_line(&mut keys, line)
            .map_err(|error| anyhow!("{}, line {}: {error}", path.display(), index + 1))?;
        has_keys = true;
    }
    ensure!(has_keys, "{} has no keys", path.display());
    for owner in metrics_readers {
        keys.allow_metrics(owner)?;
    }
    Ok(keys)
}

fn add_line(keys: &mut ApiKeys, line: &str) -> Result<()> {
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        [owner, key] if !owner.contains(char::REPLACEMENT_CHARACTER) => Ok(keys.add(owner, key)?),
        _ => bail!("expected an owner and a key, in UTF-8, with a space between them"),
    }
}
