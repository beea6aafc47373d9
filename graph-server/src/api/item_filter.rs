//! The `filter` of a search of the store.

use std::cmp::Ordering;

use serde_json::Value;

use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, check_size};

/// A search tests every item with the whole filter. This is its most bytes, as JSON.
const MAX_SIZE: usize = 64 << 10;

/// A test of a value, which may be missing.
pub(super) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    /// Tests a field of the value. A dot in its name reaches into an object.
    Field(String, Box<Filter>),
    /// How the value compares with this one must pass the function.
    Compare(Value, fn(Ordering) -> bool),
    Exists,
}

impl Filter {
    pub(super) fn parse(filter: Object) -> ApiResult<Self> {
        check_size("a filter", &filter, MAX_SIZE)?;
        Self::from_object(filter)
    }

    /// Each entry is an operator or a field, and all must pass.
    fn from_object(entries: Object) -> ApiResult<Self> {
        let mut filters = Vec::new();
        for (name, value) in entries {
            if name.starts_with('$') {
                filters.push(Self::from_operator(&name, value)?);
            } else {
                filters.push(Self::Field(name, Box::new(Self::from_value(value)?)));
            }
        }
        Ok(Self::All(filters))
    }

    fn from_value(value: Value) -> ApiResult<Self> {
        match value {
            Value::Object(entries) if !entries.is_empty() => Self::from_object(entries),
            value => Ok(Self::equal_to(value)),
        }
    }

    fn from_operator(name: &str, operand: Value) -> ApiResult<Self> {
        let each = |filters: Vec<Value>| {
            filters
                .into_iter()
                .map(Self::from_value)
                .collect::<ApiResult<_>>()
        };
        let one_of =
            |values: Vec<Value>| Self::Any(values.into_iter().map(Self::equal_to).collect());
        let is_ordered = operand.is_number() || operand.is_string();
        let needs = |what| Err(ApiError::invalid(format_args!("`{name}` takes {what}")));
        Ok(match (name, operand) {
            ("$eq", value) => Self::equal_to(value),
            ("$ne", value) => Self::equal_to(value).negated(),
            ("$gt" | "$gte" | "$lt" | "$lte", _) if !is_ordered => {
                return needs("a number or a string");
            }
            ("$gt", value) => Self::Compare(value, Ordering::is_gt),
            ("$gte", value) => Self::Compare(value, Ordering::is_ge),
            ("$lt", value) => Self::Compare(value, Ordering::is_lt),
            ("$lte", value) => Self::Compare(value, Ordering::is_le),
            ("$in", Value::Array(values)) => one_of(values),
            ("$nin", Value::Array(values)) => one_of(values).negated(),
            ("$and", Value::Array(filters)) => Self::All(each(filters)?),
            ("$or", Value::Array(filters)) => Self::Any(each(filters)?),
            ("$in" | "$nin" | "$and" | "$or", _) => return needs("a list"),
            ("$not", filter) => Self::from_value(filter)?.negated(),
            ("$exists", Value::Bool(true)) => Self::Exists,
            ("$exists", Value::Bool(false)) => Self::Exists.negated(),
            ("$exists", _) => return needs("true or false"),
            _ => return Err(ApiError::invalid(format_args!("`{name}` is not a filter"))),
        })
    }

    fn equal_to(value: Value) -> Self {
        Self::Compare(value, Ordering::is_eq)
    }

    fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub(super) fn passes(&self, value: Option<&Value>) -> bool {
        match self {
            Self::All(filters) => filters.iter().all(|filter| filter.passes(value)),
            Self::Any(filters) => filters.iter().any(|filter| filter.passes(value)),
            Self::Not(filter) => !filter.passes(value),
            Self::Field(path, filter) => {
                filter.passes(value.and_then(|value| field_at(value, path)))
            }
            Self::Compare(operand, test) => value
                .and_then(|value| compare(value, operand))
                .is_some_and(test),
            Self::Exists => value.is_some(),
        }
    }
}

fn field_at<'a>(mut value: &'a Value, path: &str) -> Option<&'a Value> {
    for name in path.split('.') {
        value = value.get(name)?;
    }
    Some(value)
}

/// Orders two numbers or two strings. Any other two values are equal or have no order.
fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
            // `f64` would round large integers.
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        _ => (a == b).then_some(Ordering::Equal),
    }
}
