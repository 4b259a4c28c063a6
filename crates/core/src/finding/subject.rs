//! What a finding or an event is about, so that no output has to search its text for a name.

use super::Finding;
use crate::model::{BrokerId, PartitionName, TopicName};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Subject {
    Broker(BrokerId),
    Topic(TopicName),
    Partition(PartitionName),
    Group(String),
}

/// A finding with the topics, partitions and groups that it is about.
#[derive(Clone, Debug)]
pub struct Attributed {
    pub finding: Finding,
    subjects: Vec<Subject>,
}

impl Finding {
    pub fn about(self, subjects: impl IntoIterator<Item = Subject>) -> Attributed {
        let brokers = self.brokers.iter().copied().map(Subject::Broker);
        Attributed { subjects: brokers.chain(subjects).collect(), finding: self }
    }
}

impl Attributed {
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }

    /// What concerns a partition concerns its topic too.
    pub fn concerns(&self, subject: &Subject) -> bool {
        self.subjects.iter().any(|own| match (own, subject) {
            (Subject::Partition(name), Subject::Topic(topic)) => name.topic == *topic,
            _ => own == subject,
        })
    }
}
