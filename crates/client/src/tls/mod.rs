//! TLS to brokers, from the `ssl.*` settings.

mod stores;
mod verify;

use std::io;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, ClientConfig, Error as TlsError};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::Failure;
use crate::config::{Config, Result};
pub(crate) use stores::{open as open_store, system_roots};
pub use verify::Verifier;

pub(crate) struct Tls {
    connector: TlsConnector,
    has_certificate: bool,
    /// Stands for every broker's own name.
    server_name: Option<String>,
}

/// Deprecated only for lacking post-quantum key exchange. It builds quickly, with a C compiler alone.
#[allow(deprecated)]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

impl Tls {
    pub fn new(config: &Config) -> Result<Self> {
        for key in ["ssl.engine.factory.class", "security.providers"] {
            if config.text(key)?.is_some_and(|class| !class.ends_with(".DefaultSslEngineFactory")) {
                return Err(config.bad(
                    key,
                    "is Java code, which kafkeel cannot run",
                    "Give the stores as files.",
                ));
            }
        }
        let (mut crypto, key) = (crypto(), "ssl.cipher.suites");
        if let Some(names) = config.list(key)? {
            let name = |suite: rustls::CipherSuite| {
                suite.as_str().unwrap_or_default().replace("TLS13_", "TLS_")
            };
            crypto.cipher_suites.retain(|each| names.contains(&name(each.suite())));
        }
        let enabled = config.list("ssl.enabled.protocols")?;
        let versions = [("TLSv1.2", &rustls::version::TLS12), ("TLSv1.3", &rustls::version::TLS13)];
        let versions = versions.into_iter().filter(|(name, _)| {
            enabled.as_ref().is_none_or(|all| all.iter().any(|each| each == name))
        });
        let versions: Vec<_> = versions.map(|(_, version)| version).collect();

        let verifier = match config.flags.accepts_any_certificate {
            true => Verifier::accepting_all(&crypto),
            false => Verifier::new(stores::roots(config)?, checks_names(config)?, &crypto),
        };
        let keys = stores::keys(config, &crypto)?;
        let builder =
            ClientConfig::builder_with_provider(Arc::new(crypto)).with_protocol_versions(&versions);
        let builder = builder.map_err(|_| {
            let cure = "It has TLSv1.2 and TLSv1.3, with ECDHE and AES-GCM or ChaCha20. Allow one of those.";
            config.error(key, "ssl.enabled.protocols and ssl.cipher.suites allow nothing that kafkeel has", cure)
        })?;
        let has_certificate = !keys.0.is_empty();
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut client = builder.with_client_cert_resolver(Arc::new(keys));
        // Sessions are kept by host name, which several brokers may share.
        client.resumption = Resumption::disabled();
        let server_name = config.flags.server_name.clone();
        Ok(Self { connector: Arc::new(client).into(), has_certificate, server_name })
    }

    pub async fn connect(
        &self,
        host: &str,
        socket: TcpStream,
    ) -> std::result::Result<TlsStream<TcpStream>, Failure> {
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host).to_owned());
        let name = name.map_err(|_| {
            Failure::Tls("its name is not one that a certificate can hold".to_owned())
        })?;
        self.connector
            .connect(name, socket)
            .await
            .map_err(|error| self.explain(&error).unwrap_or_else(|| Failure::Tls(no_tls())))
    }

    /// `None` if the connection merely ended. Under TLS 1.3 a refusal of our certificate comes
    /// only with the first reply.
    pub fn explain(&self, error: &io::Error) -> Option<Failure> {
        use AlertDescription::*;
        let why = match error.get_ref()?.downcast_ref::<TlsError>()? {
            TlsError::General(why) => why.clone(),
            TlsError::InvalidMessage(_) => no_tls(),
            TlsError::AlertReceived(CertificateExpired) => {
                "the broker says that our certificate has expired. Renew the one in the keystore"
                    .to_owned()
            }
            TlsError::AlertReceived(
                BadCertificate | CertificateRequired | CertificateUnknown | UnknownCA,
            ) => self.refusal().to_owned(),
            TlsError::AlertReceived(HandshakeFailure | ProtocolVersion) => NO_AGREEMENT.to_owned(),
            // Kafka 2.8 garbles its alert.
            error @ (TlsError::DecryptError | TlsError::InappropriateMessage { .. }) => {
                format!("{error}. Most likely {}", self.refusal())
            }
            other => other.to_string(),
        };
        Some(Failure::Tls(why))
    }

    /// A broker that refuses a certificate may hang up before its reason reaches us.
    pub fn hung_up(&self) -> Failure {
        Failure::Tls(format!(
            "the connection ended after the handshake. Most likely {}",
            self.refusal()
        ))
    }

    fn refusal(&self) -> &'static str {
        match self.has_certificate {
            true => {
                "the broker refuses our client certificate. It must be in date, and from a CA in the broker's truststore"
            }
            false => "the broker requires a client certificate. Set ssl.keystore.location",
        }
    }
}

/// An old broker whose handshake fails looks like one that speaks no TLS.
fn no_tls() -> String {
    format!(
        "the port does not seem to speak it. Use a TLS listener's port, or set security.protocol to PLAINTEXT or SASL_PLAINTEXT. If the port is right, {NO_AGREEMENT}"
    )
}

const NO_AGREEMENT: &str = "the broker shares no protocol or cipher with us, or wants a client certificate. Check ssl.enabled.protocols, ssl.cipher.suites and ssl.keystore.location";

fn checks_names(config: &Config) -> Result<bool> {
    let key = "ssl.endpoint.identification.algorithm";
    match config.raw(key)?.map(|name| name.to_ascii_lowercase()).as_deref() {
        None | Some("https" | "ldaps") => Ok(true),
        Some("") => Ok(false),
        Some(_) => Err(config.bad(
            key,
            "is unknown",
            "Write https, or nothing at all after the = to skip the host-name check.",
        )),
    }
}
