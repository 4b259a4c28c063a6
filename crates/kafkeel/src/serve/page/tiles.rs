//! The four counters, each with its recent past.

use std::fmt::Write;
use std::time::Duration;

use kafkeel_core::words;

use crate::serve::facts::Facts;

/// The chart's size in its own units. The template has the same.
const COLUMNS: usize = 120;
const HEIGHT: f64 = 30.0;
const SHORTEST: Duration = Duration::from_secs(5 * 60);
/// The history has a row a minute, so a longer silence is time in which nobody watched.
const LONGEST_HOLD: Duration = Duration::from_secs(150);
const COUNTERS: [(&str, &str); 4] = [
    ("Offline", "critical"),
    ("Under min ISR", "critical"),
    ("Under-replicated", "warning"),
    ("Not preferred", "notice"),
];

pub struct Tile {
    pub label: &'static str,
    pub value: String,
    pub mood: &'static str,
    /// The colour of its bars, whatever the value is now.
    pub past_mood: &'static str,
    /// SVG paths: the counts above zero, and the times that were watched.
    pub bars: String,
    pub baseline: String,
    pub caption: String,
}

pub fn tiles(facts: &Facts) -> Vec<Tile> {
    let age = facts.counts.first().map_or(Duration::ZERO, |(at, _)| facts.now.since(*at));
    let (span, watched) = (age.max(SHORTEST), words::duration(age));
    let column = |age: Duration| {
        ((1.0 - age.as_secs_f64() / span.as_secs_f64()) * COLUMNS as f64)
            .clamp(0.0, COLUMNS as f64 - 1.0) as usize
    };
    let tiles = COUNTERS.into_iter().enumerate().map(|(which, (label, mood))| {
        // Each column shows its worst moment, so that a short outage stays visible for a day.
        let mut worst: [Option<u32>; COLUMNS] = [None; COLUMNS];
        let ends = facts.counts.iter().skip(1).map(|(at, _)| *at).chain([facts.now]);
        for ((at, counts), end) in facts.counts.iter().zip(ends) {
            let age = facts.now.since(*at);
            let held = &mut worst
                [column(age)..=column(age.saturating_sub(end.since(*at).min(LONGEST_HOLD)))];
            held.iter_mut().for_each(|each| *each = counts[which].max(*each));
        }
        let peak = worst.iter().flatten().max().copied().unwrap_or(0);
        let (mut bars, mut baseline) = (String::new(), String::new());
        for (x, count) in worst.iter().enumerate().filter_map(|(x, count)| Some((x, (*count)?))) {
            let _ = write!(baseline, "M{x} {HEIGHT}h1v1h-1z");
            if count > 0 {
                let _ = write!(
                    bars,
                    "M{x} {HEIGHT}h1v-{:.1}h-1z",
                    (HEIGHT * f64::from(count) / f64::from(peak)).max(2.0)
                );
            }
        }
        let now = facts.health().and_then(|health| health.counts.worst_first()[which].known());
        Tile {
            label,
            value: now.map_or_else(|| "?".to_owned(), words::number),
            mood: now.map_or("unknown", |count| if count > 0 { mood } else { "" }),
            past_mood: mood,
            bars,
            baseline,
            caption: match peak {
                0 => format!("none seen in {watched}"),
                _ => format!("at most {} in {watched}", words::figure(peak.into())),
            },
        }
    });
    tiles.collect()
}
