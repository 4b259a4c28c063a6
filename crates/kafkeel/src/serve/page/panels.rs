//! The tables of the pages.

use std::cmp::Reverse;

use kafkeel_core::disks::percent;
use kafkeel_core::finding::Subject;
use kafkeel_core::health::{Flag, Row};
use kafkeel_core::model::{BrokerId, Offsets, Timestamp};
use kafkeel_core::readers::Use;
use kafkeel_core::status::Freshness;
use kafkeel_core::transactions::{LONG_RUNNING, State};
use kafkeel_core::words::{self, bytes, duration, figure};

use super::view::{Cell, Panel, Span};
use crate::history::PastEvent;
use crate::render::table::{known, leader, list, min_isr};
use crate::report::disks::MoveRow;
use crate::report::probe::milliseconds;
use crate::report::transactions::worst_first;
use crate::serve::Watched;
use crate::serve::facts::{Facts, Part};
use crate::serve::parts::Probe;

/// An empty table means `none` only if its part is current.
pub(super) fn unless_stale(facts: &Facts, status: &Freshness, none: &str) -> String {
    status.trouble(facts.now).map_or_else(|| none.to_owned(), |why| format!("Unknown: {why}."))
}

pub fn ago(facts: &Facts, at: Option<Timestamp>) -> Cell {
    Cell::short(list(at.map(|at| format!("{} ago", duration(facts.now.since(at))))))
}

pub fn partitions<'a>(
    title: &'static str,
    rows: impl Iterator<Item = Row<'a>>,
    span: Span,
    offsets: Option<&Offsets>,
) -> Panel {
    let headers = ["Partition", "Leader", "Replicas", "ISR", "Min", "Flags", "Offsets"];
    let panel = Panel::of(title, headers, (rows, span), "None.", |row| {
        let (name, each) = (row.topic.name_of(row.partition), row.partition);
        let mood = match row.flags.iter().max() {
            Some(Flag::Offline | Flag::UnderMinIsr) => "critical",
            Some(Flag::UnderReplicated) => "warning",
            _ => "",
        };
        [
            Cell::topic(name.to_string(), &name.topic),
            each.leader.map_or_else(|| Cell::short(leader(None)), Cell::broker),
            Cell::short(list(&each.replicas)),
            Cell::short(list(&each.isr)),
            Cell::short(min_isr(row.min_isr)),
            Cell::short(list(row.flags.iter().max().map(Flag::name))).marked(mood),
            Cell::short(known(offsets.and_then(|all| all.spans.get(&name)), |span| {
                format!("{} to {}", span.start, span.end)
            })),
        ]
    });
    panel.first_columns(headers.len() - usize::from(offsets.is_none()))
}

/// From memory, so that the overview never waits for the history.
pub fn latest_events(facts: &Facts, span: Span) -> Panel {
    Panel { link: Some("events"), ..event_rows(facts, &facts.events, span, "Nothing has changed.") }
}

pub fn events(watched: &Watched, facts: &Facts, about: Option<&Subject>, span: Span) -> Panel {
    let most = span.end().saturating_add(1);
    let events =
        facts.cluster.as_ref().map(|it| watched.browse(|history| history.events(it, about, most)));
    match events {
        Some(None) => event_rows(facts, &[], span, "Unknown: the history cannot be read."),
        events => {
            event_rows(facts, &events.flatten().unwrap_or_default(), span, "None is recorded.")
        }
    }
}

fn event_rows(facts: &Facts, events: &[PastEvent], span: Span, empty: &str) -> Panel {
    let panel = Panel::of("Events", ["When", "What"], (events.iter(), span), empty, |event| {
        let mood =
            ["critical", "warning", "unknown"].into_iter().find(|mood| *mood == event.severity);
        [ago(facts, Some(event.at)), Cell::words(&event.message).marked(mood.unwrap_or_default())]
    });
    // The rest was not counted.
    if panel.is_cut { Panel { footer: "Older events".to_owned(), ..panel } } else { panel }
}

pub fn readers(facts: &Facts, span: Span, has_topic: &dyn Fn(&str) -> bool) -> Panel {
    let readers = facts.consumers().and_then(|all| all.readers.as_ref());
    let rows = readers
        .into_iter()
        .flat_map(|all| &all.topics)
        .filter(|row| has_topic(&row.name) && facts.has_topic(&row.name));
    let empty = unless_stale(
        facts,
        &facts.consumers.freshness,
        if readers.is_some() { "There are no topics." } else { "It takes two looks to tell." },
    );
    let panel = Panel::of(
        "Readers",
        ["Topic", "Verdict", "Size", "Read", "Written"],
        (rows, span),
        empty,
        |row| {
            let is_unread = row.role.is_none() && matches!(row.verdict, Use::Unread | Use::Idle);
            let role = row.role.map(|role| format!(" ({})", role.code())).unwrap_or_default();
            let part = if row.is_partial && !row.verdict.has_reader() { " lately" } else { "" };
            [
                Cell::topic(&*row.name, &row.name),
                Cell::short(format!("{}{part}{role}", row.verdict.code().replace('-', " ")))
                    .marked(if is_unread { "notice" } else { "" }),
                Cell::short(known(row.bytes, bytes)),
                ago(facts, row.past.last_read),
                ago(facts, row.past.last_written),
            ]
        },
    );
    Panel {
        note: readers.map(|all| format!("over {}", duration(all.window))).unwrap_or_default(),
        link: Some("topics"),
        ..panel
    }
}

