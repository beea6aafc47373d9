//! Bringing what an earlier version of a program stored up to date.
//!
//! A paused thread holds more than its state. It also holds the updates of tasks that finished
//! early, the inputs of tasks that are due, and the steps, questions and answers of tasks that are
//! under way. A [`Migration`] is a list of rules, and it has one `apply_to_…` method for each kind
//! of stored data, which runs the rules that concern that kind.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::values::Values;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::record::{
    Deadline, DueTask, Fields, Input, StoredQuestion, TaskProgress, Write, Writes,
};
use crate::value::Value;

/// The changes that lead from one version of a state to the next. They apply in the order given.
///
/// A new field needs no migration, because it takes its default. A renamed field needs only
/// `#[state(alias = "old")]`.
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

/// Converts one encoded value from its old type to its new type.
type Converter = Arc<dyn Fn(&Value) -> Result<Value> + Send + Sync>;

/// Changes any fields of a stored state.
type StateRewriter = Box<dyn Fn(&mut Values) -> NodeResult<()> + Send + Sync>;

/// One change that a migration makes.
enum Rule {
    /// Renames a field, in the state and in updates.
    Rename { from: String, to: String },
    /// Removes a field, from the state and from updates.
    Remove { field: String },
    /// Converts a field's value, in the state and in updates that replace it.
    FieldValue { field: String, converter: Converter },
    /// Converts the inputs that updates hold for a field's reducer.
    ReducerInput { field: String, converter: Converter },
    /// Rewrites the state as a whole.
    State(StateRewriter),
    /// Converts the inputs of a node's due tasks.
    TaskInput { node: String, converter: Converter },
    /// Converts the results of steps.
    Step(KeyedRule),
    /// Converts the payloads of questions.
    Question(KeyedRule),
    /// Converts the answers to questions, and their defaults.
    Answer(KeyedRule),
}

/// A conversion of what the tasks of one node have recorded under one key.
struct KeyedRule {
    node: String,
    key: String,
    converter: Converter,
}

impl KeyedRule {
    fn new(node: &str, key: &str, converter: Converter) -> Self {
        Self {
            node: node.into(),
            key: key.into(),
            converter,
        }
    }

    /// Returns whether the rule applies to a stored key. The parts of a compound key are joined by
    /// `/`, so a rule for `draft` covers `draft` and `draft/2`, but not `drafts`.
    fn covers(&self, stored_key: &str) -> bool {
        match stored_key.strip_prefix(&self.key) {
            Some(rest) => rest.is_empty() || rest.starts_with('/'),
            None => false,
        }
    }
}

/// Wraps a function on typed values so that it works on encoded ones.
fn converter<Old: DeserializeOwned, New: Serialize>(
    convert: impl Fn(Old) -> New + Send + Sync + 'static,
) -> Converter {
    Arc::new(move |value| {
        let old = value.decode()?;
        Value::encode(&convert(old))
    })
}

impl Migration {
    /// Begins the migration to `version`. A state starts at version 1, so its first migration is to 2.
    pub fn to(version: u32) -> Self {
        Self {
            version,
            rules: Vec::new(),
        }
    }

    /// Renames a field, in the state and in pending updates.
    pub fn rename(self, from: &str, to: &str) -> Self {
        self.with_rule(Rule::Rename {
            from: from.into(),
            to: to.into(),
        })
    }

    /// Removes a field. Without this, a thread that holds a field which the state lacks is refused.
    pub fn remove(self, field: &str) -> Self {
        self.with_rule(Rule::Remove {
            field: field.into(),
        })
    }

    /// Converts a field to another type, in the state and in pending updates.
    pub fn field<Old: DeserializeOwned, New: Serialize>(
        self,
        field: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        let converter = converter(convert);
        self.with_field_rules(field, converter.clone(), converter)
    }

