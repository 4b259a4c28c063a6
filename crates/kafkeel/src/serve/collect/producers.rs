//! The scan of producer ids, which costs the brokers the most.

use std::time::Duration;

use anyhow::Result;
use kafkeel_client::{Reader, now};
use kafkeel_core::model::{Needs, Snapshot};
use kafkeel_core::producers::{self, Census, Thresholds, Writers};

use super::rendered;
use crate::monitor::{Looks, Poll, Poller};
use crate::report;
use crate::serve::Watched;
use crate::serve::parts::Producers;
use crate::source::cluster_name;

const TOPICS_KEPT: usize = 20;

pub(super) async fn run(watched: &Watched, interval: Duration) {
    let mut earlier: Option<Census> = None;
    let take = async |poll: Poll, reader: &Reader| {
        let poll = watched.of_this_cluster(poll);
        let found = async {
            let (snapshot, cap) = (poll.answer?.snapshot, watched.config.entry_cap);
            // A broker's count is of all its topics, whichever are watched.
            let census = Census::new(now(), earlier.as_ref(), false);
            let census = reader.count_producers(&snapshot, &|_| true, cap, census).await;
            let found = judge(watched, &snapshot, &census, earlier.as_ref());
            earlier = Some(census);
            found
        };
        watched.publish(|facts| facts.producers.as_mut(), found.await, poll.began, interval)
    };
    let needs = Needs { without_configs: true, ..Needs::default() };
    let wake = watched.facts().producers.map(|part| part.wake).unwrap_or_default();
    Poller { wake, ..watched.poller(needs, Looks::Thorough) }.run(take).await;
}

fn judge(
    watched: &Watched,
    snapshot: &Snapshot,
    census: &Census,
    earlier: Option<&Census>,
) -> Result<Producers> {
    let report = producers::assess(census, earlier);
    let commands = watched.config.companions.commands(snapshot);
    let attributed =
        producers::attributed(&report, Thresholds::DEFAULT, &Writers::new(), &commands);
    let findings = Vec::from_iter(attributed.iter().map(|each| each.finding.clone()));
    let outcome = report::producers::text::Outcome {
        source: &cluster_name(snapshot),
        report: &report,
        findings: &findings,
        is_filtered: false,
        all: false,
    };
    let whole = report.brokers.iter().filter(|row| !row.is_lower_bound());
    Ok(Producers {
        json: rendered(|page| report::producers::json::write(page, &outcome))?,
        by_broker: whole.filter_map(|row| Some((row.id, row.count?))).collect(),
        topics: report
            .topics
            .iter()
            .take(TOPICS_KEPT)
            .map(|row| (row.name.clone(), row.entries, row.trend.code()))
            .collect(),
        findings,
        attributed,
    })
}
