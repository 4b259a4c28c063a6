//! The one way in which a cluster is changed.
//!
//! An [`Operation`] is shown the cluster again and again, and answers each look with a
//! [`Decision`]. [`drive`] carries out that decision through [`Effects`], always the journal first
//! and the cluster second. The binary supplies real effects and the crash simulation supplies a
//! model of Kafka, so both run the same loop.

mod change;
mod driver;
mod lease;
mod nodes;
mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use change::{Change, Changed, OneChange};
pub use driver::{Effects, drive};
pub use lease::{Claim, LEASE_LIFE, has_coordinators};
pub use nodes::{Attempt, Hook, HookState, Mark, Nodes};
pub use rules::{BrokerRules, CORDON_CONFIG, Release};

use crate::apply::{self, Action, Event, Refusal};
use crate::model::{
    BrokerId, BrokerList, Needs, PartitionName, Reason, Snapshot, Timestamp, TopicName, Unknown,
};
use crate::plan::filler::Filler;
use crate::restart::roll;
use crate::transactions::{Abort, Offsets, Open, Scan};

pub trait Operation {
    type Outcome;

    /// What the next look must read.
    fn query(&self) -> Query;

    /// `look` is the cluster now, or why it could not be read.
    fn decide(&mut self, look: Result<&Look, String>, now: Timestamp) -> Decision<Self::Outcome>;

    /// Takes the answer to the decision's request, and may add to the decision, even a request.
    fn answered(&mut self, answer: Answer, decision: &mut Decision<Self::Outcome>);

    /// Partitions that the decision just made is to create. They stand beside [`Request`], which
    /// callers match in full, and are sent and answered in the same way.
    fn take_new_partitions(&mut self) -> Option<NewPartitions> {
        None
    }

    /// What the operation leaves behind if it has to stop now.
    fn stopped(&mut self, why: Stop) -> Self::Outcome;

    fn progress(&self) -> Option<Progress<'_>> {
        None
    }
}

/// A line of a journal. One journal holds only one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Apply(apply::Record),
    Restart(roll::Record),
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Apply(&'a apply::Progress),
    Restart(&'a roll::Progress),
}

/// An event, and the nodes that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeEvent {
    pub event: Event,
    pub nodes: Vec<BrokerId>,
}

impl From<Event> for NodeEvent {
    fn from(event: Event) -> Self {
        Self { event, nodes: Vec::new() }
    }
}

pub enum Query {
    /// A fresh snapshot, with the configs of the topics that the function accepts.
    Cluster(Needs, Box<dyn Fn(&str) -> bool + Sync>),
    /// The same, and the [`BrokerRules`] of the brokers that the second function accepts.
    Rules(Needs, Box<dyn Fn(&str) -> bool + Sync>, Box<dyn Fn(BrokerId) -> bool + Sync>),
    /// Fresh partitions, without waiting for a slow broker.
    Partitions,
    /// A fresh snapshot, and the open transactions of one partition.
    Transactions(PartitionName),
    /// The offsets of a transaction's partition. The snapshot is that of the previous look.
    Offsets(Box<Open>),
    /// The partitions with their configs, and [`Nodes`] for these attempts. A thorough look reads
    /// everything afresh, logs too. If no broker answers, the snapshot's brokers say why.
    Nodes { is_thorough: bool, attempts: Vec<Attempt> },
}

impl Query {
    pub fn with_configs(needs: Needs) -> Self {
        Self::Cluster(needs, Box::new(|_| true))
    }

    pub fn without_configs(needs: Needs) -> Self {
        Self::Cluster(needs, Box::new(|_| false))
    }
}

/// What a [`Query`] found.
#[derive(Clone)]
pub struct Look {
    pub snapshot: Arc<Snapshot>,
    pub scan: Option<Scan>,
    pub offsets: Option<Offsets>,
    /// It lacks the brokers that did not answer.
    pub rules: BTreeMap<BrokerId, BrokerRules>,
    pub nodes: Nodes,
}

impl Look {
    /// Of a cluster in which no broker answers.
    pub fn blind(why: String) -> Self {
        let mut snapshot = Snapshot::default();
        snapshot.brokers.value = Err(Unknown::new(Reason::Unreachable, why));
        Arc::new(snapshot).into()
    }
}

impl From<Arc<Snapshot>> for Look {
    fn from(snapshot: Arc<Snapshot>) -> Self {
        Self {
            snapshot,
            scan: None,
            offsets: None,
            rules: BTreeMap::new(),
            nodes: Nodes::default(),
        }
    }
}

pub struct Decision<T> {
    /// They are on disk before the request is sent.
    pub records: Vec<Record>,
    pub request: Option<Request>,
    pub events: Vec<NodeEvent>,
    pub next: Next<T>,
}

impl<T> From<Next<T>> for Decision<T> {
    fn from(next: Next<T>) -> Self {
        Self { records: Vec::new(), request: None, events: Vec::new(), next }
    }
}

/// What follows a decision.
pub enum Next<T> {
    /// A change is about to show.
    LookSoon,
    /// Nothing is expected at once, so the driver spares the brokers.
    LookLater,
    LookAfter(Duration),
    End(T),
}

pub enum Request {
    /// They are sent side by side, so none may depend on another.
    Actions(Vec<Action>),
    /// Preferred elections, in one request that may also fail as a whole.
    Elect(Vec<PartitionName>),
    CreateTopic(NewTopic),
    CreateFiller(Filler),
    Abort(Box<Abort>),
    /// Leaves a [`Mark`] on each of these that takes one, and holds a connection to each controller.
    Mark(Vec<BrokerId>),
    /// Starts the hook for each node, and does not wait for it.
    RunHooks(Vec<Attempt>),
}

impl Request {
    pub(crate) fn of(actions: Vec<Action>) -> Option<Self> {
        (!actions.is_empty()).then_some(Self::Actions(actions))
    }
}

#[derive(Clone)]
pub struct NewTopic {
    pub name: TopicName,
    pub partitions: i32,
    pub replication_factor: i16,
}

/// Partitions on brokers of our choosing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewPartitions {
    pub topic: TopicName,
    /// How many the topic has. With none it is created, with `configs`.
    pub existing: usize,
    pub replicas: Vec<BrokerList>,
    pub configs: &'static [(&'static str, &'static str)],
}

pub enum Answer {
    Accepted,
    /// The topic to be created was there already.
    AlreadyExists,
    /// Each action's own answer. For [`Request::Elect`], only the refusals are listed.
    Each(Vec<(Action, Result<(), Refusal>)>),
    Marks(BTreeMap<BrokerId, Mark>),
    /// The request failed as a whole, and may still have taken effect.
    Failed(String),
    NotSent(String),
}

/// Why an operation cannot go on.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    /// The journal could not be written, for this reason.
    Journal(String),
    /// Another run has the lease now, as this text says.
    LeaseLost(String),
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Interrupted => "it was interrupted",
            Self::Journal(why) | Self::LeaseLost(why) => why,
        })
    }
}

impl std::error::Error for Stop {}

/// Times a wait for several things, and begins again whenever fewer of them are left.
#[derive(Default)]
pub(crate) struct Standstill(Option<(usize, Timestamp)>);

impl Standstill {
    pub fn length(&mut self, left: usize, now: Timestamp) -> Duration {
        self.0.take_if(|(least, _)| left < *least);
        now.since(self.0.get_or_insert((left, now)).1)
    }
}
