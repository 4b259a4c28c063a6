//! An alert that is open, and the proof that its good news needs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Alert, Change, LONGEST_QUIET, Look, Shown};
use crate::finding::{Code, Finding, Severity, Subject};
use crate::lag::{LONGEST_EXCUSE, Status};
use crate::model::{BrokerId, Snapshot, Timestamp};

/// Good news must last this many of its part's intervals.
const QUIET_LOOKS: u32 = 3;
/// Each return of what had gone multiplies that by this.
const PATIENCE_PER_RETURN: u32 = 4;
/// A trend takes several looks to show again after a restart.
const LOOKS_AFTER_RESTART: u64 = 10;
/// These end when a group's consumers die, although its trouble has then grown.
const OF_RUNNING_GROUPS: [Code; 5] = [
    Code::GroupStuck,
    Code::PartitionStuck,
    Code::GroupFallingBehind,
    Code::RetentionOvertakes,
    Code::CommitPassed,
];

/// What a part cannot see: for each code and list of brokers, how much.
type Doubts = BTreeMap<(&'static str, Vec<BrokerId>), (usize, usize)>;

#[derive(Debug)]
pub(super) struct Open {
    pub alert: Alert,
    /// Those that have recovered while others kept the alert open, and when.
    pub recovered: BTreeMap<Subject, Timestamp>,
    /// What could not be seen even while all of it showed, and so cannot be hiding it. `None` until
    /// it has shown since a restart.
    doubts: Option<Doubts>,
    /// Since when its part has been fresh without a break.
    watched_since: Option<Timestamp>,
    milder_since: Option<Timestamp>,
    absent_since: Option<Timestamp>,
    unnamed_since: BTreeMap<Subject, Timestamp>,
}

impl Open {
    pub fn new(alert: Alert) -> Self {
        let (recovered, unnamed_since) = Default::default();
        let (doubts, watched_since, milder_since, absent_since) = Default::default();
        Self { alert, recovered, doubts, watched_since, milder_since, absent_since, unnamed_since }
    }

    fn quiet(&self, interval: Duration) -> Duration {
        let patience = PATIENCE_PER_RETURN.saturating_pow(self.alert.returns);
        interval
            .saturating_mul(QUIET_LOOKS.saturating_mul(patience))
            .min(LONGEST_QUIET.max(interval))
    }

    /// Gives the good news, once it has lasted.
    pub fn follow(&mut self, shown: &[Shown<'_>], look: &Look<'_>) -> Option<Change> {
        // A part that has been switched off leaves the look at the brokers to close its alerts.
        let own = shown.iter().find(|it| it.freshness.name == self.alert.part).or(shown.first())?;
        let all = shown.iter().flat_map(|part| part.findings.iter().map(move |it| (part, it)));
        let same = all.filter(|(part, it)| self.alert.is(part.freshness.name, &it.0, &it.1));
        let same = Vec::from_iter(same.map(|(_, it)| it));
        let is_named = |subject: &&Subject| same.iter().any(|(_, named)| named.contains(subject));
        let unnamed =
            BTreeSet::from_iter(self.alert.subjects.iter().filter(|it| !is_named(it)).cloned());

        let (now, quiet) = (look.now, self.quiet(own.freshness.interval));
        let has_lasted = |since: &mut Option<Timestamp>, holds: bool| {
            *since = holds.then(|| since.unwrap_or(now));
            since.is_some_and(|since| now.since(since) >= quiet)
        };
        has_lasted(&mut self.watched_since, own.is_fresh);
        let can_see = own.is_fresh && !self.may_be_hidden(own, now);
        let gone = unnamed.iter().filter(|it| can_see && !self.is_out_of_sight(it, look));
        let gone = BTreeSet::from_iter(gone.cloned());
        let sees_all = can_see && gone == unnamed;

        let Some(finding) = same.iter().map(|(it, _)| it).max_by_key(|it| it.severity) else {
            (self.milder_since, self.unnamed_since) = Default::default();
            return has_lasted(&mut self.absent_since, sees_all).then_some(Change::Closed);
        };
        let told = self.alert.finding.severity;
        if own.is_fresh && unnamed.is_empty() && finding.severity >= told {
            self.doubts = Some(doubts(own));
        }
        self.absent_since = None;
        // A finding that names nobody says nothing of who has recovered.
        let names_some = same.iter().all(|(_, named)| !named.is_empty());
        self.forget(if names_some { gone } else { BTreeSet::new() }, quiet, now);
        let is_milder = has_lasted(&mut self.milder_since, sees_all && finding.severity < told);
        let severity = if is_milder { finding.severity } else { told };
        self.alert.finding = Finding { severity, ..finding.clone() };
        self.milder_since = self.milder_since.filter(|_| !is_milder);
        is_milder.then_some(Change::Changed)
    }

    /// Takes out those that have been `gone` for long enough, so that their return is news.
    fn forget(&mut self, gone: BTreeSet<Subject>, quiet: Duration, now: Timestamp) {
        self.recovered.retain(|_, at| now.since(*at) < LONGEST_QUIET);
        self.unnamed_since.retain(|subject, _| gone.contains(subject));
        for subject in gone {
            if now.since(*self.unnamed_since.entry(subject.clone()).or_insert(now)) >= quiet {
                self.alert.subjects.remove(&subject);
                self.recovered.insert(subject, now);
            }
        }
    }

    fn is_of_running_groups(&self) -> bool {
        OF_RUNNING_GROUPS.into_iter().any(|code| self.alert.finding.is(code))
    }

    /// A finding that can no longer be seen has not ended.
    fn may_be_hidden(&self, own: &Shown<'_>, now: Timestamp) -> bool {
        if self.alert.finding.severity == Severity::Unknown {
            return false;
        }
        let Some(before) = &self.doubts else {
            let watched = self.watched_since.map(|since| now.since(since)).unwrap_or_default();
            return own.freshness.looks - own.freshness.errors < LOOKS_AFTER_RESTART
                || (self.is_of_running_groups() && watched < LONGEST_EXCUSE);
        };
        doubts(own).iter().any(|(kind, (partitions, lines))| {
            before.get(kind).is_none_or(|known| *partitions > known.0 || *lines > known.1)
        })
    }

    fn is_out_of_sight(&self, subject: &Subject, look: &Look<'_>) -> bool {
        match subject {
            Subject::Broker(id) => look.cluster.is_some_and(|cluster| is_missed(cluster, *id)),
            Subject::Group(id) if self.is_of_running_groups() => match (look.group)(id) {
                Some((Status::Stopped, total)) => total.lag != Some(0),
                found => matches!(found, Some((Status::Unknown, _))),
            },
            _ => false,
        }
    }
}

fn doubts(part: &Shown<'_>) -> Doubts {
    let unknown =
        part.findings.iter().map(|(it, _)| it).filter(|it| it.severity == Severity::Unknown);
    unknown.map(|it| ((it.code, it.brokers.clone()), (it.partitions, it.evidence.len()))).collect()
}

/// Down, and not retired.
fn is_missed(cluster: &Snapshot, id: BrokerId) -> bool {
    cluster.is_down(id) && cluster.known_partitions().any(|(_, each)| each.replicas.contains(&id))
}
