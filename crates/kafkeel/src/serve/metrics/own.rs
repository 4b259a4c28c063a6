//! kafkeel's own series.

use std::collections::BTreeMap;
use std::io;

use kafkeel_core::finding::Verdict;
use kafkeel_core::health::{BrokerLoad, Count};
use kafkeel_core::lag::{Delay, Total};
use kafkeel_core::model::{BrokerState, Control, FetchCounts, Timestamp};
use kafkeel_core::status::Freshness;
use kafkeel_core::transactions::{LONG_RUNNING, State};

use super::Section;
use super::names::*;
use super::text::{Text, Token};
use crate::exit::Exit;
use crate::render::json;
use crate::report::disks::DiskRow;
use crate::serve::Config;
use crate::serve::facts::Facts;

pub const SECTIONS: [Section; 8] = [
    |text, _, facts| collector(text, facts),
    |text, _, facts| webhook(text, facts),
    unknowns,
    |text, _, facts| health(text, facts),
    |text, _, facts| disks(text, facts),
    |text, _, facts| producers(text, facts),
    |text, _, facts| groups(text, facts),
    readers,
];

fn webhook(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    let Some(deliveries) = &facts.webhook else { return Ok(()) };
    text.single(WEBHOOK_POSTS_TOTAL, Some(deliveries.posts))?;
    text.single(WEBHOOK_FAILURES_TOTAL, Some(deliveries.failures))?;
    text.single(WEBHOOK_PENDING, Some(deliveries.pending))
}

fn collector(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    fn parts<V>(
        facts: &Facts,
        value: impl Fn(&Freshness) -> Option<V>,
    ) -> Vec<(&'static str, Option<V>)> {
        facts.parts().into_iter().map(|(status, _)| (status.name, value(status))).collect()
    }
    text.by(BUILD_INFO, "version", [(env!("CARGO_PKG_VERSION"), Some(1))])?;
    text.single(UP, Some(facts.health().is_some()))?;
    text.by(COLLECTION_FRESH, "part", parts(facts, |each| Some(each.is_fresh(facts.now))))?;
    text.by(COLLECTION_AGE_SECONDS, "part", parts(facts, |each| each.age(facts.now)))?;
    text.by(COLLECTION_DURATION_SECONDS, "part", parts(facts, |each| each.took))?;
    text.by(COLLECTIONS_TOTAL, "part", parts(facts, |each| Some(each.looks)))?;
    text.by(COLLECTION_ERRORS_TOTAL, "part", parts(facts, |each| Some(each.errors)))?;
    let unopened = u64::from(facts.history_file_failure.is_some());
    text.single(HISTORY_ERRORS_TOTAL, Some(facts.history_errors + unopened))?;

    let findings = facts.findings();
    text.single(VERDICT, Some(Exit::from(Verdict::of(&findings)) as i32))?;
    let mut counts: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    findings.iter().for_each(|each| {
        *counts.entry((each.code, json::severity(each.severity))).or_default() += 1
    });
    text.metric(FINDINGS)?;
    counts.iter().try_for_each(|((code, severity), count)| {
        text.series(&[("code", code), ("severity", severity)], Some(*count))
    })
}

fn unknowns(text: &mut Text<'_>, config: &Config, facts: &Facts) -> io::Result<()> {
    let (health, consumers) = (facts.health(), facts.consumers().map(|all| &all.snapshot));
    let groups = consumers.and_then(|all| all.groups.known());
    let live = health.and_then(|all| all.snapshot.brokers.known()).map(|all| all.by_id.len());
    let mut known = vec![
        (
            "counters",
            health.is_some_and(|all| {
                all.counts.worst_first().iter().all(|count| count.known().is_some())
            }),
        ),
        ("controller", health.is_some_and(|all| all.snapshot.control.value.is_ok())),
        ("reassignments", health.is_some_and(|all| all.reassigning.is_some())),
        ("disks", facts.disks().is_some_and(|all| !all.has_unseen_brokers)),
        (
            "offsets",
            consumers.and_then(|all| all.offsets.known()).is_some_and(|all| all.gaps.is_empty()),
        ),
        (
            "groups",
            groups.is_some_and(|all| {
                all.gaps.is_empty() && all.list.iter().all(|group| group.doubt().is_none())
            }),
        ),
        (
            "traffic",
            facts
                .load()
                .is_some_and(|all| all.topics.iter().all(|it| it.rate.bytes_in.known().is_some())),
        ),
        ("transactions", hanging_is_ruled_out(facts)),
    ];
    if config.meters.is_some() {
        known.push((
            "meters",
            consumers
                .and_then(|all| all.meters.known())
                .is_some_and(|all| all.values().all(Result::is_ok)),
        ));
    }
    if config.meters.is_some() || facts.producers.is_some() {
        known.push(("producer_ids", live.is_some_and(|live| facts.producer_ids().len() >= live)));
    }
    let flags = known.into_iter().map(|(fact, is_known)| (fact, Some(!is_known)));
    text.by(UNKNOWN, "fact", flags)
}

