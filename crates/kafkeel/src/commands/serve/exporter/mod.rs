//! The flags of kafka_exporter that work here.

mod brokers;
mod security;
mod server_tls;

use anyhow::Result;
use clap::Args;
use kafkeel_formats::web_config::WebConfig;
use regex::Regex;

use super::unsupported::Unsupported;
use security::Security;

#[derive(Args)]
#[command(next_help_heading = "In place of kafka_exporter")]
pub struct ExporterArgs {
    /// Add kafka_exporter's series, and take its port
    #[arg(long)]
    pub kafka_exporter: bool,

    /// The same as -b; may be repeated
    #[arg(long = "kafka.server", value_name = "HOST:PORT", conflicts_with = "bootstrap_server")]
    pub server: Vec<String>,

    /// Another path for the metrics
    #[arg(long = "web.telemetry-path", value_name = "PATH")]
    pub path: Option<String>,

    /// Only the topics in whose names this regular expression is found
    #[arg(long = "topic.filter", value_name = "REGEX")]
    pub topic_filter: Option<Regex>,

    /// Leave those out
    #[arg(long = "topic.exclude", value_name = "REGEX")]
    pub topic_exclude: Option<Regex>,

    /// The same for groups
    #[arg(long = "group.filter", value_name = "REGEX")]
    pub group_filter: Option<Regex>,

    /// Leave those out
    #[arg(long = "group.exclude", value_name = "REGEX")]
    pub group_exclude: Option<Regex>,

    /// Labels for each of kafka_exporter's series
    #[arg(long = "kafka.labels", value_name = "NAME=VALUE[,…]", value_delimiter = ',', value_parser = label)]
    pub labels: Vec<(String, String)>,

    /// Give only the commits of partitions that a member has
    #[arg(long = "no-offset.show-all")]
    pub only_assigned: bool,

    #[arg(long = "offset.show-all", hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub shows_all: Option<bool>,

    #[command(flatten)]
    security: Security,

    #[command(flatten)]
    unsupported: Unsupported,
}

impl ExporterArgs {
    /// The client settings that its flags amount to, if they ask for any.
    pub fn client_config(&self) -> Result<Option<kafkeel_client::Config>> {
        self.unsupported.warn();
        brokers::client_config(&self.security)
    }

    /// The same for the web server.
    pub fn web_config(&self) -> Result<Option<WebConfig>> {
        server_tls::web_config(&self.security)
    }
}

fn label(text: &str) -> Result<(String, String), String> {
    const TAKEN: [&str; 5] = ["topic", "partition", "consumergroup", "id", "address"];
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !TAKEN.contains(&name)
    };
    let pair = text.split_once('=').filter(|(name, _)| is_name(name));
    pair.map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "give a new label and its value, such as cluster=east".to_owned())
}
