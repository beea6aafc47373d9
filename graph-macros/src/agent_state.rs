//! `#[derive(AgentState)]`, which finds an agent's fields in a state by their names.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Result};

use crate::syntax::attributes_named;

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let Some(messages) = field(item, "messages", &["upsert"])? else {
        let message = "an agent's state needs the field `#[state(upsert)] messages: Vec<Message>`";
        return Err(Error::new_spanned(&item.ident, message));
    };
    let conversation = quote!(::stepgraph_agents::conversation);
    let model = quote!(::stepgraph_agents::model);

    let mut methods = quote_spanned! {messages.ty.span()=>
        fn messages(&self) -> &[#model::Message] {
            &self.messages
        }

        fn add_message(update: &mut Self::Update, message: #model::Message) {
            update.messages.push(::stepgraph::state::Edit::Upsert(::std::vec![message]));
        }
    };
    if let Some(usage) = field(item, "usage", &["reduce"])? {
        methods.extend(quote_spanned! {usage.ty.span()=>
            fn add_usage(update: &mut Self::Update, usage: #model::Usage) {
                update.usage.push(usage);
            }
        });
    }
    if let Some(rounds) = field(item, "rounds", &["add", "per_run"])? {
        methods.extend(quote_spanned! {rounds.ty.span()=>
            fn rounds(&self) -> u32 {
                self.rounds
            }

            fn add_round(update: &mut Self::Update) {
                update.rounds.push(1);
            }
        });
    }

    let name = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let mut output = quote! {
        impl #impl_generics #conversation::AgentState for #name #type_generics #where_clause {
            #methods
        }
    };
    if let Some(slots) = field(item, "slots", &["merge"])? {
        output.extend(quote_spanned! {slots.ty.span()=>
            impl #impl_generics #conversation::HasSlots for #name #type_generics #where_clause {
                fn slots(&self) -> &#conversation::Slots {
                    &self.slots
                }

                fn merge_slots(update: &mut Self::Update, slots: #conversation::Slots) {
                    update.slots.push(slots);
                }
            }
        });
    }
    Ok(output)
}

/// Finds the field of this name, and checks that its `#[state(…)]` has all of `options`.
fn field<'a>(item: &'a DeriveInput, name: &str, options: &[&str]) -> Result<Option<&'a Field>> {
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(&item.ident, "a state is a struct"));
    };
    let is_wanted = |field: &&Field| field.ident.as_ref().is_some_and(|ident| ident == name);
    let Some(field) = data.fields.iter().find(is_wanted) else {
        return Ok(None);
    };
    let mut words = Vec::new();
    for attribute in attributes_named(&field.attrs, "state") {
        let tokens = attribute.meta.require_list()?.tokens.clone();
        words.extend(tokens.into_iter().map(|token| token.to_string()));
    }
    for option in options {
        if !words.iter().any(|word| word == option) {
            let message = format!("an agent keeps `{name}`, so its `#[state(…)]` needs `{option}`");
            return Err(Error::new_spanned(&field.ident, message));
        }
    }
    Ok(Some(field))
}