fn hanging_is_ruled_out(facts: &Facts) -> bool {
    let scan = facts.transactions().map(|all| &all.scan);
    scan.is_some_and(|scan| {
        scan.gaps.is_empty()
            && scan.open.iter().all(|open| open.state(scan.at, LONG_RUNNING) != State::Unknown)
    })
}

fn health(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    let Some(health) = facts.health() else { return Ok(()) };
    let (snapshot, [offline, under_min_isr, under_replicated, not_preferred]) =
        (&health.snapshot, health.counts.worst_first().map(Count::known));
    text.by(CLUSTER_INFO, "cluster_id", snapshot.cluster_id.clone().map(|id| (id, Some(1))))?;
    text.single(PARTITIONS, Some(health.counters.partitions))?;
    text.single(OFFLINE_PARTITIONS, offline)?;
    text.single(UNDER_MIN_ISR_PARTITIONS, under_min_isr)?;
    text.single(UNDER_REPLICATED_PARTITIONS, under_replicated)?;
    text.single(NOT_PREFERRED_PARTITIONS, not_preferred)?;
    text.single(REASSIGNING_PARTITIONS, health.reassigning)?;
    let control = snapshot.control.known();
    text.single(CONTROLLER_UP, control.map(|control| !matches!(control, Control::Silent(_))))?;
    text.single(
        LOST_VOTERS,
        control.and_then(Control::quorum).map(|quorum| quorum.lost_voters().len()),
    )?;

    let state = |load: &BrokerLoad| snapshot.brokers.known().and_then(|all| all.state(load.id));
    let mut brokers = |metric, value: &dyn Fn(&BrokerLoad) -> Option<usize>| {
        text.by(metric, "broker", health.brokers.iter().map(|load| (load.id, value(load))))
    };
    brokers(BROKER_UP, &|load| state(load).map(|state| usize::from(state == BrokerState::Up)))?;
    brokers(BROKER_SILENT, &|load| {
        state(load).map(|state| usize::from(state == BrokerState::Silent))
    })?;
    brokers(BROKER_LEADERS, &|load| Some(load.leaders))?;
    brokers(BROKER_PREFERRED_LEADERS, &|load| Some(load.preferred))?;
    brokers(BROKER_REPLICAS, &|load| Some(load.replicas))?;
    brokers(BROKER_OUT_OF_SYNC_REPLICAS, &|load| Some(load.missing))?;
    text.metric(LOG_DIR_FAILED)?;
    let mut dirs = snapshot.known_dirs();
    dirs.try_for_each(|(id, dir)| {
        text.series(&[("broker", &id), ("path", &dir.path)], Some(dir.error.is_some()))
    })
}

fn disks(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    fn each<V: Token>(
        text: &mut Text<'_>,
        rows: &[&DiskRow],
        value: impl Fn(&DiskRow) -> Option<V>,
    ) -> io::Result<()> {
        rows.iter().try_for_each(|disk| {
            text.series(&[("broker", &disk.broker), ("path", &disk.path)], value(disk))
        })
    }
    let Some(disks) = facts.disks() else { return Ok(()) };
    let rows: Vec<&DiskRow> = disks
        .rows
        .iter()
        .filter(|disk| !disk.has_failed && facts.has_broker(disk.broker))
        .collect();
    each(text.metric(DISK_USED_BYTES)?, &rows, |disk| Some(disk.used))?;
    each(text.metric(DISK_CAPACITY_BYTES)?, &rows, |disk| disk.capacity)?;
    each(text.metric(DISK_REPLICAS)?, &rows, |disk| Some(disk.replicas))?;
    each(text.metric(DISK_GROWTH_BYTES_PER_SECOND)?, &rows, |disk| disk.bytes_per_second)?;
    each(text.metric(DISK_TIME_TO_FULL_SECONDS)?, &rows, |disk| disk.time_to_full)?;
    let left =
        disks.moves.iter().try_fold(0, |sum: u64, each| Some(sum.saturating_add(each.bytes_left?)));
    let is_whole = !disks.has_unseen_brokers;
    text.single(MOVE_REMAINING_BYTES, left.filter(|left| is_whole || *left > 0))?;
    let between_dirs = disks.moves.iter().filter(|each| each.is_between_dirs).count();
    text.single(DIR_MOVES, Some(between_dirs).filter(|count| is_whole || *count > 0))
}

