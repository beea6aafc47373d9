//! The code that `#[derive(State)]` generates for one field.
//!
//! For `#[state(add)] total: u64` there are three pieces: the update's field
//! `total: Change<u64, u64>`, the update's methods `total` and `overwrite_total`, and the statement
//! in `State::describe` that adds the field to the schema.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Field, Ident, Result, Type, Visibility};

use crate::state_attrs::{FieldAttrs, FieldKind};

/// One field of a state, with its attributes parsed and checked.
pub(crate) struct StateField<'a> {
    pub ident: &'a Ident,
    pub ty: &'a Type,
    pub attrs: FieldAttrs,
    visibility: &'a Visibility,
}

/// A method of the update type that takes one parameter, called `value`, and changes one field.
struct Setter {
    name: Ident,
    /// The start of the method's doc comment, which the field's name completes.
    doc_prefix: &'static str,
    value_type: TokenStream,
    /// The call to make on the field's `Change`, such as `push(value)`.
    change_call: TokenStream,
}

impl<'a> StateField<'a> {
    pub(crate) fn parse(ident: &'a Ident, field: &'a Field) -> Result<Self> {
        Ok(Self {
            ident,
            ty: &field.ty,
            attrs: FieldAttrs::parse(field)?,
            visibility: &field.vis,
        })
    }

    /// Generates the field of the update type that holds this field's change.
    pub(crate) fn update_field(&self) -> TokenStream {
        let Self {
            ident,
            ty,
            visibility,
            ..
        } = self;
        let input = self.input_type();
        let doc = format!("The change to `{}`.", self.name());
        quote!(#[doc = #doc] #visibility #ident: ::stepgraph::state::Change<#ty, #input>)
    }

    /// Generates the methods of the update type that change this field.
    pub(crate) fn update_methods(&self) -> TokenStream {
        let Self {
            ident, visibility, ..
        } = self;
        let mut methods = TokenStream::new();
        for setter in self.setters() {
            let Setter {
                name,
                doc_prefix,
                value_type,
                change_call,
            } = setter;
            let doc = format!("{doc_prefix} `{}`.", self.name());
            methods.extend(quote! {
                #[doc = #doc]
                #[must_use]
                #visibility fn #name(mut self, value: #value_type) -> Self {
                    self.#ident.#change_call;
                    self
                }
            });
        }
        methods
    }

