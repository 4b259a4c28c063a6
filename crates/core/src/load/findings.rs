//! Skewed topics, busy disks, the worst failure, and readers that no group accounts for.

use std::collections::BTreeMap;

use super::{DiskRow, HEAVY_BYTES_PER_SECOND, PartitionRow, QUIET_BYTES_PER_SECOND, Report};
use crate::command::{Commands, quote};
use crate::disks::disks_of;
use crate::finding::{Code, Finding, Severity};
use crate::model::{BrokerId, Snapshot};
use crate::probe::is_probe;
use crate::words::{self, count, rate};

/// A partition is hot at this many times the mean of its topic's others, and twice the next one.
const SKEWED: f64 = 4.0;
const AHEAD_OF_THE_NEXT: f64 = 2.0;
/// A disk is hot with over half of its broker's writes, and this many times an even share.
const DISK_SHARE: f64 = 1.5;
/// Commits and meters are read at different moments, so a small difference means nothing.
const UNEXPLAINED_PART: f64 = 0.25;
const UNEXPLAINED_BYTES_PER_SECOND: f64 = 5000.0;
const EVIDENCE_LINES: usize = 5;

pub(super) fn show_topic(commands: &Commands, topic: &str) -> String {
    commands.kafkeel(&format!("load --all --topic={}", quote(topic)))
}

