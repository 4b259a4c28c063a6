//! Where the probe's partitions should be, so that each broker leads one.

use std::collections::BTreeSet;

use super::{TOPIC, is_probe, name_of, topic_in};
use crate::model::{BrokerId, BrokerList, BrokerState, Partition, PartitionId, Snapshot};
use crate::plan::filler::is_filler;
use crate::words::{self, count};

const FACTOR: usize = 3;

/// Why a broker gets no new replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bar {
    Silent,
    Cordoned,
    MaybeDrained,
}

impl Bar {
    pub fn words(self) -> &'static str {
        match self {
            Self::Silent => "does not answer",
            Self::Cordoned => "is cordoned",
            Self::MaybeDrained => "shows no replica of another topic, so it may be drained",
        }
    }
}

/// Which brokers may take a replica. Kafka does not tell a drained broker from a new one.
pub(super) struct Hosts<'a> {
    snapshot: &'a Snapshot,
    in_use: BTreeSet<BrokerId>,
    with_probe: BTreeSet<BrokerId>,
    /// The preferred leaders of the probe's partitions.
    firsts: BTreeSet<BrokerId>,
    /// Whether no topic is known to be hidden.
    pub shows_all: bool,
    /// Whether a broker prefers two of the probe's partitions, which is what a drain leaves.
    has_spare: bool,
}

impl<'a> Hosts<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let (mut in_use, mut with_probe) = (BTreeSet::new(), BTreeSet::new());
        for topic in snapshot.known_topics().filter(|topic| !is_filler(&topic.name)) {
            let holders = if is_probe(&topic.name) { &mut with_probe } else { &mut in_use };
            holders.extend(topic.partitions.iter().flat_map(Partition::target));
        }
        let shows_all = snapshot.topics.known().is_some_and(|all| all.gaps.is_empty());
        let partitions = topic_in(snapshot).map_or(&[][..], |topic| &topic.partitions);
        let firsts = BTreeSet::from_iter(partitions.iter().filter_map(|it| it.target().next()));
        let has_spare = firsts.len() < partitions.len();
        Self { snapshot, in_use, with_probe, firsts, shows_all, has_spare }
    }

    pub fn has_own_partition(&self, id: BrokerId) -> bool {
        self.firsts.contains(&id)
    }

    /// If the probe's is the only topic, it is the only one that a drain could have moved.
    pub fn may_be_drained(&self, id: BrokerId) -> bool {
        match self.shows_all && self.in_use.is_empty() {
            true => self.has_spare && !self.with_probe.contains(&id),
            false => !self.in_use.contains(&id),
        }
    }

    pub fn bar(&self, id: BrokerId) -> Option<Bar> {
        let state = self.snapshot.brokers.known().and_then(|live| live.state(id));
        if state != Some(BrokerState::Up) {
            Some(Bar::Silent)
        } else if self.snapshot.disks.known().is_some_and(|disks| disks.is_wholly_cordoned(id)) {
            Some(Bar::Cordoned)
        } else {
            self.may_be_drained(id).then_some(Bar::MaybeDrained)
        }
    }
}

/// The changes that give each broker a partition to lead.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The partitions that the topic has now, which are none if it is missing.
    pub existing: usize,
    pub reassigned: Vec<(PartitionId, BrokerList)>,
    /// The replicas of each partition that is to follow those.
    pub added: Vec<BrokerList>,
    /// The brokers that are to lead a partition, and do not yet.
    pub leaders: Vec<(PartitionId, BrokerId)>,
}

