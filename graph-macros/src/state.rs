//! `#[derive(State)]`

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Field, Fields, Generics, Ident, Result, parse_quote};

use crate::state_attrs::{self, FieldAttrs, Kind};

/// The generics with `bound` on every type parameter.
pub(crate) fn with_bound(generics: &Generics, bound: &TokenStream) -> Generics {
    let mut bounded = generics.clone();
    for parameter in generics.type_params().map(|parameter| &parameter.ident) {
        bounded
            .make_where_clause()
            .predicates
            .push(parse_quote!(#parameter: #bound));
    }
    bounded
}

struct StateField<'a> {
    field: &'a Field,
    ident: &'a Ident,
    attrs: FieldAttrs,
}

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let (name, visibility) = (&input.ident, &input.vis);
    let Data::Struct(syn::DataStruct {
        fields: Fields::Named(named),
        ..
    }) = &input.data
    else {
        return Err(Error::new_spanned(
            name,
            "a state must be a struct with named fields",
        ));
    };
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a state owns its data, so it cannot have a lifetime",
        ));
    }
    let fields = named
        .named
        .iter()
        .filter_map(|field| Some((field, field.ident.as_ref()?)));
    let fields = fields.map(|(field, ident)| {
        Ok(StateField {
            field,
            ident,
            attrs: state_attrs::of_field(field)?,
        })
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    let migrations =
        state_attrs::migrations(&input.attrs)?.map(|list| quote!(schema.migrations(#list());));

    let update = format_ident!("{name}Update");
    let (update_name, doc) = (
        update.to_string(),
        format!("Changes to some fields of [`{name}`]."),
    );
    let generics = bounded(input, &fields);
    let (generics, arguments, bounds) = generics.split_for_impl();
    let idents: Vec<_> = fields.iter().map(|field| field.ident).collect();
    let (declarations, setters) = (
        fields.iter().map(StateField::declaration),
        fields.iter().map(StateField::setters),
    );
    let descriptions = fields
        .iter()
        .map(|field| field.description(&quote!(#update #arguments)));
    // If the state may gain a field, so may its update.
    let open = input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("non_exhaustive"));
    Ok(quote! {
        #[doc = #doc]
        #(#open)*
        #visibility struct #update #generics #bounds { #(#declarations),* }

        #[allow(dead_code, clippy::wrong_self_convention, clippy::should_implement_trait)]
        impl #generics #update #arguments #bounds { #(#setters)* }

        impl #generics #name #arguments #bounds {
            /// An update that changes nothing yet.
            #[allow(dead_code)]
            #visibility fn update() -> #update #arguments {
                ::core::default::Default::default()
            }
        }

        impl #generics ::core::default::Default for #update #arguments #bounds {
            fn default() -> Self {
                Self { #(#idents: ::core::default::Default::default()),* }
            }
        }

        impl #generics ::core::clone::Clone for #update #arguments #bounds {
            fn clone(&self) -> Self {
                Self { #(#idents: ::core::clone::Clone::clone(&self.#idents)),* }
            }
        }

        impl #generics ::core::fmt::Debug for #update #arguments #bounds {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::stepgraph::plumbing::debug_update(self, #update_name, f)
            }
        }

        impl #generics ::stepgraph::Update for #update #arguments #bounds {
            type State = #name #arguments;
        }

        impl #generics ::stepgraph::State for #name #arguments #bounds {
            type Update = #update #arguments;

            #[allow(unused_variables)]
            fn describe(schema: &mut ::stepgraph::state::Schema<Self>) {
                #(#descriptions)*
                #migrations
            }
        }
    })
}

