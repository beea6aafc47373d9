//! What the program's steps do outside the database.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult, Step, StepCall};

/// Notes each effect. Before the crash, the name of an effect may make it hang or fail.
#[derive(Clone, Default)]
pub struct World {
    is_before_crash: bool,
    effects: Arc<Mutex<Vec<Effect>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub thread: String,
    pub name: String,
    pub attempt: u32,
    pub idempotency_key: String,
}

/// The error of an effect that fails.
#[derive(Debug, Serialize, Deserialize)]
pub struct Declined;

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("declined")
    }
}

impl std::error::Error for Declined {}

impl World {
    pub fn before_crash() -> Self {
        Self {
            is_before_crash: true,
            ..Self::default()
        }
    }

    pub fn effects(&self) -> Vec<Effect> {
        self.effects.lock().clone()
    }

    async fn act(self, thread: String, name: &str, step: Step) -> NodeResult<()> {
        step.add_usage("effects", 1)?;
        self.effects.lock().push(Effect {
            thread,
            name: name.into(),
            attempt: step.attempt(),
            idempotency_key: step.idempotency_key().to_string(),
        });
        if self.is_before_crash && name.starts_with("slow") {
            std::future::pending::<()>().await;
        }
        if self.is_before_crash && name.starts_with("flaky") {
            return Err(Declined.into());
        }
        Ok(())
    }
}

/// A step that has the effect `name`.
pub fn effect<'a>(ctx: &'a Context, name: &'static str) -> StepCall<'a, ()> {
    ctx.step(name, move |step| async move {
        let world = ctx.get::<World>()?.clone();
        world.act(ctx.thread().into(), name, step).await
    })
}

/// Has the effect `name`, which the effect `undo` takes back.
pub async fn undoable(ctx: &Context, name: &'static str, undo: &'static str) -> NodeResult<()> {
    let world = ctx.get::<World>()?.clone();
    let thread = ctx.thread().to_owned();
    let take_back = move |(), step| world.clone().act(thread.clone(), undo, step);
    Ok(effect(ctx, name).undo(take_back).await?)
}
