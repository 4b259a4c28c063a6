//! Lag with its verdicts, as text.

use std::io;

use anstyle::Style;
use kafkeel_core::finding::Verdict;
use kafkeel_core::lag::{AgeBasis, Judged, Report, Status, Total, Trend};
use kafkeel_core::words::{self, count, duration, figure};

use super::text::lag;
use crate::render::style::{self, FAINT, PLAIN, Page};
use crate::render::{findings, table};

pub const HEADERS: [&str; 7] = ["GROUP", "STATUS", "LAG", "BEHIND", "READ/S", "WRITE/S", "OUTLOOK"];

pub fn write(
    page: &mut Page<'_>,
    source: &str,
    (report, judged): (&Report<'_>, &Judged),
    with_partitions: bool,
    all: bool,
) -> io::Result<()> {
    let mut groups = Vec::from_iter(report.groups.iter().zip(&judged.groups));
    groups.sort_by_key(|(row, trend)| super::rank(trend.whole.status, row.total));
    let tally = groups.chunk_by(|a, b| a.1.whole.status == b.1.whole.status);
    let tally = tally.map(|same| format!("{} {}", same.len(), same[0].1.whole.status.name()));
    let tally =
        format!("{}: {}", count(groups.len(), "group"), table::list(tally).replace(',', ", "));
    match report.findings.first().filter(|_| report.verdict > Verdict::Healthy) {
        Some(_) => {
            findings::headline(page, &report.findings, "")?;
            page.text(PLAIN, &tally)?;
        }
        // A group that is stopped or far behind raises no alarm, so this is not called healthy.
        None => page.text(style::STRONG, &tally)?,
    }
    page.text(FAINT, &format!("Watched for {}, from {source}", duration(judged.watched)))?;
    findings::write(page, &report.findings)?;
    table::write_screenful(page, HEADERS, groups.iter(), all, |(row, trend)| {
        cells(&row.group.id, row.total, &trend.whole)
    })?;
    for (row, trend) in
        groups.iter().filter(|(row, _)| with_partitions && !row.partitions.is_empty())
    {
        page.blank()?;
        page.line(style::STRONG, &format!("group {}", row.group.id))?;
        let [_, a, b, c, d, e, f] = HEADERS;
        let rows = row.partitions.iter().zip(&trend.partitions);
        table::write(page, ["PARTITION", a, b, c, d, e, f, "MEMBER"], rows, |(row, trend)| {
            let (style, [name, a, _, c, d, e, f]) =
                cells(&row.name.to_string(), Total::default(), trend);
            let member = table::list(row.member.map(|it| format!("{}@{}", it.client_id, it.host)));
            (style, [name, a, table::known(row.lag(), figure), c, d, e, f, member])
        })?;
    }
    Ok(())
}

/// A row under [`HEADERS`].
pub fn cells(name: &str, total: Total, trend: &Trend) -> (Style, [String; 7]) {
    let style = match trend.status {
        Status::Stuck | Status::FallingBehind => style::WARNING,
        Status::Rewound => style::NOTICE,
        Status::Stopped => FAINT,
        _ => PLAIN,
    };
    let [read, written] =
        [trend.read, trend.written].map(|rate| table::known(rate, words::per_second));
    let status = trend.status.name().to_owned();
    (style, [name.to_owned(), status, lag(total), behind(trend), read, written, outlook(trend)])
}

fn behind(trend: &Trend) -> String {
    table::known(trend.age, |age| {
        let mark = match age.basis {
            AgeBasis::LowerBound => "≥",
            AgeBasis::Rate => "~",
            _ => "",
        };
        format!("{mark}{}", duration(age.time))
    })
}

fn outlook(trend: &Trend) -> String {
    match (trend.catches_up_in, trend.overtaken_in) {
        (Some(time), _) => format!("caught up in {}", words::forecast(time)),
        (_, Some(time)) => format!("data loss in {}", words::forecast(time)),
        _ if trend.is_retention_unknown => "?".to_owned(),
        _ => "-".to_owned(),
    }
}
