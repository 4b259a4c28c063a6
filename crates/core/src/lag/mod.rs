//! How far behind is each group? [`assess`] answers for one moment, and [`Trends`] says from a
//! series of looks whether the group is gaining or losing.

mod ages;
mod alarms;
mod findings;
mod limits;
mod progress;
mod status;
mod timeline;
mod trends;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::finding::{Finding, Verdict};
use crate::model::{
    Commit, Group, Member, Offsets, PartitionName, Snapshot, Span, TopicName, Unknown,
    records_between,
};

pub(crate) use ages::CLOCK_TOLERANCE;
pub use ages::{Age, AgeBasis};
pub use alarms::Goal;
pub use findings::attributed;
pub(crate) use findings::doubts;
pub use limits::Limits;
pub(crate) use progress::Progress;
pub(crate) use status::LONGEST_EXCUSE;
pub use status::Status;
pub use timeline::{Delay, Timeline};
pub use trends::{GroupTrend, Judged, Trend, Trends};

#[derive(Debug)]
pub struct Report<'a> {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Those with members first, and then the furthest behind.
    pub groups: Vec<GroupLag<'a>>,
}

#[derive(Debug)]
pub struct GroupLag<'a> {
    pub group: &'a Group,
    /// What it has a commit on or a member for, in name order.
    pub partitions: Vec<PartitionLag<'a>>,
    pub total: Total,
}

#[derive(Debug)]
pub struct PartitionLag<'a> {
    pub name: &'a PartitionName,
    pub commit: Option<Commit>,
    pub span: Option<Span>,
    pub member: Option<&'a Member>,
}

/// The lag of several partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    /// `None` if no partition's lag is known.
    pub lag: Option<u64>,
    /// Whether some partitions' lag is not in the sum.
    pub is_lower_bound: bool,
    pub passed: u64,
}

impl PartitionLag<'_> {
    /// `None` without a commit, or if the partition's end is unknown.
    pub fn lag(&self) -> Option<u64> {
        let commit = self.commit?;
        commit.stated_lag.or_else(|| Some(records_between(commit.offset, self.span?.end)))
    }

    /// The records that retention deleted before the group reached them.
    pub fn passed(&self) -> u64 {
        self.commit.zip(self.span).map_or(0, |(at, span)| records_between(at.offset, span.start))
    }

    /// As after a truncation, or when the topic has been made again.
    pub fn is_beyond_end(&self) -> bool {
        self.commit.zip(self.span).is_some_and(|(at, span)| at.offset > span.end)
    }

    pub fn is_outside_log(&self) -> bool {
        self.passed() > 0 || self.is_beyond_end()
    }
}

impl Total {
    fn of(partitions: &[PartitionLag<'_>]) -> Self {
        Self {
            lag: partitions.iter().filter_map(PartitionLag::lag).reduce(u64::saturating_add),
            is_lower_bound: partitions.iter().any(|each| each.lag().is_none()),
            passed: partitions.iter().map(PartitionLag::passed).fold(0, u64::saturating_add),
        }
    }
}

impl<'a> GroupLag<'a> {
    pub fn topics(
        &self,
    ) -> impl Iterator<Item = (&'a TopicName, Total, &[PartitionLag<'a>])> + Clone {
        let topics = self.partitions.chunk_by(|a, b| a.name.topic == b.name.topic);
        topics.filter_map(|rows| Some((&rows.first()?.name.topic, Total::of(rows), rows)))
    }

    /// Whether the group runs, but no longer reads the topic of these rows. In a rebalance nobody
    /// has any partition, and some protocols never show who has which, so neither counts.
    pub fn has_left(&self, rows_of_topic: &[PartitionLag<'_>]) -> bool {
        self.group.state == "Stable"
            && self.group.assignments().next().is_some()
            && rows_of_topic.iter().all(|row| row.member.is_none())
    }

    /// The partitions of the topics that it has not left.
    pub fn current(&self) -> impl Iterator<Item = &PartitionLag<'a>> + Clone {
        self.topics().filter(|(.., rows)| !self.has_left(rows)).flat_map(|(.., rows)| rows)
    }
}

/// Which groups and topics to look at.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub group: &'a dyn Fn(&str) -> bool,
    /// `None` for all, which also lists the groups that read nothing.
    pub topic: Option<&'a dyn Fn(&str) -> bool>,
}

impl Scope<'_> {
    pub const ALL: Self = Self { group: &|_| true, topic: None };
}

pub fn assess<'a>(snapshot: &'a Snapshot, scope: Scope<'_>) -> Result<Report<'a>, Unknown> {
    let known = snapshot.groups.value.as_ref().map_err(Unknown::clone)?;
    let offsets = snapshot.offsets.value.as_ref().map_err(Unknown::clone)?;
    // A commit outlives its topic for a moment, or for ever if it was made after the deletion.
    let is_deleted = |name: &str| {
        snapshot.topics.known().is_some_and(|all| all.gaps.is_empty() && all.get(name).is_none())
    };
    let has_topic = |name: &str| scope.topic.is_none_or(|has| has(name)) && !is_deleted(name);
    let chosen = known.list.iter().filter(|group| (scope.group)(&group.id));
    let mut groups: Vec<GroupLag<'a>> = chosen
        .map(|group| of_group(group, offsets, has_topic))
        .filter(|row| {
            scope.topic.is_none() || !row.partitions.is_empty() || row.group.doubt().is_some()
        })
        .collect();
    groups.sort_by_key(|row| {
        Reverse((row.group.members.as_ref().map_or(true, |all| !all.is_empty()), row.total.lag))
    });
    let findings = findings::of(snapshot, &groups);
    Ok(Report { verdict: Verdict::of(&findings), findings, groups })
}

fn of_group<'a>(
    group: &'a Group,
    offsets: &Offsets,
    has_topic: impl Fn(&str) -> bool,
) -> GroupLag<'a> {
    let mut rows: BTreeMap<&PartitionName, (Option<Commit>, Option<&Member>)> =
        group.commits.iter().flatten().map(|(name, at)| (name, (Some(*at), None))).collect();
    for (name, member) in group.assignments() {
        rows.entry(name).or_default().1.get_or_insert(member);
    }
    let rows = rows.into_iter().filter(|(name, _)| has_topic(&name.topic));
    let partitions: Vec<PartitionLag<'a>> = rows
        .map(|(name, (commit, member))| PartitionLag {
            name,
            commit,
            member,
            span: offsets.spans.get(name).copied(),
        })
        .collect();
    GroupLag { group, total: Total::of(&partitions), partitions }
}
