//! `kafkeel producers`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use kafkeel_client::{Reader, now};
use kafkeel_core::finding::Verdict;
use kafkeel_core::model::{Needs, Snapshot};
use kafkeel_core::producers::{self, Census, Thresholds, Writers};
use kafkeel_core::words;

use crate::args::{ClusterArgs, EntryCap, Format, Output, TopicFilter, duration};
use crate::exit::Exit;
use crate::meters::MetricsArgs;
use crate::monitor::{Looks, Poller};
use crate::render;
use crate::report;
use crate::report::producers::text::Outcome;
use crate::source::{Companions, Observed, block_on};

const AFTER_HELP: &str = "\
Examples:
  kafkeel producers -b localhost:9092
  kafkeel producers -b localhost:9092 --sample 1m
  kafkeel producers -b localhost:9092 --topic clicks
  kafkeel producers -b localhost:9092 --metrics-url 'http://{host}:9405/metrics' --max-entries 0

Exit codes: 0 fine, 1 warning, 2 critical, 3 the count is only a lower bound.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ProducersArgs {
    /// Count twice, this far apart, to measure growth
    #[arg(long, value_name = "TIME", value_parser = duration)]
    sample: Option<Duration>,

    /// The entries on one broker from which it is a warning
    #[arg(long, value_name = "N", default_value_t = Thresholds::DEFAULT.warning)]
    warning: u64,

    /// The entries on one broker from which it is critical
    #[arg(long, value_name = "N", default_value_t = Thresholds::DEFAULT.critical)]
    critical: u64,

    /// List every topic, partition and producer
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    cap: EntryCap,

    #[command(flatten)]
    metrics: MetricsArgs,

    #[command(flatten)]
    topics: TopicFilter,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: ProducersArgs) -> Result<Exit> {
    block_on(report(&args))?
}

type Counted = (Observed, Census, Writers);

async fn report(args: &ProducersArgs) -> Result<Exit> {
    let (settings, needs) =
        (args.cluster.settings()?, Needs { without_configs: true, ..Needs::default() });
    let poller = Poller::new(settings, Companions::none(&args.cluster), needs, Looks::Thorough);
    let measure = async |observed: Observed, reader: &Reader, earlier: Option<&Counted>| {
        let earlier = earlier.map(|(_, census, _)| census);
        let census = count(args, reader, &observed.snapshot, earlier).await?;
        let mut writers = Writers::new();
        for leak in producers::assess(&census, earlier).leaks() {
            writers.insert(leak.name.clone(), reader.writers_of(leak.name).await);
        }
        Ok((observed, census, writers))
    };
    let ((observed, census, writers), earlier) = poller.sample(args.sample, measure).await?;
    let report = producers::assess(&census, earlier.as_ref().map(|(_, census, _)| census));
    let thresholds = Thresholds { warning: args.warning, critical: args.critical };
    let mut findings = producers::findings(&report, thresholds, &writers, &observed.commands);
    observed.complete(&mut findings);
    let outcome = Outcome {
        source: &observed.source,
        report: &report,
        findings: &findings,
        is_filtered: args.topics.is_set(),
        all: args.all,
    };
    render::to_stdout(|page| match args.output.format {
        Format::Table => report::producers::text::write(page, &outcome),
        Format::Json => report::producers::json::write(page, &outcome),
    })?;
    Ok(Verdict::of(&findings).into())
}

async fn count(
    args: &ProducersArgs,
    reader: &Reader,
    snapshot: &Snapshot,
    earlier: Option<&Census>,
) -> Result<Census> {
    args.topics.ensure_found(snapshot)?;
    let mut census = Census::new(now(), earlier, args.topics.names_topics());
    // The gauge covers all topics, and costs a broker that is short of memory nothing.
    if let Some(url) = args.metrics.url(args.cluster.named()?)?.filter(|_| !args.topics.is_set()) {
        for (id, page) in url.scrape(snapshot).await.value? {
            let absent = || "its page lacks ProducerIdCount, which came with Kafka 3.5".to_owned();
            match page
                .map_err(|why| why.to_string())
                .and_then(|page| page.producer_ids.ok_or_else(absent))
            {
                Ok(count) => {
                    render::note(&format!("broker {id}'s gauge reads {}", words::figure(count)));
                    census.broker(id).gauge = Some(count);
                }
                Err(why) => render::note(&format!("broker {id}'s gauge is unknown: {why}")),
            }
        }
    }
    let in_scope = |name: &str| args.topics.accepts(name);
    Ok(reader.count_producers(snapshot, &in_scope, args.cap.entries(), census).await)
}
