//! A state's fields, and all that the runtime does with them.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use smallvec::SmallVec;

use super::field::{Codec, Field, Report, TypedField};
use super::{Change, Lens, Migration, Reducer, State, Undo, writes_to_json};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Action, Fields, Name, Op, Write, Writes};
use crate::value::Data;

/// The description of a state type that [`State::describe`] fills in.
pub struct Schema<S: State> {
    fields: Vec<Slot<S>>,
    /// In the order of their versions.
    migrations: Vec<Migration>,
}

debug_by_name!(Schema<S>, [S: State]);

struct Slot<S: State> {
    name: Name,
    stored: bool,
    options: FieldOptions,
    field: Box<dyn Field<S>>,
}

/// The settings of a stored field.
#[derive(Debug, Default)]
pub struct FieldOptions {
    aliases: Vec<&'static str>,
    per_run: bool,
}

impl FieldOptions {
    /// An earlier name, under which threads may have stored the field.
    pub fn alias(&mut self, name: &'static str) -> &mut Self {
        self.aliases.push(name);
        self
    }

    /// Resets the field to its default with each new input. It outlives pauses and crashes.
    pub fn per_run(&mut self) -> &mut Self {
        self.per_run = true;
        self
    }
}

/// Collects a superstep's field operations.
pub(crate) struct OpLog {
    pub task: u32,
    ops: Vec<Op>,
    /// The fields whose result has to be stored: once, however many tasks added to them.
    computed: SmallVec<[usize; 4]>,
}

impl OpLog {
    /// An empty log in the allocation of `ops`.
    #[inline]
    pub(crate) fn over(mut ops: Vec<Op>) -> Self {
        ops.clear();
        Self {
            task: 0,
            ops,
            computed: SmallVec::new(),
        }
    }
}

