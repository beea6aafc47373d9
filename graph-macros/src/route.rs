//! `#[derive(Route)]`, which names and numbers the variants of an enum in the order of declaration.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Result};

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let Data::Enum(data) = &item.data else {
        return Err(Error::new_spanned(ident, "a route must be an enum"));
    };
    if data.variants.is_empty() {
        let message = "a route needs at least one variant";
        return Err(Error::new_spanned(ident, message));
    }
    let mut variants = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            let message = "a route's variants cannot hold data; put it in the state, or return a `Goto` with a send";
            return Err(Error::new_spanned(&variant.fields, message));
        }
        variants.push(&variant.ident);
    }

    let names = variants.iter().map(|variant| variant.unraw().to_string());
    let indexes = 0..variants.len();
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    Ok(quote! {
        impl #impl_generics ::stepgraph::Route for #ident #type_generics #where_clause {
            const NAMES: &'static [&'static str] = &[#(#names),*];

            fn all() -> ::std::vec::Vec<Self> {
                ::std::vec![#(Self::#variants),*]
            }

            fn index(&self) -> usize {
                match self {
                    #(Self::#variants => #indexes),*
                }
            }
        }
    })
}
