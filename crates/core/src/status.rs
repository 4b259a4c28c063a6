//! What a monitor may still go by: which of its looks are fresh, and what they add up to.

use std::cmp::Reverse;
use std::time::Duration;

use crate::finding::{Code, Finding, Severity};
use crate::model::{Snapshot, Timestamp};
use crate::words;

/// A look is stale once the next two have not come.
const MISSED_LOOKS: u32 = 2;
/// A person at a screen should hear at once that a look is late.
const PATIENCE_OF_A_PERSON: Duration = Duration::from_secs(1);
/// A look may wait out this many deadlines in a row, if a broker is silent.
const DEADLINES_PER_LOOK: u32 = 3;

/// How one kind of look has been going.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Freshness {
    pub name: &'static str,
    pub interval: Duration,
    /// When the last success ended.
    pub at: Option<Timestamp>,
    /// How long it took.
    pub took: Option<Duration>,
    /// Why the last look failed, if it did.
    pub error: Option<String>,
    pub looks: u64,
    pub errors: u64,
    /// How much longer than the last one a look may take.
    patience: Duration,
}

impl Freshness {
    /// For a look that a person watches.
    pub fn on_screen(name: &'static str, interval: Duration) -> Self {
        let patience = PATIENCE_OF_A_PERSON;
        Self { name, interval, at: None, took: None, error: None, looks: 0, errors: 0, patience }
    }

    /// For a look that alerts rest on. One silent broker must not make all its series vanish.
    pub fn unattended(name: &'static str, interval: Duration, deadline: Duration) -> Self {
        Self {
            patience: interval + deadline * DEADLINES_PER_LOOK,
            ..Self::on_screen(name, interval)
        }
    }

    pub fn note(&mut self, at: Timestamp, took: Duration, error: Option<String>) {
        self.looks += 1;
        match error {
            Some(_) => self.errors += 1,
            None => (self.at, self.took) = (Some(at), Some(took)),
        }
        self.error = error;
    }

    pub fn age(&self, now: Timestamp) -> Option<Duration> {
        self.at.map(|at| now.since(at))
    }

    pub fn is_fresh(&self, now: Timestamp) -> bool {
        self.error.is_none() && self.age(now).is_some_and(|age| age <= self.oldest())
    }

    fn oldest(&self) -> Duration {
        self.interval * MISSED_LOOKS + self.patience + self.took.unwrap_or_default()
    }

    /// Whether so long a `silence` between two looks means that nobody was watching.
    pub fn is_gap(&self, silence: Duration) -> bool {
        silence > self.oldest() * MISSED_LOOKS
    }

    /// Why there is nothing fresh.
    pub fn trouble(&self, now: Timestamp) -> Option<String> {
        let waiting = || match self.age(now) {
            Some(age) => format!("the last look is {} old", words::duration(age)),
            None => "the first look is under way".to_owned(),
        };
        (!self.is_fresh(now)).then(|| self.error.clone().unwrap_or_else(waiting))
    }
}

/// The findings of all `parts` together, worst first. Each part comes with the findings of its last
/// success, which count only while it is fresh. A part that is not is a finding itself.
/// `cluster` is a fresh look at the brokers, if there is one.
pub fn overall(
    parts: &[(&Freshness, &[Finding])],
    cluster: Option<&Snapshot>,
    now: Timestamp,
) -> Vec<Finding> {
    let trouble = |part: &Freshness| Some(format!("{}: {}", part.name, part.trouble(now)?));
    let troubles = Vec::from_iter(parts.iter().filter_map(|(part, _)| trouble(part)));
    let mut all = Vec::new();
    if !troubles.is_empty() {
        let title = if cluster.is_some() {
            "some facts are not current"
        } else {
            "the cluster cannot be seen"
        };
        let stale = Finding::of(Code::Stale, Severity::Unknown, title)
            .means("Whatever has happened since would not show here.");
        all.push(stale.shown_by(troubles));
    }
    let fresh = parts.iter().filter(|(part, _)| part.is_fresh(now)).flat_map(|(_, found)| *found);
    for finding in fresh.filter(|finding| !is_expected(finding, cluster)) {
        if all.iter().all(|other| (other.code, &other.title) != (finding.code, &finding.title)) {
            all.push(finding.clone());
        }
    }
    all.sort_by_key(|finding| Reverse(finding.severity));
    all
}

pub fn cluster_replaced(old: &str, new: &str) -> Finding {
    let title = format!("the address now leads to cluster {new}, not {old}");
    Finding::of(Code::ClusterReplaced, Severity::Warning, title)
        .means("From here on kafkeel reports on the new cluster, and says nothing of the old one.")
        .then("If nobody replaced the cluster on purpose, check the address and its DNS.")
}

/// Whether a part fails or leaves something open, so that a new look may tell more.
pub fn has_doubts(
    part: (&Freshness, &[Finding]),
    cluster: Option<&Snapshot>,
    now: Timestamp,
) -> bool {
    overall(&[part], cluster, now).iter().any(|finding| finding.severity == Severity::Unknown)
}

/// What a monitor shows of the findings on traffic and on the trend of lag. They are notices, so
/// that its verdict stays one about the cluster. Its other parts report what could not be read.
pub fn as_notice(finding: &Finding) -> Option<Finding> {
    let is_gap = finding.severity == Severity::Unknown
        || [Code::TrendUnknown, Code::HiddenUnchecked].into_iter().any(|code| finding.is(code));
    (!is_gap).then(|| Finding { severity: Severity::Notice, ..finding.clone() })
}

/// That a dead broker tells nothing must not hide the news that it is dead. And growth is always
/// unknown at first.
pub(crate) fn is_expected(finding: &Finding, cluster: Option<&Snapshot>) -> bool {
    let is_of_the_dead = !finding.brokers.is_empty()
        && cluster.is_some_and(|cluster| finding.brokers.iter().all(|id| cluster.is_down(*id)));
    finding.severity == Severity::Unknown && (is_of_the_dead || finding.is(Code::GrowthUnknown))
}
