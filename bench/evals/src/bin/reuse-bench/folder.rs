//! A copy of the data folder, whose files a conversation may replace.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub(crate) struct Folder {
    original: PathBuf,
    copy: TempDir,
    replaced: Vec<PathBuf>,
}

impl Folder {
    pub(crate) fn copy_of(original: &Path) -> Result<Self> {
        let context = || format!("cannot read {}", original.display());
        let original = original.canonicalize().with_context(context)?;
        let copy = tempfile::tempdir()?;
        copy_tree(&original, copy.path())?;
        Ok(Self {
            original,
            copy,
            replaced: Vec::new(),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.copy.path()
    }

    /// Puts in place the file at `origin`, which is relative to the folder above the data folder.
    pub(crate) fn replace(&mut self, name: &Path, origin: &Path) -> Result<()> {
        let is_inside = name
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "{} is outside the data folder", name.display());
        copy_file(
            &self.original.join("..").join(origin),
            &self.path().join(name),
        )?;
        self.replaced.push(name.into());
        Ok(())
    }

    pub(crate) fn restore(&mut self) -> Result<()> {
        for name in std::mem::take(&mut self.replaced) {
            let original = self.original.join(&name);
            let copy = self.path().join(&name);
            if original.exists() {
                copy_file(&original, &copy)?;
            } else if copy.exists() {
                fs::remove_file(copy)?;
            }
        }
        Ok(())
    }
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return copy_file(from, to);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

/// Keeps the file's time, which is part of the data's version, so a restored folder is the same data.
fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let context = || format!("cannot read {}", from.display());
    let mut original = File::open(from).with_context(context)?;
    let mut copy = File::create(to)?;
    std::io::copy(&mut original, &mut copy)?;
    Ok(copy.set_modified(original.metadata()?.modified()?)?)
}
