//! The tables of groups.

use std::cmp::Reverse;

use kafkeel_core::lag::Status;
use kafkeel_core::words::{duration, figure};

use super::panels::unless_stale;
use super::view::{Cell, Panel, Span};
use crate::render::table::known;
use crate::report::lag::{GroupRow, trends};
use crate::serve::facts::Facts;

pub fn is_losing(status: Status) -> bool {
    matches!(status, Status::Stuck | Status::FallingBehind)
}

pub fn status(status: Status) -> Cell {
    Cell::short(status.name()).marked(if is_losing(status) { "warning" } else { "" })
}

/// The worst first. But those that are furthest behind are always among the first `most`.
pub fn ranked(facts: &Facts, most: usize) -> Vec<&GroupRow> {
    let mut rows = Vec::from_iter(facts.consumers().into_iter().flat_map(|all| &all.groups));
    rows.sort_by_key(|group| group.rank());
    let behind = || rows.iter().enumerate().rev().filter(|(_, it)| it.total.lag > Some(0));
    let running = || behind().filter(|(_, it)| it.trend.status != Status::Stopped);
    let furthest = [
        behind().max_by_key(|(_, it)| it.total.lag),
        running().max_by_key(|(_, it)| it.total.lag),
        running().max_by_key(|(_, it)| it.trend.age.map(|age| age.time)),
    ];
    let mut first = Vec::from_iter(furthest.into_iter().flatten().map(|(at, _)| at));
    first.sort_unstable();
    first.dedup();
    let others = Vec::from_iter((0..rows.len()).filter(|at| !first.contains(at)));
    let (shown, rest) = others.split_at(most.saturating_sub(first.len()).min(others.len()));
    first.extend(shown);
    first.sort_unstable();
    first.iter().chain(rest).filter_map(|at| rows.get(*at).copied()).collect()
}

pub fn table(title: &'static str, facts: &Facts, rows: Vec<&GroupRow>, span: Span) -> Panel {
    let headers = ["Group", "Status", "Records", "Time", "State", "Read/s", "Written/s", "Outlook"];
    let empty = unless_stale(facts, &facts.consumers.freshness, "There are no groups.");
    Panel::of(title, headers, (rows.into_iter(), span), empty, |group| {
        let (_, [_, _, figures @ ..]) = trends::cells(&group.id, group.total, &group.trend);
        let [lag, time, read, written, outlook] = figures.map(Cell::short);
        let lag =
            lag.marked(if group.topics.iter().any(|it| it.1.passed > 0) { "warning" } else { "" });
        let (name, state) = (Cell::group(&group.id), Cell::short(&group.state));
        [name, status(group.trend.status), lag, time, state, read, written, outlook]
    })
}

/// For the overview.
pub fn brief(facts: &Facts, span: Span) -> Panel {
    const COLUMNS: usize = 4;
    let panel = table("Lag", facts, ranked(facts, span.most), span);
    Panel { link: Some("groups"), ..panel.first_columns(COLUMNS) }
}

pub fn on_topics(facts: &Facts, span: Span, has_topic: &dyn Fn(&str) -> bool) -> Panel {
    let groups = facts.consumers().into_iter().flat_map(|all| &all.groups);
    let rows = groups.flat_map(|group| group.topics.iter().map(move |topic| (group, topic)));
    let mut rows: Vec<_> =
        rows.filter(|(_, (topic, ..))| has_topic(topic) && facts.has_topic(topic)).collect();
    rows.sort_by_key(|(group, (_, total, _))| (group.rank(), Reverse(total.lag)));
    let (headers, empty) = (
        ["Group", "Topic", "Status", "Records", "Time"],
        unless_stale(facts, &facts.consumers.freshness, "No group has a commit or a member."),
    );
    Panel::of(
        "Lag on each topic",
        headers,
        (rows.into_iter(), span),
        empty,
        |(group, (topic, total, delay))| {
            let at_least = |is_bound: bool| if is_bound { "≥ " } else { "" };
            let time = (!delay.is_lower_bound || !delay.time.is_zero()).then_some(delay.time);
            [
                Cell::group(&group.id),
                Cell::topic(&**topic, topic),
                status(group.trend.status),
                Cell::short(known(total.lag, |lag| {
                    format!("{}{}", at_least(total.is_lower_bound), figure(lag))
                }))
                .marked(if total.passed > 0 { "warning" } else { "" }),
                Cell::short(known(time, |time| {
                    format!("{}{}", at_least(delay.is_lower_bound), duration(time))
                })),
            ]
        },
    )
}
