//! Reading requests as the clients write them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request, State};
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::app::App;
use crate::error::{Refusal, Reply};
use crate::objects::Object;
use crate::owner::{Owner, ThreadId};
use crate::trace::{self, TraceHeaders};

/// The extractor that gives a handler the [`App`].
pub(super) type Shared = State<Arc<App>>;

/// A stored value may be 100 levels deep, and the server wraps what it is given in a few more.
const MAX_DEPTH: usize = 64;
const MAX_PAGE: usize = 1000;
const MAX_METADATA: usize = 16 << 10;

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A JSON object, in which a null is an absent field. No body is an empty object.
pub(super) struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state)
            .await
            .map_err(|refused| Refusal(refused.status(), refused.body_text()))?;
        let invalid = |error| Refusal::invalid(format_args!("the body does not fit: {error}"));
        let mut fields: Object = if bytes.is_empty() {
            Object::new()
        } else {
            serde_json::from_slice(&bytes).map_err(invalid)?
        };
        fields.retain(|_, value| !value.is_null());
        if fields.values().any(|value| depth(value) >= MAX_DEPTH) {
            return Err(Refusal::invalid(format_args!(
                "the body is nested more than {MAX_DEPTH} levels deep"
            )));
        }
        let misfit = |error| Refusal::invalid(format_args!("the body does not fit: {error}"));
        serde_path_to_error::deserialize(Json::Object(fields))
            .map(Self)
            .map_err(misfit)
    }
}

/// A query, in which an empty value is an absent one and a repeated key is a list.
pub(super) struct Params<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let Query(pairs) =
            Query::<Vec<(String, String)>>::try_from_uri(&parts.uri).map_err(Refusal::invalid)?;
        let mut fields = HashMap::<_, Vec<_>>::new();
        pairs
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .for_each(|(key, value)| fields.entry(key).or_default().push(value));
        let fields = fields
            .into_iter()
            .map(|(key, values)| (key, Json::from(values.join(","))));
        serde_path_to_error::deserialize(fields.collect::<Json>())
            .map(Self)
            .map_err(Refusal::invalid)
    }
}

/// `true`, `false`, `1` or `0` in a query.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(from = "String")]
pub(super) struct Flag(pub bool);

impl From<String> for Flag {
    fn from(text: String) -> Self {
        Self(text == "1" || text.eq_ignore_ascii_case("true"))
    }
}

/// The owner of a request, its trace, and the parameters in its path.
pub(super) struct Caller {
    pub owner: Owner,
    pub trace: TraceHeaders,
    path: HashMap<String, String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let Path(path) = Path::from_request_parts(parts, state)
            .await
            .map_err(|refused| Refusal::invalid(refused.body_text()))?;
        let owner = parts
            .extensions
            .get::<Owner>()
            .cloned()
            .ok_or_else(|| Refusal::missing("owner"))?;
        let trace = trace::headers_of(&parts.headers);
        Ok(Self { owner, trace, path })
    }
}

impl Caller {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.path.get(name).map(String::as_str)
    }

    pub(super) fn thread(&self) -> Reply<ThreadId> {
        self.owner.thread(self.get("thread_id").unwrap_or_default())
    }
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
    pub(super) fn bounds(self) -> Reply<(usize, usize)> {
        match self.limit.unwrap_or(10) {
            limit @ ..=MAX_PAGE => Ok((self.offset.unwrap_or(0), limit)),
            _ => Err(Refusal::invalid(format_args!(
                "`limit` is at most {MAX_PAGE}"
            ))),
        }
    }

    pub(super) fn of<T>(self, all: impl IntoIterator<Item = T>) -> Reply<Vec<T>> {
        self.bounds()
            .map(|(offset, limit)| all.into_iter().skip(offset).take(limit).collect())
    }
}

pub(super) fn check_metadata(metadata: &Object) -> Reply<()> {
    match serde_json::to_vec(metadata).map_or(0, |bytes| bytes.len()) {
        ..=MAX_METADATA => Ok(()),
        _ => Err(Refusal::invalid(format_args!(
            "metadata takes at most {MAX_METADATA} bytes"
        ))),
    }
}

/// One value, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name or a list of names")]
pub(super) enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub(super) fn list(names: Option<Self>) -> Vec<String> {
        match names {
            Some(Self::One(name)) => vec![name],
            Some(Self::Many(names)) => names,
            None => Vec::new(),
        }
    }
}
