//! ListOffsets: where partitions start and end, and where they were at some time.

use std::collections::BTreeMap;

use kafkeel_core::model::{
    PartitionId, PartitionName, StampQuestions, Stamped, Timestamp, TopicName,
};

use super::codec::*;
use super::{Api, Versions, by_topic, partition_id, text};
use crate::Failure;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const AS_CONSUMER: i32 = -1;
const AS_DEBUGGER: i32 = -2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge<'a> {
    Start,
    /// The last stable offset, where a `read_committed` consumer stops.
    Stable,
    /// The high watermark.
    End,
    /// The end of the log of the replica that is asked, which may be a follower.
    OwnEnd,
    /// The first record that is stamped at or after each partition's time.
    Stamped(&'a StampQuestions),
}

pub(crate) struct ListOffsets<'a> {
    pub partitions: &'a [PartitionName],
    pub edge: Edge<'a>,
}

impl Api for ListOffsets<'_> {
    api!(ListOffsets, 2..=6, "Describe on the topic");
    /// Only [`Edge::Stamped`] gives a stamp, and an offset of -1 if it finds no record.
    type Reply = BTreeMap<PartitionName, Result<Stamped, Failure>>;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError> {
        let topics = by_topic(self.partitions).map(|(name, ids)| {
            let topic = TopicName::from(name);
            let asked = |id| {
                let time = match self.edge {
                    Edge::Start => EARLIEST,
                    Edge::Stable | Edge::End | Edge::OwnEnd => LATEST,
                    Edge::Stamped(times) => {
                        let name = PartitionName { topic: topic.clone(), id: PartitionId(id) };
                        // A negative time would stand for one of the edges.
                        times.get(&name).map_or(0, |time| time.0.max(0))
                    }
                };
                ListOffsetsPartition::default().with_partition_index(id).with_timestamp(time)
            };
            ListOffsetsTopic::default()
                .with_name(text(name))
                .with_partitions(ids.into_iter().map(asked).collect())
        });
        ListOffsetsRequestData::default()
            .with_replica_id(if self.edge == Edge::OwnEnd { AS_DEBUGGER } else { AS_CONSUMER })
            .with_isolation_level((self.edge == Edge::Stable).into())
            .with_topics(topics.collect())
            .write(out, version)
    }

    fn read(&self, body: &mut Bytes, version: i16, _: &Versions) -> Result<Self::Reply, Failure> {
        let mut offsets = BTreeMap::new();
        for topic in ListOffsetsResponseData::read(body, version)?.topics {
            let shared = TopicName::from(topic.name.as_str());
            for partition in topic.partitions {
                let name = PartitionName {
                    topic: shared.clone(),
                    id: partition_id(partition.partition_index)?,
                };
                let found =
                    Stamped { offset: partition.offset, stamp: Timestamp(partition.timestamp) };
                offsets.insert(name, Self::check(partition.error_code).map(|()| found));
            }
        }
        Ok(offsets)
    }
}
