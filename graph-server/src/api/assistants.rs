//! The routes that create, change and find assistants.

use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::cron_schedule::sync_schedules_of;
use super::input::{Body, Caller, Flag, Page, Params, Shared};
use super::listing::{ListRequest, Listing};
use super::openapi::Api;
use crate::app::App;
use crate::assistants::{Assistant, Assistants};
use crate::crons::Crons;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, check_metadata, contains, new_id, timestamp};

pub(super) fn routes(api: &mut Api) {
    let one = "/assistants/{assistant_id}";
    api.post("/assistants", "Create an assistant", create);
    api.post("/assistants/search", "Find assistants", search);
    api.post("/assistants/count", "Count assistants", count);
    api.get(one, "One assistant", get);
    api.patch(one, "Make a new version of it", update);
    api.delete(one, "Delete it, with its versions and crons", delete);
    api.post(
        &format!("{one}/versions"),
        "Its versions, newest first",
        versions,
    );
    api.post(
        &format!("{one}/latest"),
        "Choose the version that runs use",
        set_latest,
    );
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AssistantCreate {
    graph_id: String,
    /// A new UUID by default.
    assistant_id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    config: Object,
    #[serde(default)]
    context: Object,
    #[serde(default)]
    metadata: Object,
    #[serde(default)]
    if_exists: IfExists,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum IfExists {
    #[default]
    Raise,
    DoNothing,
}

async fn create(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<AssistantCreate>,
) -> ApiResult<Json<Assistant>> {
    let now = timestamp(SystemTime::now());
    let assistant = Assistant {
        assistant_id: body.assistant_id.unwrap_or_else(new_id),
        graph_id: body.graph_id,
        name: body.name.unwrap_or_else(|| "Untitled".into()),
        description: body.description,
        config: body.config,
        context: body.context,
        metadata: body.metadata,
        version: 1,
        created_at: now.clone(),
        updated_at: now,
    };
    check(&app, &assistant)?;
    let assistants = Assistants::of(&app, &caller.owner)?;
    if assistants.create(&assistant).await? {
        return Ok(Json(assistant));
    }
    let id = &assistant.assistant_id;
    match body.if_exists {
        IfExists::Raise => Err(ApiError::conflict(format_args!("assistant `{id}` exists"))),
        IfExists::DoNothing => assistants.get(id).await.map(Json),
    }
}

/// Refuses settings with which every run would be refused.
fn check(app: &App, assistant: &Assistant) -> ApiResult<()> {
    app.graph(&assistant.graph_id)?;
    check_metadata(&assistant.metadata)?;
    crate::runs::check_config(app, &assistant.config)
}

async fn get(State(app): Shared, caller: Caller) -> ApiResult<Json<Assistant>> {
    let assistants = Assistants::of(&app, &caller.owner)?;
    assistants.get(caller.assistant_id()).await.map(Json)
}

/// `metadata` is merged into the assistant's, and each other field replaces its own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AssistantPatch {
    graph_id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    config: Option<Object>,
    context: Option<Object>,
    #[serde(default)]
    metadata: Object,
}

impl AssistantPatch {
    fn apply(&self, assistant: &mut Assistant) {
        fn replace<T: Clone>(field: &mut T, value: &Option<T>) {
            if let Some(value) = value {
                field.clone_from(value);
            }
        }
        replace(&mut assistant.graph_id, &self.graph_id);
        replace(&mut assistant.name, &self.name);
        replace(&mut assistant.config, &self.config);
        replace(&mut assistant.context, &self.context);
        if self.description.is_some() {
            assistant.description.clone_from(&self.description);
        }
        assistant.metadata.extend(self.metadata.clone());
    }
}

async fn update(
    State(app): Shared,
    caller: Caller,
    Body(patch): Body<AssistantPatch>,
) -> ApiResult<Json<Assistant>> {
    let id = caller.assistant_id();
    let change = |assistant: &mut Assistant| {
        patch.apply(assistant);
        check(&app, assistant)
    };
    let assistant = Assistants::of(&app, &caller.owner)?
        .update(id, change)
        .await?;
    sync_schedules_of(&app, &caller.owner, id).await?;
    Ok(Json(assistant))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AssistantLatest {
    version: u32,
}

async fn set_latest(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<AssistantLatest>,
) -> ApiResult<Json<Assistant>> {
    let id = caller.assistant_id();
    let assistants = Assistants::of(&app, &caller.owner)?;
    let assistant = assistants.set_current(id, body.version).await?;
    sync_schedules_of(&app, &caller.owner, id).await?;
    Ok(Json(assistant))
}

#[derive(Deserialize, JsonSchema)]
struct DeleteOptions {
    /// Only `false` is supported.
    #[serde(default)]
    delete_threads: Flag,
}

async fn delete(
    State(app): Shared,
    caller: Caller,
    Params(options): Params<DeleteOptions>,
) -> ApiResult<NoContent> {
    if options.delete_threads.0 {
        return Err(ApiError::invalid(
            "`delete_threads` is not supported; find the threads and delete them",
        ));
    }
    let id = caller.assistant_id();
    let assistants = Assistants::of(&app, &caller.owner)?;
    assistants.check_changeable(id).await?;
    let crons = Crons::of(&app, &caller.owner)?;
    // The crons go first, so that a delete which fails can be repeated, and again for any made meanwhile.
    crons.delete_of_assistant(id).await?;
    assistants.delete(id).await?;
    crons.delete_of_assistant(id).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AssistantVersions {
    #[serde(default)]
    metadata: Object,
    #[serde(flatten)]
    page: Page,
}

async fn versions(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<AssistantVersions>,
) -> ApiResult<Json<Vec<Assistant>>> {
    let id = caller.assistant_id();
    let (offset, limit) = body.page.bounds()?;
    let assistants = Assistants::of(&app, &caller.owner)?;
    let mut found = Vec::new();
    for number in assistants.version_numbers(id).await? {
        if found.len() >= offset.saturating_add(limit) {
            break;
        }
        let version = assistants.version(id, number).await?;
        found.extend(version.filter(|version| contains(&version.metadata, &body.metadata)));
    }
    Ok(Json(found.into_iter().skip(offset).collect()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AssistantFilter {
    graph_id: Option<String>,
    /// A part of the name, in any case.
    name: Option<String>,
    #[serde(default)]
    metadata: Object,
}

impl AssistantFilter {
    async fn find(&self, app: &App, caller: &Caller) -> ApiResult<Vec<Assistant>> {
        check_metadata(&self.metadata)?;
        let part = self.name.as_deref().unwrap_or_default().to_lowercase();
        let matches = |assistant: &Assistant| {
            self.graph_id
                .as_ref()
                .is_none_or(|id| *id == assistant.graph_id)
                && assistant.name.to_lowercase().contains(&part)
                && contains(&assistant.metadata, &self.metadata)
        };
        Assistants::of(app, &caller.owner)?.matching(matches).await
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum SortBy {
    AssistantId,
    GraphId,
    Name,
    #[default]
    CreatedAt,
    UpdatedAt,
}

impl SortBy {
    fn key(self, assistant: &Assistant) -> Option<&String> {
        Some(match self {
            Self::AssistantId => &assistant.assistant_id,
            Self::GraphId => &assistant.graph_id,
            Self::Name => &assistant.name,
            Self::CreatedAt => &assistant.created_at,
            Self::UpdatedAt => &assistant.updated_at,
        })
    }
}

async fn search(
    State(app): Shared,
    caller: Caller,
    Body(search): Body<ListRequest<AssistantFilter, SortBy>>,
) -> ApiResult<Listing<Assistant>> {
    let found = search.filter.find(&app, &caller).await?;
    search.page_of(found, SortBy::key)
}

async fn count(
    State(app): Shared,
    caller: Caller,
    Body(filter): Body<AssistantFilter>,
) -> ApiResult<Json<usize>> {
    Ok(Json(filter.find(&app, &caller).await?.len()))
}
