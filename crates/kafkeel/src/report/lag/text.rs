//! Lag as text.

use std::io;

use anstyle::Style;
use kafkeel_core::lag::{GroupLag, PartitionLag, Report, Total};
use kafkeel_core::model::Group;
use kafkeel_core::words::{self, count, figure};

use crate::render::style::{self, FAINT, PLAIN, Page, STRONG};
use crate::render::{findings, table};

pub fn write(
    page: &mut Page<'_>,
    source: &str,
    report: &Report<'_>,
    with_partitions: bool,
    all: bool,
) -> io::Result<()> {
    // No lag is too much or little enough in itself, so the report never calls a group healthy.
    let furthest = report.groups.iter().rev().max_by_key(|row| row.total.lag);
    let summary = match furthest.filter(|row| row.total.lag > Some(0)) {
        Some(row) => {
            format!("; furthest behind is {}, with a lag of {}", row.group.id, lag(row.total))
        }
        _ => String::new(),
    };
    page.text(STRONG, &format!("{}{summary}", count(report.groups.len(), "group")))?;
    page.paragraph((FAINT, "From "), FAINT, source)?;
    findings::write(page, &report.findings)?;

    let headers = ["GROUP", "TYPE", "STATE", "MEMBERS", "TOPIC", "PARTITIONS", "LAG", "FLAGS"];
    table::write_screenful(page, headers, report.groups.iter().flat_map(topic_rows), all, |row| {
        row
    })?;
    if !with_partitions {
        return Ok(());
    }
    let rows = report.groups.iter().flat_map(|row| {
        row.topics().flat_map(move |(.., rows)| {
            let is_stale = row.has_left(rows);
            rows.iter().map(move |each| (row.group, each, is_stale))
        })
    });
    let headers = ["GROUP", "PARTITION", "COMMIT", "START", "END", "LAG", "MEMBER", "FLAGS"];
    table::write_screenful(page, headers, rows, true, partition_row)
}

/// `is_stale` is for the rows of a topic that the group has left.
fn flags<'a>(
    rows: impl IntoIterator<Item = &'a PartitionLag<'a>> + Clone,
    is_stale: bool,
) -> (Style, String) {
    if is_stale {
        return (FAINT, "STALE_COMMIT".to_owned());
    }
    let flags = [
        (rows.clone().into_iter().any(|row| row.passed() > 0), "PASSED_BY_RETENTION"),
        (rows.clone().into_iter().any(PartitionLag::is_beyond_end), "BEYOND_END"),
        (rows.clone().into_iter().any(|row| row.commit.is_none()), "NO_COMMIT"),
    ];
    let style = if flags[0].0 || flags[1].0 { style::WARNING } else { PLAIN };
    (style, table::list(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name)))
}

pub fn lag(total: Total) -> String {
    table::known(total.lag, |lag| {
        format!("{}{}", if total.is_lower_bound { "≥" } else { "" }, figure(lag))
    })
}

/// A row for each topic, after one for the group's sum unless there is just one.
fn topic_rows(row: &GroupLag<'_>) -> Vec<(Style, [String; 8])> {
    let group = row.group;
    let cells =
        |topic: &str, total: Total, rows: &[PartitionLag<'_>], (style, flags): (Style, String)| {
            let reads_nothing = rows.is_empty() && group.doubt().is_none();
            let cells = [
                group.id.clone(),
                group.kind.name().to_owned(),
                group.state.clone(),
                table::known(group.members.as_ref().ok(), |members| words::number(members.len())),
                topic.to_owned(),
                words::number(rows.len()),
                if reads_nothing { "-".to_owned() } else { lag(total) },
                flags,
            ];
            (style, cells)
        };
    let topics = row
        .topics()
        .map(|(topic, total, rows)| cells(topic, total, rows, flags(rows, row.has_left(rows))));
    let of_group = flags(row.current(), false);
    match row.topics().count() {
        0 => vec![cells("-", row.total, &[], of_group)],
        1 => topics.collect(),
        _ => [cells("(all)", row.total, &row.partitions, of_group)]
            .into_iter()
            .chain(topics)
            .collect(),
    }
}

fn partition_row(
    (group, row, is_stale): (&Group, &PartitionLag<'_>, bool),
) -> (Style, [String; 8]) {
    let (style, flags) = flags([row], is_stale);
    let cells = [
        group.id.clone(),
        row.name.to_string(),
        table::list(row.commit.map(|commit| commit.offset)),
        table::known(row.span, |span| span.start.to_string()),
        table::known(row.span, |span| span.end.to_string()),
        table::known(row.lag(), figure),
        table::list(row.member.map(|member| format!("{}@{}", member.client_id, member.host))),
        flags,
    ];
    (style, cells)
}
