//! What the tests of every feature share.

pub(crate) use serde_json::json;

pub(crate) type Result<T = ()> = stepgraph::NodeResult<T>;

/// A data folder with these files.
#[cfg(any(feature = "estate", feature = "files", feature = "medical"))]
pub(crate) fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}