    /// Generates the statement in `State::describe` that adds this field to `schema`.
    pub(crate) fn schema_statement(&self, update_type: &TokenStream) -> TokenStream {
        let name = self.name();
        let ty = self.ty;
        let span = self.attrs.kind_span;
        let in_state = self.lens(&quote!(Self));
        let in_update = self.lens(update_type);

        let constructor = match &self.attrs.kind {
            FieldKind::Skip => return quote!(schema.skip(#name, #in_state, #in_update);),
            FieldKind::Replace => quote_spanned!(span=> replace()),
            FieldKind::Append => quote_spanned!(span=> append()),
            FieldKind::Add => quote_spanned!(span=> add()),
            FieldKind::Merge => quote_spanned!(span=> merge()),
            FieldKind::Upsert => quote_spanned!(span=> upsert()),
            FieldKind::Custom(function) => quote_spanned!(span=> custom(#function)),
        };
        let input = self.input_type();
        let reducer =
            quote_spanned!(span=> ::stepgraph::state::Reducer::<#ty, #input>::#constructor);

        let mut option_calls = TokenStream::new();
        for alias in &self.attrs.aliases {
            option_calls.extend(quote!(.alias(#alias)));
        }
        if self.attrs.per_run {
            option_calls.extend(quote!(.per_run()));
        }
        quote!(schema.field::<#ty, _>(#name, #reducer, #in_state, #in_update) #option_calls;)
    }

    /// Returns the name under which the field is stored: `type` for the field `r#type`.
    fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    /// Generates the `Lens` that finds this field in `owner`, which is the state or its update.
    fn lens(&self, owner: &TokenStream) -> TokenStream {
        let ident = self.ident;
        quote!(::stepgraph::state::Lens::<#owner, _>::new(|it| &it.#ident, |it| &mut it.#ident))
    }

    /// Generates the type of the inputs that the field's reducer takes.
    fn input_type(&self) -> TokenStream {
        match &self.attrs.kind {
            FieldKind::Replace | FieldKind::Skip => quote!(::stepgraph::state::NoInput),
            FieldKind::Upsert => {
                let item = self.item_type();
                quote_spanned!(self.attrs.kind_span=> ::stepgraph::state::Edit<#item>)
            }
            _ => match &self.attrs.input {
                Some(input) => input.to_token_stream(),
                None => self.ty.to_token_stream(),
            },
        }
    }

    /// Generates the type of the items of a field that is a list.
    fn item_type(&self) -> TokenStream {
        let ty = self.ty;
        quote_spanned!(self.attrs.kind_span=> <#ty as ::stepgraph::state::List>::Item)
    }

    /// Generates the type of a parameter that takes any number of `item`s.
    fn iterator_of(&self, item: &TokenStream) -> TokenStream {
        quote_spanned!(self.attrs.kind_span=> impl IntoIterator<Item = #item>)
    }

    /// Returns whether the field's type is written exactly as `text`, apart from spaces.
    fn type_is_written_as(&self, text: &str) -> bool {
        let written = self.ty.to_token_stream().to_string();
        written.replace(' ', "") == text
    }

    /// Lists the update's methods for this field. The one with the field's own name goes through
    /// the reducer if there is one, and `overwrite_…` is then added to replace the field.
    fn setters(&self) -> Vec<Setter> {
        let mut setters = match self.attrs.kind {
            FieldKind::Replace | FieldKind::Skip => {
                return vec![self.replace_setter(self.ident.clone())];
            }
            FieldKind::Append => vec![self.append_setter()],
            FieldKind::Add => vec![self.input_setter("Adds to")],
            FieldKind::Merge => vec![self.merge_setter()],
            FieldKind::Upsert => vec![self.upsert_setter(), self.remove_setter()],
            FieldKind::Custom(_) => vec![self.input_setter("Merges into")],
        };
        let overwrite = format_ident!("overwrite_{}", self.name());
        setters.push(self.replace_setter(overwrite));
        setters
    }

    fn replace_setter(&self, name: Ident) -> Setter {
        // Only strings get `impl Into`. For a number it would make a plain `1` an `i32`.
        let value_type = if self.type_is_written_as("String") {
            quote!(impl Into<String>)
        } else {
            self.ty.to_token_stream()
        };
        Setter {
            name,
            doc_prefix: "Replaces",
            value_type,
            change_call: quote!(set(value.into())),
        }
    }

    /// Describes a method that passes its parameter to the reducer as it is.
    fn input_setter(&self, doc_prefix: &'static str) -> Setter {
        Setter {
            name: self.ident.clone(),
            doc_prefix,
            value_type: self.input_type(),
            change_call: quote!(push(value)),
        }
    }

    fn append_setter(&self) -> Setter {
        let item;
        let change_call;
        if self.type_is_written_as("Vec<String>") {
            item = quote!(impl Into<String>);
            change_call = quote!(push(value.into_iter().map(Into::into).collect()));
        } else {
            item = self.item_type();
            change_call = quote_spanned!(self.attrs.kind_span=> push(value.into_iter().collect()));
        }
        Setter {
            name: self.ident.clone(),
            doc_prefix: "Appends to",
            value_type: self.iterator_of(&item),
            change_call,
        }
    }

    fn merge_setter(&self) -> Setter {
        let ty = self.ty;
        Setter {
            name: self.ident.clone(),
            doc_prefix: "Inserts into",
            value_type: quote!(impl Into<#ty>),
            change_call: quote!(push(value.into())),
        }
    }

    fn upsert_setter(&self) -> Setter {
        Setter {
            name: self.ident.clone(),
            doc_prefix: "Replaces or appends items of",
            value_type: self.iterator_of(&self.item_type()),
            change_call: self.push_edit(&quote!(Upsert)),
        }
    }

    fn remove_setter(&self) -> Setter {
        let item = self.item_type();
        let id = quote_spanned!(self.attrs.kind_span=> <#item as ::stepgraph::Identified>::Id);
        Setter {
            name: format_ident!("remove_{}", self.name()),
            doc_prefix: "Removes ids from",
            value_type: self.iterator_of(&id),
            change_call: self.push_edit(&quote!(Remove)),
        }
    }

    /// Generates the call that pushes `value` as the given variant of `Edit`.
    fn push_edit(&self, variant: &TokenStream) -> TokenStream {
        quote_spanned!(self.attrs.kind_span=> push(::stepgraph::state::Edit::#variant(value.into_iter().collect())))
    }
}
