//! Reading states and updates that an earlier version of the program stored.
//!
//! A thread records the version of its state. Upgrading runs each later [`Migration`] on the encoded
//! values, and then decodes the result to prove that it fits today's type. What does not fit is an
//! `Incompatible` error, so no stored field is ever dropped in silence.

use super::migration::Migration;
use super::schema::{Schema, State};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Fields, Name, Writes};

impl<S: State> Schema<S> {
    /// Returns the state's current version, which is 1 if it has no migrations.
    pub(crate) fn version(&self) -> u32 {
        self.migrations.last().map_or(1, Migration::version)
    }

    /// Returns the migrations that bring what was stored at `version` up to date, in order.
    pub(crate) fn migrations_since(&self, version: u32) -> Result<&[Migration]> {
        let current = self.version();
        if version > current {
            let message =
                format!("the state has version {version}, and this program knows up to {current}");
            return Err(Error::incompatible(message));
        }
        let already_applied = self
            .migrations
            .partition_point(|migration| migration.version() <= version);
        Ok(&self.migrations[already_applied..])
    }

    /// Returns whether `fields` holds exactly the stored fields, each under its current name.
    pub(crate) fn has_same_fields(&self, fields: &Fields) -> bool {
        let mut stored = self.fields.iter().filter(|spec| spec.stored);
        let stored_count = stored.clone().count();
        stored_count == fields.len() && stored.all(|spec| fields.contains_key(&spec.name))
    }

    /// Migrates, in place, a state that was stored at `version`, and decodes it.
    pub(crate) fn upgrade(&self, version: u32, fields: &mut Fields) -> Result<S> {
        for migration in self.migrations_since(version)? {
            for (stored_name, value) in std::mem::take(fields) {
                fields.insert(self.name_in_migration(migration, stored_name), value);
            }
            migration.apply_to_state(fields)?;
        }
        // Decoding stops at the first bad field, but the user should hear of all of them at once.
        self.decode(fields)
            .map_err(|_| self.incompatible_fields(fields))
    }

    /// Migrates, in place, an update that was stored at `version`, and checks that it decodes.
    /// Afterwards each write has the current name of its field.
    pub(crate) fn upgrade_writes(&self, version: u32, writes: &mut Writes) -> Result<()> {
        for migration in self.migrations_since(version)? {
            for write in writes.iter_mut() {
                write.field = self.name_in_migration(migration, write.field.clone());
            }
            migration.apply_to_writes(writes)?;
        }
        for write in writes.iter_mut() {
            let spec = self.find(&write.field).map_err(needs_migration)?;
            write.field = spec.name.clone();
        }
        self.decode_update(writes).map_err(needs_migration)?;
        Ok(())
    }

    /// Returns the name by which `migration` knows the field that is stored as `stored_name`.
    ///
    /// The two differ when a field has aliases: a thread may hold it under one of its names while
    /// the migration was written for another.
    fn name_in_migration(&self, migration: &Migration, stored_name: Name) -> Name {
        let Ok(spec) = self.find(&stored_name) else {
            return stored_name;
        };
        for name in migration.fields() {
            if let Ok(other) = self.find(name)
                && other.name == spec.name
            {
                return Name::from(name);
            }
        }
        stored_name
    }

    /// Makes an error that lists every stored field that does not fit, each with its remedy.
    fn incompatible_fields(&self, fields: &Fields) -> Error {
        let mut problems = Vec::new();
        for (name, value) in fields {
            match self.find(name) {
                Ok(spec) => {
                    if let Err(error) = spec.field.decode(value, &mut S::default()) {
                        let error = spec.name_error(error);
                        problems.push(format!("{error} (use `Migration::field`)"));
                    }
                }
                Err(error) => {
                    problems.push(format!("{error} (use `alias`, or `Migration::remove`)"));
                }
            }
        }
        needs_migration(Error::incompatible(problems.join("; ")))
    }
}

/// Turns a failure to read stored data into an `Incompatible` error that says what to do.
fn needs_migration(error: Error) -> Error {
    error
        .with_subject("what is stored needs an alias or a migration")
        .with_kind(ErrorKind::Incompatible)
}
