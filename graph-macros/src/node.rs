//! `#[derive(Node)]`

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{DeriveInput, Error, Result, Type, parse_quote};

use crate::policy::Common;

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let (mut common, mut state, mut input, mut route) =
        (Common::default(), None::<Type>, None::<Type>, None::<Type>);
    for attribute in item
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("node"))
    {
        attribute.parse_nested_meta(|option| {
            let slot = match option.path.get_ident().map(ToString::to_string).as_deref() {
                Some("state") => &mut state,
                Some("input") => &mut input,
                Some("route") => &mut route,
                _ if common.parse(&option)? => return Ok(()),
                _ => {
                    return Err(option.error(
                        "expected `state`, `input`, `route`, `name`, `retries` or `timeout`",
                    ));
                }
            };
            *slot = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    let state = state.ok_or_else(|| {
        Error::new_spanned(
            ident,
            "say which state it works on: `#[node(state = Order)]`",
        )
    })?;
    let update = quote!(<#state as ::stepgraph::State>::Update);
    let output = route.map_or_else(|| update.clone(), |route| quote!((#update, #route)));
    let methods = common.methods(&ident.to_string().to_snake_case());

    let mut generics = item.generics.clone();
    if !generics.params.is_empty() {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    }
    let (generics, arguments, bounds) = generics.split_for_impl();
    // At the struct's name, which is where a missing or misshapen `run` is then reported.
    let passed = input
        .as_ref()
        .map(|_| quote_spanned!(ident.span()=> _input,));
    let input = input.unwrap_or_else(|| parse_quote!(()));
    let call = quote_spanned! {ident.span()=>
        async fn call(&self, state: &#state, _input: #input, ctx: &::stepgraph::Context) -> ::stepgraph::NodeResult<#output> {
            ::stepgraph::plumbing::NodeReturn::into_result(Self::run(self, state, #passed ctx).await)
        }
    };
    Ok(quote! {
        impl #generics ::stepgraph::Node for #ident #arguments #bounds {
            type State = #state;
            type Input = #input;
            type Output = #output;
            #methods
            #call
        }
    })
}