/// Like serde, asks each type parameter to be storable, unless only skipped fields or its
/// associated types use it.
fn bounded(input: &DeriveInput, fields: &[StateField<'_>]) -> Generics {
    let (name, mut generics) = (&input.ident, input.generics.clone());
    let (_, arguments, _) = input.generics.split_for_impl();
    let stored = fields
        .iter()
        .filter(|field| !matches!(field.attrs.kind, Kind::Skip));
    let types: Vec<_> = stored
        .map(|field| format!(" {} ", field.field.ty.to_token_stream()))
        .collect();
    let types = types.concat().replace(['(', ')', '[', ']', ',', ';'], " ");
    for parameter in input
        .generics
        .type_params()
        .map(|parameter| &parameter.ident)
    {
        let is_stored = types
            .split(&format!(" {parameter} "))
            .skip(1)
            .any(|after| !after.starts_with("::"));
        let bound = if is_stored {
            quote!(::stepgraph::Data)
        } else {
            quote!(Clone + Send + Sync + 'static)
        };
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#parameter: #bound));
    }
    if !generics.params.is_empty() {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#name #arguments: Clone + Default));
    }
    generics
}

impl StateField<'_> {
    fn item(&self) -> TokenStream {
        let ty = &self.field.ty;
        quote_spanned!(self.attrs.span=> <#ty as ::stepgraph::state::List>::Item)
    }

    /// What the field's reducer takes.
    fn input(&self) -> TokenStream {
        let item = self.item();
        match (&self.attrs.kind, &self.attrs.input) {
            (Kind::Replace | Kind::Skip, _) => quote!(::stepgraph::state::NoInput),
            (Kind::Upsert, _) => quote_spanned!(self.attrs.span=> ::stepgraph::state::Edit<#item>),
            (_, input) => input.as_ref().unwrap_or(&self.field.ty).to_token_stream(),
        }
    }

    fn declaration(&self) -> TokenStream {
        let (Field { vis, ident, ty, .. }, input) = (self.field, self.input());
        let doc = format!("The change to `{}`.", self.ident.unraw());
        quote!(#[doc = #doc] #vis #ident: ::stepgraph::state::Change<#ty, #input>)
    }

    fn setters(&self) -> TokenStream {
        let (ident, ty, name) = (self.ident, &self.field.ty, self.ident.unraw());
        let method = |method: &Ident, doc: &str, parameter: TokenStream, change: TokenStream| {
            let (visibility, doc) = (&self.field.vis, format!("{doc} `{name}`."));
            quote! {
                #[doc = #doc]
                #[must_use]
                #visibility fn #method(mut self, value: #parameter) -> Self {
                    self.#ident.#change;
                    self
                }
            }
        };
        // Only strings convert: `impl Into` would turn a plain `1` into an `i32`.
        let written = ty.to_token_stream().to_string().replace(' ', "");
        let whole = if written == "String" {
            quote!(impl Into<String>)
        } else {
            quote!(#ty)
        };
        let set = |name: &Ident| method(name, "Replaces", whole.clone(), quote!(set(value.into())));
        let (item, input, span) = (self.item(), self.input(), self.attrs.span);
        let each = |item| quote_spanned!(span=> impl IntoIterator<Item = #item>);
        let reduce = match self.attrs.kind {
            Kind::Replace | Kind::Skip => return set(ident),
            Kind::Append if written == "Vec<String>" => {
                let strings = quote!(push(value.into_iter().map(Into::into).collect()));
                method(
                    ident,
                    "Appends to",
                    each(quote!(impl Into<String>)),
                    strings,
                )
            }
            Kind::Append => method(
                ident,
                "Appends to",
                each(item),
                quote_spanned!(span=> push(value.into_iter().collect())),
            ),
            Kind::Add => method(ident, "Adds to", input, quote!(push(value))),
            Kind::Merge => method(
                ident,
                "Inserts into",
                quote!(impl Into<#ty>),
                quote!(push(value.into())),
            ),
            Kind::Custom(_) => method(ident, "Merges into", input, quote!(push(value))),
            Kind::Upsert => {
                let edit = |edit| quote_spanned!(span=> push(::stepgraph::state::Edit::#edit(value.into_iter().collect())));
                let ids = each(quote_spanned!(span=> <#item as ::stepgraph::Identified>::Id));
                let remove = method(
                    &format_ident!("remove_{name}"),
                    "Removes ids from",
                    ids,
                    edit(quote!(Remove)),
                );
                let upsert = method(
                    ident,
                    "Replaces or appends items of",
                    each(item),
                    edit(quote!(Upsert)),
                );
                quote!(#upsert #remove)
            }
        };
        let overwrite = set(&format_ident!("overwrite_{name}"));
        quote!(#reduce #overwrite)
    }

    fn description(&self, update: &TokenStream) -> TokenStream {
        let (ident, ty, name, span) = (
            self.ident,
            &self.field.ty,
            self.ident.unraw().to_string(),
            self.attrs.span,
        );
        let lens = |owner| quote!(::stepgraph::state::Lens::<#owner, _>::new(|it| &it.#ident, |it| &mut it.#ident));
        let (in_state, in_update, input) = (lens(quote!(Self)), lens(update.clone()), self.input());
        let reducer = match &self.attrs.kind {
            Kind::Skip => return quote!(schema.skip(#name, #in_state, #in_update);),
            Kind::Replace => quote_spanned!(span=> replace()),
            Kind::Append => quote_spanned!(span=> append()),
            Kind::Add => quote_spanned!(span=> add()),
            Kind::Merge => quote_spanned!(span=> merge()),
            Kind::Upsert => quote_spanned!(span=> upsert()),
            Kind::Custom(function) => quote_spanned!(span=> custom(#function)),
        };
        let (aliases, per_run) = (
            &self.attrs.aliases,
            self.attrs.per_run.then(|| quote!(.per_run())),
        );
        let reducer = quote_spanned!(span=> ::stepgraph::state::Reducer::<#ty, #input>::#reducer);
        quote!(schema.field::<#ty, _>(#name, #reducer, #in_state, #in_update) #(.alias(#aliases))* #per_run;)
    }
}
