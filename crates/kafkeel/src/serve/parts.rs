//! What each kind of look finds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use kafkeel_core::finding::{Attributed, Finding};
use kafkeel_core::lag::{Judged, Limits};
use kafkeel_core::model::{BrokerId, Snapshot, TopicName};
use kafkeel_core::probe;
use kafkeel_core::transactions::Scan;

use crate::report::disks::{DiskRow, MoveRow};
use crate::report::health::Summary;
use crate::report::lag::GroupRow;
use crate::report::load;
use crate::report::readers::ReaderRow;

pub trait Found {
    fn findings(&self) -> &[Finding];

    /// Those of the findings that are about more than brokers, each with the severity that its own
    /// command gives it.
    fn attributed(&self) -> &[Attributed] {
        &[]
    }
}

macro_rules! found {
    ($($kind:ty $(: $attributed:ident)?),*) => {$(
        impl Found for $kind {
            fn findings(&self) -> &[Finding] {
                &self.findings
            }

            $(fn attributed(&self) -> &[Attributed] {
                &self.$attributed
            })?
        }
    )*};
}
found!(Summary, Disks, Consumers: attributed, Transactions: attributed, Producers: attributed, Probe);

pub struct Consumers {
    pub snapshot: Arc<Snapshot>,
    pub findings: Vec<Finding>,
    pub attributed: Vec<Attributed>,
    pub groups: Vec<GroupRow>,
    pub judged: Judged,
    /// `None` until there have been two looks.
    pub readers: Option<Readers>,
}

#[derive(Clone)]
pub struct Readers {
    pub window: Duration,
    /// Most bytes first.
    pub topics: Vec<ReaderRow>,
    pub json: Bytes,
}

pub struct Disks {
    /// Of its topics, only those with a replica out of sync are kept.
    pub snapshot: Arc<Snapshot>,
    pub findings: Vec<Finding>,
    pub rows: Vec<DiskRow>,
    pub moves: Vec<MoveRow>,
    pub has_unseen_brokers: bool,
    /// On all replicas.
    pub topic_bytes: BTreeMap<TopicName, u64>,
    pub limits: Limits,
    /// `None` until there have been two looks.
    pub load: Option<Load>,
    pub json: Bytes,
}

pub struct Load {
    pub sums: load::Summary,
    pub json: Bytes,
}

pub struct Transactions {
    pub scan: Scan,
    pub findings: Vec<Finding>,
    pub attributed: Vec<Attributed>,
    pub json: Bytes,
}

pub struct Producers {
    /// Only whole counts.
    pub by_broker: BTreeMap<BrokerId, u64>,
    /// The largest, each with its entries and its trend.
    pub topics: Vec<(TopicName, u64, &'static str)>,
    pub findings: Vec<Finding>,
    pub attributed: Vec<Attributed>,
    pub json: Bytes,
}

pub struct Probe {
    pub report: probe::Report,
    pub findings: Vec<Finding>,
}
