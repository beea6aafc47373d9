//! Telling the model when parallel calls have changed one file of the state.
//!
//! The file tools refuse to do that. But a sub-agent that shares the files, or any other tool, can
//! change them too, and then only the last call's content is kept.

use std::collections::HashSet;

use serde_json::Value as Json;
use stepgraph::{Result, Update};

use super::stored::path_of_slot;
use crate::conversation::HasSlots;
use crate::middleware::ModelCall;
use crate::model::Role;
use crate::tool::ToolOutput;

/// In a result's metadata, the paths of the files that its call has changed.
const CHANGED_FILES: &str = "changed_files";

pub(super) fn note_changes<S: HasSlots>(output: &mut ToolOutput<S>) -> Result<()> {
    let update = output.update.to_json()?;
    let fields = update.as_object().into_iter().flat_map(|map| map.values());
    let names = fields
        .filter_map(Json::as_object)
        .flat_map(|map| map.keys());
    let paths: Vec<String> = names.filter_map(|name| path_of_slot(name)).collect();
    if !paths.is_empty() {
        output.metadata.insert(CHANGED_FILES.into(), paths.into());
    }
    Ok(())
}

/// Adds a warning to each of the latest results whose change a later one has replaced.
pub(super) fn report<S: HasSlots>(call: &mut ModelCall<S>, state: &S) {
    let latest_first = state.messages().iter().rev();
    let mut changed_later = HashSet::new();
    for result in latest_first.take_while(|message| message.role == Role::Tool) {
        let paths = result.metadata.get(CHANGED_FILES).and_then(Json::as_array);
        let mut warning = String::new();
        for path in paths.into_iter().flatten().filter_map(Json::as_str) {
            if !changed_later.insert(path) {
                warning += &format!(
                    "\n[This call's change to {path} is lost, because a parallel call changed that \
                     file too.]"
                );
            }
        }
        if warning.is_empty() {
            continue;
        }
        let mut sent = call.request.messages.iter_mut();
        if let Some(sent) = sent.rfind(|sent| sent.id == result.id) {
            sent.content += &warning;
        }
        let mut stored = result.clone();
        stored.content += &warning;
        S::add_message(&mut call.update, stored);
    }
}
