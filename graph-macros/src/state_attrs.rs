//! Reads and checks the `#[state(…)]` attributes, on a struct and on its fields.

use proc_macro2::{Span, TokenTree};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Field, LitStr, Meta, Result, Type};

use crate::syntax::{attributes_named, option_name};

const UNKNOWN_FIELD_OPTION: &str = "expected `append`, `add`, `merge`, `upsert`, `reduce = function`, `skip`, `per_run` or `alias = \"…\"`";

/// How an update changes a field.
pub(crate) enum FieldKind {
    /// The field has no reducer, which is the default.
    Replace,
    /// The field has no reducer and is never stored.
    Skip,
    Append,
    Add,
    Merge,
    Upsert,
    /// The field has the function from `reduce = function` as its reducer.
    Custom(Box<Expr>),
}

/// What the `#[state(…)]` attributes of one field say.
pub(crate) struct FieldAttrs {
    pub kind: FieldKind,
    /// The span of the option that gave the kind, or of the field's type if none did. Generated
    /// code carries it, so that a reducer which does not fit the field is reported there.
    pub kind_span: Span,
    /// The type from `input = Type`, which only a custom reducer can have.
    pub input: Option<Type>,
    pub per_run: bool,
    pub aliases: Vec<LitStr>,
}

/// Returns the function that `#[state(migrations = function)]` names on the struct, if any.
pub(crate) fn parse_migrations(attributes: &[Attribute]) -> Result<Option<Expr>> {
    let mut migrations = None;
    for attribute in attributes_named(attributes, "state") {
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

impl FieldAttrs {
    /// Reads the attributes of a field, and checks that its options go together.
    pub(crate) fn parse(field: &Field) -> Result<Self> {
        let mut attrs = Self {
            kind: FieldKind::Replace,
            kind_span: field.ty.span(),
            input: None,
            per_run: false,
            aliases: Vec::new(),
        };
        for attribute in attributes_named(&field.attrs, "state") {
            attribute.parse_nested_meta(|option| attrs.parse_option(&option))?;
        }
        attrs.check_combination()?;
        if attrs.is_stored() {
            reject_serde_skip(field)?;
        }
        Ok(attrs)
    }

    pub(crate) fn is_stored(&self) -> bool {
        !matches!(self.kind, FieldKind::Skip)
    }

    fn parse_option(&mut self, option: &ParseNestedMeta<'_>) -> Result<()> {
        match option_name(option).as_str() {
            "append" => self.set_kind(FieldKind::Append, option)?,
            "add" => self.set_kind(FieldKind::Add, option)?,
            "merge" => self.set_kind(FieldKind::Merge, option)?,
            "upsert" => self.set_kind(FieldKind::Upsert, option)?,
            "skip" => self.set_kind(FieldKind::Skip, option)?,
            "reduce" => {
                let function = option.value()?.parse()?;
                self.set_kind(FieldKind::Custom(function), option)?;
            }
            "input" => self.input = Some(option.value()?.parse()?),
            "alias" => self.aliases.push(option.value()?.parse()?),
            "per_run" => self.per_run = true,
            _ => return Err(option.error(UNKNOWN_FIELD_OPTION)),
        }
        Ok(())
    }

    /// Sets the kind that `option` names. It is an error if an earlier option has set one.
    fn set_kind(&mut self, kind: FieldKind, option: &ParseNestedMeta<'_>) -> Result<()> {
        if !matches!(self.kind, FieldKind::Replace) {
            let message = "a field has one reducer, or `skip`";
            return Err(Error::new_spanned(&option.path, message));
        }
        self.kind = kind;
        self.kind_span = option.path.span();
        Ok(())
    }

    fn check_combination(&self) -> Result<()> {
        let has_storage_options = self.per_run || !self.aliases.is_empty();
        if has_storage_options && !self.is_stored() {
            let message = "a field that is not stored takes no other option";
            return Err(Error::new(self.kind_span, message));
        }
        if let Some(input) = &self.input
            && !matches!(self.kind, FieldKind::Custom(_))
        {
            let message = "`input` goes with `reduce = function`";
            return Err(Error::new_spanned(input, message));
        }
        Ok(())
    }
}

/// Refuses `#[serde(skip)]` on a stored field. Fields are stored one by one, so the attribute would
/// have no effect, and a secret that it was meant to hide would end up in checkpoints.
fn reject_serde_skip(field: &Field) -> Result<()> {
    for attribute in attributes_named(&field.attrs, "serde") {
        let Meta::List(options) = &attribute.meta else {
            continue;
        };
        for token in options.tokens.clone() {
            if let TokenTree::Ident(name) = token
                && (name == "skip" || name == "skip_serializing")
            {
                let message =
                    "this does not keep the field out of checkpoints; add `#[state(skip)]`";
                return Err(Error::new(name.span(), message));
            }
        }
    }
    Ok(())
}