fn producers(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    let counts = facts.producer_ids().into_iter().map(|(id, count)| (id, Some(count)));
    text.by(BROKER_PRODUCER_IDS, "broker", counts)?;
    let Some(scan) = facts.transactions().map(|all| &all.scan) else { return Ok(()) };
    let hanging =
        scan.open.iter().filter(|open| open.is_hanging() && facts.has_topic(&open.partition.topic));
    let count =
        Some(hanging.clone().count()).filter(|count| *count > 0 || hanging_is_ruled_out(facts));
    text.single(HANGING_TRANSACTIONS, count)?;
    let held: BTreeMap<_, _> = hanging
        .map(|open| (&open.partition, open.offsets.as_ref().ok().map(|each| each.held_back())))
        .collect();
    text.metric(HANGING_HELD_RECORDS)?;
    held.into_iter().try_for_each(|(name, records)| {
        text.series(&[("topic", &name.topic), ("partition", &name.id)], records)
    })
}

fn groups(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    fn each<V: Token>(
        text: &mut Text<'_>,
        facts: &Facts,
        value: impl Fn(Total, Delay) -> Option<V>,
    ) -> io::Result<()> {
        let consumers = facts.consumers().filter(|_| !text.is_skipping());
        for group in consumers.into_iter().flat_map(|all| &all.groups) {
            for (topic, total, delay) in
                group.topics.iter().filter(|(topic, ..)| facts.has_topic(topic))
            {
                text.series(&[("group", &group.id), ("topic", topic)], value(*total, *delay))?;
            }
        }
        Ok(())
    }
    let Some(consumers) = facts.consumers() else { return Ok(()) };
    text.metric(GROUP_INFO)?;
    for group in &consumers.groups {
        text.series(
            &[("group", &group.id), ("type", &group.kind.name()), ("state", &group.state)],
            Some(1),
        )?;
    }
    text.by(
        GROUP_MEMBERS,
        "group",
        consumers.groups.iter().map(|group| (group.id.as_str(), group.members)),
    )?;
    each(text.metric(GROUP_LAG_RECORDS)?, facts, |total, _| {
        total.lag.filter(|lag| *lag > 0 || !total.is_lower_bound)
    })?;
    each(text.metric(GROUP_LAG_IS_LOWER_BOUND)?, facts, |total, _| Some(total.is_lower_bound))?;
    each(text.metric(GROUP_LAG_SECONDS)?, facts, |_, delay| {
        (!delay.is_lower_bound).then_some(delay.time)
    })?;
    each(text.metric(GROUP_LAG_MINIMUM_SECONDS)?, facts, |_, delay| Some(delay.time))?;
    each(text.metric(GROUP_PASSED_RECORDS)?, facts, |total, _| total.lag.map(|_| total.passed))
}

fn readers(text: &mut Text<'_>, config: &Config, facts: &Facts) -> io::Result<()> {
    let Some(consumers) = facts.consumers() else { return Ok(()) };
    let mut split = |metric, value: fn(&FetchCounts) -> u64| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let pages =
            consumers.snapshot.meters.known().into_iter().flatten().filter_map(|(id, page)| {
                Some((id, page.as_ref().ok().filter(|page| page.has_split)?))
            });
        let rows = pages.flat_map(|(id, page)| {
            page.topics.iter().map(move |(topic, meters)| (id, topic, meters))
        });
        let mut rows = rows
            .filter(|(_, topic, _)| config.check.topics.accepts(topic) && facts.has_topic(topic));
        rows.try_for_each(|(id, topic, meters)| {
            text.series(&[("broker", id), ("topic", topic)], Some(value(&meters.counts)))
        })
    };
    split(TOPIC_CONSUMER_FETCHES_TOTAL, |counts| counts.consumer)?;
    split(TOPIC_REPLICATION_FETCHES_TOTAL, |counts| counts.replication)?;
    let rows = || {
        consumers
            .readers
            .iter()
            .flat_map(|all| &all.topics)
            .filter(|row| facts.has_topic(&row.name))
    };
    let seconds = |at: Option<Timestamp>| at.map(|at| at.0 / 1000);
    text.by(
        TOPIC_LAST_READ_TIMESTAMP_SECONDS,
        "topic",
        rows().map(|row| (&*row.name, seconds(row.past.last_read))),
    )?;
    text.by(
        TOPIC_LAST_WRITTEN_TIMESTAMP_SECONDS,
        "topic",
        rows().map(|row| (&*row.name, seconds(row.past.last_written))),
    )
}
