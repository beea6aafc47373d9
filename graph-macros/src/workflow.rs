//! `#[workflow]`, which turns an async function into one that returns a `Workflow`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, LitStr, Result, ReturnType, Signature, Type};

use crate::syntax::{
    as_inner_body, attributes_named, can_be_input, is_context_reference, option_name,
};

const EXPECTED_PARAMETERS: &str =
    "a workflow takes one input by value if it has one, then `&Context`; put several in a struct";

struct Options {
    name: String,
    repeats: bool,
}

pub(crate) fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    let ident = &signature.ident;
    let Options { name, repeats } = parse_options(options, ident.unraw().to_string())?;
    let input = input_type(signature)?;
    let ReturnType::Type(_, return_type) = &signature.output else {
        let message = "a workflow returns a `Result`, such as `NodeResult<()>`";
        return Err(Error::new_spanned(ident, message));
    };

    let span = return_type.span();
    let returned = quote_spanned!(span=> <#return_type as ::stepgraph::plumbing::WorkflowReturn>);
    let (output, constructor) = if repeats {
        let output =
            quote_spanned!(span=> <#returned::Output as ::stepgraph::plumbing::Round>::Output);
        (output, quote!(repeating))
    } else {
        (quote!(#returned::Output), quote!(new))
    };
    let (input, argument) = match input {
        Some(input) => (quote!(#input), quote!(__input,)),
        None => (quote!(()), quote!()),
    };

    // The body moves into an inner function with another name, so that it can call the outer one.
    let body = as_inner_body(function);
    let docs = attributes_named(&function.attrs, "doc");
    let visibility = &function.vis;
    Ok(quote_spanned! {ident.span()=>
        #(#docs)*
        // The output's type is spelled through two traits, which the user did not write.
        #[allow(clippy::type_complexity)]
        #visibility fn #ident() -> ::stepgraph::Workflow<#input, #output> {
            #body
            ::stepgraph::Workflow::#constructor(#name, |__input: #input, __ctx| async move {
                #returned::into_result(__body(#argument &__ctx).await)
            })
            .expect("the macro has checked the name")
        }
    })
}

fn parse_options(tokens: TokenStream, default_name: String) -> Result<Options> {
    let mut options = Options {
        name: default_name,
        repeats: false,
    };
    let parser = syn::meta::parser(|option| {
        match option_name(&option).as_str() {
            "name" => options.name = option.value()?.parse::<LitStr>()?.value(),
            "repeats" => options.repeats = true,
            _ => return Err(option.error("expected `name = \"…\"` or `repeats`")),
        }
        Ok(())
    });
    parser.parse2(tokens.clone())?;
    if !is_valid_name(&options.name) {
        let message = "a workflow's name has 1 to 255 bytes, no slash and no control characters, \
                       and is not `START`, `END` or `*`";
        return Err(Error::new_spanned(tokens, message));
    }
    Ok(options)
}

fn is_valid_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && !name.contains(|letter: char| letter == '/' || letter.is_control())
        && !["START", "END", "*"].contains(&name)
}

/// Checks the signature, and returns the type of the input if there is one.
fn input_type(signature: &Signature) -> Result<Option<&Type>> {
    if signature.asyncness.is_none() {
        let message = "a workflow must be an `async fn`";
        return Err(Error::new_spanned(signature.fn_token, message));
    }
    if !signature.generics.params.is_empty() {
        let message =
            "a workflow's name stands for one type; for a generic one, use `Workflow::new`";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    let mut types = Vec::new();
    for parameter in &signature.inputs {
        match parameter {
            FnArg::Typed(parameter) => types.push(&*parameter.ty),
            FnArg::Receiver(receiver) => {
                let message =
                    "for a workflow that holds something, use `Workflow::new` with a closure";
                return Err(Error::new_spanned(receiver, message));
            }
        }
    }
    match types[..] {
        [ctx] if is_context_reference(ctx) => Ok(None),
        [input, ctx] if can_be_input(input) && is_context_reference(ctx) => Ok(Some(input)),
        _ => Err(Error::new(
            signature.paren_token.span.join(),
            EXPECTED_PARAMETERS,
        )),
    }
}
