//! The server's certificate and its clients'.

use std::process::{Command, Stdio};

use super::Server;
use crate::support::Run;
use crate::support::stores::IS_CA;
use crate::support::web_security::{FOR_LOOPBACK, TLS, WebClient, WebSecurity};

fn serve(security: &WebSecurity) -> Server {
    Server::start(&["--web.config.file", &security.file])
}

#[test]
#[ignore = "needs openssl"]
fn a_renewed_certificate_is_served_at_once_and_a_bad_one_never() {
    let security = WebSecurity::new();
    let (mut server, stores) = (serve(&security), &security.stores);
    let url = server.at("/metrics");
    assert!(security.get(&url).unwrap().1.contains("kafkeel_up"));
    assert_eq!(WebClient::default().status(&url.replace("https", "http")), None);

    stores.issue("next", "next", "next", IS_CA);
    stores.issue("renewed", "server", "next", FOR_LOOPBACK);
    let answers = || ["ca", "next"].map(|ca| WebClient::trusting(stores, ca).status(&url));
    stores.join("server.crt", &["renewed.crt"]);
    assert_eq!(answers(), [Some(401), None]);
    server.await_note("line 3: the key is not that of the certificate");
    stores.join("server.key", &["renewed.key"]);
    assert_eq!(answers(), [None, Some(401)]);

    stores.write("server.crt", &stores.read("renewed.crt")[..200]);
    assert_eq!(answers(), [None, Some(401)]);
    server.await_note("is damaged or cut off");
    // It lasts no days, so it has expired within a second.
    stores.openssl("x509 -req -in renewed.csr -CA ca.crt -CAkey ca.key -days 0 -out expired.crt");
    let made = jiff::Timestamp::now().as_second();
    crate::support::eventually(|| {
        (jiff::Timestamp::now().as_second() > made).then_some(()).ok_or(())
    });
    stores.join("server.crt", &["expired.crt"]);
    assert_eq!(answers(), [None, Some(401)]);
    server.await_note("the new certificate expired on");
    security.configure("");
    assert_eq!(answers(), [None, Some(401)]);
    server.await_note("would turn off TLS");
}

