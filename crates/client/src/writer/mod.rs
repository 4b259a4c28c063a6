//! The only way to change a cluster. A read-only command never makes one.

mod actions;
mod lease;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kafkeel_core::model::{BrokerId, PartitionName, Snapshot, Unknown};
pub use kafkeel_core::operation::NewTopic;
use kafkeel_core::operation::{Mark, NewPartitions};
use kafkeel_core::plan::filler::Filler;
use kafkeel_core::transactions::Abort;

pub use lease::{Lease, Standing};

use crate::api::{Api, CreatePartitions, ElectPreferred, HasSession, OpenSession};
use crate::reader::address_of;
use crate::session::Session;
use crate::{Address, Error, Failure, Reader};

/// A change waits for the controller's quorum, and giving up early would not undo it.
const SHORTEST_DEADLINE: Duration = Duration::from_secs(30);

pub struct Writer {
    session: Arc<Session>,
    controller: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Created {
    New,
    Existed,
}

impl Writer {
    /// Aims at the controller of the very cluster that `reader` saw last.
    pub fn new(reader: &Reader) -> Result<Self, NoController> {
        let (session, controller) = reader.route_to_controller().ok_or(NoController)?;
        Ok(Self { session, controller })
    }

    pub async fn create_topic(&self, topic: &NewTopic) -> Result<Created, Error> {
        self.send(topic).await
    }

    pub async fn create_filler(&self, filler: &Filler) -> Result<Created, Error> {
        self.send(filler).await
    }

    /// Creates the topic too, if these are its first.
    pub async fn create_partitions(&self, new: &NewPartitions) -> Result<Created, Error> {
        match new.existing {
            0 => self.send(new).await,
            _ => self.send(&CreatePartitions(new)).await.map(|()| Created::New),
        }
    }

    /// Returns the partitions that the controller refused.
    pub async fn elect_preferred(
        &self,
        partitions: &[PartitionName],
    ) -> Result<BTreeMap<PartitionName, Failure>, Error> {
        self.send(&ElectPreferred(partitions)).await
    }

    /// Sends the marker to the partition's leader, once: a second could end a new transaction.
    pub async fn abort(&self, abort: &Abort, snapshot: &Snapshot) -> Result<(), Unknown> {
        let leader = address_of(snapshot, abort.transaction().leader)?;
        Ok(self.session.pool.ask_once(&leader, abort, self.deadline()).await?)
    }

    /// Leaves a mark on each of these that is a broker and takes one.
    pub async fn mark(&self, nodes: &[BrokerId], snapshot: &Snapshot) -> BTreeMap<BrokerId, Mark> {
        let marks = nodes.iter().map(|&id| async move {
            let address = address_of(snapshot, id).ok()?;
            let mark = self.session.ask(&address, &OpenSession).await.ok()??;
            // A broker that forgets it at once would seem to have restarted.
            self.session.ask(&address, &HasSession(mark)).await.ok()?.then_some((id, mark))
        });
        join_all(marks).await.into_iter().flatten().collect()
    }

    fn deadline(&self) -> Duration {
        self.session.settings.deadline().max(SHORTEST_DEADLINE)
    }

    async fn send<A: Api>(&self, request: &A) -> Result<A::Reply, Error> {
        self.session.pool.ask(&self.controller, request, self.deadline()).await
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no controller answers")]
pub struct NoController;
