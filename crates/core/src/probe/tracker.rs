//! Plans each round, and keeps what the rounds have shown of each broker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::{
    Errand, Histogram, Record, SLOW, Sighting, TOPIC, Trip, Trouble, Written, findings, name_of,
    topic_in,
};
use crate::command::Commands;
use crate::finding::{Attributed, Finding};
use crate::model::{BrokerId, Partition, PartitionId, Snapshot, Timestamp};
use crate::words;

/// A broker that disowns its partition for this many rounds in a row is not in an election.
const MOST_MOVED_ROUNDS: u32 = 3;
/// A broker is slow if it was in most of this many rounds.
const ROUNDS_JUDGED_FOR_SPEED: usize = 5;
const ROUNDS_TO_CONFIRM_SPEED: u64 = 3;
/// Of one partition. Older ones are forgotten, and never counted as lost.
const MOST_KEPT: usize = 8;
const MOST_LOSSES_SHOWN: usize = 5;

/// How a broker did in the last round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    Ok,
    /// It is at fault, as a leader or as a follower.
    Failed,
    /// Its write failed because of a follower.
    HeldUp,
    /// It holds a replica of the topic, and the cluster does not list it.
    Down,
    #[default]
    NotProbed,
}

impl State {
    pub fn code(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::HeldUp => "held-up",
            Self::Down => "down",
            Self::NotProbed => "not-probed",
        }
    }

    /// `None` if the round says nothing for or against the broker.
    pub fn success(self) -> Option<bool> {
        match self {
            Self::Ok => Some(true),
            Self::Failed | Self::Down => Some(false),
            Self::HeldUp | Self::NotProbed => None,
        }
    }
}

/// The counts begin at zero when the broker is first seen, and only rise.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BrokerRow {
    pub state: State,
    /// The one that the last round tried to write through it.
    pub partition: Option<PartitionId>,
    /// The writes that were tried through it, at most one in a round.
    pub records: u64,
    /// The rounds in which it was at fault.
    pub failures: u64,
    /// The records that it acknowledged, and that were later proved to be gone.
    pub lost: u64,
    pub write_latency: Histogram,
    pub round_trip: Histogram,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub cluster_id: Option<String>,
    pub rounds: u64,
    /// Those that the cluster lists, or that hold a replica of the topic.
    pub brokers: BTreeMap<BrokerId, BrokerRow>,
    /// The worst first.
    pub attributed: Vec<Attributed>,
}

impl Report {
    pub fn has_tried_a_write(&self) -> bool {
        self.brokers.values().any(|row| row.records > 0)
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.attributed.iter().map(|each| each.finding.clone()).collect()
    }
}

/// A broker's row, and the evidence for its findings.
#[derive(Clone, Default)]
pub(super) struct Account {
    pub row: BrokerRow,
    /// Of the last round in which it was at fault.
    pub fault: Vec<String>,
    /// Why the last round's write says nothing of it.
    pub excuse: Option<Trouble>,
    /// For each recent round, how it slowed a record, if it did.
    pub delays: VecDeque<Option<String>>,
    pub losses: VecDeque<(Timestamp, String)>,
    pub down_rounds: u64,
    moved_rounds: u32,
    /// It has left the cluster and the topic, and is kept only for what is held against it.
    is_gone: bool,
}

/// What a sample must answer for, beside the accounts.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub rounds: u64,
    pub missed: &'a Missed,
}

/// The looks after which no record could be sent.
#[derive(Default)]
pub(super) struct Missed {
    pub looks: usize,
    pub last_cause: String,
}

struct Kept {
    record: Record,
    through: BrokerId,
}

/// What one round holds against each broker.
#[derive(Default)]
struct Charges {
    faults: BTreeMap<BrokerId, Vec<String>>,
    delays: BTreeMap<BrokerId, String>,
}

#[derive(Default)]
pub struct Tracker {
    cluster_id: Option<String>,
    topic_id: Option<String>,
    rounds: u64,
    last_round: Option<Timestamp>,
    missed: Missed,
    accounts: BTreeMap<BrokerId, Account>,
    kept: BTreeMap<PartitionId, Vec<Kept>>,
}

impl Tracker {
    /// Begins a round: one write through each broker that leads a partition of the topic.
    pub fn errands(&mut self, snapshot: &Snapshot, now: Timestamp) -> Vec<Errand> {
        self.follow(snapshot);
        let mut partitions =
            Vec::from_iter(topic_in(snapshot).iter().flat_map(|it| &it.partitions));
        partitions.sort_by_key(|partition| partition.leader != partition.preferred_leader());
        let mut served = BTreeSet::new();
        let errand = |partition: &Partition| {
            let leader = partition.leader.filter(|id| !snapshot.is_down(*id))?;
            let value = format!("kafkeel probe through broker {leader} at {}", now.0);
            let value = served.insert(leader).then_some(value);
            let kept = self.kept.get(&partition.id).into_iter().flatten();
            let earlier = Vec::from_iter(kept.map(|kept| kept.record.clone()));
            let followers = partition.isr.iter().copied().filter(|id| *id != leader).collect();
            let is_needed = value.is_some() || !earlier.is_empty();
            is_needed.then_some(Errand {
                partition: partition.id,
                leader,
                followers,
                value,
                earlier,
            })
        };
        partitions.into_iter().filter_map(errand).collect()
    }

