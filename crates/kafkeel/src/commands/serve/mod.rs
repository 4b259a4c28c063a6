//! `kafkeel serve`.

mod exporter;
mod unsupported;
mod web;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use crate::args::{AcceptArgs, ClusterArgs, EntryCap, RulesArg, TopicFilter, duration};
use crate::exit::Exit;
use crate::history::{self, History};
use crate::meters::MetricsArgs;
use crate::report::health::Check;
use crate::serve::{self, Config, GroupFilter, Intervals};
use crate::source::Companions;
use exporter::ExporterArgs;
use web::WebArgs;

const AFTER_HELP: &str = "\
Examples:
  kafkeel serve -b localhost:9092
  kafkeel serve -b localhost:9092 --listen 0.0.0.0:9309 --metrics-url 'http://{host}:9405/metrics'
  kafkeel serve --kafka-exporter --kafka.server localhost:9092 --web.listen-address :9308

It only reads. Its pages need no login, so it listens on loopback unless told otherwise.
kafka_exporter's --sasl.* and --tls.* flags give way to --command-config.";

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
    let exporter = args.exporter;
    if let Some(config) = exporter.client_config()? {
        args.cluster.use_config(config)?;
    }
    let web = args.web.open(&exporter)?;
    if !exporter.server.is_empty() {
        args.cluster.bootstrap_server = Some(exporter.server.join(","));
    }
    args.topics.narrow(exporter.topic_filter, exporter.topic_exclude);
    let config = Config {
        settings: args.cluster.settings()?,
        companions: Companions::read(&args.capacities, &args.cluster)?,
        meters: args.metrics.url()?,
        intervals: Intervals {
            health: args.interval,
            offsets: args.offsets_interval,
            slow: args.slow_interval,
            producers: args.producers,
        },
        entry_cap: args.cap.entries(),
        check: Check {
            topics: args.topics,
            rules: args.rules.into(),
            min_isr: None,
            accepted: args.accept.facts(),
        },
        groups: GroupFilter { include: exporter.group_filter, exclude: exporter.group_exclude },
        retention: args.retention,
        metrics_path: exporter.path,
        has_kafka_exporter: exporter.kafka_exporter,
        has_jmx_exporter: args.jmx_exporter,
        exporter_labels: exporter.labels.into_iter().collect(),
        shows_all_commits: !exporter.only_assigned && exporter.shows_all.unwrap_or(true),
    };
    let history = match args.no_history {
        true => History::in_memory()?,
        false => History::create(&args.history.map_or_else(history::usual_path, Ok)?)?,
    };
    serve::run(config, history, web).map(|()| Exit::Fine)
}
