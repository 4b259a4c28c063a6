//! Turns `--sasl.*` and `--tls.*` into the client's settings.

use anyhow::{Context, Result, bail, ensure};
use kafkeel_client::{Config, Flags};
use kafkeel_formats::jaas::Login;

use super::security::Security;
use crate::render;

type Settings = Vec<(&'static str, String)>;

/// `None` if the flags ask for neither TLS nor a login.
pub(super) fn client_config(given: &Security) -> Result<Option<Config>> {
    let (has_sasl, has_tls) = (given.enables("sasl")?, given.enables("tls")?);
    let protocol = match (has_sasl, has_tls) {
        (false, false) => return Ok(None),
        (false, true) => "SSL",
        (true, false) => "SASL_PLAINTEXT",
        (true, true) => "SASL_SSL",
    };
    let (mut settings, mut flags) =
        (vec![("security.protocol", protocol.into())], Flags::default());
    if has_tls {
        add_tls(given, &mut settings, &mut flags)?;
    }
    if has_sasl {
        add_login(given, &mut settings, &mut flags)?;
    }
    Ok(Some(Config::from_flags(settings, flags)))
}

fn add_tls(given: &Security, settings: &mut Settings, flags: &mut Flags) -> Result<()> {
    ensure!(
        given.value("tls.cert-file").is_some() == given.value("tls.key-file").is_some(),
        "give both --tls.cert-file and --tls.key-file, or neither"
    );
    for (flag, key, label) in [
        ("tls.ca-file", "ssl.truststore.certificates", "CERTIFICATE"),
        ("tls.cert-file", "ssl.keystore.certificate.chain", "CERTIFICATE"),
        ("tls.key-file", "ssl.keystore.key", "PRIVATE KEY"),
    ] {
        let Some(path) = given.value(flag) else { continue };
        ensure!(!path.contains("-----"), "--{flag} takes the path of a file, and not its text");
        let shown = render::shown_path(path, path.as_ref());
        let text = std::fs::read(path).with_context(|| format!("cannot read --{flag} {shown}"))?;
        let text = String::from_utf8_lossy(&text).into_owned();
        // An empty file must not widen the trust to every public CA.
        ensure!(
            text.contains(&format!("{label}-----")),
            "--{flag} {path} holds no {} in PEM. For another kind of store, use --command-config",
            label.to_lowercase()
        );
        settings.push((key, text));
    }
    flags.server_name = given.value("tls.server-name").map(str::to_owned);
    flags.accepts_any_certificate = given.is_on("tls.insecure-skip-tls-verify");
    if flags.accepts_any_certificate {
        render::note(
            "with --tls.insecure-skip-tls-verify, anyone on the way can pass for a broker. \
             Give --tls.ca-file in its place",
        );
    }
    Ok(())
}

fn add_login(given: &Security, settings: &mut Settings, flags: &mut Flags) -> Result<()> {
    let needed = |flag: &str, variable: Option<&str>| {
        let inherited = variable.and_then(|name| std::env::var(name).ok());
        let value = given.value(flag).map(str::to_owned).or(inherited);
        let or = variable.map(|name| format!(", or the variable {name}")).unwrap_or_default();
        value
            .filter(|text| !text.is_empty())
            .with_context(|| format!("this login needs --{flag}{or}"))
    };
    let user = || needed("sasl.username", None);
    let password = || needed("sasl.password", Some("SASL_USER_PASSWORD"));
    let pair = || anyhow::Ok(vec![("username", user()?), ("password", password()?)]);
    let named = given.value("sasl.mechanism").unwrap_or("plain").to_lowercase().replace('-', "");
    let (mechanism, module, options) = match named.as_str() {
        "plain" => ("PLAIN", "PlainLoginModule", pair()?),
        "scramsha256" | "sha256" => ("SCRAM-SHA-256", "ScramLoginModule", pair()?),
        "scramsha512" | "sha512" => ("SCRAM-SHA-512", "ScramLoginModule", pair()?),
        "oauthbearer" => {
            let url = needed("sasl.oauthbearer-token-url", Some("SASL_OAUTHBEARER_TOKEN_URL"))?;
            settings.push(("sasl.oauthbearer.token.endpoint.url", url));
            let options = vec![("clientId", user()?), ("clientSecret", password()?)];
            ("OAUTHBEARER", "OAuthBearerLoginModule", options)
        }
        "awsiam" => {
            let handler = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
            settings.push(("sasl.login.callback.handler.class", handler.to_owned()));
            flags.aws_region = given.value("sasl.aws-region").map(str::to_owned);
            ("OAUTHBEARER", "OAuthBearerLoginModule", Vec::new())
        }
        "gssapi" => {
            ensure!(
                given.value("sasl.kerberos-auth-type") == Some("keytabAuth"),
                "kafkeel does not log in to Kerberos with a password.\n\
                 Give --sasl.kerberos-auth-type=keytabAuth and --sasl.keytab-path."
            );
            settings.push(("sasl.kerberos.service.name", needed("sasl.service-name", None)?));
            flags.krb5_file = given.value("sasl.kerberos-config-path").map(Into::into);
            let keytab = needed("sasl.keytab-path", None)?;
            // With no name, the library takes the keytab's first.
            let principal = user().ok().map(|user| match given.value("sasl.realm") {
                Some(realm) if !user.contains('@') => ("principal", format!("{user}@{realm}")),
                _ => ("principal", user),
            });
            let options = [("useKeyTab", "true".to_owned()), ("keyTab", keytab)];
            ("GSSAPI", "Krb5LoginModule", options.into_iter().chain(principal).collect())
        }
        _ => bail!(
            "--sasl.mechanism must be plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi"
        ),
    };
    if given.switch("sasl.handshake") == Some(false) {
        render::note("the SASL handshake is always made, since Kafka's brokers expect it");
    }
    settings.push(("sasl.mechanism", mechanism.to_owned()));
    let options = options.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    flags.login = Some(Login { module: module.to_owned(), options });
    Ok(())
}
