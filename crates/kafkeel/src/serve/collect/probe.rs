//! A record through each broker, as often as the brokers are looked at.

use std::time::Instant;

use anyhow::Result;

use crate::monitor::{Poller, Round};
use crate::serve::Watched;
use crate::serve::parts::Probe;

pub(super) async fn run(watched: &Watched) {
    let config = &watched.config;
    let take = |round: Result<Round<'_>>, began: Instant| {
        let found = round.and_then(|Round { observed, tracker }| {
            watched.check_cluster(&observed)?;
            let report = tracker.report(&observed.snapshot, &observed.commands);
            let mut findings = report.findings();
            observed.commands.complete(&mut findings);
            Ok(Probe { findings, report })
        });
        watched.publish(|facts| facts.probe.as_mut(), found, began, config.intervals.health)
    };
    Poller::for_probe(config.settings.clone(), config.companions.clone()).probe(take).await;
}
