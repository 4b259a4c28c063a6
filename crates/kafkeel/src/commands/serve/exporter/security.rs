//! kafka_exporter's `--sasl.*`, `--tls.*` and `--server.tls.*` flags, as it parses them.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use anyhow::{Result, bail};
use clap::builder::{BoolishValueParser, StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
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
/// A password may begin with a hyphen, and so does a key that is given in place of its path. Were
/// either taken for a flag, the error would quote it.
const SECRETS: [&str; 3] = ["sasl.password", "tls.key-file", "server.tls.key-file"];

/// An empty value, as a template leaves it, is as if the switch were not given.
#[derive(Clone)]
struct Switch;

impl TypedValueParser for Switch {
    type Value = Option<bool>;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let parse = || BoolishValueParser::new().parse_ref(command, arg, value);
        (!value.is_empty()).then(parse).transpose()
    }
}

/// Any text but another flag, which would be swallowed because the secret was left out.
#[derive(Clone)]
struct Secret(&'static str);

impl TypedValueParser for Secret {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let text = StringValueParser::new().parse_ref(command, arg, value)?;
        let word = text.split('=').next().unwrap_or_default();
        let is_named = |flag: &Arg| {
            let mut longs =
                flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
            longs.any(|long| word.strip_prefix("--") == Some(long))
                || flag.get_short().is_some_and(|short| word == format!("-{short}"))
        };
        if command.get_arguments().any(is_named) {
            let message =
                format!("a value is required for '--{}', but another flag follows it\n", self.0);
            return Err(clap::Error::raw(ErrorKind::InvalidValue, message).with_cmd(command));
        }
        Ok(text)
    }
}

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
            [switch.value_parser(Switch), flag(off).action(ArgAction::SetTrue).overrides_with(on)]
        });
        command.args(switches).args(VALUES.map(|name| match SECRETS.contains(&name) {
            true => flag(name).allow_hyphen_values(true).value_parser(Secret(name)),
            false => flag(name),
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Security {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let switches = SWITCHES.into_iter().filter_map(|(on, off)| {
            let negated = matches.get_flag(off).then_some(false);
            Some((on, matches.get_one::<Option<bool>>(on).copied().flatten().or(negated)?))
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
