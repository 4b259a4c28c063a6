//! Reads and writes the text and files that describe a Kafka cluster.
//!
//! `pasted` reads the output of other tools leniently, `stored` reads kafkeel's own files strictly,
//! and `credentials` reads a client's settings and key stores. [`Input`] takes any number of files
//! and gives snapshots. This crate opens no file and decides nothing about a cluster.

pub mod clusters;
mod credentials;
mod error;
mod ids;
mod input;
mod kind;
mod limits;
mod pasted;
pub mod reassignment;
mod stored;
mod text;
pub mod units;

pub use credentials::{jaas, keystore, properties, web_config};
pub use error::ReadError;
pub use input::{Input, Loaded};
pub use kind::Kind;
pub use pasted::declared::Declared;
pub use pasted::{load_table, prometheus};
pub use stored::{journal, plan, restart_journal, snapshot};
