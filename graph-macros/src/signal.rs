//! `#[derive(Signal)]`, which gives a type the name that it is sent under.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, LitStr, Result};

use crate::syntax::{attributes_named, option_name, with_storable_parameters};

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let mut name = ident.to_string();
    for attribute in attributes_named(&item.attrs, "signal") {
        attribute.parse_nested_meta(|option| {
            if option_name(&option) != "name" {
                return Err(option.error("expected `name = \"…\"`"));
            }
            name = option.value()?.parse::<LitStr>()?.value();
            Ok(())
        })?;
    }
    let generics = with_storable_parameters(&item.generics);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    Ok(quote! {
        impl #impl_generics ::stepgraph::Signal for #ident #type_generics #where_clause {
            const NAME: &'static str = #name;
        }
    })
}
