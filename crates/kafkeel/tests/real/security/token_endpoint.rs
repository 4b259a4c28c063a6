//! An OAuth token endpoint on loopback, for the client `ops`. It signs with RS256.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use serde_json::json;

use crate::support::stores::{SECRET, Stores};

/// The life of a token with the scope `brief`.
const BRIEF_SECONDS: i64 = 6;

#[derive(Clone)]
pub struct TokenEndpoint {
    pub url: String,
    /// Where brokers find its public key.
    pub keys_url: String,
    key_file: String,
    brief_tokens: Arc<AtomicUsize>,
}

impl TokenEndpoint {
    pub fn start(stores: &Stores) -> Self {
        stores.openssl("genrsa -out tokens.key 2048");
        let modulus = stores.openssl("rsa -in tokens.key -noout -modulus");
        let digits = modulus.trim().trim_start_matches("Modulus=");
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let modulus = BASE64_URL.encode(Vec::from_iter((0..digits.len()).step_by(2).map(byte)));
        let key = json!({"kty": "RSA", "kid": "1", "n": modulus, "e": "AQAB"});
        stores.write("jwks.json", &json!({"keys": [key]}).to_string());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Self {
            url: format!("http://{}/token", listener.local_addr().unwrap()),
            keys_url: format!("file:{}", stores.path("jwks.json")),
            key_file: stores.path("tokens.key"),
            brief_tokens: Arc::default(),
        };
        let server = endpoint.clone();
        thread::spawn(move || listener.incoming().for_each(|each| server.answer(&each.unwrap())));
        endpoint
    }

    pub fn brief_tokens(&self) -> usize {
        self.brief_tokens.load(Ordering::Relaxed)
    }

    pub fn token(&self, audience: &str, seconds: i64) -> String {
        let now = jiff::Timestamp::now().as_second();
        let claims =
            json!({"sub": "ops", "iss": "test", "aud": audience, "iat": now, "exp": now + seconds});
        let parts = [json!({"alg": "RS256", "kid": "1"}), claims];
        let text = parts.map(|part| BASE64_URL.encode(part.to_string())).join(".");
        let mut openssl = Command::new("openssl");
        openssl.args(["dgst", "-sha256", "-sign", &self.key_file]);
        let mut signer = openssl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        signer.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        format!("{text}.{}", BASE64_URL.encode(signer.wait_with_output().unwrap().stdout))
    }

    fn answer(&self, mut stream: &TcpStream) {
        let mut request = BufReader::new(stream);
        let lines = request.by_ref().lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let header = |name: &str| {
            let mut all = head.iter().filter_map(|line| line.split_once(": "));
            all.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
        };
        let mut form = String::new();
        let length = header("content-length").parse().unwrap_or(0);
        request.take(length).read_to_string(&mut form).unwrap();

        let credentials = BASE64_STANDARD.encode(format!("ops:{SECRET}"));
        let is_known = header("authorization") == format!("Basic {credentials}");
        let (status, body) = if !is_known || !form.contains("grant_type=client_credentials") {
            ("401 Unauthorized", json!({"error": "invalid_client", "error_description": SECRET}))
        } else if form.contains("scope=brief") {
            self.brief_tokens.fetch_add(1, Ordering::Relaxed);
            ("200 OK", json!({"access_token": self.token("kafka", BRIEF_SECONDS)}))
        } else {
            let audience = if form.contains("scope=other") { "other" } else { "kafka" };
            ("200 OK", json!({"access_token": self.token(audience, 3600), "expires_in": 3600}))
        };
        let length = body.to_string().len();
        // The client may have been ended meanwhile.
        let _ = write!(
            stream,
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
    }
}
