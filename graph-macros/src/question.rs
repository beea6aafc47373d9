//! `#[derive(Question)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, LitStr, Result, Type};

use crate::state::with_bound;

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let (mut answer, mut name) = (None::<Type>, ident.to_string());
    for attribute in input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("question"))
    {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("answer") {
                answer = Some(option.value()?.parse()?);
            } else if option.path.is_ident("name") {
                name = option.value()?.parse::<LitStr>()?.value();
            } else {
                return Err(option.error("expected `answer = Type` or `name = \"…\"`"));
            }
            Ok(())
        })?;
    }
    let missing = || {
        Error::new_spanned(
            ident,
            "say what the answer is: `#[question(answer = bool)]`",
        )
    };
    let answer = answer.ok_or_else(missing)?;
    let generics = with_bound(&input.generics, &quote!(::stepgraph::plumbing::Storable));
    let (generics, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        impl #generics ::stepgraph::Question for #ident #arguments #bounds {
            type Answer = #answer;
            const NAME: &'static str = #name;
        }
    })
}
