//! The options that both kinds of node take.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::{Error, LitInt, LitStr, Result};

#[derive(Default)]
pub(crate) struct Common {
    name: Option<String>,
    policy: TokenStream,
}

impl Common {
    /// Returns false if the option is not one of ours.
    pub(crate) fn parse(&mut self, option: &ParseNestedMeta<'_>) -> Result<bool> {
        if option.path.is_ident("name") {
            self.name = Some(option.value()?.parse::<LitStr>()?.value());
        } else if option.path.is_ident("retries") {
            let attempts = option
                .value()?
                .parse::<LitInt>()?
                .base10_parse::<u32>()?
                .saturating_add(1);
            self.policy
                .extend(quote!(.retry(::stepgraph::Retry::attempts(#attempts))));
        } else if option.path.is_ident("timeout") {
            let advice = |span| {
                Error::new(
                    span,
                    "expected a duration such as \"500ms\", \"10s\" or \"2m\"",
                )
            };
            let text: LitStr = option
                .value()?
                .parse()
                .map_err(|error: Error| advice(error.span()))?;
            let timeout =
                humantime::parse_duration(&text.value()).map_err(|_| advice(text.span()))?;
            let (seconds, nanos) = (timeout.as_secs(), timeout.subsec_nanos());
            self.policy
                .extend(quote!(.timeout(::std::time::Duration::new(#seconds, #nanos))));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The methods `name` and `policy`.
    pub(crate) fn methods(&self, default_name: &str) -> TokenStream {
        let (name, policy) = (self.name.as_deref().unwrap_or(default_name), &self.policy);
        quote! {
            fn name(&self) -> ::std::borrow::Cow<'static, str> {
                ::std::borrow::Cow::Borrowed(#name)
            }

            fn policy(&self) -> ::stepgraph::Policy {
                ::stepgraph::Policy::new() #policy
            }
        }
    }
}
