//! The page of one group.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kafkeel_core::finding::{Code, Finding, Subject, Verdict};
use kafkeel_core::lag::{GroupLag, GroupTrend, Status, Total};
use kafkeel_core::words::{self, count, figure};

use super::chart::{Chart, Point};
use super::query::{MANY, Query};
use super::view::{Cell, Panel, Span, View};
use super::{FEW, SOME, frame, groups, panels};
use crate::history::{PastLag, SERIES_ROW_MS};
use crate::render::table::{known, list};
use crate::report::lag::{text, trends};
use crate::serve::Watched;
use crate::serve::facts::Facts;

pub fn group_in_query(watched: &Watched, query: &Query) -> View {
    group(watched, query, query.id.as_deref().unwrap_or_default())
}

pub fn group(watched: &Watched, query: &Query, id: &str) -> View {
    let (facts, title) = (watched.facts(), format!("group {id}"));
    let found = facts.consumers().and_then(|all| {
        let mut groups = all.groups.iter().zip(&all.judged.groups);
        let (row, trend) = groups.find(|(row, _)| row.id == id)?;
        let lag = watched.config.lag_of(&all.snapshot, &|other| other == id).ok()?.groups.pop()?;
        Some((row, trend, lag))
    });
    let Some((row, trend, lag)) = found else {
        return frame::missing(watched, &facts, title, facts.consumers().is_some());
    };
    let past =
        watched.last_day(&facts, |history, cluster, since| history.past_lag(cluster, id, since));
    let past = past.unwrap_or_default();
    let records = text::lag(row.total);
    let calm = format!(
        "group {id} has a lag of {records} on {}",
        count(lag.partitions.len(), "partition")
    );
    let mut view = frame::about(watched, &facts, title, findings(&facts, id), &calm);
    // A group that has stopped or is far behind raises no alarm, so it is not called healthy.
    if Verdict::of(&view.findings) == Verdict::Healthy {
        (view.verdict, view.headline) = (row.trend.status.name(), calm);
        view.mood = if row.trend.status == Status::Unknown { "unknown" } else { "notice" };
    }
    let panels = [
        query.list("group", 1, |span| groups::table("Now", &facts, vec![row], span).wide()),
        query.list("partitions", MANY, |span| partitions(&lag, trend, span).wide()),
        query.list("members", SOME, |span| members(&lag, span)),
        query.list("statuses", FEW, |span| statuses(&facts, &past, span)),
    ];
    query.with(View { charts: charts(&facts, &past), ..view }, panels)
}

/// As severe as `kafkeel lag` has them, since here they are the point.
fn findings(facts: &Facts, id: &str) -> Vec<Finding> {
    let (subject, alarms) = (Subject::Group(id.to_owned()), facts.alarms());
    let current = alarms.into_iter().filter(|(freshness, _)| freshness.is_fresh(facts.now));
    let own = current.flat_map(|(_, found)| found).filter(|each| each.concerns(&subject));
    let stale = facts.findings().into_iter().filter(|finding| finding.is(Code::Stale));
    let mut findings = Vec::from_iter(own.map(|each| each.finding).chain(stale));
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}

fn partitions(lag: &GroupLag<'_>, trend: &GroupTrend, span: Span) -> Panel {
    let mut rows = Vec::from_iter(lag.partitions.iter().zip(&trend.partitions));
    rows.sort_by_key(|(row, trend)| Reverse((groups::is_losing(trend.status), row.lag())));
    let headers = [
        "Partition",
        "Status",
        "Records",
        "Time",
        "Read/s",
        "Written/s",
        "Commit",
        "End",
        "Member",
    ];
    let empty = lag
        .group
        .doubt()
        .map_or("It has no commit and no assignment.".to_owned(), |why| format!("Unknown: {why}."));
    Panel::of("Partitions", headers, (rows.into_iter(), span), empty, |(row, trend)| {
        let (_, [.., time, read, written, _]) = trends::cells("", Total::default(), trend);
        [
            Cell::topic(row.name.to_string(), &row.name.topic),
            groups::status(trend.status),
            Cell::short(known(row.lag(), figure)).marked(if row.is_outside_log() {
                "warning"
            } else {
                ""
            }),
            Cell::short(time),
            Cell::short(read),
            Cell::short(written),
            Cell::short(list(row.commit.map(|commit| commit.offset))),
            Cell::short(known(row.span, |span| span.end.to_string())),
            Cell::words(list(row.member.map(|it| format!("{}@{}", it.client_id, it.host)))),
        ]
    })
}

fn members(lag: &GroupLag<'_>, span: Span) -> Panel {
    let lags = BTreeMap::from_iter(lag.partitions.iter().map(|row| (row.name, row.lag())));
    let rows = lag.group.members.iter().flatten().map(|member| {
        let own = member.assigned.iter().filter_map(|name| lags.get(name).copied());
        (
            member,
            own.clone().flatten().fold(0, u64::saturating_add),
            own.clone().any(|it| it.is_none()),
        )
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, records, _)| Reverse(*records));
    let empty = lag
        .group
        .members
        .as_ref()
        .map_or_else(|why| format!("Unknown: {why}."), |_| "It has none.".to_owned());
    let headers = ["Client", "Host", "Partitions", "Records"];
    Panel::of("Members", headers, (rows.into_iter(), span), empty, |(member, records, is_bound)| {
        [
            Cell::words(&member.client_id),
            Cell::words(&member.host),
            Cell::short(words::number(member.assigned.len())),
            Cell::short(text::lag(Total {
                lag: Some(records),
                is_lower_bound: is_bound,
                passed: 0,
            })),
        ]
    })
}

fn statuses(facts: &Facts, past: &[PastLag], span: Span) -> Panel {
    let changes = past.chunk_by(|a, b| a.status == b.status).filter_map(<[PastLag]>::first).rev();
    let panel = Panel::of(
        "History",
        ["Since", "Status"],
        (changes, span),
        "Nothing is recorded yet.",
        |row| [panels::ago(facts, Some(row.at)), Cell::short(&row.status)],
    );
    Panel { note: "to within 5 minutes".to_owned(), ..panel }
}

fn charts(facts: &Facts, past: &[PastLag]) -> Vec<Chart> {
    let points = |value: fn(&PastLag) -> Option<f64>| {
        let point = |row: &PastLag| Point {
            at: row.at,
            value: value(row),
            is_lower_bound: row.is_lower_bound,
        };
        Vec::from_iter(past.iter().map(point))
    };
    let lag = [("records", points(|row| row.lag.map(|lag| lag as f64)))];
    let rates = [
        ("written", points(|row| row.write_records_per_second)),
        ("read", points(|row| row.read_records_per_second)),
    ];
    let (note, now) = ("every 5 minutes", facts.now);
    vec![
        Chart::of(("Lag", note), &lag, |records| figure(records as u64), SERIES_ROW_MS, now),
        Chart::of(("Records a second", note), &rates, words::per_second, SERIES_ROW_MS, now),
    ]
}