pub fn moves(facts: &Facts, span: Span, is_shown: &dyn Fn(&MoveRow) -> bool) -> Panel {
    let rows = facts.disks().into_iter().flat_map(|all| &all.moves).filter(|each| is_shown(each));
    let reassigning = facts.health().and_then(|health| health.reassigning);
    let none = if reassigning == Some(0) {
        "Nothing is moving."
    } else {
        "No copy showed at the last look at the disks."
    };
    let panel = Panel::of(
        "Moves",
        ["Partition", "Broker", "From", "Done", "Left"],
        (rows, span),
        unless_stale(facts, &facts.disks.freshness, none),
        |each| {
            [
                Cell::topic(each.name.to_string(), &each.name.topic),
                Cell::broker(each.broker),
                Cell::short(if each.is_between_dirs { "another disk" } else { "the leader" }),
                Cell::short(known(each.progress, percent)),
                Cell::short(known(each.bytes_left, bytes)),
            ]
        },
    );
    Panel {
        note: reassigning
            .filter(|count| *count > 0)
            .map(|count| format!("{} being reassigned", words::count(count, "partition")))
            .unwrap_or_default(),
        ..panel
    }
}

pub fn producers(facts: &Facts, span: Span) -> Panel {
    let mut counts: Vec<(BrokerId, u64)> = facts.producer_ids().into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let off = "Not counted. Start with --metrics-url or --producers.";
    let empty = facts.producers.as_ref().map_or_else(
        || off.to_owned(),
        |part| unless_stale(facts, &part.freshness, "No broker gave a whole count."),
    );
    let panel = Panel::of(
        "Producer ids",
        ["Broker", "Entries"],
        (counts.into_iter(), span),
        empty,
        |(id, count)| [Cell::broker(id), Cell::short(figure(count))],
    );
    let top = facts.producers().and_then(|all| all.topics.first());
    Panel {
        note: top
            .map(|(topic, entries, trend)| {
                format!("most in {topic}: {}, {trend}", figure(*entries))
            })
            .unwrap_or_default(),
        ..panel
    }
}

pub fn transactions(facts: &Facts, span: Span) -> Panel {
    let scan = facts.transactions().map(|all| &all.scan);
    let rows = scan.into_iter().flat_map(|scan| worst_first(scan, LONG_RUNNING));
    let rows = rows.filter(|(state, _)| *state != State::Live);
    let none = if scan.is_some_and(|scan| scan.gaps.is_empty()) {
        "None hangs or runs long."
    } else {
        "Unknown: some partitions could not be looked at."
    };
    Panel::of(
        "Transactions",
        ["Partition", "Verdict", "Age"],
        (rows, span),
        unless_stale(facts, &facts.transactions.freshness, none),
        |(state, open)| {
            [
                Cell::topic(open.partition.to_string(), &open.partition.topic),
                Cell::short(state.code()).marked(if state == State::Hanging {
                    "critical"
                } else {
                    "warning"
                }),
                Cell::short(known(open.age(facts.now), duration)),
            ]
        },
    )
}

pub fn largest(facts: &Facts, broker: BrokerId, span: Span) -> Panel {
    let dirs = facts
        .disks()
        .and_then(|all| all.snapshot.disks.known()?.by_broker.get(&broker)?.as_ref().ok());
    let mut logs: Vec<_> = dirs
        .into_iter()
        .flatten()
        .flat_map(|dir| dir.logs.iter().map(move |log| (dir, log)))
        .collect();
    logs.sort_by_key(|(_, log)| Reverse(log.bytes));
    let empty = if dirs.is_some() { "It holds none." } else { "Its disks are unknown." };
    Panel::of(
        "Largest replicas",
        ["Partition", "Size", "Dir"],
        (logs.into_iter(), span),
        empty,
        |(dir, log)| {
            [
                Cell::topic(format!("{}-{}", log.topic, log.partition), &log.topic),
                Cell::short(bytes(log.bytes)),
                Cell::words(&dir.path),
            ]
        },
    )
}

pub fn probe(facts: &Facts, part: &Part<Probe>, span: Span, only: Option<BrokerId>) -> Panel {
    let rows = facts.probe().into_iter().flat_map(|probe| &probe.report.brokers);
    let mut rows = Vec::from_iter(rows.filter(|(id, _)| only.is_none_or(|it| it == **id)));
    rows.sort_by_key(|(_, row)| (row.state.success() != Some(false), row.state.success()));
    let headers = ["Broker", "State", "Failures", "Lost", "Round trip", "Slowest"];
    let empty = unless_stale(facts, &part.freshness, "It has not been probed.");
    let panel = Panel::of("Probe", headers, (rows.into_iter(), span), empty, |(id, row)| {
        let mood =
            row.state.success().map_or("unknown", |is_fine| if is_fine { "" } else { "critical" });
        [
            Cell::broker(*id),
            Cell::short(row.state.code().replace('-', " ")).marked(mood),
            Cell::short(figure(row.failures)),
            Cell::short(figure(row.lost)).marked(if row.lost > 0 { "critical" } else { "" }),
            Cell::short(milliseconds(row.round_trip.mean())),
            Cell::short(milliseconds(row.round_trip.longest)),
        ]
    });
    Panel { note: "since kafkeel started".to_owned(), ..panel }
}
