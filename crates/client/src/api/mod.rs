//! One file per Kafka API. Each turns a question into a request and the reply into the model.

/// Fills in the constants of an [`Api`]: its key, the versions that we speak, and the ACL it needs.
macro_rules! api {
    ($key:ident, $versions:expr, $acl:expr) => {
        const KEY: ApiKey = ApiKey::$key;
        const NAME: &'static str = stringify!($key);
        const VERSIONS: std::ops::RangeInclusive<i16> = $versions;
        const ACL: &'static str = $acl;
    };
}

mod alter_configs;
mod alter_log_dirs;
mod alter_reassignments;
mod api_versions;
mod codec;
mod create_partitions;
mod create_topics;
mod describe_acls;
mod describe_configs;
mod describe_log_dirs;
mod describe_producers;
mod describe_quorum;
mod describe_topic_partitions;
mod elect_leaders;
mod fetch;
mod fetch_session;
mod find_coordinator;
mod group_commits;
mod group_members;
mod lease;
mod list_groups;
mod list_offsets;
mod list_reassignments;
mod metadata;
mod placement;
mod produce;
mod sasl;
mod transactions;
mod write_txn_markers;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use kacrab_protocol::frame::{RequestFrameSpec, decode_response_envelope, encode_request_frame};
use kafkeel_core::model::{BrokerId, BrokerList, PartitionId, PartitionName};
use kafkeel_core::operation::Release;

pub(crate) use alter_configs::SetThrottles;
pub(crate) use alter_log_dirs::PlaceInDir;
pub(crate) use alter_reassignments::Reassign;
pub(crate) use api_versions::{ApiVersions, FirstApiVersions};
pub(crate) use create_partitions::CreatePartitions;
pub(crate) use describe_acls::DescribeAcls;
pub(crate) use describe_configs::{BrokerConfigs, BrokerValues, RulesOfBroker, TopicConfigs};
pub(crate) use describe_log_dirs::DescribeLogDirs;
pub(crate) use describe_producers::{DescribeProducers, Sink};
pub(crate) use describe_quorum::{DescribeQuorum, LastFetches, VoterAddresses};
pub(crate) use describe_topic_partitions::DescribeElr;
pub(crate) use elect_leaders::ElectPreferred;
pub(crate) use fetch::FetchProbe;
pub(crate) use fetch_session::{HasSession, OpenSession};
pub(crate) use find_coordinator::FindCoordinator;
pub(crate) use group_commits::{GroupCommits, OneGroupCommits, ShareCommits};
pub(crate) use group_members::{
    ClassicMembers, ConsumerMembers, Membership, ShareMembers, StreamsMembers,
};
pub(crate) use lease::{
    DescribeLease, Heartbeat, Holder, JoinLease, LEASE_GROUP, LeaveLease, Member, SyncLease,
};
pub(crate) use list_groups::ListGroups;
pub(crate) use list_offsets::{Edge, ListOffsets};
pub(crate) use list_reassignments::{ListReassignments, Reassignment};
pub(crate) use metadata::{Cluster, Metadata};
pub(crate) use produce::ProduceProbe;
pub(crate) use sasl::{SaslAuthenticate, SaslHandshake};
pub(crate) use transactions::{DescribeTransactions, ListTransactions};

use crate::Failure;
use crate::error::NO_TOKEN;
use codec::*;

const CLIENT_ID: &str = "kafkeel";
const MAX_REPLICAS: usize = 1000;

/// The partitions for which a change was refused.
pub(crate) type Refusals = BTreeMap<PartitionName, Failure>;

/// A coordinator answers for each group apart.
pub(crate) type ByGroup<T> = Vec<(String, Result<T, Failure>)>;

pub(crate) trait Api {
    const KEY: ApiKey;
    const NAME: &'static str;
    /// The versions that we speak.
    const VERSIONS: RangeInclusive<i16>;
    /// What to grant if the broker denies it.
    const ACL: &'static str;
    type Reply;
    /// Nearly every reply begins with the time that the broker wants us to wait.
    const BEGINS_WITH_THROTTLE: bool = true;

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), ProtocolError>;

    fn read(&self, body: &mut Bytes, version: i16, peer: &Versions)
    -> Result<Self::Reply, Failure>;

    /// How long the broker wants us to wait, in milliseconds.
    fn throttle_ms(mut body: Bytes, _version: i16) -> i32 {
        if Self::BEGINS_WITH_THROTTLE { body.try_get_i32().unwrap_or(0) } else { 0 }
    }

    /// Whether a part of the reply says only that its coordinator is still loading.
    fn is_partly_loading(_reply: &Self::Reply) -> bool {
        false
    }

    /// An error code in a reply as a failure.
    fn check(code: i16) -> Result<(), Failure> {
        match ErrorCode::from(code) {
            ErrorCode::None => Ok(()),
            ErrorCode::TopicAuthorizationFailed
            | ErrorCode::GroupAuthorizationFailed
            | ErrorCode::TransactionalIdAuthorizationFailed
            | ErrorCode::ClusterAuthorizationFailed => Err(Failure::Denied(Self::ACL)),
            error => Err(Failure::Kafka { code, message: error.to_string() }),
        }
    }
}

