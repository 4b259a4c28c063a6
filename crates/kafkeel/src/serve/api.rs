//! The JSON API. A report that a command has is that command's own JSON.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use kafkeel_core::finding::Verdict;
use kafkeel_core::load::Period;
use kafkeel_core::model::{BrokerId, Timestamp};
use serde_json::{Value, json};

use super::facts::{Facts, Part};
use super::stream::streamed;
use super::watched::{All, Watched, worst_first};
use crate::history::{ClusterKey, History};
use crate::render::style::Page;
use crate::render::{self, instant};
use crate::report;
use crate::source::cluster_name;

const JSON_TYPE: &str = "application/json";

type Shared = State<Arc<Watched>>;
/// The error is a status and its reason.
type Answer = Result<Response, Refusal>;

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, document(json!({"error": self.1}))).into_response()
    }
}

fn not_found(why: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, why.to_owned())
}

pub(super) fn router() -> Router<Arc<Watched>> {
    let of_facts = |answer: fn(&Facts) -> Answer| {
        get(async move |State(watched): Shared| answer(&watched.facts()))
    };
    Router::new()
        .route("/status", of_facts(status))
        .route("/health", get(async |State(watched): Shared| health(watched, None)))
        .route(
            "/topics/{name}",
            get(async |State(watched): Shared, Path(name)| health(watched, Some(name))),
        )
        .route("/brokers/{id}", get(broker))
        .route("/disks", of_facts(|facts| Ok(ready(fresh(&facts.disks, facts)?.json.clone()))))
        .route(
            "/transactions",
            of_facts(|facts| Ok(ready(fresh(&facts.transactions, facts)?.json.clone()))),
        )
        .route("/producers", of_facts(producers))
        .route("/probe", of_facts(probe))
        .route("/readers", of_facts(readers))
        .route("/lag", get(lag))
        .route("/groups", of_facts(groups))
        .route("/groups/{id}", get(group))
        .route("/load", of_facts(load))
        .route("/load/history", get(past_load))
        .route("/events", of_facts(events))
        .route("/counters", of_facts(counters))
        .fallback(async || {
            not_found(
                "there are status, health, topics/NAME, brokers/ID, disks, load, load/history, lag, \
                 groups, groups/ID, readers, transactions, producers, probe, events and counters",
            )
        })
}

/// Where there are several clusters. Each has the rest under `/clusters/NAME/api/v1`.
pub(super) fn router_of_all() -> Router<All> {
    Router::new().route("/clusters", get(clusters)).fallback(async || {
        not_found("there is clusters. Each cluster has its own API under /clusters/NAME/api/v1")
    })
}

async fn clusters(State(all): State<All>) -> Response {
    let rows = worst_first(&all).into_iter().map(|(watched, facts, findings)| {
        json!({
            "name": watched.label(),
            "cluster_id": facts.cluster.as_ref().map(ClusterKey::id),
            "is_up": facts.health().is_some(),
            "verdict": render::json::verdict(Verdict::of(&findings)),
            "findings": render::json::findings(&findings),
        })
    });
    document(json!({"clusters": Vec::from_iter(rows)}))
}

fn fresh<T>(part: &Part<T>, facts: &Facts) -> Result<Arc<T>, Refusal> {
    let why = part.freshness.trouble(facts.now);
    let found = part.last.clone().filter(|_| why.is_none());
    found.ok_or_else(|| Refusal(StatusCode::SERVICE_UNAVAILABLE, why.unwrap_or_default()))
}

fn ready(json: Bytes) -> Response {
    ([(header::CONTENT_TYPE, JSON_TYPE)], json).into_response()
}

fn document(mut fields: Value) -> Response {
    fields["version"] = json!(render::json::VERSION);
    ready(format!("{fields}\n").into())
}

fn status(facts: &Facts) -> Answer {
    let parts = facts.parts().into_iter().map(|(part, _)| {
        json!({
            "part": part.name,
            "is_fresh": part.is_fresh(facts.now),
            "observed_at": part.at.map(instant),
            "interval_seconds": part.interval.as_secs_f64(),
            "error": part.error,
        })
    });
    let findings = facts.findings();
    Ok(document(json!({
        "verdict": render::json::verdict(Verdict::of(&findings)),
        "findings": render::json::findings(&findings),
        "parts": Vec::from_iter(parts),
    })))
}

/// Of one topic, every partition is listed.
fn health(watched: Arc<Watched>, topic: Option<String>) -> Answer {
    let facts = watched.facts();
    let observed = watched.observed(&*fresh(&facts.health, &facts)?);
    if topic
        .as_ref()
        .is_some_and(|name| !facts.has_topic(name) || !watched.config.check.topics.accepts(name))
    {
        return Err(not_found("there is no such topic"));
    }
    Ok(streamed(JSON_TYPE, move |out| {
        let check = &watched.config.check;
        let found = topic
            .as_ref()
            .map_or_else(|| check.run(&observed), |name| check.run_on_topic(&observed, name));
        report::health::json::write(
            &mut Page::without_terminal(out),
            &observed,
            &found,
            topic.is_some(),
        )
    }))
}

