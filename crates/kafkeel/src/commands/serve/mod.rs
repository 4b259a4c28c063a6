//! `kafkeel serve`.

mod exporter;
mod unsupported;
mod web;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use crate::args::{AcceptArgs, ClusterArgs, EntryCap, RulesArg, TopicFilter, duration};
use crate::exit::Exit;
use crate::history::{self, Store};
use crate::meters::MetricsArgs;
use crate::report::health::Check;
use crate::serve::{self, Clusters, Config, GroupFilter, Intervals, Webhook};
use crate::source::Companions;
use exporter::ExporterArgs;
use web::WebArgs;

const AFTER_HELP: &str = "\
Examples:
  kafkeel serve -b localhost:9092
  kafkeel serve -b localhost:9092 --listen 0.0.0.0:9309 --metrics-url 'http://{host}:9405/metrics'
  kafkeel serve --clusters clusters.toml --listen :9309 --web.config.file web.yml
  kafkeel serve --kafka-exporter --kafka.server localhost:9092 --web.listen-address :9308

With --clusters and no --cluster, it watches every cluster of the file.
It changes nothing, and only a probe writes records. It listens on loopback unless told otherwise,
and asks for a login only with --web.config.file.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ServeArgs {
    /// A disk table or capacity file, which overrides what the brokers say of their disks
    #[arg(value_name = "DISKS")]
    capacities: Vec<PathBuf>,

    #[command(flatten)]
    web: WebArgs,

    /// The time between two looks at brokers and ISRs
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration)]
    interval: Duration,

    /// The same for offsets, groups and meters
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = duration)]
    offsets_interval: Duration,

    /// The same for disks and transactions
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = duration)]
    slow_interval: Duration,

    /// Count producer ids by asking the brokers for them, every 10m or --producers=TIME
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, default_missing_value = "10m", value_parser = duration)]
    producers: Option<Duration>,

    #[command(flatten)]
    cap: EntryCap,

    #[command(flatten)]
    metrics: MetricsArgs,

    /// Which rules the four counters follow
    #[arg(long, value_enum, default_value = "classic")]
    rules: RulesArg,

    /// The SQLite file of the history [default: ~/.local/state/kafkeel/history.db]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,

    /// Keep the history in memory only
    #[arg(long, conflicts_with = "history")]
    no_history: bool,

    /// How long the history is kept
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = duration)]
    retention: Duration,

    /// Send a record through each broker at every look. kafkeel probe --create makes its topic
    #[arg(long)]
    probe: bool,

    /// Post there when a finding opens, changes or closes. Slack's incoming hooks take the body
    #[arg(long, value_name = "URL", env = "KAFKEEL_WEBHOOK", hide_env_values = true)]
    webhook: Option<String>,

    /// Post notices too, such as a hot broker
    #[arg(long, requires = "webhook")]
    webhook_notices: bool,

    /// Add the usual jmx_exporter series, by the broker rules
    #[arg(long)]
    jmx_exporter: bool,

    #[command(flatten)]
    accept: AcceptArgs,

    #[command(flatten)]
    topics: TopicFilter,

    #[command(flatten)]
    exporter: ExporterArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(mut args: ServeArgs) -> Result<Exit> {
    let exporter = &args.exporter;
    if !exporter.server.is_empty() {
        ensure!(!args.cluster.has_flag(), "give --kafka.server or a named cluster, not both");
        args.cluster.bootstrap_server = Some(exporter.server.join(","));
    }
    if let Some(config) = exporter.client_config()? {
        args.cluster.use_config(config)?;
    }
    args.topics.narrow(exporter.topic_filter.clone(), exporter.topic_exclude.clone());
    let clusters = match args.cluster.each_named()? {
        None => Clusters::One(Box::new(args.config(&args.cluster)?)),
        Some(all) => {
            ensure!(
                args.capacities.is_empty(),
                "a disk table fits one cluster. With --clusters, name it in the file, as disks"
            );
            ensure!(
                exporter.labels.iter().all(|(name, _)| name != "cluster"),
                "with --clusters every series has the label cluster, so take it out of --kafka.labels"
            );
            Clusters::Named(all.iter().map(|each| args.config(each)).collect::<Result<_>>()?)
        }
    };
    let web = args.web.open(exporter)?;
    let store = match args.no_history {
        true => Store::in_memory()?,
        false => Store::open(args.history.map_or_else(history::usual_path, Ok))?,
    };
    serve::run(clusters, &store, exporter.path.as_deref(), web).map(|()| Exit::Fine)
}

impl ServeArgs {
    fn config(&self, cluster: &ClusterArgs) -> Result<Config> {
        let (exporter, named) = (&self.exporter, cluster.named()?);
        let webhook = self.webhook.as_deref().filter(|url| !url.trim().is_empty());
        Ok(Config {
            name: named.map(|named| named.name.clone()),
            settings: cluster.settings()?,
            companions: Companions::read(&self.capacities, cluster)?,
            meters: self.metrics.url(named)?,
            intervals: Intervals {
                health: self.interval,
                offsets: self.offsets_interval,
                slow: self.slow_interval,
                producers: self.producers,
            },
            entry_cap: self.cap.entries(),
            check: Check {
                topics: self.topics.clone(),
                rules: self.rules.into(),
                min_isr: None,
                accepted: self.accept.facts(),
            },
            groups: GroupFilter {
                include: exporter.group_filter.clone(),
                exclude: exporter.group_exclude.clone(),
            },
            retention: self.retention,
            has_probe: self.probe || named.is_some_and(|named| named.probe),
            webhook: webhook.map(|url| Webhook::new(url, self.webhook_notices)).transpose()?,
            has_kafka_exporter: exporter.kafka_exporter,
            has_jmx_exporter: self.jmx_exporter,
            exporter_labels: exporter.labels.iter().cloned().collect(),
            shows_all_commits: !exporter.only_assigned && exporter.shows_all.unwrap_or(true),
        })
    }
}
