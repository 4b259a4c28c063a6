//! Does a record get through each broker, and how fast?
//!
//! Each broker leads one partition of [`TOPIC`]. A [`Tracker`] turns a look into [`Errand`]s, and
//! their [`Trip`]s into counts and findings. A [`Layout`] says where the partitions should be, and
//! [`Setup`] puts them there.

mod findings;
mod histogram;
mod layout;
mod setup;
mod tracker;
mod trip;

use std::time::Duration;

pub use histogram::Histogram;
pub use layout::Layout;
pub use setup::Setup;
pub use tracker::{BrokerRow, Report, State, Tracker};
pub use trip::{Errand, Record, Sighting, Trip, Trouble, Written};

use crate::model::{PartitionId, PartitionName, Snapshot, Topic};

pub const TOPIC: &str = "kafkeel-probe";

/// Long enough for four rounds.
pub const DEFAULT_SAMPLE: Duration = Duration::from_secs(3);
/// A round trip that takes longer is slow.
pub const SLOW: Duration = Duration::from_secs(1);
/// A write that has waited this long has its replicas asked where their logs end. It must be well
/// under [`SLOW`], so that a slow write is explained while it still waits.
pub const INSPECT_AFTER: Duration = Duration::from_millis(500);

/// With a short `deadline` for a request, the write would give up before [`INSPECT_AFTER`], and its
/// leader would be blamed for a follower.
pub fn inspect_after(deadline: Duration) -> Duration {
    INSPECT_AFTER.min(deadline / 2)
}

pub fn is_probe(topic: &str) -> bool {
    topic == TOPIC
}

pub fn name_of(id: PartitionId) -> PartitionName {
    PartitionName { topic: TOPIC.into(), id }
}

pub(crate) fn topic_in(snapshot: &Snapshot) -> Option<&Topic> {
    snapshot.topics.known()?.get(TOPIC)
}
