//! Reading certificates from files, and checking the one that the server presents.

use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};

use crate::error::{Error, Result};

/// What must be true of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// Makes one [`Check`]. Whichever that is, the server must prove that it has its certificate's key.
#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    provider: Arc<CryptoProvider>,
    /// The certificates in `sslrootcert` that a server may present as its own.
    roots: Vec<CertificateDer<'static>>,
    /// `None` if nothing is checked.
    chains: Option<Arc<WebPkiServerVerifier>>,
}

impl Verifier {
    /// Makes a verifier that accepts any certificate until [`trust`](Self::trust) is called.
    pub(super) fn new(check: Check, provider: Arc<CryptoProvider>) -> Self {
        Self {
            check,
            provider,
            roots: Vec::new(),
            chains: None,
        }
    }

    /// Trusts the roots in a file, or else the system's, but for what `revoked_file` lists.
    pub(super) fn trust(
        &mut self,
        root_file: Option<&Path>,
        revoked_file: Option<String>,
    ) -> Result<()> {
        let roots = match root_file {
            Some(path) => read_pem("sslrootcert", path)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut store = rustls::RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let mut builder =
            WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(&self.provider));
        if let Some(path) = revoked_file {
            builder = builder.with_crls(read_pem("sslcrl", path.as_ref())?);
        } else if root_file.is_some() {
            self.roots = roots;
        }
        let unfit = |error| Error::usage(format!("cannot use the root certificates: {error}"));
        self.chains = Some(builder.build().map_err(unfit)?);
        Ok(())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext, Other};
        use rustls::Error::InvalidCertificate;

        let Some(chains) = &self.chains else {
            return Ok(ServerCertVerified::assertion());
        };
        let mut result = chains.verify_server_cert(certificate, intermediates, name, ocsp, now);
        // OpenSSL marks a self-signed certificate as an authority, which rustls refuses for a
        // server once it has checked the dates. libpq accepts one that is itself in `sslrootcert`.
        if matches!(result, Err(InvalidCertificate(Other(_)))) && self.roots.contains(certificate) {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let name_check = rustls::client::verify_server_name(&parsed, name);
            result = name_check.map(|()| ServerCertVerified::assertion());
        }
        match result {
            // The name is checked last, so all else was right.
            Err(InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if self.check == Check::Issuer =>
            {
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let algorithms = &self.provider.signature_verification_algorithms;
        algorithms.supported_schemes()
    }
}

/// Returns the items of one kind in a PEM file, of which there is at least one.
pub(super) fn read_pem<T: PemObject>(parameter: &str, path: &Path) -> Result<Vec<T>> {
    let items = T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<T>, _>>);
    let reason = match items {
        Ok(items) if !items.is_empty() => return Ok(items),
        Ok(_) => String::from("it has no unencrypted PEM section of that kind"),
        Err(error) => error.to_string(),
    };
    let path = path.display();
    Err(Error::usage(format!(
        "cannot read {parameter} from {path}: {reason}"
    )))
}
