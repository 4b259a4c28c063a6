//! When to tell a person that a finding has opened, changed or closed.
//!
//! Bad news goes out at once. Good news waits until it has lasted, and longer each time that it
//! has proved false, so a finding that flaps is told once.

mod open;

use std::collections::BTreeSet;
use std::time::Duration;

use crate::finding::{Attributed, Code, Finding, Severity, Subject};
use crate::lag::{Status, Total};
use crate::model::{Snapshot, Timestamp};
use crate::status::{self, Freshness};
use open::Open;

/// The longest that good news waits, and that what has gone is remembered.
const LONGEST_QUIET: Duration = Duration::from_secs(30 * 60);

/// One kind of look, with the findings of its last success.
pub type Part<'a> = (&'a Freshness, Vec<Attributed>);

/// What a monitor knows at one moment.
pub struct Look<'a> {
    /// The first is the look at the brokers.
    pub parts: &'a [Part<'a>],
    /// What that shows, if it is fresh.
    pub cluster: Option<&'a Snapshot>,
    /// How a group stands, if it is listed.
    pub group: &'a dyn Fn(&str) -> Option<(Status, Total)>,
    pub now: Timestamp,
}

/// A finding that a person has been told of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alert {
    /// The name of the look that shows it.
    pub part: String,
    /// As it was last seen, with the severity that was last told.
    pub finding: Finding,
    /// The brokers and groups that it concerns. They tell it from others of its code.
    pub subjects: BTreeSet<Subject>,
    /// No two alerts of a cluster share it.
    pub opened: Timestamp,
    /// How often it has come back soon after it closed.
    pub returns: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    Opened,
    /// Its severity is another, or it has spread.
    Changed,
    Closed,
    /// The address leads to another cluster. This is told once, and never closes.
    Replaced,
    /// It was about the cluster that was replaced, so nobody knows what became of it.
    Abandoned,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::Changed => "changed",
            Self::Closed => "closed",
            Self::Replaced => "replaced",
            Self::Abandoned => "abandoned",
        }
    }
}

#[derive(Debug)]
pub struct Alerts {
    /// The least severity that is told.
    least: Severity,
    open: Vec<Open>,
    /// Each with the time at which it closed.
    closed: Vec<(Alert, Timestamp)>,
    /// What could not be seen and is not told yet: the part, the code, and the part's looks by then.
    unconfirmed: Vec<(&'static str, &'static str, u64)>,
    latest_opened: Timestamp,
}

/// What one part shows now.
struct Shown<'a> {
    freshness: &'a Freshness,
    findings: Vec<(Finding, BTreeSet<Subject>)>,
    is_fresh: bool,
}

impl Alert {
    fn is(&self, part: &str, finding: &Finding, subjects: &BTreeSet<Subject>) -> bool {
        let is_alike =
            self.subjects.is_empty() || subjects.is_empty() || !self.subjects.is_disjoint(subjects);
        // Several parts report a silent broker, and a person needs to hear of it once.
        let is_same_source = self.part == part || !finding.is(Code::Stale);
        self.finding.code == finding.code && is_alike && is_same_source
    }
}

impl Alerts {
    /// `open` is what had been told before a restart.
    pub fn new(least: Severity, open: Vec<Alert>) -> Self {
        let latest_opened = open.iter().map(|alert| alert.opened).max().unwrap_or(Timestamp(0));
        let open = open.into_iter().map(Open::new).collect();
        Self { least, open, closed: Vec::new(), unconfirmed: Vec::new(), latest_opened }
    }

    pub fn open(&self) -> impl Iterator<Item = &Alert> {
        self.open.iter().map(|open| &open.alert)
    }

    /// What is to be told now that the address leads to the cluster `new`, and not to `old`.
    pub fn replace_cluster(
        &mut self,
        old: &str,
        new: &str,
        now: Timestamp,
    ) -> Vec<(Change, Alert)> {
        let abandoned = std::mem::take(&mut self.open);
        (self.closed, self.unconfirmed) = Default::default();
        self.add("", &status::cluster_replaced(old, new), &BTreeSet::new(), now);
        let replaced = self.open.drain(..).map(|open| (Change::Replaced, open.alert));
        replaced.chain(abandoned.into_iter().map(|open| (Change::Abandoned, open.alert))).collect()
    }

