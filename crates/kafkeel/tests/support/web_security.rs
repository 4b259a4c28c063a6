//! Certificates and a web configuration for `serve`, and clients that speak TLS and log in.
//! It needs openssl.

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::Response;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::PATIENCE;
use super::stores::{SECRET, Stores};

pub const USER: &str = "prometheus";
pub const PASSWORD: &str = SECRET;
pub const FOR_LOOPBACK: &str = "subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1";
/// It ends inside its section, so more keys can follow.
pub const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";

/// The section that lets [`USER`] in.
pub fn users(password: &str, cost: u32) -> String {
    let hash = bcrypt::hash_with_salt(password, cost, fastrand::u128(..).to_be_bytes()).unwrap();
    format!("basic_auth_users:\n  {USER}: {}\n", hash.format_for_version(bcrypt::Version::TwoY))
}

/// A folder with the CA `ca`, the certificate `server`, and a configuration for TLS and a login.
pub struct WebSecurity {
    pub stores: Stores,
    /// The value for `--web.config.file`.
    pub file: String,
}

impl WebSecurity {
    pub fn new() -> Self {
        let stores = Stores::new();
        stores.issue("server", "server", "ca", FOR_LOOPBACK);
        let security = Self { file: stores.path("web.yml"), stores };
        security.configure(&format!("{TLS}{}", users(PASSWORD, 4)));
        security
    }

    /// Replaces the configuration in one step.
    pub fn configure(&self, text: &str) {
        self.stores.write("web.new", text);
        std::fs::rename(self.stores.path("web.new"), &self.file).unwrap();
    }

    /// It trusts the CA, and has neither a login nor a certificate.
    pub fn stranger(&self) -> WebClient {
        WebClient::trusting(&self.stores, "ca")
    }

    pub fn user(&self) -> WebClient {
        self.stranger().with_login(USER, PASSWORD)
    }

    /// The status and the body that [`USER`] gets.
    pub fn get(&self, url: &str) -> Result<(u16, String)> {
        self.user().get(url)
    }
}

/// Each request makes a new connection.
#[derive(Clone, Default)]
pub struct WebClient {
    ca: Option<Certificate<'static>>,
    certificate: Option<ClientCert>,
    headers: Vec<(&'static str, String)>,
}

impl WebClient {
    pub fn trusting(stores: &Stores, ca: &str) -> Self {
        Self { ca: Some(certificate(stores, ca)), ..Self::default() }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn with_login(self, user: &str, password: &str) -> Self {
        let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
        self.with_header("authorization", &format!("Basic {pair}"))
    }

    /// It shows `NAME.crt`.
    pub fn with_certificate(self, stores: &Stores, name: &str) -> Self {
        let key = PrivateKey::from_pem(stores.read(&format!("{name}.key")).as_bytes()).unwrap();
        let certificate = ClientCert::new_with_certs(&[certificate(stores, name)], key);
        Self { certificate: Some(certificate), ..self }
    }

    pub fn request(&self, url: &str) -> Result<Response<ureq::Body>> {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(kafkeel_client::crypto()))
            .root_certs(RootCerts::from(self.ca.clone()))
            .client_cert(self.certificate.clone());
        let config = ureq::Agent::config_builder().tls_config(tls.build()).proxy(None);
        let config = config.http_status_as_error(false).timeout_global(Some(PATIENCE));
        let request = config.build().new_agent().get(url);
        Ok(self
            .headers
            .iter()
            .fold(request, |all, (name, value)| all.header(*name, value))
            .call()?)
    }

    pub fn get(&self, url: &str) -> Result<(u16, String)> {
        let mut reply = self.request(url)?;
        Ok((reply.status().as_u16(), reply.body_mut().with_config().read_to_string()?))
    }

    /// `None` if no reply came, as when the handshake fails.
    pub fn status(&self, url: &str) -> Option<u16> {
        self.request(url).ok().map(|reply| reply.status().as_u16())
    }
}

fn certificate(stores: &Stores, name: &str) -> Certificate<'static> {
    Certificate::from_pem(stores.read(&format!("{name}.crt")).as_bytes()).unwrap()
}
