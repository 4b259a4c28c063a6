//! The server's side of TLS, from `tls_server_config`.

use std::path::Path;
use std::sync::Arc;

use kafkeel_formats::ReadError;
use kafkeel_formats::keystore::{self, Fault, Purpose, Store};
use kafkeel_formats::web_config::{Setting, TlsServerConfig};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::server::NoServerSessionStorage;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{NamedGroup, ServerConfig, SupportedProtocolVersion};
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;

use super::client_certificates::ClientCheck;
use super::files::Files;
use crate::render::shown_path;

type Result<T> = std::result::Result<T, ReadError>;

const VERSIONS: [(&str, Option<&SupportedProtocolVersion>); 4] =
    [("TLS10", None), ("TLS11", None), ("TLS12", Some(&TLS12)), ("TLS13", Some(&TLS13))];
/// Go's suites that a list may name to no effect: those of TLS 1.3, and those that rustls lacks.
const OTHER_SUITES: [&str; 13] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
];
const CURVES: [(&str, NamedGroup); 5] = [
    ("X25519", NamedGroup::X25519),
    ("CurveP256", NamedGroup::secp256r1),
    ("CurveP384", NamedGroup::secp384r1),
    ("CurveP521", NamedGroup::secp521r1),
    ("X25519MLKEM768", NamedGroup::X25519MLKEM768),
];

pub(super) struct Tls {
    pub server: Arc<ServerConfig>,
    pub certificate: CertificateDer<'static>,
    pub clients: Option<Arc<ClientCheck>>,
}

/// As in Go, an empty value is no value.
pub(super) fn given(setting: &Option<Setting>) -> Option<&Setting> {
    setting.as_ref().filter(|text| !text.value.is_empty())
}

impl Tls {
    /// `None` if the section is empty.
    pub fn new(config: &TlsServerConfig, folder: &Path, files: &mut Files) -> Result<Option<Self>> {
        let mut read =
            |name, inline, file, purpose| pem(name, inline, file, purpose, folder, files);
        let chain = read("cert", &config.cert, &config.cert_file, Purpose::Trust)?;
        let key = read("key", &config.key, &config.key_file, Purpose::Keys { password: None })?;
        let roots = read("client_ca", &config.client_ca, &config.client_ca_file, Purpose::Trust)?;
        let mut crypto = kafkeel_client::crypto();
        let clients = ClientCheck::new(config, roots, &crypto)?.map(Arc::new);
        let (Some(chain), Some(key)) = (chain, key) else {
            return refuse_incomplete(config).map(|()| None);
        };
        let (certificate, identity) = identity(chain, key, &crypto)?;
        choose_curves(config, &mut crypto)?;
        choose_suites(config, &mut crypto)?;
        let versions = versions(config)?;
        let builder = ServerConfig::builder_with_provider(Arc::new(crypto));
        let builder = builder.with_protocol_versions(&versions).map_err(|_| {
            let cure = "It has TLS12 and TLS13, with ECDHE and AES-GCM or ChaCha20. Allow one.";
            let blamed = given(&config.max_version).cloned();
            blamed.unwrap_or_else(|| Setting::new(String::new())).error(
                "min_version, max_version and cipher_suites allow nothing that kafkeel has",
                cure,
            )
        })?;
        let builder = match clients.clone() {
            Some(check) => builder.with_client_cert_verifier(check),
            None => builder.with_no_client_auth(),
        };
        let mut server = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        // A resumed session shows no certificate, so it would outlast one that has expired.
        if clients.is_some() {
            server.session_storage = Arc::new(NoServerSessionStorage {});
            server.send_tls13_tickets = 0;
        }
        server.ignore_client_order = config.prefer_server_cipher_suites.unwrap_or(true);
        server.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(Some(Self { server: Arc::new(server), certificate, clients }))
    }

    /// Completes a sentence about a certificate that is out of date.
    pub fn date_fault(&self) -> Option<String> {
        let (_, parsed) = parse_x509_certificate(&self.certificate).ok()?;
        let (dates, now) = (parsed.validity(), ASN1Time::now());
        let expired = (now > dates.not_after).then(|| format!("expired on {}", dates.not_after));
        expired
            .or((now < dates.not_before)
                .then(|| format!("is valid only from {}", dates.not_before)))
    }

    /// What is honoured as written, though it is hardly what was meant.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let dates = self.date_fault().map(|fault| format!("the web server's certificate {fault}"));
        let is_lax = self.clients.as_ref().is_some_and(|check| !check.keeps_strangers_out());
        let lax = "this client_auth_type keeps nobody out. Only RequireAndVerifyClientCert does";
        dates.into_iter().chain(is_lax.then(|| lax.to_owned()))
    }
}

/// The toolkit serves plain HTTP for a section that has only versions, suites or names.
fn refuse_incomplete(config: &TlsServerConfig) -> Result<()> {
    let TlsServerConfig { cert, cert_file, key, key_file, min_version, max_version, .. } = config;
    let texts =
        [cert, cert_file, key, key_file, min_version, max_version, &config.client_auth_type];
    let lists = [&config.cipher_suites, &config.curve_preferences].into_iter().flatten().flatten();
    match texts.into_iter().filter_map(given).chain(lists).next() {
        Some(any) => Err(any.error(
            "tls_server_config lacks a certificate or a key",
            "Give both cert_file and key_file, or remove the section to serve plain HTTP.",
        )),
        None => Ok(()),
    }
}