    /// Converts a field whose custom reducer takes inputs of another type than the field's own.
    /// `value` converts the field's value, and `input` converts the reducer's pending inputs.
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
        self.with_field_rules(field, converter(value), converter(input))
    }

    /// Rewrites the state as a whole, to split or join fields. Pending updates are not affected.
    pub fn state(
        self,
        rewrite: impl Fn(&mut Values) -> NodeResult<()> + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(Rule::State(Box::new(rewrite)))
    }

    /// Converts the inputs of the tasks that were sent to `node`, given by its present name.
    pub fn input<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(Rule::TaskInput {
            node: node.into(),
            converter: converter(convert),
        })
    }

    /// Converts the recorded results of a step. The key `"draft"` also covers `("draft", round)`.
    pub fn step<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(Rule::Step(KeyedRule::new(node, key, converter(convert))))
    }

    /// Converts the payload of a question that was asked under `key`.
    pub fn question<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(Rule::Question(KeyedRule::new(
            node,
            key,
            converter(convert),
        )))
    }

    /// Converts the answer to a question that was asked under `key`, and the default answer that
    /// applies after its deadline.
    pub fn answer<Old: DeserializeOwned, New: Serialize>(
        self,
        node: &str,
        key: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        self.with_rule(Rule::Answer(KeyedRule::new(node, key, converter(convert))))
    }

    fn with_rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    fn with_field_rules(
        mut self,
        field: &str,
        for_value: Converter,
        for_inputs: Converter,
    ) -> Self {
        self.rules.push(Rule::FieldValue {
            field: field.into(),
            converter: for_value,
        });
        self.rules.push(Rule::ReducerInput {
            field: field.into(),
            converter: for_inputs,
        });
        self
    }

    /// Returns the version that this migration leads to.
    pub(super) fn version(&self) -> u32 {
        self.version
    }

    /// Returns the names of the stored fields that the rules look for.
    pub(super) fn fields(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter_map(|rule| match rule {
            Rule::Rename { from: field, .. }
            | Rule::Remove { field }
            | Rule::FieldValue { field, .. }
            | Rule::ReducerInput { field, .. } => Some(field.as_str()),
            _ => None,
        })
    }

    /// Migrates a stored state.
    pub(super) fn apply_to_state(&self, fields: &mut Fields) -> Result<()> {
        for rule in &self.rules {
            match rule {
                Rule::Rename { from, to } => {
                    if let Some(value) = fields.remove(from.as_str()) {
                        fields.insert(to.as_str().into(), value);
                    }
                }
                Rule::Remove { field } => {
                    fields.remove(field.as_str());
                }
                Rule::FieldValue { field, converter } => {
                    if let Some(value) = fields.get_mut(field.as_str()) {
                        self.convert(value, converter, field)?;
                    }
                }
                Rule::State(rewrite) => {
                    let mut values = Values::from(std::mem::take(fields));
                    rewrite(&mut values).map_err(|error| self.failure(Error::from_user(error)))?;
                    *fields = values.into_fields();
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Migrates a stored update.
    pub(super) fn apply_to_writes(&self, writes: &mut Writes) -> Result<()> {
        for rule in &self.rules {
            match rule {
                Rule::Rename { from, to } => {
                    for write in writes.iter_mut() {
                        if *write.field == **from {
                            write.field = to.as_str().into();
                        }
                    }
                }
                Rule::Remove { field } => writes.retain(|write| *write.field != **field),
                Rule::FieldValue { field, converter } => {
                    if let Some(write) = find_write(writes, field)
                        && let Some(value) = &mut write.set
                    {
                        self.convert(value, converter, field)?;
                    }
                }
                Rule::ReducerInput { field, converter } => {
                    let Some(write) = find_write(writes, field) else {
                        continue;
                    };
                    for input in &mut write.inputs {
                        // A removal holds only ids, which are left as they are.
                        if let Input::Apply(value) = input {
                            self.convert(value, converter, field)?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Migrates the input of a task that is due.
    pub(crate) fn apply_to_due(&self, due: &mut DueTask) -> Result<()> {
        for rule in &self.rules {
            if let Rule::TaskInput { node, converter } = rule
                && **node == *due.node
                && let Some(input) = &mut due.input
            {
                self.convert(input, converter, node)?;
            }
        }
        Ok(())
    }

    /// Migrates the steps, questions and answers that a task of `node` has recorded.
    pub(crate) fn apply_to_task(&self, node: &str, task: &mut TaskProgress) -> Result<()> {
        for rule in &self.rules {
            match rule {
                Rule::Step(rule) if rule.node == node => self.convert_steps(rule, task)?,
                Rule::Question(rule) if rule.node == node => self.convert_questions(rule, task)?,
                Rule::Answer(rule) if rule.node == node => self.convert_answers(rule, task)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn convert_steps(&self, rule: &KeyedRule, task: &mut TaskProgress) -> Result<()> {
        for (key, result) in &mut task.steps {
            if rule.covers(key) {
                self.convert(result, &rule.converter, &rule.key)?;
            }
        }
        Ok(())
    }

    fn convert_questions(&self, rule: &KeyedRule, task: &mut TaskProgress) -> Result<()> {
        for (key, wait) in &mut task.waits {
            if rule.covers(key)
                && let Some(StoredQuestion { payload, .. }) = &mut wait.question
            {
                self.convert(payload, &rule.converter, &rule.key)?;
            }
        }
        Ok(())
    }

    fn convert_answers(&self, rule: &KeyedRule, task: &mut TaskProgress) -> Result<()> {
        for (key, wait) in &mut task.waits {
            if !rule.covers(key) {
                continue;
            }
            if let Some(answer) = &mut wait.answer {
                self.convert(answer, &rule.converter, &rule.key)?;
            }
            if let Some(Deadline { default, .. }) = &mut wait.deadline {
                self.convert(default, &rule.converter, &rule.key)?;
            }
        }
        Ok(())
    }

    /// Converts one value in place. `subject` is the field, node or key that an error names.
    fn convert(&self, value: &mut Value, converter: &Converter, subject: &str) -> Result<()> {
        match converter(value) {
            Ok(converted) => {
                *value = converted;
                Ok(())
            }
            Err(error) => Err(self.failure(error.with_subject(format_args!("`{subject}`")))),
        }
    }

    /// Turns the error of a rule into an `Incompatible` error that names this migration.
    fn failure(&self, error: Error) -> Error {
        error
            .with_subject(format_args!("migration to version {}", self.version))
            .with_kind(ErrorKind::Incompatible)
    }
}

fn find_write<'a>(writes: &'a mut Writes, field: &str) -> Option<&'a mut Write> {
    writes.iter_mut().find(|write| *write.field == *field)
}
