//! The flags that tune kafka_exporter. They have no meaning here, and are accepted.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::render;

const ZOOKEEPER: &str = "use.consumelag.zookeeper";
const NEGATED: [&str; 4] = [
    "no-concurrent.enable",
    "no-kafka.allow-auto-topic-creation",
    "no-log.enable-sarama",
    "no-use.consumelag.zookeeper",
];
const TUNING: [&str; 11] = [
    "concurrent.enable",
    "kafka.allow-auto-topic-creation",
    "kafka.version",
    "log.enable-sarama",
    "log.format",
    "log.level",
    "refresh.metadata",
    "topic.workers",
    ZOOKEEPER,
    "verbosity",
    "zookeeper.server",
];

pub struct Unsupported {
    wants_zookeeper: bool,
}

impl Args for Unsupported {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).hide(true);
        let optional = |name| {
            flag(name).action(ArgAction::Append).num_args(0..=1).default_missing_value("true")
        };
        let negated = NEGATED.map(|name| flag(name).action(ArgAction::Count));
        command.args(TUNING.map(optional)).args(negated)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Unsupported {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let last = matches.get_many::<String>(ZOOKEEPER).and_then(|mut all| all.next_back());
        Ok(Self { wants_zookeeper: last.is_some_and(|text| !text.eq_ignore_ascii_case("false")) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Unsupported {
    /// Tells of the one that would have changed the series.
    pub fn warn(&self) {
        if self.wants_zookeeper {
            render::note("offsets that are kept in ZooKeeper are not read, so they give no lag");
        }
    }
}
