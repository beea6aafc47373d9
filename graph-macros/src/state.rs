//! `#[derive(State)]`, which generates a state's update type and describes its fields.
//!
//! For `struct Order` the output is the struct `OrderUpdate` with its methods, the function
//! `Order::update`, and the implementations of `Update` and `State`. It contains no logic for
//! merging or storing: `State::describe` only names the reducers, which live in the runtime.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Expr, Fields, Generics, Ident, Result, Type, parse_quote};

use crate::state_attrs::parse_migrations;
use crate::state_field::StateField;
use crate::syntax::{add_predicate, attributes_named};

pub(crate) fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let state = StateStruct::parse(item)?;
    let update_struct = state.update_struct();
    let update_function = state.update_function();
    let update_impls = state.update_impls();
    let state_impl = state.state_impl();
    Ok(quote! {
        #update_struct
        #update_function
        #update_impls
        #state_impl
    })
}

/// A struct that has been checked to fit a state. Generating code from it cannot fail.
struct StateStruct<'a> {
    item: &'a DeriveInput,
    fields: Vec<StateField<'a>>,
    /// The function that returns the state's migrations.
    migrations: Option<Expr>,
    /// The name of the update type, such as `OrderUpdate`.
    update: Ident,
    /// The struct's generics, with the bounds that all generated items need.
    generics: Generics,
}

impl<'a> StateStruct<'a> {
    fn parse(item: &'a DeriveInput) -> Result<Self> {
        let declared_fields = match &item.data {
            Data::Struct(data) if matches!(data.fields, Fields::Named(_)) => &data.fields,
            _ => {
                let message = "a state must be a struct with named fields";
                return Err(Error::new_spanned(&item.ident, message));
            }
        };
        if let Some(lifetime) = item.generics.lifetimes().next() {
            let message = "a state owns its data, so it cannot have a lifetime";
            return Err(Error::new_spanned(lifetime, message));
        }
        let mut fields = Vec::new();
        for field in declared_fields {
            if let Some(ident) = &field.ident {
                fields.push(StateField::parse(ident, field)?);
            }
        }
        let name = &item.ident;
        Ok(Self {
            item,
            migrations: parse_migrations(&item.attrs)?,
            update: format_ident!("{name}Update"),
            generics: bounded_generics(item, &fields),
            fields,
        })
    }

    /// Generates the update type and its methods.
    fn update_struct(&self) -> TokenStream {
        let update = &self.update;
        let visibility = &self.item.vis;
        let doc = format!("Changes to some fields of [`{}`].", self.item.ident);
        // If the state may gain a field, so may its update.
        let non_exhaustive = attributes_named(&self.item.attrs, "non_exhaustive");
        let fields = self.fields.iter().map(StateField::update_field);
        let methods = self.fields.iter().map(StateField::update_methods);
        let (impl_generics, type_generics, where_clause) = self.generics.split_for_impl();
        quote! {
            #[doc = #doc]
            #(#non_exhaustive)*
            #visibility struct #update #impl_generics #where_clause { #(#fields),* }

            #[allow(dead_code, clippy::wrong_self_convention, clippy::should_implement_trait)]
            impl #impl_generics #update #type_generics #where_clause { #(#methods)* }
        }
    }

    /// Generates the state's associated function `update`.
    fn update_function(&self) -> TokenStream {
        let state = &self.item.ident;
        let update = &self.update;
        let visibility = &self.item.vis;
        let (impl_generics, type_generics, where_clause) = self.generics.split_for_impl();
        quote! {
            impl #impl_generics #state #type_generics #where_clause {
                /// An update that changes nothing yet.
                #[allow(dead_code)]
                #visibility fn update() -> #update #type_generics {
                    ::core::default::Default::default()
                }
            }
        }
    }

    /// Generates the trait implementations of the update type. The standard derives would not do,
    /// because they require `Default` or `Debug` of every type parameter.
    fn update_impls(&self) -> TokenStream {
        let state = &self.item.ident;
        let update = &self.update;
        let update_name = update.to_string();
        let fields: Vec<_> = self.fields.iter().map(|field| field.ident).collect();
        let (impl_generics, type_generics, where_clause) = self.generics.split_for_impl();
        quote! {
            impl #impl_generics ::core::default::Default for #update #type_generics #where_clause {
                fn default() -> Self {
                    Self { #(#fields: ::core::default::Default::default()),* }
                }
            }

            impl #impl_generics ::core::clone::Clone for #update #type_generics #where_clause {
                fn clone(&self) -> Self {
                    Self { #(#fields: ::core::clone::Clone::clone(&self.#fields)),* }
                }
            }

            impl #impl_generics ::core::fmt::Debug for #update #type_generics #where_clause {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    ::stepgraph::plumbing::debug_update(self, #update_name, f)
                }
            }

            impl #impl_generics ::stepgraph::Update for #update #type_generics #where_clause {
                type State = #state #type_generics;
            }
        }
    }

    /// Generates the implementation of `State`.
    fn state_impl(&self) -> TokenStream {
        let state = &self.item.ident;
        let update = &self.update;
        let (impl_generics, type_generics, where_clause) = self.generics.split_for_impl();
        let update_type = quote!(#update #type_generics);

        let mut statements = Vec::new();
        for field in &self.fields {
            statements.push(field.schema_statement(&update_type));
        }
        if let Some(migrations) = &self.migrations {
            statements.push(quote!(schema.migrations(#migrations());));
        }
        quote! {
            impl #impl_generics ::stepgraph::State for #state #type_generics #where_clause {
                type Update = #update_type;

                #[allow(unused_variables)]
                fn describe(schema: &mut ::stepgraph::state::Schema<Self>) {
                    #(#statements)*
                }
            }
        }
    }
}

/// Adds the bounds that a generic state needs. As with serde's derives, a type parameter has to be
/// storable only if a stored field holds it.
fn bounded_generics(item: &DeriveInput, fields: &[StateField<'_>]) -> Generics {
    let mut generics = item.generics.clone();
    for parameter in item.generics.type_params() {
        let parameter = &parameter.ident;
        let is_stored = fields
            .iter()
            .any(|field| field.attrs.is_stored() && holds_parameter(field.ty, parameter));
        let predicate = if is_stored {
            parse_quote!(#parameter: ::stepgraph::Data)
        } else {
            parse_quote!(#parameter: Clone + Send + Sync + 'static)
        };
        add_predicate(&mut generics, predicate);
    }
    if !generics.params.is_empty() {
        let state = &item.ident;
        let (_, type_generics, _) = item.generics.split_for_impl();
        let supertraits = parse_quote!(#state #type_generics: Clone + Default);
        add_predicate(&mut generics, supertraits);
    }
    generics
}

/// Returns whether a type mentions the parameter itself, as `Vec<T>` does. A type that mentions only
/// the parameter's associated types, as `Vec<T::Item>` does, holds no `T`.
fn holds_parameter(ty: &Type, parameter: &Ident) -> bool {
    // Printed tokens have spaces between them, except next to these delimiters.
    let text = format!(" {} ", ty.to_token_stream());
    let text = text.replace(['(', ')', '[', ']', ',', ';'], " ");
    let word = format!(" {parameter} ");
    let mut text_after_each_mention = text.split(&word).skip(1);
    text_after_each_mention.any(|after| !after.starts_with("::"))
}
