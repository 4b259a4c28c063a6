//! The web configuration of Prometheus's exporter toolkit: TLS, logins and headers, in YAML.
//!
//! It holds keys and hashes, so no error quotes a value and nothing here can be printed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_saphyr::{Error, Spanned};

use crate::ReadError;
use crate::text::Text;

/// A value, and the line that it begins on. A value that comes from a flag has no line.
#[derive(Clone, Deserialize)]
#[serde(from = "Spanned<T>")]
#[non_exhaustive]
pub struct Setting<T = String> {
    pub value: T,
    pub line: Option<usize>,
}

impl<T> Setting<T> {
    pub fn new(value: T) -> Self {
        Self { value, line: None }
    }

    /// The caller adds the file's name.
    pub fn error(&self, cause: impl Into<String>, cure: &str) -> ReadError {
        ReadError { line: self.line, ..ReadError::new(cause, cure) }
    }
}

impl<T> From<Spanned<T>> for Setting<T> {
    fn from(spanned: Spanned<T>) -> Self {
        Self { value: spanned.value, line: usize::try_from(spanned.referenced.line()).ok() }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WebConfig {
    pub tls_server_config: Option<TlsServerConfig>,
    pub http_server_config: Option<HttpServerConfig>,
    pub basic_auth_users: Option<BTreeMap<String, Setting>>,
    pub rate_limit: Option<RateLimit>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TlsServerConfig {
    pub cert: Option<Setting>,
    pub cert_file: Option<Setting>,
    pub key: Option<Setting>,
    pub key_file: Option<Setting>,
    pub client_ca: Option<Setting>,
    pub client_ca_file: Option<Setting>,
    pub client_auth_type: Option<Setting>,
    pub client_allowed_sans: Option<Setting<Vec<String>>>,
    pub min_version: Option<Setting>,
    pub max_version: Option<Setting>,
    pub cipher_suites: Option<Vec<Setting>>,
    pub prefer_server_cipher_suites: Option<bool>,
    pub curve_preferences: Option<Vec<Setting>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpServerConfig {
    pub http2: Option<bool>,
    pub headers: Option<BTreeMap<String, Option<Setting>>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RateLimit {
    pub interval: Option<Setting>,
    pub burst: Option<u32>,
}

/// As in the toolkit, an unknown key is an error and an empty file sets nothing.
pub fn read(bytes: &[u8]) -> Result<WebConfig, ReadError> {
    let text = Text::open(bytes).and_then(Text::into_string).map_err(|error| ReadError {
        cure: "Give a YAML file, saved as UTF-8.".to_owned(),
        ..error
    })?;
    serde_saphyr::from_str::<Option<WebConfig>>(&text).map(Option::unwrap_or_default).map_err(
        |error| {
            let line = error.location().and_then(|at| usize::try_from(at.line()).ok());
            ReadError { line: line.filter(|line| *line > 0), ..reworded(error.without_snippet()) }
        },
    )
}

/// The library's own messages quote the file.
fn reworded(error: &Error) -> ReadError {
    const SHAPE: &str = "Write each setting as `name: value`, with a space after the colon, and \
        indent it with spaces under its section.";
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            let is_name = field.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
            let key = if is_name { field.as_str() } else { "this key" };
            let cure = format!(
                "Check its spelling and indentation. The keys here are {}.",
                expected.join(", ")
            );
            ReadError::new(format!("{key} is not a setting in this place"), cure)
        }
        Error::DuplicateMappingKey { .. } => {
            ReadError::new("a key is given twice", "Remove one of them.")
        }
        Error::MultipleDocuments { .. } => {
            ReadError::new("the file holds several YAML documents", "Remove the --- between them.")
        }
        Error::NullIntoString { .. } => {
            ReadError::new("a value is missing", "Give one, or remove the line.")
        }
        Error::InvalidScalar { ty, .. } => ReadError::new(
            format!("the value is not a valid {ty}"),
            "A switch takes true or false, and burst takes a whole number.",
        ),
        Error::Unexpected { .. } | Error::SerdeInvalidType { .. } => {
            ReadError::new("a section, a list or a single value stands in the wrong place", SHAPE)
        }
        _ => ReadError::new("this is not valid YAML", SHAPE),
    }
}
