//! A web configuration that cannot be honoured stops `serve` before it listens.

use crate::support::web_security::{TLS, WebSecurity, users};
use crate::support::{Run, command};

#[test]
#[ignore = "needs openssl"]
fn each_fault_is_told_with_its_line_and_no_secret() {
    let security = WebSecurity::new();
    let stores = &security.stores;
    stores.openssl("pkcs8 -topk8 -in server.key -passout pass:hunter2 -out locked.key");
    let tls = |line: &str| format!("{TLS}  {line}\n");
    let user = |line: &str| format!("basic_auth_users:\n  {line}\n");
    let header = |line: &str| format!("http_server_config:\n  headers:\n    {line}\n");
    for (text, wanted) in [
        ("tls_config:\n  a: hunter2".to_owned(), "line 1: tls_config is not a setting"),
        ("hunter2".to_owned(), "line 1: a section, a list or a single value"),
        (user("a: \"hunter2"), "this is not valid YAML"),
        (user("a: hunter2"), "line 2: the password is not a bcrypt hash"),
        (user("a:"), "line 2: a value is missing"),
        (user("a:hunter2"), "line 2: a section"),
        (user("a: hunter2\n  a: hunter2"), "line 3: a key is given twice"),
        (users("a", 4).replace("$04$", "$31$"), "line 2: the hash has the cost 31"),
        (format!("{TLS}---\n{}", users("a", 4)), "several YAML documents"),
        (TLS.replace("  key_file: server.key\n", ""), "line 2: tls_server_config lacks"),
        ("tls_server_config:\n  min_version: TLS13".to_owned(), "line 2: tls_server_config lacks"),
        (TLS.replace("server.crt", "none.crt"), "none.crt) cannot be read"),
        (TLS.replace("server.crt", "server.key"), "server.key) holds no certificate"),
        (TLS.replace("server.key", "server.crt"), "line 3: this holds no private key"),
        (TLS.replace("server.key", "ca.key"), "line 3: the key is not that of the certificate"),
        (TLS.replace("server.key", "locked.key"), "locked.key) needs a password"),
        (TLS.replace("server.key", "-----BEGIN hunter2"), "line 3: key_file holds text"),
        (TLS.replace("server.key", &"hunter2/".repeat(8)), "line 3: key_file (<not shown"),
        (tls("key: hunter2"), "line 3: both key and key_file"),
        (tls("client_ca_file: ca.crt"), "line 4: a client CA is given, but no client_auth_type"),
        (tls("client_auth_type: RequireAndVerifyClientCert"), "line 4: there is no CA"),
        (tls("client_auth_type: required"), "line 4: client_auth_type is unknown"),
        (tls("client_allowed_sans: [a]"), "line 4: client_allowed_sans keeps nobody out"),
        (tls("client_allowed_sans: []"), "line 4: an empty client_allowed_sans"),
        (tls("min_version: 1.3"), "line 4: this is not a TLS version"),
        (tls("max_version: TLS11"), "line 4: min_version, max_version and cipher_suites"),
        (tls("cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]"), "line 4: this is not a secure"),
        (tls("curve_preferences: [CurveP521]"), "line 4: kafkeel has none of these curves"),
        (header("Server: hunter2"), "line 3: this header cannot be set"),
        (header("X-Frame-Options: hunter2"), "line 3: X-Frame-Options cannot have this value"),
        ("rate_limit:\n  interval: 1s".to_owned(), "line 2: a rate_limit with no burst"),
        ("rate_limit:\n  interval: 5\n  burst: 1".to_owned(), "line 2: interval is not a time"),
    ] {
        security.configure(&text);
        // The port is out of range, so a file that passes ends the run too.
        let mut serve = command(&["serve", "-b", "127.0.0.1:1", "--listen=:70000"]);
        let run = Run::of(serve.args(["--no-history", "--web.config.file", &security.file]));
        let is_told = run.stderr.contains(wanted) && run.stderr.contains(&security.file);
        assert!(run.code == 3 && is_told && !run.stderr.contains("hunter2"), "{text}\n{run:#?}");
    }
}
