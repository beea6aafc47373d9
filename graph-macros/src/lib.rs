//! The macros of [stepgraph](https://docs.rs/stepgraph). Use them through that crate.
//!
//! Each macro checks what you wrote and generates a short trait implementation that describes it to
//! the runtime, which does the work. The docs of `State`, `Node` and `Route` show how to write such
//! an implementation by hand.

// Each macro has a module whose `expand` function returns the generated code, or an error at the
// user's own token. The compiler's output for likely mistakes is pinned in graph-core/tests/compile.
mod agent_state;
mod node;
mod node_fn;
mod question;
mod route;
mod signal;
mod state;
mod tool;
mod workflow;

// These modules hold the parts that the macros are built from.
mod node_options;
mod state_attrs;
mod state_field;
mod syntax;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Returns the generated code, or a `compile_error!` in its place.
fn code_or_error(expanded: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    match expanded {
        Ok(code) => code.into(),
        Err(error) => error.into_compile_error().into(),
    }
}

/// Makes a struct the state of a graph. The struct must also implement `Clone` and `Default`.
///
/// For `Order` this adds the type `OrderUpdate`, and `Order::update()`, which returns an empty one.
/// An update has a method for each field, and also `overwrite_…` for each field with a reducer.
///
/// | `#[state(…)]` on a field | An update… |
/// |---|---|
/// | none | replaces the field. It is an error if two tasks do so in one superstep |
/// | `append` | appends items to the `Vec` |
/// | `add` | adds to the number |
/// | `merge` | inserts entries into the map |
/// | `upsert` | replaces or appends `Identified` items; `remove_…` removes them by id |
/// | `reduce = f` | calls `f(&mut field, input)`; add `input = Type` if that is not the field's type |
/// | `skip` | replaces the field, which is never stored and need not implement serde's traits |
///
/// `per_run` resets a field with each new input, and `alias = "old"` reads it under an earlier name.
/// On the struct, `#[state(migrations = f)]` names a function that returns its `Migration`s.
///
/// Fields are stored one by one, each through the serde implementation of its own type. A
/// `#[serde(…)]` attribute on a field therefore has no effect on how it is stored.
#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(state::expand(&item))
}

/// Makes a struct a node. The node's code is an inherent method that you write:
///
/// `async fn run(&self, state: &State, ctx: &Context) -> NodeResult<StateUpdate>`
///
/// A generic struct must itself have the bounds that `run` needs.
///
/// | `#[node(…)]` | Meaning |
/// |---|---|
/// | `state = Order` | The node works on the state `Order`. This option is required |
/// | `input = Job` | `run` takes a `Job` between the state and the context |
/// | `route = Verdict` | `run` returns `(update, Verdict)` |
/// | `name = "ship"` | The node is stored under this name. The default is the struct's name in snake case |
/// | `retries = 3` | The node is tried up to three more times after a failure |
/// | `timeout = "10s"` | An attempt fails if it takes longer than this |
#[proc_macro_derive(Node, attributes(node))]
pub fn derive_node(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(node::expand(&item))
}

/// Makes a node from an async function. For `fetch_price` this adds the node type `FetchPrice`, and
/// the function itself stays callable.
///
/// The function takes `&State`, then an input by value if it is a fan-out's target, then `&Context`
/// if it needs one. It returns a `Result` of the state's update, or of `(update, route)`. The node
/// of a generic function is made with `FetchPrice::<T>::new()`.
///
/// The attribute accepts the options `name`, `retries` and `timeout`, as [`Node`](macro@Node) does.
#[proc_macro_attribute]
pub fn node(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = match syn::parse(item.clone()) {
        Ok(function) => node_fn::expand(options.into(), &function),
        Err(error) => Err(error),
    };
    // The function stays even after an error, so that its callers do not fail too.
    let mut output = item;
    output.extend(code_or_error(expanded));
    output
}

/// Makes an enum a set of routes for a node or a router to choose from. Its variants cannot have
/// fields.
#[proc_macro_derive(Route)]
pub fn derive_route(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(route::expand(&item))
}

/// Makes a type a question that nodes can ask. The type must also implement `Serialize` and
/// `Deserialize`.
///
/// `#[question(answer = bool)]` gives the answer's type. The question is stored under its type's
/// name, or under `name = "…"`, which lets you rename the type while threads wait for an answer.
#[proc_macro_derive(Question, attributes(question))]
pub fn derive_question(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(question::expand(&item))
}

/// Makes a type a signal that threads can be sent. The type must also implement `Serialize` and
/// `Deserialize`.
///
/// The signal is sent under its type's name, or under `#[signal(name = "…")]`.
#[proc_macro_derive(Signal, attributes(signal))]
pub fn derive_signal(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(signal::expand(&item))
}

/// Makes a durable function, with no state type and no edges to declare.
///
/// `async fn order(cart: Cart, ctx: &Context) -> NodeResult<Receipt>` becomes
/// `fn order() -> Workflow<Cart, Receipt>`. The input may be left out.
///
/// | `#[workflow(…)]` | Meaning |
/// |---|---|
/// | `name = "order"` | Its threads are stored under this name. The default is the function's name |
/// | `repeats` | It returns a `ControlFlow`: `Continue(input)` starts it anew, and `Break(output)` ends it |
#[proc_macro_attribute]
pub fn workflow(options: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as syn::ItemFn);
    code_or_error(workflow::expand(options.into(), &function))
}

/// Makes a tool of an async function.
///
/// `async fn refund(order: u64, cents: u64) -> NodeResult<String>` becomes `fn refund() -> Tool`. The
/// model is told the function's name, its doc comment, and its parameters with theirs. A parameter
/// may have `serde` and `schemars` attributes, and an `Option` may be left out.
///
/// A last parameter of type `&ToolContext` lets the tool step, ask and call. With
/// `&ToolContext<Support>` it is a `Tool<Support>`, which can also read and update that state.
///
/// `#[tool(name = "…")]` gives it another name.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as syn::ItemFn);
    code_or_error(tool::expand(options.into(), &function))
}

/// Lets an agent work on a state. It finds these fields by their names:
///
/// | Field | Holds |
/// |---|---|
/// | `#[state(upsert)] messages: Vec<Message>` | The conversation. Only this one is required |
/// | `#[state(merge)] slots: Slots` | What middleware keeps, such as todos and summaries |
/// | `#[state(reduce = Usage::include)] usage: Usage` | The tokens of the agent's own model calls |
/// | `#[state(add, per_run)] rounds: u32` | The model calls since the last input |
#[proc_macro_derive(AgentState)]
pub fn derive_agent_state(input: TokenStream) -> TokenStream {
    let item = parse_macro_input!(input as DeriveInput);
    code_or_error(agent_state::expand(&item))
}
