//! Whether to believe a client's certificate, by `client_auth_type` and `client_allowed_sans`.

use std::net::IpAddr;
use std::sync::Arc;

use kafkeel_client::Verifier;
use kafkeel_formats::ReadError;
use kafkeel_formats::keystore::Store;
use kafkeel_formats::web_config::{Setting, TlsServerConfig};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};
use x509_parser::prelude::GeneralName;

use super::tls::given;

#[derive(Debug)]
pub(super) struct ClientCheck {
    is_required: bool,
    verifies: bool,
    /// `None` if there is no CA, as when the file holds only clients' own certificates.
    issuers: Option<Arc<dyn ClientCertVerifier>>,
    /// It takes what Go takes and rustls does not, such as what `openssl x509 -req` makes.
    lenient: Verifier,
    names: Option<Vec<String>>,
}

impl ClientCheck {
    /// `None` if no certificate is asked for.
    pub fn new(
        config: &TlsServerConfig,
        roots: Option<(Store, &Setting)>,
        crypto: &CryptoProvider,
    ) -> Result<Option<Self>, ReadError> {
        const STRICT: &str = "Set client_auth_type: RequireAndVerifyClientCert.";
        let kind = given(&config.client_auth_type).filter(|kind| kind.value != "NoClientCert");
        let (is_required, verifies) = match kind.map(|kind| (kind.value.as_str(), kind)) {
            None | Some(("RequestClientCert", _)) => (false, false),
            Some(("RequireAnyClientCert" | "RequireClientCert", _)) => (true, false),
            Some(("VerifyClientCertIfGiven", _)) => (false, true),
            Some(("RequireAndVerifyClientCert", _)) => (true, true),
            Some((_, kind)) => return Err(kind.error("client_auth_type is unknown", STRICT)),
        };
        let names = config.client_allowed_sans.as_ref();
        if let Some(names) = names {
            if names.value.is_empty() {
                let cure = "Name the clients, or remove it.";
                return Err(names.error("an empty client_allowed_sans admits nobody", cure));
            }
            if !verifies {
                let cause = "client_allowed_sans keeps nobody out unless certificates are verified";
                return Err(names.error(cause, STRICT));
            }
        }
        let (trusted, blamed) = match (kind, roots) {
            (None, None) => return Ok(None),
            (None, Some((_, ca))) => {
                return Err(ca.error("a client CA is given, but no client_auth_type", STRICT));
            }
            // Go would believe every public CA.
            (Some(kind), None) if verifies => {
                let cure = "Give client_ca_file.";
                return Err(kind.error("there is no CA to verify clients against", cure));
            }
            (Some(kind), None) => (Vec::new(), kind),
            (Some(_), Some((store, ca))) => (store.certificates, ca),
        };
        let lenient = Verifier::new(trusted, false, crypto);
        let issuers = Some(lenient.roots()).filter(|roots| !roots.is_empty()).map(|roots| {
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone().into()).build()
        });
        let issuers = issuers.transpose();
        let issuers = issuers.map_err(|why| blamed.error(why.to_string(), "Give a CA in PEM."))?;
        // A client with no certificate has no allowed name.
        let is_required = is_required || names.is_some();
        let names = names.map(|names| names.value.clone());
        Ok(Some(Self { is_required, verifies, issuers, lenient, names }))
    }

    pub fn keeps_strangers_out(&self) -> bool {
        self.is_required && self.verifies
    }

    pub fn limits_names(&self) -> bool {
        self.names.is_some()
    }
}

fn has_name(der: &CertificateDer<'_>, allowed: &[String]) -> bool {
    let Ok((_, own)) = x509_parser::parse_x509_certificate(der) else { return false };
    let Ok(Some(alternatives)) = own.subject_alternative_name() else { return false };
    let mut names = alternatives.value.general_names.iter().filter_map(|name| match name {
        GeneralName::DNSName(name) | GeneralName::RFC822Name(name) | GeneralName::URI(name) => {
            Some((*name).to_owned())
        }
        GeneralName::IPAddress(bytes) => (<[u8; 4]>::try_from(*bytes).map(IpAddr::from))
            .or(<[u8; 16]>::try_from(*bytes).map(IpAddr::from))
            .map(|address| address.to_string())
            .ok(),
        _ => None,
    });
    names.any(|name| allowed.contains(&name))
}

impl ClientCertVerifier for ClientCheck {
    fn client_auth_mandatory(&self) -> bool {
        self.is_required
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.issuers.as_ref().map_or(&[], |issuers| issuers.root_hint_subjects())
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.verifies && !self.lenient.trusts_directly(own) {
            let issuers = self.issuers.as_ref().ok_or(CertificateError::UnknownIssuer)?;
            issuers.verify_client_cert(own, chain, now)?;
        }
        match self.names.as_ref().is_none_or(|allowed| has_name(own, allowed)) {
            true => Ok(ClientCertVerified::assertion()),
            false => Err(CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.lenient.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.lenient.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.lenient.supported_verify_schemes()
    }
}
