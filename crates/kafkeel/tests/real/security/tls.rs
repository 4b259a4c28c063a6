//! Which brokers are believed, and which stores open.

use super::cases::{Case, Secured, fails, works};
use super::listeners::Listeners;
use crate::cluster::{Cluster, Topic};
use crate::support::Run;
use crate::support::stores::{FOR_LOCALHOST, IS_CA, Stores};

const SSL: &str = "security.protocol=SSL";
const TRUST: &str = "ssl.truststore.location=trust.jks";
const ANY_NAME: &str = "ssl.endpoint.identification.algorithm=";
const PASSWORD: &str = "ssl.keystore.password=store-hunter2";
const PEM_KEYS: &str = "ssl.keystore.type=PEM";
const KEY_PASSWORD: &str = "ssl.key.password=key-hunter2";
const NO_NAMES: &str = "basicConstraints=CA:FALSE";

#[test]
#[ignore = "needs Java, Maven and openssl"]
fn tls_files_work_and_fail_as_they_do_for_kafkas_own_tool() {
    let stores = Stores::new();
    make_client_stores(&stores);
    let listeners = listeners(&stores);
    let topic = Topic { name: "orders", replicas: "1", min_isr: None };
    let secured = Secured { cluster: Cluster::up(&listeners.spec(), &[topic]), listeners, stores };
    let cases =
        [brokers(), trust_stores(&secured.stores), key_stores(&secured.stores), wrong_ports()];
    secured.judge(&Vec::from_iter(cases.into_iter().flatten()), &[]);

    // Their CA is limited to other names, which a common name must not get round.
    for (listener, error) in [("bound", "not for localhost"), ("boundold", "unknown CA")] {
        let run = secured.kafkeel(listener, &[SSL, TRUST], &["health"]);
        assert!(run.code == 3 && run.stderr.contains(error), "{run:#?}");
    }
    // Only some releases of Java can read PBES2.
    let pbes2 = [SSL, TRUST, PEM_KEYS, "ssl.keystore.location=pbes2.pem", KEY_PASSWORD];
    let run = secured.kafkeel("mutual", &pbes2, &["health"]);
    assert_eq!(run.code, 0, "{run:#?}");

    let mut system = secured.command("system.properties", &[SSL], &["health"]);
    system.args(["-b", &secured.listeners.address("tls")]).env("SSL_CERT_FILE", "ca.crt");
    assert_eq!(Run::of(&mut system).code, 0);

    super::exporter_flags::check_certificates(&secured);
}

fn make_client_stores(stores: &Stores) {
    let own = "-keystore client.p12 -storetype PKCS12 -storepass store-hunter2 -alias client";
    stores.keytool(&format!("-genkeypair {own} -keyalg RSA -dname CN=client"));
    stores.keytool(&format!("-certreq {own} -file client.csr"));
    stores.sign("client", "ca", "extendedKeyUsage=clientAuth");
    stores.join("client.chain", &["client.crt", "ca.crt"]);
    stores.keytool(&format!("-importcert {own} -noprompt -file client.chain"));
    for (file, store, key) in [
        ("client.jks", "store-hunter2", "store-hunter2"),
        ("two-passwords.jks", "store-hunter2", "key-hunter2"),
        ("umlaut.jks", "ü€-hunter2", "ü€-hunter2"),
    ] {
        stores.keytool(&format!(
            "-importkeystore -srckeystore client.p12 -srcstorepass store-hunter2 -srcalias client \
             -destkeystore {file} -deststoretype JKS -deststorepass {store} -destkeypass {key}"
        ));
    }
    for (file, kind) in [("trust.jks", "JKS"), ("trust.p12", "PKCS12")] {
        stores.keytool(&format!(
            "-importcert -noprompt -file ca.crt -keystore {file} -storetype {kind} -storepass trust-hunter2"
        ));
    }
    stores.openssl("pkcs12 -in client.p12 -passin pass:store-hunter2 -nodes -nocerts -out bag");
    stores.openssl("pkcs8 -topk8 -in bag -nocrypt -out client.key");
    for (file, cipher) in [("3des.key", "-v1 PBE-SHA1-3DES"), ("pbes2.key", "-v2 aes-256-cbc")] {
        stores.openssl(&format!(
            "pkcs8 -topk8 -in bag {cipher} -passout pass:key-hunter2 -out {file}"
        ));
    }
    stores.join("3des.pem", &["3des.key", "client.chain"]);
    stores.join("pbes2.pem", &["pbes2.key", "client.chain"]);
    stores.issue("stranger", "stranger", "stranger", IS_CA);
    stores.openssl("pkcs12 -export -in stranger.crt -inkey stranger.key -passout pass:store-hunter2 -out stranger.p12");
}

