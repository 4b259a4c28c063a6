//! What the collectors last found. Each part has its own age, and none outlives its use.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kafkeel_core::alerts;
use kafkeel_core::finding::{Attributed, Code, Finding, Severity, Subject};
use kafkeel_core::model::{BrokerId, Snapshot, Timestamp};
use kafkeel_core::status::{self, Freshness};
use tokio::sync::Notify;

use super::Config;
use super::parts::{Consumers, Disks, Found, Probe, Producers, Transactions};
use super::webhook::Deliveries;
use crate::history::{ClusterKey, Counts, PastEvent};
use crate::monitor::one_line;
use crate::report::health::Summary;
use crate::report::load;

/// How long a failure of the history stays on the page.
const HISTORY_FAILURE_SHOWN: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Facts {
    pub now: Timestamp,
    /// What its history is filed under. Until it has answered, that is as the history remembers it.
    pub cluster: Option<ClusterKey>,
    pub is_cluster_seen: bool,
    pub health: Part<Summary>,
    pub consumers: Part<Consumers>,
    pub disks: Part<Disks>,
    pub transactions: Part<Transactions>,
    pub producers: Option<Part<Producers>>,
    pub probe: Option<Part<Probe>>,
    /// Newest first.
    pub events: Arc<Vec<PastEvent>>,
    /// Oldest first.
    pub counts: Arc<Vec<(Timestamp, Counts)>>,
    pub history_errors: u64,
    /// Why the history is kept in memory, against the user's wish.
    pub history_file_failure: Option<String>,
    history_failure: Option<(Timestamp, String)>,
    pub webhook: Option<Deliveries>,
    recovered: Option<Timestamp>,
}

pub struct Part<T> {
    pub freshness: Freshness,
    /// The last that was found, however old.
    pub last: Option<Arc<T>>,
    /// Has its collector look at once.
    pub wake: Arc<Notify>,
}

impl<T> Clone for Part<T> {
    fn clone(&self) -> Self {
        Self {
            freshness: self.freshness.clone(),
            last: self.last.clone(),
            wake: Arc::clone(&self.wake),
        }
    }
}

impl<T: Found> Part<T> {
    fn new(name: &'static str, interval: Duration, deadline: Duration) -> Self {
        Self {
            freshness: Freshness::unattended(name, interval, deadline),
            last: None,
            wake: Arc::default(),
        }
    }

    pub fn fresh(&self, now: Timestamp) -> Option<&T> {
        self.last.as_deref().filter(|_| self.freshness.is_fresh(now))
    }

    fn found(&self) -> (&Freshness, Option<&dyn Found>) {
        (&self.freshness, self.last.as_deref().map(|found| found as &dyn Found))
    }

    fn forget(&mut self) {
        (self.last, self.freshness.at, self.freshness.error) = (None, None, None);
    }

    /// Returns a line for the log, if there is news, and what it replaces, to be freed outside the lock.
    pub fn publish(
        &mut self,
        found: Result<T>,
        took: Duration,
    ) -> (Option<String>, Option<Arc<T>>) {
        let (name, error) = (self.freshness.name, found.as_ref().err().map(one_line));
        let news = match (&self.freshness.error, &error) {
            (None, Some(why)) => Some(format!("cannot collect {name}: {why}")),
            (Some(_), None) => Some(format!("collecting {name} again")),
            _ => None,
        };
        self.freshness.note(kafkeel_client::now(), took, error);
        (news, found.ok().and_then(|found| self.last.replace(Arc::new(found))))
    }
}

