//! The front page of several clusters.

use kafkeel_core::finding::Verdict;
use kafkeel_core::words::{self, count};

use super::frame;
use super::view::{Cell, Panel, Span, View};
use crate::render::findings::worst_or;
use crate::render::table::known;
use crate::render::{json, style};
use crate::serve::watched::{All, worst_first};

pub fn clusters(all: &All) -> View {
    let rows = worst_first(all);
    let troubled = rows.iter().filter(|(.., findings)| Verdict::of(findings) > Verdict::Healthy);
    let names = Vec::from_iter(troubled.filter_map(|(watched, ..)| watched.label()));
    let headline = match names.len() {
        0 => count(rows.len(), "cluster"),
        some => {
            let need = words::pick(some, "needs", "need");
            format!(
                "{some} of {} {need} a look: {}",
                count(rows.len(), "cluster"),
                words::list(&names, 3)
            )
        }
    };
    let headers =
        ["Cluster", "Verdict", "What", "Offline", "Under min ISR", "Under-replicated", "Looked"];
    let span = Span { from: 0, most: rows.len() };
    let panel =
        Panel::of("Clusters", headers, (rows.iter(), span), "", |(watched, facts, findings)| {
            let (name, verdict) = (watched.label().unwrap_or_default(), Verdict::of(findings));
            let counts = facts.health().map(|health| health.counts.worst_first());
            let [offline, under_min_isr, under_replicated] = [0, 1, 2].map(|at| {
                Cell::short(known(counts.and_then(|all| all[at].known()), words::number))
            });
            let size = frame::size(facts);
            let what = if verdict == Verdict::Healthy { &size } else { worst_or(findings, &size) };
            [
                Cell { link: Some(format!("clusters/{name}/")), ..Cell::words(name) },
                Cell::short(style::of_verdict(verdict).0).marked(json::verdict(verdict)),
                Cell::words(what),
                offline,
                under_min_isr,
                under_replicated,
                Cell::short(frame::age(facts)),
            ]
        });
    let verdict = rows.first().map_or(Verdict::Unknown, |(.., findings)| Verdict::of(findings));
    let interval = all.iter().map(|watched| watched.config.intervals.health).min();
    View {
        title: "Clusters".to_owned(),
        root: "./",
        verdict: style::of_verdict(verdict).0,
        mood: json::verdict(verdict),
        headline,
        refresh_ms: frame::refresh_ms(interval.unwrap_or_default()),
        panels: vec![panel.wide()],
        ..View::default()
    }
}
