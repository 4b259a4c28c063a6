//! Whether to believe a broker's certificate.
//!
//! rustls decides, but for three things that Java accepts and Kafka's usual recipes produce: a
//! certificate that is itself in the trust store, one of X.509 version 1, and a host named only
//! by the common name.

use kafkeel_core::words;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{GeneralName, X509Certificate, X509Version};

/// Judges certificates by a trust store.
#[derive(Debug)]
pub struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_names: bool,
    accepts_all: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    let parsed = x509_parser::parse_x509_certificate(der);
    parsed.map(|(_, certificate)| certificate).map_err(|_| CertificateError::BadEncoding.into())
}

/// A broker's own certificate may be in the trust store, and must not vouch for others.
fn may_sign(der: &CertificateDer<'_>) -> bool {
    parse(der).is_ok_and(|each| {
        let signs =
            each.key_usage().is_ok_and(|usage| usage.is_none_or(|it| it.value.key_cert_sign()));
        each.version() == X509Version::V1 || each.is_ca() && signs
    })
}

/// Whether a CA is limited to certain names. rustls holds only alternative names to that limit.
fn is_bound(ca: &X509Certificate<'_>) -> bool {
    !matches!(ca.name_constraints(), Ok(None))
}

impl Verifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        checks_names: bool,
        crypto: &CryptoProvider,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().filter(|der| may_sign(der)).cloned());
        let algorithms = crypto.signature_verification_algorithms;
        Self { trusted, roots, checks_names, accepts_all: false, algorithms }
    }

    /// It believes anyone who holds the key of the certificate that they show.
    pub(super) fn accepting_all(crypto: &CryptoProvider) -> Self {
        Self { accepts_all: true, ..Self::new(Vec::new(), false, crypto) }
    }

    /// Those of the store that may vouch for others.
    pub fn roots(&self) -> RootCertStore {
        self.roots.clone()
    }

    /// Whether it is in date, and either in the store or of version 1 and signed by a CA there.
    pub fn trusts_directly(&self, der: &CertificateDer<'_>) -> bool {
        parse(der).is_ok_and(|own| {
            let is_signed = || own.version() == X509Version::V1 && self.check_signer(&own).is_ok();
            own.validity().is_valid() && (self.trusted.contains(der) || is_signed())
        })
    }

    fn check_chain(
        &self,
        der: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.accepts_all || self.trusted.contains(der) {
            return Ok(());
        }
        let own = parse(der)?;
        let (dates, seconds) = (own.validity(), i64::try_from(now.as_secs()).unwrap_or(i64::MAX));
        if seconds > dates.not_after.timestamp() {
            return refuse(format!(
                "the broker's certificate expired on {}. Have it renewed",
                dates.not_after
            ));
        }
        if seconds < dates.not_before.timestamp() {
            return refuse(format!(
                "the broker's certificate is valid only from {}. Check this machine's clock",
                dates.not_before
            ));
        }
        let checked = match own.version() {
            X509Version::V1 => self.check_signer(&own),
            _ => ParsedCertificate::try_from(der).and_then(|own| {
                verify_server_cert_signed_by_trust_anchor(
                    &own,
                    &self.roots,
                    issuers,
                    now,
                    self.algorithms.all,
                )
            }),
        };
        let is_self_signed = own.issuer() == own.subject();
        checked.or_else(|error| match error {
            Error::InvalidCertificate(CertificateError::ExpiredContext { .. }) => {
                refuse("a certificate in the broker's chain has expired. Have it renewed".to_owned())
            }
            Error::InvalidCertificate(fault)
                if is_self_signed || matches!(fault, CertificateError::UnknownIssuer | CertificateError::BadSignature) =>
            {
                refuse(format!("the broker's certificate is from an unknown CA, {}. Add that CA to the store in ssl.truststore.location", own.issuer()))
            }
            Error::InvalidCertificate(fault) => refuse(format!(
                "the broker's certificate is not acceptable ({fault}). It must be a server's and not a CA's, and signed with SHA-256 or better"
            )),
            other => Err(other),
        })
    }

    /// Version 1 has no extensions to check. Only a trusted certificate may have signed it.
    fn check_signer(&self, own: &X509Certificate<'_>) -> Result<(), Error> {
        let signers = self.trusted.iter().filter(|der| may_sign(der));
        let mut signers = signers.filter_map(|der| parse(der).ok()).filter(|ca| !is_bound(ca));
        let (text, signature) = (own.tbs_certificate.as_ref(), &own.signature_value.data);
        let is_signed = signers.any(|ca| {
            let key = &ca.public_key().subject_public_key.data;
            let mut algorithms = self.algorithms.all.iter();
            ca.subject() == own.issuer()
                && algorithms.any(|each| each.verify_signature(key, text, signature).is_ok())
        });
        is_signed.then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }

    /// Looks at every CA that could be part of the chain, whichever path rustls took.
    fn has_bound_issuer(&self, own: &X509Certificate<'_>, issuers: &[CertificateDer<'_>]) -> bool {
        let Ok(sent) = issuers.iter().map(parse).collect::<Result<Vec<_>, _>>() else {
            return true;
        };
        let has_issued = |ca: &X509Certificate<'_>| {
            sent.iter().chain([own]).any(|each| each.issuer() == ca.subject())
        };
        let mut trusted = self.trusted.iter().filter_map(|der| parse(der).ok());
        sent.iter().any(is_bound) || trusted.any(|ca| is_bound(&ca) && has_issued(&ca))
    }

    fn check_name(
        &self,
        der: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
    ) -> Result<(), Error> {
        let own = parse(der)?;
        let alternatives =
            own.subject_alternative_name().map_err(|_| CertificateError::BadEncoding)?;
        let (mut names, mut addresses) = (Vec::new(), Vec::new());
        for name in alternatives.iter().flat_map(|extension| &extension.value.general_names) {
            match name {
                GeneralName::DNSName(name) => names.push(*name),
                GeneralName::IPAddress(bytes) => {
                    addresses.extend(<[u8; 4]>::try_from(*bytes).map(std::net::IpAddr::from));
                    addresses.extend(<[u8; 16]>::try_from(*bytes).map(std::net::IpAddr::from));
                }
                _ => {}
            }
        }
        if names.is_empty() && !self.has_bound_issuer(&own, issuers) {
            names.extend(
                own.subject().iter_common_name().last().and_then(|name| name.as_str().ok()),
            );
        }
        let is_named = match host {
            ServerName::IpAddress(address) => addresses.contains(&(*address).into()),
            _ => names.iter().any(|name| covers(name, host.to_str().trim_end_matches('.'))),
        };
        if is_named {
            return Ok(());
        }
        let all: Vec<String> = names
            .iter()
            .map(|name| name.to_string())
            .chain(addresses.iter().map(ToString::to_string))
            .collect();
        refuse(format!(
            "the broker's certificate is for {}, and not for {}. Use such a name, or set ssl.endpoint.identification.algorithm= to skip only this check",
            if all.is_empty() { "no host".to_owned() } else { words::list(&all, 4) },
            host.to_str()
        ))
    }
}

