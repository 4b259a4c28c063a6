//! The JAAS login module and its options, from the properties or from a JAAS file.

use std::collections::BTreeMap;

use kafkeel_formats::{ReadError, jaas};

use crate::config::{Config, Extras, Result, fault, read_file};

const KEY: &str = "sasl.jaas.config";
const HANDLERS: [&str; 2] =
    ["sasl.login.callback.handler.class", "sasl.client.callback.handler.class"];

pub(super) struct Login<'a> {
    pub config: &'a Config,
    /// The class's last name. `None` if there is no JAAS setting at all.
    module: Option<String>,
    pub options: BTreeMap<String, String>,
    /// The JAAS file, if it comes from one.
    file: Option<String>,
}

fn last_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

impl<'a> Login<'a> {
    pub fn find(config: &'a Config, extras: &Extras) -> Result<Self> {
        if let Some(jaas::Login { module, options }) = &config.flags.login {
            let (module, options) = (Some(last_name(module).to_owned()), options.clone());
            return Ok(Self { config, module, options, file: None });
        }
        let (found, file) = match (config.text(KEY)?, &extras.jaas_file) {
            (Some(line), _) => {
                let blame = |error: ReadError| {
                    config.error(KEY, format!("{KEY} {}", error.cause), &error.cure)
                };
                (Some(jaas::line(&line).map_err(blame)?), None)
            }
            (None, Some(path)) => {
                let file = path.display().to_string();
                let read = read_file(path).map_err(|why| fault(why, "Check its path."));
                let login = read.and_then(|bytes| jaas::file(&bytes));
                let blame = |error: ReadError| ReadError {
                    file: file.clone(),
                    cause: format!("the JAAS file {}", error.cause),
                    ..error
                };
                (Some(login.map_err(blame)?), Some(file))
            }
            (None, None) => (None, None),
        };
        let module = found.as_ref().map(|login| last_name(&login.module).to_owned());
        let options = found.map(|login| login.options).unwrap_or_default();
        Ok(Self { config, module, options, file })
    }

    pub fn is_of(&self, module: &str) -> bool {
        self.module.as_deref() == Some(module)
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn error(&self, cause: &str, cure: &str) -> ReadError {
        match &self.file {
            Some(file) => {
                ReadError { file: file.clone(), ..fault(format!("KafkaClient {cause}"), cure) }
            }
            None => self.config.error(KEY, format!("{KEY} {cause}"), cure),
        }
    }

    /// The last name of the callback handler that is set, which must be one of those `known`.
    /// Any other gets its credentials in a way of its own.
    pub fn handler(&self, known: &[&str], cure: &str) -> Result<Option<String>> {
        let mut found = None;
        for key in HANDLERS {
            let Some(class) = self.config.text(key)? else { continue };
            let name = last_name(&class);
            if !known.contains(&name) {
                return Err(self.config.bad(key, "is Java code, which kafkeel cannot run", cure));
            }
            found = found.or(Some(name.to_owned()));
        }
        Ok(found)
    }

    /// The user's name and password, which Java takes from either module for either mechanism.
    pub fn password(&self) -> Result<(&str, &str)> {
        self.handler(
            &["SaslClientCallbackHandler"],
            "Remove it, and give the password in sasl.jaas.config.",
        )?;
        let cure = r#"Set sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="…" password="…"; or give --jaas-config FILE."#;
        let lack = if self.module.is_none() { "is not set" } else { "lacks username or password" };
        self.option("username").zip(self.option("password")).ok_or_else(|| self.error(lack, cure))
    }
}
