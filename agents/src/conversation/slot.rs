//! State that middleware and tools bring with them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use stepgraph::{Error, ErrorKind, Result, Update};

use super::state::AgentState;

/// The values of all [`Slot`]s, by name. A slot that has been emptied holds null.
pub type Slots = BTreeMap<String, Json>;

/// A state in which middleware can keep values. `#[derive(AgentState)]` implements it for a state with
/// the field `slots`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no place for what this middleware keeps",
    note = "add the field `#[state(merge)] slots: Slots` to it"
)]
pub trait HasSlots: AgentState {
    /// The values of all slots.
    fn slots(&self) -> &Slots;

    /// Makes `update` replace the values of these slots.
    fn merge_slots(update: &mut Self::Update, slots: Slots);
}

/// The name and type of a value in a thread's state. It is stored with the checkpoints, so it follows
/// forks and replays.
///
/// If parallel tool calls set one slot, the later call wins. A fact that a model should be reminded
/// of goes in a [`memory::Slot`](crate::memory::Slot) instead.
///
/// ```
/// use stepgraph::State;
/// use stepgraph_agents::agent::Dialogue;
/// use stepgraph_agents::conversation::Slot;
///
/// const NOTES: Slot<String> = Slot::new("notes");
///
/// let mut update = Dialogue::update();
/// NOTES.at("monday").set(&mut update, &"Call Ada".into())?;
///
/// let mut dialogue = Dialogue::default();
/// dialogue.apply(update)?;
/// assert_eq!(NOTES.names(&dialogue), ["monday"]);
/// assert_eq!(NOTES.at("monday").get(&dialogue)?.unwrap(), "Call Ada");
/// # Ok::<(), stepgraph::Error>(())
/// ```
pub struct Slot<T> {
    name: Cow<'static, str>,
    value: PhantomData<fn(T) -> T>,
}

impl<T> Slot<T> {
    /// The slot of this name.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            value: PhantomData,
        }
    }

    /// One of a family of slots, named `name/member`. Each is stored apart from the others.
    #[must_use]
    pub fn at(&self, member: &str) -> Self {
        Self {
            name: format!("{}/{member}", self.name).into(),
            value: PhantomData,
        }
    }

    /// The members of this family that hold a value, in order.
    pub fn names<'a>(&self, state: &'a impl HasSlots) -> Vec<&'a str> {
        let prefix = format!("{}/", self.name);
        let later = state.slots().range(prefix.clone()..);
        let family = later.map_while(|(name, value)| Some((name.strip_prefix(&prefix)?, value)));
        let filled = family.filter(|(_, value)| !value.is_null());
        filled.map(|(member, _)| member).collect()
    }

    /// Its value in `state`, if it has one.
    pub fn get(&self, state: &impl HasSlots) -> Result<Option<T>>
    where
        T: DeserializeOwned,
    {
        match state.slots().get(&*self.name) {
            None | Some(Json::Null) => Ok(None),
            Some(value) => T::deserialize(value)
                .map(Some)
                .map_err(|cause| self.misfit(cause)),
        }
    }

    /// Makes `update` give it this value.
    pub fn set<U>(&self, update: &mut U, value: &T) -> Result<()>
    where
        T: Serialize,
        U: Update<State: HasSlots>,
    {
        let value = serde_json::to_value(value).map_err(|cause| self.misfit(cause))?;
        self.put(update, value);
        Ok(())
    }

    /// Makes `update` empty it.
    pub fn remove<U: Update<State: HasSlots>>(&self, update: &mut U) {
        self.put(update, Json::Null);
    }

    fn put<U: Update<State: HasSlots>>(&self, update: &mut U, value: Json) {
        U::State::merge_slots(update, Slots::from([(self.name.to_string(), value)]));
    }

    fn misfit(&self, cause: serde_json::Error) -> Error {
        Error::new(ErrorKind::InvalidValue, format!("slot `{}`", self.name)).caused_by(cause)
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            value: PhantomData,
        }
    }
}

impl<T> std::fmt::Debug for Slot<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Slot").field(&self.name).finish()
    }
}