fn listeners(stores: &Stores) -> Listeners {
    stores.issue("tls", "broker", "ca", FOR_LOCALHOST);
    stores.issue("common", "localhost", "ca", NO_NAMES);
    stores.issue_version_1("old", "ca");
    stores.issue("own", "own", "own", FOR_LOCALHOST);
    stores.issue("misnamed", "localhost", "ca", "subjectAltName=DNS:other.test");
    stores.issue("middle", "middle", "ca", IS_CA);
    stores.issue("chained", "broker", "middle", FOR_LOCALHOST);
    stores.issue(
        "client-only",
        "broker",
        "ca",
        &format!("{FOR_LOCALHOST}\nextendedKeyUsage=clientAuth"),
    );
    // Signed by a broker's key, and by a CA that merely bears the name of ours.
    stores.issue("forged", "broker", "own", FOR_LOCALHOST);
    stores.issue_version_1("forgedold", "own");
    stores.issue("namesake", "ca", "namesake", IS_CA);
    stores.issue_version_1("fakeold", "namesake");
    stores.issue(
        "limited",
        "limited",
        "ca",
        &format!("{IS_CA}\nnameConstraints=permitted;DNS:other.test"),
    );
    stores.issue("bound", "localhost", "limited", NO_NAMES);
    stores.issue_version_1("boundold", "limited");
    stores.request("expired", "localhost");
    stores.openssl(
        "pkcs12 -export -in ca.crt -inkey ca.key -name ca -passout pass:ca-hunter2 -out ca.p12",
    );
    stores.keytool(
        "-gencert -keystore ca.p12 -storepass ca-hunter2 -alias ca -infile expired.csr -rfc \
         -outfile expired.crt -startdate -10d -validity 1",
    );

    let mut listeners = Listeners::on_free_ports();
    let mut add = |name, chain: &[&str], more: &[(&str, &str)]| {
        let key = stores.read(&format!("{}.key", chain[0]));
        let chain = String::from_iter(chain.iter().map(|each| stores.read(&format!("{each}.crt"))));
        let own = [
            ("ssl.keystore.type", "PEM"),
            ("ssl.keystore.key", &key),
            ("ssl.keystore.certificate.chain", &chain),
            ("ssl.truststore.location", &stores.path("trust.jks")),
        ];
        listeners.add(name, "SSL", &[&own, more].concat());
    };
    for name in
        ["tls", "common", "old", "own", "misnamed", "expired", "forged", "forgedold", "fakeold"]
    {
        add(name, &[name], &[]);
    }
    add("clientonly", &["client-only"], &[]);
    add("chained", &["chained", "middle"], &[]);
    add("bound", &["bound", "limited"], &[]);
    add("boundold", &["boundold", "limited"], &[]);
    let required = ("ssl.client.auth", "required");
    add("mutual", &["tls"], &[required, ("ssl.enabled.protocols", "TLSv1.3")]);
    add("mutual12", &["tls"], &[required, ("ssl.enabled.protocols", "TLSv1.2")]);
    add("asking", &["tls"], &[("ssl.client.auth", "requested")]);
    listeners
}

fn brokers() -> Vec<Case> {
    let pem = "ssl.truststore.type=PEM";
    let (own, stranger) =
        ("ssl.truststore.location=own.crt", "ssl.truststore.location=stranger.crt");
    let only_12 = "ssl.enabled.protocols=TLSv1.2";
    vec![
        works("tls", &[SSL, TRUST]),
        works(
            "tls",
            &[SSL, TRUST, only_12, "ssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"],
        ),
        works("tls", &[SSL, TRUST, "ssl.cipher.suites=TLS_AES_256_GCM_SHA384"]),
        works("chained", &[SSL, TRUST]),
        works("common", &[SSL, TRUST]),
        works("old", &[SSL, TRUST]),
        works("old", &[SSL, TRUST, only_12]),
        works("own", &[SSL, pem, own]),
        works("misnamed", &[SSL, TRUST, ANY_NAME]),
        fails("misnamed", &[SSL, TRUST], "is for other.test, and not for localhost"),
        fails("misnamed", &[SSL, pem, stranger, ANY_NAME], "unknown CA, CN=ca"),
        fails("tls", &[SSL], "unknown CA, CN=ca"),
        fails("old", &[SSL, pem, stranger], "unknown CA, CN=ca"),
        fails("own", &[SSL, TRUST], "unknown CA, CN=own"),
        fails("fakeold", &[SSL, TRUST], "unknown CA"),
        fails("forged", &[SSL, pem, own], "unknown CA"),
        fails("forgedold", &[SSL, pem, own], "unknown CA"),
        fails("clientonly", &[SSL, TRUST], "It must be a server's"),
        fails("expired", &[SSL, TRUST], "certificate expired on"),
        fails("expired", &[SSL, TRUST, ANY_NAME], "certificate expired on"),
        fails("mutual", &[SSL, TRUST, only_12], "shares no protocol"),
    ]
}

