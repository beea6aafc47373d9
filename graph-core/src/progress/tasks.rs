//! Finding tasks by their paths.

use std::ops::Bound;

use crate::record::{Path, Progress, SubgraphProgress, TaskProgress};

impl Progress {
    #[inline]
    pub(crate) fn clear(&mut self) {
        // Most supersteps record nothing, and the test costs less than the assignment.
        if !self.tasks.is_empty() || !self.breakpoints.is_empty() {
            *self = Self::default();
        }
    }

    /// The tasks of the graph at `scope` that have any progress, with their positions.
    pub(crate) fn tasks_of<'a>(
        &'a self,
        scope: &'a [u32],
    ) -> impl Iterator<Item = (u32, &'a TaskProgress)> {
        self.tasks_inside(scope)
            .filter_map(|(path, task)| match path[scope.len()..] {
                [position] => Some((position, task)),
                _ => None,
            })
    }

    /// Whether any task of the graph at `scope` has recorded something in this superstep.
    pub(crate) fn has_begun(&self, scope: &[u32]) -> bool {
        self.tasks_of(scope).next().is_some()
    }

    /// The subgraph that the task at `path` has entered.
    pub(crate) fn subgraph(&self, path: &[u32]) -> Option<&SubgraphProgress> {
        self.tasks.get(path)?.subgraph.as_deref()
    }

    /// A copy of all the progress at and under `path`.
    pub(crate) fn copy_at(&self, path: &[u32]) -> Self {
        let mut copy = Self::default();
        for (path, task) in self.tasks_from(path) {
            copy.tasks.insert(path.clone(), task.clone());
            if let Some(hit) = self.breakpoints.get(path) {
                copy.breakpoints.insert(path.clone(), hit.clone());
            }
        }
        copy
    }

    /// Puts `replacement` in the place of all the progress at and under `path`.
    pub(super) fn replace_at(&mut self, path: &[u32], replacement: Self) {
        self.clear_inside(path);
        self.tasks.remove(path);
        self.tasks.extend(replacement.tasks);
        self.breakpoints.extend(replacement.breakpoints);
    }

    /// The task at `path`, and the tasks of the graphs that it runs or calls, at any depth.
    pub(super) fn tasks_from<'a>(
        &'a self,
        path: &'a [u32],
    ) -> impl Iterator<Item = (&'a Path, &'a TaskProgress)> {
        let own = self.tasks.get_key_value(path);
        own.into_iter().chain(self.tasks_inside(path))
    }

    /// Forgets the superstep under way in the graph at `scope`, and all that runs inside it.
    pub(super) fn clear_inside(&mut self, scope: &[u32]) {
        let paths: Vec<Path> = self
            .tasks_inside(scope)
            .map(|(path, _)| path.clone())
            .collect();
        for path in paths {
            self.tasks.remove(&path);
            self.breakpoints.remove(&path);
        }
        self.breakpoints.remove(scope);
    }

    /// The tasks of the graph at `scope` and of the subgraphs in it, at any depth.
    fn tasks_inside<'a>(
        &'a self,
        scope: &'a [u32],
    ) -> impl Iterator<Item = (&'a Path, &'a TaskProgress)> {
        self.tasks
            .range::<[u32], _>((Bound::Excluded(scope), Bound::Unbounded))
            .take_while(|(path, _)| path.starts_with(scope))
    }
}
