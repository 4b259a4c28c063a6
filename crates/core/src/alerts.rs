//! When to tell a person that a finding has opened, changed or closed.
//!
//! Bad news goes out at once. Good news waits until it has lasted, and longer each time that it
//! has proved false, so a finding that flaps is told once.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::finding::{Attributed, Code, Finding, Severity, Subject};
use crate::model::{BrokerId, Snapshot, Timestamp};
use crate::status::{self, Freshness};

/// Good news must last this many of its part's intervals.
const QUIET_LOOKS: u32 = 3;
/// Each return of a closed alert multiplies that by this.
const PATIENCE_PER_RETURN: u32 = 4;
const LONGEST_QUIET: Duration = Duration::from_secs(30 * 60);
/// A trend takes several looks to show again after a restart.
const LOOKS_AFTER_RESTART: u64 = 10;

/// One kind of look, with the findings of its last success.
pub type Part<'a> = (&'a Freshness, Vec<Attributed>);

/// A finding that a person has been told of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alert {
    /// The name of the look that shows it.
    pub part: String,
    /// As it was last seen, with the severity that was last told.
    pub finding: Finding,
    /// The brokers and groups that it has concerned. They tell it from others of its code.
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
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::Changed => "changed",
            Self::Closed => "closed",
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

#[derive(Debug)]
struct Open {
    alert: Alert,
    /// What could not be seen even while it showed, and so cannot be hiding it.
    doubts: Option<BTreeSet<&'static str>>,
    milder_since: Option<Timestamp>,
    absent_since: Option<Timestamp>,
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

    fn quiet(&self, interval: Duration) -> Duration {
        let looks = QUIET_LOOKS.saturating_mul(PATIENCE_PER_RETURN.saturating_pow(self.returns));
        interval.saturating_mul(looks).min(LONGEST_QUIET.max(interval))
    }
}

impl Alerts {
    /// `open` is what had been told before a restart.
    pub fn new(least: Severity, open: Vec<Alert>) -> Self {
        let latest_opened = open.iter().map(|alert| alert.opened).max().unwrap_or(Timestamp(0));
        let restored = |alert| Open { alert, doubts: None, milder_since: None, absent_since: None };
        let open = open.into_iter().map(restored).collect();
        Self { least, open, closed: Vec::new(), unconfirmed: Vec::new(), latest_opened }
    }

    pub fn open(&self) -> impl Iterator<Item = &Alert> {
        self.open.iter().map(|open| &open.alert)
    }

    /// What is to be told. The first of `parts` is the look at the brokers, and `cluster` is what
    /// it shows, if it is fresh.
    pub fn note(
        &mut self,
        parts: &[Part<'_>],
        cluster: Option<&Snapshot>,
        now: Timestamp,
    ) -> Vec<(Change, Alert)> {
        self.closed.retain(|(_, at)| now.since(*at) < LONGEST_QUIET);
        let shown = parts.iter().enumerate().map(|(at, part)| {
            // If the brokers cannot be seen, that is the one piece of news.
            let is_told = part.0.looks > 0 && (at == 0 || cluster.is_some());
            let findings = if is_told { self.findings(part, cluster, now) } else { Vec::new() };
            Shown { freshness: part.0, findings, is_fresh: is_told && part.0.is_fresh(now) }
        });
        let shown = Vec::from_iter(shown);
        let mut changes = self.open_new(&shown, now);
        for mut open in std::mem::take(&mut self.open) {
            let change = open.follow(&shown, cluster, now);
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
        let Some(Open { alert, .. }) = self.open.get_mut(index) else { return false };
        let severity = finding.severity.max(alert.finding.severity);
        let is_news = severity > alert.finding.severity || !fresh.is_empty();
        if is_news {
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
        self.open.push(Open { alert, doubts: None, milder_since: None, absent_since: None });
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

impl Shown<'_> {
    fn doubts(&self) -> BTreeSet<&'static str> {
        let unknown = self.findings.iter().filter(|(it, _)| it.severity == Severity::Unknown);
        unknown.map(|(finding, _)| finding.code).collect()
    }
}

impl Open {
    /// Gives the good news, once it has lasted.
    fn follow(
        &mut self,
        shown: &[Shown<'_>],
        cluster: Option<&Snapshot>,
        now: Timestamp,
    ) -> Option<Change> {
        // A part that has been switched off leaves the look at the brokers to close its alerts.
        let own = shown.iter().find(|it| it.freshness.name == self.alert.part).or(shown.first())?;
        let all = shown.iter().flat_map(|part| part.findings.iter().map(move |it| (part, it)));
        let same = all.filter(|(part, it)| self.alert.is(part.freshness.name, &it.0, &it.1));
        let worst = same.map(|(_, (finding, _))| finding).max_by_key(|finding| finding.severity);
        let (quiet, told) = (self.alert.quiet(own.freshness.interval), self.alert.finding.severity);
        let has_lasted = |since: &mut Option<Timestamp>, holds: bool| {
            *since = holds.then(|| since.unwrap_or(now));
            since.is_some_and(|since| now.since(since) >= quiet)
        };
        let Some(finding) = worst else {
            self.milder_since = None;
            let is_gone = self.is_seen_to_be_gone(own, cluster);
            return has_lasted(&mut self.absent_since, is_gone).then_some(Change::Closed);
        };
        (self.absent_since, self.doubts) = (None, Some(own.doubts()));
        let is_milder = has_lasted(&mut self.milder_since, finding.severity < told);
        let severity = if is_milder { finding.severity } else { told };
        self.alert.finding = Finding { severity, ..finding.clone() };
        self.milder_since = self.milder_since.filter(|_| !is_milder);
        is_milder.then_some(Change::Changed)
    }

    /// A finding that can no longer be seen has not ended.
    fn is_seen_to_be_gone(&self, own: &Shown<'_>, cluster: Option<&Snapshot>) -> bool {
        let may_be_hidden = match &self.doubts {
            _ if self.alert.finding.severity == Severity::Unknown => false,
            Some(before) => !own.doubts().is_subset(before),
            None => own.freshness.looks < LOOKS_AFTER_RESTART,
        };
        let is_away = |subject: &Subject| match (subject, cluster) {
            (Subject::Broker(id), Some(cluster)) => is_missed(cluster, *id),
            _ => false,
        };
        own.is_fresh && !may_be_hidden && !self.alert.subjects.iter().any(is_away)
    }
}

/// Down, and not retired.
fn is_missed(cluster: &Snapshot, id: BrokerId) -> bool {
    let mut partitions = cluster.known_topics().flat_map(|topic| &topic.partitions);
    cluster.is_down(id) && partitions.any(|each| each.replicas.contains(&id))
}
