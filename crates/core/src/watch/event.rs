//! One change, or many of one kind and cause.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::finding::{Severity, Subject};
use crate::model::{BrokerId, PartitionName, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub brokers: Vec<BrokerId>,
    pub partitions: Vec<PartitionName>,
    /// For an end of trouble, how long it lasted. Of many partitions, the longest.
    pub lasted: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The state at the first look.
    Started,
    PollFailed,
    PollResumed,
    BrokerSilent,
    BrokerAnswers,
    BrokerLeft,
    BrokerReturned,
    BrokerJoined,
    LogDirFailed,
    ControllerMoved,
    ControllerSilent,
    ControllerAnswers,
    VoterLost,
    VoterReturned,
    TopicCreated,
    TopicDeleted,
    MoveStarted,
    MoveEnded,
    IsrShrank,
    IsrGrew,
    ReplicaFlaps,
    LeaderMoved,
    UnderMinIsr,
    Offline,
    Recovered(Trouble),
}

/// A state that a partition can recover from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Offline,
    UnderMinIsr,
    UnderReplicated,
}

impl Trouble {
    pub fn code(self) -> &'static str {
        match self {
            Self::Offline => "offline",
            Self::UnderMinIsr => "under-min-isr",
            Self::UnderReplicated => "under-replicated",
        }
    }
}

impl Kind {
    /// Stable, for scripts. docs/watch.md lists them.
    pub fn code(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::PollFailed => "poll-failed",
            Self::PollResumed => "poll-resumed",
            Self::BrokerSilent => "broker-silent",
            Self::BrokerAnswers => "broker-answers",
            Self::BrokerLeft => "broker-left",
            Self::BrokerReturned => "broker-returned",
            Self::BrokerJoined => "broker-joined",
            Self::LogDirFailed => "log-dir-failed",
            Self::ControllerMoved => "controller-moved",
            Self::ControllerSilent => "controller-silent",
            Self::ControllerAnswers => "controller-answers",
            Self::VoterLost => "voter-lost",
            Self::VoterReturned => "voter-returned",
            Self::TopicCreated => "topic-created",
            Self::TopicDeleted => "topic-deleted",
            Self::MoveStarted => "move-started",
            Self::MoveEnded => "move-ended",
            Self::IsrShrank => "isr-shrank",
            Self::IsrGrew => "isr-grew",
            Self::ReplicaFlaps => "replica-flaps",
            Self::LeaderMoved => "leader-moved",
            Self::UnderMinIsr => "under-min-isr",
            Self::Offline => "offline",
            Self::Recovered(_) => "recovered",
        }
    }
}

impl Event {
    pub fn new(kind: Kind, severity: Severity, message: String) -> Self {
        Self { kind, severity, message, brokers: Vec::new(), partitions: Vec::new(), lasted: None }
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        let brokers = self.brokers.iter().copied().map(Subject::Broker);
        brokers.chain(self.partitions.iter().cloned().map(Subject::Partition))
    }

    /// With the brokers that have taken over in `snapshot`, which the event does not name itself.
    pub fn subjects_in(&self, snapshot: &Snapshot) -> BTreeSet<Subject> {
        let partitions =
            self.partitions.iter().filter_map(|name| snapshot.topics.known()?.partition(name));
        let brokers = partitions.flat_map(|each| match self.kind {
            Kind::LeaderMoved => each.leader.as_slice(),
            Kind::MoveStarted | Kind::MoveEnded => &each.replicas[..],
            _ => &[],
        });
        self.subjects().chain(brokers.copied().map(Subject::Broker)).collect()
    }

    /// Whether what could not be read before it may be readable now.
    pub fn restores_sight(&self) -> bool {
        matches!(
            self.kind,
            Kind::PollResumed
                | Kind::BrokerAnswers
                | Kind::BrokerLeft
                | Kind::BrokerReturned
                | Kind::ControllerAnswers
                | Kind::Recovered(_)
        )
    }

    pub(super) fn of_brokers(self, brokers: Vec<BrokerId>) -> Self {
        Self { brokers, ..self }
    }

    pub(super) fn after(self, lasted: Duration) -> Self {
        Self { lasted: Some(lasted), ..self }
    }
}
