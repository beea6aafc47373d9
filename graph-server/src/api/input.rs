//! Reading requests as the clients write them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::body;
use super::openapi::{Input, LiteralParameter, Operation};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::Object;
use crate::owner::{Owner, ThreadId};
use crate::trace::{self, TraceHeaders};

/// The extractor that gives a handler the [`App`].
pub(super) type Shared = State<Arc<App>>;

const DEFAULT_PAGE: usize = 10;
const MAX_PAGE: usize = 1000;

/// The longest `ttl` of a thread or an item: a hundred years.
pub(super) const MAX_TTL_MINUTES: f64 = 100.0 * 366.0 * 24.0 * 60.0;

/// A JSON object, in which a null is an absent field. No body is an empty object.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned> Body<T> {
    /// Parses bytes that [`body::read`] has checked.
    pub(super) fn parse(bytes: &[u8]) -> ApiResult<Self> {
        let mut fields = parse_object(bytes)?;
        fields.retain(|_, value| !value.is_null());
        from_json(fields.into()).map(Self)
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        Self::parse(&body::read(request, &app.limits).await?)
    }
}

/// A JSON object in which a null means something.
pub(super) struct BodyWithNulls<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for BodyWithNulls<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        let fields = parse_object(&body::read(request, &app.limits).await?)?;
        from_json(fields.into()).map(Self)
    }
}

fn parse_object(bytes: &[u8]) -> ApiResult<Object> {
    if bytes.is_empty() {
        return Ok(Object::new());
    }
    serde_json::from_slice(bytes).map_err(invalid_body)
}

/// Reads a part of a body. The error names the field that does not fit.
pub(super) fn from_json<T: DeserializeOwned>(json: Json) -> ApiResult<T> {
    serde_path_to_error::deserialize(json).map_err(invalid_body)
}

pub(super) fn invalid_body(error: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format_args!("the body does not fit: {error}"))
}

impl<T: JsonSchema> Input for BodyWithNulls<T> {
    fn describe(operation: &mut Operation) {
        operation.body::<T>();
    }
}

impl<T: JsonSchema> Input for Body<T> {
    fn describe(operation: &mut Operation) {
        operation.body::<T>();
    }
}

/// A query, in which an empty value is an absent one and a repeated key is a list.
pub(super) struct Params<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let has_value = |pair: &&str| {
            pair.split_once('=')
                .is_some_and(|(_, value)| !value.is_empty())
        };
        let query = pairs.filter(has_value).collect::<Vec<_>>().join("&");
        let query = serde_html_form::Deserializer::from_bytes(query.as_bytes());
        serde_path_to_error::deserialize(query)
            .map(Self)
            .map_err(|error| ApiError::invalid(format_args!("the query does not fit: {error}")))
    }
}

impl<T: JsonSchema> Input for Params<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

/// `true`, `false`, `1` or `0` in a query.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Flag(pub bool);

impl TryFrom<String> for Flag {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(Self(true)),
            "false" | "0" => Ok(Self(false)),
            _ => Err("expected true, false, 1 or 0"),
        }
    }
}

impl JsonSchema for Flag {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        bool::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        bool::json_schema(generator)
    }
}

/// The owner of a request, its trace, and the parameters in its path.
pub(super) struct Caller {
    pub owner: Owner,
    pub trace: TraceHeaders,
    path: HashMap<String, String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let Path(mut path) = Path::<HashMap<String, String>>::from_request_parts(parts, state)
            .await
            .map_err(|refused| ApiError::invalid(refused.body_text()))?;
        if let Some(literal) = parts.extensions.remove::<LiteralParameter>() {
            path.insert(literal.name, literal.value);
        }
        let owner = parts
            .extensions
            .get::<Owner>()
            .cloned()
            .ok_or_else(|| ApiError::missing("owner"))?;
        let trace = trace::headers_of(&parts.headers);
        Ok(Self { owner, trace, path })
    }
}

impl Input for Caller {}

impl Caller {
    /// A parameter of the path, if the route has it.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.path.get(name).map(String::as_str)
    }

    pub(super) fn assistant_id(&self) -> &str {
        self.get("assistant_id").unwrap_or_default()
    }

    pub(super) fn cron_id(&self) -> &str {
        self.get("cron_id").unwrap_or_default()
    }

    pub(super) fn run_id(&self) -> &str {
        self.get("run_id").unwrap_or_default()
    }

    /// For a handler that serves routes both with and without a thread.
    pub(super) fn thread_if_any(&self) -> ApiResult<Option<ThreadId>> {
        match self.get("thread_id") {
            Some(id) => self.owner.thread(id).map(Some),
            None => Ok(None),
        }
    }

    pub(super) fn thread(&self) -> ApiResult<ThreadId> {
        self.owner.thread(self.get("thread_id").unwrap_or_default())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SortOrder {
    Asc,
    #[default]
    Desc,
}

/// A page of a list.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub(super) struct Page {
    /// 10 by default, and at most 1,000.
    pub limit: Option<usize>,
    pub offset: Option<usize>,
}

impl Page {
    /// The offset and the limit.
    pub(super) fn bounds(self) -> ApiResult<(usize, usize)> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE);
        if limit > MAX_PAGE {
            return Err(ApiError::invalid(format_args!(
                "`limit` is at most {MAX_PAGE}"
            )));
        }
        Ok((self.offset.unwrap_or(0), limit))
    }

    pub(super) fn of<T>(self, all: impl IntoIterator<Item = T>) -> ApiResult<Vec<T>> {
        let (offset, limit) = self.bounds()?;
        Ok(all.into_iter().skip(offset).take(limit).collect())
    }
}
