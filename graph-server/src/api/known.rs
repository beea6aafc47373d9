//! Finding a thread.

use stepgraph::Summary;

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::ledger::Created;
use crate::objects::Object;
use crate::owner::ThreadId;
use crate::run_data::Mark;

/// What is known of a thread without reading its log. A client made it, or a run did, or both.
pub(super) struct Known {
    pub id: ThreadId,
    pub summary: Option<Summary>,
    pub created: Option<Created>,
}

impl Known {
    pub(super) async fn find(app: &App, id: ThreadId) -> ApiResult<Option<Self>> {
        let (summary, created) = (
            app.checkpointer.summary(&id.key()).await?,
            app.ledger.created(&id).await?,
        );
        let exists = summary.is_some() || created.is_some();
        Ok(exists.then_some(Self {
            id,
            summary,
            created,
        }))
    }

    pub(super) async fn get(app: &App, id: ThreadId) -> ApiResult<Self> {
        let missing = ApiError::missing(format_args!("thread `{}`", id.id));
        Self::find(app, id).await?.ok_or(missing)
    }

    pub(super) fn metadata(&self) -> Object {
        let mut metadata = self
            .created
            .as_ref()
            .map(|created| created.metadata.clone())
            .unwrap_or_default();
        if let Some(summary) = &self.summary {
            metadata.extend(
                summary
                    .metadata()
                    .into_iter()
                    .filter(|(key, _)| key != Mark::KEY),
            );
            metadata.extend(
                ["graph_id", "assistant_id"].map(|key| (key.into(), summary.graph().into())),
            );
        }
        metadata
    }
}

pub(crate) async fn require_thread(app: &App, thread: &ThreadId) -> ApiResult<()> {
    Known::get(app, thread.clone()).await.map(drop)
}

/// Makes sure of the thread on which a run is about to be accepted.
pub(crate) async fn ensure_thread(
    app: &App,
    thread: &ThreadId,
    _graph: &str,
    may_create: bool,
) -> ApiResult<()> {
    if !may_create {
        return require_thread(app, thread).await;
    }
    if Known::find(app, thread.clone()).await?.is_none() {
        app.ledger.create_thread(thread, &Object::new()).await?;
    }
    Ok(())
}
