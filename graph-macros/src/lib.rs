//! The macros of [stepgraph](https://docs.rs/stepgraph). They check what you wrote and describe it
//! to the runtime, which does the work. Each trait's docs show the same by hand.

mod node;
mod node_fn;
mod policy;
mod question;
mod route;
mod state;
mod state_attrs;

use proc_macro::TokenStream;
use syn::parse_macro_input;

fn finish(expanded: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct the state of a graph. It also needs `Clone` and `Default`.
///
/// For `Order` this adds the type `OrderUpdate`, and `Order::update()` to begin one. An update has
/// a method for each field, and `overwrite_…` for each field with a reducer.
///
/// | `#[state(…)]` on a field | An update… |
/// |---|---|
/// | none | replaces it. Two in one superstep are an error |
/// | `append` | appends items to the `Vec` |
/// | `add` | adds to the number |
/// | `merge` | inserts entries into the map |
/// | `upsert` | replaces or appends `Identified` items; `remove_…` removes them by id |
/// | `reduce = f` | calls `f(&mut field, input)`; add `input = Type` if that is not the field's type |
/// | `skip` | replaces it, but the field is never stored and needs no serde |
///
/// `per_run` resets a field with each new input, and `alias = "old"` reads it under an earlier name.
/// On the struct, `#[state(migrations = f)]` names a function that returns its `Migration`s.
///
/// Fields are stored one by one, each by its own type's serde. `#[serde(…)]` on a field does not apply.
#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    finish(state::expand(&parse_macro_input!(input)))
}

/// Makes a struct a node. Its body is an inherent method:
///
/// `async fn run(&self, state: &State, ctx: &Context) -> NodeResult<StateUpdate>`
///
/// A generic struct must itself have the bounds that `run` needs.
///
/// | `#[node(…)]` | Meaning |
/// |---|---|
/// | `state = Order` | The state's type. Required |
/// | `input = Job` | `run` takes this between the state and the context |
/// | `route = Verdict` | `run` returns `(update, Verdict)` |
/// | `name = "ship"` | The stored name. By default the struct's, in snake case |
/// | `retries = 3` | Up to three more attempts after a failure |
/// | `timeout = "10s"` | The limit for each attempt |
#[proc_macro_derive(Node, attributes(node))]
pub fn derive_node(input: TokenStream) -> TokenStream {
    finish(node::expand(&parse_macro_input!(input)))
}

/// Adds a node for an async function, which stays callable: `fetch_price` gets `FetchPrice`.
///
/// The function takes `&State`, then an input by value if it is a fan-out's target, then `&Context`
/// if it needs one. It returns a `Result` of the state's update, or of `(update, route)`. The node
/// of a generic function is made with `FetchPrice::<T>::new()`.
///
/// It accepts `name`, `retries` and `timeout`, as [`Node`](macro@Node) does.
#[proc_macro_attribute]
pub fn node(options: TokenStream, item: TokenStream) -> TokenStream {
    let added = finish(
        syn::parse(item.clone()).and_then(|function| node_fn::expand(options.into(), &function)),
    );
    // The function stays even after an error, so that its callers do not fail too.
    item.into_iter().chain(added).collect()
}

/// Makes an enum without fields a choice of routes.
#[proc_macro_derive(Route)]
pub fn derive_route(input: TokenStream) -> TokenStream {
    finish(route::expand(&parse_macro_input!(input)))
}

/// Makes a type a question that nodes can ask. It also needs `Serialize` and `Deserialize`.
///
/// `#[question(answer = bool)]` gives the answer's type. It is stored under the type's name, or
/// under `name = "…"`, which lets you rename the type while threads wait for it.
#[proc_macro_derive(Question, attributes(question))]
pub fn derive_question(input: TokenStream) -> TokenStream {
    finish(question::expand(&parse_macro_input!(input)))
}