    /// Takes in the brokers that have come, and forgets what has gone.
    fn follow(&mut self, snapshot: &Snapshot) {
        if self.cluster_id != snapshot.cluster_id {
            let missed = std::mem::take(&mut self.missed);
            *self = Self { cluster_id: snapshot.cluster_id.clone(), missed, ..Self::default() };
        }
        let topic = topic_in(snapshot);
        let topic_id = topic.and_then(|topic| topic.id.clone());
        // The records of a topic that was deleted are not lost.
        if topic.is_none() || topic_id != self.topic_id {
            self.kept.clear();
        }
        self.topic_id = topic_id;
        let mut ids = BTreeSet::new();
        ids.extend(snapshot.brokers.known().into_iter().flat_map(|live| live.by_id.keys()));
        for partition in topic.into_iter().flat_map(|topic| &topic.partitions) {
            ids.extend(partition.replicas.iter().chain(&partition.leader));
        }
        self.kept.values_mut().for_each(|all| all.retain(|kept| ids.contains(&kept.through)));
        self.accounts.retain(|id, account| {
            account.is_gone = !ids.contains(id);
            let has_record = account.row.lost + account.row.failures + account.down_rounds > 0;
            !account.is_gone || has_record
        });
        for id in ids {
            self.accounts.entry(id).or_default();
        }
    }

    /// Takes the place of a round, when the look failed.
    pub fn note_failed_look(&mut self, cause: String) {
        self.missed = Missed { looks: self.missed.looks.saturating_add(1), last_cause: cause };
    }

    /// Ends the round that [`Self::errands`] began for `snapshot`.
    pub fn note(&mut self, snapshot: &Snapshot, trips: &[(Errand, Trip)], now: Timestamp) {
        self.rounds += 1;
        self.last_round = Some(now);
        if topic_in(snapshot).is_none_or(|topic| topic.partitions.is_empty()) {
            self.note_failed_look(match &snapshot.topics.value {
                Ok(_) => format!("the cluster showed no partition of {TOPIC}"),
                Err(why) => format!("the topics were unknown: {why}"),
            });
        }
        for (id, account) in &mut self.accounts {
            let state = if snapshot.is_down(*id) { State::Down } else { State::NotProbed };
            (account.row.state, account.row.partition, account.excuse) = (state, None, None);
            account.down_rounds += u64::from(state == State::Down && !account.is_gone);
        }
        let mut charges = Charges::default();
        for (errand, trip) in trips {
            self.note_records(errand, trip, now);
            if let Some(write) = &trip.write {
                let account = self.accounts.entry(errand.leader).or_default();
                account.note_write(errand, write, &trip.laggards(errand), &mut charges);
            }
        }
        for (id, account) in &mut self.accounts {
            if let Some(fault) = charges.faults.remove(id) {
                (account.row.state, account.fault) = (State::Failed, fault);
                account.row.failures += 1;
            }
            if !matches!(account.excuse, Some(Trouble::Moved(_))) {
                account.moved_rounds = 0;
            }
            account.delays.push_front(charges.delays.remove(id));
            account.delays.truncate(ROUNDS_JUDGED_FOR_SPEED);
        }
    }

    /// Counts what is lost. It keeps what has not been seen, and the newest record that has.
    fn note_records(&mut self, errand: &Errand, trip: &Trip, now: Timestamp) {
        let earlier = self.kept.remove(&errand.partition).unwrap_or_default().into_iter();
        let sightings = trip.earlier.iter().copied().chain(std::iter::repeat(Sighting::Late));
        let mut all = Vec::from_iter(earlier.zip(sightings));
        if let (Some(value), Some(Ok(written))) = (&errand.value, &trip.write) {
            let record = Record { offset: written.offset, value: value.clone() };
            let sighting = written.read.clone().unwrap_or(Sighting::Late);
            all.push((Kept { record, through: errand.leader }, sighting));
        }
        let newest_found = all.iter().rposition(|(_, sighting)| *sighting == Sighting::Found);
        let mut still = Vec::new();
        for (index, (kept, sighting)) in all.into_iter().enumerate() {
            if let Some(sign) = sign_of_loss(sighting) {
                let (name, offset) = (name_of(errand.partition), kept.record.offset);
                let account = self.accounts.entry(kept.through).or_default();
                account.row.lost += 1;
                let line =
                    format!("offset {offset} of {name}: on broker {}, {sign}", errand.leader);
                account.losses.push_front((now, line));
                account.losses.truncate(MOST_LOSSES_SHOWN);
            } else if sighting == Sighting::Late || Some(index) == newest_found {
                still.push(kept);
            }
        }
        still.drain(..still.len().saturating_sub(MOST_KEPT));
        self.kept.insert(errand.partition, still);
    }

