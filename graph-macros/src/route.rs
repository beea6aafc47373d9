//! `#[derive(Route)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Result};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let Data::Enum(data) = &input.data else {
        return Err(Error::new_spanned(name, "a route must be an enum"));
    };
    if data.variants.is_empty() {
        return Err(Error::new_spanned(
            name,
            "a route needs at least one variant",
        ));
    }
    if let Some(variant) = data
        .variants
        .iter()
        .find(|variant| !matches!(variant.fields, Fields::Unit))
    {
        let message = "a route's variants cannot hold data; put it in the state, or return a `Goto` with a send";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let (names, indexes) = (
        variants.iter().map(|variant| variant.unraw().to_string()),
        0..variants.len(),
    );
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        impl #generics ::stepgraph::Route for #name #arguments #bounds {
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