impl Facts {
    pub fn new(config: &Config) -> Self {
        let (every, deadline) = (config.intervals, config.settings.deadline());
        Self {
            now: kafkeel_client::now(),
            cluster: None,
            is_cluster_seen: false,
            health: Part::new("health", every.health, deadline),
            consumers: Part::new("consumers", every.offsets, deadline),
            disks: Part::new("disks", every.slow, deadline),
            transactions: Part::new("transactions", every.slow.max(every.offsets), deadline),
            producers: every.producers.map(|interval| Part::new("producers", interval, deadline)),
            // A round is a look and then a write and a read, each of which may wait.
            probe: config.has_probe.then(|| Part::new("probe", every.health, 2 * deadline)),
            events: Arc::default(),
            counts: Arc::default(),
            history_errors: 0,
            history_file_failure: None,
            history_failure: None,
            webhook: config.webhook.as_ref().map(|_| Deliveries::default()),
            recovered: None,
        }
    }

    /// Forgets what was found of the cluster that was here before.
    pub fn start_again(&mut self) {
        self.health.forget();
        self.consumers.forget();
        self.disks.forget();
        self.transactions.forget();
        self.producers.iter_mut().for_each(Part::forget);
        self.probe.iter_mut().for_each(Part::forget);
        (self.events, self.counts) = Default::default();
    }

    /// The cluster has recovered, so the slow parts need not keep their doubts until they are due.
    pub fn look_again(&mut self) {
        self.now = kafkeel_client::now();
        self.recovered = Some(self.now);
        let doubts = [
            (self.has_doubts_of_consumers(), &self.consumers.wake),
            (self.has_doubts(&self.disks), &self.disks.wake),
        ];
        let producers = self.producers.iter().map(|part| (self.has_doubts(part), &part.wake));
        doubts
            .into_iter()
            .chain(producers)
            .filter(|(has, _)| *has)
            .for_each(|(_, wake)| wake.notify_one());
    }

    pub fn is_recovering(&self, within: Duration) -> bool {
        self.recovered.is_some_and(|at| self.now.since(at) < within)
    }

    pub fn has_doubts<T: Found>(&self, part: &Part<T>) -> bool {
        let findings = part.last.as_deref().map_or(&[][..], T::findings);
        status::has_doubts((&part.freshness, findings), self.cluster(), self.now)
    }

    /// Their collector also scans the transactions.
    pub fn has_doubts_of_consumers(&self) -> bool {
        self.has_doubts(&self.consumers) || self.has_doubts(&self.transactions)
    }

    /// Whether the reason is new.
    pub fn history_failed(&mut self, why: &str) -> bool {
        self.history_errors += 1;
        let last = self.history_failure.replace((kafkeel_client::now(), why.to_owned()));
        last.is_none_or(|(_, last)| last != why)
    }

    /// Each with the findings of its last success.
    pub fn parts(&self) -> Vec<(&Freshness, &[Finding])> {
        let parts = self.found().into_iter();
        parts
            .map(|(freshness, found)| (freshness, found.map_or(&[][..], Found::findings)))
            .collect()
    }

    pub fn cluster(&self) -> Option<&Snapshot> {
        self.health().map(|health| &*health.snapshot)
    }

    pub fn health(&self) -> Option<&Summary> {
        self.health.fresh(self.now)
    }

    pub fn consumers(&self) -> Option<&Consumers> {
        self.consumers.fresh(self.now)
    }

    pub fn disks(&self) -> Option<&Disks> {
        self.disks.fresh(self.now)
    }

    pub fn load(&self) -> Option<&load::Summary> {
        self.disks()?.load.as_ref().map(|load| &load.sums)
    }

    pub fn transactions(&self) -> Option<&Transactions> {
        self.transactions.fresh(self.now)
    }

    pub fn producers(&self) -> Option<&Producers> {
        self.producers.as_ref()?.fresh(self.now)
    }

    pub fn probe(&self) -> Option<&Probe> {
        self.probe.as_ref()?.fresh(self.now)
    }

    /// Slow parts may still hold a topic that the quickest has seen deleted.
    pub fn has_topic(&self, name: &str) -> bool {
        self.health()
            .and_then(|health| health.snapshot.topics.known())
            .is_none_or(|all| all.get(name).is_some())
    }

    /// Or a broker that it has seen leave.
    pub fn has_broker(&self, id: BrokerId) -> bool {
        self.health().is_none_or(|health| !health.snapshot.is_down(id))
    }