/// What `NAME` holds or `NAME_file` names, and the setting to blame for it.
fn pem<'a>(
    name: &str,
    inline: &'a Option<Setting>,
    file: &'a Option<Setting>,
    purpose: Purpose<'_>,
    folder: &Path,
    files: &mut Files,
) -> Result<Option<(Store, &'a Setting)>> {
    let (setting, shown, bytes) = match (given(inline), given(file)) {
        (None, None) => return Ok(None),
        (Some(_), Some(file)) => {
            return Err(file.error(format!("both {name} and {name}_file are set"), "Remove one."));
        }
        (Some(text), None) => (text, name.to_owned(), Ok(text.value.clone().into_bytes())),
        // The path would be shown, and may be a key.
        (None, Some(file)) if file.value.contains("-----") || file.value.contains('\n') => {
            let cure = format!("Write {name} for the text itself.");
            return Err(file.error(format!("{name}_file holds text, and not a path"), &cure));
        }
        (None, Some(file)) => {
            let path = folder.join(&file.value);
            let shown = shown_path(&file.value, &path);
            (file, format!("{name}_file ({shown})"), files.read(&path))
        }
    };
    let store = bytes.and_then(|bytes| match (keystore::read(&bytes, None, purpose), purpose) {
        (Err(Fault::Unreadable(why)), _) => Err(why.to_owned()),
        (Err(_), _) => Err("needs a password".to_owned()),
        (Ok(store), Purpose::Trust) if store.certificates.is_empty() => {
            Err("holds no certificate".to_owned())
        }
        (Ok(store), _) => Ok(store),
    });
    let cure = "Give PEM with no password. In a file, a relative path starts from its folder.";
    let store = store.map_err(|why| setting.error(format!("{shown} {why}"), cure))?;
    Ok(Some((store, setting)))
}

/// The server's own certificate, and its chain with its key.
fn identity(
    (chain, chain_setting): (Store, &Setting),
    (mut keys, key_setting): (Store, &Setting),
    crypto: &CryptoProvider,
) -> Result<(CertificateDer<'static>, CertifiedKey)> {
    let key = keys.identities.pop().ok_or_else(|| {
        key_setting.error("this holds no private key", "Give the certificate's key, in PEM.")
    })?;
    let key = crypto.key_provider.load_private_key(key.key).map_err(|_| {
        let cure = "Use RSA of 2048 to 4096 bits, EC on P-256 or P-384, or Ed25519.";
        key_setting.error("the key is of a kind that kafkeel lacks", cure)
    })?;
    let own = chain.certificates.first().cloned().unwrap_or_else(|| Vec::new().into());
    let (_, parsed) = parse_x509_certificate(&own)
        .map_err(|_| chain_setting.error("the certificate is damaged", "Copy it again."))?;
    // rustls would compare them too, but cannot read a certificate of X.509 version 1.
    if key.public_key().is_some_and(|public| public.as_ref() != parsed.public_key().raw) {
        let cure = "Give a pair, with the server's own certificate first in its file.";
        return Err(key_setting.error("the key is not that of the certificate", cure));
    }
    Ok((own, CertifiedKey::new(chain.certificates, key)))
}

fn versions(config: &TlsServerConfig) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let place = |setting: &Option<Setting>, usual: usize| {
        let Some(text) = given(setting) else { return Ok(usual) };
        let found = VERSIONS.iter().position(|(name, _)| *name == text.value);
        found.ok_or_else(|| text.error("this is not a TLS version", "Write TLS12 or TLS13."))
    };
    let range = place(&config.min_version, 0)?..=place(&config.max_version, VERSIONS.len() - 1)?;
    Ok(range.filter_map(|index| VERSIONS[index].1).collect())
}

/// As in Go, the list is for TLS 1.2 alone.
fn choose_suites(config: &TlsServerConfig, crypto: &mut CryptoProvider) -> Result<()> {
    let Some(names) = config.cipher_suites.as_ref().filter(|names| !names.is_empty()) else {
        return Ok(());
    };
    let all = crypto.cipher_suites.clone();
    crypto.cipher_suites.retain(|suite| suite.tls13().is_some());
    for name in names.iter().filter(|name| !OTHER_SUITES.contains(&name.value.as_str())) {
        let suite = all.iter().find(|suite| suite.suite().as_str() == Some(&name.value));
        crypto.cipher_suites.push(*suite.ok_or_else(|| {
            let cure = "Write Go's name, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.";
            name.error("this is not a secure cipher suite", cure)
        })?);
    }
    Ok(())
}

fn choose_curves(config: &TlsServerConfig, crypto: &mut CryptoProvider) -> Result<()> {
    const CURE: &str = "Name X25519, CurveP256 or CurveP384.";
    let Some(names @ [first, ..]) = config.curve_preferences.as_deref() else { return Ok(()) };
    let all = std::mem::take(&mut crypto.kx_groups);
    for name in names {
        let curve = CURVES.iter().find(|(known, _)| *known == name.value);
        let (_, curve) = curve.ok_or_else(|| name.error("this is not a curve", CURE))?;
        crypto.kx_groups.extend(all.iter().find(|group| group.name() == *curve));
    }
    match crypto.kx_groups.is_empty() {
        true => Err(first.error("kafkeel has none of these curves", CURE)),
        false => Ok(()),
    }
}
