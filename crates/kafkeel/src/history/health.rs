//! The four counters, which are saved together with the events of the same look.

use anyhow::Result;
use kafkeel_core::health;
use kafkeel_core::model::Timestamp;
use rusqlite::{TransactionBehavior, params};

use super::{ClusterKey, History, NewEvent, events};

/// Offline, under min ISR, under-replicated and not preferred. `None` is unknown.
pub type Counts = [Option<u32>; 4];

pub fn counts(counts: health::Counts) -> Counts {
    counts.worst_first().map(|count| count.known()?.try_into().ok())
}

impl History {
    pub fn add_health(
        &mut self,
        cluster: &ClusterKey,
        at: Timestamp,
        events: &[NewEvent],
        counts: Option<Counts>,
    ) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        events.iter().try_for_each(|event| events::add(&change, cluster, at, event))?;
        if let Some([a, b, c, d]) = counts {
            change.execute(
                "INSERT OR REPLACE INTO counters VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![cluster.0, at.0, a, b, c, d],
            )?;
        }
        Ok(change.commit()?)
    }

    /// Oldest first.
    pub fn counts(
        &self,
        cluster: &ClusterKey,
        since: Timestamp,
    ) -> Result<Vec<(Timestamp, Counts)>> {
        let query = "SELECT at_ms, offline, under_min_isr, under_replicated, not_preferred FROM counters WHERE cluster = ?1 AND at_ms >= ?2 ORDER BY at_ms";
        let mut query = self.0.prepare_cached(query)?;
        let rows = query.query_map(params![cluster.0, since.0], |row| {
            Ok((Timestamp(row.get(0)?), [row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?]))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
