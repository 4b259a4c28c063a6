//! The pages. Each is the same frame around some panels, and the template escapes all their text.

mod chart;
mod clusters;
mod frame;
mod group;
mod groups;
mod map;
mod panels;
mod query;
mod tiles;
mod traffic;
mod view;

use std::cmp::Reverse;

use kafkeel_core::finding::Subject;
use kafkeel_core::model::BrokerId;
use kafkeel_core::words::{self, count, number};

pub use clusters::clusters;
pub use group::{group, group_in_query};
pub use query::Query;
pub use view::View;

use super::Watched;
use crate::report::health::Summary;
use query::MANY;

/// Rows of a list beside others, and of one that is only a part of its page.
const FEW: usize = 8;
const SOME: usize = 200;

pub fn overview(watched: &Watched, query: &Query) -> View {
    let facts = watched.facts();
    let is_troubled =
        |health: &&Summary| health.counts.worst_first().iter().any(|count| count.known() > Some(0));
    let troubled = facts.health().filter(is_troubled).map(|health| watched.observed(health));
    let report = troubled.as_ref().map(|observed| watched.config.check.run(observed));
    let partitions = report.and_then(|report| {
        let rows = report.flagged.iter().copied();
        query.list("partitions", FEW, |span| {
            panels::partitions("Partitions in trouble", rows, span, None)
        })
    });
    let panels = [
        partitions,
        query.list("events", FEW, |span| panels::latest_events(&facts, span)),
        query.list("lag", FEW, |span| groups::brief(&facts, span)),
        facts.probe.as_ref().and_then(|part| {
            query.list("probe", FEW, |span| panels::probe(&facts, part, span, None))
        }),
        query.list("brokers", FEW, |span| traffic::brokers(&facts, span, &|_| true)),
        query.list("traffic", FEW, |span| traffic::topics(&facts, span, &|_| true)),
        query.list("readers", FEW, |span| panels::readers(&facts, span, &|_| true)),
        query.list("moves", FEW, |span| panels::moves(&facts, span, &|_| true)),
        query.list("producers", FEW, |span| panels::producers(&facts, span)),
        query.list("transactions", FEW, |span| panels::transactions(&facts, span)),
    ];
    let (tiles, racks) = (tiles::tiles(&facts), map::racks(&facts, None));
    query.with(View { tiles, racks, ..frame::whole(watched, &facts, "Overview") }, panels)
}

pub fn topics(watched: &Watched, query: &Query) -> View {
    let facts = watched.facts();
    let panels = [
        query.list("traffic", MANY, |span| traffic::topics(&facts, span, &|_| true).wide()),
        query.list("readers", MANY, |span| panels::readers(&facts, span, &|_| true).wide()),
    ];
    query.with(frame::whole(watched, &facts, "Topics").without_findings(), panels)
}

pub fn groups(watched: &Watched, query: &Query) -> View {
    let facts = watched.facts();
    let panels = [
        query.list("groups", MANY, |span| {
            groups::table("Groups", &facts, groups::ranked(&facts, MANY), span).wide()
        }),
        query.list("lag", MANY, |span| groups::on_topics(&facts, span, &|_| true).wide()),
    ];
    query.with(frame::whole(watched, &facts, "Groups").without_findings(), panels)
}

pub fn events(watched: &Watched, query: &Query) -> View {
    let facts = watched.facts();
    let panel =
        query.list("events", MANY, |span| panels::events(watched, &facts, None, span).wide());
    query.with(frame::whole(watched, &facts, "Events").without_findings(), [panel])
}

pub fn topic(watched: &Watched, query: &Query, name: &str) -> View {
    let (facts, title, subject) =
        (watched.facts(), format!("topic {name}"), Subject::Topic(name.into()));
    let events =
        query.list("events", FEW, |span| panels::events(watched, &facts, Some(&subject), span));
    let is_watched = facts.has_topic(name) && watched.config.check.topics.accepts(name);
    let Some(health) = facts.health().filter(|_| is_watched) else {
        return query
            .with(frame::missing(watched, &facts, title, facts.health().is_some()), [events]);
    };
    let is_it = |topic: &str| topic == name;
    let observed = watched.observed(health);
    let report = watched.config.check.run_on_topic(&observed, name);
    let offsets = facts.consumers().and_then(|all| all.snapshot.offsets.known());
    let panels = [
        query.list("traffic", 1, |span| traffic::topics(&facts, span, &is_it)),
        query.list("readers", 1, |span| panels::readers(&facts, span, &is_it)),
        query.list("lag", SOME, |span| groups::on_topics(&facts, span, &is_it)),
        query.list("moves", SOME, |span| {
            panels::moves(&facts, span, &|each| is_it(&each.name.topic))
        }),
        events,
        query.list("partitions", MANY, |span| {
            panels::partitions("Partitions", report.all_rows(), span, offsets).wide()
        }),
    ];
    let calm = format!("topic {name} has {}", count(report.counters.partitions, "partition"));
    let mut findings = report.findings;
    observed.commands.complete(&mut findings);
    findings.extend(facts.findings_about(&subject));
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let charts = vec![traffic::of_topic(watched, &facts, name)];
    query.with(View { charts, ..frame::about(watched, &facts, title, findings, &calm) }, panels)
}

pub fn broker(watched: &Watched, query: &Query, id: &str) -> View {
    let (facts, title) = (watched.facts(), format!("broker {id}"));
    let Ok(id) = id.parse().map(BrokerId) else {
        return frame::missing(watched, &facts, title, true);
    };
    let subject = Subject::Broker(id);
    let events =
        query.list("events", FEW, |span| panels::events(watched, &facts, Some(&subject), span));
    let found = facts
        .health()
        .and_then(|health| Some((health, health.brokers.iter().find(|load| load.id == id)?)));
    let Some((health, load)) = found else {
        return query
            .with(frame::missing(watched, &facts, title, facts.health().is_some()), [events]);
    };
    let observed = watched.observed(health);
    let report = watched.config.check.run(&observed);
    let own = report.all_rows().filter(|row| row.partition.replicas.contains(&id));
    let panels = [
        query.list("traffic", 1, |span| traffic::brokers(&facts, span, &|each| each == id)),
        facts.probe.as_ref().and_then(|part| {
            query.list("probe", 1, |span| panels::probe(&facts, part, span, Some(id)))
        }),
        query.list("largest", FEW, |span| panels::largest(&facts, id, span)),
        events,
        query.list("moves", SOME, |span| panels::moves(&facts, span, &|each| each.broker == id)),
        query.list("partitions", SOME, |span| {
            panels::partitions("Partitions", own, span, None).wide()
        }),
    ];
    let ids = facts
        .producer_ids()
        .get(&id)
        .map(|count| format!(", and holds {} producer entries", words::figure(*count)));
    let calm = format!(
        "broker {id} leads {} of its {}{}",
        number(load.leaders),
        count(load.replicas, "replica"),
        ids.unwrap_or_default()
    );
    let view = View {
        racks: map::racks(&facts, Some(id)),
        charts: vec![traffic::of_broker(watched, &facts, id)],
        ..frame::about(watched, &facts, title, facts.findings_about(&subject), &calm)
    };
    query.with(view, panels)
}
