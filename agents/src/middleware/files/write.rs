//! Carrying out a change once, without losing another that is made at the same time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepgraph::{Error, Result, Step};
use tokio::sync::OwnedMutexGuard;

use super::change::Change;
use super::layout::{Access, Storage};
use super::listing::{Depth, Kind};
use super::path::FilePath;
use super::refusal::{catch_refusal, refusal};
use super::stored::{StoredFile, slot_of};
use super::workspace::{Workspace, labels};
use crate::conversation::HasSlots;
use crate::model::ToolCall;
use crate::tool::ToolOutput;

/// What a change is about to do to a file outside the state.
///
/// It is recorded before the write. After a crash, the file's hash tells whether the write was made.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// The hashes of the content. `None` stands for no file.
    before: Option<String>,
    after: Option<String>,
    report: String,
}

fn hash(content: Option<&[u8]>) -> Option<String> {
    content.map(|bytes| hex::encode(Sha256::digest(bytes)))
}

pub(super) async fn change_file<S: HasSlots>(
    files: Workspace<'_, S>,
    call: &ToolCall,
    change: Change,
) -> Result<ToolOutput<S>> {
    let path = change.path()?;
    if !matches!(files.layout.access(&path), Access::Ask | Access::Write) {
        return Err(refusal(format!("you may not change {path}")));
    }
    check_other_calls(&files, call, &change)?;
    let mount = files.layout.mount_of(&path);
    if matches!(mount.storage, Storage::State) {
        return change_in_state(&files, &path, &change).await;
    }

    let lock = Arc::new(mount.write_lock.clone().lock_owned().await);
    let files = &files;
    let change = &change;
    let planning = files.ctx.step("plan", |_| async move {
        Ok(catch_refusal(plan(files, change).await)?)
    });
    let plan = &planning.await?.map_err(refusal)?;
    let writing = files.ctx.step("write", |step| {
        let written = carry_out(files, change, plan, step, lock.clone());
        async move { Ok(catch_refusal(written.await)?) }
    });
    writing.await?.map_err(refusal)?;
    Ok(ToolOutput::new(&plan.report))
}

async fn plan<S: HasSlots>(files: &Workspace<'_, S>, change: &Change) -> Result<Plan> {
    let current = read_for_change(files, &change.path()?).await?;
    let changed = change.apply(current.as_deref())?;
    Ok(Plan {
        before: hash(current.as_deref()),
        after: hash(changed.content.as_deref()),
        report: changed.report,
    })
}

/// Refuses a change that would undo another call of the same reply. The calls run in parallel.
///
/// In the state, each call sees the file as it was before any of them, so only the first may change
/// it. Elsewhere each sees what the last has left, so edits combine, though whole writes do not.
fn check_other_calls<S: HasSlots>(
    files: &Workspace<'_, S>,
    call: &ToolCall,
    change: &Change,
) -> Result<()> {
    let path = change.path()?;
    let edits_combine = !matches!(files.layout.mount_of(&path).storage, Storage::State);
    let mut messages = files.state.messages().iter().rev();
    let Some(reply) = messages.find(|message| !message.tool_calls.is_empty()) else {
        return Ok(());
    };
    for other in &reply.tool_calls {
        let Some(other_change) = Change::of(other) else {
            continue;
        };
        if other_change.path().ok().as_ref() != Some(&path) {
            continue;
        }
        // A call that a person has pointed at another file never gets here, and so yields to all.
        if other.id == call.id {
            break;
        }
        if !(edits_combine && change.is_edit() && other_change.is_edit()) {
            return Err(refusal(format!(
                "this change was not made, because another call of the same reply changes {path}; \
                 make it again by itself"
            )));
        }
    }
    Ok(())
}

async fn change_in_state<S: HasSlots>(
    files: &Workspace<'_, S>,
    path: &FilePath,
    change: &Change,
) -> Result<ToolOutput<S>> {
    let current = read_for_change(files, path).await?;
    let changed = change.apply(current.as_deref())?;
    let mut update = S::Update::default();
    match changed.content {
        Some(bytes) => slot_of(path).set(&mut update, &StoredFile::new(bytes))?,
        None => slot_of(path).remove(&mut update),
    }
    Ok(ToolOutput::new(changed.report).with_update(update))
}

/// Reads a file that is about to change, and refuses a path at which no file can be written.
async fn read_for_change<S: HasSlots>(
    files: &Workspace<'_, S>,
    path: &FilePath,
) -> Result<Option<Vec<u8>>> {
    let real = files.resolve(path).await?;
    if real != *path {
        return Err(refusal(format!(
            "{path} leads to {real}, and a change follows no link; use that path"
        )));
    }
    let mount = files.layout.mount_of(path);
    let is_a_folder = || refusal(format!("{path} is a folder"));
    if mount.at == *path {
        return Err(is_a_folder());
    }
    let current = files.read(path).await?;
    // The disk itself keeps a file and a folder from having one path.
    if current.is_some() || matches!(mount.storage, Storage::Folder(_)) {
        return Ok(current);
    }
    let all = files.list(&mount.at, Depth::All).await?.entries;
    if all.keys().any(|other| other.below(path).is_some()) {
        return Err(is_a_folder());
    }
    match path
        .ancestors()
        .find(|above| all.get(above) == Some(&Kind::File))
    {
        Some(file) => Err(refusal(format!("{file} is a file, not a folder"))),
        None => Ok(None),
    }
}

/// Makes the planned write, unless an attempt that a crash cut off has made it.
async fn carry_out<S: HasSlots>(
    files: &Workspace<'_, S>,
    change: &Change,
    plan: &Plan,
    step: Step,
    lock: Arc<OwnedMutexGuard<()>>,
) -> Result<()> {
    let path = change.path()?;
    let current = read_for_change(files, &path).await?;
    let found = hash(current.as_deref());
    if found == plan.after {
        return Ok(());
    }
    if found != plan.before {
        return Err(changed_meanwhile(&path));
    }
    let content = change.apply(current.as_deref())?.content;

    let mount = files.layout.mount_of(&path);
    let inner = mount.inner(&path);
    match &mount.storage {
        Storage::Folder(folder) => {
            let token = step.idempotency_key();
            let write = folder.run(move |disk| {
                // A cancelled call cannot stop this thread, so the lock is held until it ends.
                let _lock = lock;
                match content {
                    Some(bytes) => disk.write(&inner, &bytes, &token),
                    None => disk.remove(&inner),
                }
            });
            write.await
        }
        Storage::Store { namespace } => {
            let store = files.store()?;
            let namespace = labels(namespace);
            let key = inner.as_str();
            // The condition covers other processes, which the lock does not.
            let transaction = match current.map(StoredFile::new) {
                Some(old) => store.transaction().if_value(&namespace, key, &old),
                None => store.transaction().if_absent(&namespace, key),
            };
            let transaction = match content.map(StoredFile::new) {
                Some(new) => transaction.put(&namespace, key, &new),
                None => transaction.delete(&namespace, key),
            };
            if !transaction.await? {
                return Err(changed_meanwhile(&path));
            }
            Ok(())
        }
        Storage::State => Err(refusal(format!("{path} has moved into the state"))),
    }
}

fn changed_meanwhile(path: &FilePath) -> Error {
    refusal(format!(
        "something else changed {path} while this call was under way; read the file to see whether \
         your change is in it"
    ))
}
