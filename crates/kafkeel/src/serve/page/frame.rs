//! What every page of a cluster has around its panels: the verdict, and how current it is.

use std::time::Duration;

use kafkeel_core::finding::{Code, Finding, Severity, Verdict};
use kafkeel_core::words::{self, count};

use super::view::View;
use crate::render::findings::worst_or;
use crate::render::{json, style};
use crate::serve::Watched;
use crate::serve::facts::Facts;
use crate::source::cluster_name;

pub fn refresh_ms(interval: Duration) -> u128 {
    interval.as_millis().clamp(1000, 10_000)
}

pub fn age(facts: &Facts) -> String {
    let age = facts.health.freshness.age(facts.now);
    age.map_or_else(
        || "not seen yet".to_owned(),
        |age| format!("seen {} ago", words::duration(age)),
    )
}

pub fn size(facts: &Facts) -> String {
    let size = facts.health().map(|health| {
        let partitions = count(health.counters.partitions, "partition");
        format!("{partitions} on {}", count(health.brokers.len(), "broker"))
    });
    size.unwrap_or_default()
}

fn frame(watched: &Watched, facts: &Facts, findings: Vec<Finding>, calm: &str) -> View {
    let (status, verdict) = (&facts.health.freshness, Verdict::of(&findings));
    let last = facts.health.last.as_ref();
    View {
        root: "./",
        is_of_cluster: true,
        is_listed: watched.is_listed,
        name: watched.config.name.clone(),
        source: last.map_or_else(|| watched.address(), |health| cluster_name(&health.snapshot)),
        verdict: style::of_verdict(verdict).0,
        mood: json::verdict(verdict),
        headline: worst_or(&findings, calm).to_owned(),
        stale: status.trouble(facts.now),
        age: age(facts),
        refresh_ms: refresh_ms(status.interval),
        findings,
        ..View::default()
    }
}

pub fn whole(watched: &Watched, facts: &Facts, title: &str) -> View {
    View { title: title.to_owned(), ..frame(watched, facts, facts.findings(), &size(facts)) }
}

/// A page about one thing. It has that thing's findings, and says so if the cluster is worse off.
pub fn about(
    watched: &Watched,
    facts: &Facts,
    title: String,
    findings: Vec<Finding>,
    calm: &str,
) -> View {
    let all = facts.findings();
    let verdict = Verdict::of(&all);
    let elsewhere = (verdict > Verdict::of(&findings))
        .then(|| (json::verdict(verdict), worst_or(&all, "").to_owned()));
    View { title, root: "../", elsewhere, ..frame(watched, facts, findings, calm) }
}

/// The page of something that was not found. That means nothing unless the look `is_current`.
pub fn missing(watched: &Watched, facts: &Facts, title: String, is_current: bool) -> View {
    if !is_current {
        return about(watched, facts, title, facts.findings(), "");
    }
    let finding = Finding::of(Code::NotFound, Severity::Unknown, format!("there is no {title}"))
        .means("It is gone, hidden or not watched.");
    View { is_missing: true, ..about(watched, facts, title, vec![finding], "") }
}