/// `rows` must be in name order.
pub(super) fn hot_partitions(snapshot: &Snapshot, rows: &[PartitionRow<'_>]) -> Option<Finding> {
    let hot = rows.chunk_by(|a, b| a.topic == b.topic).filter_map(|rows| {
        let known = rows.iter().map(|row| Some((row, row.rate.bytes_in.known()?)));
        let mut known: Vec<(&PartitionRow<'_>, f64)> = known.collect::<Option<_>>()?;
        known.sort_by(|a, b| b.1.total_cmp(&a.1));
        let [(row, top), (_, next), ..] = known[..] else { return None };
        let others =
            known[1..].iter().map(|(_, rate)| rate).sum::<f64>() / (known.len() - 1) as f64;
        let least = QUIET_BYTES_PER_SECOND.max(others * SKEWED).max(next * AHEAD_OF_THE_NEXT);
        (top >= least).then_some((row, top, others))
    });
    let mut hot = Vec::from_iter(hot);
    hot.sort_by(|a, b| b.1.total_cmp(&a.1));
    let title = match hot[..] {
        [] => return None,
        [(row, ..)] => format!("{} takes far more writes than the rest of its topic", row.name()),
        _ => format!(
            "in {}, one partition takes far more writes than the rest",
            count(hot.len(), "topic")
        ),
    };
    let lines = hot.iter().map(|(row, top, others)| {
        format!("{} takes {}, and the others {} on average", row.name(), rate(*top), rate(*others))
    });
    let finding = Finding::of(Code::PartitionHot, Severity::Notice, title)
        .means("That is a skewed key, or a producer that picks one partition. No move can cure it.")
        .shown_by(words::first_lines(lines, EVIDENCE_LINES))
        .on_partitions(hot.len())
        .then_run(
            "Ask the topic's owner to split the busy key or change the partitioner.",
            show_topic(&Commands::new(&snapshot.origin), hot[0].0.topic),
        );
    Some(finding)
}

pub(super) fn of_cluster(snapshot: &Snapshot, report: &Report<'_>) -> Vec<Finding> {
    let commands = Commands::new(&snapshot.origin);
    [hot_disks(snapshot, report, &commands), failover(report, &commands)]
        .into_iter()
        .flatten()
        .collect()
}

fn hot_disks(snapshot: &Snapshot, report: &Report<'_>, commands: &Commands) -> Option<Finding> {
    let mut brokers: BTreeMap<BrokerId, (f64, f64)> = BTreeMap::new();
    for row in &report.disks {
        let (disks, writes) = brokers.entry(row.broker).or_default();
        (*disks, *writes) = (*disks + 1.0, *writes + row.writes.least());
    }
    let hot = Vec::from_iter(report.disks.iter().filter_map(|row| {
        let (own, (disks, all)) = (row.writes.least(), *brokers.get(&row.broker)?);
        let is_hot = own > all / 2.0 && own >= QUIET_BYTES_PER_SECOND.max(all / disks * DISK_SHARE);
        is_hot.then_some((row, own / all * 100.0, own - all / disks))
    }));
    let (worst, percent, _) = hot.first()?;
    let title = match hot.len() {
        1 => format!("{} takes {percent:.0}% of the writes of broker {}", worst.path, worst.broker),
        several => format!("on {}, one disk takes most of the writes", count(several, "broker")),
    };
    let disks = disks_of(snapshot.disks.known()?);
    let busiest = |row: &DiskRow| {
        let disk = disks.iter().find(|it| (it.broker, it.path()) == (row.broker, &row.path))?;
        let logs = disk
            .logs()
            .map(|log| (log, report.traffic.rate(&log.topic, log.partition).bytes_in.least()));
        let (log, writes) = logs.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(format!(
            "; the busiest there is {}-{} with {}",
            log.topic,
            log.partition,
            rate(writes)
        ))
    };
    let lines = hot.iter().map(|(row, percent, _)| {
        let (writes, busiest) = (rate(row.writes.least()), busiest(row).unwrap_or_default());
        format!("{} of broker {}: {writes}, or {percent:.0}%{busiest}", row.path, row.broker)
    });
    let is_heavy = hot.iter().any(|(.., excess)| *excess >= HEAVY_BYTES_PER_SECOND);
    let finding = Finding::of(
        Code::DiskHot,
        if is_heavy { Severity::Warning } else { Severity::Notice },
        title,
    )
    .means("That disk will fill or slow down first, while the broker's others have little to do.")
    .shown_by(words::first_lines(lines, EVIDENCE_LINES))
    .on_brokers(hot.iter().map(|(row, ..)| row.broker))
    .then_run(
        "Move busy replicas to the broker's other disks. That uses no network.",
        commands.kafkeel("plan balance --within-brokers --out plan.json"),
    );
    Some(finding)
}

fn failover(report: &Report<'_>, commands: &Commands) -> Option<Finding> {
    let now = |id: BrokerId| report.brokers.iter().find(|row| row.id == id).map(|row| row.flow);
    let rising = report.failures.iter().filter_map(|it| {
        let flow = now(it.survivor)?;
        let takes_over = it.leader_bytes_in.least() > flow.clients.bytes_in.least()
            || it.bytes_out.least() > flow.bytes_out().least();
        (takes_over && it.bytes_out.least() >= QUIET_BYTES_PER_SECOND).then_some((it, flow))
    });
    let rising = Vec::from_iter(rising.take(3));
    let (worst, _) = rising.first()?;
    let at_least = if worst.bytes_out.is_lower_bound() { "at least " } else { "" };
    let title = format!(
        "if {} fails, broker {} will send {at_least}{}",
        worst.domain,
        worst.survivor,
        rate(worst.bytes_out.least())
    );
    let lines = rising.iter().map(|(it, flow)| {
        let [out, led] = [it.bytes_out, it.leader_bytes_in].map(|each| rate(each.least()));
        let [out_now, led_now] = [flow.bytes_out(), flow.clients.bytes_in].map(|each| rate(each.least()));
        format!(
            "without {}, broker {} sends {out} (now {out_now}) and takes {led} from producers (now {led_now})",
            it.domain, it.survivor
        )
    });
    let nodes = match &worst.domain {
        super::Domain::Broker(id) => id.to_string(),
        super::Domain::Rack(name) => format!("--rack={}", quote(name)),
    };
    let finding = Finding::of(Code::FailoverLoad, Severity::Notice, title)
        .means("Kafka does not tell how much a broker's network can carry, so compare this with yours.")
        .shown_by(lines)
        .on_brokers([worst.survivor])
        .then_run("See what else that failure would do.", commands.kafkeel(&format!("can-stop {nodes}")));
    Some(finding)
}

pub(super) fn unexplained(snapshot: &Snapshot, report: &Report<'_>) -> Option<Finding> {
    // The probe reads without a group.
    let of_clients = report.topics.iter().filter(|row| !is_probe(&row.name));
    let hit = Vec::from_iter(of_clients.filter_map(|row| {
        let least = UNEXPLAINED_BYTES_PER_SECOND.max(row.rate.bytes_out.least() * UNEXPLAINED_PART);
        Some((row, row.unexplained.filter(|rest| *rest >= least)?))
    }));
    let (first, _) = hit.first()?;
    let lines = hit.iter().map(|(row, rest)| {
        format!("{}: {} of {}", row.name, rate(*rest), rate(row.rate.bytes_out.least()))
    });
    let title = format!("no group explains some of the reads of {}", count(hit.len(), "topic"));
    let finding = Finding::of(Code::TrafficUnexplained, Severity::Notice, title)
        .means(
            "The brokers sent more than the commits account for. A client reads without \
             committing, commits rarely, or reads the same records again.",
        )
        .shown_by(words::first_lines(lines, EVIDENCE_LINES))
        .then_run(
            "See which groups have the topic. Any other reader shows only in the brokers' request log.",
            Commands::new(&snapshot.origin).kafkeel(&format!("lag --topic={}", quote(&first.name))),
        );
    Some(finding)
}
