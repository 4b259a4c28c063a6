//! How to reach a live cluster.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kafkeel_client::{Address, Config, Extras, Identity, Settings};

use super::named::{Clusters, Named};
use super::{duration, environment};

const BOOTSTRAP_VARIABLE: &str = "KAFKEEL_BOOTSTRAP_SERVER";
const CLUSTER_VARIABLE: &str = "KAFKEEL_CLUSTER";
const COMMAND_CONFIG_VARIABLE: &str = "KAFKEEL_COMMAND_CONFIG";
const TOKEN_COMMAND_VARIABLE: &str = "KAFKEEL_TOKEN_COMMAND";

#[derive(Args, Clone)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Brokers to ask first [env: KAFKEEL_BOOTSTRAP_SERVER]
    #[arg(short = 'b', long, global = true, value_name = "HOST:PORT[,…]")]
    pub bootstrap_server: Option<String>,

    /// A cluster that clusters.toml names [env: KAFKEEL_CLUSTER]
    #[arg(
        long = "cluster",
        global = true,
        value_name = "NAME",
        conflicts_with = "bootstrap_server"
    )]
    cluster_name: Option<String>,

    /// The file that names the clusters [default: ~/.config/kafkeel/clusters.toml]
    #[arg(long, global = true, value_name = "FILE", num_args = 0..=1, conflicts_with = "bootstrap_server")]
    clusters: Option<Option<PathBuf>>,

    /// The client.properties that Kafka's scripts take, for TLS and SASL [env: KAFKEEL_COMMAND_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    command_config: Option<PathBuf>,

    /// A JAAS file with a KafkaClient section [default: the one in KAFKA_OPTS]
    #[arg(long, global = true, value_name = "FILE")]
    jaas_config: Option<PathBuf>,

    /// A shell command that prints a token for OAUTHBEARER [env: KAFKEEL_TOKEN_COMMAND]
    #[arg(long, global = true, value_name = "COMMAND")]
    token_command: Option<String>,

    /// How long a broker may take over one request [default: request.timeout.ms, or 5s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    request_timeout: Option<Duration>,

    /// Read once, since it may be a pipe.
    #[arg(skip)]
    config: OnceCell<Rc<Config>>,

    /// Likewise.
    #[arg(skip)]
    named: OnceCell<Option<Named>>,

    /// Of the settings that were made, since it learns of any quota.
    #[arg(skip)]
    identity: OnceCell<Arc<Identity>>,
}

impl ClusterArgs {
    /// Whether a flag says where the cluster is.
    pub fn has_flag(&self) -> bool {
        self.bootstrap_server.is_some() || self.cluster_name.is_some() || self.clusters.is_some()
    }

    fn clusters_path(&self) -> Option<PathBuf> {
        self.clusters.clone().flatten()
    }

    /// The entry of `clusters.toml` that is in use, if one is.
    pub fn named(&self) -> Result<Option<&Named>> {
        if self.named.get().is_none() {
            let _ = self.named.set(self.look_up()?);
        }
        Ok(self.named.get().and_then(Option::as_ref))
    }

    /// Once it has been looked up. The logins in the environment are then another cluster's.
    fn is_named(&self) -> bool {
        self.named.get().is_some_and(Option::is_some)
    }

    fn look_up(&self) -> Result<Option<Named>> {
        let name = self.cluster_name.clone().or_else(|| variable(CLUSTER_VARIABLE));
        if self.bootstrap_server.is_some() {
            return Ok(None);
        }
        if !self.has_flag() {
            if name.is_none() || (self.command_config.is_some() && self.in_file()?.is_some()) {
                return Ok(None);
            }
            // A guess could send a change to the wrong cluster.
            ensure!(
                variable(BOOTSTRAP_VARIABLE).is_none(),
                "both {CLUSTER_VARIABLE} and {BOOTSTRAP_VARIABLE} are set. Unset one, or give \
                 --cluster or -b"
            );
        }
        Clusters::read(self.clusters_path().as_deref())?.pick(name.as_deref()).map(Some)
    }

    fn are_all_named(&self) -> bool {
        self.clusters.is_some() && self.cluster_name.is_none()
    }

    /// One for each cluster of the file, if `--clusters` came without `--cluster`.
    pub fn each_named(&self) -> Result<Option<Vec<Self>>> {
        if !self.are_all_named() {
            return Ok(None);
        }
        let has_file = self.command_config.is_some() || self.jaas_config.is_some();
        ensure!(
            !has_file && self.token_command.is_none() && self.config.get().is_none(),
            "one login must not go to every cluster. With --clusters, give each its own \
             command_config in the file, and no flag for a login"
        );
        let all = Clusters::read(self.clusters_path().as_deref())?.all.into_iter();
        let all = Vec::from_iter(all.map(|it| Self { named: Some(it).into(), ..self.clone() }));
        let logins = all.iter().map(|each| Ok(each.read_settings()?.identity));
        environment::ensure_all(&logins.collect::<Result<Vec<_>>>()?, &[self.clusters_path()])?;
        Ok(Some(all))
    }

