//! Reading and listing files across all mounts, within the rules.

use stepgraph::{Context, Result, Store};

use super::layout::{Access, Layout, Mount, Storage};
use super::listing::{Depth, Kind, Listing};
use super::path::FilePath;
use super::refusal::refusal;
use super::stored::{StoredFile, all_slots, slot_of};
use crate::conversation::HasSlots;

/// The files as one tool call sees them. All reads go through it, so no tool shows a hidden file.
pub(super) struct Workspace<'a, S> {
    pub(super) layout: &'a Layout,
    pub(super) state: &'a S,
    pub(super) ctx: &'a Context,
}

impl<S: HasSlots> Workspace<'_, S> {
    /// Returns `None` if there is no such file.
    pub(super) async fn read(&self, path: &FilePath) -> Result<Option<Vec<u8>>> {
        let path = self.resolve(path).await?;
        let mount = self.layout.mount_of(&path);
        let inner = mount.inner(&path);
        let stored: Option<StoredFile> = match &mount.storage {
            Storage::Folder(folder) => return folder.run(move |disk| disk.read(&inner)).await,
            Storage::State => slot_of(&inner).get(self.state)?,
            Storage::Store { namespace } => {
                let namespace = labels(namespace);
                self.store()?.get(&namespace, inner.as_str()).await?
            }
        };
        stored.map(StoredFile::into_bytes).transpose()
    }

    /// Follows the links in a path. Neither the path nor where it leads may be hidden.
    pub(super) async fn resolve(&self, path: &FilePath) -> Result<FilePath> {
        let require_visible = |candidate: &FilePath| match self.layout.access(candidate) {
            Access::Hidden => Err(refusal(format!("{path} is not open to you"))),
            _ => Ok(()),
        };
        require_visible(path)?;
        let mount = self.layout.mount_of(path);
        let Storage::Folder(folder) = &mount.storage else {
            return Ok(path.clone());
        };
        let inner = mount.inner(path);
        let real = mount.outer(&folder.run(move |disk| disk.resolve(&inner)).await?);
        require_visible(&real)?;
        Ok(real)
    }

    /// Lists a path that has been [resolved](Self::resolve).
    pub(super) async fn list(&self, path: &FilePath, depth: Depth) -> Result<Listing> {
        let mut listing = Listing::default();
        let mount = self.layout.mount_of(path);
        self.list_mount(mount, path, depth, &mut listing).await?;
        for mount in self.layout.mounts_below(path) {
            listing.add_below(path, depth, mount.at.clone(), Kind::Folder);
            if depth == Depth::All {
                self.list_mount(mount, &mount.at, depth, &mut listing)
                    .await?;
            }
        }
        let entries = &mut listing.entries;
        entries.retain(|path, _| self.layout.access(path) != Access::Hidden);
        Ok(listing)
    }

    async fn list_mount(
        &self,
        mount: &Mount,
        path: &FilePath,
        depth: Depth,
        listing: &mut Listing,
    ) -> Result<()> {
        let entries = match &mount.storage {
            Storage::Folder(folder) => {
                let inner = mount.inner(path);
                let found = folder.run(move |disk| disk.list(&inner, depth)).await?;
                listing.unreadable += found.unreadable;
                listing.is_cut |= found.is_cut;
                found.entries.into_iter().collect()
            }
            Storage::State => files_named(all_slots().names(self.state), listing),
            Storage::Store { namespace } => {
                let store = self.store()?;
                let search = store.search(&labels(namespace));
                let items = search.limit(usize::MAX).await?;
                let own = items.iter().filter(|item| item.namespace() == namespace);
                files_named(own.map(|item| item.key()), listing)
            }
        };
        for (inner, kind) in entries {
            let outer = mount.outer(&inner);
            // Another mount may cover the entry.
            if self.layout.mount_of(&outer).at == mount.at {
                listing.add_below(path, depth, outer, kind);
            }
        }
        Ok(())
    }

    pub(super) fn store(&self) -> Result<Store> {
        // A file is no item to search by meaning, and its text must not go to an embedder unasked.
        Ok(self.ctx.store()?.clone().without_embedder())
    }
}

pub(super) fn labels(namespace: &[String]) -> Vec<&str> {
    namespace.iter().map(String::as_str).collect()
}

fn files_named(
    names: impl IntoIterator<Item = impl AsRef<str>>,
    listing: &mut Listing,
) -> Vec<(FilePath, Kind)> {
    let mut files = Vec::new();
    for name in names {
        match FilePath::parse(name.as_ref()) {
            Ok(path) => files.push((path, Kind::File)),
            Err(_) => listing.unreadable += 1,
        }
    }
    files
}
