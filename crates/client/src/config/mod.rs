//! The Java client's settings, as a `client.properties` file holds them.
//!
//! Only the keys that are asked for are looked at, so those of producers and consumers do no harm.

mod dialects;
mod file;
mod load;
mod providers;

use std::path::PathBuf;
use std::time::Duration;

use kafkeel_formats::{ReadError, jaas};
use secrecy::SecretString;

pub(crate) use file::{Result, fault, read_file};

/// Longer than a controller election, which takes up to about three seconds.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// What a Java tool is told beside the file.
#[derive(Clone, Default)]
pub struct Extras {
    /// Its `KafkaClient` section is used if there is no `sasl.jaas.config`.
    pub jaas_file: Option<PathBuf>,
    /// A `krb5.conf` to use in place of the system's.
    pub krb5_file: Option<PathBuf>,
    /// A shell command that prints an OAUTHBEARER token.
    pub token_command: Option<String>,
}

/// What flags can ask for and Java's settings cannot, or not without quoting a secret.
#[derive(Default)]
#[non_exhaustive]
pub struct Flags {
    /// In place of `sasl.jaas.config`.
    pub login: Option<jaas::Login>,
    /// The name that every broker's certificate must hold, in place of the broker's own.
    pub server_name: Option<String>,
    pub accepts_any_certificate: bool,
    /// It outranks the region in a broker's name.
    pub aws_region: Option<String>,
    /// It outranks [`Extras::krb5_file`].
    pub krb5_file: Option<PathBuf>,
}

pub struct Config {
    /// `None` if the settings come from flags.
    file: Option<String>,
    properties: file::Properties,
    pub(crate) flags: Flags,
}

impl Config {
    /// Trimmed, as Kafka does, and with the providers' references filled in. It may be empty.
    pub(crate) fn raw(&self, key: &str) -> Result<Option<String>> {
        let filled =
            self.properties.get(key).map(|each| providers::fill(&self.properties, &each.value));
        let blame = |why| {
            self.error(
                key,
                format!("{key} refers to {why}"),
                "Correct the reference, or the provider.",
            )
        };
        Ok(filled
            .transpose()
            .map_err(blame)?
            .map(|value| value.trim_matches(|c| c <= ' ').to_owned()))
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.raw(key)?.filter(|value| !value.is_empty()))
    }

    pub(crate) fn secret(&self, key: &str) -> Result<Option<SecretString>> {
        Ok(self.text(key)?.map(SecretString::from))
    }

    pub(crate) fn list(&self, key: &str) -> Result<Option<Vec<String>>> {
        Ok(self.text(key)?.map(|list| list.split(',').map(|item| item.trim().to_owned()).collect()))
    }

    pub(crate) fn shown(&self, key: &str) -> String {
        file::shown(&self.properties, key)
    }

    /// For a key that holds no secret. `fault` completes a sentence about it.
    pub(crate) fn bad(&self, key: &str, fault: &str, cure: &str) -> ReadError {
        self.error(key, format!("{} {fault}", self.shown(key)), cure)
    }

    pub(crate) fn error(&self, key: &str, cause: impl Into<String>, cure: &str) -> ReadError {
        let line = self.file.as_ref().and(self.properties.get(key)).map(|each| each.line);
        let file = self.file.as_deref().unwrap_or("the flags, as Kafka's settings").to_owned();
        ReadError { file, line, ..fault(cause, cure) }
    }
}