    fn config_path(&self) -> Result<Option<PathBuf>> {
        if self.command_config.is_some() {
            return Ok(self.command_config.clone());
        }
        Ok(match self.named()? {
            Some(named) => named.command_config.as_ref().map(|file| file.path.clone()),
            None => variable(COMMAND_CONFIG_VARIABLE).map(PathBuf::from),
        })
    }

    fn config(&self) -> Result<Option<&Config>> {
        if let Some(path) = self.config_path()?.filter(|_| self.config.get().is_none()) {
            let named = self.named.get().into_iter().flatten();
            let place = named.flat_map(|it| &it.command_config).find(|file| file.path == path);
            let _ = self.config.set(Rc::new(match place {
                Some(file) => Config::load(&path).with_context(|| file.place.clone())?,
                None => Config::load(&path)?,
            }));
        }
        Ok(self.config.get().map(Rc::as_ref))
    }

    /// Takes settings that came from flags, in place of a file's.
    pub fn use_config(&mut self, config: Config) -> Result<()> {
        ensure!(
            self.command_config.is_none(),
            "give either --command-config or the --sasl.* and --tls.* flags, not both"
        );
        ensure!(
            self.are_all_named()
                || self.named()?.is_none_or(|named| named.command_config.is_none()),
            "the named cluster has a command_config, so leave out the --sasl.* and --tls.* flags"
        );
        self.config = Rc::new(config).into();
        Ok(())
    }

    fn in_file(&self) -> Result<Option<Vec<Address>>> {
        Ok(self.config()?.map(Config::bootstrap).transpose()?.flatten())
    }

    fn by_name(&self) -> Result<Option<Vec<Address>>> {
        Ok(self.named()?.map(|named| named.bootstrap.clone()))
    }

    /// The brokers that the command line names: by `-b`, by name or in its properties file.
    pub fn on_command_line(&self) -> Result<Option<Vec<Address>>> {
        match (&self.bootstrap_server, &self.command_config) {
            (Some(list), _) => Ok(Some(Address::list(list)?)),
            _ if self.has_flag() => self.by_name(),
            (None, Some(_)) => self.in_file(),
            (None, None) => Ok(None),
        }
    }

    /// Whether a variable names a cluster, or a file that may.
    pub fn is_in_environment(&self) -> bool {
        [BOOTSTRAP_VARIABLE, CLUSTER_VARIABLE, COMMAND_CONFIG_VARIABLE]
            .into_iter()
            .any(|name| variable(name).is_some())
    }

    pub fn bootstrap(&self) -> Result<Option<Vec<Address>>> {
        match (self.on_command_line()?.or(self.by_name()?), variable(BOOTSTRAP_VARIABLE)) {
            (Some(list), _) => Ok(Some(list)),
            (None, Some(list)) => Ok(Some(Address::list(&list)?)),
            (None, None) => self.in_file(),
        }
    }

    /// What a suggested command needs to log in, beside the properties file. A token command may
    /// hold a secret, so a placeholder stands for it.
    pub fn login_arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        // The command will have -b, and would then take the login that the environment holds.
        let has_no_file = self.is_named() && matches!(self.config_path(), Ok(None));
        if has_no_file && variable(COMMAND_CONFIG_VARIABLE).is_some() {
            words.extend(["--command-config", "/dev/null"].map(str::to_owned));
        }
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
        let settings = self.read_settings()?;
        let files = [self.config_path()?, self.jaas_file(), self.clusters_path()];
        environment::ensure(settings.identity.environment(), &files)?;
        let _ = self.identity.set(Arc::clone(&settings.identity));
        Ok(settings)
    }

    fn jaas_file(&self) -> Option<PathBuf> {
        let inherited = java_option("java.security.auth.login.config");
        self.jaas_config.clone().or(inherited.filter(|_| !self.is_named()))
    }

    fn read_settings(&self) -> Result<Settings> {
        let Some(bootstrap) = self.bootstrap()? else {
            bail!("no cluster is named: give -b HOST:PORT, or set {BOOTSTRAP_VARIABLE}");
        };
        let extras = Extras {
            jaas_file: self.jaas_file(),
            krb5_file: java_option("java.security.krb5.conf")
                .filter(|_| variable("KRB5_CONFIG").is_none()),
            token_command: self
                .token_command
                .clone()
                .or_else(|| variable(TOKEN_COMMAND_VARIABLE).filter(|_| !self.is_named()))
                .filter(|command| !command.is_empty()),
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
        Ok(Settings { timeout: self.request_timeout.or(settings.timeout), ..settings })
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A path among the JVM options that Kafka's scripts are given.
fn java_option(name: &str) -> Option<PathBuf> {
    let prefix = format!("-D{name}=");
    let options = variable("KAFKA_OPTS")?;
    let value = options.split_whitespace().rev().find_map(|option| option.strip_prefix(&prefix))?;
    Some(value.trim_start_matches('=').trim_start_matches("file:").into())
}