/// The versions of each API that a broker offers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Versions {
    by_key: BTreeMap<i16, RangeInclusive<i16>>,
    /// Whether the broker is set up for the migration from ZooKeeper to KRaft.
    pub is_migrating: bool,
}

impl Versions {
    /// The newest version that both sides speak.
    pub fn choose<A: Api>(&self) -> Result<i16, Failure> {
        if A::KEY == ApiKey::ApiVersions {
            return Ok(*A::VERSIONS.end());
        }
        let common =
            self.of(A::KEY).and_then(|theirs| A::VERSIONS.rev().find(|v| theirs.contains(v)));
        common.ok_or(Failure::Unsupported(A::NAME))
    }

    /// Kafka 3.7 began to cap min ISR. No reply names the release, but Fetch 16 came with it.
    pub fn caps_min_isr(&self) -> Option<bool> {
        self.of(ApiKey::Fetch).map(|fetch| *fetch.end() >= 16)
    }

    /// FindCoordinator 5 came with Kafka 3.8, and ListOffsets 11 with 4.2.
    fn release(&self) -> Option<Release> {
        let newest = |key| self.of(key).map(|versions| *versions.end());
        Some(match (newest(ApiKey::FindCoordinator)?, newest(ApiKey::ListOffsets)?) {
            (..5, _) => Release::Before3_8,
            (_, ..11) => Release::Before4_2,
            _ => Release::Later,
        })
    }

    fn of(&self, key: ApiKey) -> Option<&RangeInclusive<i16>> {
        self.by_key.get(&(key as i16))
    }
}

/// Like [`Api::check`], but with the broker's own words, which say more than the code's.
fn check_with_message<A: Api>(code: i16, message: Option<&KafkaString>) -> Result<(), Failure> {
    match (A::check(code), message.filter(|message| !message.is_empty())) {
        (Err(Failure::Kafka { code, .. }), Some(message)) => {
            Err(Failure::Kafka { code, message: message.to_string() })
        }
        (result, _) => result,
    }
}

pub(crate) fn encode<A: Api>(
    request: &A,
    version: i16,
    correlation_id: i32,
    client_id: Option<&str>,
) -> Result<BytesMut, Failure> {
    let spec = RequestFrameSpec {
        api_key: A::KEY,
        api_version: version,
        correlation_id,
        client_id: client_id.unwrap_or(CLIENT_ID),
        capacity_hint: 256,
    };
    Ok(encode_request_frame(spec, |out| request.write(out, version))?)
}

/// The broker's answer, and the wait that it asks for. The outer error means a garbled reply.
pub(crate) fn decode<A: Api>(
    request: &A,
    reply: Bytes,
    version: i16,
    correlation_id: i32,
    peer: &Versions,
) -> Result<(Result<A::Reply, Failure>, Duration), Failure> {
    let mut envelope = decode_response_envelope(A::KEY, version, reply)?;
    if envelope.correlation_id != correlation_id {
        return Err(garbled("it answers another request"));
    }
    let wait = wait_of(A::throttle_ms(envelope.body.clone(), version));
    match request.read(&mut envelope.body, version, peer) {
        Ok(_) if !envelope.body.is_empty() => Err(garbled("it goes on past its end")),
        Err(garbled @ Failure::Garbled(_)) => Err(garbled),
        answer => Ok((answer, wait)),
    }
}

fn wait_of(throttle_ms: i32) -> Duration {
    Duration::from_millis(throttle_ms.try_into().unwrap_or(0))
}

fn has_loading_group<T>(answers: &ByGroup<T>) -> bool {
    answers.iter().any(|(_, answer)| answer.as_ref().is_err_and(Failure::is_coordinator_loading))
}

impl From<ProtocolError> for Failure {
    fn from(error: ProtocolError) -> Self {
        // The codec's outer errors only name a layer.
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Garbled(cause.to_string())
    }
}

impl Failure {
    fn is(&self, codes: &[ErrorCode]) -> bool {
        matches!(self, Self::Kafka { code, .. } if codes.contains(&ErrorCode::from(*code)))
    }

