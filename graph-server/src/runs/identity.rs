//! Tells which run the engine is carrying out, and whose it is.
//!
//! An accepted run has its id and its data from the engine. One that the engine begins by itself, for a
//! timer, a signal or a recovery, has neither, so they are worked out from its thread.

use std::time::SystemTime;

use sha2::{Digest, Sha256};
use stepgraph::Summary;
use stepgraph::engine::RunInfo;

use crate::app::App;
use crate::owner::Owner;
use crate::run_data::{Mark, RunData, TEMPORARY_KEY};

/// Returns the run's mark and data. The id and the data are the same before and after the run.
pub(super) fn identify(app: &App, info: &RunInfo) -> (Mark, RunData) {
    let accepted = info.accepted();
    let metadata = info.summary().map(Summary::metadata).unwrap_or_default();
    let last_mark = Mark::in_metadata(&metadata);
    // A recovery goes on under the id of the run that was cut off.
    let cut_off = if accepted.is_none() && info.is_recovery() {
        last_mark.as_ref().filter(|mark| !mark.is_accepted)
    } else {
        None
    };
    let id = match (accepted, cut_off) {
        (Some(run), _) => run.id().into(),
        (None, Some(mark)) => mark.run.clone(),
        (None, None) => id_at_tip(info),
    };
    let mut data = match accepted {
        Some(run) => RunData::from_json(run.data()),
        None => match app.adopted_runs.lock().get(&id) {
            Some((_, data)) => data.clone(),
            None => RunData::default(),
        },
    };
    if data.assistant_id.is_none() {
        data.owner = find_owner(app, info.thread(), last_mark.as_ref());
    }
    if let Some(run) = info.continued() {
        let given = RunData::from_json(run.data());
        data.configurable = given.configurable;
        data.context = given.context;
        data.tags = given.tags;
    }
    data.temporary |= metadata.contains_key(TEMPORARY_KEY);
    let created = cut_off
        .and_then(|mark| mark.created)
        .unwrap_or_else(SystemTime::now);
    let mark = Mark {
        run: id,
        owner: data.owner.clone(),
        is_accepted: accepted.is_some(),
        created: accepted.is_none().then_some(created),
        before: None,
    };
    (mark, data)
}

/// The id of a run that the engine begins by itself follows from where the thread stood.
fn id_at_tip(info: &RunInfo) -> String {
    let tip = info.summary().map(Summary::tip);
    let (next, writer) = tip
        .map(|tip| (tip.next(), tip.writer()))
        .unwrap_or_default();
    let hash = Sha256::digest(format!("{} {next} {writer}", info.thread()));
    uuid::Uuid::from_slice(&hash[..16])
        .unwrap_or_default()
        .to_string()
}

/// The owner of a run that no client has asked for is told from its thread's key.
fn find_owner(app: &App, thread: &str, mark: Option<&Mark>) -> Owner {
    let owner = Owner::named_in(thread);
    // Without keys a slash means nothing, unless the thread was made while the server had them.
    if app.authenticator.is_some() || mark.is_some_and(|mark| mark.owner == owner) {
        owner
    } else {
        Owner::default()
    }
}
