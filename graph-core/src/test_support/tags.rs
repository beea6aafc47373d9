//! Notes which tags of the stored tables a test has written, and finds all that there are.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

/// A table's name, and one of its tags.
type Tag = (String, u32);

thread_local! {
    static WRITTEN: RefCell<Option<BTreeSet<Tag>>> = const { RefCell::new(None) };
}

/// The tables call this for each tag that they write.
pub(crate) fn note(table: &str, tag: u32) {
    WRITTEN.with_borrow_mut(|written| {
        if let Some(written) = written {
            written.insert((table.into(), tag));
        }
    });
}

pub(crate) fn written_by(work: impl FnOnce()) -> BTreeSet<Tag> {
    WRITTEN.set(Some(BTreeSet::new()));
    work();
    WRITTEN.take().unwrap()
}

/// The tags of all tables in the source files below `folder`.
pub(crate) fn declared_in(folder: &Path) -> BTreeSet<Tag> {
    let mut tags = BTreeSet::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            tags.extend(declared_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            tags.extend(declared_by(&std::fs::read_to_string(path).unwrap()));
        }
    }
    tags
}

fn declared_by(source: &str) -> Vec<Tag> {
    let mut tags = Vec::new();
    let mut lines = source.lines();
    while let Some(line) = lines.next() {
        let words: Vec<_> = line.split_whitespace().collect();
        let ["by_tag!" | "variants!" | "shared_variants!", "{", table, ..] = words[..] else {
            continue;
        };
        for row in lines.by_ref().take_while(|row| *row != "} }") {
            let (tag, _) = row.split_once("=>").expect("a table has one tag a line");
            tags.push((table.into(), tag.trim().parse().unwrap()));
        }
    }
    tags
}
