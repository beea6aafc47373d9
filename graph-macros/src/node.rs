//! `#[derive(Node)]`, which implements `Node` for a struct by calling its inherent `run` method.
//!
//! A derive sees only the struct and not its methods. So the types of the state, the input and the
//! route have to be given in `#[node(…)]`, and the compiler then checks `run` against them.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Error, Result, Type, parse_quote};

use crate::node_options::NodeOptions;
use crate::syntax::{add_predicate, attributes_named, option_name};

/// What the `#[node(…)]` attributes of a struct say.
struct NodeAttrs {
    state: Type,
    input: Option<Type>,
    route: Option<Type>,
    options: NodeOptions,
}

impl NodeAttrs {
    fn parse(item: &DeriveInput) -> Result<Self> {
        let mut state = None;
        let mut input = None;
        let mut route = None;
        let mut options = NodeOptions::default();
        for attribute in attributes_named(&item.attrs, "node") {
            attribute.parse_nested_meta(|option| {
                if options.try_parse(&option)? {
                    return Ok(());
                }
                match option_name(&option).as_str() {
                    "state" => state = Some(option.value()?.parse()?),
                    "input" => input = Some(option.value()?.parse()?),
                    "route" => route = Some(option.value()?.parse()?),
                    _ => return Err(option.error(UNKNOWN_OPTION)),
                }
                Ok(())
            })?;
        }
        let Some(state) = state else {
            let message = "say which state it works on: `#[node(state = Order)]`";
            return Err(Error::new_spanned(&item.ident, message));
        };
        Ok(Self {
            state,
            input,
            route,
            options,
        })
    }
}

const UNKNOWN_OPTION: &str = "expected `state`, `input`, `route`, `name`, `retries` or `timeout`";

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let attrs = NodeAttrs::parse(item)?;

    let state = &attrs.state;
    let input = match &attrs.input {
        Some(input) => quote!(#input),
        None => quote!(()),
    };
    let update = quote!(<#state as ::stepgraph::State>::Update);
    let output = match &attrs.route {
        Some(route) => quote!((#update, #route)),
        None => update,
    };

    let default_name = ident.to_string().to_snake_case();
    let name_and_policy = attrs.options.trait_methods(&default_name);

    // `call` has the span of the struct's name, so a missing or wrong `run` is reported there.
    let span = ident.span();
    let input_argument = match attrs.input {
        Some(_) => quote_spanned!(span=> _input,),
        None => TokenStream::new(),
    };
    let call = quote_spanned! {span=>
        async fn call(&self, state: &#state, _input: #input, ctx: &::stepgraph::Context) -> ::stepgraph::NodeResult<#output> {
            ::stepgraph::plumbing::NodeReturn::into_result(Self::run(self, state, #input_argument ctx).await)
        }
    };

    let mut generics = item.generics.clone();
    if !generics.params.is_empty() {
        let shareable = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        add_predicate(&mut generics, shareable);
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    Ok(quote! {
        impl #impl_generics ::stepgraph::Node for #ident #type_generics #where_clause {
            type State = #state;
            type Input = #input;
            type Output = #output;
            #name_and_policy
            #call
        }
    })
}
