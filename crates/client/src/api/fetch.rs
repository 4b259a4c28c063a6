//! Fetch, of one record and without a session or a group. It can name no topic but the probe's.

use kacrab_protocol::generated::fetch_request::{FetchPartition, FetchTopic};
use kacrab_protocol::record::RecordBatch;
use kafkeel_core::model::PartitionId;
use kafkeel_core::probe::{Record, TOPIC};

use super::codec::*;
use super::{Api, Versions, garbled, text};
use crate::Failure;

/// A broker sends the first batch whole, however small this is.
const MOST_BYTES: i32 = 1;
/// The byte of a batch that holds its codec, and the bits of that.
const CODEC: (usize, u8) = (22, 0b111);

pub(crate) struct FetchProbe<'a> {
    pub partition: PartitionId,
    pub record: &'a Record,
}

impl Api for FetchProbe<'_> {
    // From version 11 a follower answers too, and its shorter log would look like a loss.
    api!(Fetch, 7..=10, "Read on the topic");
    /// Whether the record at the offset is this one. `None` if the leader gives none.
    type Reply = Option<bool>;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let partition = FetchPartition::default()
            .with_partition(self.partition.0)
            .with_fetch_offset(self.record.offset)
            .with_partition_max_bytes(MOST_BYTES);
        let topic = FetchTopic::default().with_topic(text(TOPIC)).with_partitions(vec![partition]);
        FetchRequestData::default().with_topics(vec![topic]).write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<Self::Reply, Failure> {
        let reply = FetchResponseData::read(body, version)?;
        Self::check(reply.error_code)?;
        let row = match reply.responses.first().and_then(|topic| topic.partitions.first()) {
            Some(row) => row,
            None if reply.throttle_time_ms > 0 => {
                return Err(Failure::throttled("a quota holds the record back".to_owned()));
            }
            None => return Err(garbled("it is empty")),
        };
        let is_absent = [ErrorCode::OffsetOutOfRange, ErrorCode::OffsetNotAvailable];
        match Self::check(row.error_code) {
            Err(failure) if failure.is(&is_absent) => return Ok(None),
            answer => answer?,
        }
        let Some(mut bytes) = row.records.clone().filter(|bytes| !bytes.is_empty()) else {
            return Ok(None);
        };
        if bytes.get(CODEC.0).is_some_and(|byte| byte & CODEC.1 != 0) {
            return Err(Failure::Unsupported("uncompressed record"));
        }
        let batch = RecordBatch::decode(&mut bytes).map_err(ProtocolError::from)?;
        Ok(Some(batch.records.iter().any(|record| {
            batch.base_offset.checked_add(record.offset_delta.into()) == Some(self.record.offset)
                && record.value.as_deref() == Some(self.record.value.as_bytes())
        })))
    }
}
