//! Puts events and counters into the history, and notes the times when nobody was watching.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kafkeel_client::now;
use kafkeel_core::finding::Severity;
use kafkeel_core::model::Timestamp;
use kafkeel_core::status::Freshness;
use kafkeel_core::watch::Event;
use kafkeel_core::{status, words};

use crate::history::{self, ClusterKey, Counts, NewEvent};
use crate::serve::{Watched, lock};

/// Counters that do not change are still recorded this often, so that a gap means we were away.
const HEARTBEAT: Duration = Duration::from_secs(60);
const PRUNE_EVERY: Duration = Duration::from_secs(600);
const EVENTS_KEPT_AT_HAND: usize = 200;
const COUNTS_KEPT_AT_HAND_MS: i64 = 24 * 3_600_000;
/// After this many failed looks in a row, another process that does see the cluster may record it.
const FAILURES_WHILE_RECORDING: u32 = 3;

#[derive(Default)]
pub(super) struct Recorder {
    /// What was last recorded, and when the last look ended.
    previous: Option<(ClusterKey, Timestamp)>,
    written: Option<(Timestamp, Counts)>,
    pruned: Option<Timestamp>,
    failures: u32,
}

impl Recorder {
    /// The page shows only what the history has committed.
    pub fn record(&mut self, watched: &Watched, events: &[Event]) {
        let facts = watched.facts();
        let (Some(cluster), health, at) = (facts.cluster.clone(), facts.health(), facts.now) else {
            return;
        };
        self.failures = if health.is_some() { 0 } else { self.failures.saturating_add(1) };
        let previous = self.previous.replace((cluster.clone(), at));
        let previous = previous.filter(|(same, _)| *same == cluster).map(|(_, at)| at);
        let mut news =
            Vec::from_iter(interruption(watched, &facts.health.freshness, &cluster, previous, at));
        news.extend(events.iter().map(|event| NewEvent {
            code: event.kind.code(),
            severity: event.severity,
            message: event.message.clone(),
            subjects: health.map_or_else(BTreeSet::new, |it| event.subjects_in(&it.snapshot)),
        }));

        let counts = health.map_or([None; 4], |health| history::counts(health.counts));
        let is_due = previous.is_none()
            || self
                .written
                .is_none_or(|(then, last)| last != counts || at.since(then) >= HEARTBEAT);
        if is_due {
            self.written = Some((at, counts));
            watched.write(|history| history.add_address(&watched.address(), &cluster, at));
        }
        let was_ours = lock(&watched.claim).is_held(cluster.id());
        let is_news = is_due || !news.is_empty();
        if is_news || (health.is_some() && !was_ours) {
            self.write(watched, &cluster, &news, is_due.then_some(counts));
        }
        if self.failures > FAILURES_WHILE_RECORDING {
            lock(&watched.claim).release();
        }
        // Another process may have written, at any time.
        if is_news || !was_ours {
            keep_at_hand(watched, &cluster, at);
        }
    }

    fn write(
        &mut self,
        watched: &Watched,
        cluster: &ClusterKey,
        events: &[NewEvent],
        counts: Option<Counts>,
    ) {
        let (at, retention) = (now(), watched.config.retention);
        watched.record(cluster, |history| {
            if self.pruned.is_none_or(|then| at.since(then) >= PRUNE_EVERY.min(retention)) {
                history.prune(cluster, retention, at)?;
                self.pruned = Some(at);
            }
            history.add_health(cluster, at, events, counts)
        });
    }
}

/// What broke the watching before this look, if anything did. `previous` is this run's last look.
fn interruption(
    watched: &Watched,
    health: &Freshness,
    cluster: &ClusterKey,
    previous: Option<Timestamp>,
    at: Timestamp,
) -> Option<NewEvent> {
    let event =
        |code, severity, message| NewEvent { code, severity, message, subjects: BTreeSet::new() };
    let since = match previous {
        Some(then) => health.is_gap(at.since(then)).then_some(then)?,
        None => {
            let before = watched.read(|history| history.cluster_at(&watched.address()))?;
            if let Some(before) = before.filter(|before| before.differs_from(cluster)) {
                let finding = status::cluster_replaced(before.id(), cluster.id());
                return Some(event(finding.code, finding.severity, finding.title));
            }
            watched.read(|history| history.last_watched(cluster))??
        }
    };
    let length = words::duration(at.since(since));
    let message = format!("kafkeel was not watching for up to {length}, so events may be missing");
    Some(event("not-watched", Severity::Unknown, message))
}

fn keep_at_hand(watched: &Watched, cluster: &ClusterKey, at: Timestamp) {
    let read = watched.read(|history| {
        Ok((
            history.events(cluster, None, EVENTS_KEPT_AT_HAND)?,
            history.counts(cluster, Timestamp(at.0 - COUNTS_KEPT_AT_HAND_MS))?,
        ))
    });
    if let Some((events, counts)) = read {
        let mut facts = lock(&watched.facts);
        (facts.events, facts.counts) = (Arc::new(events), Arc::new(counts));
    }
}
