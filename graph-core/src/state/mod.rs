//! Typed state, its updates and the reducers that merge them.

mod change;
mod field;
mod migration;
mod reducer;
mod schema;
mod values;

use serde_json::Value as Json;

use crate::error::Result;
pub use change::{Change, Edit, NoInput};
pub use field::Lens;
pub(crate) use field::Undo;
pub use migration::Migration;
pub use reducer::{Identified, List, Map, Number, Reducer};
pub(crate) use schema::OpLog;
pub use schema::{FieldOptions, Schema};
pub use values::Values;
pub(crate) use values::writes_to_json;

/// The data that a graph's nodes read and update. Derive it with [`State`](macro@crate::State).
///
/// By hand, the derive's work looks like this:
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
    /// What a node returns to change this state.
    type Update: Update<State = Self>;

    /// Names the fields and their reducers.
    fn describe(schema: &mut Schema<Self>);

    /// Merges an update as a superstep would. For tests; a graph does this itself.
    fn apply(&mut self, mut update: Self::Update) -> Result<()> {
        Schema::new().apply(self, &mut update, None)
    }

    /// The stored fields as a JSON object.
    fn to_json(&self) -> Result<Json> {
        Ok(Values::from(Schema::new().encode(self)?).to_json())
    }
}

/// Changes to some fields of a [`State`]. The default changes nothing.
///
/// Its JSON form is an object with a value for each changed field, which goes to that field's
/// reducer. `{"$set": value}` overwrites a reduced field, `{"$remove": [ids]}` removes items from an
/// `upsert` list, and `{"$each": [changes]}` makes several changes in order.
pub trait Update: Clone + Default + Send + Sync + 'static {
    /// The state that this updates.
    type State: State<Update = Self>;

    /// Reads the JSON form. An unknown field or an ill-typed value is an error that names the field.
    fn from_json(json: Json) -> Result<Self> {
        Schema::<Self::State>::new().update_from_json(json)
    }

    /// Writes the JSON form.
    fn to_json(&self) -> Result<Json> {
        Schema::<Self::State>::new().update_to_json(self)
    }
}