fn refuse(why: String) -> Result<(), Error> {
    Err(Error::General(why))
}

/// A star stands for part or all of the first label.
fn covers(name: &str, host: &str) -> bool {
    let (name, host) = (name.to_ascii_lowercase(), host.to_ascii_lowercase());
    let Some((before, after)) = name.split_once('*') else { return name == host };
    let middle = host.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
    !before.contains('.')
        && after.contains('.')
        && middle.is_some_and(|middle| !middle.contains('.'))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_chain(own, issuers, now)?;
        if self.checks_names {
            self.check_name(own, issuers, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let own = parse(own)?;
        let key = &own.public_key().subject_public_key.data;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_valid = schemes
            .flat_map(|(_, all)| *all)
            .any(|each| each.verify_signature(key, message, signed.signature()).is_ok());
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let own = parse(own)?;
        verify_tls13_signature_with_raw_key(
            message,
            &own.public_key().raw.into(),
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_star_never_crosses_a_dot() {
        assert!(
            covers("*.Kafka.test", "b1.kafka.test") && covers("b-*.kafka.test", "b-2.kafka.test")
        );
        for (name, host) in [
            ("*.kafka.test", "a.b.kafka.test"),
            ("*.kafka.test", "kafka.test"),
            ("*", "kafka"),
            ("a.*.test", "a.b.test"),
        ] {
            assert!(!covers(name, host), "{name} {host}");
        }
    }
}
