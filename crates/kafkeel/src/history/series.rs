//! Each broker's traffic and each group's lag, every five minutes.

use anyhow::Result;
use kafkeel_core::load::BrokerRow;
use kafkeel_core::model::Timestamp;
use rusqlite::{TransactionBehavior, params};
use serde::{Serialize, Serializer};

use super::{ClusterKey, History, each_time};
use crate::render::instant;
use crate::report::lag::GroupRow;

pub const ROW_MS: i64 = 5 * 60_000;

/// This and the next are the rows of the API.
#[derive(Serialize)]
pub struct PastTraffic {
    #[serde(rename = "time", serialize_with = "as_instant")]
    pub at: Timestamp,
    pub broker: i32,
    pub bytes_in_per_second: Option<f64>,
    pub bytes_out_per_second: Option<f64>,
    leader_bytes_in_per_second: Option<f64>,
    pub is_lower_bound: bool,
}

#[derive(Serialize)]
pub struct PastLag {
    #[serde(rename = "time", serialize_with = "as_instant")]
    pub at: Timestamp,
    pub status: String,
    pub lag: Option<i64>,
    pub is_lower_bound: bool,
    pub read_records_per_second: Option<f64>,
    pub write_records_per_second: Option<f64>,
}

fn as_instant<S: Serializer>(at: &Timestamp, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&instant(*at))
}

impl History {
    pub fn add_brokers(
        &mut self,
        cluster: &ClusterKey,
        at: Timestamp,
        brokers: &[BrokerRow],
    ) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for BrokerRow { id, flow, .. } in brokers {
            let rates = [flow.bytes_in(), flow.bytes_out(), flow.clients.bytes_in];
            let is_bound = rates.iter().any(|rate| rate.is_lower_bound());
            let [written, sent, led] = rates.map(|rate| rate.known().map(f64::round));
            change
                .prepare_cached(
                    "INSERT OR REPLACE INTO broker_traffic VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                )?
                .execute(params![
                    cluster.0,
                    at.0 - at.0 % ROW_MS,
                    id.0,
                    written,
                    sent,
                    led,
                    is_bound
                ])?;
        }
        Ok(change.commit()?)
    }

    pub fn add_groups(
        &mut self,
        cluster: &ClusterKey,
        at: Timestamp,
        groups: &[GroupRow],
    ) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for GroupRow { id, total, trend, .. } in groups {
            let lag = total.lag.map(|lag| i64::try_from(lag).unwrap_or(i64::MAX));
            change
                .prepare_cached(
                    "INSERT OR REPLACE INTO lag VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                )?
                .execute(params![
                    cluster.0,
                    at.0 - at.0 % ROW_MS,
                    id,
                    trend.status.name(),
                    lag,
                    total.is_lower_bound,
                    trend.read,
                    trend.written
                ])?;
        }
        Ok(change.commit()?)
    }

    /// Oldest first, as is the next.
    pub fn past_traffic(&self, cluster: &ClusterKey, since: Timestamp) -> Result<Vec<PastTraffic>> {
        let query = "SELECT at_ms, broker, bytes_in, bytes_out, leader_bytes_in, is_lower_bound \
            FROM broker_traffic WHERE cluster = ?1 AND at_ms >= ?2 ORDER BY at_ms, broker";
        let mut query = self.0.prepare_cached(query)?;
        let rows = query.query_map(params![cluster.0, since.0], |row| {
            Ok(PastTraffic {
                at: Timestamp(row.get(0)?),
                broker: row.get(1)?,
                bytes_in_per_second: row.get(2)?,
                bytes_out_per_second: row.get(3)?,
                leader_bytes_in_per_second: row.get(4)?,
                is_lower_bound: row.get(5)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn past_lag(
        &self,
        cluster: &ClusterKey,
        group: &str,
        since: Timestamp,
    ) -> Result<Vec<PastLag>> {
        let mut query = self.0.prepare_cached(&format!(
            "SELECT at_ms, status, lag, is_lower_bound, read_records, write_records \
             FROM lag WHERE cluster = ?1 AND at_ms IN ({}) AND group_id = ?3 ORDER BY at_ms",
            each_time("lag")
        ))?;
        let rows = query.query_map(params![cluster.0, since.0, group], |row| {
            Ok(PastLag {
                at: Timestamp(row.get(0)?),
                status: row.get(1)?,
                lag: row.get(2)?,
                is_lower_bound: row.get(3)?,
                read_records_per_second: row.get(4)?,
                write_records_per_second: row.get(5)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
