//! The series of the probe.

use std::io;

use kafkeel_core::probe::{BrokerRow, Histogram};

use super::names::*;
use super::text::Text;
use crate::serve::Config;
use crate::serve::facts::Facts;

pub fn write(text: &mut Text<'_>, _: &Config, facts: &Facts) -> io::Result<()> {
    let Some(brokers) = facts.probe().map(|probe| &probe.report.brokers) else { return Ok(()) };
    let mut by_broker = |metric, value: fn(&BrokerRow) -> Option<u64>| {
        text.by(metric, "broker", brokers.iter().map(|(id, row)| (*id, value(row))))
    };
    by_broker(PROBE_SUCCESS, |row| row.state.success().map(u64::from))?;
    by_broker(PROBE_RECORDS_TOTAL, |row| Some(row.records))?;
    by_broker(PROBE_FAILURES_TOTAL, |row| Some(row.failures))?;
    by_broker(PROBE_LOST_TOTAL, |row| Some(row.lost))?;

    let mut histogram = |metric, of: fn(&BrokerRow) -> &Histogram| {
        text.metric(metric)?;
        brokers.iter().try_for_each(|(id, row)| {
            let times = of(row);
            let finite = times.buckets().map(|(bound, count)| (bound.to_string(), count));
            for (bound, count) in finite.chain([("+Inf".to_owned(), times.count)]) {
                text.sample("_bucket", &[("broker", id), ("le", &bound)], Some(count))?;
            }
            text.sample("_sum", &[("broker", id)], Some(times.sum))?;
            text.sample("_count", &[("broker", id)], Some(times.count))
        })
    };
    histogram(PROBE_WRITE_LATENCY_SECONDS, |row| &row.write_latency)?;
    histogram(PROBE_ROUND_TRIP_SECONDS, |row| &row.round_trip)
}
