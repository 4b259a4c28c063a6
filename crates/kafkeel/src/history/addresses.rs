//! Which cluster an address leads to, so that its past can be shown while it is down.

use anyhow::Result;
use kafkeel_core::model::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::{ClusterKey, History};

impl History {
    pub fn add_address(
        &mut self,
        address: &str,
        cluster: &ClusterKey,
        at: Timestamp,
    ) -> Result<()> {
        let put = "INSERT OR REPLACE INTO addresses VALUES (?1, ?2, ?3)";
        Ok(self.0.execute(put, params![address, cluster.0, at.0]).map(drop)?)
    }

    pub fn cluster_at(&self, address: &str) -> Result<Option<ClusterKey>> {
        let find = "SELECT cluster FROM addresses WHERE address = ?1";
        Ok(self.0.query_row(find, [address], |row| row.get(0)).optional()?.map(ClusterKey))
    }

    /// To within a minute. A file of an earlier version has only its counters to tell by.
    pub fn last_watched(&self, cluster: &ClusterKey) -> Result<Option<Timestamp>> {
        let find = "SELECT max(at) FROM (SELECT max(watched_ms) AS at FROM addresses WHERE cluster = ?1 \
            UNION ALL SELECT max(at_ms) FROM counters WHERE cluster = ?1)";
        Ok(self.0.query_row(find, [&cluster.0], |row| row.get::<_, Option<i64>>(0))?.map(Timestamp))
    }
}
