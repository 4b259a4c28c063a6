//! `kafkeel probe`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use kafkeel_core::finding::Verdict;
use kafkeel_core::model::BrokerId;
use kafkeel_core::probe::{DEFAULT_SAMPLE, Report};
use kafkeel_core::{series, words};

use crate::args::{ClusterArgs, Format, Output, broker_ids, duration};
use crate::exit::Exit;
use crate::monitor::{Poller, Round};
use crate::ops::{Consent, fit_probe_topic};
use crate::render;
use crate::report::probe as report;
use crate::source::{Companions, Observed, block_on};

const AFTER_HELP: &str = "\
Examples:
  kafkeel probe -b localhost:9092 --create
  kafkeel probe -b localhost:9092
  kafkeel probe -b localhost:9092 --sample 1m -o json

It writes only to the topic kafkeel-probe, and joins no group.
Exit codes: 0 fine, 1 warning, 2 a broker fails or a record is lost, 3 could not tell.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ProbeArgs {
    /// Create the topic kafkeel-probe if it is missing, and give each broker a partition to lead
    #[arg(long)]
    create: bool,

    /// With --create: these brokers hold no replica because they are new, and not drained
    #[arg(long, value_name = "IDS", value_parser = broker_ids, requires = "create")]
    new_broker: Option<BTreeSet<BrokerId>>,

    /// How long to go on sending records [default: 3s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    sample: Option<Duration>,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: ProbeArgs) -> Result<Exit> {
    if args.create {
        fit_probe_topic(&args.cluster, args.new_broker.unwrap_or_default(), &args.consent)?;
    }
    let poller = Poller::for_probe(args.cluster.settings()?, Companions::none(&args.cluster));
    let (observed, summary) = block_on(sample(poller, args.sample.unwrap_or(DEFAULT_SAMPLE)))??;
    let mut findings = summary.findings();
    observed.complete(&mut findings);
    render::to_stdout(|page| match args.output.format {
        Format::Table => report::write(page, &observed.source, &summary, &findings),
        Format::Json => report::json(page, &observed.source, &summary, &findings),
    })?;
    Ok(Verdict::of(&findings).into())
}

/// The first and the last look must succeed, and another that fails is a finding. With no broker to
/// write through, one look is enough.
async fn sample(poller: Poller, length: Duration) -> Result<(Observed, Report)> {
    let mut started = None;
    let take = |round: Result<Round<'_>>, began: Instant| {
        let is_first = started.is_none();
        let elapsed = started.get_or_insert(began).elapsed();
        let is_in_doubt = round.as_ref().is_ok_and(|round| round.tracker.is_speed_in_doubt());
        let until = if is_in_doubt { Duration::MAX } else { length };
        let found = round.map(|Round { observed, tracker }| {
            let summary = tracker.summary(&observed.snapshot, &observed.commands);
            (observed, summary)
        });
        let is_futile = is_first && !found.as_ref().is_ok_and(|(_, it)| it.has_tried_a_write());
        match series::pause_in_probe(until, elapsed, began.elapsed()).filter(|_| !is_futile) {
            Some(pause) => {
                if is_first {
                    render::note(&format!("probing for {}", words::duration(length)));
                }
                ControlFlow::Continue(pause)
            }
            None => ControlFlow::Break(found),
        }
    };
    poller.probe(take).await
}
