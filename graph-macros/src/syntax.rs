//! Helpers for the syntax that several of the macros read or write.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Generics, Ident, ItemFn, Type, Visibility, WherePredicate, parse_quote};

/// Returns the attributes with the given name, such as each `#[state(…)]` for `"state"`.
pub(crate) fn attributes_named<'a>(
    attributes: &'a [Attribute],
    name: &'a str,
) -> impl Iterator<Item = &'a Attribute> {
    attributes
        .iter()
        .filter(move |attribute| attribute.path().is_ident(name))
}

/// Returns the name of an option inside an attribute, such as `alias` in `#[state(alias = "old")]`.
/// A path such as `a::b` gives the empty string, which matches no option.
pub(crate) fn option_name(option: &ParseNestedMeta<'_>) -> String {
    match option.path.get_ident() {
        Some(ident) => ident.to_string(),
        None => String::new(),
    }
}

/// Returns the function as a private one named `__body`, without its doc comments. The generated
/// function takes over its name, visibility and docs, and holds this one inside.
pub(crate) fn as_inner_body(function: &ItemFn) -> ItemFn {
    let mut body = function.clone();
    body.attrs
        .retain(|attribute| !attribute.path().is_ident("doc"));
    body.vis = Visibility::Inherited;
    body.sig.ident = Ident::new("__body", function.sig.ident.span());
    body
}

/// Adds a predicate to the `where` clause, which is created if there is none.
pub(crate) fn add_predicate(generics: &mut Generics, predicate: WherePredicate) {
    generics.make_where_clause().predicates.push(predicate);
}

/// Returns the generics with the bound that each type parameter can be stored.
pub(crate) fn with_storable_parameters(generics: &Generics) -> Generics {
    let mut bounded = generics.clone();
    for parameter in generics.type_params() {
        let parameter = &parameter.ident;
        let storable = parse_quote!(#parameter: ::stepgraph::plumbing::Storable);
        add_predicate(&mut bounded, storable);
    }
    bounded
}

/// Returns whether a type is called `Context`. A macro cannot resolve names, so any path will do.
pub(crate) fn is_context(ty: &Type) -> bool {
    let Type::Path(ty) = ty else {
        return false;
    };
    let last_segment = ty.path.segments.last();
    last_segment.is_some_and(|segment| segment.ident == "Context")
}

pub(crate) fn is_context_reference(ty: &Type) -> bool {
    match ty {
        Type::Reference(reference) => reference.mutability.is_none() && is_context(&reference.elem),
        _ => false,
    }
}

/// Returns whether a parameter can be the input, which is passed by value and is not the context.
pub(crate) fn can_be_input(ty: &Type) -> bool {
    !matches!(ty, Type::Reference(_)) && !is_context(ty)
}