impl<S: State> Schema<S> {
    /// Adds a stored field.
    pub fn field<T: Data, I: Clone + 'static>(
        &mut self,
        name: &'static str,
        reducer: Reducer<T, I>,
        in_state: Lens<S, T>,
        in_update: Lens<S::Update, Change<T, I>>,
    ) -> &mut FieldOptions {
        let field = Box::new(TypedField {
            in_state,
            in_update,
            reducer,
            codec: Some(Codec::new()),
        });
        let slot = Slot {
            name: name.into(),
            stored: true,
            options: FieldOptions::default(),
            field,
        };
        &mut self.fields.push_mut(slot).options
    }

    /// Adds a field that is never stored. It has its default whenever a run starts or resumes.
    pub fn skip<T: Clone + 'static>(
        &mut self,
        name: &'static str,
        in_state: Lens<S, T>,
        in_update: Lens<S::Update, Change<T>>,
    ) {
        let field = Box::new(TypedField {
            in_state,
            in_update,
            reducer: Reducer::replace(),
            codec: None,
        });
        self.fields.push(Slot {
            name: name.into(),
            stored: false,
            options: FieldOptions::default(),
            field,
        });
    }

    /// Adds migrations. The state's version is the highest that they lead to, and 1 without any.
    pub fn migrations(&mut self, migrations: impl IntoIterator<Item = Migration>) {
        self.migrations.extend(migrations);
        self.migrations.sort_by_key(Migration::version);
    }

    pub(crate) fn new() -> Self {
        let mut schema = Self {
            fields: Vec::new(),
            migrations: Vec::new(),
        };
        S::describe(&mut schema);
        schema
    }

    pub(crate) fn problems(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let names = self
            .fields
            .iter()
            .flat_map(|slot| slot.options.aliases.iter().copied().chain([&*slot.name]));
        let repeated = names.filter(|name| !seen.insert(*name));
        let mut problems: Vec<_> = repeated
            .map(|name| format!("two fields go by the name `{name}`"))
            .collect();
        if !self
            .migrations
            .iter()
            .map(Migration::version)
            .eq(2..2 + self.migrations.len() as u32)
        {
            problems.push("migrations must lead to versions 2, 3 and so on, one each".into());
        }
        problems
    }

    pub(crate) fn version(&self) -> u32 {
        self.migrations.last().map_or(1, Migration::version)
    }

    /// The migrations that bring what was stored at `version` up to date.
    pub(crate) fn migrations_since(&self, version: u32) -> Result<&[Migration]> {
        if version > self.version() {
            let ours = self.version();
            let message =
                format!("the state has version {version}, and this program knows up to {ours}");
            return Err(Error::incompatible(message));
        }
        Ok(&self.migrations[self
            .migrations
            .partition_point(|migration| migration.version() <= version)..])
    }

    /// Moves `update` into `state`.
    #[inline]
    pub(crate) fn apply(
        &self,
        state: &mut S,
        update: &mut S::Update,
        mut log: Option<&mut OpLog>,
    ) -> Result<()> {
        for (index, slot) in self.fields.iter().enumerate() {
            let applied = match log.as_deref_mut().filter(|_| slot.stored) {
                None => slot.field.apply(state, update, None),
                Some(log) => {
                    let mut computed = false;
                    let action = &mut |action| {
                        log.ops.push(Op {
                            field: slot.name.clone(),
                            action,
                        })
                    };
                    let report = Report {
                        task: log.task,
                        action,
                        computed: &mut computed,
                    };
                    let applied = slot.field.apply(state, update, Some(report));
                    if computed && !log.computed.contains(&index) {
                        log.computed.push(index);
                    }
                    applied
                }
            };
            applied.map_err(slot.blame())?;
        }
        Ok(())
    }

    /// Moves the operations to `ops`, and adds one for each computed field.
    #[inline]
    pub(crate) fn finish(&self, state: &S, log: &mut OpLog, ops: &mut Vec<Op>) -> Result<()> {
        std::mem::swap(ops, &mut log.ops);
        log.computed
            .iter()
            .try_for_each(|&index| self.fields[index].push_set(state, ops))
    }

    /// Calls `look` on the state with `update` applied, and then takes the update back.
    pub(crate) fn preview<R>(
        &self,
        state: &mut S,
        update: &S::Update,
        look: impl FnOnce(&S) -> R,
    ) -> Result<R> {
        let mut undo: Vec<Undo<S>> = Vec::new();
        for slot in &self.fields {
            slot.field
                .try_out(state, update, &mut undo)
                .map_err(slot.blame())?;
        }
        let seen = look(state);
        undo.into_iter().rev().for_each(|undo| undo(state));
        Ok(seen)
    }

    /// A field that two of the updates replace, with their positions.
    pub(crate) fn conflict<'a>(
        &self,
        updates: impl Iterator<Item = &'a S::Update> + Clone,
    ) -> Option<(&str, usize, usize)> {
        self.fields.iter().find_map(|slot| {
            let mut writers = updates
                .clone()
                .enumerate()
                .filter(|(_, update)| slot.field.replaces(update));
            Some((&*slot.name, writers.next()?.0, writers.next()?.0))
        })
    }

    pub(crate) fn combine(&self, earlier: &mut S::Update, mut later: S::Update) {
        self.fields
            .iter()
            .for_each(|slot| slot.field.combine(earlier, &mut later));
    }

    /// Gives the `per_run` fields their defaults.
    pub(crate) fn reset_per_run(&self, state: &mut S, mut log: Option<&mut OpLog>) -> Result<()> {
        let mut fresh = None;
        for slot in self.fields.iter().filter(|slot| slot.options.per_run) {
            slot.field.swap(state, fresh.get_or_insert_with(S::default));
            if let Some(log) = &mut log {
                slot.push_set(state, &mut log.ops)?;
            }
        }
        Ok(())
    }

    /// Makes a state that stayed in memory the same as one that was read back.
    pub(crate) fn forget_skipped(&self, state: &mut std::sync::Arc<S>) {
        let mut fresh = None;
        for slot in self.fields.iter().filter(|slot| !slot.stored) {
            slot.field.swap(
                std::sync::Arc::make_mut(state),
                fresh.get_or_insert_with(S::default),
            );
        }
    }

    pub(crate) fn encode(&self, state: &S) -> Result<Fields> {
        let encode = |slot: &Slot<S>| {
            Some(
                slot.field
                    .encode(state)?
                    .map(|value| (slot.name.clone(), value)),
            )
        };
        self.fields
            .iter()
            .filter_map(|slot| Some(encode(slot)?.map_err(slot.blame())))
            .collect()
    }

    pub(crate) fn decode(&self, fields: &Fields) -> Result<S> {
        let mut state = S::default();
        for (name, value) in fields {
            let slot = self.find(name)?;
            slot.field.decode(value, &mut state).map_err(slot.blame())?;
        }
        Ok(state)
    }

    /// Migrates fields that were stored at `version`, and decodes them.
    pub(crate) fn upgrade(&self, version: u32, fields: &mut Fields) -> Result<S> {
        for migration in self.migrations_since(version)? {
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(name, value)| (self.name_in(migration, name), value))
                .collect();
            migration.apply_to_state(fields)?;
        }
        self.decode(fields).map_err(|_| self.misfits(fields))
    }

    /// Every stored field that does not fit, each with its remedy.
    fn misfits(&self, fields: &Fields) -> Error {
        let problem = |(name, value): (&Name, &crate::value::Value)| match self.find(name) {
            Err(gone) => Some(format!("{gone} (use `alias`, or `Migration::remove`)")),
            Ok(slot) => {
                let error = slot
                    .field
                    .decode(value, &mut S::default())
                    .map_err(slot.blame())
                    .err()?;
                Some(format!("{error} (use `Migration::field`)"))
            }
        };
        misfit(Error::incompatible(
            fields
                .iter()
                .filter_map(problem)
                .collect::<Vec<_>>()
                .join("; "),
        ))
    }

    /// Whether exactly these fields are stored, under these names.
    pub(crate) fn matches(&self, fields: &Fields) -> bool {
        let stored = || self.fields.iter().filter(|slot| slot.stored);
        stored().count() == fields.len() && stored().all(|slot| fields.contains_key(&slot.name))
    }

    pub(crate) fn encode_update(&self, update: &S::Update) -> Result<Writes> {
        let mut writes = Vec::new();
        self.encode_update_over(update, &mut writes)
            .map(|()| writes)
    }

    /// Overwrites an earlier update, whose allocations mostly fit.
    #[inline]
    pub(crate) fn encode_update_over(&self, update: &S::Update, writes: &mut Writes) -> Result<()> {
        let mut used = 0;
        for slot in self
            .fields
            .iter()
            .filter(|slot| slot.field.stores_change(update))
        {
            match writes.get_mut(used) {
                Some(write) if Name::ptr_eq(&write.field, &slot.name) => {}
                Some(write) => write.field = slot.name.clone(),
                None => writes.push(Write {
                    field: slot.name.clone(),
                    set: None,
                    inputs: Vec::new(),
                }),
            }
            slot.field
                .encode_change(update, &mut writes[used])
                .map_err(slot.blame())?;
            used += 1;
        }
        writes.truncate(used);
        Ok(())
    }

    pub(crate) fn decode_update(&self, writes: &Writes) -> Result<S::Update> {
        let mut update = S::Update::default();
        for write in writes {
            let slot = self.find(&write.field)?;
            slot.field
                .decode_change(write, &mut update)
                .map_err(slot.blame())?;
        }
        Ok(update)
    }

    /// Migrates an update that was stored at `version`, and checks that it fits.
    pub(crate) fn upgrade_writes(&self, version: u32, writes: &mut Writes) -> Result<()> {
        for migration in self.migrations_since(version)? {
            writes
                .iter_mut()
                .for_each(|write| write.field = self.name_in(migration, write.field.clone()));
            migration.apply_to_writes(writes)?;
        }
        for write in writes.iter_mut() {
            write.field = self.find(&write.field).map_err(misfit)?.name.clone();
        }
        self.decode_update(writes).map(drop).map_err(misfit)
    }

    pub(super) fn update_from_json(&self, json: Json) -> Result<S::Update> {
        let Json::Object(changes) = json else {
            return Err(Error::new(
                ErrorKind::InvalidValue,
                "an update must be a JSON object",
            ));
        };
        let mut update = S::Update::default();
        for (name, change) in changes {
            let slot = self.find(&name)?;
            slot.field
                .change_from_json(change, &mut update)
                .map_err(slot.blame())?;
        }
        Ok(update)
    }

    pub(super) fn update_to_json(&self, update: &S::Update) -> Result<Json> {
        let reduced = |name: &str| self.find(name).is_ok_and(|slot| slot.field.has_reducer());
        let set = |name: &str, value| {
            if reduced(name) {
                json!({ "$set": value })
            } else {
                value
            }
        };
        Ok(writes_to_json(&self.encode_update(update)?, set))
    }

    /// The name by which a migration knows a field that was stored under one of its aliases.
    fn name_in(&self, migration: &Migration, stored: Name) -> Name {
        let Ok(slot) = self.find(&stored) else {
            return stored;
        };
        let is_same = |name: &&str| self.find(name).is_ok_and(|other| other.name == slot.name);
        migration.fields().find(is_same).map_or(stored, Name::from)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    fn find(&self, name: &str) -> Result<&Slot<S>> {
        let slot = self
            .fields
            .iter()
            .find(|slot| *slot.name == *name || slot.options.aliases.contains(&name));
        slot.ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidValue,
                format!("the state has no field `{name}`"),
            )
        })
    }
}

impl<S: State> Slot<S> {
    fn blame(&self) -> impl FnOnce(Error) -> Error {
        |error| error.about(format_args!("field `{}`", self.name))
    }

    #[inline]
    fn push_set(&self, state: &S, ops: &mut Vec<Op>) -> Result<()> {
        if let Some(value) = self.field.encode(state) {
            ops.push(Op {
                field: self.name.clone(),
                action: Action::Set(value.map_err(self.blame())?),
            });
        }
        Ok(())
    }
}

fn misfit(error: Error) -> Error {
    error
        .about("what is stored needs an alias or a migration")
        .with_kind(ErrorKind::Incompatible)
}
