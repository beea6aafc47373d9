//! `#[tool]`, which turns an async function into one that returns a `Tool`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, Ident, ItemFn, Lit, LitStr, Meta, Pat, PatType, PathArguments, Result,
    ReturnType, Signature, Type,
};

use crate::syntax::{as_inner_body, attributes_named, option_name};

/// A tool's parameters: those that the model fills in, and then perhaps its context.
struct Parameters<'a> {
    arguments: Vec<(&'a Ident, &'a PatType)>,
    /// The `<Support>` of `&ToolContext<Support>`, which may be empty.
    context: Option<&'a PathArguments>,
}

pub(crate) fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    let ident = &signature.ident;
    let name = tool_name(options, ident)?;
    let description = description(function)?;
    let Parameters { arguments, context } = parameters(signature)?;
    let ReturnType::Type(_, return_type) = &signature.output else {
        let message = "a tool returns a `Result`, such as `NodeResult<String>`";
        return Err(Error::new_spanned(ident, message));
    };

    let fields = arguments.iter().map(|(name, parameter)| {
        let PatType { attrs, ty, .. } = parameter;
        quote!(#(#attrs)* #name: #ty)
    });
    let names = arguments.iter().map(|(name, _)| name);
    let pass_context = context.map(|_| quote!(&__call));
    let call = quote_spanned! {return_type.span()=>
        ::stepgraph_agents::plumbing::ToolResult::box_error(__body(#(__arguments.#names,)* #pass_context).await)
    };

    let docs = attributes_named(&function.attrs, "doc");
    let body = inner_function(function);
    let visibility = &function.vis;
    Ok(quote! {
        #(#docs)*
        #visibility fn #ident() -> ::stepgraph_agents::tool::Tool #context {
            #[derive(
                ::stepgraph_agents::plumbing::serde::Deserialize,
                ::stepgraph_agents::plumbing::schemars::JsonSchema,
            )]
            #[serde(crate = "::stepgraph_agents::plumbing::serde", rename = "arguments", deny_unknown_fields)]
            #[schemars(crate = "::stepgraph_agents::plumbing::schemars")]
            struct __Arguments { #(#fields,)* }

            #body
            ::stepgraph_agents::tool::Tool::from_fn(
                #name,
                #description,
                |__arguments: __Arguments, __call: ::stepgraph_agents::tool::ToolContext #context| async move { #call },
            )
        }
    })
}

/// The user's function under another name, and without the attributes that describe its arguments.
fn inner_function(function: &ItemFn) -> ItemFn {
    let mut inner = as_inner_body(function);
    for parameter in &mut inner.sig.inputs {
        if let FnArg::Typed(parameter) = parameter {
            parameter.attrs.clear();
        }
    }
    inner
}

fn tool_name(options: TokenStream, ident: &Ident) -> Result<String> {
    let mut name = LitStr::new(&ident.unraw().to_string(), ident.span());
    let parser = syn::meta::parser(|option| {
        if option_name(&option) != "name" {
            return Err(option.error("expected `name = \"…\"`; the description is the doc comment"));
        }
        name = option.value()?.parse()?;
        Ok(())
    });
    parser.parse2(options)?;
    let text = name.value();
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if (1..=64).contains(&text.len()) && text.bytes().all(is_legal) {
        return Ok(text);
    }
    let message = "a tool's name has 1 to 64 ASCII letters, digits, `_` and `-`";
    Err(Error::new_spanned(name, message))
}

fn description(function: &ItemFn) -> Result<String> {
    let mut lines = Vec::new();
    for attribute in attributes_named(&function.attrs, "doc") {
        let Meta::NameValue(doc) = &attribute.meta else {
            continue;
        };
        let Expr::Lit(syn::ExprLit {
            lit: Lit::Str(line),
            ..
        }) = &doc.value
        else {
            let message = "a tool's description must be a plain doc comment";
            return Err(Error::new_spanned(attribute, message));
        };
        let line = line.value();
        lines.push(line.strip_prefix(' ').unwrap_or(&line).to_owned());
    }
    let description = lines.join("\n").trim().to_owned();
    if description.is_empty() {
        let message = "a tool needs a doc comment, which tells the model what it does";
        return Err(Error::new_spanned(&function.sig.ident, message));
    }
    Ok(description)
}

fn parameters(signature: &Signature) -> Result<Parameters<'_>> {
    if signature.asyncness.is_none() {
        let message = "a tool must be an `async fn`";
        return Err(Error::new_spanned(signature.fn_token, message));
    }
    if !signature.generics.params.is_empty() {
        let message = "for a generic tool, use `Tool::from_fn`";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    let mut found = Parameters {
        arguments: Vec::new(),
        context: None,
    };
    for parameter in &signature.inputs {
        let FnArg::Typed(parameter) = parameter else {
            let message = "for a tool that holds something, use `Tool::from_fn` with a closure";
            return Err(Error::new_spanned(parameter, message));
        };
        if found.context.is_some() {
            let message = "`&ToolContext` must be a tool's last parameter";
            return Err(Error::new_spanned(parameter, message));
        }
        if let Type::Reference(reference) = &*parameter.ty
            && reference.mutability.is_none()
            && let Some(state) = context_arguments(&reference.elem)
        {
            found.context = Some(state);
            continue;
        }
        check_argument_type(&parameter.ty)?;
        let Pat::Ident(name) = &*parameter.pat else {
            let message = "the model knows an argument by its name, so this must be one";
            return Err(Error::new_spanned(&parameter.pat, message));
        };
        found.arguments.push((&name.ident, parameter));
    }
    Ok(found)
}

/// Refuses the types that are meant as a context, and those that borrow.
fn check_argument_type(ty: &Type) -> Result<()> {
    let target = match ty {
        Type::Reference(reference) => &*reference.elem,
        owned => owned,
    };
    // An argument of the user's own may be called `Context`, but it cannot be borrowed.
    let borrows = borrows(ty.to_token_stream());
    let message = if context_arguments(target).is_some() {
        "write `&ToolContext`"
    } else if borrows && matches!(target, Type::Path(path) if path.path.is_ident("Context")) {
        "a tool takes `&ToolContext`, whose `context()` gives the node's `Context`"
    } else if borrows {
        "a tool owns its arguments, as in `String`; only `&ToolContext` is borrowed"
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(ty, message))
}

fn borrows(ty: TokenStream) -> bool {
    ty.into_iter().any(|token| match token {
        TokenTree::Punct(mark) => mark.as_char() == '&',
        TokenTree::Group(group) => borrows(group.stream()),
        _ => false,
    })
}

/// The type arguments of a type that is called `ToolContext`.
fn context_arguments(ty: &Type) -> Option<&PathArguments> {
    let Type::Path(ty) = ty else {
        return None;
    };
    let last = ty.path.segments.last()?;
    (last.ident == "ToolContext").then_some(&last.arguments)
}
