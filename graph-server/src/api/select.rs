//! Replies that hold only the parts which a client has asked for with `select` or `extract`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::error::{ApiError, ApiResult};
use crate::objects::Object;

const MAX_EXTRACTED: usize = 10;

/// Some of the fields of a `T`.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub(super) struct Partial<T> {
    pub fields: Object,
    #[serde(skip)]
    whole: PhantomData<fn() -> T>,
}

impl<T: Serialize> Partial<T> {
    pub(super) fn new(whole: T) -> Self {
        let Json::Object(fields) = json!(whole) else {
            unreachable!("only structs are selected from")
        };
        Self {
            fields,
            whole: PhantomData,
        }
    }
}

impl<T: JsonSchema> JsonSchema for Partial<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Partial{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        schema.remove("required");
        schema
    }
}

/// The fields that a client wants. The default is all of them.
#[derive(Default)]
pub(super) struct Selection {
    fields: BTreeSet<String>,
    /// The keys that were asked for as `values.KEY`.
    value_keys: BTreeSet<String>,
}

impl Selection {
    /// Refuses a name that is not a field of `T`.
    pub(super) fn of<T: JsonSchema>(names: Vec<String>) -> ApiResult<Self> {
        let mut selection = Self::default();
        // Most requests select nothing, and need not wait for the schema.
        if names.is_empty() {
            return Ok(selection);
        }
        let schema = schemars::schema_for!(T);
        let fields = schema.get("properties").and_then(Json::as_object);
        let mut known: Vec<_> = fields.into_iter().flat_map(Object::keys).cloned().collect();
        let has_values = known.iter().any(|field| field == "values");
        for name in names {
            if has_values && let Some(key) = name.strip_prefix("values.") {
                selection.value_keys.insert(key.into());
            } else if known.contains(&name) {
                selection.fields.insert(name);
            } else {
                if has_values {
                    known.push("values.KEY".into());
                }
                let known = known.join(", ");
                let why = format_args!("`select` cannot have `{name}`; it takes {known}");
                return Err(ApiError::invalid(why));
            }
        }
        Ok(selection)
    }

    pub(super) fn includes(&self, field: &str) -> bool {
        let is_everything = self.fields.is_empty() && self.value_keys.is_empty();
        is_everything
            || self.fields.contains(field)
            || (field == "values" && !self.value_keys.is_empty())
    }

    pub(super) fn apply<T>(&self, mut object: Partial<T>) -> Partial<T> {
        object.fields.retain(|field, _| self.includes(field));
        if !self.value_keys.is_empty()
            && !self.fields.contains("values")
            && let Some(Json::Object(values)) = object.fields.get_mut("values")
        {
            values.retain(|key, _| self.value_keys.contains(key));
        }
        object
    }
}

/// Paths into a thread, such as `values.messages[-1].content`, by the names that their results get.
#[derive(Default)]
pub(super) struct Extraction(BTreeMap<String, Vec<PathStep>>);

#[derive(PartialEq)]
enum PathStep {
    Key(String),
    /// A negative index counts from the end.
    Index(isize),
}

impl Extraction {
    pub(super) fn new(paths: BTreeMap<String, String>) -> ApiResult<Self> {
        if paths.len() > MAX_EXTRACTED {
            return Err(ApiError::invalid(format_args!(
                "`extract` takes at most {MAX_EXTRACTED} paths"
            )));
        }
        let mut extraction = Self::default();
        for (name, path) in paths {
            let steps = parse_path(&path).ok_or_else(|| {
                ApiError::invalid(format_args!(
                    "`extract` cannot read `{path}`; a path begins with values, metadata or interrupts, \
                    as in values.messages[-1].content"
                ))
            })?;
            extraction.0.insert(name, steps);
        }
        Ok(extraction)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn includes(&self, field: &str) -> bool {
        let first = PathStep::Key(field.into());
        self.0.values().any(|steps| steps.first() == Some(&first))
    }

    /// A path that leads nowhere gives null.
    pub(super) fn apply(&self, thread: &Object) -> Json {
        let extract = |steps: &[PathStep]| match steps {
            [PathStep::Key(field), rest @ ..] => {
                rest.iter().try_fold(thread.get(field)?, follow).cloned()
            }
            _ => None,
        };
        self.0
            .iter()
            .map(|(name, steps)| (name, extract(steps)))
            .collect()
    }
}

fn follow<'a>(value: &'a Json, step: &PathStep) -> Option<&'a Json> {
    match *step {
        PathStep::Key(ref key) => value.get(key),
        PathStep::Index(index @ 0..) => value.get(index.unsigned_abs()),
        PathStep::Index(index) => value.get(value.as_array()?.len().checked_add_signed(index)?),
    }
}

fn parse_path(path: &str) -> Option<Vec<PathStep>> {
    let mut steps = Vec::new();
    for part in path.split('.') {
        let mut pieces = part.split('[');
        let key = pieces.next().filter(|key| !key.is_empty())?;
        if steps.is_empty() && !matches!(key, "values" | "metadata" | "interrupts") {
            return None;
        }
        steps.push(PathStep::Key(key.into()));
        for index in pieces {
            steps.push(PathStep::Index(index.strip_suffix(']')?.parse().ok()?));
        }
    }
    Some(steps)
}