    /// What is to be told.
    pub fn note(&mut self, look: &Look<'_>) -> Vec<(Change, Alert)> {
        let &Look { parts, cluster, now, .. } = look;
        self.closed.retain(|(_, at)| now.since(*at) < LONGEST_QUIET);
        let shown = parts.iter().enumerate().map(|(at, part)| {
            // If the brokers cannot be seen, that is the one piece of news.
            let has_looked = part.0.at.is_some() || part.0.error.is_some();
            let is_told = has_looked && (at == 0 || cluster.is_some());
            let findings = if is_told { self.findings(part, cluster, now) } else { Vec::new() };
            Shown { freshness: part.0, findings, is_fresh: is_told && part.0.is_fresh(now) }
        });
        let shown = Vec::from_iter(shown);
        let mut changes = self.open_new(&shown, now);
        for mut open in std::mem::take(&mut self.open) {
            let change = open.follow(&shown, look);
            changes.extend(change.map(|change| (change, open.alert.clone())));
            match change {
                Some(Change::Closed) => self.closed.push((open.alert, now)),
                _ => self.open.push(open),
            }
        }
        changes
    }

    fn findings(
        &self,
        (freshness, found): &Part<'_>,
        cluster: Option<&Snapshot>,
        now: Timestamp,
    ) -> Vec<(Finding, BTreeSet<Subject>)> {
        if !freshness.is_fresh(now) {
            let stale = status::overall(&[(freshness, &[])], cluster, now);
            return stale.into_iter().map(|finding| (finding, BTreeSet::new())).collect();
        }
        let is_told = |each: &&Attributed| {
            each.finding.severity >= self.least && !status::is_expected(&each.finding, cluster)
        };
        let identify = |each: &Attributed| {
            let names = each.subjects().iter();
            let names = names.filter(|it| matches!(it, Subject::Broker(_) | Subject::Group(_)));
            (each.finding.clone(), names.cloned().collect())
        };
        found.iter().filter(is_told).map(identify).collect()
    }

    /// Opens what is new, and widens what has spread or grown worse.
    fn open_new(&mut self, shown: &[Shown<'_>], now: Timestamp) -> Vec<(Change, Alert)> {
        let (known, earlier) = (self.open.len(), std::mem::take(&mut self.unconfirmed));
        let mut changed = BTreeSet::new();
        for (at, Shown { freshness, findings, .. }) in shown.iter().enumerate() {
            let part = freshness.name;
            for (finding, subjects) in findings {
                let is_it = |open: &Open| open.alert.is(part, finding, subjects);
                if let Some(index) = self.open.iter().position(is_it) {
                    if self.widen(index, finding, subjects) && index < known {
                        changed.insert(index);
                    }
                    continue;
                }
                let first = earlier.iter().find(|it| (it.0, it.1) == (part, finding.code));
                let first = first.map_or(freshness.looks, |(.., looks)| *looks);
                if needs_second_look(finding, freshness, at == 0) && freshness.looks == first {
                    self.unconfirmed.push((part, finding.code, first));
                } else {
                    self.add(part, finding, subjects, now);
                }
            }
        }
        let opened = (known..self.open.len()).map(|index| (Change::Opened, index));
        let all = opened.chain(changed.into_iter().map(|index| (Change::Changed, index)));
        all.filter_map(|(change, index)| Some((change, self.open.get(index)?.alert.clone())))
            .collect()
    }

    /// Whether it is news.
    fn widen(&mut self, index: usize, finding: &Finding, subjects: &BTreeSet<Subject>) -> bool {
        let is_told = |subject: &&Subject| {
            self.open().any(|it| it.finding.code == finding.code && it.subjects.contains(subject))
        };
        let fresh = Vec::from_iter(subjects.iter().filter(|it| !is_told(it)).cloned());
        let Some(Open { alert, recovered, .. }) = self.open.get_mut(index) else { return false };
        let severity = finding.severity.max(alert.finding.severity);
        let is_news = severity > alert.finding.severity || !fresh.is_empty();
        if is_news {
            let is_return = fresh.iter().any(|subject| recovered.contains_key(subject));
            alert.returns = alert.returns.saturating_add(is_return.into());
            alert.subjects.extend(fresh);
            alert.finding = Finding { severity, ..finding.clone() };
        }
        is_news
    }

    fn add(&mut self, part: &str, finding: &Finding, subjects: &BTreeSet<Subject>, now: Timestamp) {
        let before = self.closed.iter().filter(|(alert, _)| alert.is(part, finding, subjects));
        let returns = before.map(|(alert, _)| alert.returns.saturating_add(1)).max();
        self.latest_opened = now.max(Timestamp(self.latest_opened.0.saturating_add(1)));
        let alert = Alert {
            part: part.to_owned(),
            finding: finding.clone(),
            subjects: subjects.clone(),
            opened: self.latest_opened,
            returns: returns.unwrap_or(0),
        };
        self.open.push(Open::new(alert));
    }
}

/// One failed look, or a slow look that met a broker in mid-restart, wakes nobody.
fn needs_second_look(finding: &Finding, freshness: &Freshness, is_of_brokers: bool) -> bool {
    match finding.is(Code::Stale) {
        // Without an error it is overdue already, and the next look may never come.
        true => freshness.error.is_some(),
        false => finding.severity == Severity::Unknown && !is_of_brokers,
    }
}
