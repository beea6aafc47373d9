//! How each record changes the [`Ledger`]. A live run and a reader both go through here.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::clock::Time;
use crate::record::{
    Cause, Commit, Entry, Gate, Ledger, Path, Progress, Record, Stamp, Stop, Subgraph,
    TaskProgress, Wait, Writes,
};

impl Ledger {
    pub(crate) fn apply(&mut self, number: u64, record: Record) {
        match record {
            Record::Commit(commit) if commit.scope.is_empty() => self.commit(number, &commit),
            Record::Commit(commit) => self.progress.commit_subgraph(commit),
            Record::Task { path, entry } => self.progress.note(path, entry),
            Record::Claim(claim) => {
                if claim.pass {
                    self.progress.open_all_gates();
                }
                (self.used, self.stop, self.run) = (claim.used, None, Some(claim));
            }
            Record::Breakpoint { scope, before } => {
                let unreported = self.progress.gates.remove(&scope).filter(|gate| !gate.open);
                let after = unreported.map(|gate| gate.after).unwrap_or_default();
                self.progress.gates.insert(
                    scope,
                    Gate {
                        before,
                        after,
                        open: false,
                    },
                );
            }
            Record::Stop(stop) => {
                if stop == Stop::Paused {
                    self.progress
                        .gates
                        .values_mut()
                        .for_each(|gate| gate.open = true);
                }
                self.stop = Some(stop);
            }
            Record::Snapshot(snapshot) => *self = snapshot.ledger,
            Record::Part { .. } => {}
        }
    }

    #[inline]
    pub(super) fn commit(&mut self, id: u64, commit: &Commit) {
        if commit.cause != Cause::Edit {
            self.step = self.step.saturating_add(1);
            self.used = self
                .used
                .saturating_add(u64::from(commit.cause == Cause::Step));
            self.progress.clear();
            if !commit.pause_after.is_empty() {
                self.progress.gates.insert(
                    Path::new(),
                    Gate {
                        after: commit.pause_after.clone(),
                        ..Gate::default()
                    },
                );
            }
        }
        let parent = self.head.as_ref().map(|head| head.id);
        self.head = Some(Stamp {
            id,
            parent,
            time: commit.time,
            cause: commit.cause.clone(),
        });
    }
}

impl Progress {
    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.tasks.is_empty() || !self.gates.is_empty() {
            *self = Self::default();
        }
    }

    /// The questions and timers that have not ended, in the order of their tasks.
    pub(crate) fn pending(&self) -> impl Iterator<Item = (&Path, &str, &Wait)> {
        let waits = self
            .tasks
            .iter()
            .flat_map(|(path, task)| task.waits.iter().map(move |wait| (path, wait)));
        waits
            .filter(|(_, (_, wait))| wait.answer.is_none())
            .map(|(path, (key, wait))| (path, key.as_str(), wait))
    }

    pub(crate) fn wake_at(&self) -> Option<Time> {
        self.pending()
            .filter_map(|(_, _, wait)| Some(wait.deadline.as_ref()?.0))
            .min()
    }

    /// The records that end every wait whose deadline has come.
    pub(crate) fn expiries(&self, now: Time) -> Vec<Record> {
        let due = self
            .pending()
            .filter(|(_, _, wait)| wait.deadline.as_ref().is_some_and(|(at, _)| *at <= now));
        let expire = |key: &str| Entry::Answer {
            key: key.into(),
            value: None,
        };
        due.map(|(path, key, _)| Record::Task {
            path: path.clone(),
            entry: expire(key),
        })
        .collect()
    }

    /// The tasks of the graph at `scope` that have any progress, with their positions.
    pub(crate) fn tasks_of<'a>(
        &'a self,
        scope: &'a [u32],
    ) -> impl Iterator<Item = (u32, &'a TaskProgress)> {
        below(&self.tasks, scope).filter_map(|(path, task)| match path[scope.len()..] {
            [index] => Some((index, task)),
            _ => None,
        })
    }

    pub(crate) fn subgraph(&self, path: &[u32]) -> Option<&Subgraph> {
        self.tasks.get(path)?.subgraph.as_deref()
    }

    fn note(&mut self, path: Path, entry: Entry) {
        if matches!(entry, Entry::Done(_)) {
            self.clear_below(&path);
        }
        let task = self.tasks.entry(path).or_default();
        match entry {
            Entry::Done(done) => {
                *task = TaskProgress {
                    done: Some(done),
                    ..TaskProgress::default()
                }
            }
            Entry::Step { key, value } => {
                task.step_attempts.remove(&key);
                task.steps.insert(key, value);
            }
            Entry::Wait { key, wait } => {
                task.waits.insert(key, *wait);
                task.parked = true;
            }
            Entry::Answer { key, value } => {
                if let Some(wait) = task.waits.get_mut(&key) {
                    wait.answer =
                        value.or_else(|| wait.deadline.clone().map(|(_, default)| default));
                }
                task.parked = false;
            }
            Entry::Failed {
                key: None,
                attempts,
            } => task.attempts = attempts,
            Entry::Failed {
                key: Some(key),
                attempts,
            } => drop(task.step_attempts.insert(key, attempts)),
            Entry::Enter { version, values } => {
                task.subgraph = Some(Box::new(Subgraph {
                    version,
                    start: values,
                    ..Subgraph::default()
                }));
            }
        }
    }

    fn commit_subgraph(&mut self, mut commit: Commit) {
        let updates: Vec<Writes> = match commit.writes.take() {
            Some(lone) => vec![lone],
            None => self
                .tasks_of(&commit.scope)
                .filter_map(|(_, task)| Some(task.done.clone()?.writes))
                .collect(),
        };
        self.clear_below(&commit.scope);
        let Some(subgraph) = self
            .tasks
            .get_mut(&commit.scope)
            .and_then(|task| task.subgraph.as_mut())
        else {
            return;
        };
        for write in updates.into_iter().flatten() {
            match subgraph
                .writes
                .iter_mut()
                .find(|earlier| earlier.field == write.field)
            {
                Some(earlier) if write.set.is_none() => earlier.inputs.extend(write.inputs),
                Some(earlier) => *earlier = write,
                None => subgraph.writes.push(write),
            }
        }
        subgraph.step = subgraph.step.saturating_add(1);
        subgraph.frontier.advance(&commit);
        if !commit.pause_after.is_empty() {
            self.gates.insert(
                commit.scope,
                Gate {
                    after: commit.pause_after,
                    ..Gate::default()
                },
            );
        }
    }

    /// Forgets the superstep under way in the graph at `scope`.
    fn clear_below(&mut self, scope: &[u32]) {
        let inner: Vec<_> = below(&self.tasks, scope)
            .map(|(path, _)| path.clone())
            .collect();
        for path in inner {
            self.tasks.remove(&path);
            self.gates.remove(&path);
        }
        self.gates.remove(scope);
    }

    fn open_all_gates(&mut self) {
        let subgraphs = self
            .tasks
            .iter()
            .filter(|(_, task)| task.subgraph.is_some())
            .map(|(path, _)| path.clone());
        let open = Gate {
            open: true,
            ..Gate::default()
        };
        self.gates = subgraphs
            .chain([Path::new()])
            .map(|scope| (scope, open.clone()))
            .collect();
    }
}

fn below<'a, T>(
    map: &'a BTreeMap<Path, T>,
    scope: &'a [u32],
) -> impl Iterator<Item = (&'a Path, &'a T)> {
    map.range::<[u32], _>((Bound::Excluded(scope), Bound::Unbounded))
        .take_while(|(path, _)| path.starts_with(scope))
}
