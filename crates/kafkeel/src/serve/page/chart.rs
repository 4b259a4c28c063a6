//! A day of one or two measures, drawn as steps.

use std::fmt::Write;
use std::time::Duration;

use kafkeel_core::model::Timestamp;
use kafkeel_core::words;

/// The chart's size in its own units. The template has the same.
const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 100.0;
const SHORTEST: Duration = Duration::from_secs(10 * 60);

pub struct Chart {
    pub title: &'static str,
    pub note: &'static str,
    pub lines: Vec<Line>,
    /// The value at the top edge, and the time at the left one.
    pub top: String,
    pub start: String,
}

pub struct Line {
    pub legend: String,
    /// An SVG path. It breaks off where nothing was recorded.
    pub path: String,
}

/// A row of the history, which holds from its time until the next row is due.
#[derive(Clone, Copy)]
pub struct Point {
    pub at: Timestamp,
    pub value: Option<f64>,
    pub is_lower_bound: bool,
}

impl Chart {
    /// Each measure has a name and its points, oldest first, which are `row_ms` apart.
    pub fn of(
        (title, note): (&'static str, &'static str),
        measures: &[(&str, Vec<Point>)],
        show: fn(f64) -> String,
        row_ms: i64,
        now: Timestamp,
    ) -> Self {
        let known = || measures.iter().flat_map(|(_, all)| all).filter(|it| it.value.is_some());
        let span = known().map(|it| now.since(it.at)).max().unwrap_or_default().max(SHORTEST);
        let peak = known().filter_map(|it| it.value).fold(0.0, f64::max);
        let x = |at: Timestamp| WIDTH * (1.0 - now.since(at).as_secs_f64() / span.as_secs_f64());
        let y = |value: f64| if peak > 0.0 { HEIGHT * (1.0 - value / peak) } else { HEIGHT };
        let line = |(name, points): &(&str, Vec<Point>)| {
            let (mut path, mut drawn_until, mut last) = (String::new(), None, None);
            for (point, value) in points.iter().filter_map(|it| Some((it, it.value?))) {
                let end = Timestamp(point.at.0.saturating_add(row_ms));
                let pen = if drawn_until >= Some(point.at) { 'L' } else { 'M' };
                let _ = write!(path, "{pen}{:.1} {:.1}H{:.1}", x(point.at), y(value), x(end));
                (drawn_until, last) = (Some(end), Some((value, point.is_lower_bound)));
            }
            let (value, is_bound) = last?;
            let legend = format!("{name}, last {}{}", if is_bound { "≥" } else { "" }, show(value));
            Some(Line { legend, path })
        };
        let lines = measures.iter().filter_map(line).collect();
        Self {
            title,
            note,
            lines,
            top: show(peak),
            start: format!("{} ago", words::duration(span)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_off_where_nothing_was_recorded() {
        let point = |minute: i64, value| Point {
            at: Timestamp(minute * 60_000),
            value,
            is_lower_bound: minute > 5,
        };
        let points =
            vec![point(0, Some(10.0)), point(5, Some(5.0)), point(10, None), point(15, Some(0.0))];
        let measures = [("in", points), ("out", vec![point(0, None)])];
        let chart =
            Chart::of(("", ""), &measures, |it| it.to_string(), 300_000, Timestamp(1_200_000));
        let [line] = &chart.lines[..] else { panic!("an unknown measure has a line") };
        assert_eq!(line.path, "M0.0 0.0H150.0L150.0 50.0H300.0M450.0 100.0H600.0");
        assert_eq!([&*line.legend, &chart.top, &chart.start], ["in, last ≥0", "10", "20m 00s ago"]);
    }
}
