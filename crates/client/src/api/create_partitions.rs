//! CreatePartitions, for one topic and on given brokers.

use kafkeel_core::operation::NewPartitions;

use super::codec::*;
use super::{Api, Versions, check_with_message, garbled, text};
use crate::Failure;

/// Under ZooKeeper, a request without time to wait is answered with a time-out.
const TIMEOUT_MS: i32 = 25_000;

pub(crate) struct CreatePartitions<'a>(pub &'a NewPartitions);

impl Api for CreatePartitions<'_> {
    api!(CreatePartitions, 0..=3, "Alter on the topic");
    type Reply = ();

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let NewPartitions { topic, existing, replicas, .. } = self.0;
        let rows = replicas.iter().map(|list| {
            CreatePartitionsAssignment::default()
                .with_broker_ids(list.iter().map(|id| id.0).collect())
        });
        let topic = CreatePartitionsTopic::default()
            .with_name(text(topic))
            .with_count((existing + replicas.len()).try_into().unwrap_or(i32::MAX))
            .with_assignments(Some(rows.collect()));
        CreatePartitionsRequestData::default()
            .with_topics(vec![topic])
            .with_timeout_ms(TIMEOUT_MS)
            .write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<(), Failure> {
        let reply = CreatePartitionsResponseData::read(body, version)?;
        let topic = reply.results.first().ok_or_else(|| garbled("it is empty"))?;
        check_with_message::<Self>(topic.error_code, topic.error_message.as_ref())
    }
}
