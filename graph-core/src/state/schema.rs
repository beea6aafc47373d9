//! The traits of a state and its update, and the schema through which the runtime handles them.
//!
//! The three are defined in terms of each other: a [`State`] describes itself to a [`Schema`], and
//! the schema then applies the state's [`Update`]s. This file builds the schema. What is done with
//! it is in `merge.rs`, `encode.rs`, `read_back.rs` and `upgrade.rs`.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::change::Change;
use super::field::{Codec, Field, Lens, TypedField};
use super::migration::Migration;
use super::reducer::Reducer;
use super::values::Values;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Name;
use crate::value::Data;

/// The data that a graph's nodes read and update. Derive it with [`State`](macro@crate::State).
///
/// Written by hand, what the derive generates looks like this:
///
/// ```
/// use stepgraph::state::{Change, Lens, Reducer, Schema};
/// use stepgraph::{State, Update};
///
/// #[derive(Clone, Default)]
/// struct Tally {
///     total: u64,
/// }
///
/// #[derive(Clone, Default)]
/// struct TallyUpdate {
///     total: Change<u64, u64>,
/// }
///
/// impl Update for TallyUpdate {
///     type State = Tally;
/// }
///
/// impl State for Tally {
///     type Update = TallyUpdate;
///
///     fn describe(schema: &mut Schema<Self>) {
///         let in_state = Lens::<Self, _>::new(|s| &s.total, |s| &mut s.total);
///         let in_update = Lens::<TallyUpdate, _>::new(|u| &u.total, |u| &mut u.total);
///         schema.field("total", Reducer::add(), in_state, in_update);
///     }
/// }
///
/// let mut update = TallyUpdate::default();
/// update.total.push(2);
/// let mut tally = Tally { total: 1 };
/// tally.apply(update)?;
/// assert_eq!(tally.total, 3);
/// # Ok::<(), stepgraph::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a graph's state",
    note = "add `#[derive(State, Clone, Default)]` to it"
)]
pub trait State: Clone + Default + Send + Sync + 'static {
    /// The type that a node returns to change this state.
    type Update: Update<State = Self>;

    /// Adds each of the state's fields to `schema`, with its name and its reducer.
    fn describe(schema: &mut Schema<Self>);

    /// Applies an update as a superstep would. This is for tests, since a graph does it itself.
    fn apply(&mut self, mut update: Self::Update) -> Result<()> {
        Schema::new().apply(self, &mut update, None)
    }

    /// Returns the stored fields as a JSON object.
    fn to_json(&self) -> Result<Json> {
        let fields = Schema::new().encode(self)?;
        Ok(Values::from(fields).to_json())
    }
}

/// A set of changes to some fields of a [`State`]. The default update changes nothing.
///
/// Its JSON form is an object with a value for each changed field, which goes to that field's
/// reducer. `{"$set": value}` overwrites a reduced field, `{"$remove": [ids]}` removes items from an
/// `upsert` list, and `{"$each": [changes]}` makes several changes in order. An input that is
/// itself an object with one of those three as its only key is written
/// `{"$each": {"$literal": input}}`.
pub trait Update: Clone + Default + Send + Sync + 'static {
    /// The state that this update changes.
    type State: State<Update = Self>;

    /// Reads an update from its JSON form. An unknown field or a value of the wrong type is an
    /// error that names the field.
    fn from_json(json: Json) -> Result<Self> {
        Schema::<Self::State>::new().update_from_json(json)
    }

    /// Returns the update's JSON form, which leaves out the fields that are not stored.
    fn to_json(&self) -> Result<Json> {
        Schema::<Self::State>::new().update_to_json(self)
    }
}

/// The description of a state type: its fields, their reducers and its migrations.
///
/// [`State::describe`] fills it in when a graph is built, and it does not change after that. The
/// runtime reaches the fields of a state only through its schema. Building the graph fails unless
/// all names and aliases differ and the migrations lead to versions 2, 3 and so on.
pub struct Schema<S: State> {
    /// The fields, in the order in which they were added. An update applies in this order.
    pub(super) fields: Vec<FieldSpec<S>>,
    /// The migrations, sorted by version.
    pub(super) migrations: Vec<Migration>,
}

debug_by_name!(Schema<S>, [S: State]);

/// One field of a schema: its name, its settings and the code that handles its values.
pub(super) struct FieldSpec<S: State> {
    pub name: Name,
    /// This is false for a `skip` field.
    pub stored: bool,
    pub options: FieldOptions,
    pub field: Box<dyn Field<S, S::Update>>,
}

