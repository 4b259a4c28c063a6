//! Every replica's size with the offsets of the same moment, and from them fill, growth and traffic.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kafkeel_client::{Reader, now};
use kafkeel_core::disks::{self, Sampling};
use kafkeel_core::finding::Finding;
use kafkeel_core::lag::Limits;
use kafkeel_core::load::{Meter, Traffic};
use kafkeel_core::model::{Needs, Snapshot};
use kafkeel_core::status::as_notice;

use super::rendered;
use crate::history::ClusterKey;
use crate::monitor::{Looks, Poll, Poller};
use crate::report;
use crate::report::disks::{DiskRow, MoveRow, topic_bytes};
use crate::serve::Watched;
use crate::serve::parts::{Disks, Load};
use crate::source::Observed;

/// The API lists only the hottest partitions.
const PARTITIONS_LISTED: usize = 1000;

pub(super) fn poller(watched: &Watched) -> Poller {
    Poller {
        companions: watched.config.companions.clone().with_meters(watched.config.meters.clone()),
        wake: watched.facts().disks.wake,
        ..watched.poller(Needs { consumers: true, ..Needs::LOGS }, Looks::Separate)
    }
}

pub(super) async fn run(watched: &Watched, poller: Poller) {
    let every = watched.config.intervals;
    let mut earlier: Option<Arc<Snapshot>> = None;
    let mut meter = Meter::recent(every.slow);
    let take = async |poll: Poll, _: &Reader| {
        let poll = watched.of_this_cluster(poll);
        let found = poll
            .answer
            .and_then(|observed| judge(watched, observed, earlier.as_deref(), &mut meter));
        earlier = found.as_ref().ok().map(|all| Arc::clone(&all.snapshot)).or(earlier.take());
        // A running move, a broker that was missed or the first rates are worth a look sooner.
        let is_settled = found
            .as_ref()
            .is_ok_and(|all| all.moves.is_empty() && !all.has_unseen_brokers && all.load.is_some());
        let interval = if is_settled { every.slow } else { every.slow.min(every.offsets) };
        let next = watched.publish(|facts| Some(&mut facts.disks), found, poll.began, interval);
        watched.sooner_if(|facts| facts.has_doubts(&facts.disks), next, poll.began)
    };
    poller.run(take).await;
}

fn judge(
    watched: &Watched,
    mut observed: Observed,
    earlier: Option<&Snapshot>,
    meter: &mut Meter,
) -> Result<Disks> {
    meter.note(&observed.snapshot);
    let (traffic, limits) = (meter.traffic(&observed.snapshot), Limits::of(&observed.snapshot));
    let length = earlier.and_then(|it| Some(observed.snapshot.disks.at?.since(it.disks.at?)));
    let load = traffic.as_ref().map(|it| load(watched, &observed, it, length.unwrap_or_default()));
    let (load, notices) = load.transpose()?.unzip();
    let parts = Arc::make_mut(&mut observed.snapshot);
    (parts.offsets, parts.groups, parts.meters) = Default::default();

    let snapshot = &observed.snapshot;
    let sampling = earlier.and_then(|earlier| Sampling::between(earlier, snapshot).ok());
    let cluster = ClusterKey::of(snapshot);
    sampling.and_then(|it| watched.record(&cluster, |history| history.add_disks(snapshot, it)));
    let record = watched.read(|history| history.growth(&cluster, now()));
    let sampling = record.as_ref().and_then(Sampling::recorded).or(sampling);
    let mut report =
        disks::assess_with(snapshot, &disks::Options { sampling, brokers: None }, traffic.as_ref());
    let settling = traffic.map(|it| disks::settling(snapshot, &it, &report)).unwrap_or_default();
    observed.commands.complete(&mut report.findings);
    let json = rendered(|page| report::disks::json::write(page, &observed, &report, &settling))?;
    let rows = report.rows.iter().map(DiskRow::of).collect();
    let moves = report.moves.iter().map(MoveRow::of).collect();
    let (topic_bytes, has_unseen_brokers) = (topic_bytes(&report), !report.unseen.is_empty());
    let mut findings = report.findings;
    watched.config.check.accepted.excuse_disks(&observed.snapshot, &mut findings);
    findings.extend(notices.into_iter().flatten());
    // The next look asks of these partitions only whether they were catching up.
    if let Ok(topics) = &mut Arc::make_mut(&mut observed.snapshot).topics.value {
        topics
            .list
            .retain(|topic| topic.partitions.iter().any(|each| each.missing().next().is_some()));
    }
    let snapshot = observed.snapshot;
    Ok(Disks {
        snapshot,
        findings,
        rows,
        moves,
        has_unseen_brokers,
        topic_bytes,
        limits,
        load,
        json,
    })
}

/// `length` is the time since the last look.
fn load(
    watched: &Watched,
    observed: &Observed,
    traffic: &Traffic,
    length: Duration,
) -> Result<(Load, Vec<Finding>)> {
    let mut report = watched.config.load(&observed.snapshot, traffic);
    observed.commands.complete(&mut report.findings);
    let cluster = ClusterKey::of(&observed.snapshot);
    watched.record(&cluster, |history| {
        history.add_traffic(&cluster, now(), length, traffic)?;
        history.add_brokers(&cluster, now(), &report.brokers)
    });
    let json =
        rendered(|page| report::load::json::write(page, observed, &report, PARTITIONS_LISTED))?;
    let notices = report.findings.iter().filter_map(as_notice).collect();
    Ok((Load { sums: report::load::Summary::of(report), json }, notices))
}
