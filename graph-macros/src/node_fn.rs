//! `#[node]`

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericParam, Ident, ItemFn, Result, ReturnType, Signature, Type};

use crate::policy::Common;

/// What a node's function takes.
struct Parameters<'a> {
    state: &'a Type,
    input: Option<&'a Type>,
    context: bool,
}

fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Context"))
}

fn parameters(signature: &Signature) -> Result<Parameters<'_>> {
    const SHAPE: &str = "a node takes `&State`, then an input by value if it has one, then `&Context` if it needs it";
    let mut types = Vec::new();
    for argument in &signature.inputs {
        match argument {
            FnArg::Typed(argument) => types.push(&*argument.ty),
            FnArg::Receiver(receiver) => {
                return Err(Error::new_spanned(
                    receiver,
                    "for a node with `self`, use `#[derive(Node)]` on the struct",
                ));
            }
        }
    }
    let (state, mut rest) = match &types[..] {
        [Type::Reference(state), ..] if state.mutability.is_some() => {
            return Err(Error::new_spanned(
                state,
                "a node cannot change the state in place; it returns an update",
            ));
        }
        [Type::Reference(state), rest @ ..] if !is_context(&state.elem) => (&*state.elem, rest),
        [other, ..] => return Err(Error::new_spanned(other, SHAPE)),
        [] => return Err(Error::new(signature.paren_token.span.join(), SHAPE)),
    };
    let context = matches!(rest.last(), Some(Type::Reference(last)) if last.mutability.is_none() && is_context(&last.elem));
    if context {
        rest = &rest[..rest.len() - 1];
    }
    match rest {
        [] => Ok(Parameters {
            state,
            input: None,
            context,
        }),
        [input] if !matches!(input, Type::Reference(_)) && !is_context(input) => Ok(Parameters {
            state,
            input: Some(input),
            context,
        }),
        [.., extra] => Err(Error::new_spanned(extra, SHAPE)),
    }
}

pub(crate) fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let mut common = Common::default();
    let unknown = "expected `name`, `retries` or `timeout`";
    syn::meta::parser(|option| {
        common
            .parse(&option)?
            .then_some(())
            .ok_or_else(|| option.error(unknown))
    })
    .parse2(options)?;
    let (signature, ident) = (&function.sig, &function.sig.ident);
    if signature.asyncness.is_none() {
        return Err(Error::new_spanned(
            signature.fn_token,
            "a node must be an `async fn`",
        ));
    }
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a node's function cannot name lifetimes",
        ));
    }
    let Parameters {
        state,
        input,
        context,
    } = parameters(signature)?;
    let ReturnType::Type(_, returned) = &signature.output else {
        return Err(Error::new_spanned(
            ident,
            "a node returns its update: `-> NodeResult<OrderUpdate>`",
        ));
    };

    let name = ident.unraw().to_string();
    let node = format_ident!("{}", name.to_upper_camel_case(), span = ident.span());
    if matches!(state, Type::Path(path) if path.path.is_ident(&node)) {
        let message = format!(
            "this would add a node type `{node}`, which is the state's name; rename the function"
        );
        return Err(Error::new_spanned(ident, message));
    }
    let definition = definition(function, &node);
    let methods = common.methods(&name);
    let (generics, arguments, bounds) = signature.generics.split_for_impl();
    let (turbofish, span) = (arguments.as_turbofish(), ident.span());
    let passed = [
        input.map(|_| quote_spanned!(span=> __input)),
        context.then(|| quote_spanned!(span=> __ctx)),
    ];
    let (passed, input) = (
        passed.iter().flatten(),
        input.map_or_else(|| quote!(()), |input| quote!(#input)),
    );
    let output =
        quote_spanned!(returned.span()=> <#returned as ::stepgraph::plumbing::NodeReturn>::Output);
    let call = quote_spanned! {span=>
        async fn call(&self, __state: &#state, __input: #input, __ctx: &::stepgraph::Context) -> ::stepgraph::NodeResult<#output> {
            <#returned as ::stepgraph::plumbing::NodeReturn>::into_result(#ident #turbofish(__state #(, #passed)*).await)
        }
    };
    Ok(quote! {
        #definition

        impl #generics ::stepgraph::Node for #node #arguments #bounds {
            type State = #state;
            type Input = #input;
            type Output = #output;
            #methods
            #call
        }
    })
}

/// The node's type: a unit struct, or for a generic function one with `new`.
fn definition(function: &ItemFn, node: &Ident) -> TokenStream {
    let (visibility, all) = (&function.vis, &function.sig.generics);
    let doc = format!("The node that runs [`{}`].", function.sig.ident.unraw());
    if all.params.is_empty() {
        return quote! {
            #[doc = #doc]
            #[derive(Clone, Copy, Debug, Default)]
            #visibility struct #node;
        };
    }
    let types = all.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        _ => None,
    });
    let (generics, arguments, bounds) = all.split_for_impl();
    quote! {
        #[doc = #doc]
        #visibility struct #node #generics (::core::marker::PhantomData<fn() -> (#(#types,)*)>) #bounds;

        impl #generics #node #arguments #bounds {
            /// The node.
            #visibility fn new() -> Self {
                Self(::core::marker::PhantomData)
            }
        }

        impl #generics ::core::default::Default for #node #arguments #bounds {
            fn default() -> Self {
                Self::new()
            }
        }
    }
}
