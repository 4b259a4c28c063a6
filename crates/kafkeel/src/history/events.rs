//! Events, each with the brokers and topics that it is about.

use std::collections::BTreeSet;

use anyhow::Result;
use kafkeel_core::finding::{Severity, Subject};
use kafkeel_core::model::Timestamp;
use rusqlite::{Transaction, params};
use serde_json::Value;

use super::{ClusterKey, History};
use crate::render::json;

pub struct NewEvent {
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    pub subjects: BTreeSet<Subject>,
}

#[derive(Clone)]
pub struct PastEvent {
    pub at: Timestamp,
    pub code: String,
    pub severity: String,
    pub message: String,
}

/// The column that would hold it, and its value there.
fn filed(subject: &Subject) -> Option<(&'static str, Value)> {
    match subject {
        Subject::Broker(id) => Some(("brokers", id.0.into())),
        Subject::Topic(name) => Some(("topics", (**name).into())),
        Subject::Partition(name) => Some(("topics", (*name.topic).into())),
        _ => None,
    }
}

pub(super) fn add(
    change: &Transaction<'_>,
    cluster: &ClusterKey,
    at: Timestamp,
    event: &NewEvent,
) -> Result<()> {
    let [brokers, topics] = ["brokers", "topics"].map(|wanted| {
        let values = event.subjects.iter().filter_map(filed).filter(|it| it.0 == wanted);
        let mut values = Vec::from_iter(values.map(|(_, value)| value));
        values.dedup();
        Value::from(values).to_string()
    });
    let severity = json::severity(event.severity);
    change.execute(
        "INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        params![cluster.0, at.0, event.code, severity, event.message, brokers, topics],
    )?;
    Ok(())
}

impl History {
    /// Newest first, and only those `about` a broker or a topic if one is given.
    pub fn events(
        &self,
        cluster: &ClusterKey,
        about: Option<&Subject>,
        most: usize,
    ) -> Result<Vec<PastEvent>> {
        let (filter, value) = match about.and_then(filed) {
            // The search for the text spares most rows the parsing.
            Some((column, value)) => (
                format!(
                    "instr({column}, ?3) AND EXISTS (SELECT 1 FROM json_each({column}) WHERE value = ?3 ->> '$')"
                ),
                Some(value.to_string()),
            ),
            None => ("?3 IS NULL".to_owned(), None),
        };
        let mut query = self.0.prepare_cached(&format!(
            "SELECT at_ms, code, severity, message FROM events WHERE cluster = ?1 AND {filter} \
             ORDER BY at_ms DESC, rowid DESC LIMIT ?2"
        ))?;
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        let rows = query.query_map(params![cluster.0, most, value], |row| {
            Ok(PastEvent {
                at: Timestamp(row.get(0)?),
                code: row.get(1)?,
                severity: row.get(2)?,
                message: row.get(3)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
