//! kafka_exporter's `--sasl.*`, `--tls.*` and `--server.tls.*` flags, as it parses them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::render;

/// Each with its opposite. It may also be written `--NAME=false`.
const SWITCHES: [(&str, &str); 7] = [
    ("sasl.enabled", "no-sasl.enabled"),
    ("sasl.handshake", "no-sasl.handshake"),
    ("sasl.disable-PA-FX-FAST", "no-sasl.disable-PA-FX-FAST"),
    ("tls.enabled", "no-tls.enabled"),
    ("tls.insecure-skip-tls-verify", "no-tls.insecure-skip-tls-verify"),
    ("server.tls.enabled", "no-server.tls.enabled"),
    ("server.tls.mutual-auth-enabled", "no-server.tls.mutual-auth-enabled"),
];
const VALUES: [&str; 17] = [
    "sasl.username",
    "sasl.password",
    "sasl.mechanism",
    "sasl.aws-region",
    "sasl.oauthbearer-token-url",
    "sasl.service-name",
    "sasl.kerberos-config-path",
    "sasl.realm",
    "sasl.kerberos-auth-type",
    "sasl.keytab-path",
    "tls.server-name",
    "tls.ca-file",
    "tls.cert-file",
    "tls.key-file",
    "server.tls.ca-file",
    "server.tls.cert-file",
    "server.tls.key-file",
];

/// The flags that were given. A value may be a secret, so nothing here can be printed.
pub struct Security {
    switches: BTreeMap<&'static str, bool>,
    values: BTreeMap<&'static str, String>,
}

impl Args for Security {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).hide(true).overrides_with(name);
        let switches = SWITCHES.into_iter().flat_map(|(on, off)| {
            let switch = flag(on).num_args(0..=1).default_missing_value("true");
            [
                switch.value_parser(BoolishValueParser::new()),
                flag(off).action(ArgAction::SetTrue).overrides_with(on),
            ]
        });
        // Were a password that begins with a hyphen taken for a flag, the error would quote it.
        command.args(switches).args(VALUES.map(|name| flag(name).allow_hyphen_values(true)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Security {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let switches = SWITCHES.into_iter().filter_map(|(on, off)| {
            let negated = matches.get_flag(off).then_some(false);
            Some((on, matches.get_one(on).copied().or(negated)?))
        });
        let values = VALUES.into_iter().filter_map(|name| {
            Some((name, matches.get_one::<String>(name).filter(|text| !text.is_empty())?.clone()))
        });
        Ok(Self { switches: switches.collect(), values: values.collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Security {
    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        self.switches.get(name).copied()
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Whether `--FAMILY.enabled` is on. Without it kafka_exporter passes over the rest of the
    /// family in silence, and so is less secure than its flags look.
    pub(super) fn enables(&self, family: &str) -> Result<bool> {
        // The handshake is on by default, and asks for no login by itself.
        let on = self.switches.keys().filter(|name| self.is_on(name) && **name != "sasl.handshake");
        let given = self.values.keys().chain(on).find(|name| name.starts_with(family));
        match (self.switch(&format!("{family}.enabled")), given) {
            (Some(true), _) => return Ok(true),
            (None, Some(flag)) => bail!(
                "--{flag} does nothing without --{family}.enabled.\n\
                 Add that, or add --no-{family}.enabled to go without."
            ),
            (Some(false), Some(flag)) => {
                render::note(&format!("--{flag} is passed over, since --{family}.enabled is off"));
            }
            (_, None) => {}
        }
        Ok(false)
    }
}
