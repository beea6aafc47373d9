//! Holding the warehouse's log and the database to each order's fate.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use stepgraph::{Archive, Phase, Query, SledCheckpointer};

use super::customers::DATABASE;
use super::example::LOG;
use super::fate::{Fate, thread_id};

#[derive(Default)]
pub struct Outcome {
    pub shipped: usize,
    pub released: usize,
    /// The requests that the warehouse ignored, because it had seen their keys.
    pub repeats: usize,
}

pub(super) async fn check(folder: &Path, orders: u64) -> Result<Outcome> {
    let log = std::fs::read_to_string(folder.join(LOG))?;
    let (carried_out, repeats) = carry_out(&log)?;
    let archive = Archive::new(SledCheckpointer::open_existing(folder.join(DATABASE))?);
    let mut outcome = Outcome {
        repeats,
        ..Outcome::default()
    };
    for order in 0..orders {
        let fate = Fate::of(order);
        let (last_action, count) = match fate.phase {
            Phase::Done => ("ship", &mut outcome.shipped),
            _ => ("release", &mut outcome.released),
        };
        // The thread comes first, since its error says why the warehouse got the wrong requests.
        let checked = check_thread(&archive, &thread_id(order), &fate).await;
        checked.map_err(|error| error.context(format!("order {order}")))?;
        let actions = carried_out.get(&order).map_or(&[][..], Vec::as_slice);
        ensure!(
            actions == ["reserve", last_action],
            "order {order}: the warehouse did {actions:?}, not reserve and {last_action}"
        );
        *count += 1;
    }
    Ok(outcome)
}

/// Plays the warehouse, which carries out a request unless it has seen its key. Returns its actions
/// by order, and the number of repeats.
fn carry_out(log: &str) -> Result<(BTreeMap<u64, Vec<&str>>, usize)> {
    let mut actions = BTreeMap::<u64, Vec<&str>>::new();
    let mut requests_by_key = HashMap::new();
    let mut repeats = 0;
    for request in log.lines() {
        let [action, order, key] = request.split(' ').collect::<Vec<_>>()[..] else {
            bail!("the request `{request}` is malformed");
        };
        match requests_by_key.insert(key, request) {
            None => actions.entry(order.parse()?).or_default().push(action),
            Some(earlier) if earlier == request => repeats += 1,
            Some(earlier) => bail!("`{earlier}` and `{request}` share a key"),
        }
    }
    Ok((actions, repeats))
}

/// A lost signal shows as the wrong end or as too few in the inbox, and a doubled one as too many.
async fn check_thread(archive: &Archive, id: &str, fate: &Fate) -> Result<()> {
    archive.verify(id).await?;
    let view = archive.show(id).await?;
    let (phase, error) = (view.summary.phase(), view.error.unwrap_or_default());
    let is_right_phase =
        phase == fate.phase || (fate.may_be_cancelled && phase == Phase::Cancelled);
    ensure!(
        is_right_phase && fate.error.is_none_or(|end| error.ends_with(end)),
        "it is {phase}, with the error `{error}`"
    );
    let signals = view.signals;
    ensure!(
        signals.values().sum::<usize>() == fate.untaken_payments,
        "its inbox holds {signals:?}"
    );
    let children = archive.list(&Query::new().parent(id)).await?.len();
    ensure!(
        children == usize::from(fate.phase == Phase::Done),
        "it has {children} children"
    );
    Ok(())
}
