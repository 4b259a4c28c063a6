//! Numbers and lists as they read in a sentence.

use std::fmt::{Display, Write};
use std::time::Duration;

use crate::model::BrokerId;

/// `1234567` as `1,234,567`.
pub fn number(value: usize) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// The same, for what may outgrow a `usize`.
pub fn figure(value: u64) -> String {
    number(usize::try_from(value).unwrap_or(usize::MAX))
}

/// `1 partition`, `2 partitions`.
pub fn count(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(value), pick(value, "", "s"))
}

/// The singular or the plural form, to agree with `value`.
pub fn pick<'a>(value: usize, one: &'a str, many: &'a str) -> &'a str {
    if value == 1 { one } else { many }
}

/// `1 partition is`, `2 partitions are`.
pub fn count_are(value: usize, noun: &str) -> String {
    format!("{} {}", count(value, noun), pick(value, "is", "are"))
}

/// `1 partition has`, `2 partitions have`.
pub fn count_have(value: usize, noun: &str) -> String {
    format!("{} {}", count(value, noun), pick(value, "has", "have"))
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{item}", if index > 0 { separator } else { "" });
    }
    text
}

/// `a`, `a and b`, `a, b and c`, or `a, b and 7 more` when `total` exceeds the items shown.
pub fn some_of<T: Display>(shown: &[T], total: usize) -> String {
    match shown {
        _ if total > shown.len() => {
            format!("{} and {} more", join(shown, ", "), number(total - shown.len()))
        }
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", join(first, ", ")),
        _ => join(shown, ""),
    }
}

/// The items in a sentence, cut to `most`.
pub fn list<T: Display>(items: &[T], most: usize) -> String {
    some_of(&items[..items.len().min(most)], items.len())
}

/// `voter 2`, `voters 2 and 3`, cut to `most`.
pub(crate) fn named<T: Display>(noun: &str, items: &[T], most: usize) -> String {
    format!("{noun}{} {}", pick(items.len(), "", "s"), list(items, most))
}

/// `broker 2`, `brokers 2 and 3`.
pub fn brokers(ids: &[BrokerId]) -> String {
    named("broker", ids, 8)
}

/// `broker 2 is`, `brokers 2 and 3 are`.
pub(crate) fn brokers_with_verb(ids: &[BrokerId], one: &str, many: &str) -> String {
    format!("{} {}", brokers(ids), pick(ids.len(), one, many))
}

/// The first `most` lines, and one more that counts the rest.
pub fn first_lines(lines: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut kept: Vec<String> = lines.by_ref().take(most).collect();
    match lines.count() {
        0 => {}
        rest => kept.push(format!("and {} more", number(rest))),
    }
    kept
}

/// A duration in its two largest units: `0.8s`, `42s`, `3m 05s`, `2d 4h`.
pub fn duration(span: Duration) -> String {
    match span.as_secs() {
        0..10 if span.subsec_millis() >= 50 => format!("{:.1}s", span.as_secs_f64()),
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// A duration that is worked out from a rate. Far ahead, its figure would mean nothing.
pub fn forecast(span: Duration) -> String {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    if span > YEAR { "over a year".to_owned() } else { duration(span) }
}

/// Bytes in decimal units, to three figures: `999 B`, `1.50 MB`, `412 GB`.
pub fn bytes(value: u64) -> String {
    let mut scaled = value as f64;
    for unit in ["B", "kB", "MB", "GB", "TB", "PB"] {
        if scaled < 999.5 {
            let decimals = match scaled {
                _ if unit == "B" => 0,
                ..9.995 => 2,
                ..99.95 => 1,
                _ => 0,
            };
            return format!("{scaled:.decimals$} {unit}");
        }
        scaled /= 1000.0;
    }
    format!("{scaled:.2} EB")
}

/// Bytes per second: `1.50 MB/s`.
pub fn rate(bytes_per_second: f64) -> String {
    format!("{}/s", bytes(bytes_per_second.round() as u64))
}

/// A count per second, with decimals only where it is small: `0.25`, `1,200`.
pub fn per_second(value: f64) -> String {
    match value {
        ..=0.0 => "0".to_owned(),
        ..0.995 => format!("{:.2}", value.max(0.01)),
        ..9.95 => format!("{value:.1}"),
        _ => figure(value.round() as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_naturally() {
        assert_eq!(count(1, "ISR"), "1 ISR");
        assert_eq!(count(1_234_567, "ISR"), "1,234,567 ISRs");
        assert_eq!(list(&[1], 3), "1");
        assert_eq!(list(&[1, 2, 3], 3), "1, 2 and 3");
        assert_eq!(list(&[1, 2, 3, 4, 5], 3), "1, 2, 3 and 2 more");
    }

    #[test]
    fn units_round_without_spilling_over() {
        assert_eq!(bytes(999), "999 B");
        assert_eq!(bytes(999_600), "1.00 MB");
        assert_eq!(bytes(41_250_000_000), "41.2 GB");
        assert_eq!(duration(Duration::from_millis(800)), "0.8s");
        assert_eq!(duration(Duration::from_secs(185)), "3m 05s");
    }
}
