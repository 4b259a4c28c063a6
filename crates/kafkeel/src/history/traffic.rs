//! Each partition's traffic, added up by the hour.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use kafkeel_client::now;
use kafkeel_core::load::{Basis, PerSecond, Period, Rate, Traffic};
use kafkeel_core::model::{PartitionId, Snapshot, Timestamp};
use kafkeel_core::words;
use rusqlite::{OptionalExtension, TransactionBehavior, params};

use super::{ClusterKey, History, each_time, millis, version};

pub const ROW_MS: i64 = 3_600_000;
const FIRST_VERSION_WITH_TRAFFIC: usize = 2;

/// The partition, the milliseconds in which it was unknown, and its records in, bytes in and bytes out.
type Entry = (i32, i64, f64, f64, f64);

impl History {
    /// Counts `traffic` for the `length` of time that ended `at`.
    pub fn add_traffic(
        &mut self,
        cluster: &ClusterKey,
        at: Timestamp,
        length: Duration,
        traffic: &Traffic,
    ) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (hour, length_ms) = (at.0 - at.0 % ROW_MS, millis(length));
        let find =
            "SELECT partitions FROM traffic WHERE cluster = ?1 AND at_ms = ?2 AND topic = ?3";
        let add = "INSERT INTO traffic VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE \
            SET partition_count = ?4, sampled_ms = sampled_ms + ?5, partitions = ?8, \
            in_is_lower_bound = in_is_lower_bound OR ?6, out_is_lower_bound = out_is_lower_bound OR ?7";
        for (topic, rates) in traffic.topics() {
            let known =
                || rates.iter().map(|(_, rate)| rate).filter(|it| it.bytes_in.known().is_some());
            let Some((last, _)) = rates.last().filter(|_| known().next().is_some()) else {
                continue;
            };
            let saved = change
                .prepare_cached(find)?
                .query_row(params![cluster.0, hour, &**topic], |row| row.get::<_, String>(0))
                .optional()?;
            let mut entries = entries(saved.as_deref().unwrap_or("[]"))?;
            for (id, rate) in rates {
                let amount =
                    |rate: PerSecond| (rate.least() * length.as_secs_f64() * 100.0).round() / 100.0;
                let entry = entries.entry(id.0).or_insert((id.0, 0, 0.0, 0.0, 0.0));
                match rate.bytes_in.known() {
                    None => entry.1 = entry.1.saturating_add(length_ms),
                    Some(_) => {
                        entry.2 += amount(rate.records_in);
                        entry.3 += amount(rate.bytes_in).round();
                        entry.4 += amount(rate.bytes_out).round();
                    }
                }
            }
            let busy =
                Vec::from_iter(entries.into_values().filter(|it| *it != (it.0, 0, 0.0, 0.0, 0.0)));
            change.prepare_cached(add)?.execute(params![
                cluster.0,
                hour,
                &**topic,
                i64::from(last.0) + 1,
                length_ms,
                known().any(|rate| rate.bytes_in.is_lower_bound()),
                known().any(|rate| rate.bytes_out.is_lower_bound()),
                serde_json::to_string(&busy)?
            ])?;
        }
        Ok(change.commit()?)
    }

    /// One topic's mean bytes in and out per second in each hour, oldest first.
    pub fn topic_traffic(
        &self,
        cluster: &ClusterKey,
        topic: &str,
        since: Timestamp,
    ) -> Result<Vec<(Timestamp, [PerSecond; 2])>> {
        let mut query = self.0.prepare_cached(&format!(
            "SELECT at_ms, sampled_ms, in_is_lower_bound, out_is_lower_bound, partitions \
             FROM traffic WHERE cluster = ?1 AND at_ms IN ({}) AND topic = ?3 ORDER BY at_ms",
            each_time("traffic")
        ))?;
        let rows = query.query_map(params![cluster.0, since.0, topic], |row| {
            <(i64, i64, bool, bool, String)>::try_from(row)
        })?;
        let hour = |row: rusqlite::Result<(i64, i64, bool, bool, String)>| {
            let (at, sampled_ms, in_is_bound, out_is_bound, saved) = row?;
            let entries = entries(&saved)?;
            let has_gaps = entries.values().any(|entry| entry.1 > 0);
            let rate = |amount: fn(&Entry) -> f64, is_bound: bool| {
                let sum = entries.values().map(amount).fold(0.0, |sum, one| sum + one);
                PerSecond::new(sum * 1000.0 / sampled_ms as f64).bounded_if(is_bound || has_gaps)
            };
            Ok((Timestamp(at), [rate(|it| it.3, in_is_bound), rate(|it| it.4, out_is_bound)]))
        };
        rows.map(hour).collect()
    }

    /// The traffic of the time up to `snapshot`, which must have been recorded.
    pub fn traffic_since(&self, snapshot: &Snapshot, since: Option<Duration>) -> Result<Traffic> {
        let (until, since) =
            (snapshot.topics.at.unwrap_or_else(now), since.unwrap_or(Period::DEFAULT));
        self.traffic(snapshot, until.minus(since), until)?.with_context(|| {
            format!(
                "the history has no traffic of this cluster from the last {}. Run kafkeel serve \
                 on it first, or leave out --history",
                words::duration(since)
            )
        })
    }

    /// The mean and the peak of the hours that reach into this time. `None` if there are none.
    pub fn traffic(
        &self,
        snapshot: &Snapshot,
        from: Timestamp,
        until: Timestamp,
    ) -> Result<Option<Traffic>> {
        // A file that is only read is not migrated.
        if version(&self.0)? < FIRST_VERSION_WITH_TRAFFIC {
            return Ok(None);
        }
        let (cluster, mut period) = (ClusterKey::of(snapshot), Period::default());
        let hours = "SELECT at_ms, max(sampled_ms) FROM traffic WHERE cluster = ?1 AND at_ms > ?2 AND at_ms <= ?3 GROUP BY at_ms";
        let mut hours = self.0.prepare(hours)?;
        let hours = hours
            .query_map(params![cluster.0, from.0.saturating_sub(ROW_MS), until.0], |row| {
                <(i64, i64)>::try_from(row)
            })?;
        let topics = "SELECT topic, partition_count, sampled_ms, in_is_lower_bound, out_is_lower_bound, partitions \
            FROM traffic WHERE cluster = ?1 AND at_ms = ?2";
        let mut topics = self.0.prepare(topics)?;
        for hour in hours {
            let (at, sampled_ms) = hour?;
            let mut traffic =
                Traffic::new(Basis::History(Timestamp(sampled_ms).since(Timestamp(0))));
            let rows = topics.query_map(params![cluster.0, at], |row| {
                <(String, i32, i64, bool, bool, String)>::try_from(row)
            })?;
            for row in rows {
                let (name, count, sampled_ms, in_is_bound, out_is_bound, saved) = row?;
                let Some(topic) = snapshot.topics.known().and_then(|all| all.get(&name)) else {
                    continue;
                };
                let entries = entries(&saved)?;
                let rate = |id: PartitionId| {
                    let (_, unknown_ms, records, written, read) =
                        entries.get(&id.0).copied().unwrap_or_default();
                    let rate = |amount: f64| {
                        PerSecond::new(
                            amount * 1000.0 / sampled_ms.saturating_sub(unknown_ms) as f64,
                        )
                    };
                    Rate::new(
                        rate(records),
                        rate(written).bounded_if(in_is_bound),
                        rate(read).bounded_if(out_is_bound),
                    )
                };
                let ids = topic.partitions.iter().map(|it| it.id).filter(|id| id.0 < count);
                traffic.set_topic(topic.name.clone(), ids.map(|id| (id, rate(id))));
            }
            period.add(snapshot, Timestamp(at), &traffic);
        }
        Ok(period.mean(Basis::History))
    }
}

fn entries(json: &str) -> Result<BTreeMap<i32, Entry>> {
    let entries: Vec<Entry> = serde_json::from_str(json)?;
    Ok(entries.into_iter().map(|entry| (entry.0, entry)).collect())
}
