//! The gauges that a jmx_exporter usually gives, worked out from the wire. Its scrape target would
//! name the broker, so here a label does.

use std::collections::BTreeMap;
use std::io;

use kafkeel_core::health::{Flag, MinIsrRule, Rules};
use kafkeel_core::model::{BrokerId, BrokerState, Control, Partition, Topic};

use super::names::*;
use super::text::Text;
use crate::serve::Config;
use crate::serve::facts::Facts;

/// A gauge that a partition's leader has, or `None` if it cannot be told.
type Gauge<'a> = &'a dyn Fn(&Topic, &Partition) -> Option<usize>;

pub fn write(text: &mut Text<'_>, config: &Config, facts: &Facts) -> io::Result<()> {
    let Some(health) = facts.health() else { return Ok(()) };
    let (snapshot, topics) = (&health.snapshot, super::topics(config, &health.snapshot));
    let partitions =
        || topics.iter().flat_map(|topic| topic.partitions.iter().map(move |each| (*topic, each)));
    let live = snapshot.brokers.known();
    let is_up = |id: &BrokerId| live.and_then(|all| all.state(*id)) == Some(BrokerState::Up);
    let is_frozen = matches!(snapshot.control.value, Ok(Control::Silent(_)));
    let is_whole = health.counts.under_replicated.is_exact();

    let rule = MinIsrRule::new(snapshot, None);
    let has = |each: &Partition, min_isr: u32, flag| {
        usize::from(Rules::Broker.flags(each, min_isr).has(flag))
    };
    let under_replicated: Gauge<'_> = &|_, each| Some(has(each, 1, Flag::UnderReplicated));
    let under_min_isr: Gauge<'_> =
        &|topic, each| Some(has(each, rule.of(topic, each)?, Flag::UnderMinIsr));
    let at_min_isr: Gauge<'_> = &|topic, each| {
        Some(usize::from(each.isr.len() == each.replicas.len().min(rule.of(topic, each)? as usize)))
    };
    let mut by_leader = |metric, gauge: Gauge<'_>| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let mut sums: BTreeMap<BrokerId, Option<usize>> = health
            .brokers
            .iter()
            .map(|load| load.id)
            .filter(is_up)
            .map(|id| (id, Some(0)))
            .collect();
        for (topic, each) in partitions() {
            if let Some(sum) = each.leader.and_then(|id| sums.get_mut(&id)) {
                *sum = sum.zip(gauge(topic, each)).map(|(sum, one)| sum + one);
            }
        }
        text.by(
            metric,
            "broker",
            sums.into_iter().map(|(id, sum)| (id, sum.filter(|sum| is_whole || *sum > 0))),
        )
    };
    by_leader(JMX_UNDERREPLICATEDPARTITIONS, under_replicated)?;
    by_leader(JMX_UNDERMINISRPARTITIONCOUNT, under_min_isr)?;
    by_leader(JMX_ATMINISRPARTITIONCOUNT, at_min_isr)?;
    by_leader(JMX_REASSIGNINGPARTITIONS, &|_, each| {
        health.reassigning.map(|_| each.is_moving().into())
    })?;
    by_leader(JMX_LEADERCOUNT, &|_, _| Some(1))?;
    let loads = health.brokers.iter().filter(|load| is_up(&load.id));
    text.by(JMX_PARTITIONCOUNT, "broker", loads.map(|load| (load.id, Some(load.replicas))))?;
    text.by(
        JMX_PRODUCERIDCOUNT,
        "broker",
        facts.producer_ids().into_iter().map(|(id, count)| (id, Some(count))),
    )?;
    let dirs = snapshot.disks.known().into_iter().flat_map(|disks| &disks.by_broker);
    let failed = dirs.map(|(id, dirs)| {
        (*id, dirs.as_ref().ok().map(|dirs| dirs.iter().filter(|dir| dir.error.is_some()).count()))
    });
    text.by(JMX_OFFLINELOGDIRECTORYCOUNT, "broker", failed)?;

    let count = |text: &mut Text<'_>, metric, flag| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let sum: usize = partitions().map(|(_, each)| has(each, 1, flag)).sum();
        text.series(&[], Some(sum).filter(|sum| is_whole || *sum > 0))
    };
    text.single(JMX_ACTIVECONTROLLERCOUNT, snapshot.control.known().map(|_| !is_frozen))?;
    count(text, JMX_OFFLINEPARTITIONSCOUNT, Flag::Offline)?;
    count(text, JMX_PREFERREDREPLICAIMBALANCECOUNT, Flag::NotPreferred)?;
    text.single(JMX_ACTIVEBROKERCOUNT, live.filter(|_| !is_frozen).map(|all| all.by_id.len()))?;
    text.single(JMX_GLOBALTOPICCOUNT, Some(topics.len()))?;
    text.single(JMX_GLOBALPARTITIONCOUNT, Some(health.counters.partitions))?;

    let mut on_leader = |metric, gauge: Gauge<'_>| {
        if text.metric(metric)?.is_skipping() {
            return Ok(());
        }
        let mut led = partitions()
            .filter_map(|(topic, each)| Some((topic, each, each.leader.filter(|_| !is_frozen)?)));
        led.try_for_each(|(topic, each, leader)| {
            text.series(
                &[("broker", &leader), ("partition", &each.id), ("topic", &topic.name)],
                gauge(topic, each),
            )
        })
    };
    on_leader(JMX_PARTITION_UNDERREPLICATED, under_replicated)?;
    on_leader(JMX_PARTITION_UNDERMINISR, under_min_isr)?;
    on_leader(JMX_PARTITION_ATMINISR, at_min_isr)?;
    on_leader(JMX_PARTITION_REPLICASCOUNT, &|_, each| Some(each.replicas.len()))?;
    on_leader(JMX_PARTITION_INSYNCREPLICASCOUNT, &|_, each| Some(each.isr.len()))?;

    if text.metric(JMX_LOG_SIZE)?.is_skipping() {
        return Ok(());
    }
    let dirs = facts
        .disks()
        .and_then(|all| all.snapshot.disks.known())
        .into_iter()
        .flat_map(|disks| disks.dirs());
    for (id, logs) in dirs.flat_map(|(id, dir)| {
        dir.logs.chunk_by(|a, b| a.topic == b.topic).map(move |logs| (id, logs))
    }) {
        let is_shown =
            config.check.topics.accepts(&logs[0].topic) && facts.has_topic(&logs[0].topic);
        let mut current = logs.iter().filter(|log| is_shown && !log.future);
        current.try_for_each(|log| {
            text.series(
                &[("broker", &id), ("partition", &log.partition), ("topic", &log.topic)],
                Some(log.bytes),
            )
        })?;
    }
    Ok(())
}
