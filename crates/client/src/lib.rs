//! A thin Kafka admin client that says which broker stayed silent.
//!
//! General clients hide a failing broker behind retries and caches. This one asks a given broker
//! a given question within a deadline, and reports what happened. Codec types and protocol
//! versions stay inside `api`.

mod address;
mod api;
mod config;
mod connection;
mod dial;
mod error;
pub mod http;
mod incoming;
mod lease_group;
mod pool;
mod prober;
mod quota;
mod reader;
mod sasl;
mod session;
mod settings;
mod tls;
mod writer;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use kafkeel_core::model::Timestamp;

pub use address::{Address, BadAddress};
pub use config::{Config, Extras, Flags};
pub use error::{Error, Failure, NoBroker};
pub use prober::Prober;
pub use reader::Reader;
pub use settings::{Identity, Settings};
pub use tls::{Verifier, crypto};
pub use writer::{Created, Lease, NewTopic, NoController, Standing, Writer};

/// The time on this machine, by which snapshots are dated.
pub fn now() -> Timestamp {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX))
}

/// Locks `mutex`, even if a thread panicked while holding it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
