//! What a folder holds, wherever its files are kept.

use std::collections::BTreeMap;

use super::path::FilePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only what is directly in the folder.
    Children,
    All,
}

/// The entries at or below a path. The listing of a file is that file.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) entries: BTreeMap<FilePath, Kind>,
    /// How many entries were left out because they could not be read or named.
    pub(crate) unreadable: usize,
    /// Whether the listing stopped at its limit.
    pub(crate) is_cut: bool,
}

impl Listing {
    /// Adds a path if it is at or below `folder`. If it is deeper than `depth`, the folder that
    /// leads to it is added instead.
    pub(crate) fn add_below(
        &mut self,
        folder: &FilePath,
        depth: Depth,
        path: FilePath,
        kind: Kind,
    ) {
        if path.below(folder).is_none() {
            return;
        }
        let mut ancestors = path.ancestors().skip(1);
        let child = ancestors.find(|above| above.parent().as_ref() == Some(folder));
        match child {
            Some(child) if depth == Depth::Children => self.entries.insert(child, Kind::Folder),
            _ => self.entries.insert(path, kind),
        };
    }

    /// Tells the model what the listing lacks. It is empty if the listing is whole.
    pub(crate) fn caveats(&self) -> String {
        let mut caveats = String::new();
        if self.unreadable > 0 {
            caveats += &format!("[{} entries could not be read.]\n", self.unreadable);
        }
        if self.is_cut {
            caveats += "[There are too many entries to look at them all. Give a deeper path.]\n";
        }
        caveats
    }
}
