//! `#[node]`, which adds a type that implements `Node` by calling an async function.
//!
//! The types of the state, the input and the output are read from the function's signature. The
//! function itself is left as it is, so that a test can call it.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, FnArg, Ident, ItemFn, Result, ReturnType, Signature, Type};

use crate::node_options::NodeOptions;
use crate::syntax::{can_be_input, is_context, is_context_reference};

const EXPECTED_PARAMETERS: &str =
    "a node takes `&State`, then an input by value if it has one, then `&Context` if it needs it";

pub(crate) fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let options = parse_options(options)?;
    let signature = NodeSignature::parse(&function.sig)?;
    let node = node_type_name(&function.sig.ident, signature.state)?;

    let definition = node_type_definition(function, &node);
    let state = signature.state;
    let input = signature.input_type();
    let output = signature.output_type();
    let default_name = function.sig.ident.unraw().to_string();
    let name_and_policy = options.trait_methods(&default_name);
    let call = call_method(function, &signature);
    let (impl_generics, type_generics, where_clause) = function.sig.generics.split_for_impl();
    Ok(quote! {
        #definition

        impl #impl_generics ::stepgraph::Node for #node #type_generics #where_clause {
            type State = #state;
            type Input = #input;
            type Output = #output;
            #name_and_policy
            #call
        }
    })
}

/// Parses what stands between the parentheses of `#[node(…)]`.
fn parse_options(tokens: TokenStream) -> Result<NodeOptions> {
    let mut options = NodeOptions::default();
    let parser = syn::meta::parser(|option| {
        if options.try_parse(&option)? {
            Ok(())
        } else {
            Err(option.error("expected `name`, `retries` or `timeout`"))
        }
    });
    parser.parse2(tokens)?;
    Ok(options)
}

/// The signature of a function that has been checked to fit a node.
struct NodeSignature<'a> {
    /// The type that the first parameter refers to.
    state: &'a Type,
    input: Option<&'a Type>,
    takes_context: bool,
    /// The whole return type, including its `Result`.
    return_type: &'a Type,
}

impl<'a> NodeSignature<'a> {
    fn parse(signature: &'a Signature) -> Result<Self> {
        if signature.asyncness.is_none() {
            let message = "a node must be an `async fn`";
            return Err(Error::new_spanned(signature.fn_token, message));
        }
        if let Some(lifetime) = signature.generics.lifetimes().next() {
            let message = "a node's function cannot name lifetimes";
            return Err(Error::new_spanned(lifetime, message));
        }

        // The state is the first parameter and the context is the last. The input is what remains.
        let parameters = parameter_types(signature)?;
        let Some((first, mut remaining)) = parameters.split_first() else {
            let parentheses = signature.paren_token.span.join();
            return Err(Error::new(parentheses, EXPECTED_PARAMETERS));
        };
        let state = state_type(first)?;
        let mut takes_context = false;
        if let [before @ .., last] = remaining
            && is_context_reference(last)
        {
            takes_context = true;
            remaining = before;
        }
        let input = match *remaining {
            [] => None,
            [input] if can_be_input(input) => Some(input),
            [.., unexpected] => return Err(Error::new_spanned(unexpected, EXPECTED_PARAMETERS)),
        };

        let ReturnType::Type(_, return_type) = &signature.output else {
            let message = "a node returns its update: `-> NodeResult<OrderUpdate>`";
            return Err(Error::new_spanned(&signature.ident, message));
        };
        Ok(Self {
            state,
            input,
            takes_context,
            return_type,
        })
    }

