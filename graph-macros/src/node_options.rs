//! The options that `#[node]` and `#[derive(Node)]` share: `name`, `retries` and `timeout`.

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
use syn::{Error, LitInt, LitStr, Result};

/// The shared options of one node, as far as they have been parsed.
#[derive(Default)]
pub(crate) struct NodeOptions {
    name: Option<String>,
    /// The calls to chain onto `Policy::new()`, such as `.retry(…)`.
    policy_calls: TokenStream,
}

impl NodeOptions {
    /// Parses `option` if it is one of the shared options. Returns whether it was.
    pub(crate) fn try_parse(&mut self, option: &ParseNestedMeta<'_>) -> Result<bool> {
        if option.path.is_ident("name") {
            let name: LitStr = option.value()?.parse()?;
            self.name = Some(name.value());
        } else if option.path.is_ident("retries") {
            let retries: LitInt = option.value()?.parse()?;
            let attempts = retries.base10_parse::<u32>()?.saturating_add(1);
            let call = quote!(.retry(::stepgraph::Retry::attempts(#attempts)));
            self.policy_calls.extend(call);
        } else if option.path.is_ident("timeout") {
            let timeout = parse_duration(option.value()?)?;
            let seconds = timeout.as_secs();
            let nanos = timeout.subsec_nanos();
            let call = quote!(.timeout(::std::time::Duration::new(#seconds, #nanos)));
            self.policy_calls.extend(call);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Generates the methods `name` and `policy` of the `Node` trait.
    pub(crate) fn trait_methods(&self, default_name: &str) -> TokenStream {
        let name = self.name.as_deref().unwrap_or(default_name);
        let policy_calls = &self.policy_calls;
        quote! {
            fn name(&self) -> ::std::borrow::Cow<'static, str> {
                ::std::borrow::Cow::Borrowed(#name)
            }

            fn policy(&self) -> ::stepgraph::Policy {
                ::stepgraph::Policy::new() #policy_calls
            }
        }
    }
}

/// Parses a string literal such as `"10s"`, so that a bad duration is a compile error.
fn parse_duration(input: ParseStream<'_>) -> Result<Duration> {
    const EXPECTED: &str = "expected a duration such as \"500ms\", \"10s\" or \"2m\"";
    let text = input
        .parse::<LitStr>()
        .map_err(|error| Error::new(error.span(), EXPECTED))?;
    humantime::parse_duration(&text.value()).map_err(|_| Error::new(text.span(), EXPECTED))
}
