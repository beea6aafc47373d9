//! Bringing what an earlier version of a program stored up to date.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Values;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::{Due, Fields, Input, TaskProgress, Writes};
use crate::value::Value;

/// The changes that lead from one version of a state to the next. They apply in the order given.
///
/// A new field needs none: it takes its default. A renamed one needs only `#[state(alias = "old")]`.
///
/// ```
/// use stepgraph::{Migration, State};
///
/// #[derive(State, Clone, Default)]
/// #[state(migrations = migrations)]
/// struct Order {
///     cents: u64,
/// }
///
/// fn migrations() -> Vec<Migration> {
///     let to_cents = |dollars: f64| (dollars * 100.0).round() as u64;
///     vec![Migration::to(2).field("dollars", to_cents).rename("dollars", "cents").remove("coupon")]
/// }
/// ```
#[must_use]
pub struct Migration {
    version: u32,
    rules: Vec<Rule>,
}

debug_by_name!(Migration);

type Convert = Box<dyn Fn(&Value) -> Result<Value> + Send + Sync>;
type Rewrite = Box<dyn Fn(&mut Values) -> NodeResult<()> + Send + Sync>;

enum Rule {
    Rename(String, String),
    Remove(String),
    Field {
        field: String,
        convert: Convert,
        values: bool,
        inputs: bool,
    },
    State(Rewrite),
    Input {
        node: String,
        convert: Convert,
    },
    Step {
        node: String,
        key: String,
        convert: Convert,
    },
    Question {
        node: String,
        key: String,
        convert: Convert,
    },
    Answer {
        node: String,
        key: String,
        convert: Convert,
    },
}

fn typed<Old: DeserializeOwned, New: Serialize>(
    f: impl Fn(Old) -> New + Send + Sync + 'static,
) -> Convert {
    Box::new(move |value| Value::encode(&f(value.decode()?)))
}

impl Migration {
    /// The migration to `version`. A state starts at 1, so its first migration is to 2.
    pub fn to(version: u32) -> Self {
        Self {
            version,
            rules: Vec::new(),
        }
    }

    /// Renames a field.
    pub fn rename(self, from: &str, to: &str) -> Self {
        self.with(Rule::Rename(from.into(), to.into()))
    }

    /// Drops a field. Without this, a thread that holds a field which the state lacks is refused.
    pub fn remove(self, field: &str) -> Self {
        self.with(Rule::Remove(field.into()))
    }

