//! What a web configuration asks for, checked and ready for use.

use std::path::{Path, PathBuf};

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use kafkeel_formats::ReadError;
use kafkeel_formats::web_config::{self, Setting, WebConfig};

use super::files::Files;
use super::logins::Users;
use super::rate_limit::RateLimit;
use super::tls::Tls;

/// The toolkit's list, and the values that it allows if not all.
const HEADERS: [(&str, &[&str]); 5] = [
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

/// Where the web configuration comes from.
pub enum Origin {
    File(PathBuf),
    /// With no such flag it is empty, which means plain HTTP for everyone.
    Flags(Box<WebConfig>),
}

impl Origin {
    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Flags(_) => "--server.tls.*".to_owned(),
        }
    }
}

pub(super) struct Policy {
    pub tls: Option<Tls>,
    pub users: Users,
    pub headers: HeaderMap,
    pub rate_limit: Option<RateLimit>,
}

impl Policy {
    pub fn load(origin: &Origin, files: &mut Files) -> Result<Self, ReadError> {
        let policy = match origin {
            Origin::Flags(config) => Self::new(config, Path::new(""), files),
            Origin::File(path) => (files.read(path))
                .map_err(|why| Setting::new(()).error(why, "Check the path of --web.config.file."))
                .and_then(|bytes| web_config::read(&bytes))
                .and_then(|config| Self::new(&config, path.parent().unwrap_or(path), files)),
        };
        policy.map_err(|error| ReadError { file: origin.name(), ..error })
    }

    /// Relative paths start from `folder`.
    fn new(config: &WebConfig, folder: &Path, files: &mut Files) -> Result<Self, ReadError> {
        let tls = config.tls_server_config.as_ref().map(|tls| Tls::new(tls, folder, files));
        let users = config.basic_auth_users.as_ref().map(Users::new);
        let headers = config.http_server_config.iter().flat_map(|http| &http.headers).flatten();
        let headers = headers.filter_map(|(name, value)| {
            value.as_ref().filter(|text| !text.value.is_empty()).map(|text| header(name, text))
        });
        Ok(Self {
            tls: tls.transpose()?.flatten(),
            users: users.transpose()?.unwrap_or_default(),
            headers: headers.collect::<Result<_, _>>()?,
            rate_limit: config.rate_limit.as_ref().map(RateLimit::new).transpose()?.flatten(),
        })
    }

    /// Each way of keeping strangers out, and whether it is in use.
    pub fn protections(&self) -> [(&'static str, bool); 4] {
        let clients = self.tls.as_ref().and_then(|tls| tls.clients.as_deref());
        [
            ("TLS", self.tls.is_some()),
            ("logins", !self.users.is_empty()),
            ("client certificates", clients.is_some_and(|check| check.keeps_strangers_out())),
            ("client_allowed_sans", clients.is_some_and(|check| check.limits_names())),
        ]
    }
}

fn header(name: &str, text: &Setting) -> Result<(HeaderName, HeaderValue), ReadError> {
    let known = HEADERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let Some(((name, allowed), key)) = known.zip(HeaderName::try_from(name).ok()) else {
        let cure = format!("Only these can: {}.", HEADERS.map(|(name, _)| name).join(", "));
        return Err(text.error("this header cannot be set", &cure));
    };
    let value = text.value.trim();
    if !allowed.is_empty() && !allowed.iter().any(|each| each.eq_ignore_ascii_case(value)) {
        let cure = format!("Write {}.", allowed.join(" or "));
        return Err(text.error(format!("{name} cannot have this value"), &cure));
    }
    let value = HeaderValue::try_from(value).map_err(|_| {
        text.error(format!("{name} holds a control character"), "Write it on one line.")
    })?;
    Ok((key, value))
}
