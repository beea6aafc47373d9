//! The `config` and `context` of a run, which begin as its assistant's.

use serde_json::Value as Json;

use super::body::{Config, RunBody};
use crate::app::App;
use crate::assistants::Assistant;
use crate::error::{ApiError, ApiResult};
use crate::objects::Object;

/// Checks the `config` of an assistant as that of a run.
pub(crate) fn check_config(app: &App, config: &Object) -> ApiResult<()> {
    let config = read_config(config.clone())?;
    if config.max_concurrency == Some(0) {
        return Err(ApiError::invalid("`max_concurrency` is at least 1"));
    }
    step_limit(app, &config).map(drop)
}

fn read_config(config: Object) -> ApiResult<Config> {
    serde_path_to_error::deserialize(Json::Object(config))
        .map_err(|error| ApiError::invalid(format_args!("`config` does not fit: {error}")))
}

/// Puts the assistant's settings under the run's own.
pub(super) fn inherit_settings(body: &mut RunBody, assistant: Assistant) -> ApiResult<()> {
    fn joined<T: Default + IntoIterator + Extend<T::Item>>(
        first: Option<T>,
        second: Option<T>,
    ) -> Option<T> {
        let mut all = first.unwrap_or_default();
        all.extend(second.unwrap_or_default());
        Some(all)
    }
    let base = read_config(assistant.config)?;
    let own = std::mem::take(&mut body.config);
    body.config = Config {
        configurable: joined(base.configurable, own.configurable),
        recursion_limit: own.recursion_limit.or(base.recursion_limit),
        max_concurrency: own.max_concurrency.or(base.max_concurrency),
        metadata: joined(base.metadata, own.metadata),
        tags: joined(base.tags, own.tags),
    };
    body.context = match body.context.take() {
        own if assistant.context.is_empty() => own,
        Json::Null => assistant.context.into(),
        Json::Object(own) => joined(Some(assistant.context), Some(own)).into(),
        own => own,
    };
    Ok(())
}

pub(super) fn step_limit(app: &App, config: &Config) -> ApiResult<u64> {
    let most = app.limits.steps;
    match config.recursion_limit.unwrap_or(most) {
        steps if steps <= most => Ok(steps),
        _ => Err(ApiError::invalid(format_args!(
            "`recursion_limit` is at most {most}"
        ))),
    }
}
