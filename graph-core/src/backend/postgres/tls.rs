//! Whether connections use TLS and what they check, from libpq's parameters.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificates::{Check, Verifier, read_pem};
use super::convert::storage_error;
use crate::error::{Error, Result};

/// The parameters that this module reads. Each can also be set as libpq's variable, such as `PGSSLMODE`.
pub(super) const PARAMETERS: [&str; 5] = ["sslmode", "sslrootcert", "sslcrl", "sslcert", "sslkey"];

/// Sets the TLS mode of `config`, and returns the connector that goes with it.
pub(super) fn set_up(
    config: &mut Config,
    given: &HashMap<String, String>,
) -> Result<MakeRustlsConnect> {
    let parameter = |name: &str| {
        let from_environment = || std::env::var(format!("PG{}", name.to_uppercase())).ok();
        let value = given.get(name).cloned().or_else(from_environment);
        value.filter(|value| !value.is_empty())
    };
    let root_parameter = parameter("sslrootcert");
    let sslmode = parameter("sslmode");
    let (mode, check) = choose_mode(config, sslmode.as_deref(), root_parameter.as_deref())?;
    config.ssl_mode(mode);

    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut verifier = Verifier::new(check, Arc::clone(&provider));
    if check != Check::Nothing {
        let is_asked_to_verify = sslmode.is_some_and(|mode| mode.starts_with("verify"));
        let root_file = match root_parameter.as_deref() {
            Some("system") => None,
            Some(path) => Some(PathBuf::from(path)),
            None => default_root_file().filter(|_| is_asked_to_verify),
        };
        verifier.trust(root_file.as_deref(), parameter("sslcrl"))?;
    }
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| storage_error("cannot set up TLS", error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let client = match (parameter("sslcert"), parameter("sslkey")) {
        _ if mode == SslMode::Disable => builder.with_no_client_auth(),
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let chain = read_pem("sslcert", certificate.as_ref())?;
            let key = read_pem::<PrivateKeyDer<'_>>("sslkey", key.as_ref())?.remove(0);
            let unfit = |error| Error::usage(format!("cannot use sslcert with sslkey: {error}"));
            builder.with_client_auth_cert(chain, key).map_err(unfit)?
        }
        _ => return Err(Error::usage("sslcert and sslkey need each other")),
    };
    Ok(MakeRustlsConnect::new(client))
}

fn choose_mode(
    config: &Config,
    sslmode: Option<&str>,
    sslrootcert: Option<&str>,
) -> Result<(SslMode, Check)> {
    Ok(match (sslmode, sslrootcert) {
        // A server on this machine mostly has a self-signed certificate, which would be refused.
        (None, None) if is_local(config) => (SslMode::Disable, Check::Nothing),
        // libpq's default is `prefer`, which lets anyone on the path turn TLS off.
        (None | Some("verify-full"), _) => (SslMode::Require, Check::IssuerAndName),
        (Some("disable"), _) => (SslMode::Disable, Check::Nothing),
        // The system's roots vouch for anyone's certificate, so only its name says anything.
        (Some(_), Some("system")) => {
            return Err(Error::usage("sslrootcert=system needs sslmode=verify-full"));
        }
        (Some("allow" | "prefer"), None) => (SslMode::Prefer, Check::Nothing),
        (Some("allow" | "prefer"), Some(_)) => (SslMode::Prefer, Check::Issuer),
        // libpq checks nothing here. Programs rely on the check that stepgraph has always made.
        (Some("require"), None) => (SslMode::Require, Check::IssuerAndName),
        (Some("verify-ca"), None) if default_root_file().is_none() => {
            return Err(Error::usage("sslmode=verify-ca needs sslrootcert"));
        }
        (Some("require" | "verify-ca"), _) => (SslMode::Require, Check::Issuer),
        (Some(_), _) => {
            return Err(Error::usage(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
            ));
        }
    })
}

fn is_local(config: &Config) -> bool {
    let is_local_host = |host: &Host| match host {
        Host::Tcp(name) => match name.parse::<IpAddr>() {
            Ok(address) => address.is_loopback(),
            Err(_) => name == "localhost",
        },
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local_host)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn default_root_file() -> Option<PathBuf> {
    let path = std::env::home_dir()?.join(".postgresql/root.crt");
    path.exists().then_some(path)
}