    /// Whether a sample must go on, since it has seen a slow record and too few others.
    pub fn is_speed_in_doubt(&self) -> bool {
        let is_suspect = |account: &Account| {
            account.row.failures == 0 && account.delays.iter().any(Option::is_some)
        };
        self.rounds < ROUNDS_TO_CONFIRM_SPEED && self.accounts.values().any(is_suspect)
    }

    /// For a monitor: a failure is a finding only while it lasts, and a loss for a while.
    pub fn report(&self, snapshot: &Snapshot, commands: &Commands) -> Report {
        let is_recent =
            |at| self.last_round.is_none_or(|now| now.since(at) < findings::LOSS_SHOWN_FOR);
        let mut accounts = self.accounts.clone();
        accounts.retain(|_, account| {
            account.losses.retain(|(at, _)| is_recent(*at));
            !account.is_gone || !account.losses.is_empty()
        });
        self.report_with(&accounts, findings::of(snapshot, &accounts, commands, None))
    }

    /// For a sample: whatever went wrong in any of its rounds is a finding.
    pub fn summary(&self, snapshot: &Snapshot, commands: &Commands) -> Report {
        let sample = Some(Sample { rounds: self.rounds, missed: &self.missed });
        self.report_with(&self.accounts, findings::of(snapshot, &self.accounts, commands, sample))
    }

    fn report_with(&self, accounts: &findings::Accounts, attributed: Vec<Attributed>) -> Report {
        let brokers = accounts.iter().map(|(id, it)| (*id, it.row.clone())).collect();
        Report { cluster_id: self.cluster_id.clone(), rounds: self.rounds, brokers, attributed }
    }
}

fn sign_of_loss(sighting: Sighting) -> Option<&'static str> {
    match sighting {
        Sighting::Replaced => Some("another record has that offset"),
        Sighting::Truncated => Some("the log ends before it"),
        Sighting::Found | Sighting::Late | Sighting::Deleted => None,
    }
}

impl Account {
    fn note_write(
        &mut self,
        errand: &Errand,
        write: &Result<Written, Trouble>,
        laggards: &[(BrokerId, String)],
        charges: &mut Charges,
    ) {
        let (leader, name) = (errand.leader, name_of(errand.partition));
        self.row.records += 1;
        self.row.partition = Some(errand.partition);
        let held_up = |how: &str| {
            Vec::from_iter(laggards.iter().map(|(id, sign)| {
                (*id, format!("a write to {name} through broker {leader} {how}, while this follower {sign}"))
            }))
        };
        let (step, trouble) = match write {
            Err(Trouble::Failed(_) | Trouble::Moved(_)) if !laggards.is_empty() => {
                self.row.state = State::HeldUp;
                for (id, line) in held_up("was not acknowledged") {
                    charges.faults.entry(id).or_default().push(line);
                }
                return;
            }
            Err(trouble) => ("writing to", trouble.clone()),
            Ok(written) => {
                self.row.write_latency.add(written.took);
                match &written.read {
                    Ok(Sighting::Found) => {
                        let took = written.took.saturating_add(written.read_took);
                        self.row.round_trip.add(took);
                        self.row.state = State::Ok;
                        let time = words::duration(took);
                        if is_slow(took) && !laggards.is_empty() && !is_slow(written.read_took) {
                            charges.delays.extend(held_up(&format!("took {time}")));
                        } else if is_slow(took) {
                            charges
                                .delays
                                .insert(leader, format!("a round trip on {name} took {time}"));
                        }
                        return;
                    }
                    Ok(Sighting::Deleted) => {
                        ("reading", Trouble::Refused("the record was deleted at once".to_owned()))
                    }
                    Ok(other) => {
                        let why =
                            sign_of_loss(*other).unwrap_or("it is not given to consumers yet");
                        ("reading the acknowledged record from", Trouble::Failed(why.to_owned()))
                    }
                    Err(trouble) => ("reading", trouble.clone()),
                }
            }
        };
        let line = |why: &str| format!("{step} {name}: {why}");
        let fault = match trouble {
            Trouble::Failed(why) => Some(line(&why)),
            Trouble::Refused(why) => {
                self.excuse = Some(Trouble::Refused(line(&why)));
                None
            }
            Trouble::Moved(why) => {
                self.excuse = Some(Trouble::Moved(line(&why)));
                self.moved_rounds = self.moved_rounds.saturating_add(1);
                (self.moved_rounds >= MOST_MOVED_ROUNDS).then(|| line(&why))
            }
        };
        if let Some(fault) = fault {
            charges.faults.entry(leader).or_default().insert(0, fault);
        }
    }
}

fn is_slow(took: Duration) -> bool {
    took > SLOW
}
