//! Helpers for the syntax that several of the macros read or write.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Generics, WherePredicate};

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

/// Adds a predicate to the `where` clause, which is created if there is none.
pub(crate) fn add_predicate(generics: &mut Generics, predicate: WherePredicate) {
    generics.make_where_clause().predicates.push(predicate);
}
