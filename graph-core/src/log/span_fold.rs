//! Turns a thread's records into [`Span`]s.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::span::{Span, SpanKind};
use crate::clock::Time;
use crate::record::{
    Attempts, Awaited, Commit, CommitCause, DueTask, Execution, Path, Record, RunFailure, Stop,
    TaskRecord, Usage, Wait,
};

/// Takes in the records of one branch in order, beginning with a snapshot.
///
/// A span is referred to by its position in `spans`. Not every record has a time, and those that
/// have none get the latest time before them.
#[derive(Default)]
pub(super) struct SpanFold {
    spans: Vec<Span>,
    /// Where the spans of each superstep of the root graph begin.
    root_starts: Vec<usize>,
    /// The tasks and calls whose supersteps have not been committed.
    open: BTreeMap<Path, usize>,
    /// The spans that are parents of others.
    parents: HashSet<usize>,
    /// The pending waits, by their task's span and their key.
    waits: HashMap<(usize, String), usize>,
    /// What steps have used before their results, by their task's span and their key.
    usage: HashMap<(usize, String), Usage>,
    /// When the next attempt at a task or a step was to begin, by the task's span and the step's key.
    retries: HashMap<(usize, Option<String>), Time>,
    execution: Execution,
    /// How many supersteps have begun, in the root graph and inside it.
    supersteps: usize,
    /// The latest time in any record so far.
    now: Time,
}

impl SpanFold {
    /// With `is_last`, a commit makes no further tasks due.
    pub(super) fn apply(&mut self, number: u64, record: Record, is_last: bool) {
        match &record {
            Record::Snapshot(snapshot) if self.root_starts.is_empty() => {
                let head = snapshot.execution.head.as_ref();
                self.now = head.map_or(Time(0), |head| head.time);
                self.begin_root_superstep(&snapshot.frontier.due);
            }
            Record::Claim(claim) => self.begin_run(claim.time),
            Record::Commit(commit) => self.commit(commit, is_last),
            Record::Task { path, entry } => self.apply_task_record(path, entry),
            Record::Usage { path, key, amounts } => self.add_usage(path, key, amounts),
            Record::Stop(Stop::Failed(failure)) => self.fail(failure),
            Record::Cancel(time) => self.cancel(*time),
            _ => {}
        }
        let call = match &record {
            Record::Task {
                path,
                entry: TaskRecord::Call { key, graph },
            } => Some((path.clone(), key.clone(), graph.clone())),
            _ => None,
        };
        // A call's position is known only once its record has been applied.
        self.execution.apply(number, record);
        if let Some((path, key, graph)) = call {
            self.begin_call(&path, &key, graph);
        }
    }

    /// The spans of the root graph's last `count` supersteps.
    pub(super) fn finish(mut self, count: usize) -> Vec<Span> {
        let first = self.root_starts.len().saturating_sub(count);
        let start = self.root_starts.get(first).copied();
        let start = start.unwrap_or(self.spans.len());
        let mut spans = self.spans.split_off(start);
        for span in &mut spans {
            span.parent = span.parent.map(|parent| parent - start);
        }
        spans
    }

    fn add(&mut self, parent: Option<usize>, kind: SpanKind, name: &str) -> &mut Span {
        self.parents.extend(parent);
        let outer = parent.map(|parent| &self.spans[parent]);
        let path = match (outer, kind) {
            (None, _) => name.into(),
            (Some(outer), SpanKind::Task | SpanKind::Call) => format!("{}/{name}", outer.path),
            (Some(outer), _) => outer.path.clone(),
        };
        let superstep = match outer {
            Some(outer) if kind != SpanKind::Task => outer.superstep,
            _ => self.supersteps,
        };
        self.spans.push_mut(Span {
            parent,
            kind,
            name: name.into(),
            path,
            subject: None,
            superstep,
            began_at: self.now.into(),
            ended_at: None,
            error: None,
            usage: Usage::new(),
        })
    }

