//! The series of traffic, and of the groups' trends.

use std::io;

use kafkeel_core::lag::Trend;
use kafkeel_core::load::{Flow, PerSecond, Rate};

use super::Section;
use super::names::*;
use super::text::Text;
use crate::render::json::rounded;
use crate::serve::facts::Facts;

pub const SECTIONS: [Section; 2] =
    [|text, _, facts| traffic(text, facts), |text, _, facts| trends(text, facts)];

fn traffic(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    let Some(load) = facts.load() else { return Ok(()) };
    let known = |rate: PerSecond| rate.known().map(rounded);
    let directions = [("in", load.total.clients.bytes_in), ("out", load.total.clients.bytes_out)];
    text.by(
        TRAFFIC_IS_LOWER_BOUND,
        "direction",
        directions.map(|(name, it)| (name, Some(it.is_lower_bound()))),
    )?;

    let mut brokers = |metric, rate: fn(&Flow) -> PerSecond| {
        let rows = load.brokers.iter().filter(|row| facts.has_broker(row.id));
        text.by(metric, "broker", rows.map(|row| (row.id, known(rate(&row.flow)))))
    };
    brokers(BROKER_BYTES_IN_PER_SECOND, Flow::bytes_in)?;
    brokers(BROKER_BYTES_OUT_PER_SECOND, Flow::bytes_out)?;
    brokers(BROKER_LEADER_BYTES_IN_PER_SECOND, |flow| flow.clients.bytes_in)?;
    brokers(BROKER_CLIENT_BYTES_OUT_PER_SECOND, |flow| flow.clients.bytes_out)?;

    let mut topics = |metric, rate: fn(&Rate) -> PerSecond| {
        let rows = load.topics.iter().filter(|row| facts.has_topic(&row.name));
        text.by(metric, "topic", rows.map(|row| (&*row.name, known(rate(&row.rate)))))
    };
    topics(TOPIC_RECORDS_IN_PER_SECOND, |rate| rate.records_in)?;
    topics(TOPIC_BYTES_IN_PER_SECOND, |rate| rate.bytes_in)?;
    topics(TOPIC_BYTES_OUT_PER_SECOND, |rate| rate.bytes_out)?;

    text.metric(DISK_BYTES_IN_PER_SECOND)?;
    let mut disks = load.disks.iter().filter(|row| facts.has_broker(row.broker));
    disks.try_for_each(|row| {
        text.series(&[("broker", &row.broker), ("path", &row.path)], known(row.writes))
    })
}

fn trends(text: &mut Text<'_>, facts: &Facts) -> io::Result<()> {
    let Some(consumers) = facts.consumers() else { return Ok(()) };
    text.metric(GROUP_STATUS)?;
    for group in &consumers.groups {
        text.series(&[("group", &group.id), ("status", &group.trend.status.name())], Some(1))?;
    }
    let mut groups = |metric, value: fn(&Trend) -> Option<f64>| {
        let rows =
            consumers.groups.iter().map(|it| (it.id.as_str(), value(&it.trend).map(rounded)));
        text.by(metric, "group", rows)
    };
    groups(GROUP_READ_RECORDS_PER_SECOND, |trend| trend.read)?;
    groups(GROUP_WRITE_RECORDS_PER_SECOND, |trend| trend.written)?;
    groups(GROUP_TIME_TO_CATCH_UP_SECONDS, |trend| Some(trend.catches_up_in?.as_secs_f64()))?;
    groups(GROUP_TIME_TO_RETENTION_SECONDS, |trend| Some(trend.overtaken_in?.as_secs_f64()))
}
