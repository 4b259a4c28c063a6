//! Loads a `client.properties` file, and builds the connection's [`Settings`] from it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kafkeel_formats::{ReadError, properties};

use super::{Config, Extras, Flags, Result, dialects, fault, read_file};
use crate::sasl::Sasl;
use crate::tls::Tls;
use crate::{Address, Identity, Settings};

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let blame = |error: ReadError| ReadError { file: file.clone(), ..error };
        let bytes = read_file(path)
            .map_err(|why| blame(fault(why, "Check the path of --command-config.")))?;
        let properties = properties::read(&bytes).map_err(blame)?;
        let config = Self { properties, file: Some(file), flags: Flags::default() };
        config.refuse_other_files()?;
        Ok(config)
    }

    /// `settings` have the keys of a `client.properties` file.
    pub fn from_flags(settings: Vec<(&str, String)>, flags: Flags) -> Self {
        let properties = settings.into_iter().map(|(key, value)| {
            (key.to_owned(), properties::Property { value, line: 0, is_continued: false })
        });
        Self { file: None, properties: properties.collect(), flags }
    }

    /// Nearly any text is a valid properties file, and would then mean plaintext.
    fn refuse_other_files(&self) -> Result<()> {
        let is_setting =
            |key: &&String| key.starts_with(|c: char| c.is_ascii_lowercase()) && key.contains('.');
        let buried = |key: &String, value: &str| {
            key != "security.protocol" && format!("{key}={value}").contains("security.protocol")
        };
        if self.properties.contains_key("KafkaClient") {
            return Err(self.error(
                "",
                "this is a JAAS file",
                "Give it as --jaas-config, and security.protocol in a properties file.",
            ));
        }
        if !self.properties.is_empty() && !self.properties.keys().any(|key| is_setting(&key)) {
            dialects::refuse(self, &Extras::default())?;
            return Err(self.error(
                "",
                "it holds no Kafka client settings",
                "Give a client.properties file, with lines such as security.protocol=SSL.",
            ));
        }
        // Connect's files set it for their clients, under prefixes such as `producer.`.
        let found = self
            .properties
            .iter()
            .find(|(key, each)| buried(key, &each.value) && !key.ends_with(".security.protocol"));
        match found.filter(|_| !self.properties.contains_key("security.protocol")) {
            Some((key, _)) => Err(self.error(
                key,
                "security.protocol does not begin its line",
                "Put each setting on a line of its own, with nothing before it.",
            )),
            None => Ok(()),
        }
    }

    pub fn bootstrap(&self) -> Result<Option<Vec<Address>>> {
        let key = "bootstrap.servers";
        let parse = |list: String| {
            Address::list(&list)
                .map_err(|why| self.error(key, format!("{key}: {why}"), "Correct it, or give -b."))
        };
        self.text(key)?.map(parse).transpose()
    }

    pub fn settings(&self, bootstrap: Vec<Address>, extras: &Extras) -> Result<Settings> {
        let key = "security.protocol";
        let (has_tls, has_sasl) =
            match self.raw(key)?.map(|name| name.to_ascii_uppercase()).as_deref() {
                None | Some("PLAINTEXT") => (false, false),
                Some("SSL") => (true, false),
                Some("SASL_PLAINTEXT") => (false, true),
                Some("SASL_SSL") => (true, true),
                Some(_) => return Err(self.bad(
                    key,
                    "is not a protocol",
                    "Write PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, with no quotes or comment.",
                )),
            };
        dialects::refuse(self, extras)?;
        let identity = Identity {
            quota: Default::default(),
            client_id: self.text("client.id")?.filter(|id| id.len() < 1024),
            tls: has_tls.then(|| Tls::new(self)).transpose()?,
            sasl: has_sasl.then(|| Sasl::new(self, extras)).transpose()?,
        };
        let timeouts = [
            self.milliseconds("request.timeout.ms")?,
            self.milliseconds("default.api.timeout.ms")?,
        ];
        // The second is for a whole call with its retries, so it can only shorten a request.
        let timeout = match timeouts {
            [None, whole] => whole.filter(|whole| *whole < Settings::DEFAULT_TIMEOUT),
            both => both.into_iter().flatten().min(),
        };
        Ok(Settings { bootstrap, timeout, identity: Arc::new(identity), file: self.file.clone() })
    }

    fn milliseconds(&self, key: &str) -> Result<Option<Duration>> {
        let parse = |text: String| {
            let count = text.parse::<u32>().ok().filter(|count| *count > 0);
            count.ok_or_else(|| {
                self.bad(key, "is not a number of milliseconds", "Write one such as 30000.")
            })
        };
        Ok(self.text(key)?.map(parse).transpose()?.map(|count| Duration::from_millis(count.into())))
    }
}
