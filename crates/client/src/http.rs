//! The little HTTP that kafkeel speaks as a client. It blocks, so it runs on a thread of its own.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::tls;

/// A jmx_exporter's page for 10,000 partitions takes about 20 MB.
const MAX_PAGE_BYTES: u64 = 512 << 20;

/// Follows no redirect, so that credentials go only where they were meant to.
pub(crate) fn agent(
    url: &str,
    roots: Option<Vec<CertificateDer<'static>>>,
    timeout: Duration,
) -> Agent {
    agent_through(None, url, roots, timeout)
}

fn agent_through(
    proxy: Option<Proxy>,
    url: &str,
    roots: Option<Vec<CertificateDer<'static>>>,
    timeout: Duration,
) -> Agent {
    let roots = roots.or_else(|| url.starts_with("https").then(tls::system_roots));
    let roots = roots.iter().flatten();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(tls::crypto()))
        .root_certs(RootCerts::from(roots.map(|root| Certificate::from_der(root).to_owned())));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(proxy);
    config.build().into()
}

/// Hands a page to `read` as it arrives. Like brokers, it is reached without a proxy.
pub async fn get<T: Send + 'static>(
    url: String,
    timeout: Duration,
    read: impl FnOnce(&mut dyn Read) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let fetch = move || {
        let mut reply = agent(&url, None, timeout).get(&url).call().map_err(explain)?;
        if !reply.status().is_success() {
            return Err(format!("it answers HTTP {}", reply.status()));
        }
        read(&mut reply.body_mut().with_config().limit(MAX_PAGE_BYTES).reader())
    };
    tokio::task::spawn_blocking(fetch).await.map_err(|error| error.to_string())?
}

/// Whether `url` is whole, and is HTTP or HTTPS.
pub fn is_url(url: &str) -> bool {
    url.parse::<ureq::http::Uri>().is_ok_and(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|it| !it.is_empty())
    })
}

/// Gives the status of the reply, and no error quotes the URL. A service on the internet is often
/// behind a proxy, so HTTPS goes through the one that the environment names.
pub fn post_json(url: &str, body: &str, timeout: Duration) -> Result<u16, String> {
    let proxy = Proxy::try_from_env().filter(|_| url.starts_with("https"));
    let request = agent_through(proxy, url, None, timeout).post(url);
    let reply = request.content_type("application/json").send(body).map_err(explain)?;
    Ok(reply.status().as_u16())
}

/// Some of the library's own messages quote the URL, which may hold a password.
pub(crate) fn explain(error: ureq::Error) -> String {
    match error {
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => "it is not a valid URL".to_owned(),
        ureq::Error::Io(error) => error.to_string(),
        ureq::Error::Timeout(_) => "it did not answer in time".to_owned(),
        other => other.to_string(),
    }
}

/// A URL without its credentials and query, or any setting that has run into it, fit to be shown.
pub fn shown(url: &str) -> String {
    let has_scheme = |at: &usize| url[..*at].chars().all(|c| c.is_ascii_alphabetic());
    let (scheme, rest) = url.split_at(url.find("://").filter(has_scheme).map_or(0, |at| at + 3));
    let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    // The @ may then be in the middle of a secret.
    if credentials.contains(['?', '#', '=', ' ', '/']) {
        return format!("{scheme}…");
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-{}+[]".contains(c);
    let host = rest.split(|c| !is_plain(c) && c != ':').next().unwrap_or_default();
    let path = rest[host.len()..].split(|c| !is_plain(c) && c != '/').next().unwrap_or_default();
    format!("{scheme}{host}{path}")
}

#[cfg(test)]
mod tests {
    use super::shown;

    #[test]
    fn no_part_of_a_secret_is_shown() {
        for (url, expected) in [
            ("http://[::1]:9405/metrics", "http://[::1]:9405/metrics"),
            ("https://ops:hun@ter2@idp:8443/token?key=hunter2", "https://idp:8443/token"),
            ("https://idp/token?key=hun@ter2", "https://…"),
            ("ops:hunter2@idp/?back=https://x", "idp/"),
            ("https://idp/tokenclient.secret:hunter2", "https://idp/tokenclient.secret"),
            ("https://idp/token clientSecret=hunter2", "https://idp/token"),
        ] {
            assert_eq!(shown(url), expected);
        }
    }
}
