//! `#[derive(Question)]`, which gives a type its answer's type and the name that it is stored under.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, LitStr, Result, Type};

use crate::syntax::{attributes_named, option_name, with_storable_parameters};

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let ident = &item.ident;
    let mut answer: Option<Type> = None;
    let mut name = ident.to_string();
    for attribute in attributes_named(&item.attrs, "question") {
        attribute.parse_nested_meta(|option| {
            match option_name(&option).as_str() {
                "answer" => answer = Some(option.value()?.parse()?),
                "name" => name = option.value()?.parse::<LitStr>()?.value(),
                _ => return Err(option.error("expected `answer = Type` or `name = \"…\"`")),
            }
            Ok(())
        })?;
    }
    let Some(answer) = answer else {
        let message = "say what the answer is: `#[question(answer = bool)]`";
        return Err(Error::new_spanned(ident, message));
    };

    let generics = with_storable_parameters(&item.generics);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    Ok(quote! {
        impl #impl_generics ::stepgraph::Question for #ident #type_generics #where_clause {
            type Answer = #answer;
            const NAME: &'static str = #name;
        }
    })
}
