//! The tables and charts of traffic.

use kafkeel_core::model::BrokerId;
use kafkeel_core::words;

use super::chart::{Chart, Point};
use super::panels::unless_stale;
use super::view::{Cell, Panel, Span};
use crate::history::{History, SERIES_ROW_MS, TOPIC_ROW_MS};
use crate::render::table::{byte_rate, measured};
use crate::serve::Watched;
use crate::serve::facts::Facts;

fn with_window(facts: &Facts, panel: Panel) -> Panel {
    let length = facts.load().and_then(|load| load.basis.length());
    Panel {
        note: length.map(|it| format!("over {}", words::duration(it))).unwrap_or_default(),
        ..panel
    }
}

fn empty(facts: &Facts, none: &str) -> String {
    let text = if facts.load().is_some() { none } else { "It takes two looks to tell." };
    unless_stale(facts, &facts.disks.freshness, text)
}

pub fn brokers(facts: &Facts, span: Span, is_shown: &dyn Fn(BrokerId) -> bool) -> Panel {
    let rows = facts.load().into_iter().flat_map(|load| &load.brokers);
    let rows = rows.filter(|row| is_shown(row.id) && facts.has_broker(row.id));
    let headers = ["Broker", "Clients in", "Clients out", "Replicas in", "Replicas out"];
    let panel = Panel::of(
        "Traffic of brokers",
        headers,
        (rows, span),
        empty(facts, "None is known."),
        |row| {
            let (flow, cell) = (row.flow, |rate| Cell::short(byte_rate(rate)));
            [
                Cell::broker(row.id),
                cell(flow.clients.bytes_in),
                cell(flow.clients.bytes_out),
                cell(flow.replication_in),
                cell(flow.replication_out),
            ]
        },
    );
    with_window(facts, panel)
}

pub fn topics(facts: &Facts, span: Span, has_topic: &dyn Fn(&str) -> bool) -> Panel {
    let rows = facts.load().into_iter().flat_map(|load| &load.topics);
    let rows = rows.filter(|row| has_topic(&row.name) && facts.has_topic(&row.name));
    let rows = rows.filter(|row| row.rate.bytes() > 0.0 || row.rate.bytes_in.is_lower_bound());
    let (headers, empty) =
        (["Topic", "Records/s", "In", "Out"], empty(facts, "Nothing is being written."));
    let panel = Panel::of("Traffic of topics", headers, (rows, span), empty, |row| {
        [
            Cell::topic(&*row.name, &row.name),
            Cell::short(measured(row.rate.records_in, words::per_second)),
            Cell::short(byte_rate(row.rate.bytes_in)),
            Cell::short(byte_rate(row.rate.bytes_out)),
        ]
    });
    Panel { link: Some("topics"), ..with_window(facts, panel) }
}

pub fn of_broker(watched: &Watched, facts: &Facts, id: BrokerId) -> Chart {
    let past = watched.last_day(facts, History::past_traffic);
    let rows = past.iter().flatten().filter(|row| row.broker == id.0);
    let (written, sent) = rows
        .map(|row| {
            let point = |value| Point { at: row.at, value, is_lower_bound: row.is_lower_bound };
            (point(row.bytes_in_per_second), point(row.bytes_out_per_second))
        })
        .unzip();
    let title = ("Traffic", "with replication, every 5 minutes");
    Chart::of(title, &[("in", written), ("out", sent)], words::rate, SERIES_ROW_MS, facts.now)
}

pub fn of_topic(watched: &Watched, facts: &Facts, name: &str) -> Chart {
    let past = watched
        .last_day(facts, |history, cluster, since| history.topic_traffic(cluster, name, since));
    let hours = past.into_iter().flatten().map(|(at, rates)| {
        let [written, sent] = rates.map(|rate| Point {
            at,
            value: rate.known(),
            is_lower_bound: rate.is_lower_bound(),
        });
        (written, sent)
    });
    let (written, sent) = hours.unzip();
    let title = ("Traffic", "of clients, as each hour's mean");
    Chart::of(title, &[("in", written), ("out", sent)], words::rate, TOPIC_ROW_MS, facts.now)
}
