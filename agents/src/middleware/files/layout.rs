//! Where each path is kept, and what the agent may do there.

use std::sync::Arc;

use stepgraph::Result;
use tokio::sync::Mutex;

use super::folder::Folder;
use super::path::FilePath;
use super::pattern::Pattern;
use super::refusal::refusal;

/// Holds the tool results that were too large for the conversation. It is always in the state.
const RESULTS_FOLDER: &str = "/.results";

/// What an agent may do with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// It cannot read, change or list the file.
    Hidden,
    /// It can read the file.
    Read,
    /// It can read the file, and change it if a person approves.
    Ask,
    /// It can read and change the file.
    Write,
}

#[derive(Clone, Debug)]
pub(super) enum Storage {
    State,
    Store { namespace: Vec<String> },
    Folder(Folder),
}

/// A storage, and the path at which the agent sees it.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub(super) at: FilePath,
    pub(super) storage: Storage,
    /// Held from when a change reads a file until its write is recorded.
    pub(super) write_lock: Arc<Mutex<()>>,
}

impl Mount {
    /// The path by which the storage knows a path of this mount.
    pub(super) fn inner(&self, path: &FilePath) -> FilePath {
        match self.storage {
            // All mounts of the state share its slots, so their files keep their whole paths.
            Storage::State => path.clone(),
            _ => path.below(&self.at).unwrap_or_else(FilePath::root),
        }
    }

    /// The reverse of [`inner`](Self::inner).
    pub(super) fn outer(&self, inner: &FilePath) -> FilePath {
        match self.storage {
            Storage::State => inner.clone(),
            _ => self.at.join(inner),
        }
    }
}

#[derive(Clone, Debug)]
struct Rule {
    /// The pattern applies to paths from here on.
    base: FilePath,
    pattern: Pattern,
    access: Access,
}

impl Rule {
    /// Whether the pattern matches the path, or a folder between it and `base`.
    fn covers(&self, path: &FilePath) -> bool {
        let Some(relative) = path.below(&self.base) else {
            return false;
        };
        relative
            .ancestors()
            .any(|candidate| !candidate.is_root() && self.pattern.matches(&candidate))
    }
}

/// The mounts and the rules of one [`Files`](crate::middleware::Files). Every path has a mount.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// The first is at the root.
    mounts: Vec<Mount>,
    pub(super) results: Mount,
    rules: Vec<Rule>,
}

impl Layout {
    pub(super) fn new(storage: Storage) -> Self {
        let mount = |at, storage| Mount {
            at,
            storage,
            write_lock: Arc::default(),
        };
        let results = FilePath::parse(RESULTS_FOLDER).expect("the constant is a valid path");
        Self {
            mounts: vec![mount(FilePath::root(), storage)],
            results: mount(results, Storage::State),
            rules: Vec::new(),
        }
    }

    pub(super) fn add_rule(&mut self, glob: &str, access: Access) -> Result<()> {
        self.rules.push(Rule {
            base: FilePath::root(),
            pattern: Pattern::ignoring_case(glob)?,
            access,
        });
        Ok(())
    }

    pub(super) fn add_mounts(&mut self, at: &FilePath, other: Self) -> Result<()> {
        for mut mount in other.mounts {
            mount.at = at.join(&mount.at);
            if self.mount_of(&mount.at).at == mount.at || self.is_result(&mount.at) {
                return Err(refusal(format!("{} is mounted already", mount.at)));
            }
            self.mounts.push(mount);
        }
        for mut rule in other.rules {
            rule.base = at.join(&rule.base);
            self.rules.push(rule);
        }
        Ok(())
    }

    pub(super) fn mount_of(&self, path: &FilePath) -> &Mount {
        if self.is_result(path) {
            return &self.results;
        }
        let around = self.mounts.iter().filter(|m| path.below(&m.at).is_some());
        let innermost = around.max_by_key(|mount| mount.at.as_str().len());
        innermost.unwrap_or(&self.mounts[0])
    }

    /// The mounts that are deeper than `folder`.
    pub(super) fn mounts_below(&self, folder: &FilePath) -> Vec<&Mount> {
        let is_below = |mount: &&Mount| mount.at != *folder && mount.at.below(folder).is_some();
        self.mounts.iter().filter(is_below).collect()
    }

    /// The last rule that matches the path, or a folder above it, decides.
    pub(super) fn access(&self, path: &FilePath) -> Access {
        if self.is_result(path) {
            return Access::Read;
        }
        for rule in self.rules.iter().rev() {
            if rule.covers(path) {
                return rule.access;
            }
        }
        match self.mount_of(path).storage {
            Storage::Folder(_) => Access::Ask,
            Storage::State | Storage::Store { .. } => Access::Write,
        }
    }

    fn is_result(&self, path: &FilePath) -> bool {
        path.below(&self.results.at).is_some()
    }
}
