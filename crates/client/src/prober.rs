//! Writes a record to the probe's topic and reads it back. It can reach no other topic, joins no
//! group, and changes no metadata.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use kafkeel_core::model::{BrokerId, PartitionId, Reason, Snapshot, Unknown};
use kafkeel_core::probe::{
    Errand, Record, Sighting, Trip, Trouble, Written, inspect_after, name_of,
};
use tokio::time::{Instant, timeout};

use crate::api::{Edge, FetchProbe, ListOffsets, Metadata, ProduceProbe};
use crate::session::Session;
use crate::{Address, Error, Failure, Reader, now};

/// For a replica to say where its log ends. It is short, since the round waits for it.
const INSPECTION_DEADLINE: Duration = Duration::from_secs(2);

pub struct Prober<'a> {
    session: Arc<Session>,
    snapshot: &'a Snapshot,
}

impl<'a> Prober<'a> {
    /// `snapshot` is the last look of `reader`, whose connections it shares.
    pub fn new(reader: &Reader, snapshot: &'a Snapshot) -> Self {
        Self { session: reader.route_to_brokers().0, snapshot }
    }

    /// Runs the errands side by side.
    pub async fn run(&self, errands: Vec<Errand>) -> Vec<(Errand, Trip)> {
        let trips = join_all(errands.iter().map(|errand| self.trip(errand))).await;
        errands.into_iter().zip(trips).collect()
    }

    async fn trip(&self, errand: &Errand) -> Trip {
        let mut trip = Trip::default();
        let leader = match self.reach(errand).await {
            Ok(leader) => leader,
            Err(trouble) => {
                trip.write = errand.value.as_ref().map(|_| Err(trouble));
                return trip;
            }
        };
        if let Some(value) = &errand.value {
            let mut write = pin!(self.write_and_read(&leader, errand.partition, value));
            let wait = inspect_after(self.session.settings.deadline());
            let (write, ends) = match timeout(wait, &mut write).await {
                Ok(write) => (write, BTreeMap::new()),
                Err(_) => join(write, self.ends(errand)).await,
            };
            (trip.write, trip.ends) = (Some(write), ends);
        }
        for record in &errand.earlier {
            let Ok(sighting) = self.read(&leader, errand.partition, record).await else { break };
            trip.earlier.push(sighting);
        }
        trip
    }

    /// Leaves a connection ready, so that no handshake or login counts as latency.
    async fn reach(&self, errand: &Errand) -> Result<Address, Trouble> {
        let leader = self.address(errand.leader).map_err(|why| Trouble::Failed(why.detail))?;
        let outline = self.session.ask(&leader, &Metadata::BrokersOnly).await?;
        match outline.id.filter(|id| self.snapshot.cluster_id.as_ref().is_some_and(|own| own != id))
        {
            Some(other) => Err(Error::at(&leader, Failure::OtherCluster(other)).into()),
            None => Ok(leader),
        }
    }

    /// Even of a broker that the look found silent: only a write can show that it fails.
    fn address(&self, id: BrokerId) -> Result<Address, Unknown> {
        let unreachable = |why: String| Unknown::new(Reason::Unreachable, why);
        let broker = self.snapshot.brokers.known().and_then(|live| live.by_id.get(&id));
        let broker = broker.ok_or_else(|| unreachable(format!("broker {id} is down")))?;
        broker.address.parse::<Address>().map_err(|why| unreachable(why.to_string()))
    }

    async fn write_and_read(
        &self,
        leader: &Address,
        partition: PartitionId,
        value: &str,
    ) -> Result<Written, Trouble> {
        // A leader that waits for a follower must give up before we give up on the leader.
        let patience = self.session.settings.deadline() / 5 * 4;
        let (request, began) =
            (ProduceProbe { partition, value, at: now(), patience }, Instant::now());
        let offset = self.session.ask(leader, &request).await?;
        let (took, record) = (began.elapsed(), Record { offset, value: value.to_owned() });
        let read = self.read(leader, partition, &record).await;
        Ok(Written { offset, took, read, read_took: began.elapsed().saturating_sub(took) })
    }

    async fn read(
        &self,
        leader: &Address,
        partition: PartitionId,
        record: &Record,
    ) -> Result<Sighting, Trouble> {
        if let Some(is_same) = self.session.ask(leader, &FetchProbe { partition, record }).await? {
            return Ok(if is_same { Sighting::Found } else { Sighting::Replaced });
        }
        let deadline = self.session.settings.deadline();
        let end = self.edge(leader, partition, Edge::OwnEnd, deadline).await?;
        // Only a leader answers this one, so it comes last.
        let start = self.edge(leader, partition, Edge::Start, deadline).await?;
        Ok(match record.offset {
            offset if offset < start => Sighting::Deleted,
            offset if offset >= end => Sighting::Truncated,
            _ => Sighting::Late,
        })
    }

    async fn ends(&self, errand: &Errand) -> BTreeMap<BrokerId, Result<i64, Unknown>> {
        let deadline = self.session.settings.deadline().min(INSPECTION_DEADLINE);
        let end = async |id| {
            Ok(self.edge(&self.address(id)?, errand.partition, Edge::OwnEnd, deadline).await?)
        };
        let replicas = errand.followers.iter().copied().chain([errand.leader]);
        replicas.clone().zip(join_all(replicas.map(end)).await).collect()
    }

    async fn edge(
        &self,
        broker: &Address,
        partition: PartitionId,
        edge: Edge<'_>,
        deadline: Duration,
    ) -> Result<i64, Error> {
        let partitions = [name_of(partition)];
        let request = ListOffsets { partitions: &partitions, edge };
        let found = self.session.pool.ask(broker, &request, deadline).await?.remove(&partitions[0]);
        let found = found.filter(|found| !found.as_ref().is_ok_and(|found| found.offset < 0));
        let found = found.unwrap_or_else(|| Err(Failure::Garbled("it gives no offset".to_owned())));
        found.map(|found| found.offset).map_err(|failure| Error::at(broker, failure))
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match &error.failure {
            failure if failure.is_not_leader() => Self::Moved(failure.to_string()),
            failure if failure.is_no_fault_of_the_broker() => Self::Refused(failure.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}