    pub(crate) fn is_unknown_topic(&self) -> bool {
        self.is(&[ErrorCode::UnknownTopicOrPartition])
    }

    pub(crate) fn throttled(message: String) -> Self {
        Self::Kafka { code: ErrorCode::ThrottlingQuotaExceeded.code(), message }
    }

    /// How managed services refuse a request that they list but do not serve.
    pub(crate) fn is_refused_by_policy(&self) -> bool {
        self.is(&[ErrorCode::PolicyViolation, ErrorCode::UnsupportedVersion])
    }

    pub(crate) fn is_coordinator_loading(&self) -> bool {
        self.is(&[ErrorCode::CoordinatorLoadInProgress])
    }

    pub(crate) fn is_not_coordinator(&self) -> bool {
        self.is(&[ErrorCode::NotCoordinator, ErrorCode::CoordinatorNotAvailable])
    }

    /// Whether a group has no place for us, since another member has it.
    pub(crate) fn is_group_taken(&self) -> bool {
        self.is(&[ErrorCode::InconsistentGroupProtocol, ErrorCode::FencedInstanceId])
    }

    pub(crate) fn is_unknown_member(&self) -> bool {
        self.is(&[ErrorCode::UnknownMemberId])
    }

    pub(crate) fn is_rebalancing(&self) -> bool {
        self.is(&[ErrorCode::RebalanceInProgress, ErrorCode::IllegalGeneration])
    }

    /// Whether a change would be refused again.
    pub(crate) fn is_final(&self) -> bool {
        use ErrorCode::*;
        let codes = [
            InvalidReplicaAssignment,
            InvalidReplicationFactor,
            InvalidTopicException,
            InvalidConfig,
            InvalidRequest,
            LogDirNotFound,
            PolicyViolation,
        ];
        matches!(self, Self::Denied(_) | Self::Unsupported(_)) || self.is(&codes)
    }

    /// Whether the broker does not lead the partition, or has not heard yet that it does.
    pub(crate) fn is_not_leader(&self) -> bool {
        use ErrorCode::*;
        self.is(&[NotLeaderOrFollower, LeaderNotAvailable, UnknownTopicOrPartition])
    }

    /// Whether any broker would treat a record so, given our rights and the topic's configs.
    pub(crate) fn is_no_fault_of_the_broker(&self) -> bool {
        use ErrorCode::*;
        let codes = [
            NotEnoughReplicas,
            NotEnoughReplicasAfterAppend,
            InvalidRecord,
            InvalidTimestamp,
            MessageTooLarge,
            UnsupportedCompressionType,
            ThrottlingQuotaExceeded,
        ];
        let lacks_token = matches!(self, Self::Login(why) if why.starts_with(NO_TOKEN));
        lacks_token || self.is_final() || self.is(&codes)
    }

    /// Whether the broker says that it found no controller to ask.
    pub(crate) fn is_no_controller(&self) -> bool {
        use ErrorCode::*;
        self.is(&[RequestTimedOut, NotController, NotLeaderOrFollower, LeaderNotAvailable])
    }
}

fn garbled(why: &str) -> Failure {
    Failure::Garbled(why.to_owned())
}

fn text(value: &str) -> KafkaString {
    value.to_owned().into()
}

/// Requests name each topic once, with the numbers of its partitions.
fn by_topic(names: &[PartitionName]) -> impl Iterator<Item = (&str, Vec<i32>)> {
    let mut topics: BTreeMap<&str, Vec<i32>> = BTreeMap::new();
    names.iter().for_each(|name| topics.entry(&name.topic).or_default().push(name.id.0));
    topics.into_iter()
}

fn broker_id(id: i32) -> Result<BrokerId, Failure> {
    if id < 0 { Err(garbled("a broker's id is negative")) } else { Ok(BrokerId(id)) }
}

fn partition_id(id: i32) -> Result<PartitionId, Failure> {
    if id < 0 { Err(garbled("a partition's number is negative")) } else { Ok(PartitionId(id)) }
}

fn partition_name(topic: &KafkaString, id: i32) -> Result<PartitionName, Failure> {
    Ok(PartitionName { topic: topic.as_str().into(), id: partition_id(id)? })
}

fn broker_list(ids: &[i32]) -> Result<BrokerList, Failure> {
    if ids.len() > MAX_REPLICAS || ids.iter().enumerate().any(|(at, id)| ids[..at].contains(id)) {
        return Err(garbled("a list of replicas is endless, or repeats a broker"));
    }
    ids.iter().map(|id| broker_id(*id)).collect()
}
