//! The events of a commit. They are queued here, and sent once the commit is durable.

use super::driver::Driver;
use super::event::Event;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::{RawEvent, START, Topic};
use crate::state::{State, Update};

impl<S: State> Driver<S> {
    /// An event for each task's update. Call it before the results are merged.
    #[inline]
    pub(super) fn update_events(&self) -> Result<Vec<RawEvent>> {
        let mut events = Vec::new();
        if !self.is_streamed(Topic::Updates) {
            return Ok(events);
        }
        for result in &self.superstep.results {
            // An input or an edit is not a task's update.
            if result.node == START.index {
                continue;
            }
            let node = self.scope.node_path(result.node);
            if self.scope.is_root() {
                let update = result.update.clone();
                events.push(Event::<S>::Update { node, update }.into_raw());
            } else {
                let update = result.update.to_json()?;
                let visit = self.scope.visit().unwrap_or_default();
                events.push(RawEvent::SubgraphUpdate {
                    node,
                    visit,
                    update,
                });
            }
        }
        Ok(events)
    }

    /// Queues a commit's events in their documented order: updates, state, checkpoint.
    pub(super) fn queue_events(
        &mut self,
        mut events: Vec<RawEvent>,
        checkpoint: Option<CheckpointId>,
        superstep: u64,
    ) -> Result<()> {
        if self.is_streamed(Topic::States) {
            events.push(self.state_event()?);
        }
        if let Some(id) = checkpoint
            && self.is_streamed(Topic::Checkpoints)
        {
            let due = self.machine.due.iter();
            let next = due.map(|task| self.scope.node_path(task.node)).collect();
            let event = Event::<S>::Checkpoint {
                id,
                superstep,
                next,
            };
            events.push(event.into_raw());
        }
        self.unsent_events.extend(events);
        Ok(())
    }

    pub(super) fn queue_starting_state(&mut self) -> Result<()> {
        if self.is_streamed(Topic::StartingState) {
            self.unsent_events.push(self.state_event()?);
        }
        Ok(())
    }

    fn state_event(&self) -> Result<RawEvent> {
        let Some(visit) = self.scope.visit() else {
            let state = self.state.clone();
            return Ok(Event::State { state }.into_raw());
        };
        Ok(RawEvent::SubgraphState {
            node: self.scope.prefix.trim_end_matches('/').into(),
            visit,
            values: self.graph.schema.encode(&self.state)?.into(),
        })
    }

    /// Whether the run's reader wants this graph's events on `topic`.
    #[inline]
    fn is_streamed(&self, topic: Topic) -> bool {
        let Some(events) = self.env().events_for(topic) else {
            return false;
        };
        self.scope.is_root() || events.wants(Topic::Subgraphs)
    }
}