    /// The broker's own gauge, or else a scan's whole count.
    pub fn producer_ids(&self) -> BTreeMap<BrokerId, u64> {
        let scanned = self.producers().into_iter().flat_map(|all| all.by_broker.clone());
        let pages =
            self.consumers().and_then(|all| all.snapshot.meters.known()).into_iter().flatten();
        scanned
            .chain(pages.filter_map(|(id, page)| Some((*id, page.as_ref().ok()?.producer_ids?))))
            .filter(|(id, _)| self.has_broker(*id))
            .collect()
    }

    fn found(&self) -> Vec<(&Freshness, Option<&dyn Found>)> {
        let always = [
            self.health.found(),
            self.consumers.found(),
            self.disks.found(),
            self.transactions.found(),
        ];
        let optional =
            [self.producers.as_ref().map(Part::found), self.probe.as_ref().map(Part::found)];
        always.into_iter().chain(optional.into_iter().flatten()).collect()
    }

    /// Each part's findings with their subjects. The page mutes a group's trouble to a notice, so
    /// that its verdict is about the cluster, but a webhook should hear of it as it is.
    pub fn alarms(&self) -> Vec<alerts::Part<'_>> {
        let parts = self.found().into_iter().map(|(freshness, found)| {
            let findings = found.into_iter().flat_map(|found| {
                found.findings().iter().map(move |finding| {
                    let Some(own) = attribution(found, finding) else {
                        return finding.clone().about([]);
                    };
                    let is_of_groups = freshness.name == self.consumers.freshness.name;
                    let severity =
                        if is_of_groups { own.finding.severity } else { finding.severity };
                    Finding { severity, ..finding.clone() }.about(own.subjects().iter().cloned())
                })
            });
            (freshness, findings.collect())
        });
        let mut parts: Vec<alerts::Part<'_>> = parts.collect();
        parts
            .iter_mut()
            .take(1)
            .for_each(|(_, first)| first.extend(self.history_finding().map(|it| it.about([]))));
        parts
    }

    /// Those about `subject`, worst first. That facts are not current concerns everything.
    pub fn findings_about(&self, subject: &Subject) -> Vec<Finding> {
        let found = Vec::from_iter(self.found().into_iter().filter_map(|(_, found)| found));
        let mut findings = self.findings();
        findings.retain(|finding| {
            let mut own = found.iter().filter_map(|found| attribution(*found, finding));
            finding.is(Code::Stale)
                || matches!(subject, Subject::Broker(id) if finding.brokers.contains(id))
                || own.any(|own| own.concerns(subject))
        });
        findings
    }

    /// Of all parts, worst first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = status::overall(&self.parts(), self.cluster(), self.now);
        findings.extend(self.history_finding());
        findings.extend(self.webhook.as_ref().and_then(|all| all.trouble(self.now)).map(|why| {
            Finding::of(Code::WebhookFailed, Severity::Warning, "the webhook does not get through")
                .means("Nobody is told of what happens.")
                .shown_by([why])
                .then("Check the URL, and that this machine can reach it.")
        }));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    fn history_finding(&self) -> Option<Finding> {
        let finding =
            Finding::of(Code::HistoryFailed, Severity::Warning, "the history cannot be kept");
        if let Some(why) = &self.history_file_failure {
            return Some(
                finding
                    .means("Events and trends are kept in memory, and a restart loses them.")
                    .shown_by([why.clone()])
                    .then(
                        "Make the file writable, or move it away if it is corrupt. Then restart.",
                    ),
            );
        }
        let (at, why) = self.history_failure.clone()?;
        let is_recent = self.now.since(at) < HISTORY_FAILURE_SHOWN;
        is_recent.then(|| finding.means("Events and trends have gaps.").shown_by([why]))
    }
}

fn attribution<'a>(found: &'a dyn Found, finding: &Finding) -> Option<&'a Attributed> {
    let mut all = found.attributed().iter();
    all.find(|own| (own.finding.code, &own.finding.title) == (finding.code, &finding.title))
}
