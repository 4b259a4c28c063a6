//! One cluster: what is known of it, and where that is recorded.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Error, Result, anyhow};
use kafkeel_client::{Failure, NoBroker};
use kafkeel_core::finding::{Finding, Verdict};
use kafkeel_core::load::Period;
use kafkeel_core::model::Timestamp;
use kafkeel_core::{status, words};
use tokio::sync::watch;

use super::facts::Facts;
use super::{Config, lock};
use crate::history::{Claim, ClusterKey, History, Store};
use crate::monitor::Poll;
use crate::render;
use crate::report::health::Summary;
use crate::source::Observed;

/// In the order of their names.
pub type All = Arc<[Arc<Watched>]>;

pub struct Watched {
    pub config: Config,
    pub facts: Mutex<Facts>,
    pub store: Store,
    /// Whether it is one of a list, even a list of one.
    pub is_listed: bool,
    /// Only its holder writes this cluster's rows, so that two processes record nothing twice.
    pub claim: Mutex<Claim>,
    /// When the address was last found to lead to another cluster. The collectors then start afresh.
    pub replaced: watch::Sender<Option<Instant>>,
}

impl Watched {
    pub fn new(config: Config, store: Store, is_listed: bool) -> Self {
        let mut facts = Facts::new(&config);
        facts.history_file_failure.clone_from(&store.failure);
        let (facts, claim) = (Mutex::new(facts), Mutex::new(store.claim()));
        let watched =
            Self { config, facts, store, is_listed, claim, replaced: watch::Sender::new(None) };
        let remembered = watched.read(|history| history.cluster_at(&watched.address()));
        lock(&watched.facts).cluster = remembered.flatten();
        watched
    }

    /// The bootstrap list, in whichever order it was given.
    pub fn address(&self) -> String {
        let mut all =
            Vec::from_iter(self.config.settings.bootstrap.iter().map(|it| it.to_string()));
        all.sort();
        words::join(all, ",")
    }

    /// What tells it from the others, in labels and paths.
    pub fn label(&self) -> Option<&str> {
        self.config.name.as_deref().filter(|_| self.is_listed)
    }

    /// A line for the log, which says which cluster it is about.
    pub fn note(&self, text: &str) {
        match self.label() {
            Some(name) => render::note(&format!("{name}: {text}")),
            None => render::note(text),
        }
    }

    /// A copy, so that no request holds up a collector.
    pub fn facts(&self) -> Facts {
        let mut facts = lock(&self.facts).clone();
        facts.now = kafkeel_client::now();
        facts
    }

    /// The look behind `health`, to be judged again for its rows.
    pub fn observed(&self, health: &Summary) -> Observed {
        self.config.companions.without_capacities().observed(Arc::clone(&health.snapshot))
    }

    /// A history that fails is reported, and must not stop the watching.
    pub fn reported<T>(&self, result: Result<T>) -> Option<T> {
        let report = |error: Error| {
            let why = format!("{error:#}");
            if lock(&self.facts).history_failed(&why) {
                self.note(&format!("cannot use the history: {why}"));
            }
        };
        result.map_err(report).ok()
    }

    pub fn read<T>(&self, work: impl FnOnce(&History) -> Result<T>) -> Option<T> {
        let result = work(&lock(&self.store.reader));
        self.reported(result)
    }

    /// For a request, which may read much.
    pub fn browse<T>(&self, work: impl FnOnce(&History) -> Result<T>) -> Option<T> {
        let result = work(&lock(&self.store.reader_for_requests));
        self.reported(result)
    }

    /// The last day of the cluster's history, for a page.
    pub fn last_day<T>(
        &self,
        facts: &Facts,
        read: impl FnOnce(&History, &ClusterKey, Timestamp) -> Result<T>,
    ) -> Option<T> {
        let cluster = facts.cluster.as_ref()?;
        self.browse(|history| read(history, cluster, facts.now.minus(Period::DEFAULT)))
    }

    /// For rows that every process may write.
    pub fn write<T>(&self, work: impl FnOnce(&mut History) -> Result<T>) -> Option<T> {
        let result = lock(&self.store.writer).attempt(work);
        self.reported(result)
    }

    /// Does nothing while another process records this cluster.
    pub fn record<T>(
        &self,
        cluster: &ClusterKey,
        work: impl FnOnce(&mut History) -> Result<T>,
    ) -> Option<T> {
        let is_ours = lock(&self.claim).take(cluster.id());
        self.reported(is_ours)?.then(|| self.write(work))?
    }

    /// Whether a look that `began` then may be of the cluster that was here before.
    pub fn is_outdated(&self, began: Instant) -> bool {
        self.replaced.borrow().is_some_and(|at| began < at)
    }

    /// The look of a slow part, unless it is of another cluster than the one that health sees. Some
    /// collectors keep their connections and others do not, and two clusters must never pass for one.
    pub fn of_this_cluster(&self, poll: Poll) -> Poll {
        Poll {
            answer: poll.answer.and_then(|look| self.check_cluster(&look).map(|()| look)),
            ..poll
        }
    }

    pub fn check_cluster(&self, look: &Observed) -> Result<()> {
        let found = ClusterKey::of(&look.snapshot);
        let facts = lock(&self.facts);
        match facts.cluster.as_ref().filter(|it| facts.is_cluster_seen && it.differs_from(&found)) {
            Some(known) => {
                Err(anyhow!("an address leads to cluster {}, not {}", found.id(), known.id()))
            }
            None => Ok(()),
        }
    }

    /// Takes the cluster that a look at health has found for the one that is watched.
    pub fn follow_cluster(&self, poll: &Poll) {
        let found = match &poll.answer {
            Ok(look) => Some(ClusterKey::of(&look.snapshot)),
            Err(error) => error.downcast_ref().and_then(|errors| self.successor(errors)),
        };
        let Some(found) = found else { return };
        let mut facts = lock(&self.facts);
        let known = facts.cluster.replace(found.clone()).filter(|known| known.differs_from(&found));
        let was_seen = std::mem::replace(&mut facts.is_cluster_seen, true);
        if let Some(known) = known.filter(|_| was_seen) {
            facts.start_again();
            self.replaced.send_replace(Some(Instant::now()));
            drop(facts);
            self.note(&status::cluster_replaced(known.id(), found.id()).title);
        }
    }

    /// One stray address may lead anywhere. It takes most of those that we were given.
    fn successor(&self, NoBroker(errors): &NoBroker) -> Option<ClusterKey> {
        let seeds = &self.config.settings.bootstrap;
        let found = seeds.iter().filter_map(|seed| {
            errors.iter().filter(|it| it.address == *seed).find_map(|error| match &error.failure {
                Failure::OtherCluster(id) => Some(id),
                _ => None,
            })
        });
        let has_most =
            |id: &&String| 2 * found.clone().filter(|other| other == id).count() > seeds.len();
        found.clone().find(has_most).map(|id| ClusterKey::new(id))
    }
}

/// Each with its facts and findings. Of two with one verdict, one that cannot be seen comes first.
pub fn worst_first(all: &All) -> Vec<(&Watched, Facts, Vec<Finding>)> {
    let mut rows = Vec::from_iter(all.iter().map(|watched| {
        let facts = watched.facts();
        let findings = facts.findings();
        (&**watched, facts, findings)
    }));
    rows.sort_by_key(|(_, facts, findings)| {
        Reverse((Verdict::of(findings), facts.health().is_none()))
    });
    rows
}
