//! Turns `--server.tls.*` into a web configuration.

use anyhow::{Result, ensure};
use kafkeel_formats::web_config::{Setting, TlsServerConfig, WebConfig};

use super::security::Security;

/// `None` if the flags ask for no TLS.
pub(super) fn web_config(given: &Security) -> Result<Option<WebConfig>> {
    if !given.enables("server.tls")? {
        return Ok(None);
    }
    let file = |flag| given.value(flag).map(|path| Setting::new(path.to_owned()));
    let mut tls = TlsServerConfig::default();
    (tls.cert_file, tls.key_file) = (file("server.tls.cert-file"), file("server.tls.key-file"));
    ensure!(
        tls.cert_file.is_some() && tls.key_file.is_some(),
        "--server.tls.enabled needs --server.tls.cert-file and --server.tls.key-file"
    );
    // The charts name a CA whether or not clients are checked.
    if given.is_on("server.tls.mutual-auth-enabled") {
        tls.client_auth_type = Some(Setting::new("RequireAndVerifyClientCert".to_owned()));
        tls.client_ca_file = file("server.tls.ca-file");
        ensure!(
            tls.client_ca_file.is_some(),
            "--server.tls.mutual-auth-enabled needs --server.tls.ca-file"
        );
    }
    let mut config = WebConfig::default();
    config.tls_server_config = Some(tls);
    Ok(Some(config))
}