impl<S: State> FieldSpec<S> {
    /// Puts the field's name at the start of an error's message.
    pub(super) fn name_error(&self, error: Error) -> Error {
        error.with_subject(format_args!("field `{}`", self.name))
    }
}

/// The settings of a stored field, which [`Schema::field`] returns.
#[derive(Debug, Default)]
pub struct FieldOptions {
    aliases: Vec<&'static str>,
    pub(super) per_run: bool,
}

impl FieldOptions {
    /// Adds an earlier name, under which threads may have stored the field.
    pub fn alias(&mut self, name: &'static str) -> &mut Self {
        self.aliases.push(name);
        self
    }

    /// Resets the field to its default whenever the thread gets new input. The field keeps its
    /// value across pauses and crashes.
    pub fn per_run(&mut self) -> &mut Self {
        self.per_run = true;
        self
    }
}

impl<S: State> Schema<S> {
    /// Adds a stored field. The two lenses find it in the state and in the state's update.
    pub fn field<T: Data, I: Clone + 'static>(
        &mut self,
        name: &'static str,
        reducer: Reducer<T, I>,
        in_state: Lens<S, T>,
        in_update: Lens<S::Update, Change<T, I>>,
    ) -> &mut FieldOptions {
        let field = TypedField {
            in_state,
            in_update,
            reducer,
            codec: Some(Codec::new()),
        };
        let spec = self.fields.push_mut(FieldSpec {
            name: name.into(),
            stored: true,
            options: FieldOptions::default(),
            field: Box::new(field),
        });
        &mut spec.options
    }

    /// Adds a field that is never stored. It has its default whenever a run starts or resumes.
    pub fn skip<T: Clone + 'static>(
        &mut self,
        name: &'static str,
        in_state: Lens<S, T>,
        in_update: Lens<S::Update, Change<T>>,
    ) {
        let field = TypedField {
            in_state,
            in_update,
            reducer: Reducer::replace(),
            codec: None,
        };
        self.fields.push(FieldSpec {
            name: name.into(),
            stored: false,
            options: FieldOptions::default(),
            field: Box::new(field),
        });
    }

    /// Adds migrations. The state's version is the highest that they lead to, and 1 without any.
    pub fn migrations(&mut self, migrations: impl IntoIterator<Item = Migration>) {
        self.migrations.extend(migrations);
        self.migrations.sort_by_key(Migration::version);
    }

    /// Asks the state type to describe itself. [`problems`](Self::problems) checks the result.
    pub(crate) fn new() -> Self {
        let mut schema = Self {
            fields: Vec::new(),
            migrations: Vec::new(),
        };
        S::describe(&mut schema);
        schema
    }

    /// Returns a message for each mistake in the state's description.
    pub(crate) fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut seen = BTreeSet::new();
        for spec in &self.fields {
            let aliases = spec.options.aliases.iter().copied();
            for name in aliases.chain([&*spec.name]) {
                if !seen.insert(name) {
                    problems.push(format!("two fields go by the name `{name}`"));
                }
            }
        }
        let versions = self.migrations.iter().map(Migration::version);
        let expected_versions = (2..).take(self.migrations.len());
        if !versions.eq(expected_versions) {
            problems.push("migrations must lead to versions 2, 3 and so on, one each".into());
        }
        problems
    }

    /// Returns whether a field has this name or alias.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    /// Returns the names of the stored fields.
    pub(crate) fn stored_names(&self) -> impl Iterator<Item = &str> {
        let stored = self.fields.iter().filter(|field| field.stored);
        stored.map(|field| &*field.name)
    }

    /// Returns the names of the fields whose changes go through a reducer.
    pub(crate) fn reduced_names(&self) -> impl Iterator<Item = &str> {
        let reduced = self.fields.iter().filter(|spec| spec.field.has_reducer());
        reduced.map(|spec| &*spec.name)
    }

    /// Finds the field that has this name or alias.
    pub(super) fn find(&self, name: &str) -> Result<&FieldSpec<S>> {
        for spec in &self.fields {
            if *spec.name == *name || spec.options.aliases.contains(&name) {
                return Ok(spec);
            }
        }
        let message = format!("the state has no field `{name}`");
        Err(Error::new(ErrorKind::InvalidValue, message))
    }
}
