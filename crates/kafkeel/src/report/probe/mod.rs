//! The probe, as text and as JSON.

use std::io;
use std::time::Duration;

use kafkeel_core::finding::{Finding, Verdict};
use kafkeel_core::probe::{Histogram, Report, State, TOPIC};
use kafkeel_core::words::{count, figure};
use serde_json::{Value, json};

use crate::render::style::{CRITICAL, FAINT, PLAIN, Page, UNKNOWN, WARNING};
use crate::render::{findings, json, table};

pub fn write(
    page: &mut Page<'_>,
    source: &str,
    report: &Report,
    found: &[Finding],
) -> io::Result<()> {
    let passing = report.brokers.values().filter(|row| row.state == State::Ok).count();
    let calm = format!("records get through {}", count(passing, "broker"));
    findings::headline(page, found, &calm)?;
    page.paragraph((FAINT, "From "), FAINT, source)?;
    findings::write(page, found)?;
    let head = ["BROKER", "STATE", "RECORDS", "FAILURES", "LOST", "WRITE", "ROUND-TRIP", "SLOWEST"];
    table::write_screenful(page, head, report.brokers.iter(), true, |(id, row)| {
        let style = match row.state {
            State::Ok => PLAIN,
            State::Failed => CRITICAL,
            State::Down => WARNING,
            _ => UNKNOWN,
        };
        let cells = [
            id.to_string(),
            row.state.code().to_owned(),
            figure(row.records),
            figure(row.failures),
            figure(row.lost),
            milliseconds(row.write_latency.mean()),
            milliseconds(row.round_trip.mean()),
            milliseconds(row.round_trip.longest),
        ];
        (style, cells)
    })
}

pub fn milliseconds(time: Option<Duration>) -> String {
    time.map_or_else(|| "-".to_owned(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0))
}

pub fn json(
    page: &mut Page<'_>,
    source: &str,
    report: &Report,
    found: &[Finding],
) -> io::Result<()> {
    let seconds = |time: Option<Duration>| time.map(|time| time.as_micros() as f64 / 1e6);
    let latency = |times: &Histogram| json!({"count": times.count, "mean": seconds(times.mean()), "max": seconds(times.longest)});
    let brokers = report.brokers.iter().map(|(id, row)| {
        json!({
            "id": id.0,
            "state": row.state.code(),
            "success": row.state.success(),
            "partition": row.partition.map(|id| id.0),
            "records": row.records,
            "failures": row.failures,
            "lost": row.lost,
            "write_latency_seconds": latency(&row.write_latency),
            "round_trip_seconds": latency(&row.round_trip),
        })
    });
    let fields =
        json!({"topic": TOPIC, "rounds": report.rounds, "brokers": Value::from_iter(brokers)});
    json::write(page, &json::report(json::verdict(Verdict::of(found)), source, found, fields))
}
