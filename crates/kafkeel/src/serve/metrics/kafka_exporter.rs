//! kafka_exporter's series, with its quirks, so that its dashboards and alerts keep working.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use kafkeel_core::model::{Group, GroupKind, Offsets, Partition, PartitionId, Span, Topic};

use super::names::*;
use super::text::Text;
use crate::serve::Config;
use crate::serve::facts::Facts;

/// What it gives for a partition without a commit, as offset and as lag.
const NO_COMMIT: i64 = -1;

pub fn write(text: &mut Text<'_>, config: &Config, facts: &Facts) -> io::Result<()> {
    let Some(snapshot) = facts.health().map(|health| &health.snapshot) else { return Ok(()) };
    config.exporter_labels.iter().for_each(|(name, value)| text.add_label(name, value));
    let live = snapshot.brokers.known().map(|all| &all.by_id);
    text.single(EXPORTER_BROKERS, live.map(BTreeMap::len))?;
    text.metric(EXPORTER_BROKER_INFO)?;
    live.into_iter().flatten().try_for_each(|(id, broker)| {
        text.series(&[("address", &broker.address), ("id", id)], Some(1))
    })?;

    let topics = super::topics(config, snapshot);
    text.by(
        EXPORTER_TOPIC_PARTITIONS,
        "topic",
        topics.iter().map(|topic| (&*topic.name, Some(topic.expected_partitions()))),
    )?;
    let mut partitions = |metric, value: fn(&Partition) -> Option<usize>| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let mut rows =
            topics.iter().flat_map(|topic| topic.partitions.iter().map(move |each| (topic, each)));
        rows.try_for_each(|(topic, each)| {
            text.series(&[("partition", &each.id), ("topic", &topic.name)], value(each))
        })
    };
    partitions(EXPORTER_LEADER, |each| each.leader?.0.try_into().ok())?;
    partitions(EXPORTER_REPLICAS, |each| Some(each.replicas.len()))?;
    partitions(EXPORTER_IN_SYNC_REPLICA, |each| Some(each.isr.len()))?;
    partitions(EXPORTER_LEADER_IS_PREFERRED, |each| {
        Some((each.leader.is_some() && each.leader == each.preferred_leader()).into())
    })?;
    partitions(EXPORTER_UNDER_REPLICATED_PARTITION, |each| {
        Some((each.isr.len() < each.replicas.len()).into())
    })?;

    let Some(consumers) = facts.consumers().map(|all| &all.snapshot) else { return Ok(()) };
    let Some((offsets, groups)) = consumers.offsets.known().zip(consumers.groups.known()) else {
        return Ok(());
    };
    let mut spans = |metric, value: fn(&Span) -> i64| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let mut last = None;
        offsets.spans.iter().try_for_each(|(name, span)| {
            let (_, is_there) = *last.insert(
                last.filter(|(topic, _)| *topic == &name.topic)
                    .unwrap_or_else(|| (&name.topic, facts.has_topic(&name.topic))),
            );
            text.series(
                &[("partition", &name.id), ("topic", &name.topic)],
                is_there.then(|| value(span)),
            )
        })
    };
    spans(EXPORTER_CURRENT_OFFSET, |span| span.end)?;
    spans(EXPORTER_OLDEST_OFFSET, |span| span.start)?;

    let groups: Vec<&Group> = groups
        .list
        .iter()
        .filter(|group| group.kind != GroupKind::Share && config.groups.accepts(&group.id))
        .collect();
    let members =
        groups.iter().map(|group| (group.id.as_str(), group.members.as_ref().ok().map(Vec::len)));
    text.by(EXPORTER_GROUP_MEMBERS, "consumergroup", members)?;
    let readings = LazyCell::new(|| {
        Vec::from_iter(groups.iter().flat_map(|group| readings(config, group, &topics, offsets)))
    });
    let mut commits = |metric, value: fn(&Row) -> Option<i64>| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let mut rows =
            readings.iter().flat_map(|each| each.rows.iter().map(move |row| (each, row)));
        rows.try_for_each(|(each, row)| {
            text.series(
                &[
                    ("consumergroup", &each.group.id),
                    ("partition", &row.id),
                    ("topic", &each.topic.name),
                ],
                value(row),
            )
        })
    };
    commits(EXPORTER_GROUP_CURRENT_OFFSET, |row| Some(row.commit))?;
    commits(EXPORTER_GROUP_LAG, |row| row.lag)?;
    let mut sums = |metric, value: fn(&Row) -> i64| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let sum = |each: &Reading<'_>| each.rows.iter().map(value).fold(0, i64::saturating_add);
        readings.iter().try_for_each(|each| {
            text.series(
                &[("consumergroup", &each.group.id), ("topic", &each.topic.name)],
                Some(sum(each)),
            )
        })
    };
    sums(EXPORTER_GROUP_CURRENT_OFFSET_SUM, |row| row.commit)?;
    sums(EXPORTER_GROUP_LAG_SUM, |row| row.lag.unwrap_or(0).max(0))
}

/// A topic on which a group has any commit.
struct Reading<'a> {
    group: &'a Group,
    topic: &'a Topic,
    rows: Vec<Row>,
}

struct Row {
    id: PartitionId,
    commit: i64,
    lag: Option<i64>,
}

fn readings<'a>(
    config: &Config,
    group: &'a Group,
    topics: &[&'a Topic],
    offsets: &Offsets,
) -> Vec<Reading<'a>> {
    let Ok(commits) = &group.commits else { return Vec::new() };
    let assigned: BTreeSet<_> = group.assignments().map(|(name, _)| name).collect();
    let names: BTreeSet<&str> = commits.keys().map(|name| &*name.topic).collect();
    let found = names
        .into_iter()
        .filter_map(|name| topics.binary_search_by(|topic| (*topic.name).cmp(name)).ok());
    let readings = found.map(|at| {
        let names = topics[at].partitions.iter().map(|each| topics[at].name_of(each));
        // It asks only about partitions whose end it has just read.
        let asked = names.filter(|name| {
            if config.shows_all_commits {
                offsets.spans.contains_key(name)
            } else {
                assigned.contains(name)
            }
        });
        let rows = asked.map(|name| {
            let commit = commits.get(&name).map(|commit| commit.offset);
            let lag = offsets.spans.get(&name).map(|span| {
                commit.map_or(NO_COMMIT, |commit| span.end.saturating_sub(commit).max(0))
            });
            Row { id: name.id, commit: commit.unwrap_or(NO_COMMIT), lag }
        });
        Reading { group, topic: topics[at], rows: rows.collect() }
    });
    readings.filter(|each| each.rows.iter().any(|row| row.commit != NO_COMMIT)).collect()
}
