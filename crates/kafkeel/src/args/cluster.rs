//! How to reach a live cluster.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use kafkeel_client::{Address, Config, Extras, Identity, Settings};

use super::{duration, environment};

const BOOTSTRAP_VARIABLE: &str = "KAFKEEL_BOOTSTRAP_SERVER";
const COMMAND_CONFIG_VARIABLE: &str = "KAFKEEL_COMMAND_CONFIG";
const TOKEN_COMMAND_VARIABLE: &str = "KAFKEEL_TOKEN_COMMAND";

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Brokers to ask first [env: KAFKEEL_BOOTSTRAP_SERVER]
    #[arg(short = 'b', long, global = true, value_name = "HOST:PORT[,…]")]
    pub bootstrap_server: Option<String>,

    /// The client.properties that Kafka's scripts take, for TLS and SASL [env: KAFKEEL_COMMAND_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    command_config: Option<PathBuf>,

    /// A JAAS file with a KafkaClient section [default: the one in KAFKA_OPTS]
    #[arg(long, global = true, value_name = "FILE")]
    jaas_config: Option<PathBuf>,

    /// A shell command that prints a token for OAUTHBEARER
    #[arg(
        long,
        global = true,
        value_name = "COMMAND",
        env = TOKEN_COMMAND_VARIABLE,
        hide_env_values = true
    )]
    token_command: Option<String>,

    /// How long a broker may take over one request [default: request.timeout.ms, or 5s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    request_timeout: Option<Duration>,

    /// Read once, since it may be a pipe.
    #[arg(skip)]
    config: OnceCell<Config>,

    /// Of the settings that were made, since it learns of any quota.
    #[arg(skip)]
    identity: OnceCell<Arc<Identity>>,
}

impl ClusterArgs {
    fn config_path(&self) -> Option<PathBuf> {
        self.command_config.clone().or_else(|| variable(COMMAND_CONFIG_VARIABLE).map(PathBuf::from))
    }

    fn config(&self) -> Result<Option<&Config>> {
        if let Some(path) = self.config_path().filter(|_| self.config.get().is_none()) {
            let _ = self.config.set(Config::load(&path)?);
        }
        Ok(self.config.get())
    }

    /// Takes settings that came from flags, in place of a file's.
    pub fn use_config(&mut self, config: Config) -> Result<()> {
        anyhow::ensure!(
            self.command_config.is_none(),
            "give either --command-config or the --sasl.* and --tls.* flags, not both"
        );
        self.config = config.into();
        Ok(())
    }

    fn in_file(&self) -> Result<Option<Vec<Address>>> {
        Ok(self.config()?.map(Config::bootstrap).transpose()?.flatten())
    }

    /// The brokers that the command line names, by `-b` or in its properties file.
    pub fn on_command_line(&self) -> Result<Option<Vec<Address>>> {
        match (&self.bootstrap_server, &self.command_config) {
            (Some(list), _) => Ok(Some(Address::list(list)?)),
            (None, Some(_)) => self.in_file(),
            (None, None) => Ok(None),
        }
    }

    /// Whether a variable names a cluster, or a file that may.
    pub fn is_in_environment(&self) -> bool {
        [BOOTSTRAP_VARIABLE, COMMAND_CONFIG_VARIABLE]
            .into_iter()
            .any(|name| variable(name).is_some())
    }

    pub fn bootstrap(&self) -> Result<Option<Vec<Address>>> {
        match (self.on_command_line()?, variable(BOOTSTRAP_VARIABLE)) {
            (Some(list), _) => Ok(Some(list)),
            (None, Some(list)) => Ok(Some(Address::list(&list)?)),
            (None, None) => self.in_file(),
        }
    }

    /// What a suggested command needs to log in, beside the properties file. A token command may
    /// hold a secret, so a placeholder stands for it.
    pub fn login_arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(path) = &self.jaas_config {
            words.extend(["--jaas-config".to_owned(), path.display().to_string()]);
        }
        let is_inherited = self.token_command == variable(TOKEN_COMMAND_VARIABLE);
        if self.token_command.as_ref().is_some_and(|text| !text.is_empty()) && !is_inherited {
            words.extend(["--token-command", "COMMAND"].map(str::to_owned));
        }
        words
    }

    /// Who we are to the cluster, once [`Self::settings`] has been called.
    pub fn identity(&self) -> Arc<Identity> {
        self.identity.get().cloned().unwrap_or_default()
    }

    /// A Kerberos login may start the process again here, so call it before reading any pipe.
    pub fn settings(&self) -> Result<Settings> {
        let Some(bootstrap) = self.bootstrap()? else {
            bail!("no cluster is named: give -b HOST:PORT, or set {BOOTSTRAP_VARIABLE}");
        };
        let extras = Extras {
            jaas_file: self
                .jaas_config
                .clone()
                .or_else(|| java_option("java.security.auth.login.config")),
            krb5_file: java_option("java.security.krb5.conf")
                .filter(|_| variable("KRB5_CONFIG").is_none()),
            token_command: self.token_command.clone().filter(|command| !command.is_empty()),
        };
        let settings = match self.config()? {
            Some(config) => config.settings(bootstrap, &extras)?,
            None if self.jaas_config.is_some() => {
                bail!(
                    "--jaas-config needs --command-config too, with security.protocol and sasl.mechanism"
                )
            }
            None => Settings::new(bootstrap),
        };
        environment::ensure(
            settings.identity.environment(),
            &[self.config_path(), extras.jaas_file],
        )?;
        let _ = self.identity.set(Arc::clone(&settings.identity));
        Ok(Settings { timeout: self.request_timeout.or(settings.timeout), ..settings })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A path among the JVM options that Kafka's scripts are given.
fn java_option(name: &str) -> Option<PathBuf> {
    let prefix = format!("-D{name}=");
    let options = variable("KAFKA_OPTS")?;
    let value = options.split_whitespace().rev().find_map(|option| option.strip_prefix(&prefix))?;
    Some(value.trim_start_matches('=').trim_start_matches("file:").into())
}
