//! What a report on load lacks, which keeps its verdict from being "healthy".

use std::collections::BTreeSet;

use super::{Basis, Report};
use crate::command::Commands;
use crate::finding::{Code, Finding, Severity};
use crate::lag;
use crate::model::{PartitionName, Snapshot};
use crate::probe::is_probe;
use crate::words::{self, count};

/// With more than one partition in this many unknown, a broker could look hot beside a false mean.
const UNKNOWN_PARTS: usize = 4;

/// The probe writes a few bytes a second, so no verdict depends on its partitions.
fn unknown<'r>(report: &'r Report<'_>) -> impl Iterator<Item = PartitionName> + 'r {
    let of_clients = report.partitions.iter().filter(|row| !is_probe(row.topic));
    of_clients.filter(|row| row.rate.bytes_in.known().is_none()).map(|row| row.name())
}

pub(super) fn is_mostly_known(report: &Report<'_>) -> bool {
    let of_clients = report.partitions.iter().filter(|row| !is_probe(row.topic));
    unknown(report).count() * UNKNOWN_PARTS <= of_clients.count()
}

pub(super) fn findings(snapshot: &Snapshot, report: &Report<'_>) -> Vec<Finding> {
    let commands = Commands::new(&snapshot.origin);
    let own = [
        unmeasured(snapshot, report, &commands),
        unplaced(snapshot, &commands),
        unmatched(snapshot, report),
    ];
    let mut findings = Vec::from_iter(own.into_iter().flatten());
    let is_live = matches!(report.traffic.basis, Basis::Sample(_) | Basis::Timestamps(_));
    if is_live && !report.traffic.has_meters() {
        let doubts = lag::doubts(&[snapshot], snapshot.known_groups(), false);
        findings.extend(doubts.into_iter().filter(|finding| finding.is(Code::GroupsIncomplete)));
    }
    findings
}

fn unmeasured(snapshot: &Snapshot, report: &Report<'_>, commands: &Commands) -> Option<Finding> {
    let names = Vec::from_iter(unknown(report));
    let hidden =
        snapshot.topics.known().into_iter().flat_map(|all| &all.gaps).map(|gap| gap.0.clone());
    let cut =
        snapshot.known_topics().filter(|topic| topic.error.is_some() || topic.missing_rows() > 0);
    let mut causes = BTreeSet::from_iter(
        hidden.chain(cut.map(|it| format!("some partitions of {} are not shown", it.name))),
    );
    let title = match names.len() {
        0 if causes.is_empty() => return None,
        0 => "some partitions may be missing".to_owned(),
        some => format!("the traffic of {} is unknown", count(some, "partition")),
    };
    let finding = Finding::of(Code::LoadUnknown, Severity::Unknown, title)
        .means("They are not known to be idle. Every sum that includes one is a lower bound.")
        .shown_by((!names.is_empty()).then(|| words::list(&names, 5)))
        .on_partitions(names.len());
    let finding = match report.traffic.basis {
        Basis::Table => finding.then_run(
            "Add their rows to the load table, or measure again.",
            commands.kafkeel("load --sample 40s --out load.csv"),
        ),
        Basis::History(_) => finding.then_run(
            "The history has not seen them. Measure now.",
            commands.kafkeel("load --sample 40s"),
        ),
        _ => {
            let gaps = snapshot.offsets.known().into_iter().flat_map(|all| &all.gaps);
            causes.extend(gaps.map(ToString::to_string));
            causes.extend(
                snapshot
                    .unread_log_dirs()
                    .map(|(id, why)| format!("the log dirs of broker {id}: {why}")),
            );
            finding.then_run(
                "A rate takes a leader that answers for half of the time, and a moment in which its \
                 log is not cut. Check the leaders, and then sample for longer.",
                commands.kafkeel("health"),
            )
        }
    };
    Some(finding.shown_by(words::first_lines(causes, 5)))
}

fn unplaced(snapshot: &Snapshot, commands: &Commands) -> Option<Finding> {
    snapshot.topics.value.as_ref().err()?;
    let title = "the source does not show where the partitions are";
    let finding = Finding::of(Code::PlacementUnknown, Severity::Unknown, title)
        .means("So their traffic cannot be added up for each broker.")
        .then_run(
            "Add -b HOST:PORT, a snapshot, or the output of Kafka's script.",
            commands.script("topics", "--describe"),
        );
    Some(finding)
}

/// Rows for partitions that do not exist may mean that the table is of another cluster.
fn unmatched(snapshot: &Snapshot, report: &Report<'_>) -> Option<Finding> {
    let known = snapshot.topics.known().filter(|_| report.traffic.basis == Basis::Table)?;
    let names = report.traffic.topics().flat_map(|(topic, rates)| {
        rates.iter().map(|(id, _)| PartitionName { topic: topic.clone(), id: *id })
    });
    let names = Vec::from_iter(
        names.filter(|name| known.partition(name).is_none() && !is_probe(&name.topic)),
    );
    names.first()?;
    let title =
        format!("the load table has {} that the cluster lacks", count(names.len(), "partition"));
    let finding = Finding::of(Code::LoadUnmatched, Severity::Notice, title)
        .means("Those rows are not counted.")
        .shown_by([words::list(&names, 5)])
        .on_partitions(names.len())
        .then("Check that the table is recent, and of this cluster.");
    Some(finding)
}
