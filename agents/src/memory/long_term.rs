//! A user's memory in the store, under `memory`, the user and the memory's name:
//!
//! - `facts`: one item for each pinned fact, so that conversations never overwrite each other's
//! - `summaries`: one item for each conversation

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stepgraph::store::Item;
use stepgraph::{Context, NodeResult, Result, Store};

use super::summary::Point;
use super::{Memory, Slot, Turn};

const ROOT: &str = "memory";

/// Older summaries are dropped. Pinned facts never are.
const SUMMARIES_KEPT: usize = 20;

/// The summary is renewed when a conversation has this many more turns: two exchanges.
const RENEW_AFTER: usize = 4;

/// What is known of a user from all of their conversations.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Recollection {
    /// The pinned facts.
    pub facts: Vec<Slot>,
    /// The conversations, newest first.
    pub summaries: Vec<Summary>,
}

/// One conversation in a few lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    thread: String,
    points: Vec<Point>,
    /// How many turns it covers.
    turns: usize,
}

impl Summary {
    /// The conversation's thread.
    pub fn thread(&self) -> &str {
        &self.thread
    }

    /// What was said.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.points.iter().map(|(line, _)| line.as_str())
    }
}

/// All that any [`Memory`] in `store` holds on `user`.
pub async fn recollect(store: &Store, user: &str) -> Result<Recollection> {
    read(store, &[ROOT, user]).await
}

/// Deletes all that any [`Memory`] in `store` holds on `user`, and counts the items. Their threads stay.
pub async fn forget(store: &Store, user: &str) -> Result<usize> {
    let items = all(store, &[ROOT, user]).await?;
    for item in &items {
        store
            .delete(
                &item
                    .namespace()
                    .iter()
                    .map(String::as_str)
                    .collect::<Vec<_>>(),
                item.key(),
            )
            .await?;
    }
    Ok(items.len())
}

/// Newest first.
async fn all(store: &Store, prefix: &[&str]) -> Result<Vec<Item>> {
    let mut items = store.search(prefix).await?;
    items.sort_by_key(|item| std::cmp::Reverse(item.updated_at()));
    Ok(items)
}

async fn read(store: &Store, prefix: &[&str]) -> Result<Recollection> {
    let mut found = Recollection::default();
    for item in all(store, prefix).await? {
        match item.namespace().last().map(String::as_str) {
            Some("facts") => found.facts.push(item.value()?),
            Some("summaries") => found.summaries.push(item.value()?),
            _ => {}
        }
    }
    Ok(found)
}

/// Of a fixed length, since the store limits its keys.
fn item_key(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}

impl Memory {
    /// What this memory holds on `user`, but for the summary of the running thread. With no user, nothing.
    pub async fn recollect(&self, ctx: &Context, user: Option<&str>) -> Result<Recollection> {
        let Some(user) = user else {
            return Ok(Recollection::default());
        };
        let mut found = read(ctx.store()?, &[ROOT, user, &self.name]).await?;
        found
            .summaries
            .retain(|summary| summary.thread != ctx.thread());
        Ok(found)
    }

    /// Doing this twice for the same turns, as after a crash, changes nothing more.
    pub(super) async fn keep(
        &self,
        ctx: &Context,
        user: &str,
        old: &[Turn],
        new: &[Turn],
    ) -> NodeResult<()> {
        let (store, facts) = (ctx.store()?, [ROOT, user, &self.name, "facts"]);
        for slot in new.iter().flat_map(|turn| &turn.slots) {
            let key = item_key(&slot.key);
            match (slot.pinned, slot.lifetime) {
                (true, Some(lifetime)) => store.put_for(&facts, &key, slot, lifetime).await?,
                (true, None) => store.put(&facts, &key, slot).await?,
                (false, _) => drop(store.delete(&facts, &key).await?),
            }
        }
        let (summaries, key, turns) = (
            [ROOT, user, &self.name, "summaries"],
            item_key(ctx.thread()),
            old.len() + new.len(),
        );
        // A summary of more turns than there are is from another branch, or a deleted thread of this name.
        let last = store
            .get::<Summary>(&summaries, &key)
            .await?
            .filter(|last| last.turns <= turns);
        if self.budget.tokens[2] == 0
            || last
                .as_ref()
                .is_some_and(|last| turns < last.turns + RENEW_AFTER)
        {
            return Ok(());
        }
        // With no summary, only the new turns count: the user may have had the earlier ones forgotten.
        let (points, covered) =
            last.map_or((Vec::new(), old.len()), |last| (last.points, last.turns));
        let since: Vec<_> = old.iter().chain(new).skip(covered).collect();
        let points = self.summarise(ctx, points, &since).await?;
        store
            .put(
                &summaries,
                &key,
                &Summary {
                    thread: ctx.thread().into(),
                    points,
                    turns,
                },
            )
            .await?;
        for old in all(store, &summaries).await?.iter().skip(SUMMARIES_KEPT) {
            store.delete(&summaries, old.key()).await?;
        }
        Ok(())
    }
}
