//! `serve` with the flags that Strimzi and the Helm charts give kafka_exporter.

use super::cases::Secured;
use super::token_endpoint::TokenEndpoint;
use crate::support::served::get;
use crate::support::stores::SECRET;
use crate::support::{Running, command, eventually};

/// As the chart of prometheus-community begins, and then with `tls.mountPath`.
const CHART: &str = "--verbosity=0 --log.enable-sarama --kafka.version=2.0.0 --tls.enabled";
const CLIENT: &str = "--tls.cert-file=exporter.crt --tls.key-file=exporter.key";

/// The listeners are those of `tls.rs`.
pub fn check_certificates(secured: &Secured) {
    secured.stores.issue("exporter", "exporter", "ca", "extendedKeyUsage=clientAuth");
    secured.stores.join("cluster-ca.crt", &["stranger.crt", "ca.crt"]);
    let strimzi = format!(
        "--group.filter=.* --topic.filter=.* --tls.enabled --tls.ca-file=cluster-ca.crt {CLIENT} \
         --offset.show-all --verbosity=0 --kafka.version=4.1.0"
    );
    let older_strimzi = format!("{strimzi} --log.level=info --no-sasl.handshake");
    let trusting = format!("{CHART} --tls.ca-file=ca.crt");
    let renamed = format!("{trusting} {CLIENT} --tls.server-name=other.test");
    let credulous = format!("{CHART} --tls.insecure-skip-tls-verify");
    for (listener, flags, error) in [
        ("mutual", &strimzi, None),
        ("mutual12", &older_strimzi, None),
        ("misnamed", &renamed, None),
        ("forged", &credulous, None),
        ("expired", &credulous, None),
        ("mutual", &trusting, Some("client certificate")),
        ("misnamed", &trusting, Some("not for localhost")),
        ("tls", &renamed, Some("not for other.test")),
        ("forged", &trusting, Some("unknown CA")),
    ] {
        check(secured, listener, &Vec::from_iter(flags.split(' ')), error);
    }
}

/// The listeners are those of `sasl.rs`.
pub fn check_logins(secured: &Secured, endpoint: &TokenEndpoint) {
    let login = |password: &str, mechanism: &str, url: &str| {
        format!(
            "{CHART} --tls.ca-file=ca.crt --sasl.enabled --sasl.username=ops \
             --sasl.password={password} --sasl.mechanism={mechanism} \
             --sasl.oauthbearer-token-url={url}"
        )
    };
    for (flags, error) in [
        (login(SECRET, "scram-sha512", ""), None),
        (login(SECRET, "scram-sha256", "") + " --sasl.handshake=false", None),
        // The password is in the environment.
        (login("", "plain", ""), None),
        (login(SECRET, "oauthbearer", &endpoint.url), None),
        (login("not-hunter2", "scram-sha512", ""), Some("Check username and password")),
    ] {
        check(secured, "sasl", &Vec::from_iter(flags.split(' ')), error);
    }
    let odd = format!("--sasl.password={SECRET} ü;=\"");
    check(secured, "plain", &["--sasl.enabled", "--sasl.username=odd", &odd], None);
}

/// Waits for the topic's series, or for `/readyz` to give `error`.
#[track_caller]
fn check(secured: &Secured, listener: &str, flags: &[&str], error: Option<&str>) {
    let mut serve =
        command(&["serve", "--kafka-exporter", "--no-history", "--request-timeout=30s"]);
    serve.args(["--web.listen-address=127.0.0.1:0", "--interval=200ms"]).args(flags);
    serve.arg(format!("--kafka.server={}", secured.listeners.address(listener)));
    let mut running =
        Running::of(serve.current_dir(secured.stores.dir()).env("SASL_USER_PASSWORD", SECRET));
    let url = running.url();
    let (path, wanted) = match error {
        None => ("metrics", r#"kafka_topic_partitions{topic="orders"} 1"#),
        Some(error) => ("readyz", error),
    };
    eventually(|| {
        let (text, reason) = (get(&format!("{url}/{path}")), get(&format!("{url}/readyz")));
        text.unwrap().1.contains(wanted).then_some(()).ok_or((listener, flags, reason))
    });
    running.skip_what_is_printed();
    let shown = running.seen.concat() + &get(&format!("{url}/api/v1/status")).unwrap().1;
    assert!(!shown.contains(SECRET), "{shown}");
}
