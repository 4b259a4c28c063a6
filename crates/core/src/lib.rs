//! The cluster model and every decision that kafkeel makes.
//!
//! Nothing here does I/O, reads a clock or knows a file or wire format: equal arguments give
//! equal answers.

pub mod alerts;
pub mod apply;
pub mod command;
pub mod disks;
pub mod election;
pub mod finding;
pub mod gaps;
pub mod health;
pub mod lag;
pub mod load;
pub mod model;
pub mod operation;
pub mod plan;
pub mod probe;
pub mod producers;
pub mod quota;
pub mod readers;
pub mod restart;
pub mod series;
pub mod status;
pub mod throttle;
pub mod transactions;
pub mod watch;
pub mod words;
