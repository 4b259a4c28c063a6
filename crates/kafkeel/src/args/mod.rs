//! Arguments that several commands share.

mod cluster;
mod environment;
mod named;
mod topics;

use std::collections::BTreeSet;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use kafkeel_core::gaps::{Accepted, Fact};
use kafkeel_core::health::Rules;
use kafkeel_core::model::BrokerId;
use kafkeel_core::producers::Thresholds;
use kafkeel_formats::units;

pub use cluster::{ClusterArgs, variable};
pub use named::Named;
pub use topics::TopicFilter;
use topics::{Patterns, patterns};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(Args, Debug)]
pub struct Output {
    /// The form of the report
    #[arg(
        short = 'o',
        long = "output",
        global = true,
        value_enum,
        default_value = "table",
        value_name = "FORMAT"
    )]
    pub format: Format,
}

/// The facts that a check may do without.
#[derive(Args, Debug)]
pub struct AcceptArgs {
    /// Give a verdict without these facts if the cluster refuses them, as managed services do. The
    /// report still lists them, and a time-out or an error is never accepted
    #[arg(
        long,
        value_name = "WHAT[,…]",
        value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Fact::ALL.iter().map(|fact| fact.name()))
            .try_map(|name| name.parse::<Fact>()),
    )]
    accept_unknown: Vec<Fact>,
}

impl AcceptArgs {
    pub fn facts(&self) -> Accepted {
        self.accept_unknown.iter().copied().collect()
    }
}

/// What counts as a safe stop.
#[derive(Args)]
pub struct SafetyArgs {
    /// Accept an outage of these topics: names or regular expressions, separated by commas
    #[arg(long, value_name = "TOPIC", value_parser = patterns)]
    ignore_topic: Vec<Patterns>,

    /// Require this many copies to stay in sync, even where min ISR is lower
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub min_copies: u16,
}

impl SafetyArgs {
    pub fn judged_topics(&self) -> TopicFilter {
        TopicFilter::all_but(self.ignore_topic.clone())
    }
}

/// How many producer entries one broker is asked for.
#[derive(Args, Debug)]
pub struct EntryCap {
    /// Stop scanning a broker once it has returned this many producer entries
    #[arg(long, value_name = "N", default_value_t = Thresholds::DEFAULT.critical)]
    max_entries: u64,

    /// Scan every producer entry, with no limit
    #[arg(long, conflicts_with = "max_entries")]
    no_cap: bool,
}

impl EntryCap {
    pub fn entries(&self) -> Option<u64> {
        (!self.no_cap).then_some(self.max_entries)
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum RulesArg {
    /// Compare the replica and ISR lists as kafka-topics.sh --describe prints them
    Classic,
    /// What the JMX gauges of Kafka 3.7 and later count
    Broker,
}

impl From<RulesArg> for Rules {
    fn from(rules: RulesArg) -> Self {
        match rules {
            RulesArg::Classic => Self::Classic,
            RulesArg::Broker => Self::Broker,
        }
    }
}

/// Reads `1,2,3`.
pub fn broker_ids(text: &str) -> Result<BTreeSet<BrokerId>, String> {
    let id = |word: &str| word.trim().parse().ok().filter(|id| *id >= 0).map(BrokerId);
    let ids: Option<BTreeSet<BrokerId>> = text.split(',').map(id).collect();
    ids.ok_or_else(|| "give ids separated by commas, such as 1,2,3".to_owned())
}

/// Reads `500ms`, `30s`, `1h30m` or `7d`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(366 * 86_400);
    let seconds =
        text.parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let spelled = || {
        let span: jiff::Span = text.parse().ok()?;
        Duration::try_from(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    let span = seconds.or_else(spelled).filter(|span| !span.is_zero() && *span <= LONGEST);
    span.ok_or_else(|| {
        "give a time above zero and up to a year, such as 500ms, 30s or 5m".to_owned()
    })
}

pub fn percentage(text: &str) -> Result<f64, String> {
    let value = text
        .trim_end_matches('%')
        .parse::<f64>()
        .ok()
        .filter(|value| *value > 0.0 && *value <= 100.0);
    value.map(|value| value / 100.0).ok_or_else(|| "give a number above 0 and up to 100".to_owned())
}

/// A bare number is refused: one who means megabytes would get bytes.
pub fn rate(text: &str) -> Result<u64, String> {
    let amount = text.strip_suffix("/s").unwrap_or(text);
    let bytes = amount.contains(char::is_alphabetic).then(|| units::bytes(amount)).transpose()?;
    bytes
        .filter(|bytes| *bytes > 0)
        .ok_or_else(|| "give a rate above zero with its unit, such as 50MB/s".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_units_or_are_seconds() {
        assert_eq!(duration("500ms"), Ok(Duration::from_millis(500)));
        assert_eq!(duration("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(duration("7d"), Ok(Duration::from_secs(7 * 86_400)));
        assert_eq!(duration("2.5"), Ok(Duration::from_millis(2500)));
        for bad in ["0", "-3s", "soon", "1e30", "NaN", "3mo"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }
}
