//! The event for going on with a simpler method.

use serde_json::json;
use stepgraph::{Context, Result};

pub(crate) async fn fall_back(
    ctx: &Context,
    stage: &str,
    to: &str,
    why: impl ToString,
) -> Result<()> {
    let event = json!({ "stage": stage, "to": to, "error": why.to_string() });
    ctx.emit("fallback", &event).await
}
