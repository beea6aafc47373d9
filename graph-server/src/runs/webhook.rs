//! Tells a run's webhook of its end, at least once.
//!
//! Each such run has a workflow, stored when the run is accepted, that waits for the end and posts it.
//! The workflows have an engine of their own, so that they take no room from runs.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use stepgraph::{Context, Engine, NodeResult, Phase, Query, Result, Retry, Workflow};

use super::cancel::join;
use super::record::find_any;
use super::result::read_values;
use super::webhook_client;
use crate::app::App;
use crate::run_data::RunData;

const WORKFLOW: &str = "stepgraph-webhook";

/// The waits double from the first, so the attempts span about an hour.
const ATTEMPTS: u32 = 13;
const FIRST_WAIT: Duration = Duration::from_secs(1);

/// How long a workflow that a drain has interrupted sleeps before it waits for its run again.
const PAUSE_FOR_DRAIN: Duration = Duration::from_secs(1);

/// The input of a workflow. It is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Delivery {
    thread: String,
    run: String,
    url: String,
}

/// Made on first use, since that reads the system's certificates.
type LazyClient = Arc<OnceLock<reqwest::Result<reqwest::Client>>>;

/// Adds the workflow to an engine that has no other graphs.
pub(crate) fn webhook_engine(engine: Engine, app: &Weak<App>) -> Engine {
    let client = LazyClient::default();
    let for_workflow = app.clone();
    let workflow = Workflow::repeating(WORKFLOW, move |delivery, ctx| {
        deliver(for_workflow.upgrade(), client.clone(), delivery, ctx)
    });
    let workflow = workflow.expect("the workflow's name is valid");
    let app = app.clone();
    // A workflow keeps its room while it waits for its run.
    let engine = engine.graph(workflow).concurrency(usize::MAX);
    engine.on_outcome(move |info, outcome| {
        match &outcome {
            Ok(status) if status.phase() == Phase::Done => {}
            Ok(_) => return,
            Err(error) => tracing::warn!(%error, "a webhook was not delivered"),
        }
        if let Some(app) = app.upgrade() {
            let archive = app.archive.clone();
            let thread = info.thread().to_owned();
            app.spawn(async move { archive.delete(&thread).await.map(drop) });
        }
    })
}

/// Stores the workflow of a run that has a webhook, unless it exists.
pub(super) async fn watch(app: &App, thread: &str, run: &str, data: &RunData) -> Result<()> {
    let Some(url) = data.webhook.clone() else {
        return Ok(());
    };
    let hash = hex::encode(&Sha256::digest(format!("{thread}\n{run}"))[..16]);
    let workflow = app
        .webhooks
        .get(WORKFLOW)?
        .thread(format!("{WORKFLOW}-{hash}"));
    let delivery = Delivery {
        thread: thread.into(),
        run: run.into(),
        url,
    };
    let start = workflow.start(json!({ "input": delivery }));
    app.webhooks.accept(start).id("deliver").await.map(drop)
}

/// Covers a run that a cron has made, or whose process died just after accepting it.
pub(super) fn watch_unless_accepted_here(app: &Arc<App>, thread: &str, run: &str, data: &RunData) {
    if data.webhook.is_none() || app.open_runs.contains(run) {
        return;
    }
    let task_app = app.clone();
    let thread = thread.to_owned();
    let run = run.to_owned();
    let data = data.clone();
    app.spawn(async move { watch(&task_app, &thread, &run, &data).await });
}

/// Deletes the workflows whose processes died just after they had ended.
pub(super) async fn delete_leftovers(app: &App) -> Result<()> {
    for phase in [Phase::Done, Phase::Failed] {
        for ended in app
            .archive
            .list(&Query::new().graph(WORKFLOW).phase(phase))
            .await?
        {
            app.archive.delete(ended.id()).await?;
        }
    }
    Ok(())
}

async fn deliver(
    app: Option<Arc<App>>,
    client: LazyClient,
    delivery: Delivery,
    ctx: Context,
) -> NodeResult<ControlFlow<(), Delivery>> {
    let app = app.ok_or("the server has stopped")?;
    let retry = || {
        Retry::attempts(ATTEMPTS)
            .backoff(FIRST_WAIT, 2.0)
            .max_wait(Duration::from_secs(3600))
    };
    let has_ended = ctx.step("wait", |_| async {
        let ended = join(&app, &delivery.thread, &delivery.run);
        let ended = app.draining.run_until_cancelled(ended).await;
        Ok(ended.transpose()?.is_some())
    });
    if !has_ended.retry(retry()).await? {
        ctx.sleep("drain", PAUSE_FOR_DRAIN).await?;
        return Ok(ControlFlow::Continue(delivery));
    }
    // The payload is recorded, since a temporary thread's values do not last as long as the attempts.
    let payload = ctx.step("read", |_| async {
        Ok(read_payload(&app, &delivery).await?)
    });
    let Some(payload) = payload.retry(retry()).await? else {
        return Ok(ControlFlow::Break(()));
    };
    let allows_private = app.allows_private_webhooks;
    let post = ctx.step("post", |_| async {
        let client = client.get_or_init(|| webhook_client::client(allows_private));
        let client = client.as_ref().map_err(ToString::to_string)?;
        webhook_client::post(client, &delivery.url, allows_private, payload.clone()).await
    });
    post.retry(retry()).await?;
    Ok(ControlFlow::Break(()))
}

/// `None` if the run has been deleted.
async fn read_payload(app: &App, delivery: &Delivery) -> Result<Option<String>> {
    let Some(record) = find_any(app, &delivery.thread, &delivery.run).await? else {
        return Ok(None);
    };
    let mut payload = json!(record.run);
    payload["values"] = match record.error {
        Some(_) => json!({}),
        None => read_values(app, &delivery.thread, &record).await?,
    };
    payload["error"] = json!(record.error);
    Ok(Some(payload.to_string()))
}
