//! CreateTopics, for one topic.

use kafkeel_core::model::MIN_ISR_CONFIG;
use kafkeel_core::operation::NewPartitions;
use kafkeel_core::plan::filler::Filler;

use super::codec::*;
use super::{Api, Versions, check_with_message, garbled, text};
use crate::{Created, Failure, NewTopic};

impl Api for NewTopic {
    api!(CreateTopics, 4..=7, "Create on the topic");
    type Reply = Created;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let topic = CreatableTopic::default()
            .with_name(text(&self.name))
            .with_num_partitions(self.partitions)
            .with_replication_factor(self.replication_factor);
        CreateTopicsRequestData::default().with_topics(vec![topic]).write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<Created, Failure> {
        created(body, version)
    }
}

impl Api for Filler {
    api!(CreateTopics, NewTopic::VERSIONS, NewTopic::ACL);
    type Reply = Created;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let rows = self.assignment().map(|broker| vec![broker.0]);
        by_assignment(&self.topic, rows, &[(MIN_ISR_CONFIG, "1")]).write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<Created, Failure> {
        created(body, version)
    }
}

impl Api for NewPartitions {
    api!(CreateTopics, NewTopic::VERSIONS, NewTopic::ACL);
    type Reply = Created;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let rows = self.replicas.iter().map(|list| list.iter().map(|id| id.0).collect());
        by_assignment(&self.topic, rows, self.configs).write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<Created, Failure> {
        created(body, version)
    }
}

fn by_assignment(
    name: &str,
    replicas: impl Iterator<Item = Vec<i32>>,
    configs: &[(&str, &str)],
) -> CreateTopicsRequestData {
    const BY_ASSIGNMENT: i16 = -1;
    let rows = replicas.zip(0..).map(|(brokers, id)| {
        CreatableReplicaAssignment::default().with_partition_index(id).with_broker_ids(brokers)
    });
    let configs = configs.iter().map(|(key, value)| {
        CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
    });
    let topic = CreatableTopic::default()
        .with_name(text(name))
        .with_num_partitions(BY_ASSIGNMENT.into())
        .with_replication_factor(BY_ASSIGNMENT)
        .with_assignments(rows.collect())
        .with_configs(configs.collect());
    CreateTopicsRequestData::default().with_topics(vec![topic])
}

fn created(body: &mut Bytes, version: i16) -> Result<Created, Failure> {
    let reply = CreateTopicsResponseData::read(body, version)?;
    let topic = reply.topics.first().ok_or_else(|| garbled("it is empty"))?;
    if topic.error_code == ErrorCode::TopicAlreadyExists.code() {
        return Ok(Created::Existed);
    }
    check_with_message::<NewTopic>(topic.error_code, topic.error_message.as_ref())
        .map(|()| Created::New)
}
