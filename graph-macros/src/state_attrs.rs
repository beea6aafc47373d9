//! Reads the `#[state(…)]` attributes.

use proc_macro2::{Span, TokenTree};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Field, LitStr, Meta, Result, Type};

pub(crate) enum Kind {
    Replace,
    Skip,
    Append,
    Add,
    Merge,
    Upsert,
    Custom(Box<Expr>),
}

pub(crate) struct FieldAttrs {
    pub kind: Kind,
    /// Where the reducer is named.
    pub span: Span,
    pub input: Option<Type>,
    pub per_run: bool,
    pub aliases: Vec<LitStr>,
}

fn named<'a>(attributes: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    attributes
        .iter()
        .filter(move |attribute| attribute.path().is_ident(name))
}

pub(crate) fn migrations(attributes: &[Attribute]) -> Result<Option<Expr>> {
    let mut migrations = None;
    for attribute in named(attributes, "state") {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("migrations") {
                return Err(option.error("expected `migrations = function`; reducers go on fields"));
            }
            migrations = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(migrations)
}

pub(crate) fn of_field(field: &Field) -> Result<FieldAttrs> {
    let mut attrs = FieldAttrs {
        kind: Kind::Replace,
        span: field.ty.span(),
        input: None,
        per_run: false,
        aliases: Vec::new(),
    };
    for attribute in named(&field.attrs, "state") {
        attribute.parse_nested_meta(|option| attrs.parse(&option))?;
    }
    match (&attrs.kind, &attrs.input) {
        (Kind::Skip, _) if attrs.per_run || !attrs.aliases.is_empty() => Err(Error::new(
            attrs.span,
            "a field that is not stored takes no other option",
        )),
        (Kind::Skip, None) => Ok(attrs),
        (Kind::Custom(_), _) | (_, None) => check_serde(field).map(|()| attrs),
        (_, Some(input)) => Err(Error::new_spanned(
            input,
            "`input` goes with `reduce = function`",
        )),
    }
}

impl FieldAttrs {
    fn parse(&mut self, option: &syn::meta::ParseNestedMeta<'_>) -> Result<()> {
        let name = option
            .path
            .get_ident()
            .map(ToString::to_string)
            .unwrap_or_default();
        let kind = match name.as_str() {
            "append" => Some(Kind::Append),
            "add" => Some(Kind::Add),
            "merge" => Some(Kind::Merge),
            "upsert" => Some(Kind::Upsert),
            "skip" => Some(Kind::Skip),
            "reduce" => Some(Kind::Custom(option.value()?.parse()?)),
            _ => None,
        };
        match (kind, name.as_str()) {
            (Some(kind), _) if matches!(self.kind, Kind::Replace) => {
                (self.kind, self.span) = (kind, option.path.span())
            }
            (Some(_), _) => {
                return Err(Error::new_spanned(
                    &option.path,
                    "a field has one reducer, or `skip`",
                ));
            }
            (None, "input") => self.input = Some(option.value()?.parse()?),
            (None, "alias") => self.aliases.push(option.value()?.parse()?),
            (None, "per_run") => self.per_run = true,
            (None, _) => {
                return Err(option.error(
                    "expected `append`, `add`, `merge`, `upsert`, `reduce = function`, `skip`, `per_run` or `alias = \"…\"`",
                ));
            }
        }
        Ok(())
    }
}

/// A secret under `#[serde(skip)]` would be stored all the same, so that is refused.
fn check_serde(field: &Field) -> Result<()> {
    for attribute in named(&field.attrs, "serde") {
        let Meta::List(options) = &attribute.meta else {
            continue;
        };
        let skips = |token: &TokenTree| matches!(token, TokenTree::Ident(name) if name == "skip" || name == "skip_serializing");
        if let Some(token) = options.tokens.clone().into_iter().find(skips) {
            return Err(Error::new(
                token.span(),
                "this does not keep the field out of checkpoints; add `#[state(skip)]`",
            ));
        }
    }
    Ok(())
}