    /// Converts a field: its value, and pending updates to it.
    pub fn field<Old: DeserializeOwned, New: Serialize>(
        self,
        field: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Field {
            field: field.into(),
            convert: typed(convert),
            values: true,
            inputs: true,
        })
    }

    /// Converts a field whose custom reducer takes another type than the field's own.
    pub fn reduced_field<
        Old: DeserializeOwned,
        New: Serialize,
        OldIn: DeserializeOwned,
        NewIn: Serialize,
    >(
        self,
        field: &str,
        value: impl Fn(Old) -> New + Send + Sync + 'static,
        input: impl Fn(OldIn) -> NewIn + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Field {
            field: field.into(),
            convert: typed(value),
            values: true,
            inputs: false,
        })
        .with(Rule::Field {
            field: field.into(),
            convert: typed(input),
            values: false,
            inputs: true,
        })
    }

    /// Rewrites the state as a whole, to split or join fields. Pending updates are not affected.
    pub fn state(
        self,
        rewrite: impl Fn(&mut Values) -> NodeResult<()> + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::State(Box::new(rewrite)))
    }

    /// Converts the inputs of the tasks that were sent to `node`, given by its present name.
    pub fn input<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Input {
            node: node.into(),
            convert: typed(convert),
        })
    }

    /// Converts the recorded results of a step. The key `"draft"` also covers `("draft", round)`.
    pub fn step<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Step {
            node: node.into(),
            key: key.into(),
            convert: typed(convert),
        })
    }

    /// Converts the payload of a question that was asked under `key`.
    pub fn question<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Question {
            node: node.into(),
            key: key.into(),
            convert: typed(convert),
        })
    }

    /// Converts the answer to a question that was asked under `key`, and its default.
    pub fn answer<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with(Rule::Answer {
            node: node.into(),
            key: key.into(),
            convert: typed(convert),
        })
    }

    fn with(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    pub(crate) fn version(&self) -> u32 {
        self.version
    }

    /// The fields that its rules look for.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter_map(|rule| match rule {
            Rule::Rename(field, _) | Rule::Remove(field) | Rule::Field { field, .. } => {
                Some(field.as_str())
            }
            _ => None,
        })
    }

    fn convert<'a>(
        &self,
        values: impl IntoIterator<Item = &'a mut Value>,
        convert: &Convert,
        subject: &str,
    ) -> Result<()> {
        values.into_iter().try_for_each(|value| {
            *value = convert(value)
                .map_err(|error| self.blame(error.about(format_args!("`{subject}`"))))?;
            Ok(())
        })
    }

    fn blame(&self, error: Error) -> Error {
        error
            .about(format_args!("migration to version {}", self.version))
            .with_kind(ErrorKind::Incompatible)
    }

    pub(crate) fn apply_to_state(&self, fields: &mut Fields) -> Result<()> {
        for rule in &self.rules {
            match rule {
                Rule::Rename(from, to) => {
                    let moved = fields.remove(from.as_str());
                    fields.extend(moved.map(|value| (to.as_str().into(), value)));
                }
                Rule::Remove(field) => drop(fields.remove(field.as_str())),
                Rule::Field {
                    field,
                    convert,
                    values: true,
                    ..
                } => {
                    self.convert(fields.get_mut(field.as_str()), convert, field)?;
                }
                Rule::State(rewrite) => {
                    let mut values = Values::from(std::mem::take(fields));
                    rewrite(&mut values).map_err(|error| self.blame(Error::from_node(error)))?;
                    *fields = values.fields;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn apply_to_writes(&self, writes: &mut Writes) -> Result<()> {
        for rule in &self.rules {
            match rule {
                Rule::Rename(from, to) => {
                    let renamed = writes.iter_mut().filter(|write| *write.field == **from);
                    renamed.for_each(|write| write.field = to.as_str().into());
                }
                Rule::Remove(field) => writes.retain(|write| *write.field != **field),
                Rule::Field {
                    field,
                    convert,
                    values,
                    inputs,
                } => {
                    let Some(write) = writes.iter_mut().find(|write| *write.field == **field)
                    else {
                        continue;
                    };
                    let applied = write.inputs.iter_mut().filter_map(|input| match input {
                        Input::Apply(value) if *inputs => Some(value),
                        _ => None,
                    });
                    self.convert(
                        write.set.iter_mut().filter(|_| *values).chain(applied),
                        convert,
                        field,
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn apply_to_due(&self, due: &mut Due) -> Result<()> {
        self.rules.iter().try_for_each(|rule| match rule {
            Rule::Input { node, convert } if **node == *due.node => {
                self.convert(&mut due.input, convert, node)
            }
            _ => Ok(()),
        })
    }

    pub(crate) fn apply_to_task(&self, name: &str, task: &mut TaskProgress) -> Result<()> {
        let covers = |key: &str, stored: &str| {
            stored
                .strip_prefix(key)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        for rule in &self.rules {
            match rule {
                Rule::Step { node, key, convert } if node == name => {
                    let steps = task
                        .steps
                        .iter_mut()
                        .filter(|(stored, _)| covers(key, stored));
                    self.convert(steps.map(|(_, value)| value), convert, key)?;
                }
                Rule::Question { node, key, convert } if node == name => {
                    for (_, wait) in task
                        .waits
                        .iter_mut()
                        .filter(|(stored, _)| covers(key, stored))
                    {
                        self.convert(
                            wait.question.as_mut().map(|(_, payload)| payload),
                            convert,
                            key,
                        )?;
                    }
                }
                Rule::Answer { node, key, convert } if node == name => {
                    for (_, wait) in task
                        .waits
                        .iter_mut()
                        .filter(|(stored, _)| covers(key, stored))
                    {
                        let default = wait.deadline.as_mut().map(|(_, default)| default);
                        self.convert(wait.answer.iter_mut().chain(default), convert, key)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
