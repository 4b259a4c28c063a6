//! Produce, of one record with `acks=all`. It can name no topic but the probe's.

use std::time::Duration;

use kacrab_protocol::record::{Record, RecordBatch};
use kafkeel_core::model::{PartitionId, Timestamp};
use kafkeel_core::probe::TOPIC;

use super::codec::*;
use super::{Api, Versions, check_with_message, garbled, text};
use crate::Failure;

const ALL: i16 = -1;

pub(crate) struct ProduceProbe<'a> {
    pub partition: PartitionId,
    pub value: &'a str,
    pub at: Timestamp,
    /// How long the leader waits for its followers.
    pub patience: Duration,
}

impl Api for ProduceProbe<'_> {
    api!(Produce, 3..=9, "Write on the topic");
    /// The record's offset.
    type Reply = i64;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let value = Some(Bytes::copy_from_slice(self.value.as_bytes()));
        // With a key of its own, it would be taken and kept by a compacted topic too.
        let record = Record {
            attributes: 0,
            timestamp_delta: 0,
            offset_delta: 0,
            key: value.clone(),
            value,
            headers: Vec::new(),
        };
        // Without a producer id, it leaves no state in the broker.
        let batch = RecordBatch {
            base_offset: 0,
            partition_leader_epoch: -1,
            magic: 2,
            attributes: 0,
            last_offset_delta: 0,
            first_timestamp: self.at.0,
            max_timestamp: self.at.0,
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            records: vec![record],
        };
        let mut records = BytesMut::new();
        batch.encode(&mut records)?;
        let partition = PartitionProduceData::default()
            .with_index(self.partition.0)
            .with_records(Some(records.freeze()));
        let topic =
            TopicProduceData::default().with_name(text(TOPIC)).with_partition_data(vec![partition]);
        ProduceRequestData::default()
            .with_acks(ALL)
            .with_timeout_ms(self.patience.as_millis().try_into().unwrap_or(i32::MAX))
            .with_topic_data(vec![topic])
            .write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<i64, Failure> {
        let reply = ProduceResponseData::read(body, version)?;
        let row = reply.responses.first().and_then(|topic| topic.partition_responses.first());
        let row = row.ok_or_else(|| garbled("it is empty"))?;
        check_with_message::<Self>(row.error_code, row.error_message.as_ref())?;
        if row.base_offset < 0 {
            Err(garbled("an offset is negative"))
        } else {
            Ok(row.base_offset)
        }
    }

    fn throttle_ms(mut body: Bytes, version: i16) -> i32 {
        ProduceResponseData::read(&mut body, version).map_or(0, |reply| reply.throttle_time_ms)
    }
}
