//! What `serve` remembers, in SQLite. One file may hold several clusters, and serve several processes.

mod addresses;
mod disks;
mod events;
mod health;
mod series;
mod store;
mod topics;
mod traffic;
mod webhooks;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kafkeel_core::model::{Snapshot, Timestamp};
use rusqlite::{Connection, OpenFlags, TransactionBehavior, params};

pub use events::{NewEvent, PastEvent};
pub use health::{Counts, counts};
pub use series::{PastLag, ROW_MS as SERIES_ROW_MS};
pub use store::{Claim, Store, sha256};
pub use traffic::ROW_MS as TOPIC_ROW_MS;

/// Each takes the file to the next version. None may ever be edited.
const MIGRATIONS: [&str; 3] =
    [include_str!("v1.sql"), include_str!("v2.sql"), include_str!("v3.sql")];
/// `keel`, which tells our files from other SQLite files.
const APPLICATION_ID: i32 = 0x6b65_656c;
const BUSY_PATIENCE: Duration = Duration::from_secs(2);
/// A file that is still busy after this is given up until the next start.
const PATIENCE_AT_START: Duration = Duration::from_secs(60);
/// Traffic and lag have so many rows that they are kept only for a week and a day.
const DETAIL_KEPT_MS: i64 = 8 * 86_400_000;

/// For the commands that read a history.
#[derive(Args, Default)]
pub struct HistoryArgs {
    /// Add what kafkeel serve has recorded, in its usual file or in --history FILE
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    history: Option<Option<PathBuf>>,
}

impl HistoryArgs {
    /// The flag's value is optional, so after a space it is among the `files` of the source. It is
    /// taken out of them if it is a database, or is named as one and is missing.
    pub fn open(&self, files: &mut Vec<PathBuf>) -> Result<Option<History>> {
        let path = match &self.history {
            None => return Ok(None),
            Some(Some(path)) => path.clone(),
            Some(None) => match files.iter().position(|path| is_database(path)) {
                Some(at) => files.remove(at),
                None => usual_path()?,
            },
        };
        History::read(&path).map(Some)
    }
}

fn is_database(path: &Path) -> bool {
    const MAGIC: &[u8; 16] = b"SQLite format 3\0";
    // A pipe can be read only once.
    if !path.is_file() {
        return !path.exists()
            && path.extension().is_some_and(|end| end == "db" || end == "sqlite");
    }
    let mut start = [0; MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *MAGIC
}

pub fn usual_path() -> Result<PathBuf> {
    let folder =
        crate::files::state_folder().context("there is no home directory: give --history")?;
    Ok(folder.join("history.db"))
}

pub struct History(Connection);

/// What a cluster's rows are filed under.
#[derive(Clone, PartialEq, Eq)]
pub struct ClusterKey(String);

impl ClusterKey {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self(snapshot.cluster_id.clone().unwrap_or_default())
    }

    pub fn new(id: &str) -> Self {
        Self(id.to_owned())
    }

    /// Empty for a cluster that does not tell it.
    pub fn id(&self) -> &str {
        &self.0
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self != other && !self.0.is_empty() && !other.0.is_empty()
    }
}

/// A sound database that this kafkeel must not write to.
#[derive(Debug)]
struct NotOurs(String);

impl fmt::Display for NotOurs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

/// A query for the times of cluster `?1` in `table` since `?2`. With it, the rows of one group or
/// topic are looked up, and those of all the others are not read.
fn each_time(table: &str) -> String {
    let first = format!("SELECT min(at_ms) FROM {table} WHERE cluster = ?1 AND at_ms");
    format!(
        "WITH RECURSIVE times(at) AS (SELECT ({first} >= ?2) UNION ALL \
         SELECT ({first} > at) FROM times WHERE at IS NOT NULL) SELECT at FROM times"
    )
}

impl History {
    fn read(path: &Path) -> Result<Self> {
        let open = || {
            ensure!(path.exists(), "there is no such file. kafkeel serve makes it");
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.busy_timeout(BUSY_PATIENCE)?;
            ensure!(version(&connection)? > 0, "it is empty");
            Ok(Self(connection))
        };
        open().with_context(|| format!("cannot read the history {}", path.display()))
    }

    fn migrate(mut connection: Connection) -> Result<Self> {
        connection.busy_timeout(PATIENCE_AT_START)?;
        // Before any setting is written, since the file may be someone else's.
        version(&connection)?;
        // A commit then survives the process's death at once, and a power cut after a moment.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        let change = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        MIGRATIONS
            .iter()
            .skip(version(&change)?)
            .try_for_each(|step| change.execute_batch(step))?;
        change.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}",
            MIGRATIONS.len()
        ))?;
        change.commit()?;
        connection.busy_timeout(BUSY_PATIENCE)?;
        Ok(Self(connection))
    }

    /// After a failure it does not wait for a busy file, until a write succeeds again. The collectors
    /// of all clusters would otherwise queue behind those waits.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = work(self);
        self.0.busy_timeout(if result.is_ok() { BUSY_PATIENCE } else { Duration::ZERO })?;
        result
    }

    /// Deletes what each cluster's own retention has passed, and at last a cluster that is gone.
    pub fn prune(
        &mut self,
        cluster: &ClusterKey,
        retention: Duration,
        now: Timestamp,
    ) -> Result<()> {
        let change = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let keep = "INSERT INTO clusters (cluster, retention_ms) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET retention_ms = ?2";
        change.execute(keep, params![cluster.0, millis(retention)])?;
        let mut list = change.prepare("SELECT cluster, ?1 - retention_ms FROM clusters")?;
        let limits: Vec<(String, i64)> =
            list.query_map([now.0], |row| row.try_into())?.collect::<Result<_, _>>()?;
        drop(list);
        for (name, oldest) in limits {
            let of_detail = oldest.max(now.0.saturating_sub(DETAIL_KEPT_MS));
            let tables = ["events", "counters", "disks"].map(|table| (table, oldest));
            let detailed = ["traffic", "broker_traffic", "lag"].map(|table| (table, of_detail));
            for (table, oldest) in tables.into_iter().chain(detailed) {
                change.execute(
                    &format!("DELETE FROM {table} WHERE cluster = ?1 AND at_ms < ?2"),
                    params![name, oldest],
                )?;
            }
            let forget = "DELETE FROM addresses WHERE cluster = ?1 AND watched_ms < ?2";
            change.execute(forget, params![name, oldest])?;
            let forget = "UPDATE clusters SET topics_from_ms = NULL, topics_until_ms = NULL WHERE cluster = ?1 AND topics_until_ms < ?2";
            if change.execute(forget, params![name, oldest])? > 0 {
                change.execute("DELETE FROM topics WHERE cluster = ?1", [name])?;
            }
        }
        Ok(change.commit()?)
    }
}

/// 0 for a new file.
fn version(connection: &Connection) -> Result<usize> {
    let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i32>(0));
    let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
    match usize::try_from(number("PRAGMA user_version")?) {
        _ if is_new => Ok(0),
        _ if number("PRAGMA application_id")? != APPLICATION_ID => {
            bail!(NotOurs("it is another program's database".to_owned()))
        }
        Ok(version) if version <= MIGRATIONS.len() => Ok(version),
        _ => {
            let latest = MIGRATIONS.len();
            bail!(NotOurs(format!(
                "a later kafkeel wrote it, and this one reads up to version {latest}"
            )))
        }
    }
}