impl Layout {
    /// `new` are brokers without replicas of which the operator says that they are not drained.
    pub fn of(snapshot: &Snapshot, new: &BTreeSet<BrokerId>) -> Result<Self, String> {
        let topics = snapshot
            .topics
            .value
            .as_ref()
            .map_err(|why| format!("the topics are unknown: {why}"))?;
        // A broker that is being drained would look as if it were in use.
        if let Some(why) = topics.reassignments_unknown.as_ref().filter(|why| why.is_failure()) {
            return Err(format!("the running reassignments are unknown: {why}"));
        }
        let hosts = Hosts::of(snapshot);
        let open = open_brokers(snapshot, &hosts, new)?;
        let topic = topic_in(snapshot);
        if let Some(why) = topic.and_then(|topic| topic.error.as_ref()) {
            return Err(format!("the topic {TOPIC} cannot be read: {why}"));
        }
        let partitions = topic.map_or(&[][..], |topic| &topic.partitions);
        if partitions.iter().any(Partition::is_moving) {
            return Err(format!("{TOPIC} is being reassigned. Try again when that has ended"));
        }
        if open.is_empty() && partitions.is_empty() {
            return Err("no broker can take a replica: each is silent, cordoned or shows no \
                replica. Name those that are not drained with --new-broker"
                .to_owned());
        }
        // Kafka adds partitions only at the factor of the others, so all are widened or none.
        let can_widen = partitions
            .iter()
            .all(|it| it.leader.is_some() && it.replicas.iter().all(|id| open.contains(id)));
        let present = partitions.first().map_or(0, |first| first.replicas.len());
        let factor = if can_widen { present.max(FACTOR.min(open.len())) } else { present };
        let fill = |list: &[BrokerId]| filled(snapshot, list, &open, factor);

        let mut layout = Self { existing: partitions.len(), ..Self::default() };
        let mut preferred = BTreeSet::new();
        let (own, spare): (Vec<_>, Vec<_>) =
            partitions.iter().partition(|it| preferred.insert(it.preferred_leader()));
        let mut spare = spare.into_iter().filter(|it| it.leader.is_some());
        for &id in open.iter().filter(|id| !preferred.contains(&Some(**id))) {
            let replicas = fill(&[id]);
            if replicas.len() < factor {
                let (needed, open) = (count(factor, "broker"), open.len());
                return Err(format!(
                    "a partition for broker {id} needs {needed}, and only {open} can take a replica"
                ));
            }
            let partition = match spare.next() {
                Some(partition) => {
                    layout.reassigned.push((partition.id, replicas));
                    partition.id
                }
                None => {
                    layout.added.push(replicas);
                    number(layout.existing + layout.added.len() - 1)
                }
            };
            layout.leaders.push((partition, id));
        }
        let kept = own.iter().copied().chain(spare);
        let narrow = kept.filter(|it| can_widen && it.replicas.len() < factor);
        layout.reassigned.extend(narrow.map(|it| (it.id, fill(&it.replicas))));
        layout.leaders.extend(own.iter().filter_map(|it| {
            let id = it.preferred_leader().filter(|id| hosts.bar(*id) != Some(Bar::Silent))?;
            (it.leader != Some(id) && it.isr.contains(&id)).then_some((it.id, id))
        }));
        Ok(layout)
    }

    pub fn is_empty(&self) -> bool {
        self.reassigned.is_empty() && self.added.is_empty() && self.leaders.is_empty()
    }

    /// It completes "About to …".
    pub fn action(&self) -> String {
        match self.existing {
            0 => format!("create the topic {TOPIC} with {}", count(self.added.len(), "partition")),
            _ => format!("change the topic {TOPIC}"),
        }
    }

    /// A line for each change.
    pub fn lines(&self) -> Vec<String> {
        let on = |replicas: &BrokerList| words::join(replicas, ",");
        let added = (self.existing..).map(number).zip(&self.added);
        let added = added.map(|(id, list)| (id, format!("is to be created on {}", on(list))));
        let moved =
            self.reassigned.iter().map(|(id, list)| (*id, format!("is to move to {}", on(list))));
        let led = self.leaders.iter().filter(|(id, _)| *id < number(self.existing));
        let led = led.map(|(id, broker)| (*id, format!("is to be led by broker {broker}")));
        moved.chain(added).chain(led).map(|(id, what)| format!("{} {what}", name_of(id))).collect()
    }
}

fn number(index: usize) -> PartitionId {
    PartitionId(i32::try_from(index).unwrap_or(i32::MAX))
}

fn open_brokers(
    snapshot: &Snapshot,
    hosts: &Hosts<'_>,
    new: &BTreeSet<BrokerId>,
) -> Result<Vec<BrokerId>, String> {
    let live =
        snapshot.brokers.value.as_ref().map_err(|why| format!("the brokers are unknown: {why}"))?;
    for id in new {
        match hosts.bar(*id) {
            _ if !live.by_id.contains_key(id) => {
                return Err(format!("the cluster lists no broker {id}"));
            }
            None | Some(Bar::MaybeDrained) => {}
            Some(bar) => return Err(format!("broker {id} {}", bar.words())),
        }
    }
    Ok(live
        .by_id
        .keys()
        .copied()
        .filter(|id| new.contains(id) || hosts.bar(*id).is_none())
        .collect())
}

/// Adds the brokers that come next after the first, and those of other racks before the rest.
fn filled(snapshot: &Snapshot, list: &[BrokerId], open: &[BrokerId], factor: usize) -> BrokerList {
    let mut list = BrokerList::from_slice(list);
    let first = list.first().copied();
    while list.len() < factor {
        let in_rack = |id: BrokerId| {
            list.iter().filter(|it| snapshot.rack(**it) == snapshot.rack(id)).count()
        };
        let free = open.iter().copied().filter(|id| !list.contains(id));
        let Some(next) = free.min_by_key(|id| (in_rack(*id), Some(*id) < first, *id)) else {
            break;
        };
        list.push(next);
    }
    list
}