fn trust_stores(stores: &Stores) -> Vec<Case> {
    let (p12, pem) = ("ssl.truststore.location=trust.p12", "ssl.truststore.type=PEM");
    let (right, wrong) =
        ("ssl.truststore.password=trust-hunter2", "ssl.truststore.password=hunter2");
    let inline = format!("ssl.truststore.certificates={}", stores.inline("ca.crt"));
    vec![
        works("tls", &[SSL, TRUST, right]),
        works("tls", &[SSL, p12, right]),
        works("tls", &[SSL, p12, right, "ssl.truststore.type=PKCS12"]),
        works("tls", &[SSL, pem, "ssl.truststore.location=ca.crt"]),
        works("tls", &[SSL, pem, &inline]),
        fails("tls", &[SSL, TRUST, wrong], "ssl.truststore.password is wrong"),
        fails("tls", &[SSL, p12, wrong], "ssl.truststore.password is wrong"),
        fails("tls", &[SSL, p12], "ssl.truststore.password is wrong or missing"),
        fails("tls", &[SSL, "ssl.truststore.location=lost.jks"], "(lost.jks) cannot be read"),
        fails("tls", &[SSL, "ssl.truststore.location="], "is empty"),
        // The CA is there only as part of a key's chain.
        fails(
            "tls",
            &[SSL, "ssl.truststore.location=client.p12", "ssl.truststore.password=store-hunter2"],
            "unknown CA",
        ),
        fails("tls", &[SSL, "ssl.truststore.location=client.jks"], "unknown CA"),
    ]
}

fn key_stores(stores: &Stores) -> Vec<Case> {
    let file = |name: &str| format!("{SSL}\n{TRUST}\nssl.keystore.location={name}");
    let inline = |key: &str| {
        format!(
            "{SSL}\n{TRUST}\n{PEM_KEYS}\nssl.keystore.key={}\nssl.keystore.certificate.chain={}",
            stores.inline(key),
            stores.inline("client.crt")
        )
    };
    let (wrong_store, wrong_key) = ("ssl.keystore.password=hunter2", "ssl.key.password=hunter2");
    vec![
        works("mutual", &[&file("client.jks"), PASSWORD]),
        works("mutual12", &[&file("client.jks"), PASSWORD]),
        works("mutual", &[&file("client.p12"), PASSWORD, "ssl.keystore.type=PKCS12"]),
        works("mutual", &[&file("client.p12"), PASSWORD, "ssl.keystore.type=JKS"]),
        works("mutual", &[&file("two-passwords.jks"), PASSWORD, KEY_PASSWORD]),
        works("mutual", &[&file("umlaut.jks"), r"ssl.keystore.password=\u00fc\u20ac-hunter2"]),
        works("mutual", &[&file("3des.pem"), PEM_KEYS, KEY_PASSWORD]),
        works("mutual", &[&inline("client.key")]),
        works("mutual", &[&inline("3des.key"), KEY_PASSWORD]),
        works("asking", &[SSL, TRUST]),
        works("asking", &[&file("stranger.p12"), PASSWORD]),
        fails("mutual", &[&file("client.jks"), wrong_store], "ssl.keystore.password is wrong"),
        fails("mutual", &[&file("client.p12"), wrong_store], "ssl.keystore.password is wrong"),
        fails("mutual", &[&file("two-passwords.jks"), PASSWORD], "ssl.key.password is wrong"),
        fails("mutual", &[&inline("3des.key"), wrong_key], "ssl.key.password is wrong"),
        fails("mutual", &[&inline("pbes2.key"), wrong_key], "ssl.key.password is wrong"),
        fails("mutual", &[SSL, TRUST], "requires a client certificate"),
        fails("mutual12", &[SSL, TRUST], "a client certificate"),
        fails("mutual", &[&file("stranger.p12"), PASSWORD], "refuses our client certificate"),
    ]
}

fn wrong_ports() -> Vec<Case> {
    vec![
        fails("tls", &["security.protocol=PLAINTEXT"], "the port speaks TLS"),
        fails("plaintext", &[SSL, TRUST], "the port does not seem to speak it"),
    ]
}