    /// Generates the type of `Node::Input`.
    fn input_type(&self) -> TokenStream {
        match self.input {
            Some(input) => quote!(#input),
            None => quote!(()),
        }
    }

    /// Generates the type of `Node::Output`. Errors about it point at the function's return type.
    fn output_type(&self) -> TokenStream {
        let return_type = self.return_type;
        quote_spanned!(return_type.span()=> <#return_type as ::stepgraph::plumbing::NodeReturn>::Output)
    }
}

/// Returns the types of the function's parameters, none of which may be `self`.
fn parameter_types(signature: &Signature) -> Result<Vec<&Type>> {
    let mut types = Vec::new();
    for parameter in &signature.inputs {
        match parameter {
            FnArg::Typed(parameter) => types.push(&*parameter.ty),
            FnArg::Receiver(receiver) => {
                let message = "for a node with `self`, use `#[derive(Node)]` on the struct";
                return Err(Error::new_spanned(receiver, message));
            }
        }
    }
    Ok(types)
}

/// Returns the `State` of a first parameter whose type is `&State`.
fn state_type(parameter: &Type) -> Result<&Type> {
    match parameter {
        Type::Reference(reference) if reference.mutability.is_some() => {
            let message = "a node cannot change the state in place; it returns an update";
            Err(Error::new_spanned(reference, message))
        }
        Type::Reference(reference) if !is_context(&reference.elem) => Ok(&reference.elem),
        _ => Err(Error::new_spanned(parameter, EXPECTED_PARAMETERS)),
    }
}

/// Returns the name of the node's type: `FetchPrice` for the function `fetch_price`.
fn node_type_name(function: &Ident, state: &Type) -> Result<Ident> {
    let camel_case = function.unraw().to_string().to_upper_camel_case();
    let node = format_ident!("{camel_case}", span = function.span());
    if let Type::Path(state) = state
        && state.path.is_ident(&node)
    {
        let message = format!(
            "this would add a node type `{node}`, which is the state's name; rename the function"
        );
        return Err(Error::new_spanned(function, message));
    }
    Ok(node)
}

/// Generates the node's type. It is a unit struct unless the function is generic, in which case it
/// has the function's generic parameters and a `new` method.
fn node_type_definition(function: &ItemFn, node: &Ident) -> TokenStream {
    let visibility = &function.vis;
    let generics = &function.sig.generics;
    let doc = format!("The node that runs [`{}`].", function.sig.ident.unraw());
    if generics.params.is_empty() {
        return quote! {
            #[doc = #doc]
            #[derive(Clone, Copy, Debug, Default)]
            #visibility struct #node;
        };
    }
    let type_parameters = generics.type_params().map(|parameter| &parameter.ident);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        #[doc = #doc]
        #visibility struct #node #impl_generics (::core::marker::PhantomData<fn() -> (#(#type_parameters,)*)>) #where_clause;

        impl #impl_generics #node #type_generics #where_clause {
            /// The node.
            #visibility fn new() -> Self {
                Self(::core::marker::PhantomData)
            }
        }

        impl #impl_generics ::core::default::Default for #node #type_generics #where_clause {
            fn default() -> Self {
                Self::new()
            }
        }
    }
}

/// Generates `Node::call`, which passes the function the arguments that it takes. It has the span
/// of the function's name, so an error such as a future that is not `Send` is reported there.
fn call_method(function: &ItemFn, signature: &NodeSignature<'_>) -> TokenStream {
    let ident = &function.sig.ident;
    let span = ident.span();
    let (_, type_generics, _) = function.sig.generics.split_for_impl();
    let turbofish = type_generics.as_turbofish();

    // The underscores keep these names from shadowing a function called `input` or `ctx`.
    let mut more_arguments = Vec::new();
    if signature.input.is_some() {
        more_arguments.push(quote_spanned!(span=> __input));
    }
    if signature.takes_context {
        more_arguments.push(quote_spanned!(span=> __ctx));
    }

    let state = signature.state;
    let input = signature.input_type();
    let output = signature.output_type();
    let return_type = signature.return_type;
    quote_spanned! {span=>
        async fn call(&self, __state: &#state, __input: #input, __ctx: &::stepgraph::Context) -> ::stepgraph::NodeResult<#output> {
            <#return_type as ::stepgraph::plumbing::NodeReturn>::into_result(#ident #turbofish(__state #(, #more_arguments)*).await)
        }
    }
}