#[test]
#[ignore = "needs openssl"]
fn each_client_auth_type_admits_whom_it_does_in_go() {
    let security = WebSecurity::new();
    let stores = &security.stores;
    stores.issue("named", "a", "ca", "subjectAltName=URI:spiffe://ops/prometheus");
    stores.issue("unnamed", "prometheus", "ca", "subjectAltName=DNS:other");
    stores.issue("servers", "b", "ca", "extendedKeyUsage=serverAuth");
    stores.issue("foreign", "ca", "foreign", "subjectAltName=URI:spiffe://ops/prometheus");
    let all = ["none", "named", "unnamed", "servers", "foreign"];
    let (ca, sans) = ("client_ca_file: ca.crt", "client_allowed_sans: [spiffe://ops/prometheus]");
    for (kind, lines, admitted) in [
        ("NoClientCert", vec![], &all[..]),
        ("RequestClientCert", vec![], &all),
        ("RequireAnyClientCert", vec![], &all[1..]),
        ("VerifyClientCertIfGiven", vec![ca], &all[..3]),
        ("RequireAndVerifyClientCert", vec![ca], &all[1..3]),
        ("RequireAndVerifyClientCert", vec![ca, "max_version: TLS12"], &all[1..3]),
        ("RequireAndVerifyClientCert", vec!["client_ca_file: foreign.crt"], &all[4..]),
        ("RequireAndVerifyClientCert", vec![ca, sans], &all[1..2]),
        ("VerifyClientCertIfGiven", vec![ca, sans], &all[1..2]),
    ] {
        security.configure(&format!("{TLS}  client_auth_type: {kind}\n  {}", lines.join("\n  ")));
        let server = serve(&security);
        let found = all.into_iter().filter(|name| {
            let client = match *name {
                "none" => security.stranger(),
                name => security.stranger().with_certificate(stores, name),
            };
            client.status(&server.at("/metrics")) == Some(200)
        });
        assert_eq!(Vec::from_iter(found), admitted, "{kind} {lines:?}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssl_gets_only_the_versions_suites_and_curves_of_the_file() {
    const SUITE: &str = "ECDHE-ECDSA-AES256-GCM-SHA384";
    let security = WebSecurity::new();
    let stores = &security.stores;
    let inline = |file| stores.read(file).replace('\n', "\n    ");
    let (cert, key) = (inline("server.crt"), inline("server.key"));
    let start = format!("tls_server_config:\n  cert: |\n    {cert}\n  key: |\n    {key}\n");
    security.configure(&start);
    let server = serve(&security);
    stores.issue_version_1("old", "ca");
    stores.issue("other", "ca", "other", IS_CA);
    stores.issue_version_1("forged", "other");
    let suites =
        "cipher_suites: [TLS_RSA_WITH_AES_128_CBC_SHA, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]";
    let mutual = "client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt";
    for (line, good, bad) in [
        ("min_version: TLS13", "-tls1_3", "-tls1_2"),
        ("max_version: TLS12", "-tls1_2", "-tls1_3"),
        (suites, &format!("-tls1_2 -cipher {SUITE}"), "-tls1_2 -cipher ECDHE+AES128"),
        ("curve_preferences: [CurveP521, CurveP384]", "-groups P-384", "-groups X25519:P-256"),
        // Before OpenSSL 3.2, the usual recipe made certificates of version 1.
        (mutual, "-tls1_2 -cert old.crt -key old.key", "-tls1_2 -cert forged.crt -key forged.key"),
    ] {
        security.configure(&format!("{start}  {line}\n"));
        let connects = |options: &str| {
            let mut client = Command::new("openssl");
            client.args(["s_client", "-connect", server.address()]).args(options.split(' '));
            Run::of(client.current_dir(stores.dir())).code == 0
        };
        assert_eq!([good, bad].map(connects), [true, false], "{line}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn kafka_exporters_flags_serve_tls_too() {
    let security = WebSecurity::new();
    let stores = &security.stores;
    stores.issue("client", "client", "ca", "extendedKeyUsage=clientAuth");
    for (is_mutual, stranger) in [(false, Some(200)), (true, None)] {
        let server = Server::start(&[
            "--server.tls.enabled",
            &format!("--server.tls.ca-file={}", stores.path("ca.crt")),
            &format!("--server.tls.cert-file={}", stores.path("server.crt")),
            &format!("--server.tls.key-file={}", stores.path("server.key")),
            &format!("--server.tls.mutual-auth-enabled={is_mutual}"),
        ]);
        let clients = [security.stranger(), security.stranger().with_certificate(stores, "client")];
        assert_eq!(clients.map(|each| each.status(&server.at("/metrics"))), [stranger, Some(200)]);
    }
}

#[test]
#[ignore = "needs openssl"]
fn no_session_is_resumed_where_clients_show_certificates() {
    let security = WebSecurity::new();
    let stores = &security.stores;
    stores.issue("client", "client", "ca", "extendedKeyUsage=clientAuth");
    let mutual = "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n";
    for (lines, resumes) in [("", true), (mutual, false)] {
        security.configure(&format!("{TLS}{lines}"));
        let server = serve(&security);
        for version in ["-tls1_2", "-tls1_3"] {
            let session = format!("session{version}-{resumes}");
            let is_resumed = |option: &str| {
                let mut client = Command::new("openssl");
                client.args(["s_client", "-connect", server.address(), "-ign_eof", version]);
                client.args(["-cert", "client.crt", "-key", "client.key", option, &session]);
                client.current_dir(stores.dir()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let run = Run::with_input(&mut client, b"GET /healthz HTTP/1.0\r\n\r\n");
                assert!(run.stdout.contains(" 200 OK"), "{run:#?}");
                run.stdout.contains("Reused, ")
            };
            assert!(!is_resumed("-sess_out"));
            let is_offered = stores.dir().join(&session).exists();
            assert_eq!(is_offered && is_resumed("-sess_in"), resumes, "{version}");
        }
    }
}