async fn broker(State(watched): Shared, Path(id): Path<String>) -> Answer {
    let (facts, id) = (watched.facts(), id.parse().ok().map(BrokerId));
    let found = fresh(&facts.health, &facts)?;
    let load = found.brokers.iter().find(|load| Some(load.id) == id);
    let load = load.ok_or_else(|| not_found("there is no such broker"))?;
    let live = found.snapshot.brokers.known();
    let disks = facts.disks().map(|all| {
        let own = all.rows.iter().filter(|disk| disk.broker == load.id);
        Vec::from_iter(own.map(|disk| {
            json!({
                "path": disk.path,
                "has_failed": disk.has_failed,
                "used_bytes": (!disk.has_failed).then_some(disk.used),
                "capacity_bytes": disk.capacity,
            })
        }))
    });
    let traffic = facts.load().and_then(|all| all.brokers.iter().find(|row| row.id == load.id));
    Ok(document(json!({
        "id": load.id.0,
        "state": live.and_then(|all| all.state(load.id)).map(|state| state.name()),
        "address": live.and_then(|all| all.by_id.get(&load.id)).map(|broker| &broker.address),
        "rack": found.snapshot.rack(load.id),
        "leaders": load.leaders,
        "replicas": load.replicas,
        "missing_from_isr": load.missing,
        "producer_id_count": facts.producer_ids().get(&load.id),
        "disks": disks,
        "traffic": traffic.map(|row| report::load::json::broker(row, None)),
    })))
}

fn producers(facts: &Facts) -> Answer {
    let off =
        || not_found("the scan is off: start with --producers. The gauges are under brokers/ID");
    Ok(ready(fresh(facts.producers.as_ref().ok_or_else(off)?, facts)?.json.clone()))
}

fn probe(facts: &Facts) -> Answer {
    let off = || not_found("the probe is off: start with --probe, or set probe = true");
    let found = fresh(facts.probe.as_ref().ok_or_else(off)?, facts)?;
    let source = facts.cluster().map(cluster_name).unwrap_or_default();
    Ok(streamed(JSON_TYPE, move |out| {
        report::probe::json(
            &mut Page::without_terminal(out),
            &source,
            &found.report,
            &found.findings,
        )
    }))
}

fn too_soon() -> Refusal {
    Refusal(StatusCode::SERVICE_UNAVAILABLE, "it takes two looks to tell".to_owned())
}

fn load(facts: &Facts) -> Answer {
    Ok(ready(fresh(&facts.disks, facts)?.load.as_ref().ok_or_else(too_soon)?.json.clone()))
}

/// Reads the last day of the cluster's history, off the thread that accepts requests.
async fn past<T: Send + 'static>(
    watched: Arc<Watched>,
    read: impl FnOnce(&History, &ClusterKey, Timestamp) -> anyhow::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let unavailable = |why: &str| Refusal(StatusCode::SERVICE_UNAVAILABLE, why.to_owned());
    let Facts { cluster, now, .. } = watched.facts();
    let cluster = cluster.ok_or_else(|| unavailable("the cluster has not answered yet"))?;
    let read =
        move || watched.browse(|history| read(history, &cluster, now.minus(Period::DEFAULT)));
    let rows = tokio::task::spawn_blocking(read).await.ok().flatten();
    rows.ok_or_else(|| unavailable("the history cannot be read"))
}

async fn past_load(State(watched): Shared) -> Answer {
    Ok(document(json!({"brokers": past(watched, History::past_traffic).await?})))
}

async fn group(State(watched): Shared, Path(id): Path<String>) -> Answer {
    let facts = watched.facts();
    let found = fresh(&facts.consumers, &facts)?;
    let row = found.groups.iter().find(|group| group.id == id);
    let row = row.ok_or_else(|| not_found("there is no such group"))?;
    let fields = json!({
        "group": row.id,
        "lag": row.total.lag,
        "is_lower_bound": row.total.is_lower_bound,
        "history": past(watched, move |history, cluster, since| history.past_lag(cluster, &id, since)).await?,
    });
    Ok(document(report::lag::json::with_trend(fields, Some(&row.trend))))
}

fn readers(facts: &Facts) -> Answer {
    Ok(ready(fresh(&facts.consumers, facts)?.readers.as_ref().ok_or_else(too_soon)?.json.clone()))
}

async fn lag(State(watched): Shared) -> Answer {
    let facts = watched.facts();
    let found = fresh(&facts.consumers, &facts)?;
    Ok(streamed(JSON_TYPE, move |out| {
        let lag = watched.config.lag(&found.snapshot).map_err(io::Error::other)?;
        report::lag::json::write(out, &cluster_name(&found.snapshot), &lag, Some(&found.judged))
    }))
}

fn groups(facts: &Facts) -> Answer {
    let found = fresh(&facts.consumers, facts)?;
    let rows = found.groups.iter().flat_map(|group| {
        group.topics.iter().map(|(topic, total, delay)| {
            json!({
                "group": group.id,
                "topic": **topic,
                "status": group.trend.status.name(),
                "lag": total.lag,
                "lag_seconds": delay.time.as_secs_f64(),
                "is_lower_bound": total.is_lower_bound || delay.is_lower_bound,
            })
        })
    });
    Ok(document(json!({"groups": Vec::from_iter(rows)})))
}

fn events(facts: &Facts) -> Answer {
    let events = facts.events.iter().map(|each| {
        json!({"time": instant(each.at), "event": each.code, "severity": each.severity, "message": each.message})
    });
    Ok(document(json!({"events": Vec::from_iter(events)})))
}

fn counters(facts: &Facts) -> Answer {
    let rows = facts.counts.iter().map(
        |(at, [offline, under_min_isr, under_replicated, not_preferred])| {
            json!({
                "time": instant(*at),
                "offline": offline,
                "under_min_isr": under_min_isr,
                "under_replicated": under_replicated,
                "not_preferred": not_preferred,
            })
        },
    );
    Ok(document(json!({"counters": Vec::from_iter(rows)})))
}