    fn advance(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    fn end(&mut self, span: usize) {
        self.spans[span].ended_at.get_or_insert(self.now.into());
    }

    fn begin_root_superstep(&mut self, due: &[DueTask]) {
        self.parents.clear();
        self.open.clear();
        self.waits.clear();
        self.usage.clear();
        self.retries.clear();
        self.root_starts.push(self.spans.len());
        self.begin_tasks(&[], due);
    }

    fn begin_tasks(&mut self, scope: &[u32], due: &[DueTask]) {
        let parent = self.open.get(scope).copied();
        if parent.is_none() && !scope.is_empty() {
            return;
        }
        self.supersteps += 1;
        for (position, task) in (0..).zip(due) {
            let path = [scope, &[position]].concat();
            self.open.insert(path, self.spans.len());
            self.add(parent, SpanKind::Task, &task.node);
        }
    }

    /// A task that has failed is tried anew, so its failure becomes an earlier attempt.
    fn begin_run(&mut self, time: Time) {
        for task in Vec::from_iter(self.open.values().copied()) {
            if let Some(error) = self.spans[task].error.take() {
                let began = self.spans[task].began_at;
                let ended = self.spans[task].ended_at.take();
                let name = self.spans[task].name.clone();
                let attempt = self.add(Some(task), SpanKind::Attempt, &name);
                attempt.began_at = began;
                attempt.ended_at = ended;
                attempt.error = Some(error);
            } else if !self.parents.contains(&task) && self.spans[task].ended_at.is_none() {
                // It has stood at a breakpoint, or at the start of a branch.
                self.spans[task].began_at = time.into();
            }
        }
        self.advance(time);
    }

    fn commit(&mut self, commit: &Commit, is_last: bool) {
        self.advance(commit.time);
        if commit.cause == CommitCause::Edit && !is_last {
            // The due tasks go on as they were.
            return;
        }
        self.close_inside(commit);
        if commit.scope.is_empty() {
            self.follow_root_commit(commit, is_last);
        } else {
            self.follow_subgraph_commit(commit);
        }
    }

    /// Closes the tasks and calls inside the graph that commits. Only a superstep gives them an end.
    fn close_inside(&mut self, commit: &Commit) {
        let scope = &commit.scope[..];
        let from_scope = self.open.range(commit.scope.clone()..);
        let inside = from_scope.take_while(|(path, _)| path.starts_with(scope));
        let inside: Vec<_> = inside.map(|(path, span)| (path.clone(), *span)).collect();
        for (path, span) in inside {
            if path.len() > scope.len() {
                self.open.remove(&path);
                if commit.cause == CommitCause::Step {
                    self.end(span);
                }
            }
        }
    }

    /// Begins a subgraph's next superstep, and ends the span around it if nothing is due.
    fn follow_subgraph_commit(&mut self, commit: &Commit) {
        self.begin_tasks(&commit.scope, &commit.due);
        if let Some(&outer) = self.open.get(&commit.scope)
            && commit.due.is_empty()
        {
            self.end(outer);
        }
    }

    fn follow_root_commit(&mut self, commit: &Commit, is_last: bool) {
        if commit.cause != CommitCause::Step {
            // No task has led to this checkpoint, so the spans of those that were due are dropped.
            let start = self.root_starts.pop().unwrap_or(0);
            self.spans.truncate(start);
            if is_last {
                self.root_starts.push(start);
            }
        }
        if commit.cause == CommitCause::Input {
            self.spans.clear();
            self.root_starts.clear();
        }
        if !is_last {
            self.begin_root_superstep(&commit.due);
        }
    }

    fn begin_call(&mut self, path: &[u32], key: &str, graph: String) {
        let progress = self.execution.progress.tasks.get(path);
        let call = progress.and_then(|progress| progress.calls.get(key));
        if let (Some(call), Some(&task)) = (call, self.open.get(path)) {
            let scope = [path, &[call.position]].concat();
            self.open.insert(scope, self.spans.len());
            self.add(Some(task), SpanKind::Call, key).subject = Some(graph);
        }
    }

    fn add_usage(&mut self, path: &[u32], key: &str, amounts: &Usage) {
        let Some(&task) = self.open.get(path) else {
            return;
        };
        let totals = self.usage.entry((task, key.into())).or_default();
        for (name, amount) in amounts {
            let total = totals.entry(name.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
    }

    fn apply_task_record(&mut self, path: &[u32], entry: &TaskRecord) {
        let Some(&task) = self.open.get(path) else {
            return;
        };
        match entry {
            TaskRecord::Done(result) => {
                self.advance(result.finished_at);
                self.end(task);
            }
            TaskRecord::Step { key, timing, .. } => {
                self.advance(timing.ended());
                let step = self.add_ended(task, SpanKind::Step, key);
                if timing.began != Time(0) {
                    step.began_at = timing.began.into();
                    step.ended_at = Some(timing.ended().into());
                }
            }
            TaskRecord::FailureStands { key, error } => {
                self.add_ended(task, SpanKind::Step, key).error = Some(error.message.clone());
            }
            // A count of 0 only resets the attempts.
            TaskRecord::Failed { key, attempts } if attempts.failed > 0 => {
                self.add_failed_attempt(task, key.as_deref(), attempts);
            }
            TaskRecord::Wait { key, wait } => self.begin_wait(task, key, wait),
            TaskRecord::Received { key, signal } => {
                self.advance(signal.time);
                self.end_wait(path, task, key);
            }
            TaskRecord::Answer { key, .. } | TaskRecord::ChildEnded { key, .. } => {
                self.end_wait(path, task, key);
            }
            TaskRecord::Spawn { key, child } => {
                self.add_ended(task, SpanKind::Child, key).subject = Some(child.id.clone());
            }
            _ => {}
        }
    }

    /// Adds a span that ends now, with what has been used under its key.
    fn add_ended(&mut self, task: usize, kind: SpanKind, key: &str) -> &mut Span {
        let usage = self.usage.remove(&(task, key.into()));
        let span = self.add(Some(task), kind, key);
        span.ended_at = Some(span.began_at);
        span.usage = usage.unwrap_or_default();
        span
    }

    fn add_failed_attempt(&mut self, task: usize, key: Option<&str>, attempts: &Attempts) {
        let retry = (task, key.map(String::from));
        let began = match self.retries.insert(retry, attempts.retry_at) {
            Some(time) => time.into(),
            None if key.is_some() => self.now.into(),
            None => self.spans[task].began_at,
        };
        self.advance(attempts.failed_at);
        let name = key.map_or_else(|| self.spans[task].name.clone(), String::from);
        let attempt = self.add_ended(task, SpanKind::Attempt, &name);
        attempt.began_at = began.min(attempt.began_at);
        attempt.error = Some(attempts.last_error.clone());
    }

    fn begin_wait(&mut self, task: usize, key: &str, wait: &Wait) {
        self.advance(wait.since);
        if self.waits.contains_key(&(task, key.into())) {
            return;
        }
        self.waits.insert((task, key.into()), self.spans.len());
        let subject = match &wait.awaited {
            Some(Awaited::Signal(name) | Awaited::Child(name) | Awaited::Limit(name)) => Some(name),
            Some(Awaited::Retry(_)) => None,
            None => wait.question.as_ref().map(|question| &question.name),
        };
        self.add(Some(task), SpanKind::Wait, key).subject = subject.cloned();
    }

    /// The other alternatives of a choice end with the one that has won.
    fn end_wait(&mut self, path: &[u32], task: usize, key: &str) {
        let mut keys = vec![key.to_owned()];
        if let Some(progress) = self.execution.progress.tasks.get(path)
            && let Some(group) = progress.waits.get(key).and_then(|wait| wait.group.as_ref())
        {
            let others = progress.waits.iter();
            let others = others.filter(|(_, wait)| wait.group.as_ref() == Some(group));
            keys.extend(others.map(|(key, _)| key.clone()));
        }
        for key in keys {
            if let Some(wait) = self.waits.remove(&(task, key)) {
                self.end(wait);
            }
        }
    }

    fn fail(&mut self, failure: &RunFailure) {
        for task in Vec::from_iter(self.open.values().copied()) {
            let span = &mut self.spans[task];
            if span.ended_at.is_none() && failure.node.as_ref() == Some(&span.path) {
                span.error = Some(failure.message.clone());
                self.end(task);
            }
        }
    }

    fn cancel(&mut self, time: Time) {
        self.advance(time);
        for (_, wait) in std::mem::take(&mut self.waits) {
            self.end(wait);
        }
    }
}
